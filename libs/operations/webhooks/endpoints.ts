import { randomBytes } from "node:crypto";
import { z } from "zod";
import type { StreamKind } from "../../domain/ranges/kind.ts";
import { enable } from "../../pipeline/deliver/endpoint-health.ts";
import { newSecret, showSecret } from "../../pipeline/deliver/secrets.ts";
import { sealHeaders } from "../../pipeline/deliver/target.ts";
import { TargetRefused } from "../../pipeline/deliver/target-guard.ts";
import { hostOf } from "../../platform/config/host.ts";
import { decodeCursor, type Listing, type PageQuery, toListing } from "../../platform/input/paging.ts";
import { found, refuseField } from "../../platform/input/refusal.ts";
import { withTimeout } from "../../platform/loop/loop.ts";
import { audit } from "../../store/access/audit.ts";
import { inMs } from "../../store/db/conditions.ts";
import { type Database, inTransaction, type Queryable, type Transaction } from "../../store/db/database.ts";
import {
  deleteEndpoint,
  insertEndpoint,
  type LiveEndpoint,
  lockEndpoint,
  selectEndpoints,
  updateEndpoint,
} from "../../store/outbox/endpoints.ts";
import type { Endpoint } from "../../store/schema/outbox.ts";
import { findStream } from "../../store/streams/streams.ts";
import type { Context, Operator } from "../context.ts";
import {
  type EndpointView,
  type EndpointWithSecret,
  type endpointChanges,
  type newEndpoint,
  presentEndpoint,
  type rotation,
} from "./endpoint-schemas.ts";

const LOOKUP_TIMEOUT_MS = 2000;
const endpointId = z.string().regex(/^wh_[0-9a-f]{24}$/);

export const asEndpointId = (text: string): string => found(endpointId.safeParse(text).data, "endpoint");

export const getEndpoint = async (db: Queryable, id: string): Promise<EndpointView> =>
  presentEndpoint(found((await selectEndpoints(db, { id: asEndpointId(id) }, 1))[0], "endpoint"));

export async function listEndpoints(
  db: Database,
  { limit, cursor }: PageQuery,
): Promise<Listing<EndpointView>> {
  const rows = await selectEndpoints(
    db,
    { before: decodeCursor(cursor, z.tuple([endpointId]))?.[0] },
    limit + 1,
  );
  return toListing(rows, limit, ({ id }) => [id], presentEndpoint);
}

/** An early word for the user. The check that counts is made on each connection, so a name that does not resolve yet passes. */
async function refusePrivate({ guard }: Context, url: string): Promise<void> {
  await withTimeout(LOOKUP_TIMEOUT_MS, guard.addressesOf(hostOf(url))).catch((error: unknown) => {
    if (error instanceof TargetRefused) throw refuseField("url", error.message);
  });
}

async function columnsFor(
  context: Context,
  id: string,
  input: z.output<typeof endpointChanges>,
): Promise<Partial<Endpoint>> {
  if (input.url !== undefined) await refusePrivate(context, input.url);
  const streamId = async (name: StreamKind): Promise<number | null | undefined> => {
    const address = input[name];
    if (typeof address !== "string") return address;
    const stream = await findStream(context.db, address);
    if (!stream) throw refuseField(name, "is not watched. Add it first");
    return stream.id;
  };
  const { url, events: eventTypes, creator, headers } = input;
  return {
    url,
    headers: headers && sealHeaders(context.secretBox, headers, id),
    eventTypes,
    creator,
    walletId: await streamId("wallet"),
    contractId: await streamId("contract"),
  };
}

/** Headers and a URL's path or query may hold a credential, and the audit trail is never pruned. */
const auditable = (input: z.output<typeof endpointChanges>): object => ({
  ...input,
  url: input.url && new URL(input.url).origin,
  headers: input.headers && "[redacted]",
});

export async function addEndpoint(
  { context, actor }: Operator,
  input: z.output<typeof newEndpoint>,
): Promise<EndpointWithSecret> {
  const id = `wh_${Date.now().toString(16).padStart(12, "0")}${randomBytes(6).toString("hex")}`;
  const columns = await columnsFor(context, id, input);
  const secret = newSecret();
  return inTransaction(context.db, async (tx) => {
    await insertEndpoint(tx, { ...columns, id, url: input.url, secret: context.secretBox.seal(secret, id) });
    await audit(tx, actor, "webhook.add", id, auditable(input));
    return { ...(await getEndpoint(tx, id)), secret: showSecret(secret) };
  });
}

/** Locks an endpoint, changes it and leaves an audit row. */
function act(
  { context, actor }: Operator,
  id: string,
  action: string,
  detail: object,
  change: (tx: Transaction, endpoint: LiveEndpoint) => Promise<void>,
): Promise<void> {
  return inTransaction(context.db, async (tx) => {
    await change(tx, found(await lockEndpoint(tx, asEndpointId(id)), "endpoint"));
    await audit(tx, actor, action, id, detail);
  });
}

export async function changeEndpoint(
  operator: Operator,
  id: string,
  input: z.output<typeof endpointChanges>,
): Promise<EndpointView> {
  const columns = await columnsFor(operator.context, id, input);
  await act(operator, id, "webhook.change", auditable(input), (tx, endpoint) => {
    const isMoved = input.url !== undefined && new URL(input.url).origin !== new URL(endpoint.url).origin;
    // Otherwise anyone who may change the URL could read the headers, and a typo would give them away.
    if (isMoved && endpoint.headers && input.headers === undefined)
      throw refuseField(
        "headers",
        "must be given again or cleared when the URL's scheme, host or port changes",
      );
    return updateEndpoint(tx, id, { ...columns, id, ...(isMoved && { rateLimit: null }) });
  });
  return getEndpoint(operator.context.db, id);
}

export const removeEndpoint = (operator: Operator, id: string): Promise<void> =>
  act(operator, id, "webhook.delete", {}, (tx) => deleteEndpoint(tx, id));

export async function enableEndpoint(operator: Operator, id: string): Promise<EndpointView> {
  await act(operator, id, "webhook.enable", {}, enable);
  return getEndpoint(operator.context.db, id);
}

export async function rotateSecret(
  operator: Operator,
  id: string,
  input: z.output<typeof rotation>,
): Promise<EndpointWithSecret> {
  const { db, secretBox } = operator.context;
  const secret = newSecret();
  await act(operator, id, "webhook.rotate_secret", input, (tx, endpoint) =>
    updateEndpoint(tx, id, {
      secret: secretBox.seal(secret, id),
      previousSecret: endpoint.secret,
      previousSecretUntil: inMs(input.overlap_seconds * 1000),
    }),
  );
  return { ...(await getEndpoint(db, id)), secret: showSecret(secret) };
}
