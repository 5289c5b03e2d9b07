import { Poller } from "../../libs/polling/poller.ts";
import type { Service } from "../../libs/runtime/service.ts";

export const service: Service = {
  needs: ["PROVIDER"],
  start: ({ db, queues, pool, log, instance, settings }) =>
    new Poller(
      { db, queues, pool, log: log.child({ service: "poller" }) },
      instance,
      settings.POLL_INTERVAL_MS,
    ),
};
