import { addAddress, newAddress } from "../../../libs/operations/customers/addresses.ts";
import { account } from "../../../libs/platform/input/fields.ts";
import { parseInput } from "../../../libs/platform/input/refusal.ts";
import { parseJsonFlag } from "../flags.ts";
import { type Format, printRecord } from "../output.ts";
import { asOperator } from "../session.ts";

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
