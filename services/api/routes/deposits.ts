import { depositView } from "../../../libs/domain/deposits/view.ts";
import { depositQuery, getDeposit, listDeposits } from "../../../libs/operations/deposits/deposits.ts";
import {
  assignDeposit,
  assignment,
  depositDismissal,
  dismissDeposit,
  exception,
  listQuarantine,
  quarantineQuery,
  reopenDeposit,
  reopening,
} from "../../../libs/operations/deposits/quarantine.ts";
import { searchDeposits, searchQuery } from "../../../libs/operations/deposits/search.ts";
import { storyOf, storyView } from "../../../libs/operations/deposits/story.ts";
import { listingOf } from "../../../libs/platform/input/paging.ts";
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
      config: { role: "support" },
      schema: {
        summary: "Give a quarantined deposit to a customer",
        params: byId,
        body: assignment,
        response: { 200: depositView },
      },
    },
    ({ operator, params, body }) => assignDeposit(operator, params.id, body),
  );

  api.post(
    "/deposits/:id/credit-unaccepted",
    {
      schema: {
        summary: "Credit a deposit in an asset that the wallet does not accept",
        params: byId,
        body: exception,
        response: { 200: depositView },
      },
    },
    ({ operator, params, body }) => assignDeposit(operator, params.id, body),
  );

  api.post(
    "/deposits/:id/dismiss",
    {
      config: { role: "support" },
      schema: {
        summary: "Close a quarantined deposit without a credit",
        params: byId,
        body: depositDismissal,
        response: { 200: depositView },
      },
    },
    ({ operator, params, body }) => dismissDeposit(operator, params.id, body),
  );

  api.post(
    "/deposits/:id/reopen",
    {
      config: { role: "support" },
      schema: { summary: "Undo a dismissal", params: byId, body: reopening, response: { 200: depositView } },
    },
    ({ operator, params, body }) => reopenDeposit(operator, params.id, body),
  );

  api.get(
    "/deposits/:id/story",
    { schema: { summary: "All that is known of a deposit", params: byId, response: { 200: storyView } } },
    ({ params }) => storyOf(db, params.id),
  );

  api.get(
    "/quarantine",
    {
      schema: {
        summary: "Deposits that wait for a person, oldest first",
        querystring: quarantineQuery,
        response: { 200: listingOf(depositView) },
      },
    },
    ({ query }) => listQuarantine(db, query),
  );

  api.get(
    "/search",
    {
      schema: {
        summary: "Find deposits by whatever a customer sends",
        querystring: searchQuery,
        response: { 200: listingOf(depositView) },
      },
    },
    ({ query }) => searchDeposits(db, query),
  );
};
