# How the gate finds the agents. The chart grants this in its own namespace only.
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
