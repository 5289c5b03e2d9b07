import { z } from "zod";
import {
  addAddress,
  addressQuery,
  addressView,
  listAddresses,
  newAddress,
} from "../../../libs/operations/customers/addresses.ts";
import {
  addWallet,
  changeWallet,
  getWallet,
  listWallets,
  newWallet,
  walletChanges,
  walletView,
} from "../../../libs/operations/wallets/wallets.ts";
import { account } from "../../../libs/platform/input/fields.ts";
import { listingOf, pageQuery } from "../../../libs/platform/input/paging.ts";
import type { Routes } from "./routes.ts";

const params = z.object({ account });

export const walletRoutes: Routes = (api, { db }) => {
  api.post(
    "/wallets",
    { schema: { summary: "Watch a wallet", body: newWallet, response: { 201: walletView } } },
    async ({ operator, body }, reply) => reply.code(201).send(await addWallet(operator, body)),
  );

  api.get(
    "/wallets",
    { schema: { summary: "List wallets", querystring: pageQuery, response: { 200: listingOf(walletView) } } },
    ({ query }) => listWallets(db, query),
  );

  api.get(
    "/wallets/:account",
    { schema: { summary: "A wallet and its progress", params, response: { 200: walletView } } },
    ({ params }) => getWallet(db, params.account),
  );

  api.patch(
    "/wallets/:account",
    {
      schema: {
        summary: "Change or pause a wallet",
        params,
        body: walletChanges,
        response: { 200: walletView },
      },
    },
    ({ operator, params, body }) => changeWallet(operator, params.account, body),
  );

  api.post(
    "/wallets/:account/addresses",
    {
      config: { role: "support" },
      schema: {
        summary: "Give a customer an address",
        params,
        body: newAddress,
        response: { 200: addressView, 201: addressView },
      },
    },
    async ({ operator, params, body }, reply) => {
      const { address, isNew } = await addAddress(operator, params.account, body);
      return reply.code(isNew ? 201 : 200).send(address);
    },
  );

  api.get(
    "/wallets/:account/addresses",
    {
      schema: {
        summary: "List a wallet's addresses",
        params,
        querystring: addressQuery,
        response: { 200: listingOf(addressView) },
      },
    },
    ({ params, query }) => listAddresses(db, params.account, query),
  );
};
