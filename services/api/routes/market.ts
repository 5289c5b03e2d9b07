import { z } from "zod";
import {
  creatorView,
  getCreator,
  holdersView,
  holdingsView,
  listCreators,
  listHolders,
  listHoldings,
} from "../../../libs/operations/contracts/market.ts";
import { address, contract } from "../../../libs/platform/input/fields.ts";
import { listingOf, pageQuery } from "../../../libs/platform/input/paging.ts";
import type { Routes } from "./routes.ts";

const ofContract = z.object({ id: contract });
const ofCreator = ofContract.extend({ creator: address });

export const marketRoutes: Routes = (api, { db }) => {
  api.get(
    "/contracts/:id/creators",
    {
      schema: {
        summary: "Creators, by address",
        params: ofContract,
        querystring: pageQuery,
        response: { 200: listingOf(creatorView) },
      },
    },
    ({ params, query }) => listCreators(db, params.id, query),
  );

  api.get(
    "/contracts/:id/creators/:creator",
    {
      schema: { summary: "A creator's price and supply", params: ofCreator, response: { 200: creatorView } },
    },
    ({ params }) => getCreator(db, params.id, params.creator),
  );

  api.get(
    "/contracts/:id/creators/:creator/holders",
    {
      schema: {
        summary: "A creator's holders, the largest first",
        params: ofCreator,
        querystring: pageQuery,
        response: { 200: holdersView },
      },
    },
    ({ params, query }) => listHolders(db, params.id, params.creator, query),
  );

  api.get(
    "/contracts/:id/holdings/:owner",
    {
      schema: {
        summary: "An address's keys, the most valuable first",
        params: ofContract.extend({ owner: address }),
        querystring: pageQuery,
        response: { 200: holdingsView },
      },
    },
    ({ params, query }) => listHoldings(db, params.id, params.owner, query),
  );
};
