# A Serve application at http://greeter-serve-svc:8000. An edit of serveConfigV2 is
# applied in place; one of rayClusterConfig moves the service to a new cluster.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: greeter
spec:
  serveConfigV2: |
    applications:
      - name: greeter
        import_path: greeter:app
        deployments:
          - name: Greeter
            user_config: {greeting: Hello}
  rayClusterConfig:
    rayVersion: 2.54.0
    headGroupSpec:
      template:
        spec:
          containers:
            - name: ray
              image: rayproject/ray:2.54.0
              env: [{name: PYTHONPATH, value: /code}]
              volumeMounts: [{name: code, mountPath: /code}]
              resources:
                limits: {cpu: "1", memory: 4Gi}
          volumes: [{name: code, configMap: {name: greeter}}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter
data:
  greeter.py: |
    import socket
    from ray import serve

    @serve.deployment
    class Greeter:
        def reconfigure(self, config):
            self.greeting = config["greeting"]

        def __call__(self):
            return f"{self.greeting} from {socket.gethostname()}"

    app = Greeter.bind()
