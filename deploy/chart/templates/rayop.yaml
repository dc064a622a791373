{{- define "nodewell.rayop.spec" -}}
port: {name: webhook, number: 9443, service: 443}
args:
  - --leader-elect
  - --cluster-domain={{ .Values.clusterDomain }}
  - --nodemetadata-address=nodemetadata.{{ .Release.Namespace }}.svc:9090
  - --nodemetadata-ca-file=/etc/nodewell/nodemetadata/ca.crt
  - --nodemetadata-token-file=/etc/nodewell/nodemetadata/token
  - --webhook-cert-dir=/etc/nodewell/tls
  {{- with .Values.rayop.watchNamespaces }}
  - --watch-namespaces={{ join "," . }}
  {{- end }}
  {{- include "nodewell.allowlist" (dict "root" . "component" "rayop") | nindent 2 }}
volumeMounts:
  - {name: tls, mountPath: /etc/nodewell/tls, readOnly: true}
  - {name: nodemetadata, mountPath: /etc/nodewell/nodemetadata, readOnly: true}
volumes:
  - {{ include "nodewell.tlsVolume" (dict "root" . "component" "rayop") | fromYaml | toJson }}
  - {{ include "nodewell.clientVolume" . | fromYaml | toJson }}
{{- end -}}

{{- if .Values.rayop.enabled -}}
{{- $this := dict "root" . "component" "rayop" -}}
{{ include "nodewell.workload" (merge (dict "spec" (include "nodewell.rayop.spec" .)) $this) }}
---
{{ include "nodewell.operatorRBAC" $this }}
{{ include "nodewell.crds" (dict "root" . "glob" "ray.io_*.yaml") }}
{{- end }}
