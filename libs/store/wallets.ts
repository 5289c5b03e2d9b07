import { and, desc, eq, sql } from "drizzle-orm";
import type { WalletPolicy } from "../deposits/attribution.ts";
import { when } from "./conditions.ts";
import type { Queryable, Transaction } from "./database.ts";
import { wallets } from "./schema/deposits.ts";
import { type Stream, streams } from "./schema/streams.ts";

export type WalletSettings = Omit<WalletPolicy, "account">;

export interface Wallet extends WalletPolicy {
  stream: Stream;
}

export async function selectWallets(
  db: Queryable,
  filter: { account?: string; before?: bigint },
  limit: number,
): Promise<Wallet[]> {
  const { assets, minAmounts, numericTextMemos } = wallets;
  return db
    .select({ stream: streams, account: streams.address, assets, minAmounts, numericTextMemos })
    .from(wallets)
    .innerJoin(streams, eq(streams.id, wallets.streamId))
    .where(
      and(
        when(filter.account, (value) => eq(streams.address, value)),
        when(filter.before, (value) => sql`${streams.id} < ${value}::bigint`),
      ),
    )
    .orderBy(desc(streams.id))
    .limit(limit);
}

export const findWallet = async (db: Queryable, account: string): Promise<Wallet | undefined> =>
  (await selectWallets(db, { account }, 1))[0];

export async function saveWallet(tx: Transaction, streamId: number, settings: WalletSettings): Promise<void> {
  await tx
    .insert(wallets)
    .values({ streamId, ...settings })
    .onConflictDoUpdate({ target: wallets.streamId, set: settings });
  const isIssuer = sql`exists (select from unnest(${sql.param(settings.assets)}::text[]) asset where asset like '%:' || address)`;
  await tx.update(streams).set({ isIssuer }).where(eq(streams.id, streamId));
}
