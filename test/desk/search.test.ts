import { expect } from "vitest";
import { muxedAddress } from "../../libs/domain/stellar/address.ts";
import { concurrently } from "../support/concurrently.ts";
import { INGEST, idMemo, startDesk, textMemo } from "./support.ts";

concurrently("each thing that a customer sends to support finds its deposits, and only those", async () => {
  const { world, api, wallet, receive } = await startDesk(INGEST);
  const alice = await world.addCustomer(wallet, "alice@example.com", { muxed_id: "1001", memo_text: "AL-1" });
  await world.addCustomer(wallet, "bob", { muxed_id: "2002" });
  const hash = Buffer.alloc(32, 0xfb);
  const got = await receive({
    muxed: { muxedId: 1001n },
    id: { memo: idMemo(1001n) },
    text: { memo: textMemo("AL-1") },
    bumped: { feeBump: true, amount: 12_505_000_000n },
    unknown: { muxedId: 18446744073709551615n },
    overruled: { muxedId: 2002n, memo: textMemo("100%_ off") },
    spaced: { memo: textMemo("oops ") },
    hashed: { memo: { type: "hash", value: hash } },
    assigned: { memo: idMemo(404n) },
  });
  await api.must("POST", `/v1/deposits/${got.assigned.id}/assign`, { customer_ref: "bob" });
  const { bumped } = got;
  const searches = [
    [bumped.tx_hash, "bumped"],
    [` ${bumped.outer_tx_hash.toUpperCase()}\n`, "bumped"],
    [`https://stellar.expert/explorer/public/tx/${bumped.tx_hash}#1`, "bumped"],
    [bumped.from, "bumped"],
    [muxedAddress(bumped.from, 1001n), "bumped"],
    [bumped.operation_id, "bumped"],
    [bumped.id, "bumped"],
    ["1250.5", "bumped"],
    ["1,250.50 XLM", "bumped"],
    ["1250,50", "bumped"],
    [alice.muxed_address, "id", "muxed"],
    [muxedAddress(wallet, 18446744073709551615n), "unknown"],
    ["18446744073709551615", "unknown"],
    ["1001", "id", "muxed"],
    ["404", "assigned"],
    ["AL-1", "text"],
    ["100%_ off", "overruled"],
    ["oops ", "spaced"],
    [hash.toString("hex"), "hashed"],
    [hash.toString("base64"), "hashed"],
    ["alice@example.com", "text", "id", "muxed"],
    ["bob", "assigned", "overruled"],
    ["%"],
    [" "],
    ["9".repeat(300)],
    ["9".repeat(32)],
  ];
  for (const [q, ...names] of searches) {
    const found = await api.all(`/v1/search?${new URLSearchParams({ q, limit: "2" })}`);
    expect(
      found.map(({ id }) => id),
      q,
    ).toEqual(names.map((name) => got[name].id));
  }
});
