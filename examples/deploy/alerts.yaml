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
        # The range bridges a restart, here and below.
        expr: max(max_over_time(nsctl_oldest_terminating_seconds[2m])) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A namespace has been terminating for over 30 minutes.
          description: Run `nsctl explain` to see what holds it.
      - alert: NsctlDiscoveryFailing
        expr: max(max_over_time(nsctl_namespaces_blocked{reason="discovery_failed"}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A dead API holds {{ $value }} namespaces.
          description: Run `nsctl check` to see which API.
      - alert: NsctlLeavesToStock
        # Most are left for seconds only, and show as finalized by another's hand.
        expr: >
          sum(increase(nsctl_namespace_deletion_seconds_count{outcome="gone"}[1h]))
          + max(max_over_time(nsctl_namespaces_blocked{reason="left_to_stock"}[2m])) > 0
          and on () max(last_over_time(nsctl_fenced[2m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Namespaces are left to the stock controller, as the cluster is not fenced.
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
          (sum(rate(nsctl_requests_total{code=~"0|401|403|5.."}[10m])) or vector(0))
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
