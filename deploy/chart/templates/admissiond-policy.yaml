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
{{- if (index .Values "admissiond-labels").enabled }}
{{- $this := dict "root" . "component" "admissiond-labels" }}
---
# RBAC can only let the hook patch whole pods, their images included.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "nodewell.clusterMetadata" $this | nindent 2 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  matchConditions:
    - name: the-hook
      expression: 'request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:admissiond-labels"'
  validations:
    - message: admissiond-labels may change only the annotations of a pod that asks for Node labels
      expression: >-
        {{- range list "metadata.?labels" "metadata.?finalizers" "metadata.?ownerReferences" "spec" }}
        object.{{ . }} == oldObject.{{ . }} &&
        {{- end }}
        "nodewell.io/node-labels" in oldObject.metadata.?annotations.orValue({})
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "nodewell.clusterMetadata" $this | nindent 2 }}
spec:
  policyName: nodewell-admissiond-labels
  validationActions: [Deny]
{{- end }}
