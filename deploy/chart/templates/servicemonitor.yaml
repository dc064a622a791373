{{- if .Values.serviceMonitor.enabled }}
{{- $metadata := include "nodewell.metadata" (dict "root" . "component" "nodewell") | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- mergeOverwrite $metadata (dict "labels" .Values.serviceMonitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/part-of: nodewell
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # Keep the namespace label of a metric about somebody's object.
      honorLabels: true
{{- end }}
