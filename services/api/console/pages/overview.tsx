import type { VNode } from "preact";
import { findingsIn } from "../../../../libs/operations/health/indexer-health.ts";
import { takeSnapshot } from "../../../../libs/operations/health/snapshot.ts";
import { getEndpoint } from "../../../../libs/operations/webhooks/endpoints.ts";
import type { Finding } from "../../../../libs/platform/findings/finding.ts";
import { withTimeout } from "../../../../libs/platform/loop/loop.ts";
import type { QueueDepth, Queues } from "../../../../libs/platform/queues/queues.ts";
import { countByOutcome, countOverTime } from "../../../../libs/store/deposits/deposit-totals.ts";
import { DepositChart } from "../parts/charts.tsx";
import { Card, Figures } from "../parts/layout.tsx";
import { Table } from "../parts/table.tsx";
import { Badge, Code, count, Text, Time, words } from "../parts/values.tsx";
import type { Screen } from "../screen.ts";
import { EndpointUrl } from "./endpoints.tsx";
import { rankStreams, StreamTable } from "./streams.tsx";

const MAX_ROWS = 6;
const MAX_OF_A_KIND = 3;
const REDIS_TIMEOUT_MS = 1000;
const CHART_LENGTHS = { hour: 48, day: 30 };

/** These have a figure or a card of their own. */
const SHOWN_ELSEWHERE = ["dead_letters"];

/** The overview matters most when something is down, so it does not wait long for Redis. */
const depthsOrNone = async (queues: Queues): Promise<QueueDepth[]> =>
  (await withTimeout(REDIS_TIMEOUT_MS, queues.depths()).catch(() => [])) ?? [];

/** The first few of each kind, so that a flood of one cannot hide the others. */
function Findings({ findings }: { findings: Finding[] }): VNode {
  const rows = [...new Set(findings.map(({ kind }) => kind))].flatMap((kind) =>
    findings.filter((finding) => finding.kind === kind).slice(0, MAX_OF_A_KIND),
  );
  return (
    <Card title="Needs attention">
      <ul class="findings">
        {rows.map(({ kind, degrades, subject, message }) => (
          <li>
            <Badge tone={degrades ? "bad" : "warn"}>{words(kind)}</Badge> {subject && <Code>{subject}</Code>}{" "}
            <Text>{message}</Text>
          </li>
        ))}
        {findings.length > rows.length && (
          <li class="muted">
            And {count(findings.length - rows.length)} more, which <code>landfall status</code> lists.
          </li>
        )}
      </ul>
    </Card>
  );
}

const Figure = ({ href, value, tone }: { href: string; value: number; tone?: "warn" | "bad" }): VNode => (
  <a href={href} class={`figure ${(value > 0 && tone) || "calm"}`}>
    {count(value)}
  </a>
);

export const overview: Screen = {
  path: "/",
  async load({ db, settings, queues }, query) {
    const unit = query.by === "day" ? "day" : "hour";
    const [snapshot, outcomes, tallies, depths] = await Promise.all([
      takeSnapshot(db),
      countByOutcome(db),
      countOverTime(db, unit, CHART_LENGTHS[unit]),
      depthsOrNone(queues),
    ]);
    const failing = await Promise.all(
      snapshot.failing_endpoints.slice(0, MAX_ROWS).map((id) => getEndpoint(db, id)),
    );
    const findings = findingsIn(snapshot, settings);
    const listed = findings.filter(({ kind }) => !SHOWN_ELSEWHERE.includes(kind));
    const total = (wanted: string): number => outcomes.find(({ outcome }) => outcome === wanted)?.count ?? 0;
    const body = (
      <>
        <Figures
          of={{
            Indexer: findings.some(({ degrades }) => degrades) ? (
              <span class="bad">Degraded</span>
            ) : (
              <span class="good">Healthy</span>
            ),
            "Network ledger": snapshot.tip_ledger ?? "unknown",
            Credited: <Figure href="/deposits" value={total("credited")} />,
            Quarantined: <Figure href="/quarantine" value={total("quarantined")} tone="warn" />,
            "Failing endpoints": (
              <Figure href="/endpoints" value={snapshot.failing_endpoints.length} tone="bad" />
            ),
            "Dead letters": <Figure href="/dead-letters" value={snapshot.dead_letters} tone="bad" />,
          }}
        />
        {listed.length > 0 && <Findings findings={listed} />}
        <Card
          title={`Deposits by ${unit}, UTC`}
          aside={unit === "day" ? <a href="/">Last 48 hours</a> : <a href="/?by=day">Last 30 days</a>}
        >
          <DepositChart tallies={tallies} unit={unit} length={CHART_LENGTHS[unit]} />
        </Card>
        <Card title="Streams" aside={<a href="/streams">All {count(snapshot.streams.length)}</a>}>
          <StreamTable rows={rankStreams(snapshot.streams, findings).slice(0, MAX_ROWS)} />
        </Card>
        <div class="columns">
          <Card title="Queues" aside={<a href="/queues">Bull Board</a>}>
            <Table
              rows={depths}
              empty="Redis cannot be reached. Nothing is lost, and work resumes when it is back."
              numeric={["Waiting", "Active", "Failed"]}
              columns={{
                Queue: ({ queue }) => queue,
                Waiting: ({ waiting }) => count(waiting),
                Active: ({ active }) => count(active),
                Failed: ({ failed }) => count(failed),
              }}
            />
          </Card>
          <Card title="Failing endpoints" aside={<a href="/endpoints">All endpoints</a>}>
            <Table
              rows={failing}
              empty="None."
              columns={{
                Endpoint: (endpoint) => <EndpointUrl endpoint={endpoint} />,
                "Since (UTC)": ({ failures_since }) => failures_since && <Time at={failures_since} />,
              }}
            />
          </Card>
        </div>
      </>
    );
    return { title: "Overview", body };
  },
};
