import { z } from "zod";
import type { AttributedArrival } from "../../domain/deposits/deposit.ts";
import type { Difference } from "../../domain/deposits/differences.ts";
import { ledgersOf } from "../../domain/ranges/progress.ts";
import { isEmpty, type Span, union } from "../../domain/ranges/spans.ts";
import { formatAmount } from "../../domain/stellar/amount.ts";
import { ledgerOf } from "../../domain/stellar/toid.ts";
import type { SourcePool } from "../../pipeline/fetch/source-pool.ts";
import { recheck } from "../../pipeline/verify/recheck.ts";
import { providerUrl } from "../../platform/config/settings.ts";
import { account } from "../../platform/input/fields.ts";
import { Refusal, refuseField } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import { inTransaction } from "../../store/db/database.ts";
import type { Context, Operator } from "../context.ts";
import type { OnProgress } from "../wallets/progress.ts";
import { requireWallet } from "../wallets/wallets.ts";
import { ledgerRange, progressIn, spanIn } from "./ledger-range.ts";

export const reconcileRequest = ledgerRange.extend({
  wallet: account,
  provider: providerUrl.optional(),
  repair: z.boolean().optional(),
});

export interface Reconciliation {
  wallet: string;
  from_ledger: number;
  to_ledger: number;
  /** Nothing differed, and every ledger could be checked. */
  agrees: boolean;
  differences: {
    kind: Difference["kind"];
    deposit_id: string | null;
    ledger: number;
    operation_id: string;
    tx_hash: string | null;
    asset: string | null;
    amount: string | null;
    detail: string | null;
    repaired: boolean;
  }[];
  /** As they stood before any repair. */
  totals: {
    asset: string;
    chain_count: number;
    chain_amount: string;
    stored_count: number;
    stored_amount: string;
    difference: string;
  }[];
  unchecked: { from_ledger: number; to_ledger: number }[];
}

/** The URL may be Horizon's or RPC's, so it is tried as both and the one that answers is used. */
async function poolAt(context: Context, url: string): Promise<SourcePool> {
  const faults: string[] = [];
  for (const setting of ["STELLAR_HORIZON_URL", "STELLAR_SOROBAN_RPC_URL"] as const) {
    const pool = context.openPool({ STELLAR_HORIZON_URL: [], STELLAR_SOROBAN_RPC_URL: [], [setting]: [url] });
    if ((await pool.candidates("wallet")).length > 0) return pool;
    faults.push(...pool.providers.flatMap(({ fault, source }) => fault ?? source.objection("wallet") ?? []));
  }
  throw refuseField("provider", `is of no use as Horizon or as RPC: ${faults.join("; ")}`, "unavailable");
}

export async function reconcile(
  { context, actor }: Operator,
  request: z.output<typeof reconcileRequest>,
  onProgress?: OnProgress,
): Promise<Reconciliation> {
  const { wallet, provider, repair = false } = request;
  const { stream } = await requireWallet(context.db, wallet);
  const span = spanIn(stream, request);
  // An empty range has no differences, and must not pass for one that was checked.
  if (isEmpty(span) && (request.from_ledger ?? request.to_ledger) !== undefined)
    throw new Refusal("conflict", "None of those ledgers lies between the wallet's start and its cursor.");
  const pool = provider ? await poolAt(context, provider) : context.pool;
  if (repair)
    await inTransaction(context.db, (tx) =>
      audit(tx, actor, "reconcile.repair", wallet, {
        ...ledgersOf(span),
        provider: provider && new URL(provider).host,
      }),
    );

  const sums = new Map<string, Record<"chain" | "stored", { count: number; stroops: bigint }>>();
  const add = (side: "chain" | "stored", deposits: AttributedArrival[]): void => {
    for (const { asset, amountStroops } of deposits) {
      const sum = sums.get(asset) ?? { chain: { count: 0, stroops: 0n }, stored: { count: 0, stroops: 0n } };
      sum[side] = { count: sum[side].count + 1, stroops: sum[side].stroops + amountStroops };
      sums.set(asset, sum);
    }
  };
  const differences: Reconciliation["differences"] = [];
  let unchecked: Span[] = [];
  for await (const compared of recheck(context, stream, span, { mode: repair ? "repair" : "report", pool })) {
    const recorded = new Set(compared.committed.flatMap((each) => each?.fresh ?? []).map(({ id }) => id));
    add("chain", compared.onChain);
    add("stored", compared.stored);
    unchecked = union(unchecked, compared.unchecked);
    for (const { kind, position, deposit, detail } of compared.differences) {
      differences.push({
        kind,
        deposit_id: deposit?.id ?? null,
        ledger: ledgerOf(position),
        operation_id: String(position),
        tx_hash: deposit?.txHash ?? null,
        asset: deposit?.asset ?? null,
        amount: deposit ? formatAmount(deposit.amountStroops) : null,
        detail,
        repaired: kind === "missing" && recorded.has(deposit?.id ?? ""),
      });
    }
    onProgress?.(...progressIn(span, compared.through));
  }
  return {
    wallet,
    ...ledgersOf(span),
    agrees: differences.length + unchecked.length === 0,
    differences,
    totals: [...sums].map(([asset, { chain, stored }]) => ({
      asset,
      chain_count: chain.count,
      chain_amount: formatAmount(chain.stroops),
      stored_count: stored.count,
      stored_amount: formatAmount(stored.stroops),
      difference: formatAmount(stored.stroops - chain.stroops),
    })),
    unchecked: unchecked.map(ledgersOf),
  };
}
