import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../libs/platform/config/package-path.ts";
import { alertRules, dashboardQueries } from "./rendered.ts";
import { read, run, tool } from "./tools.ts";

const runbook = read("docs/runbook.md");
const findingKinds = [...runbook.matchAll(/^\| \[`(\w+)`\]\(#\1\) \| (?:Yes|No)/gm)].map(([, kind]) => kind);

// A series is a gauge's value, or a counter's growth in a minute. Each is just on the good side of its limit.
const HEALTHY = {
  'server_up{server="redis",instance="a"}': 1,
  'server_up{server="redis",instance="b"}': 0,
  'queue_oldest_job_seconds{queue="raw"}': 120,
  'job_duration_seconds_count{queue="raw",outcome="completed"}': 100,
  'job_duration_seconds_count{queue="raw",outcome="failed"}': 0,
  'provider_requests_total{provider="a"}': 100,
  'provider_errors_total{provider="a"}': 24,
  'provider_budget_remaining{provider="a"}': 1,
  deliveries_oldest_due_seconds: 300,
  'webhook_attempts_total{outcome="accepted"}': 100,
  'webhook_attempts_total{outcome="refused"}': 49,
  'webhook_attempts_total{outcome="unanswered"}': 49,
  quarantine_size: 0,
};

const FAULTS = {
  ...Object.fromEntries(
    findingKinds.map((kind) => [
      kind.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase()),
      { [`findings{kind="${kind}"}`]: 1 },
    ]),
  ),
  MetricsAbsent: {
    'server_up{server="redis",instance="a"}': null,
    'server_up{server="redis",instance="b"}': null,
  },
  ServerDown: { 'server_up{server="redis",instance="a"}': 0 },
  QueueStuck: { 'queue_oldest_job_seconds{queue="raw"}': 121 },
  JobsFailing: { 'job_duration_seconds_count{queue="raw",outcome="failed"}': 1 },
  ProviderErrors: { 'provider_errors_total{provider="a"}': 26 },
  BudgetSpent: { 'provider_budget_remaining{provider="a"}': 0 },
  DeliveriesLate: { deliveries_oldest_due_seconds: 301 },
  WebhooksFailing: { 'webhook_attempts_total{outcome="unanswered"}': 52 },
  QuarantineWaiting: { quarantine_size: 1 },
};

async function promtool(command, document) {
  const folder = mkdtempSync(join(tmpdir(), "landfall-promtool-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "input.yml"), JSON.stringify(document));
  return run(tool("promtool"), [command, "rules", join(folder, "input.yml")]);
}

/** Has promtool check that nothing fires at once, and exactly these alerts after the series have lasted. */
function testRules(series, minutes, firing) {
  const expr = 'count by (alertname) (ALERTS{alertstate="firing"})';
  const input_series = Object.entries(series)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => ({
      series: `landfall_${name}`,
      values: /_(total|count)\b/.test(name) ? `0+${value}x${minutes}` : `${value}+0x${minutes}`,
    }));
  const exp_samples = firing.map((name) => ({ labels: `{alertname="Landfall${name}"}`, value: 1 }));
  const promql_expr_test = [
    { expr, eval_time: "0m", exp_samples: [] },
    { expr, eval_time: `${minutes}m`, exp_samples },
  ];
  return promtool("test", {
    rule_files: [packagePath("monitoring/alerts.yml")],
    tests: [{ interval: "1m", input_series, promql_expr_test }],
  });
}

const A_DAY = 24 * 60;

test("no alert fires on a healthy installation", async () => {
  expect(await testRules(HEALTHY, A_DAY, [])).toMatch("SUCCESS");
});

test.each(Object.keys(FAULTS))("Landfall%s fires on its fault, alone", async (name) => {
  const minutes = name === "QuarantineWaiting" ? A_DAY : 20;
  expect(await testRules({ ...HEALTHY, ...FAULTS[name] }, minutes, [name])).toMatch("SUCCESS");
});

test("promtool notices an alert that does not fire", async () => {
  await expect(testRules(HEALTHY, 20, ["Gap"])).rejects.toThrow(/exp:.*LandfallGap/);
});

test("every alert is tested above, links to a runbook heading and is in the manual", () => {
  const names = alertRules.map(({ alert }) => alert.replace("Landfall", ""));
  expect(names.sort()).toEqual(Object.keys(FAULTS).sort());
  const sections = [...runbook.matchAll(/^## (\w+)$/gm)].map(([, name]) => `docs/runbook.md#${name}`);
  for (const { alert, annotations } of alertRules) {
    expect(sections).toContain(annotations.runbook);
    expect(read("docs/monitoring.md")).toContain(
      `[\`${alert}\`](${annotations.runbook.replace("docs/", "")})`,
    );
  }
});

test("the dashboard's queries parse", async () => {
  const rules = dashboardQueries.map((expr, index) => ({ record: `panel:${index}`, expr }));
  expect(await promtool("check", { groups: [{ name: "dashboard", rules }] })).toMatch(
    `SUCCESS: ${rules.length} rules`,
  );
});
