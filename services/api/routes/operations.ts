import { z } from "zod";
import { streamView } from "../../../libs/domain/ranges/view.ts";
import { auditQuery, auditView, listAudit } from "../../../libs/operations/access/audit.ts";
import { acceptGaps, gapAcceptance } from "../../../libs/operations/repair/accept-gaps.ts";
import {
  deadLetterView,
  dismissal,
  dismissDeadLetter,
  listDeadLetters,
} from "../../../libs/operations/repair/dead-letters.ts";
import { redeliver, redeliveredView, redelivery } from "../../../libs/operations/repair/redeliver.ts";
import { listingOf, pageQuery } from "../../../libs/platform/input/paging.ts";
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
