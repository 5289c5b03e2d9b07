import { z } from "zod";
import { acceptGaps, gapAcceptance } from "../../../libs/admin/accept-gaps.ts";
import { auditQuery, auditView, listAudit } from "../../../libs/admin/audit.ts";
import {
  deadLetterView,
  dismissal,
  dismissDeadLetter,
  listDeadLetters,
} from "../../../libs/admin/dead-letters.ts";
import { redeliver, redeliveredView, redelivery } from "../../../libs/admin/redeliver.ts";
import { listingOf, pageQuery } from "../../../libs/input/paging.ts";
import { streamView } from "../../../libs/streams/view.ts";
import { byId, type Routes } from "./routes.ts";

export const operationRoutes: Routes = (api, { db }) => {
  api.get(
    "/dead-letters",
    {
      schema: {
        summary: "Records that could not be read or that conflict",
        querystring: pageQuery,
        response: { 200: listingOf(deadLetterView) },
      },
    },
    ({ query }) => listDeadLetters(db, query),
  );

  api.post(
    "/dead-letters/:id/dismiss",
    {
      schema: {
        summary: "Close a dead letter that needs nothing more",
        params: byId,
        body: dismissal,
        response: { 204: z.null() },
      },
    },
    async ({ operator, params, body }, reply) => {
      await dismissDeadLetter(operator, params.id, body);
      return reply.code(204).send(null);
    },
  );

  api.post(
    "/redeliveries",
    {
      config: { role: "support" },
      schema: {
        summary: "What `landfall redeliver-job` does",
        body: redelivery,
        response: { 200: redeliveredView },
      },
    },
    ({ operator, body }) => redeliver(operator, body),
  );

  api.post(
    "/gaps/accept",
    {
      schema: {
        summary: "Stop looking for history that no provider has",
        body: gapAcceptance,
        response: { 200: z.object({ accepted: streamView.shape.gaps }) },
      },
    },
    ({ operator, body }) => acceptGaps(operator, body),
  );

  api.get(
    "/audit",
    { schema: { summary: "Who did what", querystring: auditQuery, response: { 200: listingOf(auditView) } } },
    ({ query }) => listAudit(db, query),
  );
};
