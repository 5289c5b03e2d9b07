import { currentTest } from "./concurrently.ts";

/** `expect.poll`, with the timeout that a busy machine needs. */
export const eventually = (read, timeout = 20_000) =>
  currentTest().expect.poll(read, { timeout, interval: 20 });
