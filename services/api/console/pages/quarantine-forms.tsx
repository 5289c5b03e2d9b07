import type { VNode } from "preact";
import type { DepositView } from "../../../../libs/domain/deposits/view.ts";
import {
  assignDeposit,
  assignment,
  DISMISSAL_REASONS,
  depositDismissal,
  dismissDeposit,
  exception,
  reopenDeposit,
  reopening,
} from "../../../../libs/operations/deposits/quarantine.ts";
import { parseInput } from "../../../../libs/platform/input/refusal.ts";
import { Confirmation, Field, Form, useMay } from "../parts/forms.tsx";
import { Card } from "../parts/layout.tsx";
import { Asset } from "../parts/values.tsx";
import type { Act, Fields } from "../screen.ts";

const withFlag = ({ confirm_possibly_settled, ...fields }: Fields): object => ({
  ...fields,
  ...(confirm_possibly_settled === "true" && { confirm_possibly_settled: true }),
});

const assign: Act = {
  name: "assign",
  role: "support",
  done: "The deposit is assigned.",
  perform: (operator, fields, { id = "" }) =>
    assignDeposit(operator, id, parseInput(assignment, withFlag(fields))),
};

const creditUnaccepted: Act = {
  name: "credit-unaccepted",
  role: "admin",
  done: "The deposit is assigned as an exception. The wallet still does not accept its asset.",
  perform: (operator, fields, { id = "" }) =>
    assignDeposit(operator, id, parseInput(exception, withFlag(fields))),
};

const dismiss: Act = {
  name: "dismiss",
  role: "support",
  done: "The deposit is dismissed.",
  perform: (operator, fields, { id = "" }) =>
    dismissDeposit(operator, id, parseInput(depositDismissal, fields)),
};

const reopen: Act = {
  name: "reopen",
  role: "support",
  done: "The deposit is back in quarantine.",
  perform: (operator, fields, { id = "" }) => reopenDeposit(operator, id, parseInput(reopening, fields)),
};

export const QUARANTINE_ACTS = [assign, creditUnaccepted, dismiss, reopen];

const Assignee = ({ deposit }: { deposit: DepositView }): VNode => (
  <>
    <Field name="customer_ref" value={deposit.customer_ref ?? deposit.suggested_customer_ref} required />
    {deposit.possibly_settled && (
      <Confirmation name="confirm_possibly_settled" value="true">
        This may have been settled already. I have checked that it was not credited or refunded before.
      </Confirmation>
    )}
  </>
);

const Exception = ({ deposit, accepted }: { deposit: DepositView; accepted: string[] }): VNode => (
  <Card title="Credit an asset that is not accepted">
    <p>Anyone can issue an asset under any code. This wallet accepts only:</p>
    <ul class="assets">
      {accepted.map((asset) => (
        <li>
          <Asset asset={asset} whole />
        </li>
      ))}
    </ul>
    {!useMay(creditUnaccepted) && <p class="muted">Only an admin can make an exception.</p>}
    <Form act={creditUnaccepted} submit="Credit anyway" look="danger">
      <Assignee deposit={deposit} />
      <Field name="note" required />
      <Confirmation name="asset" value={deposit.asset}>
        I mean to credit <Asset asset={deposit.asset} whole />
      </Confirmation>
    </Form>
  </Card>
);

/** What this operator can do with a quarantined deposit. `accepted` is the wallet's assets as they are now. */
export function QuarantineForms({
  deposit,
  accepted,
}: {
  deposit: DepositView;
  accepted: string[];
}): VNode | null {
  if (!useMay(dismiss) || deposit.quarantine_reason === null || deposit.status === "reversed") return null;
  if (deposit.dismissed) {
    return (
      <Card title="Put back in quarantine">
        <Form act={reopen} submit="Reopen" look="quiet">
          <Field name="note" required />
        </Form>
      </Card>
    );
  }
  return (
    <div class="columns">
      {accepted.includes(deposit.asset) ? (
        <Card title="Credit to a customer">
          <Form act={assign} submit="Assign">
            <Assignee deposit={deposit} />
            <Field name="note" />
          </Form>
        </Card>
      ) : (
        <Exception deposit={deposit} accepted={accepted} />
      )}
      <Card title="Close without a credit">
        <Form act={dismiss} submit="Dismiss" look="quiet">
          <Field name="reason" options={DISMISSAL_REASONS} required />
          <Field name="note" />
        </Form>
      </Card>
    </div>
  );
}
