{{- if .Values.fence }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail "the fence needs Kubernetes 1.30" }}
{{- end }}
{{ .Files.Get "files/fence.yaml" }}
{{- end }}
