import pLimit from "p-limit";
import { currentTip } from "../admin/streams.ts";
import type { Context } from "../runtime/context.ts";
import { describeError } from "../runtime/errors.ts";
import { hostOf } from "../runtime/host.ts";
import type { TrackedSource } from "../sources/tracked-source.ts";
import { selectEndpoints } from "../store/endpoints.ts";
import type { Endpoint } from "../store/schema/outbox.ts";
import { TargetRefused } from "../webhooks/target-guard.ts";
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

async function checkProvider(member: TrackedSource): Promise<Check> {
  const { name, source } = member;
  try {
    const head = await member.refreshHead(true);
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
  Promise.all(pool.members.map(checkProvider));

/** Opens a connection as a delivery would, and sends nothing. */
async function checkEndpoint(context: Context, { id, url, secret, isFailing }: Endpoint): Promise<Check> {
  const { port, protocol, host, origin } = new URL(url);
  const subject = `Endpoint ${id} (${origin})`;
  if (context.settings.SECRET_KEY && !context.secretBox.opens(secret, id)) {
    return fault(
      subject,
      "its secret was sealed with another SECRET_KEY",
      `Restore that key, or run \`landfall webhooks rotate-secret ${id}\`.`,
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
  if (error) return fault(subject, describeError(error), connectionFix(describeError(error), "its URL"));
  if (isFailing)
    return warning(
      subject,
      "accepts connections, but is flagged as failing",
      `See why with \`landfall webhooks test ${id}\`, then enable it.`,
    );
  return ok(subject, "accepts connections");
}

export async function checkEndpoints(context: Context): Promise<Check[]> {
  return pLimit(ENDPOINTS_AT_ONCE).map(await selectEndpoints(context.db, {}, MAX_ENDPOINTS), (endpoint) =>
    checkEndpoint(context, endpoint),
  );
}
