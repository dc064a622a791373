# The record of deleted rules, in nodelabeler's own namespace. An apply creates it if it is missing.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [nodelabeler-deletions]
  verbs: [get, create, patch]
