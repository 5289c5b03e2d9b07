import type { VNode } from "preact";
import { z } from "zod";
import { findingsIn } from "../../../../libs/operations/health/indexer-health.ts";
import { type StreamStatus, takeSnapshot } from "../../../../libs/operations/health/snapshot.ts";
import type { Finding } from "../../../../libs/platform/findings/finding.ts";
import { decodeCursor, encodeCursor, intKey } from "../../../../libs/platform/input/paging.ts";
import { Card } from "../parts/layout.tsx";
import { Pager, Table } from "../parts/table.tsx";
import { Badge, count, Short, Text, words } from "../parts/values.tsx";
import { linkTo, pageAt, type Screen } from "../screen.ts";

const MAX_GAPS = 3;

type RankedStream = StreamStatus & { trouble: Finding | undefined };

/** The troubled first, then those furthest behind. */
export function rankStreams(streams: StreamStatus[], findings: Finding[]): RankedStream[] {
  const mostSevere = new Map(findings.toReversed().map((finding) => [finding.subject, finding]));
  const weightOf = ({ trouble, state }: RankedStream): number =>
    [state === "active", trouble, trouble?.degrades, state === "halted"].findLastIndex(Boolean);
  return streams
    .map((stream) => Object.assign(stream, { trouble: mostSevere.get(stream.address) }))
    .sort((a, b) => weightOf(b) - weightOf(a) || (b.lag_ledgers ?? 0) - (a.lag_ledgers ?? 0));
}

function stateOf({ state, trouble, backfill, halt_reason }: RankedStream): VNode {
  const calm = state === "active" ? "good" : "plain";
  return (
    <>
      <Badge tone={trouble ? (trouble.degrades ? "bad" : "warn") : calm}>
        {words(trouble?.kind ?? state)}
      </Badge>{" "}
      {halt_reason ? <Text>{halt_reason}</Text> : backfill && `backfill ${backfill.percent}%`}
    </>
  );
}

function gapsOf({ gaps }: RankedStream): string {
  const listed = gaps.slice(0, MAX_GAPS).map((gap) => `${gap.from_ledger}–${gap.to_ledger}`);
  if (gaps.length > MAX_GAPS) listed.push(`${count(gaps.length - MAX_GAPS)} more`);
  return listed.join(", ") || "none";
}

export const StreamTable = ({ rows }: { rows: RankedStream[] }): VNode => (
  <Table
    rows={rows}
    empty="Nothing is watched yet. Add a wallet with landfall wallets add."
    numeric={["Cursor ledger", "Lag"]}
    columns={{
      Stream: ({ kind, address }) => (
        <a href={kind === "wallet" ? linkTo("/deposits", { wallet: address }) : `/contracts/${address}`}>
          <Short>{address}</Short>
        </a>
      ),
      Kind: ({ kind }) => kind,
      State: stateOf,
      "Cursor ledger": ({ cursor_ledger }) => cursor_ledger,
      Lag: ({ lag_ledgers }) => (lag_ledgers === null ? "unknown" : count(lag_ledgers)),
      Gaps: gapsOf,
    }}
  />
);

export const streams: Screen = {
  path: "/streams",
  async load({ db, settings }, query) {
    const { limit, cursor } = pageAt(query);
    const [from] = decodeCursor(cursor, z.tuple([intKey])) ?? [0];
    const snapshot = await takeSnapshot(db);
    const ranked = rankStreams(snapshot.streams, findingsIn(snapshot, settings));
    return {
      title: "Streams",
      body: (
        <Card title={`${count(ranked.length)} watched, the troubled first`}>
          <StreamTable rows={ranked.slice(from, from + limit)} />
          <Pager next={ranked.length > from + limit ? encodeCursor([from + limit]) : null} />
        </Card>
      ),
    };
  },
};
