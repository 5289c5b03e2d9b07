import { stringify } from "csv-stringify/sync";
import { z } from "zod";
import { OUTCOMES } from "../../domain/deposits/deposit.ts";
import { type DepositView, depositView, presentDeposit } from "../../domain/deposits/view.ts";
import { muxedAddress } from "../../domain/stellar/address.ts";
import { formatAmount } from "../../domain/stellar/amount.ts";
import { IMPORTABLE_CSV, SPREADSHEET_CSV } from "../../platform/input/csv-cells.ts";
import * as field from "../../platform/input/fields.ts";
import { escapeControls } from "../../platform/log/escape.ts";
import type { Queryable } from "../../store/db/database.ts";
import { scanAddresses } from "../../store/deposits/addresses.ts";
import { type DepositFilter, scanDeposits } from "../../store/deposits/deposit-lists.ts";
import { boundsOf, sumByAsset } from "../../store/deposits/deposit-totals.ts";
import type { Context } from "../context.ts";
import type { OnProgress } from "../wallets/progress.ts";
import { requireWallet } from "../wallets/wallets.ts";
import { type Completeness, completenessOf, completenessView, refuseIncomplete } from "./completeness.ts";

export const period = z
  .strictObject({
    wallet: field.account.optional(),
    since: field.moment
      .optional()
      .describe("Ledgers that closed from this time on. A date alone is midnight UTC"),
    until: field.moment.optional().describe("And before this time"),
  })
  .refine(({ since, until }) => !since || !until || since < until, {
    path: ["until"],
    error: "must be after since. The period ends just before it",
  });

export const exportQuery = period.safeExtend({
  format: z.enum(["csv", "jsonl"]).default("csv"),
  allow_incomplete: field.flag.optional().describe("Export although `until` has not been read through"),
});

const sum = z.object({ count: z.int(), amount: z.string() });

export const totalsView = completenessView.extend({
  totals: z.array(
    z
      .object({ asset: z.string(), ...sum.shape, by_outcome: z.partialRecord(z.enum(OUTCOMES), sum) })
      .describe("The count and amount leave out reversed deposits"),
  ),
});

async function filterFor(
  db: Queryable,
  { wallet, since, until }: z.output<typeof period>,
): Promise<DepositFilter> {
  return {
    streamId: wallet === undefined ? undefined : (await requireWallet(db, wallet)).stream.id,
    since,
    until,
  };
}

const csvRows = (rows: object[], columns: string[], header: boolean, options = SPREADSHEET_CSV): string =>
  stringify(rows, { ...options, columns, header });

/** An export may end up in a terminal. `memo_bytes` still has the exact memo. */
const withEscapedText = (view: DepositView): DepositView => ({
  ...view,
  memo: view.memo && escapeControls(view.memo),
  customer_ref: view.customer_ref && escapeControls(view.customer_ref),
  suggested_customer_ref: view.suggested_customer_ref && escapeControls(view.suggested_customer_ref),
});

/** Tells a spreadsheet that the file is UTF-8. */
const BOM = "\ufeff";

/** Oldest first. Whatever can be refused is refused before the first byte. */
export async function exportDeposits(
  context: Context,
  query: z.output<typeof exportQuery>,
  db: Queryable = context.db,
  onProgress?: OnProgress,
): Promise<{ completeness: Completeness; chunks: AsyncGenerator<string> }> {
  const completeness = await completenessOf(context, query, db);
  if (query.until && !completeness.complete && !query.allow_incomplete) throw refuseIncomplete(completeness);
  const filter = await filterFor(db, query);
  const bounds = await boundsOf(db, filter);
  const total = bounds.reduce((all, { count }) => all + count, 0);
  const columns = Object.keys(depositView.shape);
  const chunks = (async function* () {
    if (query.format === "csv") yield BOM + csvRows([], columns, true);
    let done = 0;
    for (const within of bounds) {
      for await (const page of scanDeposits(db, { ...filter, within })) {
        const views = page.map(presentDeposit);
        yield query.format === "csv"
          ? csvRows(views.map(withEscapedText), columns, false)
          : views.map((view) => `${escapeControls(JSON.stringify(view))}\n`).join("");
        done += page.length;
        onProgress?.(done, total);
      }
    }
  })();
  return { completeness, chunks };
}

export async function sumsOf(
  db: Queryable,
  query: z.output<typeof period>,
): Promise<z.output<typeof totalsView>["totals"]> {
  const assets = new Map<string, Awaited<ReturnType<typeof sumByAsset>>>();
  for (const row of await sumByAsset(db, await filterFor(db, query)))
    assets.set(row.asset, [...(assets.get(row.asset) ?? []), row]);
  return [...assets].map(([asset, rows]) => {
    const standing = rows.filter(({ outcome }) => outcome !== "reversed");
    return {
      asset,
      count: standing.reduce((all, { count }) => all + count, 0),
      amount: formatAmount(standing.reduce((all, { stroops }) => all + BigInt(stroops), 0n)),
      by_outcome: Object.fromEntries(
        rows.map(({ outcome, count, stroops }) => [
          outcome,
          { count, amount: formatAmount(BigInt(stroops)) },
        ]),
      ),
    };
  });
}

export const totalsOf = async (
  context: Context,
  query: z.output<typeof period>,
): Promise<z.output<typeof totalsView>> => ({
  ...(await completenessOf(context, query)),
  totals: await sumsOf(context.db, query),
});

/** A wallet's customers with their M addresses, in a form that imports again. */
export async function exportAddresses(db: Queryable, account: string): Promise<AsyncGenerator<string>> {
  const { stream } = await requireWallet(db, account);
  const columns = ["customer_ref", "muxed_id", "muxed_address", "memo_text"];
  return (async function* () {
    yield BOM + csvRows([], columns, true);
    for await (const page of scanAddresses(db, stream.id)) {
      const rows = page.map(({ customerRef, muxedId, memoText }) => [
        customerRef,
        String(muxedId),
        muxedAddress(account, muxedId),
        memoText,
      ]);
      yield csvRows(rows, columns, false, IMPORTABLE_CSV);
    }
  })();
}
