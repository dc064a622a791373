# A job on a cluster of its own. It gets one retry, and the cluster goes when it ends.
# The Nodes need the label topology.kubernetes.io/zone, which clouds set.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: squares
spec:
  entrypoint: >-
    python -c "import ray; print(ray.get([ray.remote(lambda n: n * n).remote(n) for n in range(4)]))"
  backoffLimit: 1
  activeDeadlineSeconds: 1800
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.54.0
    headGroupSpec:
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              resources:
                limits: {cpu: "1", memory: 4Gi}
    workerGroupSpecs:
      - groupName: zonal
        replicas: 1
        labelRefs:
          - name: ray.io/availability-zone
            valueFrom:
              nodeRef:
                fieldPath: metadata.labels['topology.kubernetes.io/zone']
        template:
          spec:
            containers:
              - name: ray
                image: rayproject/ray:2.54.0
                resources:
                  limits: {cpu: "1", memory: 2Gi}
