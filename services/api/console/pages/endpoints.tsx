import type { VNode } from "preact";
import { listAttempts } from "../../../../libs/operations/webhooks/attempts.ts";
import { type EndpointView, presentEndpoint } from "../../../../libs/operations/webhooks/endpoint-schemas.ts";
import {
  enableEndpoint,
  getEndpoint,
  listEndpoints,
} from "../../../../libs/operations/webhooks/endpoints.ts";
import { selectEndpoints } from "../../../../libs/store/outbox/endpoints.ts";
import { AttemptTable } from "../parts/attempts.tsx";
import { Form } from "../parts/forms.tsx";
import { Card, Facts } from "../parts/layout.tsx";
import { Pager, Table } from "../parts/table.tsx";
import { Badge, Code, Text, Time } from "../parts/values.tsx";
import { type Act, pageAt, type Screen } from "../screen.ts";

const MAX_FAILING = 20;

const enable: Act = {
  name: "enable",
  role: "support",
  done: "The endpoint is enabled, and what it is owed is on its way.",
  perform: (operator, _fields, { id = "" }) => enableEndpoint(operator, id),
};

/** A query may hold a credential, and lists are what people screenshot. */
export const EndpointUrl = ({ endpoint: { id, url } }: { endpoint: EndpointView }): VNode => (
  <a href={`/endpoints/${id}`}>
    <Text>{url.replace(/\?.*/, "?…")}</Text>
  </a>
);

function stateOf({ is_failing, failures_since }: EndpointView): VNode {
  if (is_failing) return <Badge tone="bad">failing</Badge>;
  return failures_since ? <Badge tone="warn">retrying</Badge> : <Badge tone="good">enabled</Badge>;
}

const lastSuccessOf = ({ last_success_at }: EndpointView): VNode | string =>
  last_success_at ? <Time at={last_success_at} /> : "never";

const eventsOf = ({ events }: EndpointView): string => events?.join(", ") ?? "all";

const EndpointTable = ({ rows }: { rows: EndpointView[] }): VNode => (
  <Table
    rows={rows}
    empty="No endpoints yet. Add one with landfall webhooks add."
    columns={{
      URL: (endpoint) => <EndpointUrl endpoint={endpoint} />,
      State: stateOf,
      Events: eventsOf,
      "Last success (UTC)": lastSuccessOf,
    }}
  />
);

export const endpoints: Screen = {
  path: "/endpoints",
  async load({ db }, query) {
    const { data, next_cursor } = await listEndpoints(db, pageAt(query));
    const flagged = query.cursor ? [] : await selectEndpoints(db, { isFailing: true }, MAX_FAILING + 1);
    const failing = flagged.slice(0, MAX_FAILING).map(presentEndpoint);
    const body = (
      <>
        {failing.length > 0 && (
          <Card
            title={flagged.length > MAX_FAILING ? `The newest ${MAX_FAILING} that are failing` : "Failing"}
          >
            <EndpointTable rows={failing} />
          </Card>
        )}
        <Card title="All, newest first">
          <EndpointTable rows={data} />
          <Pager next={next_cursor} />
        </Card>
      </>
    );
    return { title: "Endpoints", body };
  },
};

export const endpoint: Screen = {
  path: "/endpoints/:id",
  acts: [enable],
  async load({ db }, query, { id = "" }) {
    const [endpoint, attempts] = await Promise.all([
      getEndpoint(db, id),
      listAttempts(db, id, pageAt(query)),
    ]);
    const { url, wallet, contract, creator, failures_since, is_failing } = endpoint;
    const body = (
      <>
        <Card title="Details" aside={is_failing && <Form act={enable} submit="Enable" />}>
          <Facts
            of={{
              URL: <Text>{url}</Text>,
              State: stateOf(endpoint),
              "Failing since": failures_since && <Time at={failures_since} />,
              "Last success": lastSuccessOf(endpoint),
              Events: eventsOf(endpoint),
              Wallet: wallet && <Code>{wallet}</Code>,
              Contract: contract && <Code>{contract}</Code>,
              Creator: creator && <Code>{creator}</Code>,
              Id: <Code>{id}</Code>,
            }}
          />
        </Card>
        <Card title="Attempts, newest first">
          <AttemptTable rows={attempts.data} by="Event" />
          <Pager next={attempts.next_cursor} />
        </Card>
      </>
    );
    return { title: "Endpoint", body };
  },
};
