{{- $replicas := int .Values.replicas }}
{{- /* Observers hold no Lease, and two would count everything twice. */}}
{{- if include "nsctl.observes" . }}
{{- $replicas = min $replicas 1 }}
{{- end }}
{{- if and (gt $replicas 1) (not (dig "leader_election" "enabled" false .Values.config)) }}
{{- fail "more than one replica needs config.leader_election.enabled" }}
{{- end }}
{{- if dig "leader_election" "lease_namespace" "" .Values.config }}
{{- fail "config.leader_election.lease_namespace cannot be set: the Lease is in the release's namespace" }}
{{- end }}
{{- $priority := .Values.priorityClassName }}
{{- if and (kindIs "invalid" $priority) (eq .Release.Namespace "kube-system") }}
{{- $priority = "system-cluster-critical" }}
{{- end }}
{{- /* nsctl reads its config file once, so a new one needs new pods. */}}
{{- $annotations := dict "prometheus.io/scrape" "true" "prometheus.io/port" (include "nsctl.metricsPort" .) "checksum/config" (include "nsctl.config" . | sha256sum) -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nsctl.metadata" (dict "root" . "name" "nsctl-config") | nindent 2 }}
data:
  config.yaml: | {{- include "nsctl.config" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "nsctl.metadata" (dict "root" . "name" "nsctl") | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: nsctl
  template:
    metadata: {{- include "nsctl.podMarks" (dict "root" . "app" "nsctl" "annotations" $annotations) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "nsctl.account" . | quote }}
      {{- include "nsctl.pod" . | nindent 6 }}
      {{- with $priority }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: nsctl
      {{- end }}
      containers:
        - args:
            - run
            - --config=/etc/nsctl/config.yaml
            - --leader-elect-resource-namespace=$(POD_NAMESPACE)
          {{- include "nsctl.container" . | nindent 10 }}
          ports:
            - name: metrics
              containerPort: {{ include "nsctl.metricsPort" . }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
{{- with .Values.podDisruptionBudget }}
{{- if .enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "nsctl.metadata" (dict "root" $ "name" "nsctl") | nindent 2 }}
spec:
  {{- if kindIs "invalid" .minAvailable }}
  maxUnavailable: {{ ternary 1 .maxUnavailable (kindIs "invalid" .maxUnavailable) | toJson }}
  {{- else if kindIs "invalid" .maxUnavailable }}
  minAvailable: {{ toJson .minAvailable }}
  {{- else }}
  {{- fail "podDisruptionBudget takes minAvailable or maxUnavailable, not both" }}
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: nsctl
{{- end }}
{{- end }}
