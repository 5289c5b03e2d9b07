import type { Service } from "../../app/service.ts";
import { attributeJob } from "../../libs/pipeline/attribute/attribute.ts";

export const service: Service = {
  start: ({ db, queues, passphrase, settings }) =>
    queues.work("raw", settings.WORKER_CONCURRENCY, async (job, label) => {
      const attributed = await attributeJob(db, passphrase, job);
      if (attributed) await queues.addAttributed(label, attributed);
    }),
};
