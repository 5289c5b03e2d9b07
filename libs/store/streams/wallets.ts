import { desc, eq, type SQL, sql } from "drizzle-orm";
import type { WalletPolicy } from "../../domain/deposits/attribution.ts";
import { type Buildable, builtOnce, type Queryable, type Transaction } from "../db/database.ts";
import { wallets } from "../schema/deposits.ts";
import { type Stream, streams } from "../schema/streams.ts";
import { streamColumns } from "./progress.ts";
import { hasGivenAddress, isListedAfter } from "./streams.ts";

export type WalletSettings = Omit<WalletPolicy, "account">;

export interface Wallet extends WalletPolicy {
  stream: Stream;
}

const { assets, minAmounts, numericTextMemos } = wallets;
const columns = { stream: streamColumns, account: streams.address, assets, minAmounts, numericTextMemos };

const newestFirst = (db: Queryable, where: SQL | undefined, limit: number): Buildable<Wallet[]> =>
  db
    .select(columns)
    .from(wallets)
    .innerJoin(streams, eq(streams.id, wallets.streamId))
    .where(where)
    .orderBy(desc(streams.id))
    .limit(limit);

export const selectWallets = (db: Queryable, before: bigint | undefined, limit: number): Promise<Wallet[]> =>
  newestFirst(db, isListedAfter(before), limit);

const selectWallet = builtOnce((db) => newestFirst(db, hasGivenAddress, 1));

export const findWallet = async (db: Queryable, address: string): Promise<Wallet | undefined> =>
  (await selectWallet(db, { address }))[0];

const selectPolicies = builtOnce((db) =>
  db
    .select({ streamId: streams.id, account: streams.address, assets, minAmounts, numericTextMemos })
    .from(wallets)
    .innerJoin(streams, eq(streams.id, wallets.streamId))
    .where(sql`${streams.address} = any(${sql.placeholder("accounts")}::text[])`),
);

export const walletPolicies = (
  db: Queryable,
  accounts: string[],
): Promise<(WalletPolicy & { streamId: number })[]> => selectPolicies(db, { accounts });

export async function saveWallet(tx: Transaction, streamId: number, settings: WalletSettings): Promise<void> {
  await tx
    .insert(wallets)
    .values({ streamId, ...settings })
    .onConflictDoUpdate({ target: wallets.streamId, set: settings });
}
