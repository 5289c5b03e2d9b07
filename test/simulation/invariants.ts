// What must hold after every step. Rows change only in a commit and a budget only by a request, so each
// check looks at no more than what one of those has touched.
import { ledgerOf, toid } from "../../libs/domain/stellar/toid.ts";

/** Requests that left in order may arrive together. */
const LATENCY_SPREAD_MS = 50;

const isIn = (spans, position) => spans.some(({ after, through }) => position > after && position <= through);

/** The ledgers that some spans touch, less those that earlier ones held whole. */
function* ledgersAdded(before, spans) {
  for (const { after, through } of spans) {
    for (let ledger = ledgerOf(after + 1n); ledger <= ledgerOf(through); ledger++) {
      const held = before.find((span) => span.after < toid(ledger, 0, 1) && ledgerOf(span.through) > ledger);
      if (held) ledger = ledgerOf(held.through) - 1;
      else yield ledger;
    }
  }
}

function checkCovered({ chain, network, tables }, before, stream) {
  if (before?.covered === stream.covered) return;
  const { id, address, kind, start, covered } = stream;
  const last = ledgerOf(covered.at(-1)?.through ?? 0n);
  if (last > chain.latestLedger) return `ledger ${last} of ${address} is covered before it has closed`;
  for (const ledger of ledgersAdded(before?.covered ?? [], covered)) {
    // What was read from another history is put right by a rewind, which the final comparison shows.
    if (kind !== "wallet" || ledger < chain.firstLedger || network.contested.has(ledger)) continue;
    for (const { operationId, rank, asset } of network.arrivals(ledger, address)) {
      if (operationId <= start || !isIn(covered, operationId)) continue;
      if (tables.depositsByPosition.has(`${id} ${operationId} ${rank} ${asset}`)) continue;
      const letters = tables.deadLetters.where((row) => row.streamId === id && row.position === operationId);
      if (letters.length === 0) return `operation ${operationId} of ${address} is covered but not stored`;
    }
  }
}

function checkDoubt({ tables }, before, deposit) {
  if (!deposit.inDoubt || before.inDoubt) return;
  if (isIn(tables.streams.get(deposit.streamId).covered, deposit.operationId)) {
    return `operation ${deposit.operationId} is covered but not stored: its deposit is in doubt`;
  }
}

function checkCredit({ tables, trust, settings }, credited, hashed, { type, subject }) {
  if (type !== "deposit.credited" && type !== "deposit.reinstated") return;
  const { wallet, txHash, operationId, asset, rank, ledger } = tables.deposits.get(subject);
  // Named here rather than by its id, which is part of what is tested.
  const payment = `${wallet} ${txHash} ${operationId & 0xfffn} ${asset} ${rank}`;
  if (type === "deposit.credited" && credited.has(payment)) return `credited twice: ${payment}`;
  credited.add(payment);
  const trusted = Math.min(hashed - settings.CONFIRMATION_DEPTH, trust.after ?? Infinity);
  if (ledger > trusted) return `credited past what is trusted: ledger ${ledger} is after ${trusted}`;
}

export function commitInvariants(world) {
  const credited = new Set();
  let hashed = 0;
  const checks = {
    streams: (before, after) => checkCovered(world, before, after),
    deposits: (before, after) => checkDoubt(world, before, after),
    events: (_before, after) => after && checkCredit(world, credited, hashed, after),
  };
  return (changes) => {
    if (changes.some(({ table }) => table === "checkpoints"))
      hashed = world.queries.newestCheckpoint()?.sequence ?? 0;
    for (const { table, before, after } of changes) {
      const broken = checks[table]?.(before, after);
      if (broken) world.time.fail(new Error(broken));
    }
  };
}

/** A budget in the settings holds over all processes, through crashes. */
export function budgetInvariant(world, provider) {
  let fullAt = 0;
  return () => {
    const { PROVIDER_REQUESTS_PER_HOUR: perHour, PROVIDER_BURST: burst } = world.settings;
    if (!perHour) return;
    const intervalMs = 3_600_000 / perHour;
    fullAt = Math.max(fullAt, world.time.now) + intervalMs;
    if (fullAt - world.time.now > burst * intervalMs + LATENCY_SPREAD_MS) {
      world.time.fail(new Error(`requests to ${provider.host} are over the budget`));
    }
  };
}
