import { z } from "zod";
import { activityView, contractEventView } from "../../../libs/domain/trades/views.ts";
import {
  activityQuery,
  contractEventQuery,
  listActivity,
  listContractEvents,
} from "../../../libs/operations/contracts/activity.ts";
import {
  addContract,
  changeContract,
  contractChanges,
  contractView,
  getContract,
  listContracts,
  newContract,
} from "../../../libs/operations/contracts/contracts.ts";
import { address, contract } from "../../../libs/platform/input/fields.ts";
import { listingOf, pageQuery } from "../../../libs/platform/input/paging.ts";
import type { Routes } from "./routes.ts";

const params = z.object({ id: contract });

export const contractRoutes: Routes = (api, { db }) => {
  api.post(
    "/contracts",
    { schema: { summary: "Watch a contract", body: newContract, response: { 201: contractView } } },
    async ({ operator, body }, reply) => reply.code(201).send(await addContract(operator, body)),
  );

  api.get(
    "/contracts",
    {
      schema: {
        summary: "List contracts",
        querystring: pageQuery,
        response: { 200: listingOf(contractView) },
      },
    },
    ({ query }) => listContracts(db, query),
  );

  api.get(
    "/contracts/:id",
    { schema: { summary: "A contract and its progress", params, response: { 200: contractView } } },
    ({ params }) => getContract(db, params.id),
  );

  api.patch(
    "/contracts/:id",
    {
      schema: {
        summary: "Change or pause a contract. A new mapping rebuilds it",
        params,
        body: contractChanges,
        response: { 200: contractView },
      },
    },
    ({ operator, params, body }) => changeContract(operator, params.id, body),
  );

  api.get(
    "/contracts/:id/events",
    {
      schema: {
        summary: "Every event, raw and decoded",
        params,
        querystring: contractEventQuery,
        response: { 200: listingOf(contractEventView) },
      },
    },
    ({ params, query }) => listContractEvents(db, params.id, query),
  );

  api.get(
    "/contracts/:id/activity",
    {
      schema: {
        summary: "Trades and other moves of keys",
        params,
        querystring: activityQuery,
        response: { 200: listingOf(activityView) },
      },
    },
    ({ params, query }) => listActivity(db, params.id, query),
  );

  api.get(
    "/contracts/:id/creators/:creator/prices",
    {
      schema: {
        summary: "The trades that set a creator's price",
        params: params.extend({ creator: address }),
        querystring: pageQuery,
        response: { 200: listingOf(activityView) },
      },
    },
    ({ params, query }) => listActivity(db, params.id, { ...query, creator: params.creator }, "prices"),
  );
};
