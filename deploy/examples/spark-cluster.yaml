# A standalone cluster. Applications reach it at spark://shared-master-svc:7077.
apiVersion: spark.apache.org/v1
kind: SparkCluster
metadata:
  name: shared
spec:
  runtimeVersions:
    sparkVersion: 4.2.0
  sparkConf:
    spark.kubernetes.container.image: apache/spark:{{SPARK_VERSION}}
  clusterTolerations:
    instanceConfig: {initWorkers: 2, minWorkers: 1, maxWorkers: 4}
  workerSpec:
    statefulSetSpec:
      template:
        spec:
          containers:
            - name: worker
              resources:
                requests: {cpu: "1", memory: 3Gi}
                limits: {memory: 3Gi}
              env:
                - {name: SPARK_WORKER_CORES, value: "1"}
                - {name: SPARK_WORKER_MEMORY, value: 1500m}
