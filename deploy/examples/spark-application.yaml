# Estimates pi on two executors, which stay in the zone where the driver lands.
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata:
  name: pi
  annotations:
    nodewell.io/colocate-by: topology.kubernetes.io/zone
spec:
  runtimeVersions:
    sparkVersion: 4.2.0
  mainClass: org.apache.spark.examples.SparkPi
  jars: local:///opt/spark/examples/jars/spark-examples.jar
  driverArgs: ["100"]
  sparkConf:
    spark.executor.instances: "2"
    spark.kubernetes.container.image: apache/spark:{{SPARK_VERSION}}
    spark.kubernetes.authenticate.driver.serviceAccountName: spark
  applicationTolerations:
    # Keep the driver, and so its log, for an hour.
    resourceRetainPolicy: Always
    resourceRetainDurationMillis: 3600000
