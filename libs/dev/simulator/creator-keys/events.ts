import { xdr } from "@stellar/stellar-sdk/base";
import type { ContractEvent } from "../model.ts";
import { memoized, scVal } from "../xdr/values.ts";
import { type Meaning, recordMeaning } from "./truth.ts";

/** Key counts are u32 on the wire. */
type Count = number | bigint;
/** The contract repeats the ledger number in its events; 0 unless given. */
type Common = { creator: string; ledger?: number };

const decoded = (hex: string): xdr.ScVal => xdr.ScVal.fromXdr(hex, "hex");
const symbol = memoized((name) => xdr.ScVal.scvSymbol(name));
const address = memoized((strkey) => decoded(scVal.address(strkey)));
const u32 = (value: Count = 0): xdr.ScVal => xdr.ScVal.scvU32(Number(value));
const i128 = (value: bigint): xdr.ScVal =>
  xdr.ScVal.scvI128(new xdr.Int128Parts({ hi: value >> 64n, lo: BigInt.asUintN(64, value) }));

function event(
  contract: string,
  [name, ...parties]: [string, ...string[]],
  fields: Record<string, xdr.ScVal>,
  meaning?: Meaning,
): ContractEvent {
  const sorted = Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1));
  const value = xdr.ScVal.scvMap(sorted.map(([key, val]) => new xdr.ScMapEntry({ key: symbol(key), val })));
  if (meaning) recordMeaning(value, meaning);
  return { contract, topics: [symbol(name), ...parties.map(address)], value };
}

export function register(
  contract: string,
  fields: {
    creator: string;
    handle?: string;
    supply?: Count;
    holderCount?: Count;
    creatorBps?: number;
    protocolBps?: number;
  },
): ContractEvent {
  const { creator, handle = "creator", supply, holderCount, creatorBps = 9500, protocolBps = 500 } = fields;
  const data = {
    creator: address(creator),
    handle: xdr.ScVal.scvString(handle),
    supply: u32(supply),
    holder_count: u32(holderCount),
    creator_bps: u32(creatorBps),
    protocol_bps: u32(protocolBps),
  };
  return event(contract, ["register", creator], data, {
    type: "CREATOR_REGISTERED",
    creator,
    actor: creator,
    amount: 0n,
  });
}

export function buy(
  contract: string,
  fields: Common & { buyer: string; quantity?: Count; pricePaid: bigint },
): ContractEvent {
  const { creator, buyer, quantity = 1, pricePaid, ledger } = fields;
  const data = {
    buyer: address(buyer),
    creator_id: address(creator),
    quantity: u32(quantity),
    price_paid: i128(pricePaid),
    ledger: u32(ledger),
  };
  const amount = BigInt(quantity);
  return event(contract, ["buy", creator, buyer], data, {
    type: "KEY_BOUGHT",
    creator,
    actor: buyer,
    amount,
    to: buyer,
    total: pricePaid,
  });
}

export function sell(
  contract: string,
  fields: Common & { seller: string; quantity?: Count; proceeds: bigint },
): ContractEvent {
  const { creator, seller, quantity = 1, proceeds, ledger } = fields;
  const data = {
    seller: address(seller),
    creator_id: address(creator),
    quantity: u32(quantity),
    proceeds: i128(proceeds),
    ledger: u32(ledger),
  };
  const sold = { creator, actor: seller, amount: BigInt(quantity), from: seller };
  // Fees can take all the proceeds, which then say nothing about the price.
  const total = proceeds === 0n ? undefined : proceeds;
  return event(contract, ["sell", creator, seller], data, { type: "KEY_SOLD", ...sold, total });
}

export function xfer(
  contract: string,
  fields: Common & { from: string; to: string; amount: Count },
): ContractEvent {
  const { creator, from, to, amount, ledger } = fields;
  const data = {
    creator_id: address(creator),
    from: address(from),
    to: address(to),
    amount: u32(amount),
    ledger: u32(ledger),
  };
  const moved = { creator, actor: from, amount: BigInt(amount), from, to };
  return event(contract, ["xfer", creator, from], data, { type: "KEY_TRANSFERRED", ...moved });
}

export function buyback(
  contract: string,
  fields: Common & { amount: Count; pricePaid: bigint; newSupply?: Count },
): ContractEvent {
  const { creator, amount, pricePaid, newSupply, ledger } = fields;
  const data = {
    creator: address(creator),
    amount: u32(amount),
    price_paid: i128(pricePaid),
    new_supply: u32(newSupply),
    ledger: u32(ledger),
  };
  const burnt = { creator, actor: creator, amount: BigInt(amount), from: creator };
  return event(contract, ["buyback", creator], data, { type: "KEY_BOUGHT_BACK", ...burnt });
}

export function allocClaim(
  contract: string,
  { creator, amount, ledger }: Common & { amount: Count },
): ContractEvent {
  const data = { creator_id: address(creator), amount: u32(amount), ledger: u32(ledger) };
  const claimed = { creator, actor: creator, amount: BigInt(amount), to: creator };
  return event(contract, ["alloc_clm", creator], data, { type: "ALLOCATION_CLAIMED", ...claimed });
}

/** The event names no recipients, so it changes nothing in `tradeTruth`. */
export function airdrop(
  contract: string,
  fields: Common & { totalKeys: Count; totalCost: bigint; recipientCount: Count; skippedCount?: Count },
): ContractEvent {
  return event(contract, ["airdrop", fields.creator], {
    creator_id: address(fields.creator),
    total_keys: u32(fields.totalKeys),
    total_cost: i128(fields.totalCost),
    recipient_count: u32(fields.recipientCount),
    skipped_count: u32(fields.skippedCount),
    ledger: u32(fields.ledger),
  });
}

export const ttlExtension = (contract: string, { creator }: { creator: string }): ContractEvent => ({
  contract,
  topics: [symbol("ttl_ext"), address(creator)],
  value: u32(6_311_520),
});
