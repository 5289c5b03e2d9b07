import {
  dismissal,
  dismissDeadLetter,
  listDeadLetters,
} from "../../../../libs/operations/repair/dead-letters.ts";
import { redeliver, redelivery } from "../../../../libs/operations/repair/redeliver.ts";
import { parseInput, Refusal } from "../../../../libs/platform/input/refusal.ts";
import { Field, Form } from "../parts/forms.tsx";
import { Card, Facts } from "../parts/layout.tsx";
import { Pager } from "../parts/table.tsx";
import { Badge, Code, Json, Text, Time } from "../parts/values.tsx";
import { type Act, pageAt, type Screen } from "../screen.ts";

const readAgain: Act = {
  name: "redeliver",
  role: "support",
  done: "The record was read again.",
  async perform(operator, { id }) {
    const { problems } = await redeliver(operator, parseInput(redelivery, { id }));
    if (problems.length > 0) throw new Refusal("conflict", problems.join("\n"));
  },
};

const dismiss: Act = {
  name: "dismiss",
  role: "admin",
  done: "The dead letter is dismissed.",
  perform: (operator, { id = "", ...fields }) =>
    dismissDeadLetter(operator, id, parseInput(dismissal, fields)),
};

export const deadLetters: Screen = {
  path: "/dead-letters",
  acts: [readAgain, dismiss],
  async load({ db }, query) {
    const { data, next_cursor } = await listDeadLetters(db, pageAt(query));
    const body = (
      <>
        {data.length === 0 && <p class="card empty">None are open.</p>}
        {data.map(({ id, toid, kind, cause, stream, ledger, provider, raw, created_at }) => (
          <Card
            title={`TOID ${toid}`}
            aside={<Form act={readAgain} subject={toid} submit="Read again" look="quiet" />}
          >
            <Facts
              of={{
                Cause: (
                  <>
                    <Badge tone="bad">{kind}</Badge> <Text>{cause}</Text>
                  </>
                ),
                Stream: <Code>{stream}</Code>,
                Ledger: ledger,
                Provider: <Text>{provider}</Text>,
                Since: (
                  <>
                    <Time at={created_at} /> UTC
                  </>
                ),
              }}
            />
            <details>
              <summary>Raw record</summary>
              <Json value={raw} />
            </details>
            <Form act={dismiss} subject={id} submit="Dismiss" look="quiet">
              <Field name="note" required />
            </Form>
          </Card>
        ))}
        <Pager next={next_cursor} />
      </>
    );
    return { title: "Dead letters", body };
  },
};
