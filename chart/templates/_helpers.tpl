{{/* A cluster needs one nsctl, so no name holds the release's. */}}

{{/* Not empty in observe mode. */}}
{{- define "nsctl.observes" -}}
{{- if or .Values.observe .Values.config.observe }}true{{ end -}}
{{- end -}}

{{/* Not empty if the server has admission policies. */}}
{{- define "nsctl.hasPolicies" -}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}true{{ end -}}
{{- end -}}

{{/* Not empty if the accounts are to be confined. --reuse-values from 0.3.0 gives no such value. */}}
{{- define "nsctl.confines" -}}
{{- if and (ne (toString .Values.confinement) "false") (not (include "nsctl.observes" .)) (include "nsctl.hasPolicies" .) }}true{{ end -}}
{{- end -}}

{{- define "nsctl.account" -}}
{{- if and .Values.stockServiceAccount (ne .Release.Namespace "kube-system") -}}
{{- fail "stockServiceAccount needs --namespace=kube-system, where that account is" -}}
{{- end -}}
{{- if and .Values.stockServiceAccount (include "nsctl.observes" .) -}}
{{- fail "stockServiceAccount may delete, so it does not go with observe" -}}
{{- end -}}
{{- ternary "namespace-controller" (.Values.serviceAccount.name | default "nsctl") .Values.stockServiceAccount -}}
{{- end -}}

{{- define "nsctl.cleanupAccount" -}}
{{- $name := .Values.cleanup.serviceAccountName | default "nsctl-cleanup" -}}
{{- if eq $name (include "nsctl.account" .) -}}
{{- fail "cleanup.serviceAccountName must differ from the controller's account, which may delete no namespace" -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{- define "nsctl.cleanupSelector" -}}
{{- .Values.cleanup.selector | default "" | trim | required "cleanup.selector must say which namespaces to delete, such as ci=true" -}}
{{- end -}}

{{- define "nsctl.leaseName" -}}
{{- dig "leader_election" "lease_name" "nsctl" .Values.config -}}
{{- end -}}

{{- define "nsctl.metricsPort" -}}
{{- regexFind "[0-9]+$" (dig "metrics" "bind_address" "" .Values.config) | required "config.metrics.bind_address needs a port, for the probes" -}}
{{- end -}}

{{/* config.protected_namespaces, as a JSON array. */}}
{{- define "nsctl.protected" -}}
{{- $protected := .Values.config.protected_namespaces | default list -}}
{{- if kindIs "string" $protected }}{{ $protected = splitList "," (nospace $protected) }}{{ end -}}
{{- toJson $protected -}}
{{- end -}}

{{- define "nsctl.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $protected := include "nsctl.protected" . | fromJsonArray -}}
{{- if not (or (eq .Release.Namespace "nsctl-system") (hasPrefix "kube-" .Release.Namespace)) -}}
{{- $_ := set $config "protected_namespaces" (append $protected .Release.Namespace) -}}
{{- end -}}
{{- if include "nsctl.observes" . }}{{ $_ := set $config "observe" true }}{{ end -}}
{{- toYaml $config -}}
{{- end -}}

{{/* Labels and annotations. Takes the root, and optionally `labels` and `annotations`, which win. */}}
{{- define "nsctl.marks" -}}
{{- $root := .root -}}
{{- $standard := dict "app.kubernetes.io/name" "nsctl" "app.kubernetes.io/instance" $root.Release.Name "app.kubernetes.io/version" $root.Chart.AppVersion "app.kubernetes.io/managed-by" $root.Release.Service "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") -}}
labels:
{{- range $key, $value := merge (dict) (.labels | default dict) $root.Values.commonLabels $standard }}
  {{ quote $key }}: {{ quote $value }}
{{- end }}
{{- with merge (dict) (.annotations | default dict) $root.Values.commonAnnotations }}
annotations:
{{- range $key, $value := . }}
  {{ quote $key }}: {{ quote $value }}
{{- end }}
{{- end }}
{{- end -}}

{{/* The same with a `name`, in the release's namespace. */}}
{{- define "nsctl.metadata" -}}
name: {{ quote .name }}
namespace: {{ quote .root.Release.Namespace }}
{{ include "nsctl.marks" . }}
{{- end -}}

{{/* The same for a pod. No value replaces its `app`, which is what selectors go by. */}}
{{- define "nsctl.podMarks" -}}
{{- $labels := merge (dict "app.kubernetes.io/name" .app) .root.Values.podLabels -}}
{{- include "nsctl.marks" (dict "root" .root "labels" $labels "annotations" (merge (dict) .root.Values.podAnnotations (.annotations | default dict))) -}}
{{- end -}}

{{/* Binds the ClusterRole `name` to `account`. Takes the root too. */}}
{{- define "nsctl.clusterRoleBinding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .name }}
  {{- include "nsctl.marks" (dict "root" .root) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ quote .account }}
    namespace: {{ quote .root.Release.Namespace }}
{{- end -}}

{{/* What the pods of the controller, the cleanup and the test have in common. */}}
{{- define "nsctl.pod" -}}
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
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
{{- with .Values.image }}
image: {{ printf "%s%s" .repository (ternary (printf ":%s" (.tag | default $.Chart.AppVersion)) (printf "@%s" .digest) (empty .digest)) | quote }}
{{- with .pullPolicy }}
imagePullPolicy: {{ . }}
{{- end }}
{{- end }}
env:
  - name: POD_NAMESPACE
    valueFrom:
      fieldRef: {fieldPath: metadata.namespace}
  {{- with .Values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
volumeMounts:
  - name: config
    mountPath: /etc/nsctl
    readOnly: true
{{- end -}}
