# Turns on every component.
sparkop:
  enabled: true
rayop:
  enabled: true
admissiond:
  enabled: true
admissiond-labels:
  enabled: true
nodelabeler:
  enabled: true
nodelabeler-agent:
  enabled: true
