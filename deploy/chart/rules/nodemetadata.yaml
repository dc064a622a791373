# The only list and watch of Nodes in Nodewell.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
# Checking callers.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
