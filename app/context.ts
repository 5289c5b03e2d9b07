import { randomUUID } from "node:crypto";
import type { Context } from "../libs/operations/context.ts";
import { SecretBox } from "../libs/pipeline/deliver/secrets.ts";
import { type Resolver, TargetGuard } from "../libs/pipeline/deliver/target-guard.ts";
import { httpTransport } from "../libs/pipeline/fetch/client/transport.ts";
import { SourcePool } from "../libs/pipeline/fetch/source-pool.ts";
import { needed, type Settings } from "../libs/platform/config/settings.ts";
import { Liveness } from "../libs/platform/findings/liveness.ts";
import { ProcessFindings } from "../libs/platform/findings/process-findings.ts";
import type { Logger } from "../libs/platform/log/logger.ts";
import { SYSTEM_CLOCK } from "../libs/platform/loop/clock.ts";
import { Queues } from "../libs/platform/queues/queues.ts";
import { sharedBucket } from "../libs/platform/queues/shared-bucket.ts";
import { type Database, inTransaction, openDatabase, type Transaction } from "../libs/store/db/database.ts";
import { queuePrefix } from "../libs/store/history/installation.ts";
import { type Store, storeOn } from "../libs/store/store.ts";

/** A caller who has given up cannot be told from one who waits, so neither holds a connection for long. */
const REQUEST_LOCK_TIMEOUT_MS = 5000;

/** The composition root: what one process shares among its services. A connection is made when it is first used. */
export class ProcessContext implements Context {
  readonly instance = randomUUID();
  readonly findings = new ProcessFindings();
  readonly clock = SYSTEM_CLOCK;
  readonly guard: TargetGuard;
  readonly liveness = new Liveness();
  /** One object, so that `forRequests` shares it. */
  private readonly opened: {
    db?: Database;
    requestDb?: Database;
    store?: Store;
    queues?: Queues;
    pool?: SourcePool;
  } = {};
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
  forRequests(): ProcessContext {
    this.opened.requestDb ??= openDatabase(
      needed(this.settings, "DATABASE_URL"),
      this.log,
      REQUEST_LOCK_TIMEOUT_MS,
    );
    const db = this.opened.requestDb;
    return Object.create(this, { db: { value: db }, store: { value: storeOn(db) } });
  }

  /** The same context with providers of its own, which the service may close, and its name in the log. */
  forService(service: string): ProcessContext {
    return Object.create(this, {
      pool: { value: this.openPool() },
      log: { value: this.log.child({ service }) },
    });
  }

  get store(): Store {
    this.opened.store ??= storeOn(this.db);
    return this.opened.store;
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

  openPool(changes: Partial<Settings> = {}): SourcePool {
    const { settings, log, clock } = this;
    const pool = new SourcePool({ ...settings, ...changes }, log, {
      clock,
      connect: () => httpTransport(settings),
      takeShared: settings.REDIS_URL ? sharedBucket(() => this.queues.redis) : undefined,
    });
    this.pools.push(pool);
    return pool;
  }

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
