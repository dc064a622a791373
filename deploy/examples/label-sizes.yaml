# A size for every Node, from its memory. Remove dryRun once the status looks right:
#   kubectl describe nodelabelrule sizes
apiVersion: nodewell.io/v1alpha1
kind: NodeLabelRule
metadata:
  name: sizes
spec:
  dryRun: true
  labels:
    example.com/memory:
      from: ["@node.allocatable.memory"]
      buckets:
        - {atLeast: 0, value: small}
        - {atLeast: 60Gi, value: medium}
        - {atLeast: 240Gi, value: large}
