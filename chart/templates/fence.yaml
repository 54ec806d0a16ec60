{{- /*
Helm must never delete the fence: the stock controller's passes that are under way still need it.
So one that this release owns stays in it, whatever the values say. Leaving it out would delete
that of 0.3.0, which is not marked to be kept.
*/}}
{{- range include "nsctl.fenceParts" . | fromJsonArray }}
{{- if or (eq .state "ours") (and (eq .state "absent") (include "nsctl.wantsFence" $)) }}
{{- $marks := include "nsctl.marks" (dict "root" $ "annotations" (dict "helm.sh/resource-policy" "keep")) | fromYaml }}
---
{{ merge .object (dict "metadata" $marks) | toYaml }}
{{- end }}
{{- end }}
