# A Prometheus rule file. For the Prometheus Operator, make `groups` the spec of a PrometheusRule.
# Each alert is for one value of the label `cluster`. A Prometheus with one cluster needs no such label.
groups:
  - name: nsctl
    rules:
      - alert: NsctlHasNoLeader
        # The mode that a cluster last reported is remembered for a day after its replicas vanish.
        expr: >
          last_over_time(min by (cluster) (nsctl_observing)[1d:1m]) == 0
          unless on (cluster) nsctl_leader == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No nsctl replica is deleting namespaces.
          description: Read the replicas' logs, and run `nsctl check` with their credentials.
      - alert: NsctlNotReady
        # An average, because a feed that keeps breaking is up for moments.
        expr: avg_over_time(nsctl_ready[5m]) < 0.5 and nsctl_observing == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An nsctl replica cannot watch namespaces, or its credentials are rejected.
          description: Read its log, and run `nsctl check` with its credentials.
      - alert: NsctlNotMeasuring
        # No deletion depends on an observer. The last line is for an nsctl that has never reported.
        expr: >
          last_over_time(min by (cluster) (nsctl_observing)[1d:1m]) == 1
          unless on (cluster) avg_over_time(nsctl_ready[5m]) >= 0.5
          or absent(last_over_time(min(nsctl_observing)[1d:1m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An observing nsctl is down or not ready, or Prometheus sees no nsctl at all.
          description: Read its log, and check that Prometheus scrapes it.
      - alert: NsctlNamespaceStuck
        # The range bridges a restart, here and below.
        expr: max by (cluster) (max_over_time(nsctl_oldest_terminating_seconds[2m])) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A namespace has been terminating for over 30 minutes.
          description: Run `nsctl explain` to see what blocks it.
      - alert: NsctlDiscoveryFailing
        expr: max by (cluster) (max_over_time(nsctl_namespaces_blocked{reason="discovery_failed"}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A dead API holds {{ $value }} namespaces.
          description: Run `nsctl check` to see which API.
      - alert: NsctlLeavesToStock
        # Most are left for seconds only, and show as finalized by another's hand.
        expr: >
          sum by (cluster) (increase(nsctl_namespace_deletion_seconds_count{outcome="gone"}[1h]))
          + max by (cluster) (max_over_time(nsctl_namespaces_blocked{reason="left_to_stock"}[2m])) > 0
          and on (cluster) max by (cluster) (last_over_time(nsctl_fenced[2m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Namespaces are left to the stock controller, as the cluster is not fenced.
          description: >
            Install the fence with `nsctl fence --apply`; or, if no stock controller runs or names
            are never reused, set guard_reused_names to false. `nsctl check` says what is missing.
      - alert: NsctlFallingBehind
        expr: histogram_quantile(0.99, sum by (cluster, le) (rate(nsctl_namespace_lag_seconds_bucket[10m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Deletions wait over a minute for their first pass.
          description: Compare nsctl_limiter_wait_seconds with nsctl_request_duration_seconds.
      - alert: NsctlRequestsFailing
        expr: >
          (sum by (cluster) (rate(nsctl_requests_total{code=~"0|401|403|5.."}[10m]))
          or 0 * sum by (cluster) (nsctl_ready))
          / sum by (cluster) (rate(nsctl_requests_total[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of nsctl's requests fail.
          description: Read the leader's log, and run `nsctl check` with its credentials.
      - alert: NsctlFoundOrphans
        expr: sum by (cluster) (increase(nsctl_orphans_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Objects landed in a namespace after it was finalized.
          description: Run `nsctl orphans` to list those that remain.
