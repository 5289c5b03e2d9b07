import { reach } from "../../domain/ranges/spans.ts";
import { isOperation, ledgerOf } from "../../domain/stellar/toid.ts";
import type { Page } from "./client/source.ts";
import type { ReadRequest } from "./read-span.ts";
import { ignoreProviderError, type TrackedSource } from "./tracked-source.ts";

const TRIES_AT_A_JUMP = 3;
const RUN_RECORDS = 800;
const RUN_TIMEOUT_MS = 250;

/** Adds the pages that follow at once, since a job's own cost is that of some hundreds of records. */
export async function extendToRun(
  member: TrackedSource,
  { fetch }: ReadRequest,
  page: Page,
  through: bigint,
): Promise<Page> {
  const deadline = Date.now() + RUN_TIMEOUT_MS;
  let run = page;
  while (
    run.hasMore &&
    !run.firstHeld &&
    isOperation(run.through) &&
    run.through < through &&
    run.records.length < RUN_RECORDS &&
    Date.now() < deadline
  ) {
    const next = await member.call((source) => fetch(source, run.through)).catch(ignoreProviderError);
    if (!next?.isAnchored || next.firstHeld) break;
    run = {
      ...run,
      records: run.records.concat(next.records),
      through: next.through,
      hasMore: next.hasMore,
      isQuietAfter: next.isQuietAfter,
    };
  }
  return run;
}

/**
 * Horizon skips pruned history in silence, and one URL can front backends that hold different
 * ledgers. So a page that jumps is asked for again, and its provider's retention is checked after it.
 */
export async function firstPage(
  member: TrackedSource,
  request: ReadRequest,
  after: bigint,
  ceiling: number,
): Promise<Page> {
  const { fetch, manner, quiet } = request;
  const firstUnseen = ledgerOf(reach(after, quiet) + 1n);
  const expectsAnchor = manner === "resume" && isOperation(after);
  const start = ({ firstListed = ceiling + 1 }: Page): number => firstListed;
  const jumps = (page: Page): boolean => !page.isAnchored && Math.min(start(page), ceiling) > firstUnseen;
  let page = await member.call((source) => fetch(source, after));
  if (manner === "scout") return page;
  // An empty page with no anchor to expect is what any quiet wallet gives.
  const isWorthRepeating = (page: Page): boolean =>
    manner === "resume" && jumps(page) && (expectsAnchor || page.firstListed !== undefined);
  for (let tries = 1; tries < TRIES_AT_A_JUMP && isWorthRepeating(page); tries++) {
    const again = await member.call((source) => fetch(source, after));
    if (again.isAnchored || start(again) < start(page)) page = again;
  }
  if (!jumps(page)) return page;
  // The last record seen is known to exist, so a page that starts later without it has skipped something.
  const { oldest } = await member.refreshHead();
  const firstHeld = expectsAnchor && page.firstListed ? page.firstListed : Math.min(oldest, start(page));
  return firstHeld > ledgerOf(after + 1n) ? { ...page, firstHeld } : page;
}
