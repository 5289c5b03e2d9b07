import { completenessOf } from "../../../../libs/operations/deposits/completeness.ts";
import { depositQuery, listDeposits } from "../../../../libs/operations/deposits/deposits.ts";
import { listQuarantine, quarantineQuery } from "../../../../libs/operations/deposits/quarantine.ts";
import { searchDeposits, searchQuery } from "../../../../libs/operations/deposits/search.ts";
import { parseInput } from "../../../../libs/platform/input/refusal.ts";
import { IncompleteWarning } from "../parts/completeness.tsx";
import { DepositTable } from "../parts/deposits.tsx";
import { Card } from "../parts/layout.tsx";
import { Pager } from "../parts/table.tsx";
import { Code } from "../parts/values.tsx";
import { linkTo, pageAt, type Screen } from "../screen.ts";

const NO_MATCH =
  "No deposit matches. Try the transaction hash: a payment that failed, or went to a wallet that is not watched, leaves no deposit.";

export const deposits: Screen = {
  path: "/deposits",
  async load(context, query) {
    const { db } = context;
    const { q, wallet } = query;
    const { data, next_cursor } = await (q
      ? searchDeposits(db, parseInput(searchQuery, { ...pageAt(query), q }))
      : listDeposits(db, parseInput(depositQuery, { ...pageAt(query), wallet })));
    const completeness = await completenessOf(context, { wallet: q ? undefined : wallet });
    // An accepted gap stays for good, so it is told only where it may be why nothing was found.
    const reasons = completeness.reasons.filter(
      ({ reason }) => reason !== "accepted_gap" || data.length === 0,
    );
    const scope = q ?? wallet;
    return {
      title: q ? "Search" : "Deposits",
      body: (
        <>
          <IncompleteWarning of={{ ...completeness, reasons }}>
            Deposits may be missing here.
          </IncompleteWarning>
          <Card
            title="Newest first"
            aside={
              scope && (
                <span class="muted">
                  {q ? "Matching" : "To"} <Code>{scope}</Code>
                </span>
              )
            }
          >
            <DepositTable rows={data} empty={q ? NO_MATCH : "No deposits yet."} />
            <Pager next={next_cursor} />
          </Card>
        </>
      ),
    };
  },
};

export const quarantine: Screen = {
  path: "/quarantine",
  async load({ db }, query) {
    const { wallet, include_dust } = query;
    const filter = parseInput(quarantineQuery, { ...pageAt(query), wallet, include_dust });
    const { data, next_cursor } = await listQuarantine(db, filter);
    const toggled = linkTo("/quarantine", { wallet, include_dust: filter.include_dust ? undefined : "true" });
    return {
      title: "Quarantine",
      body: (
        <Card
          title="Oldest first"
          aside={<a href={toggled}>{filter.include_dust ? "Hide dust" : "Show dust"}</a>}
        >
          <DepositTable rows={data} empty="Nothing is waiting." />
          <Pager next={next_cursor} />
        </Card>
      ),
    };
  },
};
