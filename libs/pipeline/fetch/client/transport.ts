import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { errors } from "undici";
import { type ProxySettings, providerAgent } from "./agent.ts";

/** Counted after inflating. */
export const MAX_RESPONSE_BYTES = 16 * 2 ** 20;
const CONNECT_TIMEOUT_MS = 7000;

export interface HttpRequest {
  origin: string;
  path: string;
  headers: Record<string, string>;
  /** Set for a POST. */
  body?: string;
  /** How long the provider may send nothing, and how long it may take in all. */
  silenceTimeoutMs: number;
  totalTimeoutMs: number;
}

export interface HttpResponse {
  status: number;
  /** By their names in lower case. */
  headers: Record<string, string | string[] | undefined>;
  body: string;
}

/** A failure that a smaller request might not have. Any other is thrown as it is. */
export class TransportError extends Error {
  constructor(
    readonly kind: "timeout" | "too_large",
    message: string,
  ) {
    super(message);
  }
}

/** One provider's connections. Closing them ends the requests under way. */
export interface Transport {
  send(request: HttpRequest): Promise<HttpResponse>;
  close(): Promise<void>;
}

const inflate = promisify(gunzip);

function classify(error: unknown): unknown {
  if (error instanceof errors.HeadersTimeoutError || error instanceof errors.BodyTimeoutError)
    return new TransportError("timeout", error.message);
  const isTooLarge =
    error instanceof errors.ResponseExceededMaxSizeError ||
    (error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE";
  return isTooLarge ? new TransportError("too_large", `sent more than ${MAX_RESPONSE_BYTES} bytes`) : error;
}

export function httpTransport(proxies: ProxySettings): Transport {
  const agent = providerAgent(proxies, CONNECT_TIMEOUT_MS, MAX_RESPONSE_BYTES);
  return {
    async send({ silenceTimeoutMs, totalTimeoutMs, ...request }) {
      // Not `AbortSignal.timeout`, whose signal and timer would outlive each request by a minute.
      const overdue = new AbortController();
      const giveUp = (): void =>
        overdue.abort(new TransportError("timeout", `not done within ${totalTimeoutMs} ms`));
      const timer = setTimeout(giveUp, totalTimeoutMs);
      try {
        const { statusCode, headers, body } = await agent.request({
          ...request,
          method: request.body ? "POST" : "GET",
          headers: { ...request.headers, "accept-encoding": "gzip" },
          headersTimeout: silenceTimeoutMs,
          bodyTimeout: silenceTimeoutMs,
          signal: overdue.signal,
        });
        const text =
          headers["content-encoding"] === "gzip"
            ? String(await inflate(await body.bytes(), { maxOutputLength: MAX_RESPONSE_BYTES }))
            : await body.text();
        return { status: statusCode, headers, body: text };
      } catch (error) {
        throw classify(error);
      } finally {
        clearTimeout(timer);
      }
    },
    close: () => agent.destroy(),
  };
}
