import { Responder, RPC_PATH } from "../../libs/dev/simulator/responder.ts";
import { MAX_RESPONSE_BYTES, TransportError } from "../../libs/pipeline/fetch/client/transport.ts";

/** A simulated provider, reached through the `Transport` port. */
export class Provider extends Responder {
  cacheRecords = true;
  /** Each is given every request that arrives, with its reply and the process that sent it. */
  observers = [];
  #time;
  #trace;
  #latencyMs;

  /** `kind` is "horizon" or "rpc". `latencyMs` gives the time of one trip, in either direction. */
  constructor(chain, { time, trace }, { kind, host, latencyMs }) {
    super(chain, () => time.now);
    this.#time = time;
    this.#trace = trace;
    this.#latencyMs = latencyMs;
    this.kind = kind;
    this.host = host;
    this.url = `http://${host}${kind === "rpc" ? RPC_PATH : ""}`;
  }

  send({ clock, name }, { origin, path, body, silenceTimeoutMs, totalTimeoutMs }) {
    return new Promise((resolve, reject) => {
      const startedAt = this.#time.now;
      const failAt = (ms, error) => clock.after(startedAt + ms - this.#time.now, () => reject(error));
      const timeOutAt = (ms) => failAt(ms, new TransportError("timeout", `no answer within ${ms} ms`));

      // A request that has left arrives even if its process dies.
      this.#time.after(this.#latencyMs(), () => {
        const request = { method: body ? "POST" : "GET", url: new URL(origin + path), body };
        const reply = this.respond(request);
        const outcome = reply.kind === "answer" ? `${reply.status} ${reply.body.length}` : reply.kind;
        this.#trace.note(name, `asks ${this.host} ${body ?? path}: ${outcome}`);
        for (const observe of this.observers) observe(request, reply, name);

        const headersMs = this.#time.now - startedAt + (reply.delayMs ?? Infinity) + this.#latencyMs();
        const doneMs = headersMs + (reply.dripMs ?? 0);
        if (headersMs > silenceTimeoutMs) timeOutAt(Math.min(silenceTimeoutMs, totalTimeoutMs));
        else if (doneMs > totalTimeoutMs) timeOutAt(totalTimeoutMs);
        else if (reply.kind === "cut" || reply.isTruncated) failAt(doneMs, new Error("other side closed"));
        else if (reply.body.length > MAX_RESPONSE_BYTES)
          failAt(doneMs, new TransportError("too_large", "too large"));
        else {
          const response = { status: reply.status, headers: reply.headers, body: reply.body.toString() };
          clock.after(startedAt + doneMs - this.#time.now, () => resolve(response));
        }
      });
    });
  }
}
