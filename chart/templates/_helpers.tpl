{{/* A cluster needs one nsctl, so no name holds the release's. */}}

{{- define "nsctl.account" -}}
{{- if and .Values.stockServiceAccount (ne .Release.Namespace "kube-system") -}}
{{- fail "stockServiceAccount needs --namespace=kube-system, where that account is" -}}
{{- end -}}
{{- ternary "namespace-controller" "nsctl" .Values.stockServiceAccount -}}
{{- end -}}

{{- define "nsctl.metricsPort" -}}
{{- regexFind "[0-9]+$" (dig "metrics" "bind_address" "" .Values.config) | required "config.metrics.bind_address needs a port, for the probes" -}}
{{- end -}}

{{/* What the controller's pods and the cleanup's have in common. */}}
{{- define "nsctl.pod" -}}
serviceAccountName: {{ include "nsctl.account" . }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ $field }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
volumes:
  - name: config
    configMap:
      name: nsctl-config
{{- end -}}

{{- define "nsctl.container" -}}
name: nsctl
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
env:
  - name: POD_NAMESPACE
    valueFrom:
      fieldRef: {fieldPath: metadata.namespace}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
volumeMounts:
  - name: config
    mountPath: /etc/nsctl
    readOnly: true
{{- end -}}
