# A Prometheus rule file. For the Prometheus Operator, make `groups` the spec of a PrometheusRule.
groups:
  - name: nsctl
    rules:
      - alert: NsctlHasNoLeader
        expr: absent(nsctl_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No nsctl replica is deleting namespaces.
          description: Read the replicas' logs, and run `nsctl check` with their credentials.
      - alert: NsctlNotReady
        # An average, because a feed that keeps breaking is up for moments.
        expr: avg_over_time(nsctl_ready[5m]) < 0.5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An nsctl replica cannot watch namespaces, or its credentials are rejected.
          description: Read its log, and run `nsctl check` with its credentials.
      - alert: NsctlNamespaceStuck
        expr: max(nsctl_oldest_terminating_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A namespace has been terminating for over 30 minutes.
          description: Run `nsctl explain` to see what holds it.
      - alert: NsctlDiscoveryFailing
        expr: max(nsctl_namespaces_blocked{reason="discovery_failed"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A dead API holds {{ $value }} namespaces.
          description: Run `nsctl check` to see which API.
      - alert: NsctlLeavesToStock
        expr: max(nsctl_namespaces_blocked{reason="left_to_stock"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: nsctl has emptied {{ $value }} namespaces, and may not finalize them.
          description: >
            Install the fence with `nsctl fence --apply`; or, if no stock controller runs or names
            are never reused, set guard_reused_names to false. `nsctl check` says what is missing.
      - alert: NsctlLeavesToStock
        expr: max(nsctl_namespaces_blocked{reason="left_to_stock"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: nsctl has emptied {{ $value }} namespaces, and may not finalize them.
          description: >
            Install the fence with `nsctl fence --apply`; or, if no stock controller runs or names
            are never reused, set guard_reused_names to false. `nsctl check` says what is missing.
      - alert: NsctlFallingBehind
        expr: histogram_quantile(0.99, sum by (le) (rate(nsctl_namespace_lag_seconds_bucket[10m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Deletions wait over a minute for their first pass.
          description: Compare nsctl_limiter_wait_seconds with nsctl_request_duration_seconds.
      - alert: NsctlRequestsFailing
        expr: >
          sum(rate(nsctl_requests_total{code=~"0|401|403|5.."}[10m]))
          / sum(rate(nsctl_requests_total[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of nsctl's requests fail.
          description: Read the leader's log, and run `nsctl check` with its credentials.
      - alert: NsctlFoundOrphans
        expr: sum(increase(nsctl_orphans_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Objects landed in a namespace after it was finalized.
          description: Run `nsctl orphans` to list those that remain.
