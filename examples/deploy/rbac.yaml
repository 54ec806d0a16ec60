apiVersion: v1
kind: ServiceAccount
metadata:
  name: nsctl
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsctl
rules:
  # A namespace can hold any type, also one installed tomorrow, and RBAC has no way to say
  # "namespaced types only". `get` is left out, as it would allow pods/exec and nodes/proxy.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch, delete, deletecollection]
  - apiGroups: [""]
    resources: [namespaces/finalize, namespaces/status]
    verbs: [update]
  # For the receipts of slow deletions.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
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
    name: nsctl
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nsctl-leader-election
rules:
  # A create cannot be limited by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nsctl]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nsctl-leader-election
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nsctl-leader-election
subjects:
  - kind: ServiceAccount
    name: nsctl
