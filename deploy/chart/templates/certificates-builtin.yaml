{{- if eq .Values.certificates.source "builtin" }}
{{- /*
The objects that nodemetadata fills. They have no data field, so applying the
chart again leaves their contents alone, and the issuer needs no right to create.
*/}}
{{- $this := dict "root" . "component" "nodemetadata" }}
{{- $secrets := list "nodewell-ca" }}
{{- range include "nodewell.servers" . | splitList " " }}
{{- $secrets = list (index $.Values .).tlsSecret (index $.Values .).clientTLSSecret | compact | concat $secrets }}
{{- end }}
{{- range $secrets }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "nodewell.metadata" (merge (dict "name" .) $this) | nindent 2 }}
type: Opaque
{{- end }}
{{- range include "nodewell.caNamespaces" . | splitList " " }}
{{- $ca := merge (dict "name" "nodewell-ca" "namespace" .) $this }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nodewell.metadata" $ca | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "nodewell.metadata" $ca | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [nodewell-ca]
    verbs: [get, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "nodewell.metadata" $ca | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "Role") $ca) }}
{{- end }}
{{- $issuer := merge (dict "name" "issuer") $this }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "nodewell.metadata" $issuer | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ toJson $secrets }}
    verbs: [get, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "nodewell.metadata" $issuer | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "Role") $issuer) }}
{{- with include "nodewell.webhookConfigurations" . | fromYaml }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "nodewell.clusterMetadata" $issuer | nindent 2 }}
rules:
  {{- range $resource, $names := . }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [{{ $resource }}]
    resourceNames: {{ toJson $names }}
    verbs: [get, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "nodewell.clusterMetadata" $issuer | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "ClusterRole" "name" "nodewell-issuer") $this) }}
{{- end }}
{{- end }}
