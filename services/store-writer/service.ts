import type { Service } from "../../app/service.ts";
import { commitJob } from "../../libs/pipeline/commit/commit.ts";
import { every } from "../../libs/platform/loop/loop.ts";
import { endStuckStatements } from "../../libs/store/db/copy.ts";
import { compactTallies } from "../../libs/store/deposits/deposit-totals.ts";
import { forgetDeadInstances } from "../../libs/store/history/heartbeats.ts";
import { sequenceBatches } from "../../libs/store/outbox/feed.ts";

const HOUSEKEEPING_INTERVAL_MS = 5000;

export const service: Service = {
  start(context) {
    const { db, queues, settings } = context;
    const log = context.log.child({ service: "store-writer" });
    const worker = queues.work("attributed", settings.WORKER_CONCURRENCY, async (job, { id }) => {
      const startedAt = performance.now();
      const committed = await commitJob(context, job);
      if (!committed) return { dropped: "the stream was rewound after this job was read" };
      const { deadLetters, fresh, ...counts } = committed;
      const elapsedMs = Math.round(performance.now() - startedAt);
      for (const { stream, kind, position, cause } of deadLetters) {
        log.error({ stream, position: String(position), kind, cause }, "dead letter");
      }
      if (log.isLevelEnabled("debug")) {
        for (const row of fresh)
          log.debug(
            { stream: row.stream, id: row.id, position: String(row.position), elapsedMs },
            "recorded",
          );
      }
      const summary = { ...counts, deadLetters: deadLetters.length };
      log.info({ job: id, ...summary, elapsedMs }, "committed");
      return summary;
    });
    const housekeeping = every(HOUSEKEEPING_INTERVAL_MS, "housekeeping", log, async () => {
      await endStuckStatements(db);
      await sequenceBatches(db);
      await compactTallies(db);
      await forgetDeadInstances(db);
    });
    return [worker, housekeeping];
  },
};
