apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata: {name: job, namespace: {{.Namespace}}}
spec:
  runtimeVersions: {sparkVersion: 4.1.2}
  mainClass: org.apache.spark.examples.SparkPi
  jars: local:///opt/spark/examples/jars/spark-examples.jar
  sparkConf:
    spark.kubernetes.container.image: {{.Image}}
    spark.kubernetes.authenticate.driver.serviceAccountName: spark
    spark.kubernetes.driver.request.cores: 300m
    spark.kubernetes.executor.request.cores: 300m
    spark.executor.instances: "1"
    spark.driver.memory: 512m
    spark.executor.memory: 512m
    spark.ui.enabled: "false"
    # So short a run is over before an optimising compiler pays.
    spark.driver.extraJavaOptions: -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
    spark.executor.extraJavaOptions: -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
  applicationTolerations:
    resourceRetainPolicy: Always
