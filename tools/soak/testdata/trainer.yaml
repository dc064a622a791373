# It wants every GPU of one Node, and that Node's labels.
apiVersion: v1
kind: Pod
metadata:
  name: {{.Name}}
  namespace: soak
  annotations:
    nodewell.io/node-labels: topology.kubernetes.io/zone,topology.nodewell.io/rack
spec:
  nodeSelector: {kubernetes.io/hostname: {{.Node}}}
  containers: [{name: train, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
