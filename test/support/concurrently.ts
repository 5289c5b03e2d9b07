import { AsyncLocalStorage } from "node:async_hooks";
import * as vitest from "vitest";

const running = new AsyncLocalStorage<vitest.TestContext>();

/** Vitest's global hooks belong to whichever test began last, so overlapping tests need their own. */
export const currentTest = () => running.getStore() ?? vitest;

export const onTestFinished = (cleanUp) => currentTest().onTestFinished(cleanUp);

/** `test.concurrent`, for a test that uses this harness. */
export const concurrently = (name, body) =>
  vitest.test.concurrent(name, (context) => running.run(context, body));
