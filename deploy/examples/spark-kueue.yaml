# A queue with room for one such application at a time. Kueue must be installed.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: any
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: spark
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: any
          resources:
            - {name: cpu, nominalQuota: 3}
            - {name: memory, nominalQuota: 8Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: spark
spec:
  clusterQueue: spark
---
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata:
  name: queued-pi
  labels:
    kueue.x-k8s.io/queue-name: spark
spec:
  runtimeVersions:
    sparkVersion: 4.2.0
  pyFiles: local:///opt/spark/examples/src/main/python/pi.py
  sparkConf:
    spark.executor.instances: "2"
    spark.kubernetes.container.image: apache/spark:{{SPARK_VERSION}}
    spark.kubernetes.authenticate.driver.serviceAccountName: spark
