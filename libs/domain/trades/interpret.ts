import { ADDRESS } from "../stellar/patterns.ts";
import type { Json } from "../stellar/scval.ts";
import { Unreadable, unreadable } from "../stellar/unreadable.ts";
import type { Activity } from "./activity.ts";
import { type ContractEvent, topicText } from "./contract-event.ts";
import type { Mapping, Rule } from "./mapping.ts";

type Scope = { contract: string; topics: Json[]; data: Json };
type Read<Value> = (scope: Scope) => Value;

function valueAt(path: string): Read<Json | undefined> {
  const steps = path.split(".");
  return (scope) => {
    let value: Json | undefined = scope;
    for (const step of steps) {
      if (typeof value !== "object" || value === null || !Object.hasOwn(value, step)) return undefined;
      value = (value as Record<string, Json>)[step];
    }
    return value;
  };
}

function addressAt(path: string): Read<string> {
  const read = valueAt(path);
  return (scope) => {
    const value = read(scope);
    return typeof value === "string" && ADDRESS.test(value) ? value : unreadable(path, value);
  };
}

function integerAt(path: string | number | undefined): Read<bigint | null> {
  if (typeof path !== "string") return () => (path === undefined ? null : BigInt(path));
  const read = valueAt(path);
  return (scope) => {
    const value = read(scope);
    const isCount =
      typeof value === "number" ? value >= 0 : typeof value === "string" && /^\d{1,78}$/.test(value);
    return isCount ? BigInt(value as string) : unreadable(path, value);
  };
}

function compile(rule: Rule): Read<Activity> {
  const [creator, actor] = [addressAt(rule.creator), addressAt(rule.actor ?? rule.creator)];
  const recipient = rule.recipient === undefined ? () => null : addressAt(rule.recipient);
  const [amount, price, total, fee, guard] = [
    integerAt(rule.amount),
    integerAt(rule.price),
    integerAt(rule.total),
    integerAt(rule.fee),
    integerAt(rule.has_integer),
  ];
  return (scope) => {
    guard(scope);
    const [keys, paid] = [amount(scope), total(scope)];
    return {
      type: rule.type,
      creator: creator(scope),
      actor: actor(scope),
      recipient: recipient(scope),
      amount: keys,
      price: paid !== null && keys ? paid / keys : price(scope),
      feePaid: fee(scope),
    };
  };
}

export interface Interpretation {
  activity: Activity | null;
  fault: string | null;
}

/** An event that no rule names means nothing for keys. One that a rule names but does not fit is unreadable. */
export function interpreter(
  mapping: Mapping,
  contract: string,
): (event: Pick<ContractEvent, "topics" | "value">) => Interpretation {
  const rules = mapping.events.map((rule) => ({ pattern: rule.topics, read: compile(rule) }));
  return ({ topics, value }) => {
    let fault: string | null = null;
    for (const { pattern, read } of rules) {
      if (
        !topics ||
        !pattern.every((topic, at) => (topic === "*" ? at < topics.length : topic === topicText(topics[at])))
      )
        continue;
      try {
        return { activity: read({ contract, topics, data: value }), fault: null };
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        fault ??= `it does not fit the mapping: ${error.message}`;
      }
    }
    return { activity: null, fault };
  };
}
