{{- if eq .Values.certificates.source "cert-manager" }}
{{- $this := dict "root" . "component" "nodemetadata" }}
{{- if not .Values.certificates.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "nodewell.metadata" (merge (dict "name" "nodewell-self-signed") $this) | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "nodewell.metadata" (merge (dict "name" "nodewell-ca") $this) | nindent 2 }}
spec:
  isCA: true
  commonName: nodewell-ca
  secretName: nodewell-cert-manager-ca
  duration: 87600h
  # cert-manager publishes no overlap, so a new key would break every client.
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: nodewell-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "nodewell.metadata" (merge (dict "name" "nodewell-ca") $this) | nindent 2 }}
spec:
  ca: {secretName: nodewell-cert-manager-ca}
{{- end }}
{{- range include "nodewell.servers" . | splitList " " }}
{{- $component := dict "root" $ "component" . }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "nodewell.metadata" $component | nindent 2 }}
spec:
  secretName: {{ (index $.Values .).tlsSecret | quote }}
  dnsNames: {{ include "nodewell.dnsNames" $component | splitList "," | toJson }}
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ $.Values.certificates.issuerRef | default (dict "name" "nodewell-ca") | toJson }}
{{- with (index $.Values .).clientTLSSecret }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "nodewell.metadata" (merge (dict "name" (print $component.component "-client")) $component) | nindent 2 }}
spec:
  secretName: {{ quote . }}
  commonName: {{ $component.component }}
  usages: [digital signature, client auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ $.Values.certificates.issuerRef | default (dict "name" "nodewell-ca") | toJson }}
{{- end }}
{{- end }}
{{- end }}
