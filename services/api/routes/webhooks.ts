import { z } from "zod";
import {
  attemptQuery,
  attemptView,
  listAttempts,
  testEndpoint,
} from "../../../libs/operations/webhooks/attempts.ts";
import {
  endpointChanges,
  endpointView,
  endpointWithSecret,
  newEndpoint,
  rotation,
} from "../../../libs/operations/webhooks/endpoint-schemas.ts";
import {
  addEndpoint,
  changeEndpoint,
  enableEndpoint,
  getEndpoint,
  listEndpoints,
  removeEndpoint,
  rotateSecret,
} from "../../../libs/operations/webhooks/endpoints.ts";
import { listingOf, pageQuery } from "../../../libs/platform/input/paging.ts";
import { byId, type Routes } from "./routes.ts";

export const webhookRoutes: Routes = (api, { db }) => {
  api.post(
    "/webhooks",
    { schema: { summary: "Add an endpoint", body: newEndpoint, response: { 201: endpointWithSecret } } },
    async ({ operator, body }, reply) => reply.code(201).send(await addEndpoint(operator, body)),
  );

  api.get(
    "/webhooks",
    {
      schema: {
        summary: "List endpoints",
        querystring: pageQuery,
        response: { 200: listingOf(endpointView) },
      },
    },
    ({ query }) => listEndpoints(db, query),
  );

  api.get(
    "/webhooks/:id",
    { schema: { summary: "One endpoint", params: byId, response: { 200: endpointView } } },
    ({ params }) => getEndpoint(db, params.id),
  );

  api.patch(
    "/webhooks/:id",
    {
      schema: {
        summary: "Change an endpoint's URL, headers or filters",
        params: byId,
        body: endpointChanges,
        response: { 200: endpointView },
      },
    },
    ({ operator, params, body }) => changeEndpoint(operator, params.id, body),
  );

  api.delete(
    "/webhooks/:id",
    {
      schema: {
        summary: "Delete an endpoint and what it is owed",
        params: byId,
        response: { 204: z.null() },
      },
    },
    async ({ operator, params }, reply) => {
      await removeEndpoint(operator, params.id);
      return reply.code(204).send(null);
    },
  );

  api.get(
    "/webhooks/:id/attempts",
    {
      schema: {
        summary: "An endpoint's attempts",
        params: byId,
        querystring: attemptQuery,
        response: { 200: listingOf(attemptView) },
      },
    },
    ({ params, query }) => listAttempts(db, params.id, query),
  );

  api.post(
    "/webhooks/:id/test",
    {
      schema: { summary: "Send a signed `endpoint.test` now", params: byId, response: { 200: attemptView } },
    },
    ({ operator, params }) => testEndpoint(operator, params.id),
  );

  api.post(
    "/webhooks/:id/enable",
    {
      config: { role: "support" },
      schema: {
        summary: "Clear `is_failing` and drain the backlog",
        params: byId,
        response: { 200: endpointView },
      },
    },
    ({ operator, params }) => enableEndpoint(operator, params.id),
  );

  api.post(
    "/webhooks/:id/rotate-secret",
    {
      schema: {
        summary: "Replace the secret, with an overlap",
        params: byId,
        body: rotation,
        response: { 200: endpointWithSecret },
      },
    },
    ({ operator, params, body }) => rotateSecret(operator, params.id, body),
  );
};
