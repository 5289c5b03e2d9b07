import type { Service } from "../../app/service.ts";
import { Verifier } from "../../libs/pipeline/verify/verifier.ts";

export const service: Service = {
  needs: ["PROVIDER"],
  start: (context) => new Verifier(context),
};
