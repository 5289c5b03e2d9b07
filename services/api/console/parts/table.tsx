import type { ComponentChildren, VNode } from "preact";
import { linkTo, useVisit } from "../screen.ts";

interface TableProps<Row> {
  rows: Row[];
  /** Each heading, and what a row has under it. */
  columns: Record<string, (row: Row) => ComponentChildren>;
  /** The headings of the columns that hold numbers. */
  numeric?: string[];
  empty: string;
}

/** On a narrow screen the stylesheet stacks each row, and takes the headings from `data-label`. */
export function Table<Row>({ rows, columns, numeric = [], empty }: TableProps<Row>): VNode {
  if (rows.length === 0) return <p class="empty">{empty}</p>;
  const classOf = (heading: string): string | undefined => (numeric.includes(heading) ? "number" : undefined);
  return (
    <table>
      <thead>
        <tr>
          {Object.keys(columns).map((heading) => (
            <th scope="col" class={classOf(heading)}>
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>
            {Object.entries(columns).map(([heading, cell]) => (
              <td data-label={heading} class={classOf(heading)}>
                <div>{cell(row)}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** `name` is the query parameter of the cursor, for a page with two lists. */
export function Pager({ next, name = "cursor" }: { next: string | null; name?: string }): VNode | null {
  const { path, query } = useVisit();
  if (!next && !query[name]) return null;
  return (
    <p class="pager">
      {query[name] && <a href={linkTo(path, { ...query, [name]: undefined })}>First page</a>}
      {next && (
        <a href={linkTo(path, { ...query, [name]: next })} rel="next">
          Next page
        </a>
      )}
    </p>
  );
}
