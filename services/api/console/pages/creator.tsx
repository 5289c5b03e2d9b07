import { listActivity } from "../../../../libs/operations/contracts/activity.ts";
import { getCreator, listHolders } from "../../../../libs/operations/contracts/market.ts";
import { MAX_PAGE_SIZE } from "../../../../libs/platform/input/paging.ts";
import { PriceChart } from "../parts/charts.tsx";
import { Card, Figures } from "../parts/layout.tsx";
import { Pager, Table } from "../parts/table.tsx";
import { Code, count, lumens, Short, Text } from "../parts/values.tsx";
import type { Screen } from "../screen.ts";
import { Activity, asAddress, changeOf, SHORT_PAGE } from "./contracts.tsx";

export const creator: Screen = {
  path: "/contracts/:id/creators/:creator",
  async load({ db }, query, params) {
    const [id, creator] = [asAddress(params.id, "contract"), asAddress(params.creator, "creator")];
    const [summary, prices, holders, activity] = await Promise.all([
      getCreator(db, id, creator),
      listActivity(db, id, { creator, limit: MAX_PAGE_SIZE }, "prices"),
      listHolders(db, id, creator, { limit: SHORT_PAGE, cursor: query.holders }),
      listActivity(db, id, { creator, limit: SHORT_PAGE, cursor: query.cursor }),
    ]);
    const body = (
      <>
        <p class="muted">
          <Code>{creator}</Code> in{" "}
          <a href={`/contracts/${id}`}>
            <Short>{id}</Short>
          </a>
        </p>
        <Figures
          of={{
            Price: lumens(summary.current_price) ?? "none",
            "24 hours": changeOf(summary.price_change_24h_percent) ?? "none",
            Supply: count(BigInt(summary.supply)),
            Holders: count(summary.holders),
          }}
        />
        <Card title={prices.next_cursor ? `Price over the last ${MAX_PAGE_SIZE} trades` : "Price"}>
          <PriceChart trades={prices.data} />
        </Card>
        <Card title="Holders">
          {!holders.holdings_complete && (
            <p class="notice warn">
              Balances may be incomplete: <Text>{holders.incomplete_reasons.join(", ")}</Text>
            </p>
          )}
          <Table
            rows={holders.data}
            empty="Nobody holds a key."
            numeric={["Keys", "Share"]}
            columns={{
              Rank: ({ rank }) => rank,
              Address: ({ address }) => <Code>{address}</Code>,
              Keys: ({ balance }) => count(BigInt(balance)),
              Share: ({ share_percent }) => share_percent && `${share_percent}%`,
            }}
          />
          <Pager next={holders.next_cursor} name="holders" />
        </Card>
        <Activity {...activity} />
      </>
    );
    return { title: "Creator", body };
  },
};
