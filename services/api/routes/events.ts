import { eventsPage, eventView } from "../../../libs/operations/webhooks/events.ts";
import { listingOf, pageQuery } from "../../../libs/platform/input/paging.ts";
import type { Routes } from "./routes.ts";

export const eventRoutes: Routes = (api, { db }) => {
  api.get(
    "/events",
    {
      schema: {
        summary: "The event feed: the webhook bodies, oldest first",
        querystring: pageQuery,
        response: { 200: listingOf(eventView) },
      },
    },
    // Already JSON, which Fastify sends as it is.
    async ({ query }, reply) => reply.type("application/json").send((await eventsPage(db, query)) as never),
  );
};
