import { z } from "zod";
import { contains, overlap, type Span, within } from "../../domain/ranges/spans.ts";
import { parseToid } from "../../domain/stellar/toid.ts";
import { startDraining } from "../../pipeline/deliver/endpoint-health.ts";
import { recheck } from "../../pipeline/verify/recheck.ts";
import { requireRole } from "../../platform/access/roles.ts";
import { moment } from "../../platform/input/fields.ts";
import { Refusal } from "../../platform/input/refusal.ts";
import { parseJobId, recordsIn } from "../../platform/queues/jobs.ts";
import type { FailedJob } from "../../platform/queues/queues.ts";
import { audit } from "../../store/access/audit.ts";
import { inTransaction } from "../../store/db/database.ts";
import { lockEndpoints } from "../../store/outbox/endpoints.ts";
import {
  countRedeliveries,
  type EventSelection,
  hasEvents,
  type Owed,
  oweAgain,
} from "../../store/outbox/redelivery.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { openDeadLetters } from "../../store/streams/dead-letters.ts";
import { recordedIn } from "../../store/streams/recorded.ts";
import { allStreams } from "../../store/streams/streams.ts";
import type { Context, Operator } from "../context.ts";
import { getEndpoint } from "../webhooks/endpoints.ts";
import { MAX_LETTERS, Rerun } from "./rerun.ts";

export const redelivery = z
  .strictObject({
    id: z
      .string()
      .trim()
      .regex(/^[\w-]{1,200}$/, "must be a job id, a TOID or an event id"),
    failed: z.boolean(),
    endpoint: z.string().min(1, "must not be empty"),
    since: moment,
    until: moment,
    dry_run: z.boolean(),
  })
  .partial()
  .refine(
    ({ id, failed, since, until }) => !id || !(failed || since || until),
    "give an id or a bulk form, not both",
  )
  .refine(
    (input) => input.id || input.failed || input.endpoint || input.since || input.until,
    "give an id, or one of failed, endpoint, since and until",
  );
type Request = z.output<typeof redelivery>;

export const redeliveredView = z.object({
  dry_run: z.boolean(),
  failed_jobs: z.int(),
  ranges_read: z.int().describe("Dead letters, and ranges that never committed"),
  recorded: z.int().describe("Rows that were missing until now"),
  endpoints: z.array(z.object({ id: z.string(), deliveries: z.int(), is_failing: z.boolean() })),
  problems: z.array(z.string()),
});

interface Plan {
  failedJobs: FailedJob[];
  spans: { stream: Stream; span: Span }[];
  events?: EventSelection;
}

const unknownId = (id: string | undefined): Refusal =>
  new Refusal("not_found", `No job, payment or event is known as ${id}.`);

async function planEvents({ db }: Context, id: string): Promise<Plan> {
  // A wake-up job is named by its first event and a tag.
  const batchOf = /^(.+)-[0-9a-f]{8}$/.exec(id)?.[1];
  const events = batchOf ? { batchOf } : { eventId: id };
  if (!(await hasEvents(db, events))) throw unknownId(id);
  return { failedJobs: [], spans: [], events };
}

async function hasRecords(context: Context, spans: Plan["spans"]): Promise<boolean> {
  for (const { stream, span } of spans) {
    for await (const { jobs } of recheck(context, stream, span, { mode: "dry-run" }))
      if (jobs.flatMap(recordsIn).length > 0) return true;
  }
  return false;
}

/** A TOID means that operation in every stream that saw it. A job id means its range in its own stream, or in every wallet. */
async function planRange(context: Context, id: string): Promise<Plan> {
  const { db, queues } = context;
  const toid = parseToid(id);
  const target = toid ? { span: within(toid), address: undefined } : parseJobId(id);
  if (!target) throw unknownId(id);
  const { span, address } = target;
  const watched = await allStreams(db);
  const streams = watched.filter((stream) => stream.address === (address ?? stream.address));
  const failedJobs = (await queues.failedJobs()).filter((job) => {
    const its = parseJobId(job.id);
    return its && overlap(its.span, span) && (!its.address || !address || its.address === address);
  });
  const letters = await openDeadLetters(db, { span }, MAX_LETTERS);
  const subjects = await recordedIn(db, streams, span);
  // A payment between two wallets has a job in each, and the sender's leaves no row of its own.
  if (address && streams.length > 0 && subjects.length === 0 && span.through === span.after + 1n)
    subjects.push(...(await recordedIn(db, watched, span)));
  const troubled = streams.filter((stream) => letters.some(({ streamId }) => streamId === stream.id));
  const isKnown = subjects.length + troubled.length + failedJobs.length > 0 || (await queues.retains(id));
  const uncommitted =
    address && failedJobs.length === 0
      ? streams.filter(({ covered, start }) => span.after >= start && !contains(covered, span))
      : [];
  const spans = [...new Set([...troubled, ...uncommitted])].map((stream) => ({ stream, span }));
  // An id that nothing stored confirms stands only if a provider has records there.
  if (!isKnown && !(await hasRecords(context, spans))) throw unknownId(id);
  // Repairing a job is what was meant where there is something to repair. Otherwise it is to send its events again.
  const needsRepair = spans.length + failedJobs.length > 0;
  return { failedJobs, spans, events: needsRepair ? undefined : { subjects } };
}

async function planBulk({ db, queues }: Context, { failed, endpoint, since, until }: Request): Promise<Plan> {
  const from =
    since ?? (endpoint && !failed ? new Date((await getEndpoint(db, endpoint)).created_at) : undefined);
  const events = { failedOnly: failed, since: from, until };
  if (!failed || endpoint) return { failedJobs: [], spans: [], events };
  const isInPeriod = (time: Date): boolean => (!since || time >= since) && (!until || time < until);
  const streams = new Map((await allStreams(db)).map((stream) => [stream.id, stream]));
  const spans = (await openDeadLetters(db, {}, MAX_LETTERS)).flatMap(
    ({ streamId, epoch, position, createdAt }) => {
      const stream = streams.get(streamId);
      return stream?.epoch === epoch && isInPeriod(createdAt) ? { stream, span: within(position) } : [];
    },
  );
  return {
    failedJobs: (await queues.failedJobs()).filter(({ failedAt }) => isInPeriod(failedAt)),
    spans,
    events,
  };
}

/** Runs work again or sends events again. Neither can credit twice: rows and events keep their ids. */
export async function redeliver(
  { context, actor, role }: Operator,
  request: Request,
): Promise<z.output<typeof redeliveredView>> {
  const { db } = context;
  const { id, endpoint: endpointId, dry_run = false } = request;
  if (!id) requireRole(role, "admin");
  if (endpointId) await getEndpoint(db, endpointId);
  const plan = id
    ? await (id.startsWith("evt_") ? planEvents : planRange)(context, id)
    : await planBulk(context, request);
  const events = plan.events && { ...plan.events, endpointId };
  const rerun = new Rerun(context);
  let owed: Owed[] = [];
  if (dry_run) {
    owed = events ? await inTransaction(db, (tx) => countRedeliveries(tx, events)) : [];
  } else {
    // The audit row comes first, since the jobs commit one by one.
    await inTransaction(db, async (tx) => {
      await lockEndpoints(tx, endpointId);
      owed = events ? await oweAgain(tx, events) : [];
      if (!id) for (const each of owed) await startDraining(tx, each.endpointId);
      await audit(tx, actor, "redeliver", id ?? endpointId ?? "bulk", {
        ...request,
        deliveries: owed.reduce((sum, each) => sum + each.deliveries, 0),
      });
    });
    for (const job of plan.failedJobs) await rerun.failedJob(job);
    for (const { stream, span } of plan.spans) await rerun.span(stream, span);
  }
  return {
    dry_run,
    failed_jobs: plan.failedJobs.length,
    ranges_read: plan.spans.length,
    recorded: rerun.recorded,
    endpoints: owed.map(({ endpointId, deliveries, isFailing }) => ({
      id: endpointId,
      deliveries,
      is_failing: isFailing,
    })),
    problems: [...new Set(rerun.problems)],
  };
}
