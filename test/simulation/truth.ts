import { isDeepStrictEqual } from "node:util";
import { presentDeposit } from "../../libs/domain/deposits/view.ts";
import { ledgerOf } from "../../libs/domain/stellar/toid.ts";
import { comparable, expectedDeposits } from "../support/truth.ts";

function firstDifference(recorded, expected) {
  for (let index = 0; index < Math.max(recorded.length, expected.length); index++) {
    if (isDeepStrictEqual(recorded[index], expected[index])) continue;
    return `recorded ${JSON.stringify(recorded[index])}, but the chain has ${JSON.stringify(expected[index])}`;
  }
}

function walletDifference({ chain, tables }, wallet, through) {
  const rows = tables.deposits.where(
    ({ streamId, ledger }) => streamId === wallet.streamId && ledger <= through,
  );
  const standing = rows.filter(({ status }) => status !== "reversed");
  for (const { id, quarantineReason } of standing) {
    const isAnnounced = tables.events.has(`evt_${id}_credited`);
    if (isAnnounced !== (quarantineReason === null)) return `deposit ${id} has the wrong events`;
  }
  const expected = expectedDeposits(chain, wallet, wallet.customers).filter(
    ({ ledger }) => ledger <= through,
  );
  return firstDifference(comparable(standing.map(presentDeposit)), expected);
}

function contractDifference({ chain, tables }, { address, streamId, startLedger }, through) {
  const recorded = tables.contractEvents
    .where((row) => row.streamId === streamId && ledgerOf(row.position) <= through)
    .map(({ position, eventIndex }) => `${ledgerOf(position)} ${(position >> 12n) & 0xfffffn} ${eventIndex}`);
  const expected = chain.ledgers
    .filter(({ sequence }) => sequence >= startLedger && sequence <= through)
    .flatMap(({ transactions }) => transactions.filter(({ failed }) => !failed))
    .flatMap(({ ledger, order, operations: [{ events = [] }] }) =>
      events.flatMap(({ contract }, index) => (contract === address ? `${ledger} ${order} ${index}` : [])),
    );
  return firstDifference(recorded.sort(), expected.sort());
}

/** What is still unfinished up to a ledger. It is cheap, so it can be asked until there is nothing. */
export function unfinished({ tables, trust }, through) {
  if (trust.state !== "trusted") return `history is ${JSON.stringify(trust)}`;
  for (const { id, start, covered, quiet, gaps } of tables.streams.values()) {
    if (gaps.length > 0) return `stream ${id} has a gap at ledger ${ledgerOf(gaps[0].through)}`;
    let reached = start;
    for (const span of [...covered, ...quiet].sort((a, b) => Number(a.after - b.after))) {
      if (span.after <= reached && span.through > reached) reached = span.through;
    }
    if (ledgerOf(reached + 1n) <= through) return `stream ${id} stands at ledger ${ledgerOf(reached)}`;
  }
  for (const id of tables.unsettled.keys()) {
    const { ledger, inDoubt } = tables.deposits.get(id);
    if (ledger <= through) return `deposit ${id} of ledger ${ledger} is ${inDoubt ? "in doubt" : "pending"}`;
  }
  const [letter] = tables.deadLetters.where(({ isOpen }) => isOpen);
  if (letter) return `there is a dead letter: ${letter.cause}`;
  if (tables.alarms.size > 0) return `deposit ${[...tables.alarms.keys()][0]} is said not to be on the chain`;
}

/** The first way in which the books differ from the chain up to a ledger, by the independent rules. */
export const differenceFromChain = (world, through) =>
  [
    ...world.wallets.map((wallet) => walletDifference(world, wallet, through)),
    ...world.contracts.map((contract) => contractDifference(world, contract, through)),
  ].find(Boolean);
