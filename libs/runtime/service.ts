import type { FastifyInstance } from "fastify";
import type { Registry } from "prom-client";
import type { Need } from "../config/settings.ts";
import type { Context } from "./context.ts";
import type { Closable } from "./loop.ts";

export interface Service {
  /** Settings beyond the two servers and the network. */
  needs?: Need[];
  /** Routes beyond health. */
  serve?(server: FastifyInstance, context: Context): Promise<void>;
  /** Metrics that are read when they are asked for. */
  report?(context: Context): Promise<string>;
  /** Background work, begun once the database is fit for it. */
  start?(context: Context, metrics: Registry): Closable | Closable[];
}
