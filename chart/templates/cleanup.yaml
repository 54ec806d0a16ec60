{{- if .Values.cleanup.enabled }}
{{- if include "nsctl.observes" . }}
{{- fail "the cleanup deletes, so it does not go with observe" }}
{{- end }}
{{- $cleanup := .Values.cleanup }}
{{- $selector := $cleanup.selector | default "" | trim | required "cleanup.selector must say which namespaces to delete, such as ci=true" -}}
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
