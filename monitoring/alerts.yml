# Every api process reports the whole installation, so its gauges are taken with max, never sum.
groups:
  - name: landfall-findings
    rules:
      - alert: LandfallServiceDown
        expr: max(landfall_findings{kind="service_down"}) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A service has no working instance.
          runbook: docs/runbook.md#service_down

      - alert: LandfallServerUnusable
        expr: max(landfall_findings{kind="server_unusable"}) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Postgres or Redis takes no writes, so nothing is credited.
          runbook: docs/runbook.md#server_unusable

      - alert: LandfallQueuePaused
        expr: max(landfall_findings{kind="queue_paused"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A queue is paused, so its work waits.
          runbook: docs/runbook.md#queue_paused

      - alert: LandfallProcessStuck
        expr: max(landfall_findings{kind="process_stuck"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A process needs a restart.
          runbook: docs/runbook.md#process_stuck

      - alert: LandfallLagging
        expr: max(landfall_findings{kind="lagging"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A wallet or contract stays behind the network.
          runbook: docs/runbook.md#lagging

      - alert: LandfallStaleCursor
        expr: max(landfall_findings{kind="stale_cursor"}) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A wallet or contract has stopped advancing.
          runbook: docs/runbook.md#stale_cursor

      - alert: LandfallGap
        expr: max(landfall_findings{kind="gap"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No provider has some ledgers, so deposits in them are not recorded.
          runbook: docs/runbook.md#gap

      - alert: LandfallHalted
        expr: max(landfall_findings{kind="halted"}) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Reading has halted, because the providers' history is not the stored one.
          runbook: docs/runbook.md#halted

      - alert: LandfallProvidersDisagree
        expr: max(landfall_findings{kind="providers_disagree"}) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Providers give different hashes for one ledger, and nothing after it is credited.
          runbook: docs/runbook.md#providers_disagree

      - alert: LandfallProvider
        expr: max(landfall_findings{kind="provider"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A provider is failing, behind or on another network.
          runbook: docs/runbook.md#provider

      - alert: LandfallTrailingCheckLate
        expr: max(landfall_findings{kind="trailing_check_late"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Recent ledgers are not being read again, so a payment that a provider left out may be unrecorded.
          runbook: docs/runbook.md#trailing_check_late

      - alert: LandfallDepositsInDoubt
        expr: max(landfall_findings{kind="deposits_in_doubt"}) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Deposits from replaced ledgers are neither found again nor reversed.
          runbook: docs/runbook.md#deposits_in_doubt

      - alert: LandfallNotOnChain
        expr: max(landfall_findings{kind="not_on_chain"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A provider no longer lists a recorded deposit.
          runbook: docs/runbook.md#not_on_chain

      - alert: LandfallDeadLetters
        expr: max(landfall_findings{kind="dead_letters"}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: A record was set aside. It may be an uncredited deposit.
          runbook: docs/runbook.md#dead_letters

      - alert: LandfallDeliveriesRejected
        expr: max(landfall_findings{kind="deliveries_rejected"}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: An endpoint has refused some events through every retry.
          runbook: docs/runbook.md#deliveries_rejected

      - alert: LandfallEndpointFailing
        expr: max(landfall_findings{kind="endpoint_failing"}) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: An endpoint is accepting nothing, and its events accumulate.
          runbook: docs/runbook.md#endpoint_failing

      - alert: LandfallWrongSecretKey
        expr: max(landfall_findings{kind="wrong_secret_key"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A dispatcher's SECRET_KEY does not open an endpoint's secret or headers.
          runbook: docs/runbook.md#wrong_secret_key

      - alert: LandfallDatabaseRestored
        expr: max(landfall_findings{kind="database_restored"}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Postgres failed over or was restored, and recent changes may be lost.
          runbook: docs/runbook.md#database_restored

      - alert: LandfallTokensSuspended
        expr: max(landfall_findings{kind="tokens_suspended"}) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Named tokens are refused after a restore, until an admin keeps them.
          runbook: docs/runbook.md#tokens_suspended

  - name: landfall-operation
    rules:
      - alert: LandfallMetricsAbsent
        expr: absent(landfall_server_up)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No api process is being scraped, so most other alerts cannot fire.
          runbook: docs/runbook.md#metrics_absent

      - alert: LandfallServerDown
        expr: max by (server) (landfall_server_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No api process can read {{ $labels.server }}.
          runbook: docs/runbook.md#server_down

      - alert: LandfallQueueStuck
        expr: max by (queue) (landfall_queue_oldest_job_seconds) > 120
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Jobs on {{ $labels.queue }} wait for over two minutes.
          runbook: docs/runbook.md#lagging

      - alert: LandfallJobsFailing
        expr: sum by (queue) (rate(landfall_job_duration_seconds_count{outcome="failed"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Jobs on {{ $labels.queue }} keep failing.
          runbook: docs/runbook.md#lagging

      - alert: LandfallProviderErrors
        expr: >-
          sum by (provider) (rate(landfall_provider_errors_total[5m]))
          / sum by (provider) (rate(landfall_provider_requests_total[5m])) > 0.25
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over a quarter of the requests to {{ $labels.provider }} fail.
          runbook: docs/runbook.md#provider

      - alert: LandfallBudgetSpent
        expr: max by (provider) (landfall_provider_budget_remaining) < 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Reading from {{ $labels.provider }} is held back by its request budget.
          runbook: docs/runbook.md#budget_spent

      - alert: LandfallDeliveriesLate
        expr: max(landfall_deliveries_oldest_due_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Webhooks have been due for over five minutes.
          runbook: docs/runbook.md#deliveries_late

      - alert: LandfallWebhooksFailing
        expr: >-
          sum(rate(landfall_webhook_attempts_total{outcome!="accepted"}[5m]))
          / sum(rate(landfall_webhook_attempts_total[5m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Most webhook attempts fail.
          runbook: docs/runbook.md#deliveries_late

      - alert: LandfallQuarantineWaiting
        expr: max(landfall_quarantine_size) > 0
        for: 1d
        labels: { severity: info }
        annotations:
          summary: The quarantine has not been empty for a day.
          runbook: docs/runbook.md#quarantine_waiting
