# Turns on every component.
rayop:
  enabled: true
