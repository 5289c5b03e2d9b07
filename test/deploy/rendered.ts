import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, parseAllDocuments } from "yaml";
import { read, run, tool } from "./tools.ts";

export async function kustomize(folder) {
  const text = await run(tool("kustomize"), ["build", folder]);
  return parseAllDocuments(text).map((document) => document.toJS());
}

export const ofKind = (objects, kind) => objects.filter((object) => object.kind === kind);

/** The Compose file as Compose reads it, given these variables in its .env file. */
export async function composeConfig(variables, ...flags) {
  const home = mkdtempSync(join(tmpdir(), "landfall-compose-"));
  const envFile = join(home, ".env");
  const lines = Object.entries(variables).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(envFile, lines.join(""));
  try {
    const args = ["--env-file", envFile, ...flags, "config", "--format", "json"];
    return JSON.parse(await run(tool("docker-compose"), args, { env: { HOME: home } }));
  } finally {
    rmSync(home, { recursive: true });
  }
}

export const COMPOSE_SECRETS = {
  POSTGRES_PASSWORD: "postgres-password",
  REDIS_PASSWORD: "redis-password",
  API_TOKEN: "the-api-token-of-this-test-installation",
  SECRET_KEY: "the-secret-key-of-this-test-installation",
};

export const alertRules = parse(read("monitoring/alerts.yml")).groups.flatMap(({ rules }) => rules);

export const dashboardQueries = JSON.parse(read("monitoring/dashboard.json")).panels.flatMap(({ targets }) =>
  targets.map(({ expr }) => expr.replaceAll("$__rate_interval", "5m")),
);
