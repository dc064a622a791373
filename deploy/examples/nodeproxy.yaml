# An unmodified program that reads Nodes through the sidecar; see docs/nodeproxy.md.
# The chart needs adoption.enabled, and the namespace needs the ConfigMap nodewell-ca.
# Both images are yours to name.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: exporter
  namespace: team-a
---
# The program keeps the access to Nodes that it has without the sidecar.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: team-a-exporter
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: team-a-exporter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: team-a-exporter
subjects:
  - kind: ServiceAccount
    name: exporter
    namespace: team-a
---
# Add this binding, which lets the sidecar read from nodemetadata.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: team-a-exporter-nodewell-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodewell-reader
subjects:
  - kind: ServiceAccount
    name: exporter
    namespace: team-a
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: exporter
  namespace: team-a
spec:
  selector:
    matchLabels: {app: exporter}
  template:
    metadata:
      labels: {app: exporter}
    spec:
      serviceAccountName: exporter
      containers:
        - name: exporter
          image: registry.example.com/exporter:v1
          # Add this variable and this mount. Some programs want --kubeconfig instead.
          env:
            - {name: KUBECONFIG, value: /var/run/nodeproxy/kubeconfig}
          volumeMounts:
            - {name: nodeproxy, mountPath: /var/run/nodeproxy, readOnly: true}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      # Add everything below.
      initContainers:
        - name: nodeproxy
          image: registry.example.com/nodewell/nodeproxy:VERSION
          restartPolicy: Always
          args:
            - --write-kubeconfig=/var/run/nodeproxy/kubeconfig
            - --nodemetadata-address=nodemetadata.nodewell-system.svc:9090
            - --nodemetadata-ca-file=/var/run/secrets/nodewell.io/ca.crt
            - --nodemetadata-token-file=/var/run/secrets/nodewell.io/token
          # The program starts once this passes, and so finds its kubeconfig.
          startupProbe:
            httpGet: {path: /readyz, port: 19081}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: 19081}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 48Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: nodeproxy, mountPath: /var/run/nodeproxy}
            - {name: nodewell, mountPath: /var/run/secrets/nodewell.io, readOnly: true}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: nodeproxy
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: nodewell
          projected:
            sources:
              - serviceAccountToken: {audience: nodemetadata.nodewell.io, path: token}
              - configMap: {name: nodewell-ca}
