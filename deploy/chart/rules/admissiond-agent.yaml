# An agent watches one Node's pods, but RBAC cannot say so.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
