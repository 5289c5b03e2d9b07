import * as fs from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { programCache, scratchFolder } from "../../libs/dev/local-servers/folders.ts";
import { packagePath } from "../../libs/platform/config/package-path.ts";
import { settingsSchema } from "../../libs/platform/config/settings.ts";
import { apiClient } from "../support/api.ts";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";
import { launch, run } from "./tools.ts";

const scratch = scratchFolder();
// Neither a developer's settings nor those of the npm that runs this test may reach the installed copy.
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !(name in settingsSchema.shape) && !/^npm_(config_local_prefix|package_)/.test(name),
  ),
);
let sources: string[];
let tarball: { filename: string; files: { path: string }[] };

// Packing empties dist/, which other tests run, so it is done in a copy.
beforeAll(async () => {
  const cwd = join(scratch, "checkout");
  const listed = await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  sources = listed.split("\0").filter((path) => path && fs.existsSync(packagePath(path)));
  for (const path of sources) fs.cpSync(packagePath(path), join(cwd, path));
  fs.symlinkSync(packagePath("node_modules"), join(cwd, "node_modules"));
  fs.mkdirSync(join(cwd, "dist/libs"), { recursive: true });
  fs.writeFileSync(join(cwd, "dist/libs/source-was-deleted.js"), "");
  const stdout = await run("npm", ["pack", "--json", "--pack-destination", scratch], {
    cwd,
    env: inherited,
  });
  [tarball] = JSON.parse(stdout);
});
afterAll(() => fs.rmSync(scratch, { recursive: true, force: true }));

test("the tarball holds the build of today's sources, the migrations and the console's files, and no more", () => {
  const built = sources
    .filter((path) => /^(app|libs|services)\/.*\.tsx?$/.test(path))
    .map((path) => `dist/${path.replace(/\.tsx?$/, ".js")}`);
  const copied = sources.filter((path) =>
    /^(drizzle\/.*(\.sql|_journal\.json)|services\/api\/console\/static\/.*|package\.json|README\.md|LICENSE)$/.test(
      path,
    ),
  );
  expect(tarball.files.map(({ path }) => path).sort()).toEqual([...built, ...copied].sort());
});

/** The folder of one version's node and npm, installed from conda-forge the first time. */
async function nodeFolder(version) {
  const prefix = join(programCache(), `nodejs-${version}`);
  const channel = ["--override-channels", "-c", "conda-forge"];
  if (!fs.existsSync(join(prefix, "bin/npm")))
    await run("micromamba", ["create", "-qy", "-p", prefix, ...channel, `nodejs=${version}`]);
  return join(prefix, "bin");
}

/** Installs the tarball into an empty folder, and returns a way to start its command there. */
async function install(version) {
  const cwd = fs.mkdtempSync(join(scratch, "installed-"));
  fs.chmodSync(cwd, 0o755);
  const base = { ...inherited, PATH: [await nodeFolder(version), process.env.PATH].join(delimiter) };
  const flags = ["--prefix", cwd, "--prefer-offline", "--no-audit", "--no-fund"];
  await run("npm", ["install", ...flags, join(scratch, tarball.filename)], { cwd, env: base });
  return (args, env) => {
    const command = launch(join(cwd, "node_modules/.bin/landfall"), args, { cwd, env: { ...base, ...env } });
    onTestFinished(() => command.stop("SIGTERM"));
    return command;
  };
}

async function expectConsole(url, token) {
  const headers = { authorization: `Bearer ${token}` };
  const page = await (await fetch(url, { headers })).text();
  const [, href] = /rel="stylesheet" href="([^"]+)"/.exec(page) ?? [];
  const stylesheet = await fetch(url + href, { headers });
  expect(stylesheet.headers.get("content-type")).toContain("text/css");
  expect(await stylesheet.text()).toBe(
    fs.readFileSync(join(scratch, "checkout/services/api/console/static", href), "utf8"),
  );
  expect((await fetch(`${url}/queues`, { headers })).status).toBe(200);
}

for (const version of ["20.20", "24"]) {
  concurrently(`installed outside the checkout, start, migrate and run work on Node ${version}`, async () => {
    const landfall = await install(version);

    const start = landfall(["start"], { PORT: "0" });
    await eventually(() => start.output, 60_000).toContain("deposit.credited");
    await expectConsole(/API +(\S+)\/v1/.exec(start.output)[1], /Token +(\S+)/.exec(start.output)[1]);
    expect(await start.stop("SIGINT")).toBe(0);

    const { env, chain, payment } = await startWorld({ services: [], migrated: false });
    const migrate = landfall(["migrate"], env);
    // Signal 0 sends nothing, so this waits for it to end by itself.
    expect([await migrate.stop(0), migrate.output]).toEqual([0, "The database is up to date.\n"]);

    const services = landfall(["run"], env);
    await eventually(() => services.output, 60_000).toContain('"msg":"ready"');
    const [, url] = /"url":"([^"]+)"/.exec(services.output);
    const api = apiClient(() => url, env.API_TOKEN);
    const account = chain.random.account();
    await api.must("POST", "/v1/wallets", { account, start_ledger: chain.firstLedger });
    chain.close([{ operations: [payment(account)] }]);
    await eventually(() => api.all("/v1/deposits")).toHaveLength(1);
    await expectConsole(url, env.API_TOKEN);
    expect((await api.get("/metrics")).body).toContain(`nodejs_version_info{version="v${version}.`);
    expect(await services.stop("SIGTERM")).toBe(0);
  });
}
