# ../deploy under the stock controller's service account, for clusters whose admission policies
# exempt only that account:
#   kubectl apply -k examples/deploy-as-stock
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-system
resources:
  - ../deploy
patches:
  - target: {kind: Deployment, name: nsctl}
    patch: |
      - {op: replace, path: /spec/template/spec/serviceAccountName, value: namespace-controller}
      - {op: add, path: /spec/template/spec/priorityClassName, value: system-cluster-critical}
  - target: {kind: RoleBinding, name: nsctl-leader-election}
    patch: |
      - op: replace
        path: /subjects
        value: [{kind: ServiceAccount, name: namespace-controller, namespace: kube-system}]
  - patch: |
      {$patch: delete, apiVersion: v1, kind: Namespace, metadata: {name: nsctl-system}}
  # The account has its role already. It is not listed here, so that `kubectl delete -k` leaves it.
  - patch: |
      {$patch: delete, apiVersion: v1, kind: ServiceAccount, metadata: {name: nsctl}}
  - patch: |
      {$patch: delete, apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: nsctl}}
  - patch: |
      {$patch: delete, apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: nsctl}}
  # The stock controller shares the account, and nsctl's confinement is not for it.
  - target: {name: nsctl-confinement}
    patch: |
      {$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}
