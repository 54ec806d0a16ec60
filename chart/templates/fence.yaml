{{- if and .Values.fence (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- $manager := "'system:kube-controller-manager'" }}
{{- $users := $manager }}
{{- with dig "fence" "stock_user" "" .Values.config }}
{{- if regexMatch "[^ -~]|['\"\\\\]" . }}
{{- fail "config.fence.stock_user must be printable ASCII, with no quote or backslash" }}
{{- end }}
{{- $users = printf "%s, '%s'" $manager . }}
{{- end }}
{{ .Files.Get "files/fence.yaml" | replace $manager $users }}
{{- end }}
