import fc from "fast-check";
import { expect, test } from "vitest";
import { Random } from "../../libs/dev/simulator/random.ts";
import { isCreditable } from "../../libs/domain/deposits/deposit.ts";
import { announceNew, transition } from "../../libs/domain/deposits/transition.ts";

const ARRIVAL = {
  id: "a".repeat(32),
  wallet: new Random(1).account(),
  txHash: "b".repeat(64),
  outerTxHash: null,
  operationId: (5n << 32n) + 4097n,
  rank: 0,
  ledgerClosedAt: "2027-01-01T00:00:00Z",
  asset: "native",
  amountStroops: 1n,
  sender: null,
  muxedId: null,
  memoType: "none",
  memo: null,
  streamId: 1,
  epoch: 1,
  inDoubt: false,
  dismissed: false,
};
const status = fc.constantFrom("pending", "confirmed");
const cause = fc.oneof(
  fc.record({ type: fc.constantFrom("confirm", "reverse", "dismiss", "reopen", "rewind") }),
  fc.record({
    type: fc.constant("assign"),
    customer: fc.record({ customerRef: fc.constantFrom("ann", "bo") }),
  }),
  fc.tuple(status, fc.constantFrom(null, "possibly_settled")).map(([status, quarantineReason]) => ({
    type: "find",
    epoch: 1,
    seen: { ...ARRIVAL, status, quarantineReason },
  })),
);

test("under any causes a deposit is credited once, to one customer, and its events add up to its state", () => {
  const seenTypes = new Set();
  const property = fc.property(
    status,
    fc.boolean(),
    fc.array(cause, { maxLength: 40, size: "max" }),
    (status, isMatched, causes) => {
      const owner = isMatched
        ? { customerRef: "ann", quarantineReason: null }
        : { customerRef: null, quarantineReason: "no_memo" };
      let deposit = { ...ARRIVAL, ...owner, status, credited: isCreditable({ ...owner, status }) };
      const events = announceNew(deposit, 1);
      for (const [index, each] of causes.entries()) {
        try {
          const next =
            each.type === "rewind"
              ? { deposit: { ...deposit, inDoubt: true }, events: [] }
              : transition(deposit, each, String(index));
          deposit = next.deposit;
          events.push(...next.events);
        } catch (error) {
          expect(error.message).toMatch(/^assertion failed: cannot/);
        }
      }
      const money = events.filter(({ type }) => /credited|reversed|reinstated/.test(type));
      for (const { type } of money) seenTypes.add(type);
      const inTurn = (_, at) => `deposit.${at === 0 ? "credited" : at % 2 ? "reversed" : "reinstated"}`;
      expect(money.map(({ type }) => type)).toEqual(money.map(inTurn));
      expect(money.length % 2 === 1).toBe(isCreditable(deposit));
      expect(new Set(money.map(({ data }) => data.customer_ref)).size).toBeLessThan(2);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
  expect(seenTypes.size).toBe(3);
});
