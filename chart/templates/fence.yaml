{{- if include "nsctl.fenced" . }}
{{- $manager := "'system:kube-controller-manager'" }}
{{- $users := $manager }}
{{- with dig "fence" "stock_user" "" .Values.config }}
{{- if regexMatch "[^ -~]|['\"\\\\]" . }}
{{- fail "config.fence.stock_user must be printable ASCII, with no quote or backslash" }}
{{- end }}
{{- $users = printf "%s, '%s'" $manager . }}
{{- end }}
{{- $metadata := printf "\nmetadata:%s\n" (include "nsctl.marks" (dict "root" .) | nindent 2) }}
{{ .Files.Get "files/fence.yaml" | replace $manager $users | replace "\nmetadata:\n" $metadata }}
{{- end }}
