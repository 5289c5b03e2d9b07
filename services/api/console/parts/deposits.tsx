import type { VNode } from "preact";
import type { DepositView } from "../../../../libs/domain/deposits/view.ts";
import { Table } from "./table.tsx";
import { Asset, Badge, decimal, Short, Text, Time, words } from "./values.tsx";

export function DepositState({ deposit }: { deposit: DepositView }): VNode {
  const { status, dismissed, quarantine_reason } = deposit;
  if (status === "reversed") return <Badge tone="bad">reversed</Badge>;
  if (dismissed) return <Badge tone="plain">dismissed</Badge>;
  if (quarantine_reason)
    return (
      <Badge tone={quarantine_reason === "asset_not_accepted" ? "bad" : "warn"}>
        {words(quarantine_reason)}
      </Badge>
    );
  return status === "pending" ? <Badge tone="plain">pending</Badge> : <Badge tone="good">credited</Badge>;
}

export const Memo = ({ deposit: { memo, memo_type } }: { deposit: DepositView }): VNode | null =>
  memo === null ? null : (
    <div>
      <span class="muted">{memo_type}</span> <Text>{memo}</Text>
    </div>
  );

function customerOf({ customer_ref, suggested_customer_ref }: DepositView): VNode | null {
  if (customer_ref !== null) return <Text>{customer_ref}</Text>;
  return suggested_customer_ref === null ? null : (
    <>
      <span class="muted">suggested</span> <Text>{suggested_customer_ref}</Text>
    </>
  );
}

export const DepositTable = ({ rows, empty }: { rows: DepositView[]; empty: string }): VNode => (
  <Table
    rows={rows}
    empty={empty}
    numeric={["Amount"]}
    columns={{
      "Time (UTC)": ({ id, ledger_closed_at }) => (
        <a href={`/deposits/${id}`}>
          <Time at={ledger_closed_at} />
        </a>
      ),
      Amount: ({ amount }) => decimal(amount),
      Asset: ({ asset }) => <Asset asset={asset} />,
      State: (deposit) => <DepositState deposit={deposit} />,
      Customer: customerOf,
      "Memo or id": (deposit) => (
        <>
          {deposit.muxed_id && (
            <div>
              <span class="muted">muxed</span> {deposit.muxed_id}
            </div>
          )}
          <Memo deposit={deposit} />
        </>
      ),
      From: ({ from }) => from && <Short>{from}</Short>,
    }}
  />
);
