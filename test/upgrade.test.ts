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

test.for([
  [
    'dispute = \'{"ledger": 9, "after": 7, "providers": ["a"]}\'',
    { state: "disputed", ledger: 9, after: 7, providers: ["a"] },
  ],
  ["halt_reason = 'reset', shared_through_ledger = 5", { state: "halted", after: 5, reason: "reset" }],
  ["halt_reason = 'reset', dispute = '{\"after\": 7}'", { state: "halted", after: 0, reason: "reset" }],
  ["is_check_wanted = true", { state: "trusted" }],
])("%s becomes the same trust", async ([change, trust]) => {
  const { world, upgrade } = await startFirstFormat();
  await world.sql(`update installation set ${change}; update streams set rechecked_through = 1120`);
  await upgrade([]);
  expect(await world.sql("select trust, rechecked from installation, streams")).toEqual([
    { trust, rechecked: Array(3).fill(String(ledgerEnd(1000))) },
  ]);
});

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
