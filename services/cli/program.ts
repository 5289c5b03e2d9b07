import { Argument, Command } from "commander";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { printError } from "./output.ts";

/** A command's code is loaded only when it runs, which keeps `--help` quick. */
function lazy<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => Promise<void>>>,
  name: Name,
): (...args: unknown[]) => Promise<void> {
  return async (...args) => (await load())[name](...(args as never[]));
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const printing = (parent: Command, usage: string, description: string): Command =>
  parent.command(usage).description(description).option("--json", "print JSON");

/** For `change`, an option that is left out keeps its value. */
const byDefault = (command: Command, value: string): string =>
  command.name() === "change" ? "" : ` (default: ${value})`;

const withWalletOptions = (command: Command): Command =>
  command
    .option(
      "--asset <asset>",
      `native or CODE:ISSUER; repeat for more${byDefault(command, "native")}`,
      collect,
    )
    .option("--min-amount <asset=amount>", "quarantine smaller deposits as dust; repeatable", collect)
    .option("--start-ledger <ledger>", `a number, earliest or now${byDefault(command, "now")}`)
    .option("--numeric-text-memos", "take a text memo of digits as that customer id");

const withEndpointOptions = (command: Command): Command =>
  command
    .option("--header <name: value>", "send this header too; repeatable, and never shown again", collect)
    .option("--event <type>", "only this type; repeatable", collect)
    .option("--wallet <account>", "only this wallet's deposits")
    .option("--contract <id>", "only this contract's events")
    .option("--creator <address>", "only this creator's trades");

const withRangeOptions = (command: Command): Command =>
  command
    .option("--from-ledger <ledger>", "the first (default: the stream's start)")
    .option("--to-ledger <ledger>", "the last (default: its cursor)");

export const program = new Command("landfall")
  .description("Turns Stellar payments and Soroban contract events into Postgres rows and signed webhooks.")
  .configureOutput({ writeErr: printError });

withWalletOptions(program.command("start"))
  .description("run everything, on private local servers if none are configured")
  .option("--network <network>", "pubnet, testnet or a passphrase (default: a simulated network)")
  .option("--wallet <account>", "watch this wallet if it is not watched yet; repeatable", collect)
  .action(lazy(() => import("./start/start.ts"), "start"));

program
  .command("migrate")
  .description("bring the database's schema up to date")
  .action(lazy(() => import("./commands/migrate.ts"), "migrate"));

program
  .command("run")
  .description("run services on the configured servers")
  .addArgument(new Argument("[service...]", "all when none is named").choices(SERVICE_NAMES))
  .action(lazy(() => import("./commands/run.ts"), "run"));

printing(program, "simulate", "serve a simulated network as Horizon and RPC, on HOST and PORT").action(
  lazy(() => import("./commands/simulate.ts"), "simulate"),
);

printing(program, "status", "show streams, services, queues and what is wrong").action(
  lazy(() => import("./commands/status.ts"), "status"),
);

printing(
  program,
  "redeliver-job [id]",
  "run a job again or send its events again, by job id, TOID or event id",
)
  .option("--failed", "every failed job, dead letter and failed delivery")
  .option("--endpoint <id>", "only to this endpoint; alone, all that it has been sent")
  .option("--since <time>", "events written from this time on")
  .option("--until <time>", "events written before this time")
  .option("--dry-run", "say what would be done")
  .action(lazy(() => import("./commands/redeliver.ts"), "redeliverJob"));

printing(
  program,
  "doctor",
  "check settings, servers, providers and endpoints, and say how to fix each fault",
).action(lazy(() => import("./commands/doctor.ts"), "doctor"));

printing(
  program,
  "restored",
  "after a restore: mark quarantined deposits as possibly settled, and suspend named tokens",
).action(lazy(() => import("./commands/restored.ts"), "restored"));

const deadLetters = program
  .command("dead-letters")
  .description("records that could not be read or that conflict");
printing(deadLetters, "list", "list the open ones").action(
  lazy(() => import("./commands/dead-letters.ts"), "list"),
);
deadLetters
  .command("dismiss <id>")
  .description("close one that needs nothing more")
  .requiredOption("--note <text>", "why, for the audit trail")
  .action(lazy(() => import("./commands/dead-letters.ts"), "dismiss"));

const wallets = program.command("wallets").description("watched accounts");
withWalletOptions(printing(wallets, "add <account>", "watch a wallet"))
  .option("--paused", "add it without reading it yet")
  .action(lazy(() => import("./commands/wallets.ts"), "add"));
withWalletOptions(printing(wallets, "change <account>", "change, pause or resume a wallet"))
  .option("--credit-history", "credit the deposits that an earlier --start-ledger adds")
  .option("--no-numeric-text-memos", "quarantine such memos again")
  .option("--paused", "stop reading it")
  .option("--no-paused", "go on from where it stopped")
  .action(lazy(() => import("./commands/wallets.ts"), "change"));

const withContractOptions = (command: Command): Command =>
  command
    .option("--start-ledger <ledger>", `a number, earliest or now${byDefault(command, "now")}`)
    .option("--mapping <file>", `JSON that says which events mean what${byDefault(command, "creator keys")}`)
    .option("--paused", "do not read it for now");

const contracts = program.command("contracts").description("watched Soroban contracts");
withContractOptions(printing(contracts, "add <id>", "watch a contract")).action(
  lazy(() => import("./commands/contracts.ts"), "add"),
);
withContractOptions(printing(contracts, "change <id>", "change, pause or resume a contract"))
  .option("--no-paused", "go on from where it stopped")
  .action(lazy(() => import("./commands/contracts.ts"), "change"));

printing(program, "rebuild <contract>", "refold activity, holdings and prices from the stored events").action(
  lazy(() => import("./commands/contracts.ts"), "rebuild"),
);

withRangeOptions(
  printing(
    program,
    "replay [address]",
    "read a ledger range of one stream or all again, recording what is missing",
  ),
)
  .option("--dry-run", "only count")
  .action(lazy(() => import("./commands/replay.ts"), "replay"));

withRangeOptions(
  printing(program, "reconcile", "read a wallet's history again and report where the books differ"),
)
  .requiredOption("--wallet <account>", "the wallet")
  .option("--provider <url>", "ask this Horizon or RPC instead of the configured ones")
  .option("--csv", "print CSV")
  .option("--repair", "record what is missing")
  .action(lazy(() => import("./commands/reconcile.ts"), "reconcile"));

withRangeOptions(printing(program, "accept-gap <address>", "stop looking for history that no provider has"))
  .requiredOption("--note <text>", "why, for the audit trail")
  .action(lazy(() => import("./commands/history.ts"), "acceptGap"));

printing(program, "new-epoch", "after a network reset: start every stream over, keeping the old rows")
  .option("--start-ledger <ledger>", "a number, earliest or now (default: earliest)")
  .action(lazy(() => import("./commands/history.ts"), "newEpoch"));

const customers = program.command("customers").description("customers and their deposit addresses");
printing(customers, "add <customer_ref>", "give a customer an address")
  .requiredOption("--wallet <account>", "the wallet")
  .option("--muxed-id <id>", "also the id memo (default: random)")
  .option("--memo-text <text>", "a text memo that means this customer")
  .option("--metadata <json>", "an object that comes back with each deposit")
  .action(lazy(() => import("./commands/customers.ts"), "add"));

printing(customers, "import <file>", "add a CSV file's customers, all or none")
  .requiredOption("--wallet <account>", "the wallet")
  .option(
    "--column <name=use>",
    "read a column as customer_ref, muxed_id, muxed_address, memo_text or metadata, or ignore it; repeatable",
    collect,
  )
  .option("--dry-run", "check the file and say what would change")
  .option("--assign", "credit the quarantined deposits that now match")
  .option("--out <file>", "write the wallet's customers and M addresses here")
  .action(lazy(() => import("./commands/import.ts"), "importFile"));

const deposits = program.command("deposits").description("recorded deposits");
printing(deposits, "assign <id> <customer_ref>", "give a quarantined deposit to a customer")
  .option("--note <text>", "why, for the audit trail")
  .option("--confirm-possibly-settled", "assign it although it may have been settled already")
  .action(lazy(() => import("./commands/deposits.ts"), "assign"));

printing(
  deposits,
  "credit-unaccepted <id> <customer_ref>",
  "credit a deposit in an asset that is not accepted",
)
  .requiredOption("--asset <asset>", "its asset, as CODE:ISSUER, to show that it is meant")
  .requiredOption("--note <text>", "why, for the audit trail")
  .option("--confirm-possibly-settled", "credit it although it may have been settled already")
  .action(lazy(() => import("./commands/deposits.ts"), "assign"));
printing(deposits, "dismiss <id>", "close a quarantined deposit without a credit")
  .requiredOption("--reason <reason>", "spam, refunded or other")
  .option("--note <text>", "more, for the audit trail")
  .action(lazy(() => import("./commands/deposits.ts"), "dismiss"));
printing(deposits, "reopen <id>", "undo a dismissal")
  .requiredOption("--note <text>", "why, for the audit trail")
  .action(lazy(() => import("./commands/deposits.ts"), "reopen"));
printing(deposits, "export", "write deposits, oldest first, and show per-asset totals")
  .option("--wallet <account>", "only this wallet's")
  .option("--since <time>", "from this date or time on")
  .option("--until <time>", "before this date or time")
  .option("--allow-incomplete", "export a period although it has not been read through")
  .option("--format <format>", "csv or jsonl (default: csv)")
  .option("--out <file>", "instead of standard output")
  .action(lazy(() => import("./commands/export.ts"), "exportFile"));

const tokens = program.command("tokens").description("named tokens for people and backends");
printing(tokens, "add <name>", "make a token and show it, once")
  .requiredOption("--role <role>", "read-only, support or admin")
  .action(lazy(() => import("./commands/tokens.ts"), "add"));
printing(tokens, "list", "list tokens").action(lazy(() => import("./commands/tokens.ts"), "list"));
printing(tokens, "keep <name>", "keep a token that a restore suspended").action(
  lazy(() => import("./commands/tokens.ts"), "keep"),
);
printing(tokens, "revoke <name>", "revoke a token").action(
  lazy(() => import("./commands/tokens.ts"), "revoke"),
);

const webhooks = program.command("webhooks").description("endpoints that receive events");
withEndpointOptions(printing(webhooks, "add <url>", "add an endpoint and show its secret, once")).action(
  lazy(() => import("./commands/webhooks.ts"), "add"),
);
printing(webhooks, "list", "list endpoints").action(lazy(() => import("./commands/webhooks.ts"), "list"));
withEndpointOptions(printing(webhooks, "change <id>", "change an endpoint"))
  .option("--url <url>", "send here instead")
  .option("--clear-headers", "send no extra headers")
  .action(lazy(() => import("./commands/webhooks.ts"), "change"));
printing(webhooks, "test <id>", "send a signed endpoint.test and show the answer").action(
  lazy(() => import("./commands/webhooks.ts"), "test"),
);
printing(webhooks, "enable <id>", "clear is_failing and drain the backlog").action(
  lazy(() => import("./commands/webhooks.ts"), "enable"),
);
printing(webhooks, "rotate-secret <id>", "replace the secret, with an overlap")
  .option("--overlap-seconds <n>", "how long the old one also signs (default: a day)")
  .action(lazy(() => import("./commands/webhooks.ts"), "rotate"));
webhooks
  .command("delete <id>")
  .description("delete an endpoint and what it is owed")
  .action(lazy(() => import("./commands/webhooks.ts"), "remove"));
