import { rm } from "node:fs/promises";
import type { TestProject } from "vitest/node";
import { scratchFolder } from "../../libs/dev/local-servers/folders.ts";
import { type LocalServer, startPostgres, startRedis } from "../../libs/dev/local-servers/servers.ts";
import { prepareTemplate } from "./template.ts";

declare module "vitest" {
  interface ProvidedContext {
    postgresUrl: string;
    redisUrl: string;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const folder = scratchFolder();
  const servers: LocalServer[] = [];

  async function teardown(): Promise<void> {
    // The data is about to be removed, so a closing checkpoint would be wasted time.
    await Promise.all(servers.map((server) => server.kill()));
    await rm(folder, { recursive: true, force: true });
  }

  try {
    for (const [key, start] of [
      ["postgresUrl", startPostgres],
      ["redisUrl", startRedis],
    ] as const) {
      const server = await start(folder);
      servers.push(server);
      project.provide(key, server.url);
      if (key === "postgresUrl") await prepareTemplate(server.url);
    }
  } catch (error) {
    await teardown();
    throw error;
  }
  return teardown;
}
