# For `helm test`.
apiVersion: v1
kind: Pod
metadata:
  name: nsctl-check
  namespace: {{ .Release.Namespace | quote }}
  {{- include "nsctl.podMarks" (dict "root" . "app" "nsctl-check" "annotations" (dict "helm.sh/hook" "test")) | nindent 2 }}
spec:
  serviceAccountName: {{ include "nsctl.account" . | quote }}
  {{- include "nsctl.pod" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - args:
        - check
        - --config=/etc/nsctl/config.yaml
        - --leader-elect-resource-namespace=$(POD_NAMESPACE)
      {{- include "nsctl.container" . | nindent 6 }}
---
# nsctl makes the Lease, so Helm does not own it. Helm deletes a hook's object before it creates it
# and again afterwards, which removes the Lease without a job.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {{- include "nsctl.metadata" (dict "root" . "name" (include "nsctl.leaseName" .) "annotations" (dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded")) | nindent 2 }}
