import type { Service } from "../../app/service.ts";
import { Poller } from "../../libs/pipeline/poll/poller.ts";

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
