// Rows as the first released format stored them, opened after every later migration.
import { readMigrationFiles } from "drizzle-orm/migrator";
import { expect, test } from "vitest";
import { ledgerEnd } from "../libs/domain/stellar/toid.ts";
import { packagePath } from "../libs/platform/config/package-path.ts";
import { eventually, startWorld, WITHOUT_VERIFIER } from "./support/world.ts";

const FIRST_FORMAT = readMigrationFiles({ migrationsFolder: packagePath("drizzle") }).slice(0, 3);

/** A wallet that has been read through the chain's first ledger, with the customer whose id is 7. */
async function startFirstFormat() {
  const world = await startWorld({ services: [], migrated: false });
  const { sql, chain } = world;
  await sql(`create schema drizzle;
    create table drizzle.__drizzle_migrations (id serial primary key, hash text not null, created_at bigint)`);
  for (const { sql: statements, hash, folderMillis } of FIRST_FORMAT) {
    await sql(statements.join("\n"));
    await sql("insert into drizzle.__drizzle_migrations (hash, created_at) values ($1, $2)", [
      hash,
      folderMillis,
    ]);
  }
  const wallet = chain.random.account();
  await sql("insert into installation (passphrase) values ($1)", [chain.passphrase]);
  await sql("insert into streams (address, kind, epoch, start) values ($1, 'wallet', 1, $2)", [
    wallet,
    ledgerEnd(chain.firstLedger),
  ]);
  await sql(`insert into wallets values (1, '{native}', '{}', false);
    insert into addresses (stream_id, customer_ref, muxed_id, created_at) values (1, 'ann', 7, now() - interval '1 day')`);
  const upgrade = async (services) => {
    expect((await world.cli("migrate")).code).toBe(0);
    await world.start(services);
  };
  return { world, wallet, upgrade };
}

test("a restore and an accepted gap from before the upgrade still hold deposits", async () => {
  const { world, wallet, upgrade } = await startFirstFormat();
  const [gap] = [7n, 7n, 8n].map((muxedId) => world.pay(wallet, { muxedId }).ledger);
  const range = `{(${ledgerEnd(gap - 1)},${ledgerEnd(gap)}]}`;
  await world.sql("update streams set covered = $1, accepted_gaps = $1", [range]);
  await world.sql("update installation set restored_through_time = now(), restored_through_ledger = $1", [
    gap + 2,
  ]);
  await upgrade(["api"]);
  await world.addCustomer(wallet, "bo", { muxed_id: "8" });
  await world.start(WITHOUT_VERIFIER);
  await eventually(() => world.deposits()).toHaveLength(2);
  await world.cli("replay", wallet);
  const reasons = (await world.deposits()).map(({ quarantine_reason }) => quarantine_reason);
  expect(reasons).toEqual(["possibly_settled", null, "possibly_settled"]);
});
