import { refuseField } from "../../libs/platform/input/refusal.ts";

/** A flag's text as the API would take it, so that both are checked by one schema. */
export const numberOrText = (text: string | undefined): number | string | undefined =>
  text && /^\d+$/.test(text) ? Number(text) : text;

export function parseJsonFlag(name: string, text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    throw refuseField(name, "is not valid JSON");
  }
}

export interface LedgerFlags {
  fromLedger?: string;
  toLedger?: string;
}

export const ledgerRangeIn = (flags: LedgerFlags): object => ({
  from_ledger: numberOrText(flags.fromLedger),
  to_ledger: numberOrText(flags.toLedger),
});
