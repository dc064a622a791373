apiVersion: spark.apache.org/v1
kind: SparkCluster
metadata: {name: shared, namespace: {{.Namespace}}}
spec:
  runtimeVersions: {sparkVersion: 4.1.2}
  sparkConf:
    spark.kubernetes.container.image: {{.Image}}
  clusterTolerations:
    instanceConfig: {initWorkers: 1, minWorkers: 1, maxWorkers: 1}
  {{- range $role := .Roles}}
  {{$role}}Spec:
    statefulSetSpec:
      template:
        spec:
          containers:
            - name: {{$role}}
              command: {{$.Command}}
              resources: {requests: {cpu: 100m, memory: 512Mi}}
              env:
                - {name: SPARK_DAEMON_JAVA_OPTS, value: "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
                - {name: SPARK_WORKER_CORES, value: "1"}
  {{- end}}
