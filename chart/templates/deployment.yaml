{{- if and (gt (int .Values.replicas) 1) (not (dig "leader_election" "enabled" false .Values.config)) }}
{{- fail "more than one replica needs config.leader_election.enabled" }}
{{- end }}
{{- if dig "leader_election" "lease_namespace" "" .Values.config }}
{{- fail "config.leader_election.lease_namespace cannot be set: the Lease is in the release's namespace" }}
{{- end }}
{{- $priority := .Values.priorityClassName }}
{{- if and (kindIs "invalid" $priority) (eq .Release.Namespace "kube-system") }}
{{- $priority = "system-cluster-critical" }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: nsctl-config
  namespace: {{ .Release.Namespace | quote }}
data:
  config.yaml: | {{- toYaml .Values.config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nsctl
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: nsctl
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: nsctl
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nsctl
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ include "nsctl.metricsPort" . | quote }}
        # nsctl reads its config file once, so a new one needs new pods.
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
    spec:
      {{- include "nsctl.pod" . | nindent 6 }}
      {{- with $priority }}
      priorityClassName: {{ quote . }}
      {{- end }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: nsctl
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
