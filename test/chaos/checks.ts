// A check compares one thing with the simulator's truth, and returns what is wrong in words.
import { inspect, isDeepStrictEqual } from "node:util";
import { tradeTruth } from "../../libs/simulator/creator-keys.ts";
import { comparable, creditsIn } from "../support/truth.ts";
import { modelsOf } from "../trades/support.ts";

const nameOf = ({ operation_id, amount, asset, wallet }) =>
  `${operation_id}: ${amount} ${asset} to ${wallet}`;

/** Counts repeats, so that a deposit that is there twice is one too many. */
function compare(expected, actual, missing, surplus, essenceOf = (deposit) => deposit) {
  const keyOf = ({ tx_hash, wallet }) => tx_hash + wallet;
  const unmatched = new Map();
  for (const deposit of expected) {
    unmatched.set(keyOf(deposit), [...(unmatched.get(keyOf(deposit)) ?? []), deposit]);
  }
  const findings = [];
  for (const deposit of comparable(actual)) {
    const candidates = unmatched.get(keyOf(deposit)) ?? [];
    const index = candidates.findIndex((each) => isDeepStrictEqual(essenceOf(each), essenceOf(deposit)));
    if (index >= 0) candidates.splice(index, 1);
    else findings.push(`${surplus} ${nameOf(deposit)}, ${differences(candidates[0], deposit)}`);
  }
  return [...[...unmatched.values()].flat().map((deposit) => `${missing} ${nameOf(deposit)}`), ...findings];
}

const differences = (expected, actual) =>
  Object.keys(actual)
    .filter((field) => !expected || !isDeepStrictEqual(expected[field], actual[field]))
    .map((field) => `${field} ${actual[field]}${expected ? ` for ${expected[field]}` : ""}`)
    .join(", ");

async function streamsAreAtTheTip({ api, chain, traffic }) {
  const findings = [];
  for (const path of traffic.streams) {
    const { cursor_ledger, gaps, state } = await api.must("GET", path);
    if (cursor_ledger !== chain.latestLedger || state !== "active") {
      findings.push(`${path} is ${state} at ${cursor_ledger}, and the tip is at ${chain.latestLedger}`);
    }
    findings.push(...gaps.map((gap) => `gap in ${path}: ${JSON.stringify(gap)}`));
  }
  return findings;
}

async function outboxIsEmpty({ sql }) {
  const [{ count }] = await sql("select count(*)::int from deliveries");
  return count > 0 ? [`${count} deliveries are still owed`] : [];
}

/** A credit tells of the position that a deposit had at the time, which a changed history may correct. */
const withoutPosition = ({ operation_id, ledger, ledger_closed_at, outer_tx_hash, ...rest }) => rest;

/** The rows, and the credits of a receiver that acts once for each event id. */
async function depositsAreTrue({ api, receiver, traffic }) {
  const truth = await traffic.trueDeposits();
  const rows = await api.all("/v1/deposits");
  const reversed = new Set(rows.filter(({ status }) => status === "reversed").map(({ id }) => id));
  const standing = (deposits) => deposits.filter(({ id }) => !reversed.has(id));
  const credits = new Map(receiver.events("deposit.credited").map(({ id, data }) => [id, data]));
  return [
    ...compare(truth, standing(rows), "lost deposit", "false deposit"),
    ...compare(
      creditsIn(truth),
      standing([...credits.values()]),
      "missing credit",
      "false credit",
      withoutPosition,
    ),
  ];
}

/** Being reinstated later does not excuse it. */
const nothingIsWronglyReversed = ({ receiver, traffic }) =>
  receiver
    .events("deposit.reversed")
    .filter(({ data }) => !traffic.undone.has(data.tx_hash))
    .map(({ data }) => `reversed although it never left the chain: ${nameOf(data)}`);

/** Names the keys under which two maps differ. */
const compareMaps = (what, expected, actual) =>
  [...new Set([...expected.keys(), ...actual.keys()])]
    .filter((key) => !isDeepStrictEqual(expected.get(key), actual.get(key)))
    .map((key) => `${what} ${key} is ${show(actual.get(key))}, and should be ${show(expected.get(key))}`);

const show = (value) => inspect(value, { breakLength: Number.POSITIVE_INFINITY });

async function tradesAreTrue({ api, chain, traffic: { contract } }) {
  const truth = tradeTruth(chain, contract);
  const shown = await modelsOf({ all: (path) => api.all(`/v1/contracts/${contract}${path}`) });
  const holdings = ({ balances }) =>
    new Map(
      [...balances].flatMap(([creator, owners]) =>
        [...owners].map(([owner, keys]) => [`${owner} in ${creator}`, keys]),
      ),
    );
  return [
    // One row too many or too few shifts all that follow it.
    ...compareMaps(
      "activity row",
      new Map(truth.activity.entries()),
      new Map(shown.activity.entries()),
    ).slice(0, 1),
    ...compareMaps("the holding of", holdings(truth), holdings(shown)),
    ...compareMaps("the price of", truth.prices, shown.prices),
  ];
}

/** The documented receiver's balances, in a run that has one. */
async function booksBalance({ books, traffic }) {
  if (!books) return [];
  const accountOf = ({ customer_ref, asset }) => `${customer_ref} in ${asset}`;
  const truth = new Map();
  for (const credit of creditsIn(await traffic.trueDeposits())) {
    truth.set(accountOf(credit), (truth.get(accountOf(credit)) ?? 0n) + BigInt(credit.amount_stroops));
  }
  const rows = await books.sql("select * from balances where stroops <> 0");
  return compareMaps(
    "the balance of",
    truth,
    new Map(rows.map((row) => [accountOf(row), BigInt(row.stroops)])),
  );
}

function webhooksAreSound({ receiver }) {
  const firstBodies = new Map();
  return receiver.requests.flatMap(({ verified, event, raw }) => {
    if (!firstBodies.has(event.id)) firstBodies.set(event.id, raw);
    if (!verified) return `${event.id} was badly signed`;
    return firstBodies.get(event.id) === raw ? [] : `${event.id} was sent again with another body`;
  });
}

const noDeadLetters = async ({ sql }) =>
  (await sql("select cause from dead_letters")).map(({ cause }) => `dead letter: ${cause}`);

/** The verifier would otherwise hide what the pollers and workers lose. */
export const onlyInjectedLossesWereRepaired = ({ supervisor, traffic }) =>
  supervisor.repairs
    .filter((repair) => !traffic.excuses.some((excuses) => excuses(repair)))
    .map(({ repaired, stream }) => `the verifier had to repair ${repaired} of ${stream}`);

/** Cheap checks that say whether work is left. */
export const PROGRESS_CHECKS = [streamsAreAtTheTip, outboxIsEmpty];
export const TRUTH_CHECKS = [
  nothingIsWronglyReversed,
  depositsAreTrue,
  tradesAreTrue,
  booksBalance,
  webhooksAreSound,
  noDeadLetters,
];
