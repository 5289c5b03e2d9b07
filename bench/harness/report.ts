import type { Rig } from "./rig.ts";

export const rate = (count: number, seconds: number): string =>
  `${Math.round(count / seconds).toLocaleString("en")}/s`;

export function row(label: string, figure: string, note = ""): void {
  console.log(`  ${label.padEnd(44)}${figure.padStart(12)}  ${note}`.trimEnd());
}

export function versus(
  label: string,
  count: number,
  seconds: number,
  baselinePerSecond: number,
  target?: number,
): void {
  row(
    label,
    rate(count, seconds),
    `${(count / seconds / baselinePerSecond).toFixed(1)}x${target ? ` (target ${target}x)` : ""}`,
  );
}

export function costs(rig: Rig, cpuMs: Record<string, number>, count: number): void {
  for (const [name, ms] of Object.entries(cpuMs)) {
    const peak = rig.processes.find((service) => service.name === name)?.megabytes("peak");
    row(
      `  ${name}`,
      `${((ms * 1000) / count).toFixed(1)} µs`,
      `of CPU each${peak ? `, peak ${peak} MB` : ""}`,
    );
  }
}

export const milliseconds = (ms: number): string =>
  `${ms < 100 ? ms.toFixed(1) : Math.round(ms).toLocaleString("en")} ms`;

export const percentile = (sorted: number[], share: number): number =>
  sorted[Math.max(0, Math.ceil(sorted.length * share) - 1)] ?? Number.NaN;
