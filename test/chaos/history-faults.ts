import { ledgerOf } from "../../libs/stellar/toid.ts";
import { becomes, until } from "./wait.ts";

/** Well inside the hundred ledgers past which a change is taken for a reset. */
const DEEPEST_CHANGE = 40;
const REVERSAL_PATIENCE_MS = 30_000;
const BYSTANDER_RATE = 0.05;
const POLL_MS = 200;

/** Each change deals every one of these to a payment that has been credited. */
const FATES = ["moved", "bumped", "dropped", "failed", "returning"];

/** The latest transactions that the receiver has been told to credit, and that still stand. */
function lastCredited({ chain, receiver, traffic }) {
  const hashes = new Set(receiver.events("deposit.credited").map(({ data }) => data.tx_hash));
  return [...hashes]
    .flatMap((hash) => (traffic.undone.has(hash) ? [] : (chain.transaction(hash) ?? [])))
    .filter(({ ledger }) => ledger > chain.latestLedger - DEEPEST_CHANGE)
    .sort((a, b) => a.ledger - b.ledger)
    .slice(-FATES.length);
}

/** Closes as many ledgers as it takes away, and returns the transactions that are to come back later. */
function replaceLedgers({ chain, random, traffic }, from, victims) {
  const old = chain.ledgers.slice(from - chain.firstLedger);
  const fateOf = (closed) => {
    if (victims.includes(closed)) return FATES[victims.indexOf(closed)];
    return !traffic.isOrdered(closed.submitted) && random.chance(BYSTANDER_RATE) && random.pick(FATES);
  };
  // New transactions come first, which gives the rest of that ledger other TOIDs.
  const ledgers = old.map((_, index) => (index === 0 ? traffic.unordered(2) : []));
  const returning = [];
  chain.rewind(from - 1);
  for (const closed of old.flatMap(({ transactions }) => transactions)) {
    const { submitted, hash, ledger } = closed;
    const fate = fateOf(closed);
    if (["dropped", "failed", "returning"].includes(fate)) traffic.undone.add(hash);
    if (fate === "bumped") submitted.feeBump = !submitted.feeBump;
    if (fate === "failed") submitted.failed = true;
    if (fate === "returning") returning.push(submitted);
    else if (fate === "moved") random.pick(ledgers).unshift(submitted);
    else if (fate !== "dropped") ledgers[ledger - from].push(submitted);
  }
  for (const transactions of ledgers) chain.close(transactions);
  return returning;
}

export async function changeHistory(run) {
  const { chain, note, random, receiver, sql, traffic } = run;
  let victims = [];
  let streams = [];
  const haveVictims = async () => {
    // Another track may have Postgres down.
    streams = await sql("select generation from streams").catch(() => []);
    victims = lastCredited(run);
    return streams.length > 0 && victims.length === FATES.length;
  };
  await until("recent payments to be credited", haveVictims, undefined, POLL_MS);
  // The first ledgers register the creators, and the market cannot trade without them.
  const from = Math.max(victims[0].ledger - random.int(3), chain.firstLedger + 2);
  const returning = replaceLedgers(run, from, victims);
  // Until the streams are rewound, a verifier may come upon the new ledgers before any poller does.
  const through = chain.latestLedger;
  traffic.excuses.push(({ repaired, generation }) => {
    const ledger = ledgerOf(BigInt(repaired));
    return ledger >= from && ledger <= through && streams.some((stream) => stream.generation === generation);
  });
  note(`ledgers ${from} to ${chain.latestLedger} are replaced`);

  // Other faults may hold the reversal up. The payment then returns before it, which must work too.
  const { hash } = victims[FATES.indexOf("returning")];
  const isReversed = () => receiver.events("deposit.reversed").some(({ data }) => data.tx_hash === hash);
  const when = (await becomes(isReversed, REVERSAL_PATIENCE_MS, POLL_MS)) ? "after" : "before";
  note(
    `${returning.length} transactions return in ledger ${chain.close(returning).sequence}, ${when} a reversal`,
  );
}

/** For a system that has caught up: what it has not read by a reset is gone from every provider. */
export async function resetNetwork({ api, cli, note, traffic }) {
  await traffic.reset();
  traffic.start();
  note("the network is reset");
  const isHalted = async () =>
    (await Promise.all(traffic.streams.map((path) => api.must("GET", path)))).every(
      ({ state }) => state === "halted",
    );
  await until("every stream to halt", isHalted, undefined, POLL_MS);
  await cli("new-epoch");
  note("the streams halted, and a new epoch has begun");
}
