import { createHash } from "node:crypto";
import { ledgerOf } from "../../libs/domain/stellar/toid.ts";
import { START_MS } from "./time.ts";

const plain = (_key, value) => {
  if (value instanceof Error) return value.message;
  return typeof value === "bigint" ? String(value) : value;
};

const BUGS = /^(TypeError|RangeError|ReferenceError|Error: assertion failed)/;

const place = (position) => `${ledgerOf(position)}:${(position & 0xffffffffn).toString(16)}`;
const ranges = (spans) => `[${spans.map(({ after, through }) => `${place(after)}-${place(through)}`)}]`;

const ROWS = {
  streams: ({ id, covered, quiet, gaps }) =>
    `${id} covered ${ranges(covered)} quiet ${ranges(quiet)} gaps ${ranges(gaps)}`,
  deposits: ({ id, ledger, status, inDoubt }) => `${id} ${ledger} ${status}${inDoubt ? " in doubt" : ""}`,
  checkpoints: ({ sequence, hash, provider }) => `${sequence} ${hash} ${provider}`,
  deadLetters: ({ position, cause, isOpen }) => `${place(position)} ${isOpen ? cause : "resolved"}`,
  audit: (row) => JSON.stringify(row, plain),
};

/** What happened in a run, a line at a time. Two runs of one seed have the same digest. */
export class Trace {
  #hash = createHash("sha256");
  #time;
  #print;

  constructor(time, print) {
    this.#time = time;
    this.#print = print;
  }

  note(who, what) {
    const line = `${((this.#time.now - START_MS) / 1000).toFixed(3)} ${who} ${what}`;
    this.#hash.update(line);
    this.#print?.(line);
  }

  noteCommit = (changes) => {
    for (const { table, after } of changes) if (after && ROWS[table]) this.note(table, ROWS[table](after));
  };

  digest() {
    return this.#hash.copy().digest("hex");
  }

  /** A process's logger. A loop logs and retries whatever its step throws, so a bug is caught here. */
  logger(who) {
    const at = (level) => (fields, message) => {
      this.note(who, `${level}: ${message ?? ""} ${JSON.stringify(fields, plain)}`);
      if (BUGS.test(fields?.err)) this.#time.fail(fields.err);
    };
    const log = { child: () => log, isLevelEnabled: () => true };
    for (const level of ["trace", "debug", "info", "warn", "error", "fatal"]) log[level] = at(level);
    return log;
  }
}
