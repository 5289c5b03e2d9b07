import { expect } from "vitest";

/** `expect.poll`, with the patience that a busy machine needs. */
export const eventually = (read, timeout = 20_000) => expect.poll(read, { timeout, interval: 20 });
