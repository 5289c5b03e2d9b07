import type { VNode } from "preact";
import type { ActivityView } from "../../../../libs/domain/trades/views.ts";
import { listActivity } from "../../../../libs/operations/contracts/activity.ts";
import { listContracts } from "../../../../libs/operations/contracts/contracts.ts";
import { listCreators } from "../../../../libs/operations/contracts/market.ts";
import * as field from "../../../../libs/platform/input/fields.ts";
import type { Listing } from "../../../../libs/platform/input/paging.ts";
import { found } from "../../../../libs/platform/input/refusal.ts";
import { Card } from "../parts/layout.tsx";
import { Pager, Table } from "../parts/table.tsx";
import { Badge, Code, count, lumens, Short, Time, words } from "../parts/values.tsx";
import { pageAt, type Screen } from "../screen.ts";

/** For a page that has two lists. */
export const SHORT_PAGE = 20;

const STATE_TONES = { active: "good", paused: "plain", halted: "bad" } as const;

/** Text that cannot be an address is simply not found. */
export const asAddress = (text: string | undefined, what: string): string =>
  found(field.address.safeParse(text).data, what);

export const changeOf = (percent: string | null): string | null =>
  percent && `${Number(percent) > 0 ? "+" : ""}${percent}%`;

const CreatorLink = ({ contract, creator }: { contract: string; creator: string }): VNode => (
  <a href={`/contracts/${contract}/creators/${creator}`}>
    <Short>{creator}</Short>
  </a>
);

export const Activity = ({ data, next_cursor }: Listing<ActivityView>): VNode => (
  <Card title="Activity, newest first">
    <Table
      rows={data}
      empty="No activity yet."
      numeric={["Keys", "Price"]}
      columns={{
        "Time (UTC)": ({ traded_at }) => <Time at={traded_at} />,
        Type: ({ type }) => words(type),
        Creator: ({ contract_id, creator }) => <CreatorLink contract={contract_id} creator={creator} />,
        Actor: ({ actor }) => <Short>{actor}</Short>,
        Keys: ({ amount }) => amount,
        Price: ({ price }) => lumens(price),
        Transaction: ({ tx_hash }) => <Short>{tx_hash}</Short>,
      }}
    />
    <Pager next={next_cursor} />
  </Card>
);

export const contracts: Screen = {
  path: "/contracts",
  async load({ db }, query) {
    const { data, next_cursor } = await listContracts(db, pageAt(query));
    const body = (
      <Card title="Newest first">
        <Table
          rows={data}
          empty="No contract is watched. Add one with landfall contracts add."
          numeric={["Start ledger", "Cursor ledger"]}
          columns={{
            Contract: ({ contract_id }) => (
              <a href={`/contracts/${contract_id}`}>
                <Code>{contract_id}</Code>
              </a>
            ),
            State: ({ state }) => <Badge tone={STATE_TONES[state]}>{state}</Badge>,
            "Start ledger": ({ start_ledger }) => start_ledger,
            "Cursor ledger": ({ cursor_ledger }) => cursor_ledger,
          }}
        />
        <Pager next={next_cursor} />
      </Card>
    );
    return { title: "Contracts", body };
  },
};

export const contract: Screen = {
  path: "/contracts/:id",
  async load({ db }, query, params) {
    const id = asAddress(params.id, "contract");
    const [creators, activity] = await Promise.all([
      listCreators(db, id, { limit: SHORT_PAGE, cursor: query.creators }),
      listActivity(db, id, { limit: SHORT_PAGE, cursor: query.cursor }),
    ]);
    const body = (
      <>
        <p class="muted">
          <Code>{id}</Code>
        </p>
        <Card title="Creators" aside={<span class="muted">Open one for its price chart and holders</span>}>
          <Table
            rows={creators.data}
            empty="No creators yet."
            numeric={["Price", "24 hours", "Supply", "Holders"]}
            columns={{
              Creator: ({ creator }) => <CreatorLink contract={id} creator={creator} />,
              Price: ({ current_price }) => lumens(current_price),
              "24 hours": (row) => changeOf(row.price_change_24h_percent),
              Supply: ({ supply }) => count(BigInt(supply)),
              Holders: ({ holders }) => count(holders),
              "Last trade (UTC)": ({ last_trade_at }) => last_trade_at && <Time at={last_trade_at} />,
            }}
          />
          <Pager next={creators.next_cursor} name="creators" />
        </Card>
        <Activity {...activity} />
      </>
    );
    return { title: "Contract", body };
  },
};
