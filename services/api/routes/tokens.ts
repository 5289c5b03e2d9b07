import { z } from "zod";
import {
  addToken,
  keepToken,
  listTokens,
  newToken,
  revokeToken,
  tokenView,
  tokenWithSecret,
} from "../../../libs/operations/access/tokens.ts";
import { listingOf, pageQuery } from "../../../libs/platform/input/paging.ts";
import type { Routes } from "./routes.ts";

const params = z.object({ name: z.string() });

export const tokenRoutes: Routes = (api, { db }) => {
  api.post(
    "/tokens",
    { schema: { summary: "Make a named token", body: newToken, response: { 201: tokenWithSecret } } },
    async ({ operator, body }, reply) => reply.code(201).send(await addToken(operator, body)),
  );

  api.get(
    "/tokens",
    {
      config: { role: "admin" },
      schema: { summary: "List tokens", querystring: pageQuery, response: { 200: listingOf(tokenView) } },
    },
    ({ query }) => listTokens(db, query),
  );

  api.post(
    "/tokens/:name/keep",
    { schema: { summary: "Keep a token that a restore suspended", params, response: { 200: tokenView } } },
    ({ operator, params }) => keepToken(operator, params.name),
  );

  api.delete(
    "/tokens/:name",
    { schema: { summary: "Revoke a token", params, response: { 200: tokenView } } },
    ({ operator, params }) => revokeToken(operator, params.name),
  );
};
