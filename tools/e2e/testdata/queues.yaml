# The queue "main", with one CPU to give, in which "urgent" work preempts.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: {{.Namespace}}}
spec:
  # Kueue writes this into the templates of what it admits.
  nodeLabels: {kubernetes.io/os: linux}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: {{.Namespace}}}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: {{.Namespace}}
          resources:
            - {name: cpu, nominalQuota: 1}
            - {name: memory, nominalQuota: 8Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: {{.Namespace}}}
spec: {clusterQueue: {{.Namespace}}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: e2e-urgent}
value: 1000
