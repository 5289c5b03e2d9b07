// The `Store` port in memory. The SQL behind each name in libs/store/store.ts is its specification.
// There is one epoch, and nothing is restored, dismissed or delivered.
import { isCreditable } from "../../libs/domain/deposits/deposit.ts";
import { applyChange, cursorOf } from "../../libs/domain/ranges/progress.ts";
import { max, min, OPEN_END, reach, without } from "../../libs/domain/ranges/spans.ts";
import { ledgerEnd, ledgerOf } from "../../libs/domain/stellar/toid.ts";

const HEARTBEAT_TIMEOUT_MS = 7000;
const KEPT_CHECKPOINTS = 1000;
export const ONLY_ROW = 1;

const copies = (rows) => rows.map((row) => ({ ...row }));
const isIn = ({ after, through }, position) => position > after && position <= through;
const inChainOrder = (rows) => rows.sort((a, b) => Number(a.operationId - b.operationId));
const less = (spans, removed = []) => spans.flatMap((span) => without(span, removed));
const readThrough = ({ start, covered, gaps, quiet }) => reach(start, covered, gaps, quiet);

function historyQueries({ tables: { installation, checkpoints, audit, unsettled }, heartbeats }, time) {
  const newestFirst = () => [...checkpoints.values()].sort((a, b) => b.sequence - a.sequence);
  const newest = (isWanted) => {
    let found = null;
    for (const row of checkpoints.values()) {
      if (row.sequence > (found?.sequence ?? 0) && isWanted(row)) found = row;
    }
    return found ?? undefined;
  };
  const requireInstallation = () => ({ ...installation.get(ONLY_ROW) });
  return {
    requireInstallation,
    lockInstallation: requireInstallation,
    updateInstallation: (changes) => void installation.update(ONLY_ROW, changes),
    recordTip: (tipLedger) =>
      void installation.update(ONLY_ROW, { tipLedger, tipSeenAt: new Date(time.now) }),
    readHistoryState() {
      const { sequence: hashedLedger = 0, takenAt } = newest(() => true) ?? {};
      const hasUnsettledDeposits = unsettled.size > 0;
      return {
        ...requireInstallation(),
        hashedLedger,
        hashedAtMs: Number(takenAt ?? 0),
        hasUnsettledDeposits,
      };
    },
    allCheckpoints: newestFirst,
    newestCheckpoint: (through = Infinity) => newest(({ sequence }) => sequence <= through),
    ledgerTakenBefore: (ageMs) => newest(({ takenAt }) => takenAt <= time.now - ageMs)?.sequence ?? 0,
    insertCheckpoints(added) {
      for (const row of added) {
        if (!checkpoints.has(row.sequence))
          checkpoints.put(row.sequence, { ...row, takenAt: new Date(time.now) });
      }
    },
    dropCheckpointsAfter(ledger) {
      for (const { sequence } of newestFirst()) if (sequence > ledger) checkpoints.put(sequence);
    },
    pruneCheckpoints() {
      for (const { sequence } of newestFirst().slice(KEPT_CHECKPOINTS + 1, -1)) checkpoints.put(sequence);
    },
    liveInstances: (service) =>
      [...heartbeats.values()]
        .filter(({ roles, seenAt }) => roles.includes(service) && seenAt > time.now - HEARTBEAT_TIMEOUT_MS)
        .map(({ instance }) => instance),
    audit: (_actor, action, subject, detail) => void audit.put(audit.size, { action, subject, detail }),
  };
}

function streamQueries({ tables: { installation, streams, wallets, deadLetters }, newGeneration }, time) {
  const haltReason = () => installation.get(ONLY_ROW).trust.reason ?? null;
  const select = (isWanted) => streams.where(isWanted).map((row) => ({ ...row, haltReason: haltReason() }));
  const isCurrent = ({ id, generation }) => streams.get(id).generation === generation;
  const resolveLetters = (isWanted) => {
    for (const { key } of deadLetters.where((row) => row.isOpen && isWanted(row))) {
      deadLetters.update(key, { isOpen: false });
    }
  };

  function advanceStreams(changes) {
    const current = changes.filter(({ stream }) => isCurrent(stream));
    if (new Set(current.map(({ stream }) => stream.id)).size < current.length) {
      throw new RangeError("advanceStreams takes one change for each stream");
    }
    for (const { stream, ...change } of current) {
      const before = streams.get(stream.id);
      const after = applyChange(before, change);
      if (readThrough(after) > readThrough(before)) after.advancedAt = new Date(time.now);
      streams.put(stream.id, after);
    }
    return current.length;
  }

  return {
    activeStreams: () => select(({ paused }) => !paused && !haltReason()),
    findStreams: (addresses) => select(({ address }) => addresses.includes(address)),
    streamsById: (ids) => new Map(select(({ id }) => ids.includes(id)).map((row) => [row.id, row])),
    lockAllStreams() {},
    renewAllGenerations() {
      for (const id of streams.keys()) streams.update(id, { generation: newGeneration() });
    },
    advanceStreams,
    advanceIdle(idle, span, quietThrough) {
      const quiet = [{ after: span.through, through: quietThrough }];
      advanceStreams(idle.map((stream) => ({ stream, covered: [span], quiet })));
    },
    noteBacklog(backlogs) {
      for (const { stream, ledgers } of backlogs) {
        const backlogSince = ledgers === null ? null : new Date(time.now);
        streams.update(stream.id, { backlogLedgers: ledgers, backlogSince });
      }
    },
    markRechecked(stream, rechecked) {
      if (isCurrent(stream)) streams.update(stream.id, { rechecked, recheckedAt: new Date(time.now) });
    },
    rewindStreams(kind, position) {
      const undone = [{ after: position, through: OPEN_END }];
      for (const { id, covered, gaps, quiet, rechecked } of streams.where((row) => row.kind === kind)) {
        streams.update(id, {
          generation: newGeneration(),
          covered: less(covered, undone),
          gaps: less(gaps, undone),
          quiet: less(quiet, undone),
          rechecked: rechecked.map((reached) => min(reached, position)),
          advancedAt: new Date(time.now),
        });
      }
      return select((row) => row.kind === kind);
    },
    walletPolicies: (accounts) => wallets.where(({ account }) => accounts.includes(account)),
    lookUpCustomers: (asked) => asked.map(({ streamId }) => wallets.get(streamId).customers),
    restoresOf: () => [],
    dismissedDeadLetters: () => [],
    insertDeadLetters(stream, _provider, letters) {
      for (const letter of letters) {
        const key = `${stream.id} ${letter.position} ${letter.raw}`;
        deadLetters.put(key, { ...letter, key, streamId: stream.id, isOpen: true });
      }
    },
    resolveDeadLetters: ({ id }, positions) =>
      resolveLetters(
        (row) => row.streamId === id && row.after === undefined && positions.includes(row.position),
      ),
    resolveDeadLettersAfter: (kind, position) =>
      resolveLetters((row) => row.position > position && streams.get(row.streamId).kind === kind),
  };
}

function depositQueries({ tables }, time) {
  const { deposits, depositsByPosition, depositsByLedger, unsettled, streams, alarms, events } = tables;
  const positionOf = ({ streamId, operationId, rank, asset }) =>
    `${streamId} ${operationId} ${rank} ${asset}`;
  const unsettledWhere = (isWanted) =>
    inChainOrder([...unsettled.keys()].map((id) => deposits.get(id)).filter(isWanted));
  const isPendingThrough = (ledger) => (row) => !row.inDoubt && row.ledger <= ledger;

  function save({ raw: _raw, ...row }) {
    const before = deposits.get(row.id);
    row.ledger = ledgerOf(row.operationId);
    if (before && !before.inDoubt) depositsByPosition.put(positionOf(before));
    if (!row.inDoubt) depositsByPosition.insert(positionOf(row), row.id);
    if (before?.ledger !== row.ledger) {
      // An entry is left behind when its deposit moves, so readers check the row.
      depositsByLedger.put(row.ledger, { id: row.id, next: depositsByLedger.get(row.ledger) });
    }
    const isUnsettled = row.inDoubt ? row.status !== "reversed" : row.status === "pending";
    if (isUnsettled !== unsettled.has(row.id)) unsettled.put(row.id, isUnsettled || undefined);
    if (before) deposits.put(row.id, row);
    else deposits.insert(row.id, row);
  }

  function inSpan(span, stream) {
    const found = new Set();
    for (const [ledger, first] of depositsByLedger) {
      if (ledger < ledgerOf(span.after) || ledger > ledgerOf(span.through)) continue;
      for (let entry = first; entry; entry = entry.next) {
        const row = deposits.get(entry.id);
        if ((!stream || row.streamId === stream.id) && isIn(span, row.operationId)) found.add(row);
      }
    }
    return [...found];
  }
  const positionedIn = (span, stream) => inSpan(span, stream).filter(({ inDoubt }) => !inDoubt);

  return {
    insertDeposits(provider, fresh) {
      for (const { stream, deposit } of fresh) {
        if (deposits.has(deposit.id)) deposits.insert(deposit.id);
        const stored = { streamId: stream.id, epoch: stream.epoch, provider, recordedAt: new Date(time.now) };
        save({ ...deposit, ...stored, credited: isCreditable(deposit), inDoubt: false });
      }
    },
    saveDeposits(changed) {
      for (const row of changed) save(row);
    },
    lockDeposit: (id) => (deposits.has(id) ? { ...deposits.get(id) } : undefined),
    conflictingDeposits: (stream, span, ids) =>
      copies([...new Set([...inSpan(span, stream), ...ids.flatMap((id) => deposits.get(id) ?? [])])]),
    countPaymentsIn(stream, span) {
      const positions = [...new Set(positionedIn(span, stream).map(({ operationId }) => operationId))];
      return { count: positions.length, last: positions.reduce(max, 0n) || null };
    },
    hasDepositsAfter: (stream, after) => positionedIn({ after, through: OPEN_END }, stream).length > 0,
    hasPendingThrough: (ledger) => unsettledWhere(isPendingThrough(ledger)).length > 0,
    lockPendingDeposits: (ledger, limit) => copies(unsettledWhere(isPendingThrough(ledger)).slice(0, limit)),
    doubtDepositsAfter(after) {
      const rows = positionedIn({ after, through: OPEN_END });
      for (const row of rows) save({ ...row, inDoubt: true });
      return rows.length;
    },
    depositsInDoubt(except, limit) {
      const isReadAgain = (row) => readThrough(streams.get(row.streamId)) >= ledgerEnd(row.ledger);
      const rows = unsettledWhere((row) => row.inDoubt && !except.includes(row.id) && isReadAgain(row));
      return copies(rows.slice(0, limit));
    },
    firstRecordedSince: (since, after, through) =>
      inChainOrder(inSpan({ after: ledgerEnd(after), through: ledgerEnd(through) })).find(
        ({ recordedAt }) => recordedAt > since,
      )?.ledger,
    raiseNotOnChain({ id, generation }, subject) {
      const isCurrent = streams.get(id).generation === generation;
      if (isCurrent && !deposits.get(subject).inDoubt) alarms.put(subject, { subject });
    },
    clearAlarms(_kind, subjects) {
      for (const subject of subjects) if (alarms.has(subject)) alarms.put(subject);
    },
    clearOvertakenAlarms() {
      for (const subject of [...alarms.keys()]) if (deposits.get(subject).inDoubt) alarms.put(subject);
    },
    emit(newEvents) {
      for (const { id, type, data } of newEvents) events.insert(id, { type, subject: data.id });
      return { endpoints: [], firstEventId: "", count: 0 };
    },
    unwritten: (newEvents) => newEvents.filter(({ id }) => !events.has(id)),
    isSubscribedTo: () => false,
  };
}

/** The fold is kept only as the position that it has reached. */
function contractQueries({ tables: { contracts, contractEvents, streams } }) {
  const eventsOf = (stream, span) =>
    contractEvents.where(({ streamId, position }) => streamId === stream.id && isIn(span, position));
  const refold = ({ address }, pick, position) =>
    void contracts.update(address, { foldedThrough: pick(contracts.get(address).foldedThrough, position) });
  return {
    findContract(address) {
      const row = contracts.get(address);
      return row && { ...row, stream: { ...streams.get(row.streamId), haltReason: null } };
    },
    insertContractEvents({ id: streamId, epoch }, fresh) {
      for (const event of fresh) contractEvents.insert(event.id, { ...event, streamId, epoch });
    },
    conflictingContractEvents: (stream, span, ids) =>
      copies([...new Set([...eventsOf(stream, span), ...ids.flatMap((id) => contractEvents.get(id) ?? [])])]),
    removeContractEvents(ids) {
      for (const id of ids) contractEvents.put(id);
    },
    foldToCursor: (stream) => refold(stream, max, cursorOf(stream)),
    unfoldAfter(stream, after) {
      for (const { id } of eventsOf(stream, { after, through: OPEN_END })) contractEvents.put(id);
      refold(stream, min, after);
    },
  };
}

export const queriesOn = (database, time) => ({
  ...historyQueries(database, time),
  ...streamQueries(database, time),
  ...depositQueries(database, time),
  ...contractQueries(database),
});

/** One process's connection. A query outside a transaction is a transaction of its own. */
export function storeOn(database, queries, clock) {
  const each = (wrap) =>
    Object.fromEntries(Object.entries(queries).map(([name, query]) => [name, wrap(query)]));
  const tx = each(
    (query) =>
      async (...args) =>
        query(...args),
  );
  return {
    ...each(
      (query) =>
        (...args) =>
          database.transact(clock, () => query(...args)),
    ),
    transaction: (work) => database.transact(clock, () => work(tx)),
  };
}
