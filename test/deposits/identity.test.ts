import { expect, test } from "vitest";
import { depositId } from "../../libs/domain/deposits/identity.ts";
import { eventId } from "../../libs/domain/events/event.ts";

const PUBNET = "Public Global Stellar Network ; September 2015";
const WALLET = "GAFK7XFZHMLSNV7OJTBO7BAIZA66X6QIBV5RMZZYXK4Q7ZSO52J5C3WQ";
const arrival = {
  txHash: "d5b3b11e39b9450a79645de31a2503c45b9cfe1567b81f52b4a212afd834492e",
  operationId: 225257527003537409n,
  asset: "native",
  rank: 0,
};

// Receivers deduplicate on these. If they change, a restored database credits every customer again.
test("the ids of a deposit and of its credit never change", () => {
  const id = depositId(PUBNET, WALLET, arrival);
  expect(id).toBe("d5b3b11ef31501f3b700b835895f368a");
  expect(eventId(id, "deposit.credited")).toBe("evt_d5b3b11ef31501f3b700b835895f368a_credited");
});

test("an id depends on each part of the identity, and not on the position", () => {
  const idWith = (changes) => depositId(PUBNET, WALLET, { ...arrival, ...changes });
  const ids = [
    idWith({}),
    idWith({ txHash: arrival.txHash.replace(/e$/, "f") }),
    idWith({ operationId: arrival.operationId + 1n }),
    idWith({ asset: `USDC:${WALLET}` }),
    idWith({ rank: 1 }),
    depositId("Another network", WALLET, arrival),
    depositId(PUBNET, "GC5LF63GRVIT5ZXXCXLPI3RX2YXKJQFZVBSAO6AUELN3YIMSWPD6Z6FH", arrival),
  ];
  expect(new Set(ids).size).toBe(ids.length);
  expect(idWith({ operationId: arrival.operationId + (1n << 32n) + (1n << 12n) })).toBe(ids[0]);
});
