{{- if .Values.admissiond.enabled -}}
{{- $this := dict "root" . "component" "admissiond" -}}
# RBAC can only let the gate patch whole Nodes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "nodewell.clusterMetadata" $this | nindent 2 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
  matchConditions:
    - name: the-gate
      expression: 'request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:admissiond"'
  variables:
    - name: ours
      expression: '["nodewell.io/admission-blocked", "status-taint.cluster-autoscaler.kubernetes.io/nodewell-admission-blocked"]'
  validations:
    - message: admissiond may change only its own taints
      expression: >-
        {{- range list "metadata.?labels" "metadata.?annotations" "metadata.?finalizers" "metadata.?ownerReferences" "spec.?unschedulable" "spec.?providerID" "spec.?podCIDRs" }}
        object.{{ . }} == oldObject.{{ . }} &&
        {{- end }}
        object.spec.?taints.orValue([]).filter(t, !(t.key in variables.ours) || t.effect == "NoExecute") ==
        oldObject.spec.?taints.orValue([]).filter(t, !(t.key in variables.ours))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "nodewell.clusterMetadata" $this | nindent 2 }}
spec:
  policyName: nodewell-admissiond
  validationActions: [Deny]
{{- end }}
