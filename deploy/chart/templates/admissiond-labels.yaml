{{- define "nodewell.admissiond.labelsSpec" -}}
command: labels
{{- with include "nodewell.allowlist" (dict "root" . "component" "admissiond-labels") }}
args: {{- nindent 2 . }}
{{- end }}
{{- end -}}

{{- if (index .Values "admissiond-labels").enabled -}}
{{- $this := dict "root" . "component" "admissiond-labels" -}}
{{ include "nodewell.admissiond.hook" (merge (dict "spec" (include "nodewell.admissiond.labelsSpec" .)) $this) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "nodewell.webhookMetadata" $this | nindent 2 }}
webhooks:
  # A Binding lacks its pod's annotations, so nothing can keep other pods away.
  - name: labels.admissiond.nodewell.io
    {{- include "nodewell.webhook" (merge (dict "path" "/mutate-v1-pod-binding") $this) | nindent 4 }}
    sideEffects: NoneOnDryRun
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding, bindings], operations: [CREATE]}
{{- end }}
