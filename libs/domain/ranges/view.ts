import { z } from "zod";
import { lastWholeLedger } from "../stellar/toid.ts";
import { cursorLedgerOf, ledgersOf, type Progress } from "./progress.ts";

/** The fields that wallets and contracts have in common. */
export const streamView = z.object({
  start_ledger: z.int(),
  cursor_ledger: z.int().describe("Every ledger up to this one is recorded, or is in `gaps`"),
  paused: z.boolean(),
  state: z.enum(["active", "paused", "halted"]),
  halt_reason: z.string().nullable(),
  gaps: z.array(z.object({ from_ledger: z.int(), to_ledger: z.int() })),
});
export type StreamView = z.output<typeof streamView>;

export function presentStream(stream: Progress & { paused: boolean; haltReason: string | null }): StreamView {
  const running = stream.paused ? "paused" : "active";
  return {
    start_ledger: lastWholeLedger(stream.start) + 1,
    cursor_ledger: cursorLedgerOf(stream),
    paused: stream.paused,
    state: stream.haltReason === null ? running : "halted",
    halt_reason: stream.haltReason,
    gaps: stream.gaps.map(ledgersOf),
  };
}
