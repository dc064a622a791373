# Takes all of the queue's quota until it is deleted.
apiVersion: batch/v1
kind: Job
metadata:
  name: urgent
  namespace: {{.Namespace}}
  labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: e2e-urgent}
spec:
  template:
    metadata:
      labels: {app: urgent}
    spec:
      restartPolicy: Never
      containers:
        - name: pause
          image: {{.Image}}
          resources:
            requests: {cpu: 1}
