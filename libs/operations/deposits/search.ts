import type { z } from "zod";
import { searchTermsIn } from "../../domain/deposits/search-terms.ts";
import type { DepositView } from "../../domain/deposits/view.ts";
import { plainText } from "../../platform/input/fields.ts";
import { type Listing, pageQuery } from "../../platform/input/paging.ts";
import type { Database } from "../../store/db/database.ts";
import { customersWith } from "../../store/deposits/addresses.ts";
import type { DepositFilter } from "../../store/deposits/deposit-lists.ts";
import { findStream } from "../../store/streams/streams.ts";
import { listMatching } from "./deposits.ts";

export const searchQuery = pageQuery.extend({
  q: plainText(300).describe(
    "A transaction hash, sender, M address, memo, customer reference, TOID, amount or deposit id",
  ),
});

/** Deposits that match any reading of the text. */
export async function searchDeposits(
  db: Database,
  query: z.output<typeof searchQuery>,
): Promise<Listing<DepositView>> {
  const { depositId, txHash, sender, wallet, routingId, operationId, amountStroops, text, memos } =
    searchTermsIn(query.q);
  const [owners, stream] = await Promise.all([
    customersWith(db, routingId, text),
    wallet === undefined ? undefined : findStream(db, wallet),
  ]);
  const routed: DepositFilter[] = [
    ...owners.map((owner) => ({
      ...owner,
      carries: { muxedId: routingId, memo: memos[0] ?? Buffer.alloc(0) },
    })),
    ...memos.map((unusedMemo) => ({ unusedMemo })),
    { unusedMuxedId: routingId },
  ];
  // An M address of a watched wallet is where the money went. Any other is who sent it.
  const ofMuxedAddress = stream ? routed.filter(({ streamId = stream.id }) => streamId === stream.id) : [];
  const filters = [
    { id: depositId },
    { txHash },
    { sender: stream ? undefined : sender },
    { operationId },
    { amountStroops },
    { customerRef: text },
    ...(wallet ? ofMuxedAddress : routed),
  ]
    .filter((filter) => Object.values(filter).some((value) => value !== undefined))
    .map((filter) => (stream ? { ...filter, streamId: stream.id } : filter));
  return listMatching(db, filters, query, "newest");
}
