{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "nsctl.metadata" (merge (dict "root" . "name" "nsctl") .Values.podMonitor) | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nsctl
  podMetricsEndpoints:
    - port: metrics
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "nsctl.metadata" (merge (dict "root" . "name" "nsctl") .Values.prometheusRule) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nsctl.metadata" (merge (dict "root" . "name" "nsctl-dashboard") .Values.dashboard) | nindent 2 }}
data:
  nsctl.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
