{{- define "nodewell.admissiond.untaintSpec" -}}
command: untaint
args: {{- include "nodewell.admissiond.nodeMetadataArgs" . | nindent 2 }}
volumeMounts:
  - {name: nodemetadata, mountPath: /etc/nodewell/nodemetadata, readOnly: true}
volumes:
  - {{ include "nodewell.clientVolume" . | fromYaml | toJson }}
{{- end -}}

{{- if .Values.admissiond.enabled -}}
{{- $this := dict "root" . "component" "admissiond-untaint" -}}
{{- /* The gate's own pod, less what a server needs and the extraArgs that end its arguments. */}}
{{- $gate := dict "root" . "component" "admissiond" "spec" (include "nodewell.admissiond.untaintSpec" .) -}}
{{- $pod := (include "nodewell.pods" $gate | fromYaml).template -}}
{{- $container := omit (first $pod.spec.containers) "ports" "readinessProbe" "livenessProbe" -}}
{{- $_ := len .Values.admissiond.extraArgs | sub (len $container.args) | slice $container.args 0 | set $container "args" -}}
{{- $spec := omit $pod.spec "topologySpreadConstraints" -}}
{{- $_ = set $spec "containers" (list $container) -}}
{{- $_ = set $spec "restartPolicy" "Never" -}}
{{- $_ = pick ($spec.affinity | default dict) "nodeAffinity" | set $spec "affinity" -}}
{{- $escalated := dict "key" "status-taint.cluster-autoscaler.kubernetes.io/nodewell-admission-blocked" "operator" "Exists" -}}
{{- $_ = append ($spec.tolerations | default list) $escalated | set $spec "tolerations" -}}
# Only a running gate removes a steering taint that has expired, so none may outlive it.
apiVersion: batch/v1
kind: Job
metadata: {{- include "nodewell.metadata" $this | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 120
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels: {{- merge (include "nodewell.labels" $this | fromYaml) .Values.admissiond.podLabels | toYaml | nindent 8 }}
    spec: {{- toYaml $spec | nindent 6 }}
{{- end }}
