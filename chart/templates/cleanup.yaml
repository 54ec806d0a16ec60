{{- if .Values.cleanup.enabled }}
{{- $selector := .Values.cleanup.selector | default "" | trim | required "cleanup.selector must say which namespaces to delete, such as ci=true" }}
{{- $spared := append (.Values.config.protected_namespaces | default list) "$(POD_NAMESPACE)" -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nsctl-cleanup
  namespace: {{ .Release.Namespace | quote }}
spec:
  schedule: {{ .Values.cleanup.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A namespace that is stuck fails the job, whose log says why. A retry would not free it.
      backoffLimit: 0
      template:
        metadata:
          labels:
            app.kubernetes.io/name: nsctl-cleanup
        spec:
          {{- include "nsctl.pod" . | nindent 10 }}
          restartPolicy: Never
          containers:
            - args:
                - delete
                - --config=/etc/nsctl/config.yaml
                - {{ printf "--selector=%s" $selector | quote }}
                - {{ printf "--older-than=%s" .Values.cleanup.olderThan | quote }}
                - {{ printf "--protected-namespaces=%s" (join "," $spared) | quote }}
                - --skip-protected
                - {{ ternary "--dry-run" "--yes" (.Values.cleanup.dryRun | default false) }}
              {{- include "nsctl.container" . | nindent 14 }}
{{- end }}
