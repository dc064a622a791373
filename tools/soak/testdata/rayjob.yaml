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
    headGroupSpec:
      rayStartParams: {} # Kueue would write null here, which the CRD refuses.
      template: {{template "rayPod" .}}
    workerGroupSpecs:
      - groupName: single
        replicas: 1
        rayStartParams: {}
        labelRefs: {{template "labelRefs"}}
        template: {{template "rayPod" .}}
