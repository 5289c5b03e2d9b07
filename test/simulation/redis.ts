import { labelOf } from "../../libs/platform/queues/jobs.ts";

const ATTEMPTS = 3;
const RETRY_MS = 500;
/** How long BullMQ takes to hand a dead worker's job to another. */
const STALLED_MS = 10_000;
/** A larger job is removed once it completes. */
const RETAINED_BYTES = 8192;

/** BullMQ's queues and the shared request budgets. Nothing here is the truth, and the faults take that at its word. */
export class Redis {
  /** Shares of jobs: `loseRate`, `repeatRate` and `failRate`. `delayMs` is the most that one waits, which reorders them. */
  faults = {};
  #time;
  #random;
  #trace;
  #queues = { raw: this.#newQueue(), attributed: this.#newQueue() };
  #listeners = new Set();
  #budgets = new Map();
  #repairs = 0;

  constructor(time, random, trace) {
    this.#time = time;
    this.#random = random;
    this.#trace = trace;
  }

  /** The budgets stay, so that the requests that they allow can still be asserted. */
  flushJobs() {
    for (const { jobs, waiting } of Object.values(this.#queues)) {
      jobs.clear();
      waiting.length = 0;
    }
  }

  wakePollers() {
    for (const { clock, listener } of this.#listeners) clock.after(1, listener);
  }

  /** One process's `JobQueues`, with the workers' side too. */
  queuesFor(clock) {
    const call =
      (command) =>
      async (...args) => {
        await clock.sleep(1);
        const result = command(...args);
        await clock.sleep(1);
        return result;
      };
    const liveIds = ({ jobs }) => [...jobs.values()].filter(({ isOver }) => !isOver).map(({ id }) => id);
    return {
      addRaw: call((jobs, isRepair) =>
        jobs.map((job) =>
          this.#add("raw", labelOf(job, isRepair ? String(++this.#repairs) : undefined).id, job),
        ),
      ),
      addAttributed: call((id, job) => this.#add("attributed", id, job)),
      underWay: call(() => new Set(Object.values(this.#queues).flatMap(liveIds))),
      wakeDispatchers() {},
      wakePollers: () => clock.after(1, () => this.wakePollers()),
      onStreamsChanged: (listener) => {
        const subscription = { clock, listener };
        this.#listeners.add(subscription);
        return { close: async () => this.#listeners.delete(subscription) };
      },
      work: (name, concurrency, handle) => {
        for (let slot = 0; slot < concurrency; slot++) this.#work(this.#queues[name], clock, handle);
      },
    };
  }

  /** The Lua script of libs/platform/queues/shared-bucket.ts. */
  takeSharedFor(clock) {
    return async (key, intervalMs, room, maxWaitMs) => {
      await clock.sleep(1);
      const { now } = this.#time;
      const fullInMs = Math.max((this.#budgets.get(key) ?? 0) - now, 0) + intervalMs;
      if (Math.ceil(fullInMs - room * intervalMs) <= maxWaitMs) this.#budgets.set(key, now + fullInMs);
      return fullInMs;
    };
  }

  #newQueue() {
    return { jobs: new Map(), waiting: [], idle: [] };
  }

  #add(name, id, data) {
    const queue = this.#queues[name];
    const { loseRate = 0, delayMs = 0 } = this.faults;
    const fate = queue.jobs.has(id) ? "drops" : this.#random.chance(loseRate) ? "loses" : "takes";
    this.#trace.note(name, `${fate} ${id}`);
    if (fate !== "takes") return id;
    const job = { id, text: JSON.stringify(data), attempts: 0, isOver: false };
    queue.jobs.set(id, job);
    this.#offer(queue, job, this.#random.int(delayMs));
    return id;
  }

  #offer(queue, job, delayMs) {
    if (delayMs > 0) return this.#time.after(delayMs, () => this.#offer(queue, job, 0));
    if (queue.jobs.get(job.id) !== job) return;
    queue.waiting.push(job);
    queue.idle = queue.idle.filter(({ clock }) => clock.isAlive);
    queue.idle.shift()?.resume();
  }

  async #work(queue, clock, handle) {
    for (;;) {
      while (queue.waiting.length === 0) await new Promise((resume) => queue.idle.push({ clock, resume }));
      const job = queue.waiting.shift();
      const stall = () => this.#offer(queue, job, STALLED_MS);
      clock.onCrash.add(stall);
      await clock.sleep(1);
      const { repeatRate = 0, failRate = 0 } = this.faults;
      // As when a lock expires: another worker takes the job while this one still has it.
      if (this.#random.chance(repeatRate)) this.#offer(queue, job, this.#random.pick([0, 3, 20_000]));
      const isDone = !this.#random.chance(failRate) && (await handle(JSON.parse(job.text), job.id));
      clock.onCrash.delete(stall);
      if (!isDone && ++job.attempts < ATTEMPTS) this.#offer(queue, job, RETRY_MS * job.attempts);
      else job.isOver = true;
      if (isDone && job.text.length > RETAINED_BYTES && queue.jobs.get(job.id) === job)
        queue.jobs.delete(job.id);
    }
  }
}
