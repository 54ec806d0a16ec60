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
    - expression: "!has(namespaceObject.metadata.deletionTimestamp) || timestamp(oldObject.metadata.creationTimestamp) < timestamp(dyn(namespaceObject.metadata.deletionTimestamp)) + duration('3s') || (!has(request.options.preconditions) && has(namespaceObject.status.conditions) && namespaceObject.status.conditions.exists(c, c.type == 'NamespaceDeletionContentFailure' && c.status == 'True' && has(c.message) && c.message.contains('the object is younger than the namespace')))"
      message: "the object is younger than the namespace's deletion"
      reason: Forbidden
    - expression: "request.resource.group in ['', 'apps', 'autoscaling', 'batch', 'coordination.k8s.io', 'discovery.k8s.io', 'events.k8s.io', 'policy', 'rbac.authorization.k8s.io', 'resource.k8s.io', 'storage.k8s.io'] || (request.resource.group == 'networking.k8s.io' && request.resource.resource == 'ingresses') || has(oldObject.metadata.deletionTimestamp) || (has(namespaceObject.status.conditions) && namespaceObject.status.conditions.exists(c, c.type == 'NamespaceDeletionContentFailure' && c.status == 'True' && has(c.message) && ![' pods \"', ' pods: ', ' /v1, Resource=pods'].exists(words, c.message.contains(words))))"
      message: "it may confine a pod, so it goes in the pass after the last pod has gone"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nsctl-fence
spec:
  policyName: nsctl-fence
  validationActions: [Deny]
