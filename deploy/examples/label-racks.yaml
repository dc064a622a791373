# Racks from an inventory, for machines named like r12-n07. The priority puts this
# before the default rule "topology", so it wins where both have a value.
apiVersion: nodewell.io/v1alpha1
kind: NodeLabelRule
metadata:
  name: racks
spec:
  priority: 150
  labels:
    topology.nodewell.io/rack:
      from: ["@node.name"]
      regex: '^(r\d+)-'
    topology.nodewell.io/block:
      from: ["@node.name"]
      regex: '^(r\d+)-'
      lookup:
        r11: hall-a
        r12: hall-a
        r21: hall-b
