apiVersion: ray.io/v1
kind: RayJob
metadata: {name: {{.Name}}, namespace: soak, labels: {{template "labels" .}}}
spec:
  entrypoint: python train.py
  submissionMode: {{.Mode}}
  backoffLimit: 1
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.54.0
    headGroupSpec: # With no rayStartParams, for which Kueue writes null.
      template: {{template "rayPod" .}}
    workerGroupSpecs:
      - groupName: single
        replicas: 1
        labelRefs: {{template "labelRefs"}}
        template: {{template "rayPod" .}}
