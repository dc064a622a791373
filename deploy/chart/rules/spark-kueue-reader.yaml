# Kueue's webhooks read a pod's owners, to learn whether one of them is in a queue.
- apiGroups: [spark.apache.org]
  resources: [sparkapplications, sparkclusters]
  verbs: [get, list, watch]
