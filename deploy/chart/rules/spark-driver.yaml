# What a driver needs to run its executors, in its own namespace.
- apiGroups: [""]
  resources: [pods, services, configmaps, persistentvolumeclaims]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
# For ExecutorResizePlugin.
- apiGroups: [""]
  resources: [pods/resize]
  verbs: [patch]
- apiGroups: [metrics.k8s.io]
  resources: [pods]
  verbs: [get, list]
