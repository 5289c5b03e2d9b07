import { z } from "zod";
import { ledgerTime } from "../../domain/stellar/ledger-time.ts";
import { percent } from "../../domain/trades/activity.ts";
import { type CreatorState, incompleteReasons } from "../../domain/trades/completeness.ts";
import { decodeCursor, intKey, type PageQuery, toListing } from "../../platform/input/paging.ts";
import { found } from "../../platform/input/refusal.ts";
import { type Database, inSnapshot, type Transaction } from "../../store/db/database.ts";
import { type Contract, findContract } from "../../store/trades/contracts.ts";
import {
  type CreatorRow,
  hasUnreadableEvents,
  selectCreators,
  selectHolders,
  selectHoldings,
  summariseCreators,
} from "../../store/trades/market.ts";

const completeness = z.object({
  holdings_complete: z.boolean(),
  incomplete_reasons: z
    .array(z.string())
    .describe(
      "`started_mid_history`, `gap`, `undecodable_event`, `rebuild_pending`, or the topic of an event that names no recipients, such as `airdrop`",
    ),
});
type Completeness = z.output<typeof completeness>;

export const creatorView = z
  .object({
    creator: z.string(),
    current_price: z.string().nullable(),
    price_24h_ago: z.string().nullable().describe("The last price at or before 24 hours ago, else the first"),
    price_change_24h_percent: z.string().nullable(),
    last_trade_at: z.string().nullable(),
    supply: z.string(),
    holders: z.int(),
    ...completeness.shape,
  })
  .meta({ id: "Creator" });
type CreatorView = z.output<typeof creatorView>;

const pageWithCompleteness = <Row extends z.ZodType>(
  row: Row,
): z.ZodType<Completeness & { data: z.output<Row>[]; next_cursor: string | null }> =>
  z.object({ data: z.array(row), next_cursor: z.string().nullable(), ...completeness.shape });

export const holdersView = pageWithCompleteness(
  z.object({ address: z.string(), balance: z.string(), rank: z.int(), share_percent: z.string().nullable() }),
);

export const holdingsView = pageWithCompleteness(
  z.object({
    creator: z.string(),
    balance: z.string(),
    current_price: z.string().nullable(),
    value: z.string().nullable(),
  }),
);

const addressKey = z.string().regex(/^[A-Z2-7]{56}$/);
const digitsKey = z.string().regex(/^\d{1,200}$/);

type Judge = (creator: CreatorState | undefined) => Completeness;

/** Reads from one snapshot, so that a fold or a rebuild between two queries cannot mix old and new. */
function readMarket<Result>(
  db: Database,
  address: string,
  read: (tx: Transaction, contract: Contract, judge: Judge) => Promise<Result>,
): Promise<Result> {
  return inSnapshot(db, async (tx) => {
    const contract = found(await findContract(tx, address), "contract");
    const hasUnreadable = await hasUnreadableEvents(tx, contract);
    return read(tx, contract, (creator) => {
      const reasons = incompleteReasons(contract, hasUnreadable, creator);
      return { holdings_complete: reasons.length === 0, incomplete_reasons: reasons };
    });
  });
}

function presentCreator(row: CreatorRow, judge: Judge): CreatorView {
  const { creator, current_price: now, price_24h_ago: then, supply, holders } = row;
  return {
    creator,
    current_price: now,
    price_24h_ago: then,
    price_change_24h_percent: now && then ? percent(BigInt(now) - BigInt(then), BigInt(then)) : null,
    last_trade_at: row.last_trade_at && ledgerTime(new Date(row.last_trade_at)),
    supply,
    holders,
    ...judge(row),
  };
}

export const listCreators = (
  db: Database,
  address: string,
  { limit, cursor }: PageQuery,
): Promise<{ data: CreatorView[]; next_cursor: string | null }> =>
  readMarket(db, address, async (tx, contract, judge) => {
    const rows = await selectCreators(
      tx,
      contract,
      { after: decodeCursor(cursor, z.tuple([addressKey]))?.[0] },
      limit + 1,
    );
    return toListing(
      rows,
      limit,
      ({ creator }) => [creator],
      (row) => presentCreator(row, judge),
    );
  });

const requireCreator = async (tx: Transaction, contract: Contract, creator: string): Promise<CreatorRow> =>
  found((await selectCreators(tx, contract, { creator }, 1))[0], "creator");

export const getCreator = (db: Database, address: string, creator: string): Promise<CreatorView> =>
  readMarket(db, address, async (tx, contract, judge) =>
    presentCreator(await requireCreator(tx, contract, creator), judge),
  );

export const listHolders = (
  db: Database,
  address: string,
  creator: string,
  { limit, cursor }: PageQuery,
): Promise<z.output<typeof holdersView>> =>
  readMarket(db, address, async (tx, contract, judge) => {
    const row = await requireCreator(tx, contract, creator);
    // The cursor carries the rank, so that a late page need not count those before it.
    const [balance, owner, ranked = 0] = decodeCursor(cursor, z.tuple([digitsKey, addressKey, intKey])) ?? [];
    const holders = (
      await selectHolders(tx, contract, creator, balance && owner ? { balance, owner } : undefined, limit + 1)
    ).map((holder, at) => ({
      address: holder.owner,
      balance: holder.balance,
      rank: ranked + at + 1,
      share_percent: percent(BigInt(holder.balance), BigInt(row.supply)),
    }));
    return {
      ...toListing(
        holders,
        limit,
        (last) => [last.balance, last.address, last.rank],
        (holder) => holder,
      ),
      ...judge(row),
    };
  });

export const listHoldings = (
  db: Database,
  address: string,
  owner: string,
  { limit, cursor }: PageQuery,
): Promise<z.output<typeof holdingsView>> =>
  readMarket(db, address, async (tx, contract, judge) => {
    const [value, creator] = decodeCursor(cursor, z.tuple([digitsKey, addressKey])) ?? [];
    const rows = await selectHoldings(
      tx,
      contract,
      owner,
      value && creator ? { value, creator } : undefined,
      limit + 1,
    );
    const page = toListing(
      rows,
      limit,
      (last) => [last.value, last.creator],
      (row) => ({ ...row, value: row.current_price && row.value }),
    );
    // Any creator's airdrop may have reached this owner, so all of them count.
    return { ...page, ...judge(await summariseCreators(tx, contract)) };
  });
