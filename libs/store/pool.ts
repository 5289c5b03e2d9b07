// Invariant: a call waits only while bytes move on its connection or Postgres is seen to work on it.
//
// A fixed timeout cannot tell a dead connection from an index that takes an hour to build. So when a call has
// had no answer for a few seconds, a new connection asks Postgres what it is running. Statements are matched
// by their text, because PgBouncer hides which backend has which.
import type { Socket } from "node:net";
import pg from "pg";
import { rootCause } from "../runtime/errors.ts";
import type { Logger } from "../runtime/logger.ts";

export const APPLICATION_NAME = "landfall";

const MAX_CONNECTIONS = 10;
const CONNECT_TIMEOUT_MS = 10_000;
const SILENCE_TIMEOUT_MS = 5000;
const PROBE_TIMEOUT_MS = 10_000;
const CHECK_INTERVAL_MS = 1000;
const END_TIMEOUT_MS = 2000;

export const isReadOnly = (error: unknown): boolean => rootCause(error).code === "25006";

class WatchedClient extends pg.Client {
  /** The statements that have been given and not yet answered. */
  readonly pending = new Set<string>();
  #bytes = 0;
  #activeAt = performance.now();

  constructor(config?: pg.ClientConfig) {
    super(config);
    this.on("drain", () => this.pending.clear());
    // A client in use reports its loss through its query. Without a listener it would also end the process.
    this.on("error", () => {});
  }

  override query(...args: [string | { text: string }, ...unknown[]]): never {
    this.pending.add(typeof args[0] === "string" ? args[0] : args[0].text);
    return Reflect.apply(super.query, this, args) as never;
  }

  /** A goodbye on a silent connection is never answered, and its socket would keep the process alive. */
  override end(...args: unknown[]): never {
    setTimeout(() => this.connection.stream.destroy(), END_TIMEOUT_MS).unref();
    return Reflect.apply(super.end, this, args) as never;
  }

  /** As good as the interval at which it is called. */
  silentForMs(): number {
    const { bytesRead, bytesWritten } = this.connection.stream as Socket;
    if (bytesRead + bytesWritten !== this.#bytes) this.markActive();
    this.#bytes = bytesRead + bytesWritten;
    return performance.now() - this.#activeAt;
  }

  markActive(): void {
    this.#activeAt = performance.now();
  }

  drop(reason: string): void {
    this.connection.stream.destroy(new Error(`Connection terminated: ${reason}`));
  }
}

/** The starts of the statements that Postgres is working on. It is `busy` if it is there but has no room to say. */
async function probe(config: pg.ClientConfig): Promise<string[] | "busy"> {
  const client = new WatchedClient({ ...config, query_timeout: PROBE_TIMEOUT_MS });
  let isConnected = false;
  try {
    await client.connect();
    isConnected = true;
    // Under a role set for the session, the login's other sessions would be hidden.
    const [, { rows }]: [unknown, pg.QueryResult<{ query: string }>] = await client.query(
      `set local role none; select query from pg_stat_activity
      where datname = current_database() and usename = session_user and pid <> pg_backend_pid()
        and wait_event_type is distinct from 'Client'`,
    );
    return rows.map(({ query }) => query);
  } catch (error) {
    return isConnected || error instanceof pg.DatabaseError ? "busy" : [];
  } finally {
    client.end(() => {});
  }
}

/** A pool that replaces connections which have gone silent, or which lead to a server that is now read-only. */
export class Pool extends pg.Pool {
  readonly #inUse = new Set<WatchedClient>();
  readonly #idle = new Set<WatchedClient>();
  readonly #config: pg.ClientConfig;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    url: string,
    private readonly logger: Logger,
    /** How long a transaction may wait for one lock. 0 is no limit. */
    readonly lockTimeoutMs = 0,
  ) {
    const config = {
      connectionString: url,
      application_name: APPLICATION_NAME,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    };
    super({ ...config, max: MAX_CONNECTIONS, Client: WatchedClient });
    this.#config = config;
    const watched = (client: unknown): WatchedClient => client as WatchedClient;
    this.on("error", (error) => logger.warn({ err: error }, "an idle Postgres connection was lost"));
    this.on("acquire", (client) => {
      this.#idle.delete(watched(client));
      this.#inUse.add(watched(client));
      this.#checkSoon();
    });
    this.on("release", (error, client) => {
      this.#inUse.delete(watched(client));
      if (!error) this.#idle.add(watched(client));
      else if (isReadOnly(error)) this.#dropIdle("Postgres is read-only");
    });
    this.on("remove", (client) => this.#idle.delete(watched(client)));
  }

  /** Whether callers wait for connections that are all held by code which is not using them. */
  get isStarved(): boolean {
    const unused = [...this.#inUse].filter(
      (client) => client.pending.size === 0 && client.silentForMs() > CHECK_INTERVAL_MS,
    );
    return unused.length === MAX_CONNECTIONS;
  }

  #checkSoon(): void {
    this.#timer ??= setTimeout(async () => {
      await this.#dropSilent();
      this.#timer = undefined;
      if (this.#inUse.size > 0) this.#checkSoon();
    }, CHECK_INTERVAL_MS).unref();
  }

  async #dropSilent(): Promise<void> {
    const isSilent = (client: WatchedClient): boolean =>
      client.silentForMs() >= SILENCE_TIMEOUT_MS && client.pending.size > 0;
    const suspects = [...this.#inUse].filter(isSilent);
    if (suspects.length === 0) return;
    const running = await probe(this.#config);
    // The answer to a statement that ended just before the probe may still be on its way.
    await new Promise((resolve) => setTimeout(resolve, CHECK_INTERVAL_MS).unref());
    for (const client of suspects.filter(isSilent)) {
      // Long work is done in transactions. Dropping the rest frees a pooler's slots for the next probe.
      const isAtWork =
        running === "busy"
          ? client.getTransactionStatus() === "T"
          : [...client.pending].some((text) => running.some((start) => text.startsWith(start)));
      if (isAtWork) {
        client.markActive();
        continue;
      }
      this.logger.warn("a Postgres connection has gone silent, and is being replaced");
      client.drop("Postgres did not answer");
      this.#dropIdle("another had gone silent");
    }
  }

  /** They lead the same way, and each would cost a caller the same wait or error. */
  #dropIdle(reason: string): void {
    for (const client of this.#idle) client.drop(reason);
    this.#idle.clear();
  }
}
