import type { VNode } from "preact";
import type { QuarantineReason } from "../../../../libs/domain/deposits/deposit.ts";
import { type Story, storyOf } from "../../../../libs/operations/deposits/story.ts";
import { redeliver, redelivery } from "../../../../libs/operations/repair/redeliver.ts";
import { getWallet } from "../../../../libs/operations/wallets/wallets.ts";
import { parseInput, Refusal } from "../../../../libs/platform/input/refusal.ts";
import { AttemptTable, EndpointLink } from "../parts/attempts.tsx";
import { DepositState, Memo } from "../parts/deposits.tsx";
import { Form } from "../parts/forms.tsx";
import { Card, Facts } from "../parts/layout.tsx";
import { Table } from "../parts/table.tsx";
import { Asset, Code, count, decimal, Json, Text, Time, words } from "../parts/values.tsx";
import type { Act, Screen } from "../screen.ts";
import { QUARANTINE_ACTS, QuarantineForms } from "./quarantine-forms.tsx";

const MAX_OWED = 10;

const RULES: Record<NonNullable<Story["attributed_by"]>, string> = {
  muxed_id: "The id in the M address",
  memo_id: "Its id memo",
  memo_text: "A text memo registered for the customer",
  numeric_text_memo: "A text memo that spells the customer's id",
  manual: "A person, by hand",
};

const REASONS: Record<QuarantineReason, string> = {
  before_start: "It is from before the wallet's first start, so another system may have credited it.",
  possibly_settled:
    "It may have been settled by hand: it was a dismissed dead letter, in an accepted gap, or unmatched before a restore.",
  asset_not_accepted: "The wallet did not accept this asset when it arrived.",
  below_minimum: "The amount is below the wallet's minimum.",
  self_payment: "The wallet sent it to itself.",
  no_memo: "It has neither a muxed id nor a memo.",
  unknown_customer: "Its muxed id or memo matched no customer.",
};

const sendAgain: Act = {
  name: "redeliver",
  role: "support",
  done: "The event will be sent again, with the same id. A failing endpoint gets it once it is enabled.",
  async perform(operator, { id }) {
    const { endpoints } = await redeliver(operator, parseInput(redelivery, { id }));
    if (endpoints.length === 0) throw new Refusal("conflict", "No endpoint takes this event.");
  },
};

const Attribution = ({ story: { deposit, attributed_by, in_doubt } }: { story: Story }): VNode => (
  <Card title="Attribution">
    <Facts
      of={{
        "Held because": deposit.quarantine_reason && REASONS[deposit.quarantine_reason],
        "In doubt": in_doubt && "Its ledger was replaced, and it has not been found again yet.",
        Customer: deposit.customer_ref && <Text>{deposit.customer_ref}</Text>,
        "Matched by": attributed_by && RULES[attributed_by],
        Suggested: deposit.suggested_customer_ref && <Text>{deposit.suggested_customer_ref}</Text>,
        "Muxed id": deposit.muxed_id,
        Memo: deposit.memo === null ? "none" : <Memo deposit={deposit} />,
        "Memo in base64": deposit.memo_bytes && <Code>{deposit.memo_bytes}</Code>,
        Metadata: deposit.metadata && <Json value={deposit.metadata} />,
      }}
    />
  </Card>
);

const Payment = ({ story: { deposit, provider, recorded_at } }: { story: Story }): VNode => (
  <Card title="Payment">
    <Facts
      of={{
        From: deposit.from ? <Code>{deposit.from}</Code> : "Minted",
        To: <Code>{deposit.wallet}</Code>,
        Transaction: <Code>{deposit.tx_hash}</Code>,
        "Fee bump": deposit.outer_tx_hash && <Code>{deposit.outer_tx_hash}</Code>,
        TOID: <Code>{deposit.operation_id}</Code>,
        Ledger: (
          <>
            {deposit.ledger}, {deposit.status}, closed <Time at={deposit.ledger_closed_at} /> UTC
          </>
        ),
        Recorded: (
          <>
            <Time at={recorded_at} /> UTC
          </>
        ),
        Provider: <Text>{provider}</Text>,
        "Deposit id": <Code>{deposit.id}</Code>,
      }}
    />
  </Card>
);

const Event = ({ event: { id, type, owed, attempts } }: { event: Story["events"][number] }): VNode => (
  <Card title={`Event ${type}`} aside={<Form act={sendAgain} subject={id} submit="Redeliver" look="quiet" />}>
    <p class="muted">
      <Code>{id}</Code>
    </p>
    {owed.slice(0, MAX_OWED).map(({ endpoint_id, next_attempt_at }) => (
      <p>
        Owed to <EndpointLink id={endpoint_id} />
        {next_attempt_at ? (
          <>
            , due <Time at={next_attempt_at} /> UTC
          </>
        ) : (
          ", with no retries left"
        )}
      </p>
    ))}
    {owed.length > MAX_OWED && <p class="muted">And to {count(owed.length - MAX_OWED)} more.</p>}
    <AttemptTable rows={attempts} by="Endpoint" />
  </Card>
);

const Acts = ({ acts }: Pick<Story, "acts">): VNode => (
  <Card title="Manual acts">
    <Table
      rows={acts}
      empty="Nobody has acted on it."
      columns={{
        "Time (UTC)": ({ at }) => <Time at={at} />,
        Who: ({ actor }) => <Text>{actor}</Text>,
        Act: ({ action }) => words(action.replace("deposit.", "")),
        Detail: ({ detail }) =>
          Object.entries(detail).map(([name, value]) => (
            <div>
              <span class="muted">{words(name)}</span>{" "}
              <Text>{typeof value === "string" ? value : JSON.stringify(value)}</Text>
            </div>
          )),
      }}
    />
  </Card>
);

export const deposit: Screen = {
  path: "/deposits/:id",
  acts: [...QUARANTINE_ACTS, sendAgain],
  async load({ db }, _query, { id = "" }) {
    const story = await storyOf(db, id);
    const { deposit } = story;
    const { assets } = await getWallet(db, deposit.wallet);
    const body = (
      <>
        <p class="headline">
          <DepositState deposit={deposit} /> {decimal(deposit.amount)} <Asset asset={deposit.asset} whole />
        </p>
        <div class="columns uneven">
          <Attribution story={story} />
          <Payment story={story} />
        </div>
        <QuarantineForms deposit={deposit} accepted={assets} />
        <Acts acts={story.acts} />
        {story.events.map((event) => (
          <Event event={event} />
        ))}
        <details class="card">
          <summary>Raw record</summary>
          <Json value={story.raw} />
        </details>
      </>
    );
    return { title: "Deposit", body };
  },
};
