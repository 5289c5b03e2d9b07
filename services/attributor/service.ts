import { attributeJob } from "../../libs/pipeline/attribute.ts";
import type { Service } from "../../libs/runtime/service.ts";

const CONCURRENCY = 4;

export const service: Service = {
  start: ({ db, queues, passphrase }) =>
    queues.work("raw", CONCURRENCY, async (job, label) => {
      const attributed = await attributeJob(db, passphrase, job);
      if (attributed) await queues.addAttributed(label, attributed);
    }),
};
