# The smallest real Ray. Tests add worker groups like the one here.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ray
  namespace: {{.Namespace}}
spec:
  rayVersion: "{{.Version}}"
  headGroupSpec:
    rayStartParams: {num-cpus: "0", object-store-memory: "100000000"}
    template:
      spec:
        terminationGracePeriodSeconds: 2
        containers:
          - name: ray
            image: {{.Image}}
            resources:
              requests: {cpu: 300m, memory: 1Gi}
              limits: {memory: 4Gi}
  workerGroupSpecs:
    - groupName: racked
      replicas: 1
      minReplicas: 0
      maxReplicas: 10
      rayStartParams: {num-cpus: "1", object-store-memory: "100000000"}
      labelRefs:
        - name: rack
          valueFrom:
            nodeRef:
              fieldPath: metadata.labels['{{.RackLabel}}']
      template:
        spec:
          terminationGracePeriodSeconds: 2
          containers:
            - name: ray
              image: {{.Image}}
              resources:
                requests: {cpu: 200m, memory: 512Mi}
                limits: {memory: 2Gi}
