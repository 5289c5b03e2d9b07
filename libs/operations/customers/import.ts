import { z } from "zod";
import { attribute, routingOf } from "../../domain/deposits/attribution.ts";
import { formatAmount } from "../../domain/stellar/amount.ts";
import { Refusal, refuseFields } from "../../platform/input/refusal.ts";
import { isUniqueViolation } from "../../platform/log/postgres-errors.ts";
import { audit } from "../../store/access/audit.ts";
import { inTransaction, only, Rollback, type Transaction } from "../../store/db/database.ts";
import { lookUpCustomers } from "../../store/deposits/addresses.ts";
import { scanDeposits } from "../../store/deposits/deposit-lists.ts";
import {
  analyseAddresses,
  applyStaged,
  beginStaging,
  type CustomerRow,
  countGeneratedIds,
  findClashes,
  type LineError,
  stageCustomers,
} from "../../store/deposits/import.ts";
import type { Wallet } from "../../store/streams/wallets.ts";
import type { Operator } from "../context.ts";
import { assignDeposit } from "../deposits/quarantine.ts";
import { requireWallet } from "../wallets/wallets.ts";
import { ColumnMap, explainMissingHeader } from "./csv/customer-columns.ts";
import { CustomerRows } from "./csv/customer-rows.ts";
import { readTable } from "./csv/table-reader.ts";
import { bounded } from "./csv/upload.ts";

const MAX_ROWS = 5_000_000;
const MAX_ERRORS_SHOWN = 200;
const STEP = 2000;

export const importView = z.object({
  dry_run: z.boolean(),
  rows: z.int(),
  added: z.int(),
  updated: z.int(),
  unchanged: z.int(),
  generated_ids: z.int().describe("New customers for whom the file gave no id, and who got a random one"),
  matches: z
    .array(
      z.object({
        deposit_id: z.string(),
        customer_ref: z.string(),
        amount: z.string(),
        asset: z.string(),
        assigned: z.boolean(),
        refusal: z.string().nullable(),
      }),
    )
    .describe("Deposits quarantined as `unknown_customer` that now match a customer exactly"),
});
type Imported = z.output<typeof importView>;

/** Stages the file and returns how many rows it has, or refuses it with all that is wrong. */
async function stage(
  tx: Transaction,
  wallet: Wallet,
  bytes: AsyncIterable<Buffer>,
  map: ColumnMap,
): Promise<number> {
  const errors: LineError[] = [];
  let [count, errorCount] = [0, 0];
  let reader: CustomerRows | undefined;
  let rows: CustomerRow[] = [];
  const onError = (error: LineError): void => {
    if (errorCount++ < MAX_ERRORS_SHOWN) errors.push(error);
  };
  await beginStaging(tx);
  for await (const row of readTable(bounded(bytes), map.isHeader, explainMissingHeader)) {
    const customer = reader?.read(row);
    reader ??= new CustomerRows(row, map, wallet.account, onError);
    if (!customer) continue;
    if (++count > MAX_ROWS) throw new Refusal("too_large", `The file has over ${MAX_ROWS} rows. Split it.`);
    if (rows.push(customer) < STEP) continue;
    await stageCustomers(tx, rows);
    rows = [];
  }
  await stageCustomers(tx, rows);
  reader?.finish();

  const clashes = await findClashes(tx, wallet.stream.id, MAX_ERRORS_SHOWN);
  const columnErrors = reader?.columnErrors() ?? [];
  const total = columnErrors.length + errorCount + clashes.count;
  if (total === 0) return count;
  const shown = [...columnErrors, ...errors, ...clashes.errors]
    .sort((a, b) => a.line - b.line)
    .slice(0, MAX_ERRORS_SHOWN);
  const more = total > shown.length ? `has ${total - shown.length} more errors. ` : "has errors. ";
  throw refuseFields([
    ...shown.map(({ line, message }) => ({ field: `line ${line}`, message })),
    { field: "file", message: `${more}Nothing was imported` },
  ]);
}

/** By the very rules that ingest uses, so a mere suggestion is no match. */
async function findMatches(tx: Transaction, wallet: Wallet): Promise<Imported["matches"]> {
  const matches: Imported["matches"] = [];
  const streamId = wallet.stream.id;
  for await (const held of scanDeposits(tx, {
    streamId,
    quarantineReason: "unknown_customer",
    open: "without_dust",
  })) {
    const customers = only(await lookUpCustomers(tx, [{ streamId, routings: held.map(routingOf) }]));
    for (const deposit of held) {
      const { customerRef, quarantineReason } = attribute(deposit, wallet, customers);
      if (customerRef === null || quarantineReason !== null) continue;
      matches.push({
        deposit_id: deposit.id,
        customer_ref: customerRef,
        amount: formatAmount(deposit.amountStroops),
        asset: deposit.asset,
        assigned: false,
        refusal: null,
      });
    }
  }
  return matches;
}

/** Imports all of a file or none of it. Running it again changes nothing. */
export async function importCustomers(
  operator: Operator,
  account: string,
  bytes: AsyncIterable<Buffer>,
  {
    dry_run = false,
    assign = false,
    column = [],
  }: { dry_run?: boolean; assign?: boolean; column?: string[] },
): Promise<Imported> {
  const { context, actor } = operator;
  const imported = await inTransaction(context.db, async (tx): Promise<Imported> => {
    const wallet = await requireWallet(tx, account);
    const rows = await stage(tx, wallet, bytes, new ColumnMap(column));
    const { added, updated } = await applyStaged(tx, wallet.stream.id);
    const generated_ids = await countGeneratedIds(tx, wallet.stream.id);
    const result = {
      dry_run,
      rows,
      added,
      updated,
      unchanged: rows - added - updated,
      generated_ids,
      matches: await findMatches(tx, wallet),
    };
    if (dry_run) throw new Rollback(result);
    if (added >= STEP) await analyseAddresses(tx);
    await audit(tx, actor, "address.import", account, { rows, added, updated, generated_ids });
    return result;
  }).catch((error: unknown) => {
    if (error instanceof Rollback) return error.outcome as Imported;
    throw isUniqueViolation(error)
      ? new Refusal(
          "conflict",
          "A customer in the file was added meanwhile. Nothing was imported. Run it again.",
        )
      : error;
  });

  for (const match of assign && !dry_run ? imported.matches : []) {
    try {
      await assignDeposit(operator, match.deposit_id, {
        customer_ref: match.customer_ref,
        note: "Matched by an import",
      });
      match.assigned = true;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      match.refusal = error.message;
    }
  }
  return imported;
}
