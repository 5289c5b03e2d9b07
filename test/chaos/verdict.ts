import { onlyInjectedLossesWereRepaired, PROGRESS_CHECKS, TRUTH_CHECKS } from "./checks.ts";
import { becomes } from "./wait.ts";

async function findingsOf(run, checks) {
  const findings = [];
  for (const check of checks) findings.push(...(await check(run)));
  return findings;
}

/** Waits for the system to say that it is done, and returns all that is wrong then or when time is up. */
export async function verdictOn(run, withinMs) {
  let unfinished = [];
  const isDone = async () => {
    unfinished = await findingsOf(run, PROGRESS_CHECKS);
    return unfinished.length === 0;
  };
  await becomes(isDone, withinMs, 200);
  return [...unfinished, ...(await findingsOf(run, TRUTH_CHECKS))];
}

/** As `verdictOn`, but gives the verifier the rest of the time: it fixes what no cursor shows as owed. */
export async function finalVerdictOn(run, withinMs) {
  const deadline = Date.now() + withinMs;
  let findings = [];
  const isRight = async () => {
    findings = await verdictOn(run, deadline - Date.now());
    return findings.length === 0;
  };
  await becomes(isRight, withinMs, 1000);
  return [...findings, ...onlyInjectedLossesWereRepaired(run)];
}
