import { sql } from "drizzle-orm";
import { type Database, only, rowsOf } from "./database.ts";

interface Server {
  major: number;
  encoding: string;
  durable: boolean;
  readOnly: boolean;
}

export const describeServer = async (db: Database): Promise<Server> =>
  only(
    await rowsOf<Server>(
      db,
      sql`select current_setting('server_version_num')::integer / 10000 as major, current_setting('server_encoding') as encoding,
          current_setting('fsync') = 'on' and current_setting('synchronous_commit') <> 'off' as durable, current_setting('transaction_read_only') = 'on' as "readOnly"`,
    ),
  );
