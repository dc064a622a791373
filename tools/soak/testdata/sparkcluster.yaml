apiVersion: spark.apache.org/v1
kind: SparkCluster
metadata: {name: {{.Name}}, namespace: soak, labels: {{template "labels" .}}}
spec:
  runtimeVersions: {sparkVersion: 4.2.0}
  sparkConf: {spark.kubernetes.container.image: spark}
  clusterTolerations:
    instanceConfig: {initWorkers: 2, minWorkers: 2, maxWorkers: 2}
