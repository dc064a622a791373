{{/* Grants rules/<component>.yaml in every namespace. */}}
{{- define "nodewell.admissiond.rbac" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "nodewell.clusterMetadata" . | nindent 2 }}
rules: {{- .root.Files.Get (printf "rules/%s.yaml" .component) | fromYamlArray | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "nodewell.clusterMetadata" . | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "ClusterRole" "name" (printf "nodewell-%s" .component)) .) }}
{{- end }}

{{/*
A role of admissiond that reviews bindings: its workload and its access. "spec"
holds what is particular to it.
*/}}
{{- define "nodewell.admissiond.hook" -}}
{{- $own := fromYaml .spec -}}
{{- with $own.Error }}{{ fail . }}{{ end -}}
{{- $spec := include "nodewell.admissiond.hookSpec" . | fromYaml -}}
{{- range $key := list "args" "volumeMounts" "volumes" }}
{{- $_ := concat (index $spec $key) (index $own $key | default list) | set $spec $key }}
{{- end -}}
{{ include "nodewell.workload" (merge (dict "spec" (merge $spec $own | toYaml)) .) }}
---
{{ include "nodewell.admissiond.rbac" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "nodewell.clusterMetadata" (merge (dict "name" (printf "%s-reader" .component)) .) | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "ClusterRole" "name" "nodewell-reader") .) }}
{{- end }}

{{- define "nodewell.admissiond.hookSpec" -}}
{{- $values := index .root.Values .component -}}
binary: admissiond
port: {name: webhook, number: 9443, service: 443}
args:
  {{- include "nodewell.admissiond.nodeMetadataArgs" .root | nindent 2 }}
  - --webhook-cert-dir=/etc/nodewell/tls
  - {{ join "," $values.schedulerNames | print "--scheduler-names=" | quote }}
  {{- with $values.apiServerClient.caConfigMap }}
  - --webhook-client-ca-file=/etc/nodewell/apiserver/ca.crt
  - {{ print "--webhook-client-name=" $values.apiServerClient.name | quote }}
  {{- end }}
volumeMounts:
  - {name: tls, mountPath: /etc/nodewell/tls, readOnly: true}
  - {name: nodemetadata, mountPath: /etc/nodewell/nodemetadata, readOnly: true}
  {{- if $values.apiServerClient.caConfigMap }}
  - {name: apiserver, mountPath: /etc/nodewell/apiserver, readOnly: true}
  {{- end }}
volumes:
  - {{ include "nodewell.tlsVolume" . | fromYaml | toJson }}
  - {{ include "nodewell.clientVolume" .root | fromYaml | toJson }}
  {{- with $values.apiServerClient.caConfigMap }}
  - {name: apiserver, configMap: {name: {{ quote . }}}}
  {{- end }}
{{- end }}

{{- define "nodewell.admissiond.nodeMetadataArgs" -}}
- --nodemetadata-address=nodemetadata.{{ .Release.Namespace }}.svc:9090
- --nodemetadata-ca-file=/etc/nodewell/nodemetadata/ca.crt
- --nodemetadata-token-file=/etc/nodewell/nodemetadata/token
{{- end }}
