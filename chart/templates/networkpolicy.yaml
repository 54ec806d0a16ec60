{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "nsctl.metadata" (dict "root" $ "name" "nsctl") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: nsctl
  policyTypes: [Ingress]
  {{- /* A rule with an empty `from` would admit everyone. */}}
  {{- with .from }}
  ingress:
    - from: {{- toYaml . | nindent 8 }}
      ports:
        - port: {{ include "nsctl.metricsPort" $ }}
  {{- end }}
{{- end }}
{{- end }}
