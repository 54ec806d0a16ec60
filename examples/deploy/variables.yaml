# Where kustomize fills in the `vars` of kustomization.yaml.
varReference:
  - kind: ValidatingAdmissionPolicy
    path: spec/matchConditions/expression
