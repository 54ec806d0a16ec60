# For `promtool test rules`. Each case lists every alert that fires.
rule_files: [../../chart/files/alerts.yaml]
tests:
  - name: one cluster's leader does not hide that another has none
    interval: 1m
    input_series:
      - {series: 'nsctl_observing{cluster="well"}', values: 0x60}
      - {series: 'nsctl_leader{cluster="well"}', values: 1x60}
      - {series: 'nsctl_observing{cluster="standby"}', values: 0x60}
      - {series: 'nsctl_leader{cluster="standby"}', values: 0x60}
      - {series: 'nsctl_observing{cluster="vanished"}', values: 0x10 stale}
      - {series: 'nsctl_leader{cluster="vanished"}', values: 1x10 stale}
    promql_expr_test:
      - expr: &firing count by (alertname, cluster, severity) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="NsctlHasNoLeader", cluster="standby", severity="critical"}', value: 1}
          - {labels: '{alertname="NsctlHasNoLeader", cluster="vanished", severity="critical"}', value: 1}

  - name: nothing is critical for an observer, also if it worked before
    interval: 1m
    input_series:
      - {series: 'nsctl_observing{cluster="well"}', values: 1x60}
      - {series: 'nsctl_ready{cluster="well"}', values: 1x60}
      - {series: 'nsctl_observing{cluster="unready"}', values: 1x60}
      - {series: 'nsctl_ready{cluster="unready"}', values: 0x60}
      - {series: 'nsctl_observing{cluster="vanished"}', values: 0x10 1x10 stale}
      - {series: 'nsctl_leader{cluster="vanished"}', values: 1x21 stale}
      - {series: 'nsctl_ready{cluster="vanished"}', values: 1x21 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="NsctlNotMeasuring", cluster="unready", severity="warning"}', value: 1}
          - {labels: '{alertname="NsctlNotMeasuring", cluster="vanished", severity="warning"}', value: 1}

  - name: an nsctl that has never reported is missed
    interval: 1m
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="NsctlNotMeasuring", severity="warning"}', value: 1}

  - name: a busy and healthy cluster hides none of another's faults
    interval: 1m
    input_series:
      - {series: 'nsctl_observing{cluster="well"}', values: 0x30}
      - {series: 'nsctl_leader{cluster="well"}', values: 1x30}
      - {series: 'nsctl_ready{cluster="well"}', values: 1x30}
      - {series: 'nsctl_fenced{cluster="well"}', values: 1x30}
      - {series: 'nsctl_oldest_terminating_seconds{cluster="well"}', values: 5x30}
      - {series: 'nsctl_namespace_deletion_seconds_count{cluster="well", outcome="gone"}', values: 0+1x30}
      - {series: 'nsctl_namespaces_blocked{cluster="well", reason="left_to_stock"}', values: 0x30}
      - {series: 'nsctl_namespaces_blocked{cluster="well", reason="discovery_failed"}', values: 0x30}
      - {series: 'nsctl_namespace_lag_seconds_bucket{cluster="well", le="8"}', values: 0+1000x30}
      - {series: 'nsctl_namespace_lag_seconds_bucket{cluster="well", le="128"}', values: 0+1000x30}
      - {series: 'nsctl_namespace_lag_seconds_bucket{cluster="well", le="+Inf"}', values: 0+1000x30}
      - {series: 'nsctl_requests_total{cluster="well", code="200"}', values: 0+1000x30}
      - {series: 'nsctl_orphans_total{cluster="well"}', values: 0x30}
      - {series: 'nsctl_observing{cluster="ill"}', values: 0x30}
      - {series: 'nsctl_leader{cluster="ill"}', values: 1x30}
      - {series: 'nsctl_ready{cluster="ill"}', values: 0x30}
      - {series: 'nsctl_fenced{cluster="ill"}', values: 0x30}
      - {series: 'nsctl_oldest_terminating_seconds{cluster="ill"}', values: 2000+60x30}
      - {series: 'nsctl_namespace_deletion_seconds_count{cluster="ill", outcome="gone"}', values: 0+1x30}
      - {series: 'nsctl_namespaces_blocked{cluster="ill", reason="left_to_stock"}', values: 0x30}
      - {series: 'nsctl_namespaces_blocked{cluster="ill", reason="discovery_failed"}', values: 3x30}
      - {series: 'nsctl_namespace_lag_seconds_bucket{cluster="ill", le="8"}', values: 0x30}
      - {series: 'nsctl_namespace_lag_seconds_bucket{cluster="ill", le="128"}', values: 0+1x30}
      - {series: 'nsctl_namespace_lag_seconds_bucket{cluster="ill", le="+Inf"}', values: 0+1x30}
      - {series: 'nsctl_requests_total{cluster="ill", code="500"}', values: 0+10x30}
      - {series: 'nsctl_orphans_total{cluster="ill"}', values: 0+1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="NsctlNotReady", cluster="ill", severity="critical"}', value: 1}
          - {labels: '{alertname="NsctlNamespaceStuck", cluster="ill", severity="warning"}', value: 1}
          - {labels: '{alertname="NsctlDiscoveryFailing", cluster="ill", severity="warning"}', value: 1}
          - {labels: '{alertname="NsctlLeavesToStock", cluster="ill", severity="warning"}', value: 1}
          - {labels: '{alertname="NsctlFallingBehind", cluster="ill", severity="warning"}', value: 1}
          - {labels: '{alertname="NsctlRequestsFailing", cluster="ill", severity="warning"}', value: 1}
          - {labels: '{alertname="NsctlFoundOrphans", cluster="ill", severity="warning"}', value: 1}

  - name: with no cluster label, alerts fire for want of a fence and outlast a restart
    interval: 1m
    input_series:
      - {series: nsctl_observing, values: 0x30}
      - {series: nsctl_leader, values: 1x30}
      - {series: 'nsctl_namespace_deletion_seconds_count{outcome="gone"}', values: 0+1x30}
      - {series: 'nsctl_namespaces_blocked{reason="left_to_stock"}', values: 0x30}
      - {series: nsctl_fenced, values: 1x9 0x20}
      - {series: nsctl_oldest_terminating_seconds, values: 2000+60x9 0 2660+60x19}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="NsctlNamespaceStuck", severity="warning"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="NsctlNamespaceStuck", severity="warning"}', value: 1}
          - {labels: '{alertname="NsctlLeavesToStock", severity="warning"}', value: 1}
