{{/* The names of the enabled webhook configurations, by resource. */}}
{{- define "nodewell.webhookConfigurations" -}}
{{- $kinds := dict
  "admissiond" (list "validating")
  "admissiond-labels" (list "mutating")
  "rayop" (list "mutating" "validating")
-}}
{{- $names := dict }}
{{- range $component := include "nodewell.components" . | splitList " " }}
{{- range index $kinds $component }}
{{- $resource := printf "%swebhookconfigurations" . }}
{{- $_ := printf "nodewell-%s" $component | append (index $names $resource | default list) | set $names $resource }}
{{- end }}
{{- end }}
{{- toYaml $names }}
{{- end }}

{{/* The user's CA, without the byte-order mark that would hide its first certificate. */}}
{{- define "nodewell.caBundle" -}}
{{ .Values.certificates.caBundle | replace "\ufeff" "" }}
{{- end }}

{{- define "nodewell.webhookMetadata" -}}
{{ include "nodewell.clusterMetadata" . }}
{{- if ne .root.Values.certificates.source "builtin" }}
annotations:
  nodewell.io/external-ca: "true"
  {{- if eq .root.Values.certificates.source "cert-manager" }}
  cert-manager.io/inject-ca-from: {{ .root.Release.Namespace }}/{{ .component }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
What all webhooks share; it also takes "path". They fail open, unless given
"failurePolicy" for requests that only their own component acts on, and skip
kube-system, so none can keep the cluster or Nodewell from starting.
*/}}
{{- define "nodewell.webhook" -}}
admissionReviewVersions: [v1]
failurePolicy: {{ .failurePolicy | default "Ignore" }}
timeoutSeconds: 5
clientConfig:
  service: {namespace: {{ quote .root.Release.Namespace }}, name: {{ .component }}, path: {{ .path }}}
  {{- if eq .root.Values.certificates.source "own" }}
  caBundle: {{ include "nodewell.caBundle" .root | b64enc }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
    {{- with (index .root.Values .component).watchNamespaces }}
    - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
{{- end }}
