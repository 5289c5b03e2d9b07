import { UnrecoverableError, Worker } from "bullmq";
import { startReceiver } from "../support/receiver.ts";
import { eventually, startWorld, WITHOUT_VERIFIER } from "../support/world.ts";

/** A world with a wallet, a customer whom `pay` pays, and an endpoint. */
export async function startShop(options = {}) {
  const world = await startWorld({ services: WITHOUT_VERIFIER, ...options });
  const wallet = await world.addWallet();
  await world.addCustomer(wallet, "ann", { muxed_id: "7" });
  const receiver = await startReceiver(world);
  return {
    world,
    wallet,
    receiver,
    pay: () => world.pay(wallet, { muxedId: 7n }),
    /** Waits until all is recorded and delivered, and returns the ids received since the last call. */
    async delivered() {
      await world.caughtUp(wallet);
      await eventually(() => world.sql("select from deliveries")).toEqual([]);
      return receiver.requests
        .splice(0)
        .map(({ event }) => event.id)
        .sort();
    },
  };
}

/** A queue's jobs as Bull Board shows them. */
export async function boardJobs(world, queue, status) {
  const query = `activeQueue=${queue}&status=${status}&jobsPerPage=100`;
  const { queues } = await world.api.must("GET", `/queues/api/queues?${query}`);
  return queues.find(({ name }) => name === queue).jobs;
}

/** Fails the next job on a queue for good, as a worker does once its attempts are used up. */
export async function failNextJob(world, queue) {
  const worker = new Worker(queue, null, {
    connection: { url: world.env.REDIS_URL },
    prefix: world.context.queues.prefix,
  });
  const job = await worker.getNextJob("test");
  await job.moveToFailed(new UnrecoverableError("the disk was full"), "test", false);
  await worker.close();
  return job.id;
}
