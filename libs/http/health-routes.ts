import type { FastifyInstance } from "fastify";
import { indexerHealth } from "../health/indexer-health.ts";
import { Refusal } from "../input/refusal.ts";
import type { Context } from "../runtime/context.ts";
import { batched } from "./batched.ts";

/** These need no token, so each is batched: however many read them, they cost the same. */
export function healthRoutes(
  server: FastifyInstance,
  context: Context,
  whyUnready: () => Promise<string | undefined>,
  metrics: () => Promise<string>,
): void {
  const open = (summary: string): object => ({ schema: { summary, tags: ["health"], security: [] } });
  const whyStuck = batched(async () => context.liveness.fault);
  const readiness = batched(whyUnready);
  const systemHealth = batched(async () => {
    const health = await indexerHealth(context.db, context.settings);
    return { code: health.status === "healthy" ? 200 : 503, body: JSON.stringify(health) };
  });
  const metricsText = batched(async () => Buffer.from(await metrics()));

  server.get("/health", open("Liveness: 503 with the reason if the process needs a restart"), async () => {
    const reason = await whyStuck();
    if (reason) throw new Refusal("unavailable", reason);
    return { status: "ok" };
  });

  server.get("/health/ready", open("Readiness: 503 with the reason if the process cannot work"), async () => {
    const reason = await readiness();
    if (reason) throw new Refusal("unavailable", reason);
    return { status: "ready" };
  });

  server.get("/health/indexer", open("The whole system: 503 when degraded"), async (_request, reply) => {
    const { code, body } = await systemHealth();
    return reply.code(code).type("application/json").send(body);
  });

  server.get("/metrics", open("Prometheus metrics"), async (_request, reply) =>
    reply.type("text/plain; version=0.0.4; charset=utf-8").send(await metricsText()),
  );
}
