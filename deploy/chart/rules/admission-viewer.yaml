- apiGroups: [nodewell.io]
  resources: [admission]
  verbs: [get]
