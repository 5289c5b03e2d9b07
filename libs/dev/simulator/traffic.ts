import type { Memo, Operation, Transaction, Transfer } from "./model.ts";
import type { Random } from "./random.ts";

export interface TrafficOptions {
  wallet: string;
  customers: { customerRef: string; muxedId: bigint; memoText?: string }[];
  /** The assets that the wallet accepts. */
  assets: string[];
}

type Payment = Extract<Operation, { type: "payment" }>;

const PATH_KINDS = ["path_payment_strict_receive", "path_payment_strict_send"] as const;
const AWKWARD_TEXTS = ["", "thanks", "for\0you", "\0", "\xff\xfe\xc3(", "007", "'; --"].map((text) =>
  Buffer.from(text, "latin1"),
);

const only = (operation: Operation, memo?: Memo): Transaction => ({ operations: [operation], memo });
const idMemo = (value: bigint): Memo => ({ type: "id", value });
const textMemo = (value: Buffer | string): Memo => ({ type: "text", value: Buffer.from(value) });

/** One transaction of the kind that an exchange's wallet sees: mostly good deposits, and every oddity. */
export function depositTraffic(random: Random, { wallet, customers, assets }: TrafficOptions): Transaction {
  const sender = random.account();
  const unknownId = (): bigint => random.pick([0n, 2n ** 64n - 1n, random.bytes(8).readBigUInt64BE()]);
  const customer = customers.length > 0 ? random.pick(customers) : undefined;
  const customerId = customer?.muxedId ?? unknownId();
  const anyCustomerId = (): bigint => (customer ? random.pick(customers).muxedId : customerId);
  const several = <T>(make: () => T): T[] => Array.from({ length: 2 + random.int(4) }, make);
  const funds = (): { asset: string; amount: bigint } => ({
    asset: random.pick(assets),
    amount:
      BigInt(100 + random.int(50_000)) * 100_000n + BigInt(random.chance(0.3) ? random.int(100_000) : 0),
  });
  const payment = (changes: Partial<Payment> = {}): Payment => ({
    type: "payment",
    from: sender,
    to: wallet,
    ...funds(),
    ...changes,
  });
  const routed = (operation: Operation & { muxedId?: bigint }, id = customerId): Transaction =>
    random.chance(0.6) ? only({ ...operation, muxedId: id } as Operation) : only(operation, idMemo(id));
  const path = (changes: Partial<Payment> & { maker?: string } = {}): Operation => ({
    maker: random.chance(0.7) ? random.account() : undefined,
    ...payment(changes),
    type: random.pick(PATH_KINDS),
  });
  const contractTransfer = (): Transfer =>
    random.weighted<() => Transfer>([
      [8, () => ({ type: "transfer", from: sender, to: wallet, muxedId: anyCustomerId(), ...funds() })],
      [2, () => ({ type: "transfer", from: random.contract(), to: wallet, ...funds() })],
      [2, () => ({ type: "mint", to: wallet, muxedId: anyCustomerId(), ...funds(), asset: issuedAsset() })],
      [2, () => ({ type: "transfer", from: sender, to: random.contract(), ...funds() })],
      [1, () => ({ type: "transfer", from: sender, to: wallet, ...funds(), amount: 0n })],
      [1, () => ({ type: "transfer", from: wallet, to: wallet, ...funds() })],
      [
        1,
        () => ({ type: random.pick(["burn", "clawback"]), from: wallet, ...funds(), asset: issuedAsset() }),
      ],
    ])();
  // Half of the foreign assets copy the code of an accepted one.
  const foreignAsset = (): string => {
    const [code, issuer] = random.pick(assets).split(":");
    return `${issuer && random.chance(0.5) ? code : "AIRDROP"}:${random.account()}`;
  };
  const issuedAsset = (): string => assets.find((asset) => asset !== "native") ?? foreignAsset();
  const issuedPayment = (asset: string): Payment => payment({ asset, from: asset.split(":")[1] ?? sender });
  const batchEntry = (): Payment =>
    payment(
      random.chance(0.7) ? { muxedId: anyCustomerId() } : { to: random.pick([wallet, random.account()]) },
    );
  const lookalike = (): Operation =>
    random.pick<() => Operation>([
      () => ({ type: "claim_balance", to: wallet, ...funds() }),
      () => ({ type: "pool_withdraw", to: wallet, ...funds() }),
      () => ({ type: "offer_fill", taker: sender, maker: wallet, ...funds() }),
      () => ({ type: "offer_fill", taker: wallet, maker: sender, ...funds() }),
      () => path({ to: random.account(), maker: wallet }),
    ])();

  const transaction = random.weighted<() => Transaction>([
    [58, () => routed(payment())],
    [2, () => only(payment(), textMemo(customer?.memoText ?? String(customerId)))],
    [1, () => only(payment(), textMemo(String(customerId)))],
    [1, () => only(payment({ muxedId: random.pick([unknownId(), anyCustomerId()]) }), idMemo(customerId))],
    [2, () => routed(payment(), unknownId())],
    [2, () => only(payment())],
    [2, () => only(payment(), textMemo(random.pick(AWKWARD_TEXTS)))],
    [1, () => only(payment(), { type: random.pick(["hash", "return"]), value: random.bytes(32) })],
    [2, () => routed(payment({ asset: foreignAsset() }))],
    [1, () => routed(issuedPayment(issuedAsset()))],
    [2, () => routed(payment({ amount: BigInt(1 + random.int(100)) }))],
    [1, () => routed(payment({ amount: 0n }))],
    [2, () => routed(payment({ from: wallet, to: sender }))],
    [1, () => routed(payment({ from: wallet }))],
    [1, () => only(random.pick([payment, path])({ from: wallet }))],
    [2, () => routed(payment({ to: random.account() }))],
    [4, () => routed(path())],
    [3, () => ({ operations: several(batchEntry), memo: idMemo(customerId), source: random.account() })],
    [2, () => routed({ type: "account_merge", from: sender, to: wallet, amount: funds().amount })],
    [1, () => only({ type: "create_account", from: sender, to: wallet, amount: funds().amount })],
    [4, () => only({ type: "invoke", from: sender, transfers: several(contractTransfer) })],
    [3, () => only(lookalike(), idMemo(customerId))],
  ])();
  return { ...transaction, failed: random.chance(0.03), feeBump: random.chance(0.05) };
}
