{{/* Not empty if the values ask for the fence. */}}
{{- define "nsctl.wantsFence" -}}
{{- if and .Values.fence (not (include "nsctl.observes" .)) (include "nsctl.hasPolicies" .) }}true{{ end -}}
{{- end -}}

{{/*
The fence's policy and binding, as a JSON array. Each has its `object`, and the `state` in which the
cluster has it: absent, ours, equal or different. The last two are for one that something else
installed, which Helm would refuse to take over. `helm template` sees no cluster, and so finds none.
*/}}
{{- define "nsctl.fenceParts" -}}
{{- $manager := "'system:kube-controller-manager'" }}
{{- $users := $manager }}
{{- with dig "fence" "stock_user" "" .Values.config }}
{{- if regexMatch "[^ -~]|['\"\\\\]" . }}
{{- fail "config.fence.stock_user must be printable ASCII, with no quote or backslash" }}
{{- end }}
{{- $users = printf "%s, '%s'" $manager . }}
{{- end }}
{{- $parts := list }}
{{- if include "nsctl.hasPolicies" . }}
{{- range .Files.Get "files/fence.yaml" | replace $manager $users | trimPrefix "---\n" | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- $state := "absent" }}
{{- with lookup $object.apiVersion $object.kind "" $object.metadata.name }}
{{- $notes := .metadata.annotations | default dict }}
{{- if and (eq (get $notes "meta.helm.sh/release-name") $.Release.Name) (eq (get $notes "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- $state = "ours" }}
{{- else }}
{{- $state = ternary "equal" "different" (eq (toJson .spec) (toJson $object.spec)) }}
{{- end }}
{{- end }}
{{- $parts = append $parts (dict "object" $object "state" $state) }}
{{- end }}
{{- end }}
{{- toJson $parts }}
{{- end -}}

{{/* The fence that the cluster has after this release: current, different, or empty for none. */}}
{{- define "nsctl.fence" -}}
{{- $states := list }}
{{- range include "nsctl.fenceParts" . | fromJsonArray }}
{{- $states = append $states .state }}
{{- end }}
{{- if has "different" $states }}different
{{- else if or (include "nsctl.wantsFence" .) (and $states (not (has "absent" $states))) }}current
{{- end }}
{{- end -}}
