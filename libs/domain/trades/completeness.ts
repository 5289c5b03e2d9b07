import { cursorOf, type Progress } from "../ranges/progress.ts";
import type { Span } from "../ranges/spans.ts";
import type { Mapping } from "./mapping.ts";

export interface FoldState {
  stream: Progress & { acceptedGaps: Span[] };
  mapping: Mapping;
  foldedThrough: bigint;
  needsRebuild: boolean;
}

export interface CreatorState {
  overdrawn: number;
  registrations: number;
  /** The topics of events that moved keys without saying to whom. */
  unseen: string[];
}

/** Why a creator's holdings may differ from the contract's own. Empty when they are complete. */
export function incompleteReasons(
  { stream, mapping, foldedThrough, needsRebuild }: FoldState,
  hasUnreadableEvents: boolean,
  creator: CreatorState | undefined,
): string[] {
  const seesRegistrations = mapping.events.some(({ type }) => type === "CREATOR_REGISTERED");
  const lacksItsStart =
    creator && (creator.overdrawn > 0 || (seesRegistrations && creator.registrations === 0));
  // The start was moved earlier, and what lies between is not all read yet.
  const isBackfilling = cursorOf(stream) < foldedThrough;
  return [
    ...(creator?.unseen ?? []),
    ...(lacksItsStart || isBackfilling ? ["started_mid_history"] : []),
    ...(stream.gaps.length + stream.acceptedGaps.length > 0 ? ["gap"] : []),
    ...(hasUnreadableEvents ? ["undecodable_event"] : []),
    ...(needsRebuild ? ["rebuild_pending"] : []),
  ];
}
