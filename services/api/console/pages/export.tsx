import type { FastifyReply } from "fastify";
import type { VNode } from "preact";
import { exportDeposits, exportQuery, period, totalsOf } from "../../../../libs/admin/export.ts";
import { parseInput, Refusal } from "../../../../libs/input/refusal.ts";
import type { Context } from "../../../../libs/runtime/context.ts";
import { download } from "../../download.ts";
import { Controls, Field } from "../parts/forms.tsx";
import { Card } from "../parts/layout.tsx";
import { Table } from "../parts/table.tsx";
import { Asset, count, decimal } from "../parts/values.tsx";
import { type Fields, linkTo, type Screen } from "../screen.ts";

/** Strangers can send any number of assets. */
const MOST_ASSETS = 100;

type Totals = Awaited<ReturnType<typeof totalsOf>>["totals"];

const creditsIn = ({ by_outcome }: Totals[number]): number => by_outcome.credited?.count ?? 0;

const PeriodForm = ({ query }: { query: Fields }): VNode => (
  <Card title="Period, in UTC">
    <form action="/export">
      <Controls form="period" submit="Show totals">
        <Field name="wallet" value={query.wallet} />
        <Field name="since" type="date" value={query.since} required />
        <Field name="until" type="date" value={query.until} />
      </Controls>
    </form>
  </Card>
);

const TotalsCard = ({ totals, query }: { totals: Totals; query: Fields }): VNode => (
  <Card
    title="Totals"
    aside={
      <span>
        Download as <a href={linkTo("/export/file", { ...query, format: "csv" })}>CSV</a> or{" "}
        <a href={linkTo("/export/file", { ...query, format: "jsonl" })}>JSON Lines</a>
      </span>
    }
  >
    <Table
      rows={totals.toSorted((a, b) => creditsIn(b) - creditsIn(a) || b.count - a.count).slice(0, MOST_ASSETS)}
      empty="No deposits in this period."
      numeric={["Deposits", "Received", "Credited"]}
      columns={{
        Asset: ({ asset }) => <Asset asset={asset} whole />,
        Deposits: (total) => count(total.count),
        Received: ({ amount }) => decimal(amount),
        Credited: ({ by_outcome }) => decimal(by_outcome.credited?.amount ?? "0.00"),
      }}
    />
    {totals.length > MOST_ASSETS && (
      <p class="muted">And {count(totals.length - MOST_ASSETS)} more assets.</p>
    )}
  </Card>
);

export const exportForm: Screen = {
  path: "/export",
  async load({ db }, query) {
    const page = { title: "Export", body: <PeriodForm query={query} /> };
    // Totals read every deposit of the period, so they wait until one is named.
    if (!query.since) return page;
    try {
      const { totals } = await totalsOf(db, parseInput(period, query));
      return { ...page, body: [page.body, <TotalsCard totals={totals} query={query} />] };
    } catch (refusal) {
      if (refusal instanceof Refusal) return { ...page, refused: { form: "period", typed: query, refusal } };
      throw refusal;
    }
  },
};

/** The API's export, for a browser, which cannot send a bearer token. */
export async function downloadExport(
  { db }: Context,
  fields: Fields,
  reply: FastifyReply,
): Promise<FastifyReply> {
  const query = parseInput(exportQuery, fields);
  return download(reply, "deposits", query.format, await exportDeposits(db, query));
}
