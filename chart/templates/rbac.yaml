{{- $account := include "nsctl.account" . }}
{{- $observes := include "nsctl.observes" . }}
{{- if and .Values.serviceAccount.create (not .Values.stockServiceAccount) }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "nsctl.metadata" (dict "root" . "name" $account "annotations" .Values.serviceAccount.annotations) | nindent 2 }}
{{- end }}
{{- if and .Values.rbac.create (not .Values.stockServiceAccount) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsctl
  {{- include "nsctl.marks" (dict "root" .) | nindent 2 }}
rules:
  # A namespace can hold any type, also one installed tomorrow, and RBAC has no way to say
  # "namespaced types only". `get` is left out, as it would allow pods/exec and nodes/proxy.
  - apiGroups: ["*"]
    resources: ["*"]
    {{- if $observes }}
    verbs: [list, watch]
    {{- else }}
    verbs: [list, watch, delete, deletecollection]
  - apiGroups: [""]
    resources: [namespaces/finalize, namespaces/status]
    verbs: [update]
  # For the receipts of slow deletions.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
    {{- end }}
  - apiGroups: [""]
    resources: [namespaces, serviceaccounts]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kube-controller-manager]
    verbs: [get]
  # For `nsctl explain` in the pod.
  - apiGroups: [""]
    resources: [endpoints, nodes, services]
    verbs: [get]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get]
---
{{ include "nsctl.clusterRoleBinding" (dict "root" . "name" "nsctl" "account" $account) }}
{{- end }}
{{- if and .Values.rbac.create (not $observes) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "nsctl.metadata" (dict "root" . "name" "nsctl-leader-election") | nindent 2 }}
rules:
  # A create cannot be limited by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "nsctl.leaseName" . | quote }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "nsctl.metadata" (dict "root" . "name" "nsctl-leader-election") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nsctl-leader-election
subjects:
  - kind: ServiceAccount
    name: {{ quote $account }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
