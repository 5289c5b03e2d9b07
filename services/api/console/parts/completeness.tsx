import type { VNode } from "preact";
import type { Completeness } from "../../../../libs/operations/deposits/completeness.ts";
import { Short, Time } from "./values.tsx";

const MAX_LISTED = 6;

export const ReadUntil = ({ read_until, read_through_ledger }: Completeness): VNode | null =>
  read_through_ledger === null ? null : (
    <>
      Read {read_until && ["until ", <Time at={read_until} />, ", "]}through ledger {read_through_ledger}.
    </>
  );

/** Nothing, if there is no reason to warn. */
export function IncompleteWarning({ of, children }: { of: Completeness; children: string }): VNode | null {
  if (of.reasons.length === 0) return null;
  return (
    <div class="notice warn" role="alert">
      <p>
        <strong>{children}</strong> <ReadUntil {...of} />
      </p>
      <ul>
        {of.reasons.slice(0, MAX_LISTED).map(({ wallet, message }) => (
          <li>
            {wallet && <Short>{wallet}</Short>} {message}.
          </li>
        ))}
        {of.reasons.length > MAX_LISTED && (
          <li>
            There are more. See <a href="/streams">Streams</a>.
          </li>
        )}
      </ul>
    </div>
  );
}
