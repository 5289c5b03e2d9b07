import { randomUUID } from "node:crypto";
import type { Role } from "../access/roles.ts";
import { needed, type Settings } from "../config/settings.ts";
import { ProcessFindings } from "../health/process-findings.ts";
import { Queues } from "../queues/queues.ts";
import { SourcePool } from "../sources/source-pool.ts";
import { type Database, inTransaction, openDatabase, type Transaction } from "../store/database.ts";
import { SecretBox } from "../webhooks/secrets.ts";
import { type Resolver, TargetGuard } from "../webhooks/target-guard.ts";
import type { Logger } from "./logger.ts";

/** What one process shares among its services. A connection is made when it is first used. */
export class Context {
  readonly instance = randomUUID();
  readonly findings = new ProcessFindings();
  readonly guard: TargetGuard;
  #db: Database | undefined;
  #queues: Queues | undefined;
  #pool: SourcePool | undefined;
  readonly pools: SourcePool[] = [];

  constructor(
    readonly settings: Settings,
    readonly log: Logger,
    resolver?: Resolver,
  ) {
    this.guard = new TargetGuard(settings, resolver);
  }

  get db(): Database {
    this.#db ??= openDatabase(needed(this.settings, "DATABASE_URL"), this.log);
    return this.#db;
  }

  get passphrase(): string {
    return needed(this.settings, "STELLAR_NETWORK");
  }

  get secretBox(): SecretBox {
    return new SecretBox(needed(this.settings, "SECRET_KEY"), this.settings.SECRET_KEY_PREVIOUS);
  }

  get queues(): Queues {
    this.#queues ??= new Queues(needed(this.settings, "REDIS_URL"), this.log);
    return this.#queues;
  }

  get pool(): SourcePool {
    this.#pool ??= this.openPool();
    return this.#pool;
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
    await Promise.all([
      ...this.pools.map((pool) => pool.close()),
      this.#queues?.close(),
      this.#db?.$client.end(),
    ]);
  }
}

/** Someone acting on the system, by the name that the audit trail will show. */
export interface Operator {
  context: Context;
  actor: string;
  role: Role;
}
