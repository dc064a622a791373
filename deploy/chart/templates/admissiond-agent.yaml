{{- define "nodewell.admissiond.agentSpec" -}}
{{- $values := index .Values "admissiond-agent" -}}
binary: admissiond
command: agent
port: {name: grpc, number: 9090, service: 9090}
{{- if or $values.runtimeSocket $values.podResourcesSocket $values.stateDir }}
# The sockets and the folder belong to root. It needs no capability.
user: {runAsUser: 0}
{{- end }}
env:
  - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
args:
  - --node-name=$(NODE_NAME)
  - --tls-cert-file=/etc/nodewell/tls/tls.crt
  - --tls-key-file=/etc/nodewell/tls/tls.key
  - --client-ca-file=/etc/nodewell/ca/ca.crt
  {{- with $values.runtimeSocket }}
  - --runtime-socket=/host/runtime/{{ base . }}
  {{- end }}
  {{- with $values.podResourcesSocket }}
  - --pod-resources-socket=/host/pod-resources/{{ base . }}
  {{- end }}
  - --checkpoint-file=/state/ledger.json
volumeMounts:
  - {name: tls, mountPath: /etc/nodewell/tls, readOnly: true}
  - {name: ca, mountPath: /etc/nodewell/ca, readOnly: true}
  - {name: state, mountPath: /state}
  {{- if $values.runtimeSocket }}
  # Without propagation, the agent would pin the mounts of every container below this folder.
  - {name: runtime, mountPath: /host/runtime, readOnly: true, mountPropagation: HostToContainer}
  {{- end }}
  {{- if $values.podResourcesSocket }}
  - {name: pod-resources, mountPath: /host/pod-resources, readOnly: true}
  {{- end }}
volumes:
  - {{ include "nodewell.tlsVolume" (dict "root" . "component" "admissiond-agent") | fromYaml | toJson }}
  - name: ca
    {{- if eq .Values.certificates.source "cert-manager" }}
    # A Node can read all of any Secret that its pods mount, so this is the agents' own.
    secret:
      secretName: {{ quote $values.tlsSecret }}
    {{- else }}
    configMap:
      name: nodewell-ca
    {{- end }}
      items:
        - {key: ca.crt, path: ca.crt}
  - name: state
    {{- with $values.stateDir }}
    hostPath: {path: {{ . }}, type: DirectoryOrCreate}
    {{- else }}
    emptyDir: {}
    {{- end }}
  # Folders, since a restarted server makes its socket anew.
  {{- with $values.runtimeSocket }}
  - {name: runtime, hostPath: {path: {{ dir . }}, type: Directory}}
  {{- end }}
  {{- with $values.podResourcesSocket }}
  - {name: pod-resources, hostPath: {path: {{ dir . }}, type: Directory}}
  {{- end }}
{{- end -}}

{{- if .Values.admissiond.enabled -}}
{{- $this := dict "root" . "component" "admissiond-agent" -}}
{{ include "nodewell.daemonSet" (merge (dict "spec" (include "nodewell.admissiond.agentSpec" .)) $this) }}
---
{{ include "nodewell.admissiond.rbac" $this }}
{{- end }}
