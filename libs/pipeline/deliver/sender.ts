import { Agent, type Dispatcher } from "undici";
import { describeError } from "../../platform/log/errors.ts";
import type { Attempt } from "../../store/outbox/attempts.ts";
import { redactHeaders } from "./redact-headers.ts";
import { signedHeaders } from "./secrets.ts";
import type { Target } from "./target.ts";
import type { TargetGuard } from "./target-guard.ts";

const MAX_RESPONSE_BYTES = 64 * 1024;
const LOGGED_RESPONSE_BYTES = 1024;

export const isSuccess = ({ statusCode }: Pick<Attempt, "statusCode">): boolean =>
  statusCode !== null && statusCode >= 200 && statusCode < 300;

/** Makes single signed attempts, bounded in time and size. It follows no redirect. */
export class Sender {
  readonly #agent: Agent;

  constructor(
    guard: TargetGuard,
    private readonly timeoutMs: number,
  ) {
    this.#agent = new Agent({ connect: guard.connector(timeoutMs), headersTimeout: 0, bodyTimeout: 0 });
  }

  /** Never rejects. It uses undici's bare handler, which spares a stream for each response. */
  send({ url, secrets, headers: extraHeaders }: Target, id: string, body: string): Promise<Attempt> {
    return new Promise((resolve) => {
      const startedAt = new Date();
      const chunks: Buffer[] = [];
      let received = 0;
      let statusCode: number | null = null;
      let retryAfter: string | undefined;
      let request: Dispatcher.DispatchController | undefined;
      let cutShort: Error | undefined;

      const finish = (error?: Error): void => {
        clearTimeout(timer);
        const kept = statusCode === null || isSuccess({ statusCode }) ? undefined : Buffer.concat(chunks);
        const response = kept?.toString("utf8", 0, LOGGED_RESPONSE_BYTES).replaceAll("\0", "");
        resolve({
          startedAt,
          durationMs: Date.now() - startedAt.getTime(),
          statusCode,
          // Once there is a status, it is the answer, whatever becomes of the body.
          error: statusCode === null ? describeError(error) : null,
          response: response === undefined ? null : redactHeaders(response, extraHeaders),
          retryAfter,
        });
      };
      const cut = (why: string): void => {
        cutShort = new Error(why);
        finish(cutShort);
        request?.abort(cutShort);
      };
      const timer = setTimeout(() => cut(`no answer within ${this.timeoutMs} ms`), this.timeoutMs);

      const headers = {
        "user-agent": "landfall",
        ...extraHeaders,
        ...signedHeaders(secrets, id, body, startedAt),
      };
      this.#agent.dispatch(
        { origin: url.origin, path: url.pathname + url.search, method: "POST", headers, body },
        {
          onRequestStart(controller) {
            request = controller;
            if (cutShort) controller.abort(cutShort);
          },
          onResponseStart(_controller, status, responseHeaders) {
            if (status < 200) return;
            statusCode = status;
            retryAfter = responseHeaders["retry-after"]?.toString();
          },
          onResponseData(_controller, chunk) {
            if (received < LOGGED_RESPONSE_BYTES) chunks.push(chunk);
            received += chunk.length;
            if (received > MAX_RESPONSE_BYTES) cut("the response is too large");
          },
          onResponseEnd: () => finish(),
          onResponseError: (_controller, error) => finish(error),
        },
      );
    });
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}
