{{- $metadata := include "nodewell.metadata" (dict "root" . "component" "nodewell") | fromYaml }}
{{- with .Values.serviceMonitor }}{{ if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- mergeOverwrite (deepCopy $metadata) (dict "labels" .labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/part-of: nodewell
  # A target's job is its Service's name, which the alerts and the dashboard select by.
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      # Keep the namespace label of a metric about somebody's object.
      honorLabels: true
{{- end }}{{ end }}
{{- with .Values.prometheusRule }}{{ if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- mergeOverwrite (deepCopy $metadata) (dict "labels" .labels) | toYaml | nindent 2 }}
spec: {{- $.Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}{{ end }}
{{- with .Values.grafanaDashboard }}{{ if .enabled }}
{{- $own := dict "name" "nodewell-dashboard" "namespace" (.namespace | default $.Release.Namespace) "labels" .labels "annotations" .annotations }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- mergeOverwrite (deepCopy $metadata) $own | toYaml | nindent 2 }}
data:
  nodewell.json: |{{ $.Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}{{ end }}
