# The API server serves no such resource; nodemetadata asks about it for each caller.
- apiGroups: [nodewell.io]
  resources: [nodemetadata]
  verbs: [get, list, watch]
