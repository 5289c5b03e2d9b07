import {
  addWallet,
  changeWallet,
  newWallet,
  walletChanges,
} from "../../../libs/operations/wallets/wallets.ts";
import { parseInput, refuseField } from "../../../libs/platform/input/refusal.ts";
import { numberOrText } from "../flags.ts";
import { type Format, printRecord } from "../output.ts";
import { asOperator } from "../session.ts";

export interface WalletFlags extends Format {
  asset?: string[];
  minAmount?: string[];
  startLedger?: string;
  numericTextMemos?: boolean;
  creditHistory?: boolean;
  paused?: boolean;
}

function pair(text: string): string[] {
  if (!text.includes("=")) throw refuseField("--min-amount", "must be ASSET=AMOUNT, such as native=0.01");
  return text.split(/=(.*)/, 2);
}

export const walletInput = (account: string, flags: WalletFlags): object => ({
  account,
  assets: flags.asset,
  min_amounts: flags.minAmount && Object.fromEntries(flags.minAmount.map(pair)),
  start_ledger: numberOrText(flags.startLedger),
  numeric_text_memos: flags.numericTextMemos,
  paused: flags.paused,
});

export async function add(account: string, flags: WalletFlags): Promise<void> {
  const input = parseInput(newWallet, walletInput(account, flags));
  printRecord(await asOperator(["STELLAR_NETWORK"], (operator) => addWallet(operator, input)), flags);
}

export async function change(account: string, flags: WalletFlags): Promise<void> {
  const input = parseInput(walletChanges, {
    ...walletInput(account, flags),
    credit_history: flags.creditHistory,
  });
  printRecord(
    await asOperator(["STELLAR_NETWORK"], (operator) => changeWallet(operator, account, input)),
    flags,
  );
}
