{{- $this := dict "root" . "component" "nodemetadata" -}}

{{- define "nodewell.nodemetadata.spec" -}}
{{- $this := dict "root" . "component" "nodemetadata" -}}
port: {name: grpc, number: 9090, service: 9090}
args:
  {{- if (.Values.adoption).enabled }}
  - --record=full
  {{- end }}
  {{- if .Values.nodelabeler.enabled }}
  - --keep-annotations={{ include "nodewell.nodelabeler.annotations" . }}
  {{- end }}
{{- if eq .Values.certificates.source "builtin" }}
  - --ca-secret=nodewell-ca
  {{- range include "nodewell.caNamespaces" . | splitList " " }}
  - --ca-configmap={{ . }}/nodewell-ca
  {{- end }}
  - --ca-overlap={{ .Values.certificates.caOverlap }}
  - --tls-secret={{ .Values.nodemetadata.tlsSecret }}
  {{- range include "nodewell.servers" . | splitList " " }}
  - --issue={{ (index $.Values .).tlsSecret }}={{ include "nodewell.dnsNames" (dict "root" $ "component" .) }}
  {{- if (index $.Values .).clientTLSSecret }}
  - --issue-client={{ (index $.Values .).clientTLSSecret }}={{ . }}
  {{- end }}
  {{- end }}
  {{- range $resource, $names := include "nodewell.webhookConfigurations" . | fromYaml }}
  {{- range $names }}
  - --inject-ca={{ $resource }}/{{ . }}
  {{- end }}
  {{- end }}
{{- else }}
  - --tls-cert-file=/etc/nodewell/tls/tls.crt
  - --tls-key-file=/etc/nodewell/tls/tls.key
volumeMounts:
  - {name: tls, mountPath: /etc/nodewell/tls, readOnly: true}
volumes:
  - {{ include "nodewell.tlsVolume" $this | fromYaml | toJson }}
{{- end }}
{{- end -}}

{{ include "nodewell.workload" (merge (dict "spec" (include "nodewell.nodemetadata.spec" .)) $this) }}
---
# For clients that spread their calls over the replicas themselves.
apiVersion: v1
kind: Service
metadata: {{- include "nodewell.metadata" (merge (dict "name" "nodemetadata-replicas") $this) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "nodewell.selector" $this | nindent 4 }}
  ports:
    - {name: grpc, port: 9090, targetPort: grpc}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "nodewell.clusterMetadata" $this | nindent 2 }}
rules: {{- .Files.Get "rules/nodemetadata.yaml" | fromYamlArray | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "nodewell.clusterMetadata" $this | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "ClusterRole" "name" "nodewell-nodemetadata") $this) }}
---
# Bind this role to any controller that should read from nodemetadata.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "nodewell.clusterMetadata" (merge (dict "name" "reader") $this) | nindent 2 }}
rules: {{- .Files.Get "rules/reader.yaml" | fromYamlArray | toYaml | nindent 2 }}
