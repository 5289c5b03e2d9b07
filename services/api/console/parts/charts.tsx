import type { ComponentChildren, VNode } from "preact";
import type { Outcome } from "../../../../libs/domain/deposits/deposit.ts";
import type { ActivityView } from "../../../../libs/domain/trades/views.ts";
import { count, lumens } from "./values.tsx";

const UNIT_MS = { hour: 3_600_000, day: 86_400_000 };

const SERIES = ["credited", "quarantined", "other"] as const;
const seriesOf = (outcome: Outcome): string => SERIES.find((name) => name === outcome) ?? "other";

const minuteOf = (ms: number): string => new Date(ms).toISOString().slice(0, 16).replace("T", " ");

interface PlotProps {
  summary: string;
  /** The labels of each axis, evenly spaced: from the top, and from the left. */
  y: string[];
  x: string[];
  children: ComponentChildren;
}

/** A square of 100 by 100 that stretches to fit. The labels are outside it, so that they keep their size. */
const Plot = ({ summary, y, x, children }: PlotProps): VNode => (
  <div class="plot">
    <div class="y" aria-hidden="true">
      {y.map((label) => (
        <span>{label}</span>
      ))}
    </div>
    <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label={summary}>
      <path class="grid" d="M0 0H100M0 50H100M0 100H100" />
      {children}
    </svg>
    <div class="x" aria-hidden="true">
      {x.map((label) => (
        <span>{label}</span>
      ))}
    </div>
  </div>
);

/** A round number, at least this large, whose half is whole. */
function roundUp(value: number): number {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(value / 2)));
  return Math.max(1, Math.ceil(value / step)) * step;
}

interface DepositChartProps {
  tallies: { ms: number; outcome: Outcome; count: number }[];
  unit: keyof typeof UNIT_MS;
  length: number;
}

export function DepositChart({ tallies, unit, length }: DepositChartProps): VNode {
  const sum = (rows: { count: number }[]): number => rows.reduce((all, row) => all + row.count, 0);
  const firstMs = (Math.floor(Date.now() / UNIT_MS[unit]) - length + 1) * UNIT_MS[unit];
  const msAt = (at: number): number => firstMs + at * UNIT_MS[unit];
  const labelAt = (at: number): string => minuteOf(msAt(at)).slice(5, unit === "day" ? 10 : 16);
  const bars = Array.from({ length }, (_, at) => tallies.filter(({ ms }) => ms === msAt(at)));
  const top = roundUp(Math.max(...bars.map(sum)));
  const partsOf = (rows: typeof tallies): { name: string; count: number }[] =>
    SERIES.map((name) => ({ name, count: sum(rows.filter(({ outcome }) => seriesOf(outcome) === name)) }));
  const width = 100 / length;
  return (
    <>
      <Plot
        summary={`${count(sum(tallies))} deposits in the last ${length} ${unit}s`}
        y={[top, top / 2, 0].map(count)}
        x={[labelAt(0), labelAt(length / 2), "now"]}
      >
        {bars.map((rows, at) => (
          <g>
            <title>{`${labelAt(at)}: ${partsOf(rows)
              .map((part) => `${count(part.count)} ${part.name}`)
              .join(", ")}`}</title>
            {partsOf(rows).map((part, level, parts) => (
              <rect
                class={part.name}
                x={((at + 0.14) * width).toFixed(2)}
                y={(100 - (100 * sum(parts.slice(0, level + 1))) / top).toFixed(2)}
                width={(0.72 * width).toFixed(2)}
                height={((100 * part.count) / top).toFixed(2)}
              />
            ))}
          </g>
        ))}
      </Plot>
      <ul class="legend">
        {partsOf(tallies).map((part) => (
          <li class={part.name}>
            {count(part.count)} {part.name}
          </li>
        ))}
      </ul>
    </>
  );
}

/** Takes trades newest first. A price holds until the next trade, so the line is stepped. */
export function PriceChart({ trades }: { trades: ActivityView[] }): VNode {
  const points = trades
    .toReversed()
    .map(({ price, traded_at }) => ({ price: BigInt(price ?? 0), ms: Date.parse(traded_at) }));
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return <p class="empty">No trade has set a price yet.</p>;
  const prices = points.map(({ price }) => price).sort((a, b) => Number(a - b));
  const [low = 0n, high = 0n] = [prices[0], prices.at(-1)];
  const yOf = (price: bigint): string =>
    (high === low ? 50 : (100 * Number(high - price)) / Number(high - low)).toFixed(2);
  const xOf = (ms: number, at: number): string =>
    (100 * (last.ms === first.ms ? at / points.length : (ms - first.ms) / (last.ms - first.ms))).toFixed(2);
  const steps = points.map(({ price, ms }, at) => `H${xOf(ms, at)}V${yOf(price)}`).join("");
  const label = (price: bigint): string => lumens(String(price)) ?? "";
  return (
    <Plot
      summary={`Price over ${points.length} trades, from ${label(first.price)} to ${label(last.price)}`}
      y={high === low ? ["", label(high), ""] : [high, (high + low) / 2n, low].map(label)}
      x={[first, last].map(({ ms }) => minuteOf(ms).slice(5))}
    >
      <path class="line" d={`M0 ${yOf(first.price)}${steps}H100`} />
    </Plot>
  );
}
