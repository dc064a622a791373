# Kueue's configuration with all that bears on Spark turned on, for one namespace.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
health: {healthProbeBindAddress: ":8081"}
metrics: {bindAddress: "0"}
webhook: {port: 9443}
leaderElection: {leaderElect: false}
manageJobsWithoutQueueName: true
managedJobsNamespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{.Namespace}}}}
waitForPodsReady: {timeout: 30m}
integrations:
  frameworks: [pod, deployment, statefulset]
  externalFrameworks: {{.External}}
