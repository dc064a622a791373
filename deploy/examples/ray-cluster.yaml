# A head and two workers. Each worker registers its Node's name as a Ray label.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: hello
spec:
  rayVersion: 2.54.0
  headGroupSpec:
    rayStartParams: {num-cpus: "0"} # Keep tasks off the head.
    template:
      spec:
        containers:
          - name: ray
            image: rayproject/ray:2.54.0
            resources:
              limits: {cpu: "1", memory: 4Gi}
  workerGroupSpecs:
    - groupName: small
      replicas: 2
      labelRefs:
        - name: host
          valueFrom:
            nodeRef:
              fieldPath: metadata.labels['kubernetes.io/hostname']
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              resources:
                limits: {cpu: "1", memory: 2Gi}
