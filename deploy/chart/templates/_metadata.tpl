{{/*
Most helpers take a dict with "root", the chart's context, and "component", a
component's name. Object names leave out the release's name: a cluster has one
Nodewell, and other people's controllers dial it by name.
*/}}

{{/* The enabled components, separated by spaces. A component is a value with replicas, or its "<name>-agent". */}}
{{- define "nodewell.components" -}}
nodemetadata
{{- range $name, $values := .Values }}
{{- if and (kindIs "map" $values) (hasKey $values "replicas") $values.enabled }} {{ $name }}
{{- with index $.Values (print $name "-agent") }}{{ if dig "enabled" true . }} {{ $name }}-agent{{ end }}{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The enabled components that need a certificate, separated by spaces. */}}
{{- define "nodewell.servers" -}}
nodemetadata
{{- range include "nodewell.components" . | splitList " " | rest }}
{{- if (index $.Values .).tlsSecret }} {{ . }}{{ end }}
{{- end }}
{{- end }}

{{- define "nodewell.selector" -}}
app.kubernetes.io/name: {{ .component }}
app.kubernetes.io/part-of: nodewell
{{- end }}

{{- define "nodewell.labels" -}}
{{ include "nodewell.selector" . }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* Metadata of a namespaced object, named "name" or else after the component. */}}
{{- define "nodewell.metadata" -}}
name: {{ .name | default .component | quote }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
labels: {{- include "nodewell.labels" . | nindent 2 }}
{{- end }}

{{/* Metadata of a cluster-wide object, named "name" or else after the component. */}}
{{- define "nodewell.clusterMetadata" -}}
name: nodewell-{{ .name | default .component }}
labels: {{- include "nodewell.labels" . | nindent 2 }}
{{- end }}

{{/* The names on a component's certificate, separated by commas. */}}
{{- define "nodewell.dnsNames" -}}
{{- $service := printf "%s.%s.svc" .component .root.Release.Namespace -}}
{{ $service }},{{ $service }}.{{ .root.Values.clusterDomain }}
{{- if eq .component "nodemetadata" -}}
,{{ include "nodewell.dnsNames" (dict "root" .root "component" "nodemetadata-replicas") }}
{{- end }}
{{- end }}

{{/* The namespaces that hold a ConfigMap nodewell-ca, separated by spaces. */}}
{{- define "nodewell.caNamespaces" -}}
{{ prepend .Values.certificates.clientNamespaces .Release.Namespace | uniq | join " " }}
{{- end }}

{{/* Binds the role "name" of kind "kind" to the component's ServiceAccount. */}}
{{- define "nodewell.grant" -}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .component }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
