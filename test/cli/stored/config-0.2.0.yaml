version: 1
hold: 5s
workers: 255
parallel_deletes: 8
order: []
before_pods: []
# clear_early: unless set, false for run and true for delete
namespace_selector: "!keep"
test_cluster: false
identity_window: 2s
orphan_check_delay: 30s
remove_late_objects: false
guard_reused_names: true
stock_workers: 40
protected_namespaces: ["prod-*"]
client:
  qps: 200
  burst: 2000
  max_in_flight: 255
  adaptive_concurrency: true
  slow_request: 2s
  request_timeout: 30s
  watch_timeout: 1m
  page_size: 500
backoff:
  base: 250ms
  max: 5m
discovery:
  cache: true
  max_age: 30s
  stateless_groups: ["metrics.k8s.io","custom.metrics.k8s.io","external.metrics.k8s.io"]
sweep:
  census: true
  planner: true
  objects_per_request: 100
  early_pods: true
  split_collections: true
  watch_blockers: true
  linger: 600ms
leader_election:
  enabled: false
  lease_namespace: "kube-system"
  lease_name: "nsctl"
  identity: ""
  lease_duration: 15s
  renew_deadline: 10s
  retry_period: 2s
metrics:
  bind_address: ""
log:
  format: text
  level: info
