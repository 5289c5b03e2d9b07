import type { Service } from "../../app/service.ts";
import { attributeJob } from "../../libs/pipeline/attribute/attribute.ts";

export const service: Service = {
  start: (context) =>
    context.queues.work("raw", context.settings.WORKER_CONCURRENCY, async (job, label) => {
      const attributed = await attributeJob(context, job);
      if (attributed) await context.queues.addAttributed(label, attributed);
    }),
};
