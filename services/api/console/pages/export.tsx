import type { FastifyReply } from "fastify";
import type { VNode } from "preact";
import type { Context } from "../../../../libs/operations/context.ts";
import type { Completeness } from "../../../../libs/operations/deposits/completeness.ts";
import {
  exportDeposits,
  exportQuery,
  period,
  totalsOf,
} from "../../../../libs/operations/deposits/export.ts";
import { parseInput, Refusal } from "../../../../libs/platform/input/refusal.ts";
import { download } from "../../download.ts";
import { IncompleteWarning, ReadUntil } from "../parts/completeness.tsx";
import { Controls, Field } from "../parts/forms.tsx";
import { Card } from "../parts/layout.tsx";
import { Table } from "../parts/table.tsx";
import { Asset, count, decimal } from "../parts/values.tsx";
import { type Fields, linkTo, type Screen } from "../screen.ts";

/** Strangers can send any number of assets. */
const MAX_ASSETS = 100;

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

const TotalsCard = ({
  totals,
  query,
  completeness,
}: {
  totals: Totals;
  query: Fields;
  completeness: Completeness;
}): VNode => (
  <Card
    title="Totals"
    aside={
      <span>
        {completeness.complete ? "Download" : "Download anyway"} as{" "}
        <a href={linkTo("/export/file", { ...query, format: "csv" })}>CSV</a> or{" "}
        <a href={linkTo("/export/file", { ...query, format: "jsonl" })}>JSON Lines</a>
      </span>
    }
  >
    <Table
      rows={totals.toSorted((a, b) => creditsIn(b) - creditsIn(a) || b.count - a.count).slice(0, MAX_ASSETS)}
      empty="No deposits in this period."
      numeric={["Deposits", "Received", "Credited"]}
      columns={{
        Asset: ({ asset }) => <Asset asset={asset} whole />,
        Deposits: (total) => count(total.count),
        Received: ({ amount }) => decimal(amount),
        Credited: ({ by_outcome }) => decimal(by_outcome.credited?.amount ?? "0.00"),
      }}
    />
    {totals.length > MAX_ASSETS && <p class="muted">And {count(totals.length - MAX_ASSETS)} more assets.</p>}
    {completeness.complete && (
      <p class="muted">
        <ReadUntil {...completeness} />
      </p>
    )}
  </Card>
);

export const exportForm: Screen = {
  path: "/export",
  async load(context, query) {
    const page = { title: "Export", body: <PeriodForm query={query} /> };
    // Totals read every deposit of the period, so they wait until one is named.
    if (!query.since) return page;
    try {
      const { totals, ...completeness } = await totalsOf(context, parseInput(period, query));
      // Only a link that stands under the warning accepts an incomplete period.
      const linked = completeness.complete ? query : { ...query, allow_incomplete: "true" };
      const body = [
        page.body,
        <IncompleteWarning of={completeness}>These totals are incomplete.</IncompleteWarning>,
        <TotalsCard totals={totals} query={linked} completeness={completeness} />,
      ];
      return { ...page, body };
    } catch (refusal) {
      if (refusal instanceof Refusal) return { ...page, refused: { form: "period", typed: query, refusal } };
      throw refusal;
    }
  },
};

/** The API's export, for a browser, which cannot send a bearer token. */
export async function downloadExport(
  context: Context,
  fields: Fields,
  reply: FastifyReply,
): Promise<FastifyReply> {
  const query = parseInput(exportQuery, fields);
  return download(reply, "deposits", query.format, (await exportDeposits(context, query)).chunks);
}
