{{/*
RBAC cannot say which parts of a Node may be patched. This policy holds nodelabeler to
what its flags allow, should it have a fault or its token be stolen.
*/}}
{{- if .Values.nodelabeler.enabled -}}
{{- $this := dict "root" . "component" "nodelabeler" -}}
{{- $values := .Values.nodelabeler -}}
{{- $domains := list -}}
{{- range without $values.labelPrefixes "*" -}}
  {{- $domains = append $domains (. | replace "." "[.]" | replace "*" "[^/]+") -}}
{{- end -}}
{{- $allowed := list "false" -}}
{{- with $domains -}}
  {{- $allowed = append $allowed (printf "key.matches('^(%s)/')" (join "|" .)) -}}
{{- end -}}
{{- if has "*" $values.labelPrefixes -}}
  {{- $allowed = append $allowed "!key.matches('^([^/]+[.])?(kubernetes|k8s)[.]io/') || key.matches('^([^/]+[.])?(feature|profile)[.]node[.]kubernetes[.]io/')" -}}
{{- end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "nodewell.clusterMetadata" $this | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
  matchConditions:
    - name: nodelabeler
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:nodelabeler'
  variables:
    {{- range $field := list "labels" "annotations" }}
    - {name: old_{{ $field }}, expression: "oldObject.metadata.?{{ $field }}.orValue({})"}
    - {name: new_{{ $field }}, expression: "object.metadata.?{{ $field }}.orValue({})"}
    - name: changed_{{ $field }}
      expression: >-
        variables.old_{{ $field }}.filter(key, variables.old_{{ $field }}[?key] != variables.new_{{ $field }}[?key]) +
        variables.new_{{ $field }}.filter(key, !(key in variables.old_{{ $field }}))
    {{- end }}
    - {name: old_taints, expression: "oldObject.spec.?taints.orValue([])"}
    - {name: new_taints, expression: "object.spec.?taints.orValue([])"}
    - name: startup_taint
      expression: "'{{ include "nodewell.startupTaint" . }}'"
    - name: changed_taints
      expression: >-
        (variables.old_taints.filter(t, !(t in variables.new_taints) && t.key != variables.startup_taint) +
        variables.new_taints.filter(t, !(t in variables.old_taints))).map(t, t.key)
  validations:
    - message: nodelabeler may change only labels under nodelabeler.labelPrefixes
      expression: >-
        variables.changed_labels.all(key, {{ join " || " $allowed }})
    - message: nodelabeler may change no annotation but its own
      expression: variables.changed_annotations.all(key, key == 'nodewell.io/owned-labels')
    - message: nodelabeler may remove the startup taint, and with nodelabeler.enableTaints change taints under its prefixes
      expression: >-
        variables.changed_taints.all(key, {{ $values.enableTaints }} && key != variables.startup_taint && ({{ join " || " $allowed }}))
    - message: nodelabeler may change nothing else of a Node
      expression: >-
        {{- range list "spec.?unschedulable" "spec.?providerID" "spec.?podCIDRs" "spec.?configSource" "metadata.?finalizers" }}
        object.{{ . }} == oldObject.{{ . }} &&
        {{- end }}
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "nodewell.clusterMetadata" $this | nindent 2 }}
spec:
  policyName: nodewell-nodelabeler
  validationActions: [Deny]
{{- end }}
