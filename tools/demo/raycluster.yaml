apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: demo
spec:
  rayVersion: "2.54.0"
  headGroupSpec:
    template:
      spec:
        containers:
          - name: ray
            image: rayproject/ray:2.54.0
  workerGroupSpecs:
    - groupName: gpu
      replicas: 4
      labelRefs:
        - name: zone
          valueFrom:
            nodeRef:
              fieldPath: metadata.labels['topology.kubernetes.io/zone']
        - name: rack
          valueFrom:
            nodeRef:
              fieldPath: metadata.labels['topology.nodewell.io/rack']
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              resources:
                limits:
                  nvidia.com/gpu: 8
