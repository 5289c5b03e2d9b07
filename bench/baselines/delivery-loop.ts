// Delivery at its plainest: sign and send one, mark it delivered, and go on to the next.
import pg from "pg";
import { request } from "undici";
import { newSecret, signedHeaders } from "../../libs/pipeline/deliver/secrets.ts";
import { baselineInput, timeBaseline } from "../harness/baseline.ts";

export interface DeliveryLoopInput {
  databaseUrl: string;
  url: string;
  count: number;
}

const { databaseUrl, url, count } = baselineInput<DeliveryLoopInput>();
const db = new pg.Client(databaseUrl);
await db.connect();
await db.query(
  `create table seed_deliveries as select seq, id, body, 'pending' as status from events limit ${count}`,
);
await db.query("alter table seed_deliveries add primary key (seq)");
const secrets = [newSecret()];

await timeBaseline(async () => {
  const { rows } = await db.query(
    "select seq, id, body from seed_deliveries where status = 'pending' order by seq",
  );
  for (const { seq, id, body } of rows) {
    await (
      await request(url, { method: "POST", headers: signedHeaders(secrets, id, body, new Date()), body })
    ).body.dump();
    await db.query("update seed_deliveries set status = 'delivered' where seq = $1", [seq]);
  }
  return rows.length;
});
await db.query("drop table seed_deliveries");
await db.end();
