import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { MAX_MEMO_BYTES, MAX_METADATA_BYTES, randomMuxedId } from "../../domain/deposits/customer.ts";
import { muxedAddress, parseU64 } from "../../domain/stellar/address.ts";
import * as field from "../../platform/input/fields.ts";
import { decodeSerialCursor, type Listing, pageQuery, toListing } from "../../platform/input/paging.ts";
import { Refusal, refuseField } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import { type Database, inTransaction, type Transaction } from "../../store/db/database.ts";
import { findAddress, insertAddress, selectAddresses } from "../../store/deposits/addresses.ts";
import {
  lockCustomers,
  numericMemoClashes,
  oneCustomer,
  takesNumericMemos,
} from "../../store/deposits/numeric-memos.ts";
import type { Address } from "../../store/schema/deposits.ts";
import type { Operator } from "../context.ts";
import { requireWallet } from "../wallets/wallets.ts";

const MAX_METADATA_DEPTH = 8;

function metadataError(value: unknown, depth = 1): string | undefined {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return "holds a number above 2^53, which JSON would round. Send it as a string";
  }
  if (typeof value !== "object" || value === null) return undefined;
  if (depth > MAX_METADATA_DEPTH) return `must be nested at most ${MAX_METADATA_DEPTH} deep`;
  const inner = Object.values(value)
    .map((item) => metadataError(item, depth + 1))
    .find(Boolean);
  if (inner || depth > 1) return inner;
  return Buffer.byteLength(JSON.stringify(value)) > MAX_METADATA_BYTES
    ? `must be at most ${MAX_METADATA_BYTES} bytes of JSON`
    : undefined;
}

const metadata = z.record(z.string(), z.unknown()).check((context) => {
  const message = metadataError(context.value);
  if (message) context.issues.push({ code: "custom", message, input: context.value });
});

export const newAddress = z.strictObject({
  customer_ref: field.customerRef,
  muxed_id: field.u64.nullish().describe("Also the id memo. Random by default"),
  memo_text: field
    .plainText(1000)
    .refine(
      (text) => Buffer.byteLength(text) <= MAX_MEMO_BYTES,
      `must be at most ${MAX_MEMO_BYTES} bytes, as a memo is`,
    )
    .nullish(),
  metadata: metadata.nullish().describe("Comes back with each of the customer's deposits"),
});
export type NewAddress = z.output<typeof newAddress>;

export const addressQuery = pageQuery.extend({
  customer_ref: field.customerRef.optional(),
  muxed_id: field.u64.optional(),
});

export const addressView = z
  .object({
    wallet: z.string(),
    customer_ref: z.string(),
    muxed_id: z.string(),
    muxed_address: z.string(),
    memo_text: z.string().nullable(),
    metadata: z.record(z.string(), z.unknown()).nullable(),
  })
  .meta({ id: "Address" });
export type AddressView = z.output<typeof addressView>;

const presentAddress = (wallet: string, address: Address): AddressView => ({
  wallet,
  customer_ref: address.customerRef,
  muxed_id: String(address.muxedId),
  muxed_address: muxedAddress(wallet, address.muxedId),
  memo_text: address.memoText,
  metadata: address.metadata,
});

/** Asking again for what exists returns it, so that a request can be retried. Any other clash is refused. */
async function existingAddress(tx: Transaction, streamId: number, input: NewAddress): Promise<Address> {
  const existing = await findAddress(tx, streamId, { customerRef: input.customer_ref });
  if (!existing) {
    const isTextTaken = input.memo_text && (await findAddress(tx, streamId, { memoText: input.memo_text }));
    throw refuseField(isTextTaken ? "memo_text" : "muxed_id", "belongs to another customer", "conflict");
  }
  const agrees =
    (input.muxed_id ?? existing.muxedId) === existing.muxedId &&
    (input.memo_text ?? existing.memoText) === existing.memoText &&
    // Through JSON, as the stored one has been.
    isDeepStrictEqual(JSON.parse(JSON.stringify(input.metadata ?? existing.metadata)), existing.metadata);
  if (!agrees) throw refuseField("customer_ref", "already has an address, with other details", "conflict");
  return existing;
}

export function addAddress(
  { context, actor }: Operator,
  account: string,
  input: NewAddress,
): Promise<{ address: AddressView; isNew: boolean }> {
  return inTransaction(context.db, async (tx) => {
    const { stream } = await requireWallet(tx, account);
    // A random id is no one's memo text, so an ordinary sign-up waits for no import.
    const mayClash =
      (input.muxed_id ?? parseU64(input.memo_text)) !== undefined && (await takesNumericMemos(tx, stream.id));
    if (mayClash) await lockCustomers(tx, stream.id);
    const inserted = await insertAddress(tx, {
      streamId: stream.id,
      customerRef: input.customer_ref,
      muxedId: input.muxed_id ?? randomMuxedId(),
      memoText: input.memo_text,
      metadata: input.metadata,
    });
    const [clash] =
      mayClash && inserted ? await numericMemoClashes(tx, stream.id, oneCustomer(input.customer_ref)) : [];
    if (clash) throw new Refusal("conflict", `This customer cannot be added: ${clash.message}.`);
    const address = presentAddress(account, inserted ?? (await existingAddress(tx, stream.id, input)));
    const { customer_ref, muxed_id, memo_text } = address;
    if (inserted) await audit(tx, actor, "address.add", account, { customer_ref, muxed_id, memo_text });
    return { address, isNew: inserted !== undefined };
  });
}

export async function listAddresses(
  db: Database,
  account: string,
  query: z.output<typeof addressQuery>,
): Promise<Listing<AddressView>> {
  const { stream } = await requireWallet(db, account);
  const filter = {
    customerRef: query.customer_ref,
    muxedId: query.muxed_id,
    before: decodeSerialCursor(query.cursor),
  };
  const rows = await selectAddresses(db, stream.id, filter, query.limit + 1);
  return toListing(
    rows,
    query.limit,
    ({ id }) => [id],
    (row) => presentAddress(account, row),
  );
}
