import { StrKey } from "@stellar/stellar-sdk/base";
import { ledgerOf, operationIndexOf, parseToid, toid } from "../../../domain/stellar/toid.ts";
import type { View } from "../faults.ts";
import type { History, PlacedOperation } from "./history.ts";
import { ledgerRecord, rootRecord, transactionRecord } from "./ledger-records.ts";
import { effectRecords, paymentRecord } from "./operation-records.ts";
import { pageBody, parsePageQuery, selectPage } from "./paging.ts";
import { badField, Problem } from "./problems.ts";

export interface HorizonRequest {
  url: URL;
  view: View;
  history: () => History;
  cacheRecords: boolean;
}

const json = (body: object): Buffer => Buffer.from(JSON.stringify(body));

function paymentsPage({ url, view, history, cacheRecords }: HorizonRequest, feed: PlacedOperation[]): Buffer {
  const query = parsePageQuery(url, view);
  const join = url.searchParams.get("join");
  if (join && join !== "transactions") throw badField("join", "Accepted values: transactions");
  const includeFailed = url.searchParams.get("include_failed") === "true";
  const { omit, mangle } = view.faults;
  const page = selectPage(feed, ({ id }) => id, query, view, {
    repeated: view.repeated(query.limit),
    keep: ({ id, transaction }) => (includeFailed || !transaction.failed) && !omit?.has(id),
  });
  const ids = page.map(({ id }) => id);

  const cache = cacheRecords && join && !mangle ? history().renderedRecords : undefined;
  const render = (placed: PlacedOperation): Buffer => {
    const record = paymentRecord(url.origin, placed);
    if (join) record.transaction = transactionRecord(url.origin, placed.transaction, record.transaction_hash);
    const rendered = Buffer.from(`,${JSON.stringify(mangle?.(record) ?? record)}`);
    cache?.set(placed, rendered);
    return rendered;
  };
  const records = page.map((placed, index) =>
    (cache?.get(placed) ?? render(placed)).subarray(index === 0 ? 1 : 0),
  );
  const frame = json(pageBody(url, query, ids, []));
  const inside = frame.lastIndexOf("]");
  return Buffer.concat([frame.subarray(0, inside), ...records, frame.subarray(inside)]);
}

function accountPayments(request: HorizonRequest, account: string): Buffer {
  if (!StrKey.isValidEd25519PublicKey(account)) {
    throw badField("account_id", "Account ID must start with `G` and contain 56 alphanum characters");
  }
  const history = request.history();
  if (!history.knows(account, request.view)) throw new Problem("not_found");
  return paymentsPage(request, history.paymentsByAccount.get(account) ?? []);
}

function transactionByHash({ url, view }: HorizonRequest, hash: string): Buffer {
  if (!/^[0-9a-f]{64}$/.test(hash)) {
    throw badField("tx_id", "Transaction hash must be a hex-encoded, lowercase SHA-256 hash");
  }
  const found = view.chain.transaction(hash);
  if (!found || found.ledger < view.elder || found.ledger > view.tip) throw new Problem("not_found");
  return json(transactionRecord(url.origin, found, hash));
}

function operationEffects({ url, view }: HorizonRequest, text: string): Buffer {
  const id = parseToid(text);
  if (id === undefined) throw badField("op_id", "Operation ID must be an integer higher than 0");
  const ledger = ledgerOf(id);
  if (ledger > view.tip) throw new Problem("not_found");
  const order = Number((id >> 12n) & 0xfffffn);
  const transaction = ledger < view.elder ? undefined : view.chain.ledger(ledger).transactions[order - 1];
  const operation = transaction?.operations[operationIndexOf(id)];
  const effects = transaction && operation ? effectRecords(url.origin, { id, operation, transaction }) : [];

  // An effect's cursor is "<operation id>-<position>", and the position is all that pages here.
  const paging = new URL(url);
  paging.searchParams.delete("cursor");
  const query = parsePageQuery(paging, view);
  if (query.order === "desc") effects.reverse();
  const start = effects.findIndex((effect) => effect.paging_token === url.searchParams.get("cursor")) + 1;
  const page = effects.slice(start, start + query.limit);
  const tokens =
    page.length > 0 ? page.map((effect) => effect.paging_token) : [url.searchParams.get("cursor")];
  return json(pageBody(url, query, tokens, page));
}

function ledgerBySequence({ url, view }: HorizonRequest, text: string): Buffer {
  if (!/^[1-9]\d*$/.test(text)) throw badField("ledger_id", "Ledger ID must be an integer higher than 0");
  const sequence = Number(text);
  if (sequence < view.elder) throw new Problem("before_history");
  if (sequence > view.tip) throw new Problem("not_found");
  return json(ledgerRecord(url.origin, view.chain.ledger(sequence)));
}

function ledgersPage({ url, view }: HorizonRequest): Buffer {
  const query = parsePageQuery(url, view);
  const page = selectPage(view.chain.ledgers, ({ sequence }) => toid(sequence, 0, 0), query, view);
  const records = page.map((ledger) => ledgerRecord(url.origin, ledger));
  const tokens = records.map((record) => record.paging_token);
  return json(pageBody(url, query, tokens, records));
}

const ROUTES: [RegExp, (request: HorizonRequest, parameter: string) => Buffer][] = [
  [/^\/$/, ({ url, view }) => json(rootRecord(url.origin, view))],
  [/^\/accounts\/([^/]+)\/payments$/, accountPayments],
  [/^\/payments$/, (request) => paymentsPage(request, request.history().payments)],
  [/^\/transactions\/([^/]+)$/, transactionByHash],
  [/^\/operations\/([^/]+)\/effects$/, operationEffects],
  [/^\/ledgers\/([^/]+)$/, ledgerBySequence],
  [/^\/ledgers$/, ledgersPage],
];

/** Returns the body of a 200, or throws a Problem. */
export function answerHorizon(request: HorizonRequest): Buffer {
  for (const [pattern, answer] of ROUTES) {
    const match = pattern.exec(request.url.pathname);
    if (match) return answer(request, match[1] ?? "");
  }
  throw new Problem("not_found");
}
