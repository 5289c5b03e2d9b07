import type { DepositView } from "../../../libs/domain/deposits/view.ts";
import { abbreviate } from "../../../libs/domain/stellar/abbreviate.ts";
import type { ActivityView } from "../../../libs/domain/trades/views.ts";
import type { Context } from "../../../libs/operations/context.ts";
import { Loop } from "../../../libs/platform/loop/loop.ts";
import { type FeedCursor, readFeed } from "../../../libs/store/outbox/feed.ts";
import { say } from "../output.ts";

const PAGE_SIZE = 200;
const IDLE_MS = 500;

function describeDeposit({
  ledger,
  amount,
  asset,
  customer_ref,
  quarantine_reason,
  from,
}: DepositView): string {
  const code = asset === "native" ? "XLM" : asset.split(":")[0];
  const outcome = quarantine_reason ? `(${quarantine_reason})` : `to ${customer_ref}`;
  return `ledger ${ledger}  ${amount.padStart(14)} ${code?.padEnd(7)} from ${from ? abbreviate(from) : "a mint    "} ${outcome}`;
}

function describeTrade({ type, ledger, amount, price, creator, actor }: ActivityView): string {
  const each = price === null ? "" : ` at ${price} stroops${type === "KEY_SOLD" ? " after fees" : ""}`;
  return `ledger ${ledger}  ${String(amount).padStart(14)} ${"keys".padEnd(7)} of   ${abbreviate(creator)} by ${abbreviate(actor)}${each}`;
}

function lineFor(body: string): string | undefined {
  const { type, data } = JSON.parse(body);
  if (type.startsWith("trade.")) return `${type.padEnd(19)}  ${describeTrade(data)}`;
  return type.startsWith("deposit.") ? `${type.padEnd(19)}  ${describeDeposit(data)}` : undefined;
}

/** Prints each event after a cursor of the event feed, as a line for people. */
export function narrate({ db, log }: Context, from: FeedCursor | undefined): Loop {
  let after = from;
  return new Loop("printing events", log, async () => {
    const { bodies, last } = await readFeed(db, after, PAGE_SIZE);
    for (const line of bodies.map(lineFor)) if (line) say(line);
    after = last;
    return bodies.length === PAGE_SIZE ? 0 : IDLE_MS;
  });
}
