import { redeliver, redelivery } from "../../../libs/operations/repair/redeliver.ts";
import { parseInput } from "../../../libs/platform/input/refusal.ts";
import { counted, type Format, printError, printJson, say } from "../output.ts";
import { asOperator } from "../session.ts";

interface Flags extends Format {
  failed?: boolean;
  endpoint?: string;
  since?: string;
  until?: string;
  dryRun?: boolean;
}

export async function redeliverJob(
  id: string | undefined,
  { json, dryRun, ...selection }: Flags,
): Promise<void> {
  const request = parseInput(redelivery, { id, dry_run: dryRun, ...selection });
  const done = await asOperator(["REDIS_URL", "STELLAR_NETWORK"], (operator) => redeliver(operator, request));
  if (done.problems.length > 0) process.exitCode = 1;
  if (json) return printJson(done);

  const ranAgain = done.failed_jobs + done.ranges_read > 0;
  if (done.failed_jobs > 0)
    say(`${dryRun ? "Would run" : "Ran"} ${counted(done.failed_jobs, "failed job")} again.`);
  if (done.ranges_read > 0)
    say(
      `${dryRun ? "Would read" : "Read"} ${counted(done.ranges_read, "dead-lettered or uncommitted range")} again.`,
    );
  if (ranAgain && !dryRun) say(`Recorded ${counted(done.recorded, "missing row")}.`);
  for (const { id, deliveries, is_failing } of done.endpoints) {
    const held = is_failing
      ? ` It is flagged as failing, so they wait for a probe or \`landfall webhooks enable ${id}\`.`
      : "";
    say(`${dryRun ? "Would send" : "Sending"} ${counted(deliveries, "event")} again to ${id}.${held}`);
  }
  if (!ranAgain && done.endpoints.length === 0) say("Nothing to run again, and no event for any endpoint.");
  for (const problem of done.problems) printError(problem);
}
