import type { VNode } from "preact";
import type { AttemptView } from "../../../../libs/operations/webhooks/attempts.ts";
import { Table } from "./table.tsx";
import { Badge, Code, count, Text, Time } from "./values.tsx";

export const EndpointLink = ({ id }: { id: string }): VNode => (
  <a href={`/endpoints/${id}`}>
    <Code>{id}</Code>
  </a>
);

/** `by` is what tells the rows apart: an event's attempts differ by endpoint, and an endpoint's by event. */
export const AttemptTable = ({ rows, by }: { rows: AttemptView[]; by: "Endpoint" | "Event" }): VNode => (
  <Table
    rows={rows}
    empty="No attempts."
    numeric={["Took"]}
    columns={{
      "Time (UTC)": ({ started_at }) => <Time at={started_at} />,
      [by]: ({ endpoint_id, event_id }: AttemptView) =>
        by === "Endpoint" ? <EndpointLink id={endpoint_id} /> : <Code>{event_id ?? "test"}</Code>,
      Result: ({ succeeded, status_code }) => (
        <Badge tone={succeeded ? "good" : "bad"}>{status_code ?? "no answer"}</Badge>
      ),
      Took: ({ duration_ms }) => `${count(duration_ms)} ms`,
      Response: ({ error, response }) =>
        (error || response) && <Text multiline>{error ?? response ?? ""}</Text>,
    }}
  />
);
