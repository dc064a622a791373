# Needs the agent. A Node with an NVIDIA GPU gets the label that the GPU Operator looks
# for, and keeps its startup taint until GPU Feature Discovery has named the product.
apiVersion: nodewell.io/v1alpha1
kind: NodeLabelRule
metadata:
  name: gpus
spec:
  matchFeatures:
    - feature: pci.device
      matchExpressions:
        vendor: {op: In, value: ["10de"]}
        class: {op: InRegexp, value: ["^03"]}
  labels:
    feature.node.kubernetes.io/pci-10de.present: {value: "true"}
  requiredLabels: [nvidia.com/gpu.product]
