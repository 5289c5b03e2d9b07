// Each test breaks one port in a way that a fault in the product could, and the simulation must say so.
import { expect, test } from "vitest";
import { simulate } from "./run.ts";

const MAX_SEEDS = 40;

const PLANTED = {
  "a store that covers a range without one of its rows": {
    caught: /is covered but not stored/,
    plant({ queries }) {
      const { insertDeposits, emit } = queries;
      let lost = null;
      queries.insertDeposits = (provider, fresh) => {
        lost ??= fresh[0]?.deposit.id;
        insertDeposits(
          provider,
          fresh.filter(({ deposit }) => deposit.id !== lost),
        );
      };
      queries.emit = (events) => emit(events.filter(({ data }) => data.id !== lost));
    },
  },
  "a store that forgets a credit in a rewind": {
    caught: /credited twice/,
    plant({ queries, tables }) {
      const { doubtDepositsAfter } = queries;
      queries.doubtDepositsAfter = (position) => {
        for (const { id } of tables.deposits.where(({ operationId }) => operationId > position)) {
          tables.deposits.update(id, { status: "pending", credited: false });
          tables.events.put(`evt_${id}_credited`);
        }
        return doubtDepositsAfter(position);
      };
    },
  },
  "a store that offers pending deposits before their depth": {
    caught: /credited past what is trusted/,
    plant({ queries }) {
      const { lockPendingDeposits } = queries;
      queries.lockPendingDeposits = (ledger, limit) => lockPendingDeposits(ledger + 1, limit);
    },
  },
  "a budget that refuses nothing": {
    caught: /over the budget/,
    plant({ redis }) {
      redis.takeSharedFor = () => async () => 0;
    },
  },
  "queues that take lost jobs for under way": {
    caught: /did not resume|stands at ledger/,
    plant({ redis }) {
      const queuesFor = redis.queuesFor.bind(redis);
      redis.queuesFor = (clock) => {
        const queues = queuesFor(clock);
        const added = new Set();
        const remember = (ids) => {
          for (const id of ids) added.add(id);
          return ids;
        };
        return {
          ...queues,
          addRaw: (...args) => queues.addRaw(...args).then(remember),
          underWay: async () => added,
        };
      };
    },
  },
};

test.each(Object.entries(PLANTED))("the simulation catches %s", async (_, { caught, plant }) => {
  const failures = [];
  for (let seed = 0; seed < MAX_SEEDS && !caught.test(failures.at(-1)); seed++) {
    await simulate(seed, { plant }).catch(({ message }) => failures.push(message));
  }
  expect(failures.at(-1)).toMatch(caught);
});
