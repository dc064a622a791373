apiVersion: nodewell.io/v1alpha1
kind: NodeLabelRule
metadata: {name: {{.Name}}}
spec:
  nodeSelector: {matchLabels: {example.com/pool: {{.Pool}}}}
  labels: {batch.example.com/{{.Name}}: {value: "true"}}
  taints: [{key: batch.example.com/{{.Name}}, effect: PreferNoSchedule}]
