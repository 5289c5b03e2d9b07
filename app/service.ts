import type { FastifyInstance } from "fastify";
import type { Registry } from "prom-client";
import type { Need } from "../libs/platform/config/settings.ts";
import type { Closable } from "../libs/platform/loop/loop.ts";
import type { ProcessContext } from "./context.ts";

export interface Service {
  /** Settings beyond the two servers and the network. */
  needs?: Need[];
  /** Routes beyond health. */
  serve?(server: FastifyInstance, context: ProcessContext): Promise<void>;
  /** Metrics that are read when they are asked for. */
  report?(context: ProcessContext): Promise<string>;
  /** Background work, begun once the database is fit for it. */
  start?(context: ProcessContext, metrics: Registry): Closable | Closable[];
}
