/** The parts of `libs`, each of which may import only those before it. */
const PARTS = ["domain", "platform", "store", "pipeline", "operations"];

const forbid = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    {
      ...forbid("no-cycles-between-folders", { path: "^(libs|app|services)" }, { circular: true }),
      scope: "folder",
    },
    ...PARTS.map((part, index) =>
      forbid(
        `${part}-imports-only-lower-parts`,
        { path: `^libs/${part}/` },
        { path: `^(app|services|libs/(${[...PARTS.slice(index + 1), "dev"].join("|")}))/` },
      ),
    ),
    forbid(
      "domain-has-no-io",
      { path: "^libs/domain/" },
      {
        pathNot: "^libs/domain/|^(node:)?(buffer|crypto)$|node_modules/(zod|lru-cache|@stellar/stellar-sdk)/",
      },
    ),
    forbid(
      "only-the-store-writes-sql",
      { pathNot: "^libs/store/" },
      { path: "node_modules/(drizzle-orm|pg)/" },
    ),
    forbid("nothing-below-imports-a-service", { path: "^(libs|app)/" }, { path: "^services/" }),
    forbid(
      "no-service-imports-another",
      { path: "^services/([^/]+)/", pathNot: "^services/cli/commands/run\\.ts$" },
      { path: "^services/", pathNot: "^services/$1/" },
    ),
    forbid(
      "run-loads-no-dev-code",
      { path: "^services/cli/commands/run\\.ts$" },
      { path: "^libs/dev/", reachable: true },
    ),
    forbid("imports-resolve", {}, { couldNotResolve: true }),
  ],
  options: {
    parser: "swc",
    // TypeScript 7 has no parser to lend, and this one reads no JSX, so the console's pages are not followed.
    // biome.json restricts their imports instead.
    doNotFollow: { path: "node_modules|\\.tsx$" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
