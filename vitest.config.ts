import { defineConfig } from "vitest/config";

/** These need tools beyond Node, Postgres and Redis, and have `npm run test:deploy`. */
export const DEPLOY_TESTS = "test/deploy/{alerts,compose,kubernetes,services}.test.ts";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [DEPLOY_TESTS],
    globalSetup: ["test/support/global-setup.ts"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
    retry: 0,
  },
});
