import type { Readable } from "node:stream";
import { z } from "zod";
import { columnOptions } from "../../../libs/operations/customers/csv/customer-columns.ts";
import { requireImportableSize, withUpload } from "../../../libs/operations/customers/csv/upload.ts";
import { importCustomers, importView } from "../../../libs/operations/customers/import.ts";
import {
  exportAddresses,
  exportDeposits,
  exportQuery,
  period,
  totalsOf,
  totalsView,
} from "../../../libs/operations/deposits/export.ts";
import { requireWallet } from "../../../libs/operations/wallets/wallets.ts";
import { account, flag } from "../../../libs/platform/input/fields.ts";
import { Refusal } from "../../../libs/platform/input/refusal.ts";
import { download, MEDIA_TYPES } from "../download.ts";
import type { Api, Routes } from "./routes.ts";

const params = z.object({ account });

/** A client that leaves is not the server's failure. The socket outlives a refusal, so that it can be sent. */
async function* bodyOf(request: Readable): AsyncGenerator<Buffer> {
  try {
    yield* request.iterator({ destroyOnReturn: false });
  } catch {
    throw new Refusal("invalid", "The upload was cut short. Nothing was imported.");
  }
}

export const fileRoutes: Routes = (api, context) => {
  const { db } = context;
  api.get(
    "/deposits/export",
    {
      schema: {
        summary: "Deposits as CSV or JSON Lines, oldest first",
        querystring: exportQuery,
        produces: Object.values(MEDIA_TYPES),
      },
    },
    async ({ query }, reply) => {
      const { completeness, chunks } = await exportDeposits(context, query);
      reply.header("landfall-complete", String(completeness.complete));
      if (completeness.read_until) reply.header("landfall-read-until", completeness.read_until);
      return download(reply, "deposits", query.format, chunks);
    },
  );

  api.get(
    "/deposits/totals",
    {
      schema: {
        summary: "Per-asset totals of what an export holds, and whether that is complete",
        querystring: period,
        response: { 200: totalsView },
      },
    },
    ({ query }) => totalsOf(context, query),
  );

  api.get(
    "/wallets/:account/addresses/export",
    {
      schema: { summary: "A wallet's customers and M addresses as CSV", params, produces: [MEDIA_TYPES.csv] },
    },
    async ({ params }, reply) =>
      download(reply, "addresses", "csv", await exportAddresses(db, params.account)),
  );

  api.register(async (uploads: Api) => {
    // The body is read as a stream, whatever it is labelled: curl calls it a form unless told otherwise.
    uploads.removeAllContentTypeParsers();
    uploads.addContentTypeParser("*", (_request, _payload, done) => done(null));
    uploads.post(
      "/wallets/:account/addresses/import",
      {
        schema: {
          summary: "Import customers from the CSV file that is the body",
          params,
          querystring: z.strictObject({
            column: columnOptions.optional(),
            dry_run: flag.optional(),
            assign: flag.optional().describe("Also assign the deposits that now match"),
          }),
          consumes: ["text/csv"],
          response: { 200: importView },
        },
      },
      async ({ operator, params, query, raw, headers }, reply) => {
        // A refusal may come before the whole body has.
        reply.header("connection", "close");
        requireImportableSize(Number(headers["content-length"] ?? 0));
        if (headers["content-type"]?.startsWith("multipart/"))
          throw new Refusal("invalid", "Send the file itself as the body, not in a form.");
        await requireWallet(db, params.account);
        return withUpload(bodyOf(raw), (bytes) => importCustomers(operator, params.account, bytes, query));
      },
    );
  });
};
