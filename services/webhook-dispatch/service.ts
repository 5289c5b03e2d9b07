import { measureWebhooks } from "../../libs/metrics/process-metrics.ts";
import type { Service } from "../../libs/runtime/service.ts";
import { Dispatcher } from "../../libs/webhooks/dispatcher.ts";
import { Sender } from "../../libs/webhooks/sender.ts";

export const service: Service = {
  needs: ["SECRET_KEY"],
  start({ db, queues, settings, secretBox, guard, log }, metrics) {
    const sender = new Sender(guard, settings.WEBHOOK_TIMEOUT);
    const dispatcher = new Dispatcher({
      db,
      settings,
      secretBox,
      sender,
      onSent: measureWebhooks(metrics),
      log: log.child({ service: "webhook-dispatch" }),
    });
    return [queues.work("deliveries", 4, async ({ endpoints }) => dispatcher.wake(endpoints)), dispatcher];
  },
};
