// A period is complete only if every missing ledger is known to have closed outside it. Progress is kept in
// ledgers and a period is in time, so each end of a missing range gets a bound on its close time.
//
// Say that a wallet was paused at ledger 500. If ledger 480 is stored as closed on 2 February, then so was all
// that is missing, or later, and January is complete. If the nearest stored time is 28 January, a provider is
// asked when ledger 501 closed. Without an answer, January is incomplete.
import { z } from "zod";
import { ledgersOf } from "../../domain/ranges/progress.ts";
import { OPEN_END, type Span, without } from "../../domain/ranges/spans.ts";
import { ledgerTime } from "../../domain/stellar/ledger-time.ts";
import { lastWholeLedger } from "../../domain/stellar/toid.ts";
import { ignoreProviderError } from "../../pipeline/fetch/provider.ts";
import { Refusal } from "../../platform/input/refusal.ts";
import { withTimeout } from "../../platform/loop/loop.ts";
import type { Queryable } from "../../store/db/database.ts";
import { type CloseTime, closeTimesOf, unsettledLedgers } from "../../store/deposits/completeness.ts";
import { newestCheckpoint } from "../../store/history/checkpoints.ts";
import { type Installation, readInstallation } from "../../store/history/installation.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { allStreams } from "../../store/streams/streams.ts";
import type { Context } from "../context.ts";
import { requireWallet } from "../wallets/wallets.ts";

/** A period without an end asks only that a wallet keeps up, and one that does is always a ledger or so behind. */
const MAX_LAG_LEDGERS = 5;
const MAX_STILL_MS = 60_000;
const MAX_LOOKUPS = 10;
const LOOKUP_TIMEOUT_MS = 3000;
const MAX_REASONS = 100;
const MAX_REASONS_IN_TEXT = 10;

const MESSAGES = {
  halted: "is halted, since the network's history changed",
  disputed: "waits for providers that disagree",
  paused: "is paused",
  behind: "has not been read yet",
  gap: "has a gap that no provider can fill",
  accepted_gap: "has an accepted gap, which was never read",
  dead_letter: "has an open dead letter, which may be a deposit",
  in_doubt: "has a deposit from a replaced ledger, neither found again nor reversed",
  not_ended: "The period has not ended yet",
};
type Reason = keyof typeof MESSAGES;

export const completenessView = z.object({
  complete: z
    .boolean()
    .describe("Every wallet has been read through the period or, without `until`, is keeping up"),
  read_until: z.string().nullable().describe("Reading has passed every ledger that closed before this time"),
  read_through_ledger: z.int().nullable().describe("And this ledger, on the wallet that is furthest behind"),
  reasons: z
    .array(
      z.object({
        reason: z.enum(Object.keys(MESSAGES) as Reason[]),
        wallet: z.string().nullable(),
        from_ledger: z.int().nullable(),
        to_ledger: z.int().nullable(),
        message: z.string(),
      }),
    )
    .describe(`Why it is not complete: one for each wallet and reason, up to ${MAX_REASONS}`),
});
export type Completeness = z.output<typeof completenessView>;

interface Missing {
  wallet: string;
  reason: Reason;
  first: number;
  /** Unset for a range that has no end. */
  last?: number;
  /** No more than the usual distance between a working wallet and the tip. */
  isUsualLag?: boolean;
  recordedAtMs?: number | null;
}

function missingFrom(stream: Stream, installation: Installation | undefined, tip: number): Missing[] {
  const { address: wallet, start, covered, gaps, quiet, acceptedGaps, paused } = stream;
  const range = (reason: Reason, span: Span): Missing => {
    const { from_ledger, to_ledger } = ledgersOf(span);
    return { wallet, reason, first: from_ledger, last: span.through === OPEN_END ? undefined : to_ledger };
  };
  const isMoving = Date.now() - stream.advancedAt.getTime() < MAX_STILL_MS;
  const keepsUp = (first: number): boolean =>
    tip > 0 && (first > tip + 1 || (isMoving && first > tip - MAX_LAG_LEDGERS));
  // Quiet ledgers count as read, as in `cursor_ledger`: on an idle wallet nothing else would ever close them.
  const missing = [
    ...without({ after: start, through: OPEN_END }, covered, gaps, quiet)
      .map((span) => range(paused ? "paused" : "behind", span))
      .map((unread) => ({ ...unread, isUsualLag: !paused && keepsUp(unread.first) })),
    ...gaps.map((span) => range("gap", span)),
    ...acceptedGaps.map((span) => range("accepted_gap", span)),
  ];
  // What was read past the last shared ledger may be another chain's, and so may the times stored for it.
  const trust = installation?.trust;
  if (!trust || trust.state === "trusted") return missing;
  return [{ wallet, reason: trust.state, first: Math.max(trust.after, lastWholeLedger(start)) }, ...missing];
}

/** Narrows the times with what a provider says, if one is configured and answers. */
async function lookUp(context: Context, times: Map<number, CloseTime>, ledgers: number[]): Promise<void> {
  if (ledgers.length === 0 || !context.settings.STELLAR_NETWORK) return;
  const ask = async (ledger: number): Promise<void> => {
    const [source] = await context.pool.candidates(undefined, ledger);
    // The ledgers of a gap are gone, but they closed before the oldest one that is held.
    const header = await source
      ?.ledger(Math.max(ledger, source.head?.oldest ?? 0))
      .catch(ignoreProviderError);
    const time = times.get(ledger);
    if (!header || !time) return;
    time.max = Math.min(time.max, header.closedAt.getTime());
    if (header.sequence === ledger) time.min = time.max;
  };
  await withTimeout(LOOKUP_TIMEOUT_MS, Promise.all([...new Set(ledgers)].slice(0, MAX_LOOKUPS).map(ask)));
}

function reasonsFor(missing: Missing[]): Completeness["reasons"] {
  const merged = new Map<string, Missing>();
  for (const each of missing) {
    const key = each.reason === "not_ended" ? each.reason : `${each.wallet} ${each.reason}`;
    const { first, last } = merged.get(key) ?? each;
    merged.set(key, {
      ...each,
      first: Math.min(first, each.first),
      last: last && each.last && Math.max(last, each.last),
    });
  }
  return [...merged.values()].slice(0, MAX_REASONS).map(({ wallet, reason, first, last = null }) => {
    if (reason === "not_ended")
      return { reason, wallet: null, from_ledger: null, to_ledger: null, message: MESSAGES[reason] };
    const bounded = last === first ? `ledger ${first}` : `ledgers ${first} to ${last}`;
    const message = `${MESSAGES[reason]} (${last === null ? `from ledger ${first}` : bounded})`;
    return { reason, wallet, from_ledger: first, to_ledger: last, message };
  });
}

/** Call it before reading the deposits, or in their snapshot, so that it never claims more than they hold. */
export async function completenessOf(
  context: Context,
  period: { wallet?: string; since?: Date; until?: Date },
  db: Queryable = context.db,
): Promise<Completeness> {
  const [since, until] = [period.since?.getTime() ?? -Infinity, period.until?.getTime() ?? Infinity];
  const streams = period.wallet ? [(await requireWallet(db, period.wallet)).stream] : await allStreams(db);
  const wallets = new Map(streams.filter(({ kind }) => kind === "wallet").map((each) => [each.id, each]));
  const installation = await readInstallation(db);
  const tip = Math.max(installation?.tipLedger ?? 0, (await newestCheckpoint(db))?.sequence ?? 0);
  const missing: Missing[] = [
    ...[...wallets.values()].flatMap((stream) => missingFrom(stream, installation, tip)),
    ...(await unsettledLedgers(db)).flatMap(({ streamId, ...unsettled }) => {
      const wallet = wallets.get(streamId)?.address;
      return wallet ? { wallet, ...unsettled } : [];
    }),
  ];

  const times = await closeTimesOf(
    db,
    missing.flatMap(({ first, last }) => [first, last ?? first]),
  );
  const timeOf = (ledger?: number): CloseTime =>
    (ledger !== undefined && times.get(ledger)) || { min: -Infinity, max: Infinity };
  const startsBeforeEnd = ({ first, recordedAtMs }: Missing): boolean =>
    Boolean(recordedAtMs) || timeOf(first).min < until;
  const endsAfterStart = ({ last, recordedAtMs }: Missing): boolean =>
    (recordedAtMs ?? timeOf(last).max) >= since;
  const overlapping = (): Missing[] =>
    missing.filter((each) => startsBeforeEnd(each) && endsAfterStart(each));

  if (!installation || installation.trust.state === "trusted") {
    const undecided = overlapping().flatMap(({ first, last }) => [
      ...(period.until && first <= (tip || Infinity) && timeOf(first).max >= until ? [first] : []),
      ...(last !== undefined && timeOf(last).min < since ? [last] : []),
    ]);
    await lookUp(context, times, undecided);
  }

  const reasons = reasonsFor(
    overlapping().flatMap((each): Missing[] => {
      if (!each.isUsualLag) return [each];
      if (!period.until) return [];
      return [until > Date.now() ? { ...each, reason: "not_ended" } : each];
    }),
  );
  const firstUnread = missing
    .filter(
      (each) => ["halted", "disputed", "paused", "behind"].includes(each.reason) && endsAfterStart(each),
    )
    .reduce((min, { first }) => Math.min(min, first), Infinity);
  const readUntil = timeOf(firstUnread).min;
  return {
    complete: reasons.length === 0,
    read_until: Number.isFinite(readUntil) ? ledgerTime(new Date(readUntil)) : null,
    read_through_ledger: Number.isFinite(firstUnread) ? Math.max(0, firstUnread - 1) : null,
    reasons,
  };
}

/** How far reading has come and what is missing, a line each. */
export function describeCompleteness({ read_until, read_through_ledger, reasons }: Completeness): string[] {
  const more = reasons.length - MAX_REASONS_IN_TEXT;
  return [
    ...(read_through_ledger === null
      ? []
      : [`Read ${read_until ? `until ${read_until}, ` : ""}through ledger ${read_through_ledger}.`]),
    ...reasons
      .slice(0, MAX_REASONS_IN_TEXT)
      .map(({ wallet, message }) => `${wallet ? `${wallet} ` : ""}${message}.`),
    ...(more > 0 ? [`And ${reasons.length === MAX_REASONS ? "at least " : ""}${more} more.`] : []),
  ];
}

export const refuseIncomplete = (completeness: Completeness): Refusal =>
  new Refusal(
    "conflict",
    [
      "The period has not been read through, so nothing was exported.",
      ...describeCompleteness(completeness),
      "To export what there is, give --allow-incomplete (in the API, allow_incomplete=true).",
    ].join("\n"),
  );
