{{- /* A label selector, as a CEL expression on `variables.labels`. */}}
{{- define "nsctl.selectorInCel" -}}
{{- $key := "[A-Za-z0-9_./-]+" }}
{{- $tests := list }}
{{- range regexFindAll "[^,(]+(\\([^)]*\\))?" . -1 }}
{{- $term := trim . }}
{{- $name := regexFind $key $term }}
{{- $test := printf "%q in variables.labels" $name }}
{{- $values := "" }}
{{- if regexMatch (printf "^%s *(=|==|!=) *[A-Za-z0-9_.-]*$" $key) $term }}
{{- $values = regexReplaceAll "^.*= *" $term "" | list | toJson }}
{{- else if regexMatch (printf "^%s +(in|notin) *\\([A-Za-z0-9_., -]*\\)$" $key) $term }}
{{- $values = regexReplaceAll "^.*\\(|\\)| " $term "" | splitList "," | toJson }}
{{- else if not (regexMatch (printf "^!? *%s$" $key) $term) }}
{{- fail (printf "the cleanup's admission policy cannot follow %q in a selector: use =, !=, in, notin, a key or !key" $term) }}
{{- end }}
{{- with $values }}{{ $test = printf "%s && variables.labels[%q] in %s" $test $name . }}{{ end }}
{{- $tests = append $tests (printf "%s(%s)" (ternary "!" "" (regexMatch "!| notin *\\(" $term)) $test) }}
{{- end }}
{{- join " && " $tests | required "cleanup.selector must say which namespaces to delete, such as ci=true" }}
{{- end }}

{{- if and .Values.cleanup.enabled (include "nsctl.confines" .) }}
{{- $selector := list (include "nsctl.cleanupSelector" .) .Values.config.namespace_selector | compact | join "," }}
{{- $protected := list }}
{{- range concat (list "default" "kube-*" "nsctl-system" .Release.Namespace) (include "nsctl.protected" . | fromJsonArray) | uniq }}
{{- $protected = append $protected (printf (ternary "variables.name.startsWith(%q)" "variables.name == %q" (hasSuffix "*" .)) (trimSuffix "*" .)) }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nsctl-confinement-cleanup
  {{- include "nsctl.marks" (dict "root" .) | nindent 2 }}
spec:
  # files/confinement.yaml explains these two, and the rule for proxies.
  failurePolicy: Ignore
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: Exists}
    resourceRules:
      {{- if .Values.cleanup.drain }}
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [DELETE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [nodes/proxy, pods/proxy, services/proxy]
        operations: [CONNECT]
      {{- else }}
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [namespaces]
        operations: [DELETE]
      {{- end }}
  matchConditions:
    - name: cleanup-account
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "nsctl.cleanupAccount" . }}'
  variables:
    - name: metadata
      expression: "request.resource.group == '' && request.resource.resource == 'namespaces' ? oldObject.metadata : dyn(namespaceObject.metadata)"
    - name: name
      expression: variables.metadata.name
    - name: labels
      expression: variables.metadata.labels
  validations:
    - expression: request.operation == 'DELETE' && has(request.namespace)
      message: the cleanup may delete only namespaces and what is in them
      reason: Forbidden
    - expression: {{ printf "!(%s)" (join " || " $protected) | quote }}
      message: the namespace is protected from the cleanup
      reason: Forbidden
    - expression: {{ include "nsctl.selectorInCel" $selector | quote }}
      message: the namespace does not match the cleanup's selector
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nsctl-confinement-cleanup
  {{- include "nsctl.marks" (dict "root" .) | nindent 2 }}
spec:
  policyName: nsctl-confinement-cleanup
  validationActions: [Deny]
{{- end }}
