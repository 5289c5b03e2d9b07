import pLimit from "p-limit";
import { ProxyFailed } from "../../../pipeline/deliver/proxy-tunnel.ts";
import { canOpen, resealed } from "../../../pipeline/deliver/target.ts";
import { TargetRefused } from "../../../pipeline/deliver/target-guard.ts";
import type { Provider } from "../../../pipeline/fetch/provider.ts";
import { hostOf } from "../../../platform/config/host.ts";
import { describeError } from "../../../platform/log/errors.ts";
import { selectEndpoints } from "../../../store/outbox/endpoints.ts";
import type { Endpoint } from "../../../store/schema/outbox.ts";
import type { Context } from "../../context.ts";
import { currentTip } from "../../wallets/streams.ts";
import { type Check, connectionFix, fault, ok, warning } from "./check.ts";

const CONNECT_TIMEOUT_MS = 5000;
const MAX_ENDPOINTS = 10_000;
const ENDPOINTS_AT_ONCE = 50;

function providerFix(detail: string, isRpc: boolean): string {
  const [kind, setting] = isRpc ? ["RPC", "STELLAR_SOROBAN_RPC_URL"] : ["Horizon", "STELLAR_HORIZON_URL"];
  if (/another network/.test(detail)) return `Correct ${setting} or STELLAR_NETWORK.`;
  if (/not answer as|other than JSON|answered (3\d\d|40[045])/.test(detail))
    return `Check that ${setting} is the address of ${kind} itself, with its whole path. Redirects are not followed.`;
  return connectionFix(detail, setting);
}

async function checkProvider(tracked: Provider): Promise<Check> {
  const { name, source } = tracked;
  try {
    const head = await tracked.refreshHead(true);
    const held = `ledgers ${head.oldest} to ${head.latest}`;
    if (!currentTip([head]))
      return fault(
        name,
        `is behind the network, with ${held}`,
        "Let it catch up, or list another provider before it.",
      );
    if (!(await source.ledger(head.latest - 1)) && head.latest > head.oldest)
      return fault(
        name,
        "does not serve ledgers, whose hashes are needed",
        "Allow that route, or use another provider.",
      );
    if (source.objection("wallet"))
      return warning(
        name,
        "shows no classic events, so it serves contracts only",
        "For deposits, run its core with EMIT_CLASSIC_EVENTS=true.",
      );
    return ok(name, held);
  } catch (error) {
    const detail = describeError(error).replace(`${name} `, "");
    return fault(name, detail, providerFix(detail, source.serves("contract")));
  }
}

export const checkProviders = ({ pool }: Context): Promise<Check[]> =>
  Promise.all(pool.providers.map(checkProvider));

function proxyFix(detail: string): string {
  if (/answered 407/.test(detail)) return "Correct the credentials in WEBHOOK_PROXY_URL.";
  if (/answered/.test(detail))
    return "Check that the receiver is up, and that the proxy allows CONNECT to its IP address and port.";
  return connectionFix(detail, "WEBHOOK_PROXY_URL");
}

/** Opens a connection as a delivery would, and sends nothing. */
async function checkEndpoint(context: Context, endpoint: Endpoint): Promise<Check> {
  const { id, url, isFailing, failuresSince } = endpoint;
  const { port, protocol, host, origin } = new URL(url);
  const subject = `Endpoint ${id} (${origin})`;
  if (context.settings.SECRET_KEY && !canOpen(endpoint, context.secretBox)) {
    return fault(
      subject,
      "its secret or headers were encrypted with another SECRET_KEY",
      `Restore that key, or set SECRET_KEY_PREVIOUS to it. If it is lost, run \`landfall webhooks rotate-secret ${id}\` and set any headers again.`,
    );
  }
  const error = await new Promise<Error | null>((resolve) => {
    context.guard.connector(CONNECT_TIMEOUT_MS)(
      { hostname: hostOf(url), host, port, protocol },
      (failure, socket) => {
        socket?.destroy();
        resolve(failure);
      },
    );
  });
  if (error instanceof TargetRefused)
    return fault(subject, error.message, "Add its range to WEBHOOK_ALLOW_CIDRS, or change the URL.");
  if (error instanceof ProxyFailed) return fault(subject, error.message, proxyFix(error.message));
  if (error) return fault(subject, describeError(error), connectionFix(describeError(error), "its URL"));
  if (isFailing)
    return warning(
      subject,
      "accepts connections, but is flagged as failing",
      `See why with \`landfall webhooks test ${id}\`, then enable it.`,
    );
  if (failuresSince)
    return warning(
      subject,
      "accepts connections, but its last delivery failed",
      `See why with \`landfall webhooks test ${id}\`.`,
    );
  return ok(subject, `accepts connections${context.settings.WEBHOOK_PROXY_URL ? " through the proxy" : ""}`);
}

function checkKeyRotation({ secretBox }: Context, endpoints: Endpoint[]): Check {
  const subject = "SECRET_KEY_PREVIOUS";
  const left = endpoints.filter((endpoint) => resealed(endpoint, secretBox)).length;
  if (left > 0)
    return warning(
      subject,
      `is still needed by ${left} of ${endpoints.length} endpoints`,
      "Start webhook-dispatch with both keys. It re-encrypts them within seconds.",
    );
  if (endpoints.some((endpoint) => !canOpen(endpoint, secretBox)))
    return warning(
      subject,
      "does not open what SECRET_KEY cannot",
      "Set it to the key that was in use before.",
    );
  return ok(subject, "is no longer needed. Remove it once every process has the new SECRET_KEY");
}

export async function checkEndpoints(context: Context): Promise<Check[]> {
  const { SECRET_KEY, SECRET_KEY_PREVIOUS } = context.settings;
  const endpoints = await selectEndpoints(context.db, {}, MAX_ENDPOINTS);
  const checks = await pLimit(ENDPOINTS_AT_ONCE).map(endpoints, (endpoint) =>
    checkEndpoint(context, endpoint),
  );
  return SECRET_KEY && SECRET_KEY_PREVIOUS ? [...checks, checkKeyRotation(context, endpoints)] : checks;
}
