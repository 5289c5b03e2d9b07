import { parseToid } from "./toid.ts";

const LAST_INDEX = "4294967295";

/**
 * Reads an RPC event id or cursor. RPC counts operations from 0 and Horizon from 1; positions are
 * Horizon's everywhere in Landfall, so that both sources speak of the same ranges.
 */
export function parseEventId(id: unknown): { position: bigint; index: number } | undefined {
  const match = typeof id === "string" ? /^(\d{19})-(\d{10})$/.exec(id) : null;
  const toid = parseToid(match?.[1]);
  return toid === undefined ? undefined : { position: toid + 1n, index: Number(match?.[2]) };
}

/** The cursor that resumes after every event of a position. */
export const cursorAfter = (position: bigint): string =>
  `${String(position - 1n).padStart(19, "0")}-${LAST_INDEX}`;
