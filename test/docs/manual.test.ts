import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { depositView } from "../../libs/domain/deposits/view.ts";
import { packagePath } from "../../libs/platform/config/package-path.ts";
import { settingsSchema } from "../../libs/platform/config/settings.ts";
import { program } from "../../services/cli/program.ts";
import { startWorld } from "../support/world.ts";

const read = (page) => readFileSync(packagePath(page), "utf8");
const proseOf = (page) => read(page).replace(/```.*?```/gs, "");
const captured = (text, pattern) => [...text.matchAll(pattern)].map(([, first]) => first);

const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  "CHANGELOG.md",
  ...readdirSync(packagePath("docs")).map((name) => `docs/${name}`),
].filter((page) => page.endsWith(".md"));

test("the settings table is the schema's", async () => {
  const rows = Object.entries(settingsSchema.shape).map(([name, { def, description }]) => {
    expect(description, name).toBeTruthy();
    const fallback = "defaultValue" in def && def.defaultValue;
    return `| \`${name}\` | ${fallback ? `\`${fallback}\`` : "none"} | ${description} |`;
  });
  const table = ["| Variable | Default | Meaning |", "|---|---|---|", ...rows].join("\n");
  const page = "docs/configuration.md";
  const marked = /(<!-- settings:.*?-->).*(<!-- end of settings -->)/s;
  expect(read(page)).toMatch(marked);
  // The page is its own snapshot, so `vitest -u` rewrites the table and keeps the rest.
  await expect(
    read(page).replace(marked, (_, opening, closing) => [opening, table, closing].join("\n\n")),
  ).toMatchFileSnapshot(packagePath(page));
});

test("the table of routes is the OpenAPI document's", async () => {
  const { api } = await startWorld({ services: ["api"] });
  const { paths } = await api.must("GET", "/openapi.json");
  const served = Object.keys(paths).flatMap((path) =>
    Object.keys(paths[path]).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(captured(read("docs/api.md"), /^\| `([A-Z]+ \/\S*)` \|/gm).sort()).toEqual(served.sort());
});

test("the table of commands is the CLI's", () => {
  const commandsOf = (command) =>
    command.commands.length === 0
      ? [command.name()]
      : command.commands.flatMap(commandsOf).map((rest) => `${command.name()} ${rest}`);
  const listed = captured(read("docs/configuration.md"), /^\| `(landfall(?: [a-z][a-z-]*)+)/gm);
  expect(listed.sort()).toEqual(commandsOf(program).sort());
});

test("the table of a deposit's fields is the API's", () => {
  const [section] = captured(read("docs/api.md"), /^## Deposits$(.*?)^## /gms);
  const listed = captured(captured(section, /^\|(.*?)\|/gm).join(), /`(\w+)`/g);
  expect(listed.sort()).toEqual(Object.keys(depositView.shape).sort());
});

test("relative links lead to a file, and to a heading where they name one", () => {
  const anchorsOf = (page) =>
    captured(proseOf(page), /^#+ (.*)$/gm).map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const links = PAGES.flatMap((page) =>
    captured(proseOf(page), /\]\((?!\w+:)([^)\s]+)\)/g).map((link) => ({ page, link })),
  );
  const broken = links.filter(({ page, link }) => {
    const [path, anchor] = link.split("#");
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(packagePath(target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(links).toContainEqual({ page: "README.md", link: "docs/api.md" });
  expect(broken).toEqual([]);
});
