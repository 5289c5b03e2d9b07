import { addAddress, newAddress } from "../../../libs/admin/addresses.ts";
import { account } from "../../../libs/input/fields.ts";
import { parseInput, refuseField } from "../../../libs/input/refusal.ts";
import { type Format, printRecord } from "../output.ts";
import { asOperator } from "../session.ts";

export function parseJsonFlag(name: string, text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    throw refuseField(name, "is not valid JSON");
  }
}

export async function add(
  customerRef: string,
  flags: Format & { wallet: string; muxedId?: string; memoText?: string; metadata?: string },
): Promise<void> {
  const { wallet, ...input } = parseInput(newAddress.extend({ wallet: account }), {
    wallet: flags.wallet,
    customer_ref: customerRef,
    muxed_id: flags.muxedId,
    memo_text: flags.memoText,
    metadata: parseJsonFlag("--metadata", flags.metadata),
  });
  const { address } = await asOperator([], (operator) => addAddress(operator, wallet, input));
  printRecord(address, flags);
}
