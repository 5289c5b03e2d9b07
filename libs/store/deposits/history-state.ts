import { type SQL, sql } from "drizzle-orm";
import { builtOnce, only, type Queryable } from "../db/database.ts";
import type { Installation } from "../history/installation.ts";
import { installation } from "../schema/streams.ts";
import { hasUnsettledDeposits } from "./unsettled-deposits.ts";

export interface HistoryState extends Pick<Installation, "trust" | "tipSeenAt"> {
  /** The newest stored hash's ledger, and when it was taken. Both are 0 before the first. */
  hashedLedger: number;
  hashedAtMs: number;
  hasUnsettledDeposits: boolean;
}

const ofNewestHash = (column: string): SQL<number> =>
  sql.raw(`coalesce((select ${column} from checkpoints order by sequence desc limit 1), 0)`).mapWith(Number);

const { trust, tipSeenAt } = installation;

const selectState = builtOnce((db) =>
  db
    .select({
      trust,
      tipSeenAt,
      hashedLedger: ofNewestHash("sequence"),
      hashedAtMs: ofNewestHash("date_part('epoch', taken_at) * 1000"),
      hasUnsettledDeposits,
    })
    .from(installation),
);

/** All that the verifier needs to tell that there is nothing to do, in one query. */
export const readHistoryState = async (db: Queryable): Promise<HistoryState> => only(await selectState(db));
