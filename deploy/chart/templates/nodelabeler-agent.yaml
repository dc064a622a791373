{{- define "nodewell.nodelabeler.agentSpec" -}}
{{- $values := index .Values "nodelabeler-agent" -}}
binary: nodelabeler
command: agent
pod:
  # It has no business with the API server.
  automountServiceAccountToken: false
  enableServiceLinks: {{ not (empty (include "nodewell.startupTaint" .)) }}
args:
  - --controller-address={{ include "nodewell.nodelabeler.address" (dict "root" . "component" "nodelabeler") }}
  - --controller-server-name=nodelabeler.{{ .Release.Namespace }}.svc
  - --controller-ca-file=/etc/nodewell/nodelabeler/ca.crt
  - --token-file=/etc/nodewell/nodelabeler/token
  - --host-root=/host
  - --feature-dir=/features
  - --pci-classes={{ join "," $values.pciClasses }}
  - --pci-label-fields={{ join "," $values.pciLabelFields }}
volumeMounts:
  - {name: nodelabeler, mountPath: /etc/nodewell/nodelabeler, readOnly: true}
  {{- if $values.featureDir }}
  - {name: features, mountPath: /features, readOnly: true}
  {{- end }}
  {{- range $i, $path := $values.hostPaths }}
  - {name: host-{{ $i }}, mountPath: /host{{ $path }}, readOnly: true}
  {{- end }}
volumes:
  - name: nodelabeler
    projected:
      sources:
        - serviceAccountToken: {audience: nodelabeler.nodewell.io, expirationSeconds: 3600, path: token}
        {{- if eq .Values.certificates.source "cert-manager" }}
        - secret:
            name: nodelabeler-agent-ca
        {{- else }}
        - configMap:
            name: nodewell-ca
        {{- end }}
            items:
              - {key: ca.crt, path: ca.crt}
  {{- with $values.featureDir }}
  - {name: features, hostPath: {path: {{ . }}, type: DirectoryOrCreate}}
  {{- end }}
  {{- range $i, $path := $values.hostPaths }}
  - {name: host-{{ $i }}, hostPath: {path: {{ $path }}}}
  {{- end }}
{{- end -}}

{{- if and .Values.nodelabeler.enabled (index .Values "nodelabeler-agent").enabled -}}
{{- $this := dict "root" . "component" "nodelabeler-agent" -}}
{{ include "nodewell.daemonSet" (merge (dict "spec" (include "nodewell.nodelabeler.agentSpec" .)) $this) }}
{{- if eq .Values.certificates.source "cert-manager" }}
---
# Only for its ca.crt. A Node can read all of any Secret that its pods mount, so the
# agents cannot be given a server's.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "nodewell.metadata" $this | nindent 2 }}
spec:
  secretName: nodelabeler-agent-ca
  dnsNames: {{ include "nodewell.dnsNames" $this | splitList "," | toJson }}
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ .Values.certificates.issuerRef | default (dict "name" "nodewell-ca") | toJson }}
{{- end }}
{{- end }}
