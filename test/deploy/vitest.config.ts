import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import main, { DEPLOY_TESTS } from "../../vitest.config.ts";

export default defineConfig({
  test: {
    ...main.test,
    root: fileURLToPath(new URL("../..", import.meta.url)),
    include: [DEPLOY_TESTS],
    exclude: [],
    globalSetup: ["test/deploy/install-tools.ts", "test/support/global-setup.ts"],
    testTimeout: 120_000,
    hookTimeout: 300_000,
  },
});
