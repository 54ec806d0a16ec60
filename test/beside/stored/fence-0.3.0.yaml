---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nsctl-fence
spec:
  failurePolicy: Ignore
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: Exists
    objectSelector: {}
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [DELETE]
        scope: Namespaced
  matchConditions:
    - name: namespace-sweep
      expression: "request.userInfo.username == 'system:serviceaccount:kube-system:namespace-controller' || (!has(request.name) && (request.userInfo.username in ['system:kube-controller-manager'] || (has(request.options.preconditions) && size(request.options.preconditions) == 0)))"
    - name: no-uid-precondition
      expression: "!has(request.options.preconditions) || !has(request.options.preconditions.uid)"
  validations:
    - expression: has(namespaceObject.metadata.deletionTimestamp)
      message: "a sweep may delete only in a namespace that is being deleted"
      reason: Forbidden
    - expression: "!has(namespaceObject.metadata.deletionTimestamp) || timestamp(oldObject.metadata.creationTimestamp) < timestamp(dyn(namespaceObject.metadata.deletionTimestamp)) + duration('3s') || (has(namespaceObject.status.conditions) && namespaceObject.status.conditions.exists(c, c.type == 'NamespaceDeletionContentFailure' && has(c.message) && c.message.contains('nsctl-fence')))"
      message: "the object is younger than the namespace's deletion"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nsctl-fence
spec:
  policyName: nsctl-fence
  validationActions: [Deny]
