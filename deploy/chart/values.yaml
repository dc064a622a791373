image:
  # Where `make images` pushed. Images are named <registry>/<component>:<tag>.
  registry: ""
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

clusterDomain: cluster.local

log:
  level: info
  format: json

crds:
  # Install and upgrade the CRDs of the enabled components. They are never deleted.
  install: true

certificates:
  # builtin:      nodemetadata issues and renews them.
  # cert-manager: the chart asks cert-manager for them.
  # own:          you provide each component's tlsSecret, and caBundle.
  source: builtin
  # builtin: how long a new CA is published beside the old one before it signs.
  caOverlap: 24h
  # builtin, own: existing namespaces that get a ConfigMap nodewell-ca, for clients there.
  clientNamespaces: []
  # cert-manager: an issuer that fills in ca.crt. Empty makes a self-signed CA.
  issuerRef: {}
  # own: the PEM certificates that verify yours.
  caBundle: ""

serviceMonitor:
  # Needs the Prometheus Operator's CRDs.
  enabled: false
  interval: 30s
  labels: {}

networkPolicy:
  # Admit only the traffic that each component serves. Egress stays open.
  enabled: false
  # NetworkPolicy peers that may call nodemetadata, besides Nodewell's own pods.
  # Empty admits every source; callers still need a token and the reader role.
  clients: []
  # NetworkPolicy peers that may scrape metrics. Empty admits every source.
  scrapers: []

# The shared Node cache. It is always installed.
nodemetadata:
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}
  tlsSecret: nodemetadata-tls
  extraArgs: []
  podLabels: {}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  # Empty prefers a different zone for each replica.
  affinity: {}
  # Empty spreads the replicas over Nodes where it can.
  topologySpreadConstraints: []

# The Ray operator.
rayop:
  enabled: false
  # Namespaces to manage. Empty means all.
  watchNamespaces: []
  # Node labels that Ray workers may receive. Unset keeps rayop's default list;
  # [] allows none.
  # allowedNodeLabels: [topology.kubernetes.io/zone]
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}
  tlsSecret: rayop-tls
  extraArgs: []
  podLabels: {}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
