import { StrKey, xdr } from "@stellar/stellar-sdk/base";
import type { LoggedEvent } from "./event-log.ts";
import { INVALID_PARAMS, RpcError } from "./protocol.ts";

export interface EventFilter {
  type?: string;
  contractIds?: string[];
  topics?: string[][];
}

const MAX_ENTRIES = 5;
const MAX_SEGMENTS = 4;

const withoutTail = (pattern: string[]): string[] =>
  pattern.at(-1) === "**" ? pattern.slice(0, -1) : pattern;

function faultOf({ type, contractIds, topics }: EventFilter): string | undefined {
  if (type && !type.split(",").every((each) => each === "contract" || each === "system")) {
    return "filter type invalid: if set, type must be either 'system' or 'contract'";
  }
  if ((contractIds?.length ?? 0) > MAX_ENTRIES) return "maximum 5 contract IDs per filter";
  if ((topics?.length ?? 0) > MAX_ENTRIES) return "maximum 5 topics per filter";
  for (const [index, contract] of (contractIds ?? []).entries()) {
    if (!StrKey.isValidContract(contract)) return `contract ID ${index + 1} invalid`;
  }
  for (const [index, pattern] of (topics ?? []).entries()) {
    const segments = withoutTail(pattern);
    const invalid = `topic ${index + 1} invalid`;
    if (pattern.length === 0) return `${invalid}: topic must have at least 1 segment`;
    if (segments.length > MAX_SEGMENTS) return `${invalid}: topic cannot have more than 4 segments`;
    const bad = segments.findIndex((segment) => segment !== "*" && !xdr.ScVal.validateXdr(segment, "base64"));
    if (bad >= 0) return `${invalid}: segment ${bad + 1} invalid`;
  }
  return undefined;
}

export function checkFilters(filters: EventFilter[]): void {
  if (filters.length > MAX_ENTRIES) throw new RpcError(INVALID_PARAMS, "maximum 5 filters per request");
  for (const [index, filter] of filters.entries()) {
    const fault = faultOf(filter);
    if (fault) throw new RpcError(INVALID_PARAMS, `filter ${index + 1} invalid: ${fault}`);
  }
}

function matchesPattern(pattern: string[], topics: string[]): boolean {
  const segments = withoutTail(pattern);
  const fits = segments === pattern ? topics.length === segments.length : topics.length >= segments.length;
  return fits && segments.every((segment, index) => segment === "*" || segment === topics[index]);
}

export const matchesFilters = (filters: EventFilter[], event: LoggedEvent): boolean =>
  filters.length === 0 ||
  filters.some(
    ({ type, contractIds, topics }) =>
      (!type || type.includes("contract")) &&
      (!contractIds?.length || contractIds.includes(event.contract)) &&
      (!topics?.length || topics.some((pattern) => matchesPattern(pattern, event.topics))),
  );
