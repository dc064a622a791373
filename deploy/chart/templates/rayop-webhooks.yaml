{{- if .Values.rayop.enabled }}
{{- $this := dict "root" . "component" "rayop" }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "nodewell.webhookMetadata" $this | nindent 2 }}
webhooks:
  - name: binding.rayop.nodewell.io
    {{- include "nodewell.webhook" (merge (dict "path" "/mutate-v1-pod-binding") $this) | nindent 4 }}
    sideEffects: NoneOnDryRun
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/binding], operations: [CREATE]}
    # A Binding lacks its pod's labels, so only the name can keep other pods away.
    # The pods of a Deployment or StatefulSet called "x-worker" end differently.
    matchConditions:
      - {name: ray-worker, expression: 'request.name.matches("-worker-[a-z0-9]{5}$")'}
  # Kueue's types predate labelRefs, so it drops them as it flips spec.suspend. This puts
  # them back, and holds up just those updates while rayop, which would act on them, is down.
  - name: restore.rayop.nodewell.io
    {{- include "nodewell.webhook" (merge (dict "path" "/mutate-ray-io-v1-raycluster" "failurePolicy" "Fail") $this) | nindent 4 }}
    sideEffects: None
    rules:
      - {apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters, rayjobs, rayservices], operations: [UPDATE]}
    matchConditions:
      - name: flips-suspend
        expression: >-
          [oldObject, object].exists_one(o, o.?spec.?rayClusterConfig.or(o.?spec).?suspend.orValue(false))
      - name: drops-newer-fields
        expression: >-
          [oldObject, object].map(o, o.?spec.?rayClusterConfig.or(o.?spec.?rayClusterSpec).or(o.?spec).?workerGroupSpecs.orValue([]).exists(g,
          has(g.labelRefs) || g.?priority.orValue(0) != 0 || g.?scaleStrategy.?scaleGate.hasValue())) == [true, false]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{- include "nodewell.webhookMetadata" $this | nindent 2 }}
webhooks:
  - name: raycluster.rayop.nodewell.io
    {{- include "nodewell.webhook" (merge (dict "path" "/validate-ray-io-v1-raycluster") $this) | nindent 4 }}
    sideEffects: None
    rules:
      - {apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters], operations: [CREATE, UPDATE]}
  - name: parents.rayop.nodewell.io
    {{- include "nodewell.webhook" (merge (dict "path" "/validate-ray-io-v1-parents") $this) | nindent 4 }}
    sideEffects: None
    rules:
      - {apiGroups: [ray.io], apiVersions: [v1], resources: [rayjobs, rayservices, raycronjobs], operations: [CREATE, UPDATE]}
{{- end }}
