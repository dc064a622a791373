{{define "labels"}}{ {{if .Queued}}kueue.x-k8s.io/queue-name: main{{if .Urgent}}, kueue.x-k8s.io/priority-class: urgent{{end}}{{end}} }{{end}}

{{define "nodeSelector"}}{ {{if .Steady}}example.com/steady: "true"{{end}} }{{end}}

{{define "rayPod"}}{spec: {nodeSelector: {{template "nodeSelector" .}}, containers: [{name: ray, image: ray, resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}}}]}}{{end}}

{{define "labelRefs"}}[
          {name: zone, valueFrom: {nodeRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}},
          {name: rack, valueFrom: {nodeRef: {fieldPath: "metadata.labels['topology.nodewell.io/rack']"}}}]{{end}}
