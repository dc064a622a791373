{{- with .Values.certificates }}
{{- if and .issuerRef (ne .source "cert-manager") }}
{{- fail "certificates.issuerRef needs certificates.source=cert-manager" }}
{{- end }}
{{- if and .caBundle (ne .source "own") }}
{{- fail "certificates.caBundle needs certificates.source=own" }}
{{- end }}
{{- if and .clientNamespaces (eq .source "cert-manager") }}
{{- fail "certificates.clientNamespaces does not work with cert-manager: publish its CA with trust-manager" }}
{{- end }}
{{- if eq .source "own" }}
{{- if or (not (contains "-----BEGIN CERTIFICATE-----" .caBundle)) (contains "PRIVATE KEY" .caBundle) }}
{{- fail "certificates.source=own needs PEM certificates, and no key, in certificates.caBundle" }}
{{- end }}
{{- range include "nodewell.caNamespaces" $ | splitList " " }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nodewell.metadata" (dict "root" $ "component" "nodemetadata" "name" "nodewell-ca" "namespace" .) | nindent 2 }}
  annotations:
    # After a change of source, the issuer's last pods would put their CA back.
    nodewell.io/external-ca: "true"
data:
  ca.crt: {{ include "nodewell.caBundle" $ | quote }}
{{- end }}
{{- end }}
{{- end }}
