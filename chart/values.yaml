# Only measures deletions and names what blocks them, with a read-only role and one replica.
# It adds no admission policy.
observe: false

image:
  # Where you pushed the image that `./dev release` makes.
  repository: registry.example.com/nsctl
  # Empty means the chart's appVersion.
  tag: ""
  # "sha256:...". It wins over the tag.
  digest: ""
  pullPolicy: ""
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 100m, memory: 100Mi}
  limits: {memory: 200Mi}
# null means system-cluster-critical in kube-system, and none elsewhere, where a quota may forbid it.
priorityClassName: null
nodeSelector: {}
tolerations: []
# Empty spreads the replicas over nodes, where it can.
affinity: {}
topologySpreadConstraints: []
podDisruptionBudget:
  enabled: false
  # Give one at most. With neither, one replica may be away.
  minAvailable: null
  maxUnavailable: null

commonLabels: {}
commonAnnotations: {}
podLabels: {}
podAnnotations: {}
extraEnv: []

# No user ID is fixed, as OpenShift requires. Elsewhere it is the image's, 65532.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

serviceAccount:
  create: true
  name: nsctl
  annotations: {}
rbac:
  create: true
# Runs as kube-system/namespace-controller, for clusters whose admission policies exempt only that
# account. It must exist, and the release must be in kube-system.
stockServiceAccount: false

# The config file; `nsctl config` prints every setting. The release's namespace holds the Lease, and
# is added to protected_namespaces.
config:
  version: 1
  leader_election:
    enabled: true
  metrics:
    bind_address: ":8080"
  log:
    format: json

# The admission policy without which nsctl leaves every finalize to the stock controller. It is
# installed on Kubernetes 1.30 and later; see docs/fence.md. The chart never removes it:
# `nsctl fence --remove` does.
fence: true
# The admission policies that limit what nsctl's accounts may delete, on Kubernetes 1.30 and later;
# see docs/security.md.
confinement: true

# A NetworkPolicy that admits only `from` to the metrics port, and nobody if that is empty. Its
# entries are those of an ingress rule: namespaceSelector, podSelector or ipBlock.
networkPolicy:
  enabled: false
  from: []

# These two need the Prometheus Operator. `labels` are those that your Prometheus selects.
podMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A config map for Grafana's sidecar, with the labels that it selects.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

# A CronJob that DELETES the namespaces that match `selector` and are older than `olderThan`.
# It spares default, kube-*, the release's namespace and config.protected_namespaces.
cleanup:
  enabled: false
  selector: ""
  # The job's own account. serviceAccount.create and rbac.create apply to it too.
  serviceAccountName: nsctl-cleanup
  olderThan: 24h
  schedule: "0 3 * * *"
  # Such as Europe/Paris. Empty means that of kube-controller-manager.
  timeZone: ""
  # Only logs what would go.
  dryRun: false
  # As `nsctl delete` takes --drain, --timeout and --max.
  drain: false
  timeout: 5m
  max: null
