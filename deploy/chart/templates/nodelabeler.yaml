{{/* The startup taint's key, if it is in use. */}}
{{- define "nodewell.startupTaint" -}}
{{- with .Values.nodelabeler }}{{ if and .enabled .startupTaint.enabled }}{{ .startupTaint.key }}{{ end }}{{ end -}}
{{- end -}}

{{/*
The host:port of the Service "component". Until the startup taint is off some Node
there is no DNS, so then it is the IP that the kubelet puts in the environment.
*/}}
{{- define "nodewell.nodelabeler.address" -}}
{{- if include "nodewell.startupTaint" .root -}}
[$({{ upper .component }}_SERVICE_HOST)]:9090
{{- else -}}
{{ .component }}.{{ .root.Release.Namespace }}.svc:9090
{{- end -}}
{{- end -}}

{{/* The annotations that nodemetadata keeps for nodelabeler, separated by commas. */}}
{{- define "nodewell.nodelabeler.annotations" -}}
{{ prepend .Values.nodelabeler.annotations "nfd.node.kubernetes.io/feature-labels" | join "," }}
{{- end -}}

{{- define "nodewell.nodelabeler.spec" -}}
{{- $values := .Values.nodelabeler -}}
{{- $agents := (index .Values "nodelabeler-agent").enabled -}}
{{- $taint := include "nodewell.startupTaint" . -}}
{{- if $agents }}
port: {name: grpc, number: 9090, service: 9090}
{{- end }}
pod: {enableServiceLinks: {{ not (empty $taint) }}}
args:
  - --leader-elect
  - --nodemetadata-address={{ include "nodewell.nodelabeler.address" (dict "root" . "component" "nodemetadata") }}
  - --nodemetadata-server-name=nodemetadata.{{ .Release.Namespace }}.svc
  - --nodemetadata-ca-file=/etc/nodewell/nodemetadata/ca.crt
  - --nodemetadata-token-file=/etc/nodewell/nodemetadata/token
  - --default-rules={{ ternary $values.defaultRules (without $values.defaultRules "hardware") $agents | join "," }}
  - --label-prefixes={{ join "," $values.labelPrefixes }}
  - --annotations={{ include "nodewell.nodelabeler.annotations" . }}
  - --enable-taints={{ $values.enableTaints }}
  {{- if $taint }}
  - --startup-taint={{ $taint }}
  - --startup-timeout={{ $values.startupTaint.timeout }}
  - --release-on-timeout={{ $values.startupTaint.releaseOnTimeout }}
  {{- end }}
  {{- if $agents }}
  - --listen=:9090
  - --tls-cert-file=/etc/nodewell/tls/tls.crt
  - --tls-key-file=/etc/nodewell/tls/tls.key
  - --agent-prefixes={{ join "," $values.agentPrefixes }}
  {{- end }}
volumeMounts:
  - {name: nodemetadata, mountPath: /etc/nodewell/nodemetadata, readOnly: true}
  {{- if $agents }}
  - {name: tls, mountPath: /etc/nodewell/tls, readOnly: true}
  {{- end }}
volumes:
  - {{ include "nodewell.clientVolume" . | fromYaml | toJson }}
  {{- if $agents }}
  - {{ include "nodewell.tlsVolume" (dict "root" . "component" "nodelabeler") | fromYaml | toJson }}
  {{- end }}
{{- end -}}

{{- if .Values.nodelabeler.enabled -}}
{{- $this := dict "root" . "component" "nodelabeler" -}}
{{ include "nodewell.workload" (merge (dict "spec" (include "nodewell.nodelabeler.spec" .)) $this) }}
---
{{ include "nodewell.operatorRBAC" $this }}
{{- $deletions := merge (dict "name" "nodelabeler-deletions") $this }}
---
# nodelabeler fills this. It is here so that an uninstall takes it away.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nodewell.metadata" $deletions | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "nodewell.metadata" $deletions | nindent 2 }}
rules: {{- .Files.Get "rules/nodelabeler-deletions.yaml" | fromYamlArray | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "nodewell.metadata" $deletions | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "Role") $deletions) }}
{{ include "nodewell.crds" (dict "root" . "glob" "nodewell.io_nodelabelrules.yaml") }}
{{- else if or (index .Values "nodelabeler-agent").enabled .Values.nodelabeler.startupTaint.enabled }}
{{- fail "nodelabeler-agent.enabled and nodelabeler.startupTaint.enabled need nodelabeler.enabled" }}
{{- end }}
