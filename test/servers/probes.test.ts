import { once } from "node:events";
import { connect } from "node:net";
import { Worker } from "bullmq";
import { expect, test, vi } from "vitest";
import { batched } from "../../libs/http/batched.ts";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";

const liveness = async ({ url }) => (await fetch(`${url}/health`)).json();
const failing = (words) => ({ status: 503, detail: expect.stringContaining(words) });

test("a worker that leaves jobs waiting fails liveness, and is a finding", async () => {
  const world = await startWorld({ services: ["api", "poller"] });
  const run = vi.spyOn(Worker.prototype, "run").mockRejectedValueOnce(new Error("its loop has ended"));
  const attributor = await world.start(["attributor"]).finally(() => run.mockRestore());
  attributor.context.liveness.timeoutMs = 0;
  expect(await liveness(attributor)).toEqual({ status: "ok" });
  world.pay(await world.addWallet());
  await eventually(() => liveness(attributor)).toMatchObject(failing("takes no jobs from the queue raw"));
  await eventually(async () => (await world.api.get("/health/indexer")).body.findings).toContainEqual(
    expect.objectContaining({ kind: "process_stuck", subject: "attributor", degrades: true }),
  );
  expect(world.logs).toContainEqual(expect.objectContaining({ level: "warn", msg: "worker error" }));
});

test("a caller of batched work gets a run that began after it asked", async () => {
  let runs = 0;
  const read = batched(async () => {
    if (++runs === 2) throw new Error("away");
    return runs;
  });
  expect(await Promise.all([read(), read()])).toEqual([1, 1]);
  await expect(read()).rejects.toThrow("away");
  expect(await read()).toBe(3);
});

concurrently("leaked Postgres connections fail liveness for as long as they are held", async () => {
  const world = await startWorld({ services: [] });
  const instance = await world.start(["store-writer"]);
  instance.context.liveness.timeoutMs = 0;
  const leaked = await Promise.all(Array.from({ length: 10 }, () => instance.context.db.$client.connect()));
  await eventually(() => liveness(instance))
    .toMatchObject(failing("Postgres connections"))
    .finally(() => leaked.map((client) => client.release()));
  await eventually(() => liveness(instance)).toEqual({ status: "ok" });
});

concurrently("a process whose database now holds another installation fails liveness", async () => {
  const world = await startWorld({ services: [] });
  const instance = await world.start(["attributor"]);
  instance.context.liveness.timeoutMs = 0;
  await world.sql("update installation set uid = gen_random_uuid()");
  await eventually(() => liveness(instance), 30_000).toMatchObject(failing("another installation"));
});

concurrently("a crowd at the open routes makes fewer queries than requests", async () => {
  const world = await startWorld({ services: [] });
  const { context, url } = await world.start(["api"]);
  let queries = 0;
  context.db.$client.on("acquire", () => queries++);
  const paths = ["/health/ready", "/health/indexer", "/metrics"];
  const read = async (index) => {
    const response = await fetch(url + paths[index % 3]);
    await response.arrayBuffer();
    return response.status;
  };
  const statuses = await Promise.all(Array.from({ length: 500 }, (_, index) => read(index)));
  expect(statuses.slice(0, 3)).toEqual([200, 503, 200]);
  expect(queries).toBeLessThan(500);
});

concurrently("shutdown answers the request under way, and does not wait for idle sockets", async () => {
  const world = await startWorld({ services: [] });
  const run = world.spawn(["run", "api"]);
  await eventually(() => run.stdout).toContain('"msg":"ready"');
  const url = new URL(/"url":"([^"]+)"/.exec(run.stdout)[1]);
  for (const sent of ["", "GET /hea"]) {
    const socket = connect(url.port, url.hostname).on("error", () => {});
    await once(socket, "connect");
    socket.write(sent);
  }
  const holder = await world.context.db.$client.connect();
  onTestFinished(() => holder.release(true));
  await holder.query("begin; lock table streams");
  const answer = fetch(`${url}v1/wallets`, { headers: { authorization: `Bearer ${world.env.API_TOKEN}` } });
  await eventually(() =>
    world.sql("select from pg_locks where not granted and relation = 'streams'::regclass"),
  ).not.toEqual([]);
  const exited = run.kill("SIGINT");
  await eventually(() => run.stdout).toContain("shutting down");
  await holder.query("rollback");
  expect((await answer).status).toBe(200);
  expect(await exited).toMatchObject({ code: 0, stderr: "" });
});
