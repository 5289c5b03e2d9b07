import { until } from "./wait.ts";

const RESTART_DELAY_MS = 250;
const SHOWN_LOG_LINES = 12;

// Each replica listens for the end of this process, and there are more than the ten that Node warns at.
process.setMaxListeners(30);

/** Keeps services running as Kubernetes would, and remembers every exit that should not have happened. */
export class Supervisor {
  /** Exits that nobody asked for, and SIGTERMs that ended in anything but code 0. */
  badExits = [];
  #pods = new Set();
  #everLaunched = [];
  #restarts = new Set();
  #closed = false;

  constructor(launch, note) {
    this.launch = launch;
    this.note = note;
  }

  /** Adds a replica. */
  add(service) {
    const process = this.launch(service);
    const pod = { service, process, label: `${service} ${process.child.pid}`, url: null, endedBy: null };
    this.#pods.add(pod);
    this.#everLaunched.push(process);
    process.ready.then(
      (url) => Object.assign(pod, { url }),
      () => {},
    );
    pod.gone = process.exited.then(([code, signal]) => this.#afterExit(pod, code ?? signal));
    return pod;
  }

  /** The replicas that have started and have not been told to end, of one service or of all. */
  running(service) {
    return [...this.#pods].filter((pod) => pod.url && !pod.endedBy && (!service || pod.service === service));
  }

  /** Waits for the replicas that are starting or due for a restart. */
  async ready(service) {
    const isAwaited = (pod) => (!service || pod.service === service) && (!pod.url || pod.endedBy);
    await until(`${service ?? "every service"} to be ready`, () => {
      if (this.badExits.length > 0) throw new Error(this.badExits.join("\n"));
      return ![...this.#pods].some(isAwaited);
    });
    return this.running(service);
  }

  /** A process logs once it is ready, or has found that it must wait. */
  haveAllLogged() {
    return [...this.#pods].every((pod) => !pod.endedBy && pod.process.recentLog.length > 0);
  }

  /** Ends a replica, which is then replaced unless the service is being scaled down. */
  end(pod, signal, { replace = true } = {}) {
    Object.assign(pod, { endedBy: signal, replace });
    pod.process.child.kill(signal);
    return pod.gone;
  }

  async close(signal) {
    this.#closed = true;
    for (const timer of this.#restarts) clearTimeout(timer);
    await Promise.all([...this.#pods].map((pod) => this.end(pod, signal)));
  }

  /** What the verifiers have repaired, with those that have since died. */
  get repairs() {
    return this.#everLaunched.flatMap(({ repairs }) => repairs.map((line) => JSON.parse(line)));
  }

  recentLogs() {
    return [...this.#pods].map(logOf).join("\n");
  }

  #afterExit(pod, status) {
    const isExpected = status === (pod.endedBy === "SIGTERM" ? 0 : pod.endedBy);
    if (!isExpected) {
      const exit = `${pod.label} exited with ${status} ${pod.endedBy ? `after ${pod.endedBy}` : "by itself"}`;
      this.note(exit);
      this.badExits.push(`${exit}\n${logOf(pod)}`);
    }
    if (this.#closed) return;
    if (pod.replace === false) return void this.#pods.delete(pod);
    const restart = () => {
      this.#pods.delete(pod);
      this.add(pod.service);
    };
    this.#restarts.add(setTimeout(restart, RESTART_DELAY_MS));
  }
}

/** Without stacks, and with a run of equal lines shown once. */
function logOf({ label, process }) {
  const lines = process.recentLog.map((line) => line.replace(/,"(stack|hostname)":"(\\.|[^"\\])*"/g, ""));
  const timeless = lines.map((line) => line.replace(/"time":"[^"]*"/, ""));
  const distinct = lines.filter((_, index) => timeless[index] !== timeless[index - 1]);
  return [`--- ${label}`, ...distinct.slice(-SHOWN_LOG_LINES)].join("\n");
}
