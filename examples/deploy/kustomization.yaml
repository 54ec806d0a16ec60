# kubectl apply -k examples/deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# nsctl never deletes it, and the apiserver's fairness takes an account there for one flow.
namespace: nsctl-system
resources:
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
  # Take both out before Kubernetes 1.30, which has no admission policies. The second relies on
  # the first.
  - fence.yaml
  - confinement.yaml
# The confinement names the account inside an expression. Unlike a replacement, a variable is filled
# in last, so it follows an overlay that renames the account or moves it to another namespace.
vars:
  - name: NSCTL_NAMESPACE
    objref: {apiVersion: apps/v1, kind: Deployment, name: nsctl}
    fieldref: {fieldpath: metadata.namespace}
  - name: NSCTL_ACCOUNT
    objref: {apiVersion: apps/v1, kind: Deployment, name: nsctl}
    fieldref: {fieldpath: spec.template.spec.serviceAccountName}
configurations:
  - variables.yaml
configMapGenerator:
  # Named apart from the Lease, or kustomize would add its hash to the Role's resourceNames too.
  - name: nsctl-config
    files:
      - config.yaml
images:
  # Push the image that `./dev release` makes, and name it here.
  - name: nsctl
    newName: registry.example.com/nsctl
    newTag: 0.4.0
