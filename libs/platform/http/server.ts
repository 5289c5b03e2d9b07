import { once } from "node:events";
import { type ServerResponse, STATUS_CODES } from "node:http";
import fastify, {
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
} from "fastify";
import { z } from "zod";
import { type FieldError, parseInput, Refusal } from "../input/refusal.ts";
import type { Logger } from "../log/logger.ts";
import { isDatabaseAway, isLockTimeout, isReadOnly } from "../log/postgres-errors.ts";
import { redact } from "../log/redact.ts";
import { withTimeout } from "../loop/loop.ts";

const MAX_BODY_BYTES = 64 * 1024;
const FINISH_REQUESTS_MS = 8000;

export const problemView = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    detail: z.string(),
    errors: z.array(z.object({ field: z.string(), message: z.string() })).optional(),
  })
  .meta({ id: "Problem", description: "An RFC 9457 problem" });

function sendProblem(
  reply: FastifyReply,
  status: number,
  detail: string,
  errors: FieldError[] = [],
): FastifyReply {
  const problem: z.output<typeof problemView> = {
    type: "about:blank",
    title: STATUS_CODES[status] ?? "Error",
    status,
    detail,
    errors: errors.length > 0 ? errors : undefined,
  };
  return reply
    .code(status)
    .type("application/problem+json")
    .send(redact(JSON.stringify(problem)));
}

/** What a client is told of an error. The server's own faults go to the log instead. */
export function explain(
  error: FastifyError,
  { routeOptions }: FastifyRequest,
  log: Logger,
): [status: number, detail: string, errors?: FieldError[]] {
  if (error instanceof Refusal) return [error.statusCode, error.message, error.errors];
  if (error.statusCode === 413) return [413, `The body is over ${routeOptions.bodyLimit} bytes.`];
  if (error.statusCode && error.statusCode < 500) return [error.statusCode, error.message];
  log.error({ err: error, route: routeOptions.url }, "a request failed");
  if (isLockTimeout(error))
    return [503, "Another transaction holds a lock that this needs. Try again shortly."];
  if (isReadOnly(error)) return [503, "Postgres is read-only. Try again shortly."];
  return isDatabaseAway(error)
    ? [503, "Postgres cannot be reached. Try again shortly."]
    : [500, "The request failed. The log has the cause."];
}

/** Node would wait for a socket that never sends a request. So requests are waited for here, and then all sockets are cut. */
function finishRequestsOnClose(server: FastifyInstance): void {
  const open = new Set<ServerResponse>();
  server.addHook("onRequest", (_request, { raw }, done) => {
    open.add(raw.once("close", () => open.delete(raw)));
    done();
  });
  server.addHook("preClose", async () => {
    await withTimeout(
      FINISH_REQUESTS_MS,
      Promise.allSettled([...open].map((response) => once(response, "close"))),
    );
  });
}

/** A server whose routes take zod schemas, and whose errors are all problems. */
export function createServer(log: Logger): FastifyInstance {
  const server = fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 300_000,
    forceCloseConnections: true,
    routerOptions: { maxParamLength: 200 },
    frameworkErrors: (error, _request, reply) =>
      sendProblem(reply, error.statusCode ?? 400, "The URL is malformed."),
  });
  finishRequestsOnClose(server);
  server.setValidatorCompiler<z.ZodType>(({ schema }) => (input) => {
    try {
      return { value: parseInput(schema, input ?? {}) };
    } catch (error) {
      return { error: error as Error };
    }
  });
  // Responses are checked against their schemas by the compiler, not again on each request.
  server.setSerializerCompiler(() => (data) => JSON.stringify(data));

  // Many clients label even an empty POST as JSON.
  const parseJson = server.getDefaultJsonParser("error", "error");
  server.addContentTypeParser<string>("application/json", { parseAs: "string" }, (request, body, done) =>
    body === "" ? done(null, undefined) : parseJson(request, body, done),
  );

  server.setNotFoundHandler((_request, reply) => sendProblem(reply, 404, "No such route."));
  server.setErrorHandler((error: FastifyError, request, reply) =>
    sendProblem(reply, ...explain(error, request, log)),
  );
  return server;
}
