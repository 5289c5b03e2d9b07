import { audit } from "./access/audit.ts";
import { type Database, inTransaction, type Queryable } from "./db/database.ts";
import { lookUpCustomers } from "./deposits/addresses.ts";
import { clearAlarms, clearOvertakenAlarms, raiseNotOnChain } from "./deposits/alarms.ts";
import {
  conflictingDeposits,
  countPaymentsIn,
  hasDepositsAfter,
  insertDeposits,
  lockDeposit,
  saveDeposits,
} from "./deposits/deposits.ts";
import { readHistoryState } from "./deposits/history-state.ts";
import { restoresOf } from "./deposits/restores.ts";
import {
  depositsInDoubt,
  doubtDepositsAfter,
  firstRecordedSince,
  hasPendingThrough,
  lockPendingDeposits,
} from "./deposits/unsettled-deposits.ts";
import {
  allCheckpoints,
  dropCheckpointsAfter,
  insertCheckpoints,
  ledgerTakenBefore,
  newestCheckpoint,
  pruneCheckpoints,
} from "./history/checkpoints.ts";
import { liveInstances } from "./history/heartbeats.ts";
import {
  lockInstallation,
  recordTip,
  requireInstallation,
  updateInstallation,
} from "./history/installation.ts";
import { emit, isSubscribedTo, unwritten } from "./outbox/outbox.ts";
import {
  dismissedDeadLetters,
  insertDeadLetters,
  resolveDeadLetters,
  resolveDeadLettersAfter,
} from "./streams/dead-letters.ts";
import { advanceIdle, advanceStreams, noteBacklog, rewindStreams } from "./streams/progress.ts";
import {
  activeStreams,
  findStreams,
  lockAllStreams,
  markRechecked,
  renewAllGenerations,
  streamsById,
} from "./streams/streams.ts";
import { walletPolicies } from "./streams/wallets.ts";
import {
  conflictingContractEvents,
  insertContractEvents,
  removeContractEvents,
} from "./trades/contract-events.ts";
import { findContract } from "./trades/contracts.ts";
import { foldToCursor, unfoldAfter } from "./trades/fold.ts";

const QUERIES = {
  audit,
  lookUpCustomers,
  clearAlarms,
  clearOvertakenAlarms,
  raiseNotOnChain,
  conflictingDeposits,
  countPaymentsIn,
  hasDepositsAfter,
  insertDeposits,
  lockDeposit,
  saveDeposits,
  readHistoryState,
  restoresOf,
  depositsInDoubt,
  doubtDepositsAfter,
  firstRecordedSince,
  hasPendingThrough,
  lockPendingDeposits,
  allCheckpoints,
  dropCheckpointsAfter,
  insertCheckpoints,
  ledgerTakenBefore,
  newestCheckpoint,
  pruneCheckpoints,
  liveInstances,
  lockInstallation,
  recordTip,
  requireInstallation,
  updateInstallation,
  emit,
  isSubscribedTo,
  unwritten,
  dismissedDeadLetters,
  insertDeadLetters,
  resolveDeadLetters,
  resolveDeadLettersAfter,
  advanceIdle,
  advanceStreams,
  noteBacklog,
  rewindStreams,
  activeStreams,
  findStreams,
  lockAllStreams,
  markRechecked,
  renewAllGenerations,
  streamsById,
  walletPolicies,
  conflictingContractEvents,
  insertContractEvents,
  removeContractEvents,
  findContract,
  foldToCursor,
  unfoldAfter,
};

/** What ingest and the verifier ask of Postgres. The simulation answers the same from memory. */
export type Queries = {
  [Name in keyof typeof QUERIES]: (typeof QUERIES)[Name] extends (
    db: never,
    ...args: infer Args
  ) => infer Result
    ? (...args: Args) => Result
    : never;
};

export interface Store extends Queries {
  transaction<Result>(work: (tx: Queries) => Promise<Result>): Promise<Result>;
}

const bound = new WeakMap<Queryable, Queries>();

function queriesOn(db: Queryable): Queries {
  const bind = ([name, query]: [string, CallableFunction]): [string, unknown] => [
    name,
    (...args: unknown[]): unknown => query(db, ...args),
  ];
  const queries = bound.get(db) ?? (Object.fromEntries(Object.entries(QUERIES).map(bind)) as Queries);
  bound.set(db, queries);
  return queries;
}

export const storeOn = (db: Database): Store => ({
  ...queriesOn(db),
  transaction: (work) => inTransaction(db, (tx) => work(queriesOn(tx))),
});
