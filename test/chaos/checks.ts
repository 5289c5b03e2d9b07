// A check compares one thing with the simulator's truth, and returns what is wrong in words.
import { isDeepStrictEqual } from "node:util";
import { comparable, creditsIn, truthOf } from "../support/truth.ts";
import { becomes } from "./wait.ts";

const nameOf = ({ operation_id, amount, asset, wallet }) =>
  `${operation_id}: ${amount} ${asset} to ${wallet}`;

/** Counts repeats, so that a deposit that is there twice is one too many. */
function compare(expected, actual, missing, surplus) {
  const unmatched = new Map();
  for (const deposit of expected) {
    unmatched.set(nameOf(deposit), [...(unmatched.get(nameOf(deposit)) ?? []), deposit]);
  }
  const findings = [];
  for (const deposit of comparable(actual)) {
    const candidates = unmatched.get(nameOf(deposit)) ?? [];
    const index = candidates.findIndex((candidate) => isDeepStrictEqual(candidate, deposit));
    if (index >= 0) candidates.splice(index, 1);
    else findings.push(`${surplus} ${JSON.stringify(deposit)}`);
  }
  return [...[...unmatched.values()].flat().map((deposit) => `${missing} ${nameOf(deposit)}`), ...findings];
}

const trueDeposits = async (run) =>
  (await Promise.all(run.traffic.wallets.map((wallet) => truthOf(run, wallet)))).flat();

async function streamsAreAtTheTip({ api, chain, traffic }) {
  const findings = [];
  for (const wallet of traffic.wallets) {
    const { cursor_ledger, gaps } = await api.must("GET", `/v1/wallets/${wallet}`);
    if (cursor_ledger !== chain.latestLedger) {
      findings.push(`the cursor of ${wallet} is at ${cursor_ledger}, and the tip at ${chain.latestLedger}`);
    }
    findings.push(...gaps.map((gap) => `gap in ${wallet}: ${JSON.stringify(gap)}`));
  }
  return findings;
}

async function outboxIsEmpty({ sql }) {
  const [{ count }] = await sql("select count(*)::int from deliveries");
  return count > 0 ? [`${count} deliveries are still owed`] : [];
}

const depositsAreTrue = async (run) =>
  compare(await trueDeposits(run), await run.api.all("/v1/deposits"), "lost deposit", "false deposit");

/** The books of a receiver that credits once for each event id. */
async function creditsAreTrue(run) {
  const byId = new Map(run.receiver.events("deposit.credited").map(({ id, data }) => [id, data]));
  return compare(creditsIn(await trueDeposits(run)), [...byId.values()], "missing credit", "false credit");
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

/** Cheap checks that say whether work is left. */
const PROGRESS_CHECKS = [streamsAreAtTheTip, outboxIsEmpty];
const TRUTH_CHECKS = [depositsAreTrue, creditsAreTrue, webhooksAreSound, noDeadLetters];

async function findingsOf(run, checks) {
  const findings = [];
  for (const check of checks) findings.push(...(await check(run)));
  return findings;
}

/** Waits for the system to say that it is done, and returns all that is wrong then or when time is up. */
export async function verdictOn(run, withinMs) {
  let unfinished = [];
  const isDone = async () => {
    unfinished = await findingsOf(run, PROGRESS_CHECKS);
    return unfinished.length === 0;
  };
  await becomes(isDone, withinMs, 200);
  return [...unfinished, ...(await findingsOf(run, TRUTH_CHECKS))];
}
