# A job every weekday morning, Paris time. Each is deleted a day after it ends.
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: report
spec:
  schedule: 30 6 * * 1-5
  timeZone: Europe/Paris
  jobTemplate:
    metadata:
      labels: {team: analytics}
    spec:
      entrypoint: python -c "import ray; ray.init(); print(ray.cluster_resources())"
      deletionStrategy:
        deletionRules:
          - {policy: DeleteCluster, condition: {jobStatus: SUCCEEDED}}
          - {policy: DeleteSelf, condition: {jobStatus: SUCCEEDED, ttlSeconds: 86400}}
          - {policy: DeleteCluster, condition: {jobDeploymentStatus: Failed, ttlSeconds: 3600}}
          - {policy: DeleteSelf, condition: {jobDeploymentStatus: Failed, ttlSeconds: 86400}}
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
