{{- if .Values.networkPolicy.enabled }}
{{- range include "nodewell.components" . | splitList " " }}
{{- $this := dict "root" $ "component" . }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "nodewell.metadata" $this | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "nodewell.selector" $this | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- if eq . "nodemetadata" }}
    - ports: [{port: grpc}]
      {{- with $.Values.networkPolicy.clients }}
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/part-of: nodewell
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- else if eq . "admissiond-agent" }}
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchLabels: {{- include "nodewell.selector" (dict "component" "admissiond") | nindent 14 }}
    {{- else if eq . "admissiond" }}
    - ports: [{port: webhook}, {port: grpc}]
    {{- else if eq . "nodelabeler" }}
    - ports: [{port: grpc}]
      from:
        - podSelector:
            matchLabels: {{- include "nodewell.selector" (dict "component" "nodelabeler-agent") | nindent 14 }}
    {{- else if (index $.Values .).tlsSecret }}
    # No selector can name the API server.
    - ports: [{port: webhook}]
    {{- end }}
    - ports: [{port: metrics}]
      {{- with $.Values.networkPolicy.scrapers }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
