import { depositQuery, getDeposit, listDeposits } from "../../../libs/admin/deposits.ts";
import { assignDeposit, assignment } from "../../../libs/admin/quarantine.ts";
import { depositView } from "../../../libs/deposits/view.ts";
import { listingOf } from "../../../libs/input/paging.ts";
import { byId, type Routes } from "./routes.ts";

export const depositRoutes: Routes = (api, { db }) => {
  api.get(
    "/deposits",
    {
      schema: {
        summary: "List deposits",
        querystring: depositQuery,
        response: { 200: listingOf(depositView) },
      },
    },
    ({ query }) => listDeposits(db, query),
  );

  api.get(
    "/deposits/:id",
    { schema: { summary: "One deposit", params: byId, response: { 200: depositView } } },
    ({ params }) => getDeposit(db, params.id),
  );

  api.post(
    "/deposits/:id/assign",
    {
      schema: {
        summary: "Give a quarantined deposit to a customer",
        params: byId,
        body: assignment,
        response: { 200: depositView },
      },
    },
    ({ operator, params, body }) => assignDeposit(operator, params.id, body),
  );
};
