import { attributeJob } from "../../libs/pipeline/attribute.ts";
import type { Service } from "../../libs/runtime/service.ts";

export const service: Service = {
  start: ({ db, queues, passphrase, settings }) =>
    queues.work("raw", settings.WORKER_CONCURRENCY, async (job, label) => {
      const attributed = await attributeJob(db, passphrase, job);
      if (attributed) await queues.addAttributed(label, attributed);
    }),
};
