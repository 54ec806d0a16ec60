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
    - name: stock-namespace-controller
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:namespace-controller' || (request.userInfo.username == 'system:kube-controller-manager' && !has(request.name))
    - name: no-uid-precondition
      expression: "!has(request.options.preconditions) || !has(request.options.preconditions.uid)"
  validations:
    - expression: has(namespaceObject.metadata.deletionTimestamp)
      message: the namespace controller may delete only in a namespace that is being deleted
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nsctl-fence
spec:
  policyName: nsctl-fence
  validationActions: [Deny]
