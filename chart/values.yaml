image:
  # Where you pushed the image that `./dev release` makes.
  repository: registry.example.com/nsctl
  # Empty means the chart's appVersion.
  tag: ""
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 100m, memory: 100Mi}
  limits: {memory: 200Mi}
# null means system-cluster-critical in kube-system, and none elsewhere, where a quota may forbid it.
priorityClassName: null
nodeSelector: {}
tolerations: []

# The config file; `nsctl config` prints every setting. The Lease is in the release's namespace.
config:
  version: 1
  leader_election:
    enabled: true
  metrics:
    bind_address: ":8080"
  log:
    format: json

# Runs as kube-system/namespace-controller, for clusters whose admission policies exempt only that
# account. It must exist, and the release must be in kube-system.
stockServiceAccount: false

# The admission policy without which nsctl leaves every finalize to the stock controller. It is
# installed on Kubernetes 1.30 and later; see docs/fence.md.
fence: true

# These two need the Prometheus Operator. `labels` are those that your Prometheus selects.
podMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A CronJob that DELETES the namespaces that match `selector` and are older than `olderThan`.
# It spares default, kube-*, the release's namespace and config.protected_namespaces.
cleanup:
  enabled: false
  selector: ""
  olderThan: 24h
  schedule: "0 3 * * *"
  # Only logs what would go.
  dryRun: false
