{{/*
Gives a component what rules/<rules>.yaml lists, as the role nodewell-<rules>.
With watchNamespaces, a rule holds only there unless it is about cluster-wide
objects, or the lease of another operator, which may run anywhere.
*/}}
{{- define "nodewell.access" -}}
{{- $role := printf "nodewell-%s" .rules -}}
{{- $named := merge (dict "name" .rules) . -}}
{{- $namespaces := (index .root.Values .component).watchNamespaces -}}
{{- $everywhere := list -}}
{{- $watched := list -}}
{{- range .root.Files.Get (printf "rules/%s.yaml" .rules) | fromYamlArray -}}
  {{- if and $namespaces (without .resources "nodes" "leases" "subjectaccessreviews" "customresourcedefinitions" "resourceflavors" "workloadpriorityclasses" "priorityclasses") -}}
    {{- $watched = append $watched . -}}
  {{- else -}}
    {{- $everywhere = append $everywhere . -}}
  {{- end -}}
{{- end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "nodewell.clusterMetadata" $named | nindent 2 }}
rules: {{- toYaml $everywhere | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "nodewell.clusterMetadata" $named | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "ClusterRole" "name" $role) .) }}
{{- range $namespaces }}
{{- $there := merge (dict "name" $role "namespace" .) $ }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "nodewell.metadata" $there | nindent 2 }}
rules: {{- toYaml $watched | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "nodewell.metadata" $there | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "Role") $there) }}
{{- end }}
{{- end }}

{{/* An operator's access: rules/<component>.yaml, the reader role and its lease. */}}
{{- define "nodewell.operatorRBAC" -}}
{{ include "nodewell.access" (merge (dict "rules" .component) .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "nodewell.clusterMetadata" (merge (dict "name" (printf "%s-reader" .component)) .) | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "ClusterRole" "name" "nodewell-reader") .) }}
{{- $election := merge (dict "name" (printf "%s-leader-election" .component)) . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "nodewell.metadata" $election | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ .component }}.nodewell.io]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "nodewell.metadata" $election | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "Role") $election) }}
{{- end }}

{{/* The annotations by which Helm, Argo CD and Flux never delete an object. */}}
{{- define "nodewell.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{/*
The CRDs in deploy/crds that match "glob". Deleting a CRD deletes its objects,
so no tool is allowed to.
*/}}
{{- define "nodewell.crds" -}}
{{- $keep := include "nodewell.keep" . | fromYaml -}}
{{- $_ := set $keep "argocd.argoproj.io/sync-options" (print (get $keep "argocd.argoproj.io/sync-options") ",ServerSideApply=true") -}}
{{- if .root.Values.crds.install }}
{{- range .root.Subcharts.crds.Files.Glob (print "files/" .glob) }}
---
{{ merge (toString . | fromYaml) (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- else }}
{{- fail (printf "the chart has no CRDs named %s: charts/crds/files must be a link to deploy/crds" .glob) }}
{{- end }}
{{- end }}
{{- end }}
