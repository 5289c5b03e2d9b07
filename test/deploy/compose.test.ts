import { expect, test } from "vitest";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { settingsSchema } from "../../libs/platform/config/settings.ts";
import { COMPOSE_SECRETS, composeConfig } from "./rendered.ts";

const VARIABLES = { ...COMPOSE_SECRETS, STELLAR_NETWORK: "testnet" };

test.each(Object.keys(VARIABLES))("%s has no built-in value", async (name) => {
  const { [name]: _, ...others } = VARIABLES;
  await expect(composeConfig(others)).rejects.toThrow(`required variable ${name} is missing`);
});

test("only the profile adds the simulator, and all that keeps running has a health check", async () => {
  const { services } = await composeConfig(VARIABLES);
  expect(Object.keys(services)).toEqual([...SERVICE_NAMES, "migrate", "postgres", "redis"].sort());
  const all = (await composeConfig(VARIABLES, "--profile", "simulator")).services;
  expect(all).toHaveProperty("simulator");
  expect(Object.keys(all).filter((name) => !all[name].healthcheck)).toEqual(["migrate"]);
});

test("only the API has a port, on loopback, and nothing stands in the way of --scale", async () => {
  const { services } = await composeConfig({ ...VARIABLES, API_PORT: "8080-8083" }, "--profile", "simulator");
  expect(Object.keys(services).filter((name) => services[name].ports)).toEqual(["api"]);
  expect(services.api.ports).toMatchObject([{ host_ip: "127.0.0.1", published: "8080-8083", target: 8080 }]);
  expect(Object.values(services).filter((service) => service.container_name)).toEqual([]);
});

test("Redis is append-only and never evicts", async () => {
  const { services } = await composeConfig(VARIABLES);
  expect(services.redis.command.join(" ")).toMatch("--appendonly yes --maxmemory-policy noeviction");
});

test("every setting in .env is passed on, but for those that Compose decides", async () => {
  const names = Object.keys(settingsSchema.shape);
  const given = Object.fromEntries(names.map((name) => [name, "given"]));
  const { environment } = (await composeConfig({ ...VARIABLES, ...given })).services.api;
  const withheld = names.filter((name) => environment[name] !== "given");
  expect(withheld).toEqual(["DATABASE_URL", "REDIS_URL", "HOST", "PORT"]);
});
