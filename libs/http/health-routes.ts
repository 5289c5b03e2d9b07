import type { FastifyInstance } from "fastify";
import { indexerHealth } from "../health/indexer-health.ts";
import { Refusal } from "../input/refusal.ts";
import type { Context } from "../runtime/context.ts";

export function healthRoutes(
  server: FastifyInstance,
  context: Context,
  whyUnready: () => Promise<string | undefined>,
  metrics: () => Promise<string>,
): void {
  const open = (summary: string): object => ({ schema: { summary, tags: ["health"], security: [] } });
  server.get("/health", open("Liveness: 200 whenever the process answers"), async () => ({ status: "ok" }));

  server.get("/health/ready", open("Readiness: 503 with the reason if the process cannot work"), async () => {
    const reason = await whyUnready();
    if (reason) throw new Refusal("unavailable", reason);
    return { status: "ready" };
  });

  server.get("/health/indexer", open("The whole system: 503 when degraded"), async (_request, reply) => {
    const health = await indexerHealth(context.db, context.settings);
    return reply.code(health.status === "healthy" ? 200 : 503).send(health);
  });

  server.get("/metrics", open("Prometheus metrics"), async (_request, reply) =>
    reply.type("text/plain; version=0.0.4; charset=utf-8").send(await metrics()),
  );
}
