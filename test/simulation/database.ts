/** Rows by key. A row is replaced and never edited, so the journal can put the old one back. */
class Table extends Map {
  #name;
  #journal;

  constructor(name, journal) {
    super();
    this.#name = name;
    this.#journal = journal;
  }

  /** Without a row, deletes. */
  put(key, row) {
    this.#journal.push({ table: this.#name, key, before: this.get(key), after: row });
    if (row === undefined) this.delete(key);
    else this.set(key, row);
    return row;
  }

  insert(key, row) {
    if (!this.has(key)) return this.put(key, row);
    const message = `duplicate key value violates unique constraint "${this.#name}"`;
    throw Object.assign(new Error(message), { code: "23505" });
  }

  update(key, changes) {
    return this.put(key, { ...this.get(key), ...changes });
  }

  where(isWanted) {
    const rows = [];
    for (const row of this.values()) if (isWanted(row)) rows.push(row);
    return rows;
  }
}

const TABLES = [
  ...["installation", "checkpoints", "streams", "wallets", "contracts", "deadLetters", "alarms"],
  ...["deposits", "contractEvents", "events", "audit"],
  // Indexes.
  ...["depositsByPosition", "depositsByLedger", "unsettled"],
];

const connectionLost = () =>
  Object.assign(new Error("Connection terminated unexpectedly"), { code: "08006" });

/** Postgres, as far as the pipeline can tell, except that transactions take turns. */
export class Database {
  /** The share of transactions whose connection is lost, before or after they commit. */
  errorRate = 0;
  delayMs = 0;
  /** Each is given the changes of every commit. */
  observers = [];
  tables;
  /** By instance. */
  heartbeats = new Map();
  #random;
  #journal = [];
  #isLocked = false;
  #waiting = [];

  constructor(random) {
    this.#random = random;
    this.tables = Object.fromEntries(TABLES.map((name) => [name, new Table(name, this.#journal)]));
  }

  /** Runs work alone, and undoes it if it throws or its process crashes before the commit. */
  async transact(clock, work) {
    await clock.sleep(this.#latency());
    if (this.#isLocked) await new Promise((resume) => this.#waiting.push({ clock, resume }));
    this.#isLocked = true;
    const abort = () => this.#end(false);
    clock.onCrash.add(abort);
    let outcome = {};
    try {
      outcome = { result: await work() };
      if (this.#journal.length > 0) await clock.sleep(1);
    } catch (error) {
      outcome = { error };
    }
    const isLost = this.#random.chance(this.errorRate);
    clock.onCrash.delete(abort);
    this.#end(!outcome.error && !(isLost && this.#random.chance(0.5)));
    // The answer can be out of date by the time that it arrives.
    await clock.sleep(this.#latency());
    if (isLost || outcome.error) throw isLost ? connectionLost() : outcome.error;
    return outcome.result;
  }

  newGeneration = () => this.#random.bytes(4).toString("hex");

  /** Commits a change from outside the processes, as soon as no transaction is open. */
  change(work) {
    const resume = () => {
      work();
      this.#end(true);
    };
    if (this.#isLocked) this.#waiting.push({ clock: { isAlive: true }, resume });
    else resume();
  }

  #latency() {
    return 1 + this.#random.int(this.#random.chance(0.02) ? 30 : 2) + this.#random.int(this.delayMs);
  }

  #end(commits) {
    const changes = this.#journal.splice(0);
    if (commits && changes.length > 0) for (const observe of this.observers) observe(changes);
    if (!commits) {
      for (const { table, key, before } of changes.reverse()) this.tables[table].put(key, before);
      this.#journal.length = 0;
    }
    let next = this.#waiting.shift();
    while (next && !next.clock.isAlive) next = this.#waiting.shift();
    this.#isLocked = next !== undefined;
    next?.resume();
  }
}
