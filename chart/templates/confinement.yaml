{{- /* The stock controller shares its account, and this policy is not for it. */}}
{{- if and (include "nsctl.confines" .) (not .Values.stockServiceAccount) }}
{{- $text := .Files.Get "files/confinement.yaml" | replace "$(NSCTL_NAMESPACE)" .Release.Namespace | replace "$(NSCTL_ACCOUNT)" (include "nsctl.account" .) }}
{{- $reliesOnFence := and (include "nsctl.wantsFence" .) (eq (include "nsctl.fence" .) "current") }}
{{- range splitList "\n---\n" $text }}
{{- $object := fromYaml . }}
{{- if and $object.spec.matchConditions (not $reliesOnFence) }}
{{- $conditions := list }}
{{- range $object.spec.matchConditions }}
{{- if ne .name "not-judged-by-the-fence" }}{{ $conditions = append $conditions . }}{{ end }}
{{- end }}
{{- $_ := set $object.spec "matchConditions" $conditions }}
{{- end }}
---
{{ merge $object (dict "metadata" (include "nsctl.marks" (dict "root" $) | fromYaml)) | toYaml }}
{{- end }}
{{- end }}
