# ops-console sends its own notices about agents. These rules are mostly about the watch itself,
# which cannot report its own absence.
groups:
  - name: ops-console
    rules:
      - alert: OpsConsoleDown
        expr: up{job="ops-console"} == 0 or absent(up{job="ops-console"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The service does not answer, so nobody is watching the agents.

      - alert: OpsConsoleNotWatching
        expr: ops_service_watching == 0 or ops_service_lag_seconds > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The service answers, but is not watching. Run ops-console doctor.

      - alert: OpsConsoleRejectsEvents
        expr: increase(ops_events_rejected_total{cause=~"invalid|error"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Events are being set aside. The report lists them as blind spots.

      - alert: OpsDestinationFailing
        expr: ops_destinations_failing > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Findings or notices are not getting through, and are being retried.

      - alert: OpsRunsDying
        expr: sum(increase(ops_runs_ended_total{state=~"lost|handoff_dropped|silent_stop"}[1h])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Three or more runs ended in silence within an hour.

      - alert: OpsFindingsPileUp
        expr: ops_findings{state="waiting"} > ignoring (state) 10 * ops_findings_cap
        for: 1h
        labels: {severity: info}
        annotations:
          summary: More findings wait than ten nights can file. A detector may be misfiring.
