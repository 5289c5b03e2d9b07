import { z } from "zod";
import { min, type Span, union } from "../../domain/ranges/spans.ts";
import { presentStream, streamView } from "../../domain/ranges/view.ts";
import { ledgerEnd, MAX_LEDGER } from "../../domain/stellar/toid.ts";
import * as field from "../../platform/input/fields.ts";
import { decodeSerialCursor, type Listing, type PageQuery, toListing } from "../../platform/input/paging.ts";
import { found, refuseField, refuseFields } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import type { Database, Queryable, Transaction } from "../../store/db/database.ts";
import { numericMemoClashes } from "../../store/deposits/numeric-memos.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { insertStream, lockStream } from "../../store/streams/streams.ts";
import {
  findWallet,
  saveWallet,
  selectWallets,
  type Wallet,
  type WalletSettings,
} from "../../store/streams/wallets.ts";
import type { Operator } from "../context.ts";
import { changeStream, currentTip, resolveStart, startLedger } from "./streams.ts";

export const walletChanges = z
  .strictObject({
    account: field.account,
    assets: z.array(field.asset).min(1).max(1000).describe("Assets to credit. Native alone by default"),
    min_amounts: z
      .record(field.asset, field.amount)
      .describe("Per asset. Smaller deposits are quarantined as dust"),
    numeric_text_memos: z.boolean().describe("Take a text memo of digits as that customer id"),
    start_ledger: startLedger,
    credit_history: z.boolean().describe("Credit the deposits that an earlier `start_ledger` adds"),
    paused: z.boolean(),
  })
  .partial();

export const newWallet = walletChanges.omit({ credit_history: true }).required({ account: true });

export const walletView = z
  .object({
    account: z.string(),
    assets: z.array(z.string()),
    min_amounts: z.record(z.string(), z.string()),
    numeric_text_memos: z.boolean(),
    ...streamView.shape,
  })
  .meta({ id: "Wallet" });
export type WalletView = z.output<typeof walletView>;

const presentWallet = (wallet: Wallet): WalletView => ({
  account: wallet.account,
  assets: wallet.assets,
  min_amounts: wallet.minAmounts,
  numeric_text_memos: wallet.numericTextMemos,
  ...presentStream(wallet.stream),
});

const DEFAULTS: WalletSettings = { assets: ["native"], minAmounts: {}, numericTextMemos: false };

function applied(changes: z.output<typeof walletChanges>, before: WalletSettings): WalletSettings {
  const assets = [...new Set(changes.assets ?? before.assets)];
  const stray = Object.keys(changes.min_amounts ?? {}).find((asset) => !assets.includes(asset));
  if (stray) throw refuseField(`min_amounts.${stray}`, "is not among the wallet's assets");
  const minAmounts = Object.entries(changes.min_amounts ?? before.minAmounts).filter(([asset]) =>
    assets.includes(asset),
  );
  return {
    assets,
    minAmounts: Object.fromEntries(minAmounts),
    numericTextMemos: changes.numeric_text_memos ?? before.numericTextMemos,
  };
}

export const requireWallet = async (db: Queryable, account: string): Promise<Wallet> =>
  found(await findWallet(db, account), "wallet");

export const getWallet = async (db: Queryable, account: string): Promise<WalletView> =>
  presentWallet(await requireWallet(db, account));

export async function listWallets(db: Database, { limit, cursor }: PageQuery): Promise<Listing<WalletView>> {
  const rows = await selectWallets(db, decodeSerialCursor(cursor), limit + 1);
  return toListing(rows, limit, ({ stream }) => [stream.id], presentWallet);
}

export async function addWallet(
  { context, actor }: Operator,
  input: z.output<typeof newWallet>,
): Promise<WalletView> {
  const settings = applied(input, DEFAULTS);
  const start = await resolveStart(context.pool, "wallet", input.start_ledger ?? "now");
  return context.changeStreams(async (tx) => {
    const stream = await insertStream(tx, {
      address: input.account,
      kind: "wallet",
      start,
      paused: input.paused ?? false,
    });
    await saveWallet(tx, stream.id, settings);
    const wallet = presentWallet({ ...settings, account: input.account, stream });
    await audit(tx, actor, "wallet.add", input.account, wallet);
    return wallet;
  });
}

/** What another system may have credited. Ledgers that have not closed yet are no one's history. */
function heldHistory(stream: Stream, start = stream.start, tip = MAX_LEDGER, isCredited = false): Span[] {
  if (isCredited) return start < stream.start ? stream.beforeStart : [];
  return union(stream.beforeStart, [{ after: start, through: min(stream.start, ledgerEnd(tip)) }]);
}

async function refuseNumericClashes(tx: Transaction, streamId: number): Promise<void> {
  const clashes = await numericMemoClashes(tx, streamId);
  if (clashes.length > 0)
    throw refuseFields(
      clashes.map(({ message }) => ({ field: "numeric_text_memos", message })),
      "conflict",
    );
}

export async function changeWallet(
  { context, actor }: Operator,
  account: string,
  changes: z.output<typeof walletChanges>,
): Promise<WalletView> {
  if ((changes.account ?? account) !== account) throw refuseField("account", "cannot be changed");
  const start =
    changes.start_ledger === undefined
      ? undefined
      : await resolveStart(context.pool, "wallet", changes.start_ledger);
  const tip =
    start === undefined ? undefined : currentTip(await context.pool.freshHeads("wallet").catch(() => []));
  return context.changeStreams(async (tx) => {
    await lockStream(tx, account);
    const wallet = await requireWallet(tx, account);
    await saveWallet(tx, wallet.stream.id, applied(changes, wallet));
    if (changes.numeric_text_memos && !wallet.numericTextMemos)
      await refuseNumericClashes(tx, wallet.stream.id);
    await changeStream(tx, wallet.stream, {
      start,
      paused: changes.paused,
      beforeStart: heldHistory(wallet.stream, start, tip, changes.credit_history),
    });
    await audit(tx, actor, "wallet.change", account, changes);
    return getWallet(tx, account);
  });
}
