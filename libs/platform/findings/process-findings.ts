import { isDeepStrictEqual } from "node:util";
import type { Finding } from "./finding.ts";

/** What only this process can see. It travels with the heartbeat, so it ends with the process. */
export class ProcessFindings {
  onChange: (() => void) | undefined;
  readonly #byReporter = new Map<string, Finding[]>();

  get all(): Finding[] {
    return [...this.#byReporter.values()].flat();
  }

  /** Replaces what one part of the process reported before. */
  report(reporter: string, findings: Finding[]): void {
    if (isDeepStrictEqual(this.#byReporter.get(reporter) ?? [], findings)) return;
    this.#byReporter.set(reporter, findings);
    this.onChange?.();
  }
}
