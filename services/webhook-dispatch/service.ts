import { measureWebhooks } from "../../app/process-metrics.ts";
import type { Service } from "../../app/service.ts";
import { Dispatcher } from "../../libs/pipeline/deliver/dispatcher.ts";
import { checkKeys } from "../../libs/pipeline/deliver/key-check.ts";
import { Sender } from "../../libs/pipeline/deliver/sender.ts";
import { every } from "../../libs/platform/loop/loop.ts";

const KEY_CHECK_INTERVAL_MS = 5000;

export const service: Service = {
  needs: ["SECRET_KEY"],
  start({ db, queues, settings, secretBox, guard, findings, log }, metrics) {
    const sender = new Sender(guard, settings.WEBHOOK_TIMEOUT);
    const dispatcher = new Dispatcher({
      db,
      settings,
      secretBox,
      sender,
      onSent: measureWebhooks(metrics),
      log: log.child({ service: "webhook-dispatch" }),
    });
    const keyCheck = every(KEY_CHECK_INTERVAL_MS, "checking the keys", log, async () =>
      findings.report("keys", await checkKeys(db, secretBox)),
    );
    return [
      queues.work("deliveries", 4, async ({ endpoints }) => dispatcher.wake(endpoints)),
      dispatcher,
      keyCheck,
    ];
  },
};
