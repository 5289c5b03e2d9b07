import { z } from "zod";
import { type Cause, transition } from "../../domain/deposits/transition.ts";
import { type DepositView, presentDeposit } from "../../domain/deposits/view.ts";
import { trustedThrough } from "../../domain/trust/trust.ts";
import { requireRole } from "../../platform/access/roles.ts";
import * as field from "../../platform/input/fields.ts";
import { type Listing, pageQuery } from "../../platform/input/paging.ts";
import { found, Refusal, refuseField } from "../../platform/input/refusal.ts";
import { randomTag } from "../../platform/loop/clock.ts";
import { audit } from "../../store/access/audit.ts";
import { type Database, inTransaction, type Transaction } from "../../store/db/database.ts";
import { findAddress } from "../../store/deposits/addresses.ts";
import { lockDeposit, type StoredDeposit, saveDeposits } from "../../store/deposits/deposits.ts";
import { requireInstallation } from "../../store/history/installation.ts";
import { emit } from "../../store/outbox/outbox.ts";
import type { Operator } from "../context.ts";
import { requireWallet } from "../wallets/wallets.ts";
import { asDepositId, listMatching } from "./deposits.ts";

export const quarantineQuery = pageQuery.extend({
  wallet: field.account.optional(),
  include_dust: field.flag.optional(),
});

export const assignment = z.strictObject({
  customer_ref: field.customerRef,
  note: field.note.optional().describe("Why, for the audit trail"),
  confirm_possibly_settled: z
    .boolean()
    .optional()
    .describe("Needed for a deposit that is `possibly_settled`"),
});

export const exception = assignment
  .required({ note: true })
  .extend({ asset: field.asset.describe("The deposit's asset, issuer and all, to show that it is meant") });

export const DISMISSAL_REASONS = ["spam", "refunded", "other"] as const;

export const depositDismissal = z.strictObject({
  reason: z.enum(DISMISSAL_REASONS),
  note: field.note.optional(),
});

export const reopening = z.strictObject({ note: field.note.describe("Why, for the audit trail") });

/** What waits for a person, oldest first. */
export async function listQuarantine(
  db: Database,
  query: z.output<typeof quarantineQuery>,
): Promise<Listing<DepositView>> {
  const streamId = query.wallet === undefined ? undefined : (await requireWallet(db, query.wallet)).stream.id;
  return listMatching(
    db,
    [{ streamId, open: query.include_dust ? "with_dust" : "without_dust" }],
    query,
    "oldest",
  );
}

async function lockQuarantined(tx: Transaction, id: string): Promise<StoredDeposit> {
  const deposit = found(await lockDeposit(tx, asDepositId(id)), "deposit");
  if (deposit.quarantineReason === null) throw new Refusal("conflict", "This deposit is not quarantined.");
  if (deposit.status === "reversed") throw new Refusal("conflict", "This deposit has been reversed.");
  return deposit;
}

async function requireAssignable(
  tx: Transaction,
  held: StoredDeposit,
  input: z.output<typeof assignment> & { asset?: string },
): Promise<void> {
  if (held.dismissed)
    throw new Refusal("conflict", "This deposit was dismissed, and may have been refunded. Reopen it first.");
  const { trust, epoch } = await requireInstallation(tx);
  if (held.inDoubt || (held.epoch === epoch && held.ledger > trustedThrough(trust))) {
    throw new Refusal(
      "conflict",
      "This deposit's ledger is in doubt. Try again when `landfall status` no longer says so.",
    );
  }
  if (input.asset === undefined && !(await requireWallet(tx, held.wallet)).assets.includes(held.asset)) {
    throw new Refusal("conflict", `The wallet does not accept the asset ${held.asset}.`);
  }
  if ((input.asset ?? held.asset) !== held.asset)
    throw refuseField("asset", "is not this deposit's asset", "conflict");
  if (held.possiblySettled && !input.confirm_possibly_settled) {
    const why = "must be true: this deposit may have been credited or refunded already";
    throw refuseField("confirm_possibly_settled", why, "conflict");
  }
}

/** Gives a quarantined deposit to a customer, which credits it once it is confirmed. Naming its asset makes an exception for one that is not accepted. */
export async function assignDeposit(
  { context, actor, role }: Operator,
  id: string,
  input: z.output<typeof assignment> & { asset?: string },
): Promise<DepositView> {
  if (input.asset !== undefined) requireRole(role, "admin");
  const { deposit, wakeUp } = await inTransaction(context.db, async (tx) => {
    const held = await lockQuarantined(tx, id);
    await requireAssignable(tx, held, input);
    const customer = await findAddress(tx, held.streamId, { customerRef: input.customer_ref });
    if (!customer) throw refuseField("customer_ref", "is not a customer of this deposit's wallet");

    if (held.credited && customer.customerRef !== held.customerRef)
      throw refuseField(
        "customer_ref",
        `must be ${held.customerRef}, who was credited before its reversal`,
        "conflict",
      );

    const { deposit, events } = transition(held, { type: "assign", customer }, randomTag(context.clock));
    await saveDeposits(tx, [deposit]);
    await audit(tx, actor, input.asset === undefined ? "deposit.assign" : "deposit.credit_unaccepted", id, {
      ...input,
      quarantine_reason: held.quarantineReason,
    });
    return {
      deposit,
      wakeUp: await emit(tx, events),
    };
  });
  context.queues.wakeDispatchers(wakeUp);
  return presentDeposit(deposit);
}

function setDismissed(
  { context, actor }: Operator,
  id: string,
  dismissed: boolean,
  detail: object,
): Promise<DepositView> {
  return inTransaction(context.db, async (tx) => {
    const held = await lockQuarantined(tx, id);
    if (held.dismissed === dismissed)
      throw new Refusal("conflict", `This deposit is ${dismissed ? "already" : "not"} dismissed.`);
    const cause: Cause = { type: dismissed ? "dismiss" : "reopen" };
    const { deposit } = transition(held, cause, randomTag(context.clock));
    await saveDeposits(tx, [deposit]);
    await audit(tx, actor, dismissed ? "deposit.dismiss" : "deposit.reopen", id, detail);
    return presentDeposit(deposit);
  });
}

/** Takes a deposit off the quarantine list without crediting it. */
export const dismissDeposit = (
  operator: Operator,
  id: string,
  input: z.output<typeof depositDismissal>,
): Promise<DepositView> => setDismissed(operator, id, true, input);

export const reopenDeposit = (
  operator: Operator,
  id: string,
  input: z.output<typeof reopening>,
): Promise<DepositView> => setDismissed(operator, id, false, input);
