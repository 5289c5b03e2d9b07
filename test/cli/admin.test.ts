import { open } from "node:fs/promises";
import { Keypair } from "@stellar/stellar-sdk/base";
import { expect, test } from "vitest";
import { spawnCli } from "../support/cli.ts";
import { startWorld } from "../support/world.ts";

test("a wallet and a customer added by command are credited, and status shows the stream", async () => {
  const world = await startWorld();
  const json = async (command) => {
    const { code, stdout, stderr } = await world.cli(...command.split(" "), "--json");
    expect([code, stderr]).toEqual([0, ""]);
    return JSON.parse(stdout);
  };
  const wallet = world.chain.random.account();
  expect(await json(`wallets add ${wallet} --min-amount native=0.5 --start-ledger 1000`)).toMatchObject({
    account: wallet,
    min_amounts: { native: "0.5" },
    start_ledger: 1000,
  });
  const { muxed_id } = await json(`customers add ada --wallet ${wallet} --metadata {"tier":1}`);
  const { ledger } = world.pay(wallet, { muxedId: BigInt(muxed_id) });
  await world.caughtUp(wallet);
  expect(await world.deposits()).toMatchObject([{ customer_ref: "ada", metadata: { tier: 1 } }]);

  const [status, { stdout }] = await Promise.all([json("status"), world.cli("status")]);
  expect(status).toMatchObject({ streams: [{ address: wallet, cursor_ledger: ledger }], findings: [] });
  expect(stdout).toMatch(new RegExp(`${wallet} +active +${ledger}[^]*Healthy`));
});

test("a secret key is not echoed, whether it is given as an account or as a command", async () => {
  const world = await startWorld({ services: [] });
  const secret = Keypair.random().secret();
  const runs = await Promise.all([world.cli("wallets", "add", secret), world.cli("wallets", secret)]);
  expect(runs).toMatchObject([
    { code: 1, stderr: expect.stringContaining("account: is a secret key") },
    { code: 1 },
  ]);
  expect(JSON.stringify(runs)).not.toContain(secret);
  expect(await world.sql("select from streams")).toEqual([]);
});

test("output that cannot be written fails the command", async () => {
  const world = await startWorld({ services: [] });
  const readOnly = await open(import.meta.filename);
  const run = spawnCli(["deposits", "export"], { env: world.env, stdout: readOnly.fd });
  expect(await run.exited).toMatchObject({ code: 1, stderr: expect.stringContaining("EBADF") });
  await readOnly.close();
});

test("an empty --endpoint, as from an unset variable, is refused", async () => {
  const world = await startWorld({ services: [] });
  expect(await world.cli("redeliver-job", "--failed", "--endpoint", "")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("endpoint: must not be empty"),
  });
});
