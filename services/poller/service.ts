import { Poller } from "../../libs/polling/poller.ts";
import type { Service } from "../../libs/runtime/service.ts";

export const service: Service = {
  needs: ["PROVIDER"],
  start(context) {
    const { db, queues, log, instance, settings, findings } = context;
    return new Poller(
      { db, queues, findings, pool: context.openPool(), log: log.child({ service: "poller" }) },
      instance,
      settings,
    );
  },
};
