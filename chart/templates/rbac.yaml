{{- if not .Values.stockServiceAccount -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nsctl
  namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsctl
rules:
  - apiGroups: [""]
    resources: [namespaces/finalize, namespaces/status]
    verbs: [update]
  # A namespace can hold any type, also one installed tomorrow, and RBAC has no
  # way to say "namespaced types only".
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nsctl
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nsctl
subjects:
  - kind: ServiceAccount
    name: {{ include "nsctl.account" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nsctl-leader-election
  namespace: {{ .Release.Namespace | quote }}
rules:
  # A create cannot be limited by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ dig "leader_election" "lease_name" "nsctl" .Values.config | quote }}]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nsctl-leader-election
  namespace: {{ .Release.Namespace | quote }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nsctl-leader-election
subjects:
  - kind: ServiceAccount
    name: {{ include "nsctl.account" . }}
    namespace: {{ .Release.Namespace | quote }}
