# Application specs to give to both sparkop and spark-submit. "K" and a dot stand for
# "spark.kubernetes.". Each gets an image, and a main jar unless it names something to run.
# A label of the driver starts with "driver-", so that its copies can be told apart.
plain: {}
arguments:
  driverArgs: ["two words", "", "--conf", "a=\"b\"", "`id`; $HOME", "line\nbreak", "żółć"]
class-in-image:
  mainClass: org.apache.spark.deploy.history.HistoryServer
proxy-user:
  proxyUser: analyst
files:
  files: local:///data/a.txt,local:///data/b.txt
  sparkConf: {spark.archives: "local:///env.tgz#env"}
python:
  mainClass: org.apache.spark.deploy.PythonRunner
  pyFiles: local:///main.py
python-libraries:
  mainClass: org.apache.spark.deploy.PythonRunner
  pyFiles: local:///main.py,local:///a.zip,local:///b.py
  driverArgs: [input]
  sparkConf: {spark.pyspark.python: /env/python, spark.driver.memory: 3g}
python-no-class:
  pyFiles: local:///main.py,local:///a.zip
python-driver:
  mainClass: org.apache.spark.deploy.PythonRunner
  pyFiles: local:///main.py
  sparkConf: { spark.pyspark.python: python3, spark.pyspark.driver.python: ipython, K.memoryOverheadFactor: "0.25"}
r:
  sparkRFiles: local:///main.R
awkward-text:
  sparkConf:
    spark.a key:with#marks!: "back\\slash = colon: #hash !bang"
    spark.lines: "one\ntwo\n\tthree"
    spark.unicode: "żółć ✓"
    spark.driver.extraJavaOptions: -Dx="a b" -Dy=${z}
large-heap:
  sparkConf: {spark.driver.memory: 8G, spark.driver.cores: "4"}
no-overhead:
  sparkConf: {spark.driver.memory: 512mb, spark.driver.memoryOverhead: "0"}
overhead-factor:
  sparkConf: {spark.driver.memory: 3000m, spark.driver.memoryOverheadFactor: "0.33"}
least-overhead:
  sparkConf: {spark.driver.memory: 2097153k, spark.driver.minMemoryOverhead: 1g}
cpu-and-devices:
  sparkConf: { K.driver.request.cores: 500m, K.driver.limit.cores: "1.5", spark.driver.resource.gpu.amount: "2", spark.driver.resource.gpu.vendor: nvidia.com}
images:
  sparkConf: { K.driver.container.image: "example.com/driver:2", K.container.image.pullPolicy: Always, K.container.image.pullSecrets: "one, two"}
ports:
  sparkConf: {spark.driver.port: "9000", spark.driver.blockManager.port: "9001", spark.ui.port: "18080", spark.connect.grpc.binding.port: "9002"}
shared-block-port:
  sparkConf: {spark.blockManager.port: "9100"}
metadata:
  sparkConf:
    K.driver.label.driver-team: data
    K.driver.label.driver-id: "{{APP_ID}}"
    K.driver.annotation.example.com/id: "run {{APP_ID}}"
    K.driverEnv.GREETING: hello world
    K.driverEnv.EMPTY: ""
pod-name:
  sparkConf: { K.driver.pod.name: chosen}
scheduling:
  sparkConf: { K.node.selector.pool: all, K.node.selector.disk: ssd, K.driver.node.selector.pool: drivers, K.scheduler.name: any, K.driver.scheduler.name: volcano}
service-account:
  sparkConf: { K.authenticate.driver.serviceAccountName: spark}
token:
  sparkConf: { K.authenticate.driver.oauthToken: made-up, K.authenticate.driver.serviceAccountName: unused}
service:
  sparkConf: { K.driver.service.label.tier: ui, K.driver.service.annotation.example.com/note: text, K.driver.service.ipFamilyPolicy: PreferDualStack}
secrets:
  sparkConf: { K.driver.secrets.keys: /keys, K.driver.secrets.certs: /certs, K.driver.secretKeyRef.PASSWORD: "db:password"}
volumes:
  sparkConf:
    K.driver.volumes.hostPath.host.mount.path: /host
    K.driver.volumes.hostPath.host.mount.readOnly: "true"
    K.driver.volumes.hostPath.host.options.path: /mnt
    K.driver.volumes.hostPath.host.options.type: Directory
    K.driver.volumes.emptyDir.fast.mount.path: /fast
    K.driver.volumes.emptyDir.fast.mount.subPathExpr: $(SPARK_USER)
    K.driver.volumes.emptyDir.fast.options.medium: Memory
    K.driver.volumes.emptyDir.fast.options.sizeLimit: 1Gi
    K.driver.volumes.nfs.share.mount.path: /share
    K.driver.volumes.nfs.share.mount.subPath: team
    K.driver.volumes.nfs.share.options.server: nfs.invalid
    K.driver.volumes.nfs.share.options.path: /export
existing-claim:
  sparkConf:
    K.driver.volumes.persistentVolumeClaim.data.mount.path: /data
    K.driver.volumes.persistentVolumeClaim.data.mount.readOnly: "true"
    K.driver.volumes.persistentVolumeClaim.data.options.claimName: shared
claim-on-demand:
  sparkConf:
    K.driver.volumes.persistentVolumeClaim.spark-local-dir-1.mount.path: /scratch
    K.driver.volumes.persistentVolumeClaim.spark-local-dir-1.options.claimName: OnDemand
    K.driver.volumes.persistentVolumeClaim.spark-local-dir-1.options.storageClass: fast
    K.driver.volumes.persistentVolumeClaim.spark-local-dir-1.options.sizeLimit: 10Gi
    K.driver.volumes.persistentVolumeClaim.spark-local-dir-1.label.backup: never
    K.driver.volumes.persistentVolumeClaim.spark-local-dir-1.annotation.example.com/iops: "3000"
scratch-in-memory:
  sparkConf: { spark.local.dir: /scratch, K.local.dirs.tmpfs: "true"}
hadoop:
  sparkConf: { K.hadoop.configMapName: hadoop}
kerberos-token:
  sparkConf: { K.kerberos.krb5.configMapName: krb, K.kerberos.tokenSecret.name: tokens, K.kerberos.tokenSecret.itemKey: hdfs}
kerberos-keytab:
  sparkConf: {spark.kerberos.keytab: "local:///keys/user.keytab", spark.kerberos.principal: user@EXAMPLE.INVALID}
driver-template:
  driverSpec:
    podTemplateSpec:
      metadata: {labels: {driver-from: template}, annotations: {note: kept}}
      spec:
        serviceAccountName: from-template
        nodeSelector: {pool: template, zone: a}
        tolerations: [{key: spot, operator: Exists}]
        initContainers: [{name: prepare, image: busybox}]
        containers:
          - {env: [{name: OWN, value: "1"}], resources: {limits: {cpu: "2", memory: 1Mi}, requests: {ephemeral-storage: 1Gi}}}
          - {name: logs, image: shipper}
  sparkConf: { K.node.selector.pool: properties}
named-container:
  driverSpec:
    podTemplateSpec:
      spec:
        volumes: [{name: spark-local-dir-own, emptyDir: {}}]
        containers:
          - {name: proxy, image: proxy}
          - {name: main, image: replaced, volumeMounts: [{name: spark-local-dir-own, mountPath: /own}]}
          - {name: logs, image: shipper}
  sparkConf: { K.driver.podTemplateContainerName: main}
executor-template:
  executorSpec:
    podTemplateSpec:
      metadata: {labels: {from: template}}
      spec:
        priorityClassName: batch
        containers: [{env: [{name: OWN, value: "1"}]}, {name: logs, image: shipper}]
excluded-steps:
  sparkConf:
    K.driver.pod.excludedFeatureSteps: org.apache.spark.deploy.k8s.features.LocalDirsFeatureStep,org.apache.spark.deploy.k8s.features.MountSecretsFeatureStep
    K.driver.secrets.keys: /keys
