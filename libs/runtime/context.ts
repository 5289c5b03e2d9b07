import { randomUUID } from "node:crypto";
import type { Role } from "../access/roles.ts";
import { needed, type Settings } from "../config/settings.ts";
import { ProcessFindings } from "../health/process-findings.ts";
import { Queues } from "../queues/queues.ts";
import { SourcePool } from "../sources/source-pool.ts";
import { type Database, inTransaction, openDatabase, type Transaction } from "../store/database.ts";
import { queuePrefix } from "../store/installation.ts";
import { SecretBox } from "../webhooks/secrets.ts";
import { type Resolver, TargetGuard } from "../webhooks/target-guard.ts";
import { Liveness } from "./liveness.ts";
import type { Logger } from "./logger.ts";

/** A caller who has given up cannot be told from one who waits, so neither holds a connection for long. */
const REQUEST_LOCK_TIMEOUT_MS = 5000;

/** What one process shares among its services. A connection is made when it is first used. */
export class Context {
  readonly instance = randomUUID();
  readonly findings = new ProcessFindings();
  readonly guard: TargetGuard;
  readonly liveness = new Liveness();
  /** One object, so that `forRequests` shares it. */
  private readonly opened: { db?: Database; requestDb?: Database; queues?: Queues; pool?: SourcePool } = {};
  readonly pools: SourcePool[] = [];

  constructor(
    readonly settings: Settings,
    readonly log: Logger,
    resolver?: Resolver,
  ) {
    this.guard = new TargetGuard(settings, resolver);
  }

  get db(): Database {
    this.opened.db ??= openDatabase(needed(this.settings, "DATABASE_URL"), this.log);
    return this.opened.db;
  }

  /** The same context with Postgres connections of its own, so that requests cannot take those that ingest needs. */
  forRequests(): Context {
    this.opened.requestDb ??= openDatabase(
      needed(this.settings, "DATABASE_URL"),
      this.log,
      REQUEST_LOCK_TIMEOUT_MS,
    );
    return Object.create(this, { db: { value: this.opened.requestDb } });
  }

  get passphrase(): string {
    return needed(this.settings, "STELLAR_NETWORK");
  }

  get secretBox(): SecretBox {
    return new SecretBox(needed(this.settings, "SECRET_KEY"), this.settings.SECRET_KEY_PREVIOUS);
  }

  get queues(): Queues {
    const { settings, log } = this;
    this.opened.queues ??= new Queues(needed(settings, "REDIS_URL"), log, () =>
      queuePrefix(this.db, settings),
    );
    return this.opened.queues;
  }

  get pool(): SourcePool {
    this.opened.pool ??= this.openPool();
    return this.opened.pool;
  }

  /** Providers with a state of their own, which their user may close early. The request budget is shared all the same. */
  openPool(changes: Partial<Settings> = {}): SourcePool {
    const redis = (): Queues["redis"] | undefined =>
      this.settings.REDIS_URL ? this.queues.redis : undefined;
    const pool = new SourcePool({ ...this.settings, ...changes }, this.log, redis);
    this.pools.push(pool);
    return pool;
  }

  /** Runs a transaction that changes streams, and has the pollers notice at once. */
  async changeStreams<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    const result = await inTransaction(this.db, work);
    if (this.settings.REDIS_URL) this.queues.wakePollers();
    return result;
  }

  async close(): Promise<void> {
    const { opened } = this;
    // The queues go first, since a last wake-up may need their prefix from Postgres.
    await Promise.all([...this.pools.map((pool) => pool.close()), opened.queues?.close()]);
    await Promise.all([opened.db?.$client.end(), opened.requestDb?.$client.end()]);
  }
}

/** Someone acting on the system, by the name that the audit trail will show. */
export interface Operator {
  context: Context;
  actor: string;
  role: Role;
}
