import { Verifier } from "../../libs/history/verifier.ts";
import type { Service } from "../../libs/runtime/service.ts";

export const service: Service = {
  needs: ["PROVIDER"],
  start: (context) => new Verifier(context),
};
