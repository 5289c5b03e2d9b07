import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import { ROLES } from "../../platform/access/roles.ts";
import { needed } from "../../platform/config/settings.ts";
import { decodeSerialCursor, type Listing, type PageQuery, toListing } from "../../platform/input/paging.ts";
import { found, Refusal, refuseField } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import {
  findLiveToken,
  insertToken,
  markKept,
  markRevoked,
  selectTokens,
} from "../../store/access/tokens.ts";
import { type Database, inTransaction } from "../../store/db/database.ts";
import type { Token } from "../../store/schema/access.ts";
import type { Context, Operator } from "../context.ts";

const PREFIX = "lft_";

const tokenName = z
  .string()
  .regex(/^[A-Za-z0-9][\w.@-]{0,63}$/, "must be 1 to 64 letters, digits and . _ @ -");

export const newToken = z.strictObject({
  name: tokenName.describe("Who holds it, for the audit trail"),
  role: z.enum(ROLES),
});

export const tokenView = z
  .object({
    name: z.string(),
    role: z.enum(ROLES),
    created_at: z.string(),
    revoked_at: z.string().nullable(),
    suspended: z.boolean().describe("By a restore, until an admin keeps it"),
  })
  .meta({ id: "Token" });
type TokenView = z.output<typeof tokenView>;

export const tokenWithSecret = tokenView.extend({ token: z.string().describe("Shown this once") });

const presentToken = ({ name, role, createdAt, revokedAt, suspendedAt }: Token): TokenView => ({
  name,
  role,
  created_at: createdAt.toISOString(),
  revoked_at: revokedAt?.toISOString() ?? null,
  suspended: suspendedAt !== null && revokedAt === null,
});

/** Looked up on every request, so that a revocation holds at once. */
export async function operatorFor(context: Context, token: string): Promise<Operator | undefined> {
  const digest = hash("sha256", token, "buffer");
  if (timingSafeEqual(digest, hash("sha256", needed(context.settings, "API_TOKEN"), "buffer")))
    return { context, actor: "API_TOKEN", role: "admin" };
  const named = token.startsWith(PREFIX)
    ? await findLiveToken(context.db, digest.toString("hex"))
    : undefined;
  return named && { context, actor: `token:${named.name}`, role: named.role };
}

export function addToken(
  { context, actor }: Operator,
  input: z.output<typeof newToken>,
): Promise<z.output<typeof tokenWithSecret>> {
  const token = PREFIX + randomBytes(32).toString("hex");
  return inTransaction(context.db, async (tx) => {
    const added = await insertToken(tx, { ...input, digest: hash("sha256", token) });
    if (!added) throw refuseField("name", "has been used already", "conflict");
    await audit(tx, actor, "token.add", input.name, { role: input.role });
    return { ...presentToken(added), token };
  });
}

export function revokeToken({ context, actor }: Operator, name: string): Promise<TokenView> {
  return inTransaction(context.db, async (tx) => {
    const revoked = found(await markRevoked(tx, found(tokenName.safeParse(name).data, "token")), "token");
    await audit(tx, actor, "token.revoke", name);
    return presentToken(revoked);
  });
}

export function keepToken({ context, actor }: Operator, name: string): Promise<TokenView> {
  return inTransaction(context.db, async (tx) => {
    const kept = found(await markKept(tx, found(tokenName.safeParse(name).data, "token")), "token");
    if (kept.revokedAt) throw new Refusal("conflict", "This token has been revoked.");
    await audit(tx, actor, "token.keep", name);
    return presentToken(kept);
  });
}

export async function listTokens(db: Database, { limit, cursor }: PageQuery): Promise<Listing<TokenView>> {
  return toListing(
    await selectTokens(db, decodeSerialCursor(cursor), limit + 1),
    limit,
    ({ id }) => [id],
    presentToken,
  );
}
