import { z } from "zod";
import { ledgerOf } from "../../domain/stellar/toid.ts";
import { note } from "../../platform/input/fields.ts";
import {
  bigintKey,
  decodeSerialCursor,
  type Listing,
  type PageQuery,
  toListing,
} from "../../platform/input/paging.ts";
import { found } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import type { Database } from "../../store/db/database.ts";
import { closeDeadLetter, type DeadLetter, openDeadLetters } from "../../store/streams/dead-letters.ts";
import { renewGeneration } from "../../store/streams/streams.ts";
import type { Operator } from "../context.ts";

export const deadLetterView = z
  .object({
    id: z.string(),
    stream: z.string().describe("The wallet or contract"),
    toid: z.string().describe("What `landfall redeliver-job` takes"),
    ledger: z.int(),
    kind: z.enum(["unreadable", "conflict"]),
    cause: z.string(),
    provider: z.string(),
    raw: z.unknown(),
    created_at: z.string(),
  })
  .meta({ id: "DeadLetter" });
type DeadLetterView = z.output<typeof deadLetterView>;

export const dismissal = z.strictObject({ note: note.describe("Why, for the audit trail") });

const presentDeadLetter = (letter: DeadLetter): DeadLetterView => ({
  id: String(letter.id),
  stream: letter.stream,
  toid: String(letter.position),
  ledger: ledgerOf(letter.position),
  kind: letter.kind,
  cause: letter.cause,
  provider: letter.provider,
  raw: JSON.parse(letter.raw),
  created_at: letter.createdAt.toISOString(),
});

export async function listDeadLetters(
  db: Database,
  { limit, cursor }: PageQuery,
): Promise<Listing<DeadLetterView>> {
  const rows = await openDeadLetters(db, { before: decodeSerialCursor(cursor) }, limit + 1);
  return toListing(rows, limit, ({ id }) => [id], presentDeadLetter);
}

export function dismissDeadLetter(
  { context, actor }: Operator,
  id: string,
  input: z.output<typeof dismissal>,
): Promise<void> {
  return context.changeStreams(async (tx) => {
    const { position, streamId } = found(
      await closeDeadLetter(tx, bigintKey.safeParse(id).data ?? 0n, true),
      "open dead letter",
    );
    // A job under way has not seen the dismissal, and would credit the record.
    await renewGeneration(tx, streamId);
    await audit(tx, actor, "dead_letter.dismiss", String(position), { id, ...input });
  });
}
