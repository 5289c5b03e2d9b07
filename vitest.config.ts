import { defineConfig } from "vitest/config";

/** These need tools beyond Node, Postgres and Redis, and have `npm run test:deploy`. */
export const DEPLOY_TESTS = "test/deploy/*.test.ts";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [DEPLOY_TESTS],
    globalSetup: ["test/support/global-setup.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Much of each test is waiting, and importing the product once for each file would cost a minute.
    maxWorkers: 3,
    isolate: false,
    retry: 0,
  },
});
