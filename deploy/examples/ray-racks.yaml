# An autoscaling cluster whose GPU workers know their rack and zone.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: racks
spec:
  rayVersion: 2.54.0
  enableInTreeAutoscaling: true
  autoscalerOptions: {version: v2}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        containers:
          - name: ray
            image: rayproject/ray:2.54.0
            resources:
              limits: {cpu: "2", memory: 8Gi}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      minReplicas: 2
      maxReplicas: 16
      labels: {pool: gpu} # Known in advance, so the autoscaler can plan by it.
      labelRefs:
        - name: rack
          valueFrom:
            nodeRef:
              fieldPath: metadata.labels['topology.nodewell.io/rack']
        - name: ray.io/availability-zone
          valueFrom:
            nodeRef:
              fieldPath: metadata.labels['topology.kubernetes.io/zone']
      template:
        spec:
          # A worker cannot start without its labels, so keep it on Nodes that have them.
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions:
                      - {key: topology.nodewell.io/rack, operator: Exists}
                      - {key: topology.kubernetes.io/zone, operator: Exists}
          containers:
            - name: ray
              image: rayproject/ray:2.54.0-gpu
              resources:
                limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
