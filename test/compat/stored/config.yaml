version: 1
hold: 0
workers: 3
parallel_deletes: 2
order: ["secrets","configmaps"]
namespace_selector: "!keep"
test_cluster: true
identity_window: 3s
orphan_check_delay: 1m
protected_namespaces: ["prod-*"]
client:
  qps: 500
  burst: 600
  max_in_flight: 7
  adaptive_concurrency: false
  slow_request: 4s
  request_timeout: 40s
  watch_timeout: 2m
  page_size: 50
backoff:
  base: 100ms
  max: 1s
discovery:
  cache: false
  max_age: 50s
  stateless_groups: ["metrics.k8s.io"]
sweep:
  census: false
  planner: false
  objects_per_request: 9
  early_pods: false
  split_collections: false
  watch_blockers: false
  linger: 10ms
leader_election:
  enabled: true
  lease_namespace: "default"
  lease_name: "lock"
  identity: "me"
  lease_duration: 2m
  renew_deadline: 1m
  retry_period: 3s
metrics:
  bind_address: "127.0.0.1:0"
log:
  format: json
  level: debug
