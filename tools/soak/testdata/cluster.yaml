apiVersion: v1
kind: Namespace
metadata: {name: soak}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: linux}
spec:
  nodeLabels: {kubernetes.io/os: linux}
---
# It has room for about two thirds of what users queue.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: main}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: linux
          resources:
            - {name: cpu, nominalQuota: 11}
            - {name: memory, nominalQuota: 1Ti}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: soak}
spec: {clusterQueue: main}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: nodewell.io/v1alpha1
kind: NodeLabelRule
metadata: {name: tier}
spec:
  nodeSelector: {matchLabels: {example.com/pool: gold}}
  labels: {example.com/tier: {value: first}}
  required: true
---
apiVersion: nodewell.io/v1alpha1
kind: NodeLabelRule
metadata: {name: racked}
spec:
  requiredLabels: [topology.nodewell.io/rack]
---
apiVersion: nodewell.io/v1alpha1
kind: NodeLabelRule
metadata: {name: hardware}
spec:
  nodeSelector: {matchLabels: {example.com/agent: "true"}}
  discoveredLabels: true
  required: true
