# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="ops-console"}', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: OpsConsoleDown, eval_time: 10m, exp_alerts: []}
      - alertname: OpsConsoleDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: ops-console}
            exp_annotations:
              summary: The service does not answer, so nobody is watching the agents.

  - interval: 1m
    input_series:
      # The record is deleted, and its metrics go with it. Later it is restored.
      - {series: 'ops_service_watching{instance="a"}', values: 1x9 0x4 1x9}
      - {series: 'ops_service_lag_seconds{instance="a"}', values: 3x9 stale _x4 3x9}
      # One that lags, and one that lags and knows it, are one alert each.
      - {series: 'ops_service_watching{instance="b"}', values: 1x17 1x2 0x9}
      - {series: 'ops_service_lag_seconds{instance="b"}', values: 3x17 180+60x12}
    alert_rule_test:
      - {alertname: OpsConsoleNotWatching, eval_time: 10m, exp_alerts: []}
      - alertname: OpsConsoleNotWatching
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: &not_watching
              summary: The service answers, but is not watching. Run ops-console doctor.
      - {alertname: OpsConsoleNotWatching, eval_time: 15m, exp_alerts: []}
      - alertname: OpsConsoleNotWatching
        eval_time: 19m
        exp_alerts: &only_b
          - exp_labels: {severity: critical, instance: b}
            exp_annotations: *not_watching
      - {alertname: OpsConsoleNotWatching, eval_time: 21m, exp_alerts: *only_b}

  - interval: 1m
    input_series:
      - {series: 'ops_events_rejected_total{cause="refused"}', values: 0+1x30}
      - {series: 'ops_events_rejected_total{cause="invalid"}', values: 0x9 1x20}
    alert_rule_test:
      - {alertname: OpsConsoleRejectsEvents, eval_time: 9m, exp_alerts: []}
      - alertname: OpsConsoleRejectsEvents
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, cause: invalid}
            exp_annotations:
              summary: Events are being set aside. The report lists them as blind spots.

  - interval: 1m
    input_series:
      - {series: 'ops_destinations_failing', values: 1x40}
    alert_rule_test:
      - {alertname: OpsDestinationFailing, eval_time: 29m, exp_alerts: []}
      - alertname: OpsDestinationFailing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Findings or notices are not getting through, and are being retried.

  - interval: 1m
    input_series:
      - {series: 'ops_runs_ended_total{state="done"}', values: 0+5x30}
      - {series: 'ops_runs_ended_total{state="lost"}', values: 0x9 2x9 4x9}
    alert_rule_test:
      - {alertname: OpsRunsDying, eval_time: 15m, exp_alerts: []}
      - alertname: OpsRunsDying
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Three or more runs ended in silence within an hour.

  - interval: 1m
    input_series:
      - {series: 'ops_findings{state="waiting"}', values: 30x9 31x80}
      - {series: 'ops_findings_cap', values: 3x90}
    alert_rule_test:
      - {alertname: OpsFindingsPileUp, eval_time: 65m, exp_alerts: []}
      - alertname: OpsFindingsPileUp
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: More findings wait than ten nights can file. A detector may be misfiring.
