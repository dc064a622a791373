# Kueue's own manifests, which the test links here from its module.
resources: [upstream/default]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: "{{.Image}}"}
      - {op: replace, path: /spec/template/spec/containers/0/imagePullPolicy, value: IfNotPresent}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 100m}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --feature-gates=VisibilityOnDemand=false}
  # The rig has no aggregation layer for the visibility API.
  - target: {kind: APIService}
    patch: |
      {$patch: delete, apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: any}}
