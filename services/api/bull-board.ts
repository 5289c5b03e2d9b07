import { createBullBoard } from "@bull-board/api";
import { BullMQAdapter } from "@bull-board/api/bullMQAdapter";
import { FastifyAdapter } from "@bull-board/fastify";
import type { FastifyInstance } from "fastify";
import { Refusal } from "../../libs/input/refusal.ts";
import type { Context } from "../../libs/runtime/context.ts";
import { audit } from "../../libs/store/audit.ts";
import { inTransaction } from "../../libs/store/database.ts";
import { requireToken } from "./auth.ts";
import { pageHeaders } from "./console/headers.ts";

const BASE_PATH = "/queues";

const DESCRIPTIONS = {
  raw: "Records as a provider sent them, on their way to the attributor",
  attributed: "Deposits on their way to the store-writer",
  deliveries: "Wake-ups for webhook-dispatch. What is owed is in Postgres",
};

/** Acts that only move or remove jobs. Adding a job or editing its data could forge a deposit. */
const HARMLESS_ACT = /\/(retry|promote|clean|pause|resume|empty|obliterate)(\/:\w+)?$/;

/** The two style elements that the pinned version's scripts add: one for an icon, one for drop-down lists. */
const INLINE_STYLES = [
  "'sha256-r2N1TB/gHbBtBZFKg7ejmq1acVSREzucTAEw6ga4hoU='",
  "'sha256-kLmvWqfziFavKtqHqRsb90f006UAK2Dmd0It5Iz2KFA='",
];

const HEADERS = pageHeaders({
  "script-src": "'self'",
  "style-src": `'self' ${INLINE_STYLES.join(" ")}`,
  "img-src": "'self'",
  "connect-src": "'self'",
  "base-uri": "'self'",
});

/** Its page links a font on another host and styles a loading screen inline. It works without both. */
const withinPolicy = (html: string): string =>
  html.replace(/<link href="https:[^>]*>|<style>.*?<\/style>| style="[^"]*"/g, "");

export async function bullBoard(server: FastifyInstance, context: Context): Promise<void> {
  const serverAdapter = new FastifyAdapter().setBasePath(BASE_PATH);
  const board = createBullBoard({
    serverAdapter,
    queues: [],
    options: { uiConfig: { boardTitle: "Landfall queues" } },
  });
  await server.register(async (scope) => {
    scope.addHook("onRequest", requireToken(context, "page"));
    // Not sooner, since the queues' prefix is in a database that may start after this process.
    let hasQueues = false;
    scope.addHook("onRequest", async () => {
      if (hasQueues) return;
      board.setQueues(
        Object.entries(await context.queues.open()).map(
          ([name, queue]) =>
            new BullMQAdapter(queue, { description: DESCRIPTIONS[name as keyof typeof DESCRIPTIONS] }),
        ),
      );
      hasQueues = true;
    });
    scope.addHook("onSend", async (_request, reply, payload) => {
      const isPage = String(reply.getHeader("content-type")).startsWith("text/html");
      reply.headers(HEADERS);
      return isPage && typeof payload === "string" ? withinPolicy(payload) : payload;
    });
    scope.addHook("preHandler", async ({ method, routeOptions, params, operator }) => {
      if (method === "GET" || method === "HEAD") return;
      const act = HARMLESS_ACT.exec(routeOptions.url ?? "")?.[1];
      if (!act) throw new Refusal("forbidden", "Jobs can be retried and removed here, but not written.");
      await inTransaction(context.db, (tx) =>
        audit(tx, operator.actor, `queue.${act}`, "queues", params as object),
      );
    });
    await scope.register(serverAdapter.registerPlugin(), { prefix: BASE_PATH });
  });
}
