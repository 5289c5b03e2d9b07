import type { Service } from "../../app/service.ts";
import { Poller } from "../../libs/pipeline/poll/poller.ts";

export const service: Service = {
  needs: ["PROVIDER"],
  start: (context) => new Poller(context.forService("poller"), context.instance),
};
