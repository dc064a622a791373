apiVersion: v1
kind: Secret
metadata: {name: redis, namespace: {{.Namespace}}}
stringData: {password: "{{.Password}}"}
---
apiVersion: v1
kind: Service
metadata: {name: redis, namespace: {{.Namespace}}}
spec:
  selector: {app: redis}
  ports: [{port: 6379}]
---
apiVersion: v1
kind: Pod
metadata:
  name: redis
  namespace: {{.Namespace}}
  labels: {app: redis}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: redis
      image: {{.Image}}
      command: [redis-server, --requirepass, $(REDISCLI_AUTH)]
      env:
        - name: REDISCLI_AUTH
          valueFrom:
            secretKeyRef: {name: redis, key: password}
      readinessProbe:
        tcpSocket: {port: 6379}
        periodSeconds: 1
