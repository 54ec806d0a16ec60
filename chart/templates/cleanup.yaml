{{- if .Values.cleanup.enabled }}
{{- if include "nsctl.observes" . }}
{{- fail "the cleanup deletes, so it does not go with observe" }}
{{- end }}
{{- $cleanup := .Values.cleanup }}
{{- $selector := include "nsctl.cleanupSelector" . }}
{{- $account := include "nsctl.cleanupAccount" . }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "nsctl.metadata" (dict "root" . "name" $account) | nindent 2 }}
---
{{- end }}
{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsctl-cleanup
  {{- include "nsctl.marks" (dict "root" .) | nindent 2 }}
rules:
  # The job deletes the Namespaces, and the controller empties them.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, watch, delete]
  # To find a protected namespace that would go with another, and to say why one is stuck.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  {{- if $cleanup.drain }}
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [delete]
  # To wait for a disk that needs a Secret of the namespace.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
  {{- end }}
---
{{ include "nsctl.clusterRoleBinding" (dict "root" . "name" "nsctl-cleanup" "account" $account) }}
---
{{- end }}
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "nsctl.metadata" (dict "root" . "name" "nsctl-cleanup") | nindent 2 }}
spec:
  schedule: {{ $cleanup.schedule | quote }}
  {{- with $cleanup.timeZone }}
  timeZone: {{ quote . }}
  {{- end }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A namespace that is stuck fails the job, whose log says why. A retry would not free it.
      backoffLimit: 0
      template:
        metadata: {{- include "nsctl.podMarks" (dict "root" . "app" "nsctl-cleanup") | nindent 10 }}
        spec:
          serviceAccountName: {{ quote $account }}
          {{- include "nsctl.pod" . | nindent 10 }}
          restartPolicy: Never
          containers:
            - args:
                - delete
                - --config=/etc/nsctl/config.yaml
                - {{ printf "--selector=%s" $selector | quote }}
                - --older-than={{ $cleanup.olderThan }}
                - --timeout={{ $cleanup.timeout }}
                {{- if not (kindIs "invalid" $cleanup.max) }}
                - --max={{ int $cleanup.max }}
                {{- end }}
                {{- if $cleanup.drain }}
                - --drain
                {{- end }}
                - --skip-protected
                - {{ ternary "--dry-run" "--yes" ($cleanup.dryRun | default false) }}
              {{- include "nsctl.container" . | nindent 14 }}
{{- end }}
