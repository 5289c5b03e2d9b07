import { z } from "zod";
import { isCreditable } from "../deposits/deposit.ts";
import { announceStatus } from "../deposits/events.ts";
import { type DepositView, presentDeposit } from "../deposits/view.ts";
import * as field from "../input/fields.ts";
import { found, Refusal, refuseField } from "../input/refusal.ts";
import type { Operator } from "../runtime/context.ts";
import { findAddress } from "../store/addresses.ts";
import { audit } from "../store/audit.ts";
import { inTransaction } from "../store/database.ts";
import { lockDeposit, updateDeposit } from "../store/deposits.ts";
import { requireInstallation } from "../store/installation.ts";
import { emit } from "../store/outbox.ts";
import { asDepositId } from "./deposits.ts";
import { requireWallet } from "./wallets.ts";

export const assignment = z.strictObject({
  customer_ref: field.customerRef,
  note: field.note.optional().describe("Why, for the audit trail"),
  confirm_possibly_settled: z.boolean().optional().describe("Needed for a deposit from before a restore"),
});

/** Gives a quarantined deposit to a customer, which credits it once it is confirmed. */
export async function assignDeposit(
  { context, actor }: Operator,
  id: string,
  input: z.output<typeof assignment>,
): Promise<DepositView> {
  const { deposit, wakeUp } = await inTransaction(context.db, async (tx) => {
    const held = found(await lockDeposit(tx, asDepositId(id)), "deposit");
    if (held.quarantineReason === null) throw new Refusal("conflict", "This deposit is not quarantined.");
    if (held.status === "reversed") throw new Refusal("conflict", "This deposit has been reversed.");
    const { dispute, epoch } = await requireInstallation(tx);
    if (!held.placed || (dispute && held.epoch === epoch && held.ledger > dispute.after)) {
      throw new Refusal(
        "conflict",
        "This deposit's ledger is in doubt. Try again when `landfall status` no longer says so.",
      );
    }
    if (!(await requireWallet(tx, held.wallet)).assets.includes(held.asset)) {
      throw new Refusal("conflict", `The wallet does not accept the asset ${held.asset}.`);
    }
    if (held.possiblySettled && !input.confirm_possibly_settled) {
      const why = "must be true: the database was restored, and this deposit may have been settled already";
      throw refuseField("confirm_possibly_settled", why, "conflict");
    }
    const customer = await findAddress(tx, held.streamId, { customerRef: input.customer_ref });
    if (!customer) throw refuseField("customer_ref", "is not a customer of this deposit's wallet");

    const changes = {
      customerRef: customer.customerRef,
      attributedBy: "manual",
      suggestedCustomerRef: null,
      quarantineReason: null,
      dismissed: false,
    } as const;
    const deposit = { ...held, ...changes, metadata: customer.metadata, possiblySettled: false };
    const credited = isCreditable(deposit);
    await updateDeposit(tx, id, { ...changes, credited });
    await audit(tx, actor, "deposit.assign", id, { ...input, quarantine_reason: held.quarantineReason });
    return { deposit, wakeUp: await emit(tx, credited ? announceStatus(deposit, held.streamId, false) : []) };
  });
  context.queues.wakeDispatchers(wakeUp);
  return presentDeposit(deposit);
}
