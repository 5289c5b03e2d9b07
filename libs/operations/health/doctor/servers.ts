import { describeError } from "../../../platform/log/errors.ts";
import { openRedis } from "../../../platform/queues/redis.ts";
import { schemaError } from "../../../store/db/migrations.ts";
import { describeServer } from "../../../store/db/server.ts";
import { readInstallation } from "../../../store/history/installation.ts";
import type { Context } from "../../context.ts";
import { type Check, connectionFix, fault, ok, warning } from "./check.ts";

const CONNECT_TIMEOUT_MS = 5000;

export async function checkPostgres({ db, settings }: Context): Promise<Check[]> {
  const subject = "Postgres";
  try {
    const server = await describeServer(db);
    const schema = await schemaError(db);
    const bound = schema ? undefined : (await readInstallation(db))?.passphrase;
    const found = [
      server.major < 15 && fault(subject, `is version ${server.major}`, "Upgrade it to 15 or later."),
      server.encoding !== "UTF8" &&
        fault(subject, `stores text as ${server.encoding}`, "Use a database created with ENCODING 'UTF8'."),
      server.readOnly && fault(subject, "is read-only", "Point DATABASE_URL at a primary that takes writes."),
      !server.durable &&
        warning(subject, "can forget commits in a crash", "Set fsync and synchronous_commit to on."),
      schema && fault(subject, "has another schema than this version needs", schema),
      bound &&
        bound !== (settings.STELLAR_NETWORK ?? bound) &&
        fault(subject, `holds the network "${bound}"`, "Correct STELLAR_NETWORK, or use another database."),
    ].flatMap((check) => check || []);
    return found.length > 0 ? found : [ok(subject, `version ${server.major}, migrated`)];
  } catch (error) {
    return [fault(subject, describeError(error), connectionFix(describeError(error), "DATABASE_URL"))];
  }
}

export async function checkRedis(url: string): Promise<Check[]> {
  const subject = "Redis";
  const redis = openRedis(url, {
    lazyConnect: true,
    enableReadyCheck: false,
    retryStrategy: () => null,
    connectTimeout: CONNECT_TIMEOUT_MS,
    commandTimeout: CONNECT_TIMEOUT_MS,
  });
  // The reason comes as an event. The rejection says only that the connection closed.
  let cause: unknown;
  redis.on("error", (error) => {
    cause ??= error;
  });
  try {
    await redis.connect();
    const info = await redis.info();
    // A database that cannot be selected is only an event too, and ioredis goes on in database 0.
    if (cause) throw cause;
    const setting = (name: string): string => new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1] ?? "";
    const [version, policy] = [setting("redis_version"), setting("maxmemory_policy")];
    const found = [
      Number.parseInt(version, 10) < 7 &&
        fault(subject, `is version ${version}`, "Upgrade it to 7 or later."),
      policy !== "noeviction" &&
        fault(
          subject,
          `evicts keys under its maxmemory-policy, ${policy}, which breaks queues`,
          "Set maxmemory-policy to noeviction.",
        ),
      setting("role") !== "master" && fault(subject, "is a replica", "Point REDIS_URL at the primary."),
      Number(setting("maxmemory")) > 0 &&
        Number(setting("used_memory")) > Number(setting("maxmemory")) &&
        fault(subject, "is full", "Raise its maxmemory, or remove other programs' data."),
      setting("cluster_enabled") === "1" && fault(subject, "is a cluster", "Use a single primary."),
    ].flatMap((check) => check || []);
    return found.length > 0 ? found : [ok(subject, `version ${version}, no eviction`)];
  } catch (error) {
    const detail = describeError(cause ?? error);
    return [fault(subject, detail, connectionFix(detail, "REDIS_URL"))];
  } finally {
    redis.disconnect();
  }
}
