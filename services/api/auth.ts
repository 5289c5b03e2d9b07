import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { operatorFor } from "../../libs/operations/access/tokens.ts";
import type { Context, Operator } from "../../libs/operations/context.ts";
import { checkForRestore, recordWrites } from "../../libs/operations/repair/restored.ts";
import { type Role, requireRole } from "../../libs/platform/access/roles.ts";
import { Refusal } from "../../libs/platform/input/refusal.ts";

declare module "fastify" {
  interface FastifyRequest {
    operator: Operator;
  }
  interface FastifyContextConfig {
    /** The least role that may call a route. By default anyone may read, and only an admin may change anything. */
    role?: Role;
  }
}

function tokenIn(request: FastifyRequest, schemes: string[]): string | undefined {
  const [, scheme = "", value = ""] = /^(\w+) +(\S+)$/.exec(request.headers.authorization ?? "") ?? [];
  if (!schemes.includes(scheme.toLowerCase())) return undefined;
  if (scheme.toLowerCase() === "bearer") return value;
  const login = Buffer.from(value, "base64").toString();
  return login.slice(login.indexOf(":") + 1);
}

/** A browser sends a saved password with requests that other sites start. */
function isCrossSite({ headers }: FastifyRequest): boolean {
  const site = headers["sec-fetch-site"];
  if (site !== undefined) return site !== "same-origin";
  return headers.origin !== undefined && !headers.origin.endsWith(`://${headers.host}`);
}

const isReading = ({ method }: FastifyRequest): boolean => method === "GET" || method === "HEAD";

/** An act is answered only once its loss in a failover would be noticed. */
export function recordActs(server: FastifyInstance, context: Context): void {
  server.addHook("onSend", async (request, reply) => {
    if (isReading(request) || !request.operator || reply.statusCode >= 400) return;
    await recordWrites(context).catch((err: unknown) => context.log.warn({ err }, "could not count an act"));
  });
}

/** The API takes a bearer token. Pages also take it as a password, which is what a browser can send. */
export function requireToken(
  context: Context,
  kind: "api" | "page",
): (request: FastifyRequest, reply: FastifyReply) => Promise<void> {
  return async (request, reply) => {
    const token = tokenIn(request, kind === "page" ? ["bearer", "basic"] : ["bearer"]);
    const identify = async (): Promise<Operator | undefined> =>
      token === undefined ? undefined : operatorFor(context, token);
    let operator = await identify();
    // Only for a known caller, since it costs queries. It may suspend the caller's own token.
    if (operator && !isReading(request) && (await checkForRestore(context))) operator = await identify();
    if (!operator) {
      reply.header("www-authenticate", kind === "page" ? 'Basic realm="Landfall"' : "Bearer");
      throw new Refusal(
        "unauthorized",
        kind === "page" ? "Give the token as the password." : "Send `Authorization: Bearer <token>`.",
      );
    }
    request.operator = operator;
    if (!isReading(request) && isCrossSite(request))
      throw new Refusal("forbidden", "A request from another site cannot change anything.");
    requireRole(
      operator.role,
      request.routeOptions.config.role ?? (isReading(request) ? "read-only" : "admin"),
    );
  };
}
