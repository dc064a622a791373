{{- define "nodewell.admissiond.spec" -}}
command: gate
secondPort: {name: grpc, number: 9090, service: 9090}
args:
  - --mode={{ .Values.admissiond.mode }}
  - --no-schedule-after={{ .Values.admissiond.noScheduleAfter }}
  - --agent-ca-file=/etc/nodewell/nodemetadata/ca.crt
  - --agent-client-cert-file=/etc/nodewell/client/tls.crt
  - --agent-client-key-file=/etc/nodewell/client/tls.key
volumeMounts:
  - {name: client, mountPath: /etc/nodewell/client, readOnly: true}
volumes:
  - name: client
    secret:
      secretName: {{ quote .Values.admissiond.clientTLSSecret }}
      items:
        - {key: tls.crt, path: tls.crt}
        - {key: tls.key, path: tls.key}
{{- end -}}

{{- if .Values.admissiond.enabled -}}
{{- $this := dict "root" . "component" "admissiond" -}}
{{ include "nodewell.admissiond.hook" (merge (dict "spec" (include "nodewell.admissiond.spec" .)) $this) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "nodewell.metadata" $this | nindent 2 }}
rules: {{- .Files.Get "rules/admissiond-directory.yaml" | fromYamlArray | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "nodewell.metadata" $this | nindent 2 }}
{{ include "nodewell.grant" (merge (dict "kind" "Role" "name" "admissiond") $this) }}
---
# Bind this role to whoever may call Admit, Explain and CheckRestart.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "nodewell.clusterMetadata" (merge (dict "name" "admission-viewer") $this) | nindent 2 }}
rules: {{- .Files.Get "rules/admission-viewer.yaml" | fromYamlArray | toYaml | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{- include "nodewell.webhookMetadata" $this | nindent 2 }}
webhooks:
  - name: placement.admissiond.nodewell.io
    {{- include "nodewell.webhook" (merge (dict "path" "/validate-v1-pod-placement") $this) | nindent 4 }}
    sideEffects: NoneOnDryRun
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/binding, bindings], operations: [CREATE]}
    matchConditions:
      - name: has-a-node
        expression: 'request.kind.kind == "Binding" || has(object.spec.nodeName) && object.spec.nodeName != ""'
      # These always pass, so even a hung gate should not delay them.
      - name: not-nodewell
        expression: 'request.namespace != "{{ .Release.Namespace }}"'
      - name: not-a-mirror
        expression: '!has(object.metadata.annotations) || !("kubernetes.io/config.mirror" in object.metadata.annotations)'
{{- end }}
