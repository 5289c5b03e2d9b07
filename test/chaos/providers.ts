import { once } from "node:events";
import { createServer } from "node:http";
import { startProvider } from "../../libs/dev/simulator/provider.ts";
import { hashOfText } from "../../libs/dev/simulator/xdr/values.ts";
import { startFront } from "./front.ts";

/** The chain as one provider has it: the true one, until it strays onto a branch of empty ledgers. */
function branchOf(chain) {
  let strayedAt = Number.POSITIVE_INFINITY;
  let turns = 0;
  const hashAt = (sequence, hash) => (sequence < strayedAt ? hash : hashOfText(`astray ${hash}`));
  const seen = (ledger) => {
    const { sequence, hash, previousHash } = ledger;
    if (sequence < strayedAt) return ledger;
    const hashes = { hash: hashAt(sequence, hash), previousHash: hashAt(sequence - 1, previousHash) };
    return { ...ledger, ...hashes, transactions: [] };
  };
  return {
    seed: chain.seed,
    passphrase: chain.passphrase,
    firstLedger: chain.firstLedger,
    get latestLedger() {
      return chain.latestLedger;
    },
    get fork() {
      return chain.fork + turns;
    },
    get ledgers() {
      return chain.ledgers.map(seen);
    },
    ledger: (sequence) => seen(chain.ledger(sequence)),
    transaction: (hash) =>
      chain.transaction(hash)?.ledger < strayedAt ? chain.transaction(hash) : undefined,
    strayAt(ledger = Number.POSITIVE_INFINITY) {
      strayedAt = ledger;
      turns++;
    },
  };
}

/**
 * A provider with two faults beyond the simulator's own: `straysAt`, the ledger from which it has
 * another history, and `isMisrouted`, under which every request is answered 404.
 */
export async function startFaultyProvider(name, chain) {
  const branch = branchOf(chain);
  const provider = await startProvider(branch);
  let misrouted = 0;
  const nowhere = createServer((_request, response) => {
    misrouted++;
    response.writeHead(404).end();
  });
  await once(nowhere.listen(0, "127.0.0.1"), "listening");
  const front = await startFront(() =>
    provider.faults.isMisrouted ? `http://127.0.0.1:${nowhere.address().port}` : provider.url,
  );
  const follow = (faults) => {
    if ("straysAt" in faults) branch.strayAt(provider.faults.straysAt);
    if ("isMisrouted" in faults) front.cut();
  };

  return {
    name,
    url: front.url,
    rpcUrl: provider.rpcUrl.replace(provider.url, front.url),
    requests: () => provider.requests + misrouted,
    /** Returns the cure, which leaves alone the faults of other tracks. */
    afflict(faults) {
      Object.assign(provider.faults, faults);
      follow(faults);
      return () => {
        for (const fault of Object.keys(faults)) delete provider.faults[fault];
        follow(faults);
      };
    },
    async close() {
      front.close();
      nowhere.close();
      await provider.close();
    },
  };
}
