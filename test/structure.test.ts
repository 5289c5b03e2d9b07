import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const sourcesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => join(folder, name));

/** Project files by their path from the root, and packages by their name. */
const importsOf = (file) =>
  [...readFileSync(file, "utf8").matchAll(/(?:\bfrom |\bimport\(|^import )"([^"]+)"/gm)].map(([, name]) =>
    name.startsWith(".") ? join(dirname(file), name) : name,
  );

const isProjectFile = (name) => /^(libs|services)\//.test(name);

function reachedFrom(files) {
  const reached = new Set(files);
  for (const file of reached) if (isProjectFile(file)) for (const name of importsOf(file)) reached.add(name);
  return [...reached];
}

const edgesIn = (folder) => sourcesIn(folder).flatMap((file) => importsOf(file).map((name) => [file, name]));
const serviceOf = (path) => /^services\/([^/]+)/.exec(path)?.[1];

const RULES = ["libs/deposits", "libs/trades", "libs/streams", "libs/stellar", "libs/access"];
const PURE_PACKAGES = ["@stellar/stellar-sdk/base", "node:buffer", "node:crypto", "zod"];

test("no service imports another, except that the CLI starts them", () => {
  const crossings = edgesIn("services").filter(
    ([file, name]) => serviceOf(name) && serviceOf(name) !== serviceOf(file),
  );
  const starts = readdirSync("services")
    .filter((name) => name !== "cli")
    .map((name) => ["services/cli/commands/run.ts", `services/${name}/service.ts`]);
  expect(crossings.sort()).toEqual(starts.sort());
});

test("no library imports a service", () => {
  expect(edgesIn("libs").filter(([, name]) => serviceOf(name))).toEqual([]);
});

test("rules reach no I/O, however indirectly", () => {
  const packages = reachedFrom(RULES.flatMap(sourcesIn)).filter((name) => !isProjectFile(name));
  expect(packages.sort()).toEqual(PURE_PACKAGES);
});

test("no running service reaches the simulator or the private servers", () => {
  const reached = reachedFrom(["services/cli/commands/run.ts"]);
  expect(reached).toContain("libs/polling/poller.ts");
  expect(reached.filter((name) => /^libs\/(simulator|local-servers)\//.test(name))).toEqual([]);
});

test("only the store writes SQL", () => {
  const users = [...edgesIn("libs"), ...edgesIn("services")].filter(([, name]) =>
    /^(drizzle-orm|pg)\b/.test(name),
  );
  expect(new Set(users.map(([file]) => dirname(file)))).toEqual(new Set(["libs/store", "libs/store/schema"]));
});

test("no stage of the pipeline imports one that is built on it", () => {
  const stages = ["sources", "queues", "pipeline", "history", "polling", "admin"];
  const stageOf = (path) => stages.indexOf(path.split("/")[1]);
  const edges = stages.flatMap((stage) => edgesIn(`libs/${stage}`));
  expect(edges.filter(([file, name]) => isProjectFile(name) && stageOf(name) > stageOf(file))).toEqual([]);
});
