# Confines nsctl's account to namespaces that are being deleted; see docs/security.md.
# Helm or kustomize fills in the account.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nsctl-confinement
spec:
  # With this and a selector that matches every namespace, anyone can still delete an object whose
  # namespace has gone. docs/fence.md says why.
  failurePolicy: Ignore
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: Exists}
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [DELETE]
      # Both can also change a Namespace's labels and owners.
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [namespaces/finalize, namespaces/status]
        operations: [UPDATE]
      # RBAC's `delete` on a wildcard allows an HTTP DELETE through these.
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [nodes/proxy, pods/proxy, services/proxy]
        operations: [CONNECT]
  # What these pass over costs a fraction of what is validated, and that is nearly all of a burst.
  matchConditions:
    # Dry runs pass, and so do updates of a terminating Namespace.
    - name: write-by-nsctl
      expression: >-
        request.userInfo.username == 'system:serviceaccount:$(NSCTL_NAMESPACE):$(NSCTL_ACCOUNT)' &&
        !request.dryRun &&
        (request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp))
    # The fence refuses a marked deletecollection in a live namespace. Remove this if you have none.
    - name: not-judged-by-the-fence
      expression: >-
        has(request.name) || !has(request.namespace) ||
        !has(request.options.preconditions) || size(request.options.preconditions) > 0
  validations:
    - expression: request.operation != 'UPDATE'
      message: nsctl may update only a namespace that is being deleted
      reason: Forbidden
    - expression: request.operation != 'CONNECT'
      message: nsctl may not use a proxy
      reason: Forbidden
    - expression: has(request.namespace) && (request.resource.group != '' || request.resource.resource != 'namespaces')
      message: nsctl may delete nothing that is cluster-wide
      reason: Forbidden
    - expression: namespaceObject != null && has(namespaceObject.metadata.deletionTimestamp)
      message: nsctl may delete only in a namespace that is being deleted
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nsctl-confinement
spec:
  policyName: nsctl-confinement
  validationActions: [Deny]
