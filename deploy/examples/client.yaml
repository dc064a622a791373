# A controller in another namespace that reads from NodeMetadata; see docs/client.md.
# The namespace needs the ConfigMap nodewell-ca, and the image is yours.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: zones
  namespace: team-a
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: team-a-zones-nodewell-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodewell-reader
subjects:
  - kind: ServiceAccount
    name: zones
    namespace: team-a
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: zones
  namespace: team-a
spec:
  selector:
    matchLabels: {app: zones}
  template:
    metadata:
      labels: {app: zones}
    spec:
      serviceAccountName: zones
      containers:
        - name: controller
          image: registry.example.com/zones:v1
          volumeMounts:
            - {name: nodewell, mountPath: /var/run/secrets/nodewell.io, readOnly: true}
      volumes:
        - name: nodewell
          projected:
            sources:
              - serviceAccountToken: {audience: nodemetadata.nodewell.io, path: token}
              - configMap: {name: nodewell-ca}
