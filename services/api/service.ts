import type { Service } from "../../app/service.ts";
import { systemMetrics } from "../../libs/operations/health/system-metrics.ts";
import { recordActs, requireToken } from "./auth.ts";
import { bullBoard } from "./bull-board.ts";
import { serveConsole } from "./console/console.tsx";
import { describeRoutes } from "./openapi.ts";
import { contractRoutes } from "./routes/contracts.ts";
import { depositRoutes } from "./routes/deposits.ts";
import { eventRoutes } from "./routes/events.ts";
import { fileRoutes } from "./routes/files.ts";
import { marketRoutes } from "./routes/market.ts";
import { operationRoutes } from "./routes/operations.ts";
import { tokenRoutes } from "./routes/tokens.ts";
import { walletRoutes } from "./routes/wallets.ts";
import { webhookRoutes } from "./routes/webhooks.ts";

const ROUTES = [
  walletRoutes,
  depositRoutes,
  contractRoutes,
  marketRoutes,
  webhookRoutes,
  eventRoutes,
  operationRoutes,
  fileRoutes,
  tokenRoutes,
];

export const service: Service = {
  needs: ["API_TOKEN", "SECRET_KEY"],
  report: systemMetrics,
  async serve(server, context) {
    await describeRoutes(server);
    server.decorateRequest("operator");
    recordActs(server, context);
    server.get(
      "/openapi.json",
      { schema: { hide: true }, onRequest: requireToken(context, "page") },
      async () => server.swagger(),
    );
    await bullBoard(server, context);
    await serveConsole(server, context);
    await server.register(
      async (api) => {
        api.addHook("onRequest", requireToken(context, "api"));
        for (const routes of ROUTES) routes(api, context);
      },
      { prefix: "/v1" },
    );
  },
};
