# Unscheduled pods, for their specs, and Failed ones, for the breaker.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
# The steering taint. An admission policy keeps the gate from changing anything else.
- apiGroups: [""]
  resources: [nodes]
  verbs: [patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
# The callers of Admit, Explain and CheckRestart.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
