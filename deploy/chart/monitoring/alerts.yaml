# Prometheus alerting rules for one cluster's Nodewell. The label job is the name of a
# component's Service.
groups:
  - name: nodewell
    rules:
      - alert: NodewellComponentDown
        # nodemetadata is always installed, so it alone is missed when it has no target.
        expr: |
          (
            count by (job) (up{job=~"nodemetadata|rayop|sparkop|admissiond|admissiond-agent|admissiond-labels|nodelabeler|nodelabeler-agent"})
            unless on (job) nodewell_ready == 1
          ) or absent(up{job="nodemetadata"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A Nodewell component has no ready pod.
          description: No pod of {{ $labels.job }} is ready, or Prometheus reaches none.
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewellcomponentdown

      - alert: NodewellNoLeader
        expr: max by (job) (leader_election_master_status{job=~"rayop|sparkop|nodelabeler"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A Nodewell controller has no leader.
          description: Every replica of {{ $labels.job }} is on standby, so it acts on nothing.
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewellnoleader

      - alert: NodewellMemoryNearLimit
        # This is the memory that Go holds against GOMEMLIMIT, which is the container's limit.
        expr: |
          max by (job, pod) (
            (go_memstats_sys_bytes - go_memstats_heap_released_bytes) / go_gc_gomemlimit_bytes
            and on (job, instance) nodewell_build_info
          ) > 0.85
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A Nodewell pod is near its memory limit.
          description: The pod {{ $labels.pod }} holds {{ $value | humanizePercentage }} of its limit.
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewellmemorynearlimit

      - alert: NodewellCacheStale
        expr: max by (job, pod) (nodemetadata_stale) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica of the Node cache is not following the API server.
          description: "{{ $labels.pod }} may be missing changes to Nodes."
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewellcachestale

      - alert: NodewellWatchFailing
        expr: max by (job, pod, kind) (nodewell_failing_watches) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A Nodewell controller cannot watch a kind of object.
          description: "{{ $labels.pod }} misses changes to objects of kind {{ $labels.kind }}."
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewellwatchfailing

      - alert: NodewellCertificateExpiring
        # Renewal is due with 30 days left. The expiry of a missing or unreadable certificate is 0.
        expr: min by (job, secret) (nodemetadata_certificate_expiry_timestamp_seconds) - time() < 21 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A Nodewell certificate has not been renewed.
          description: The certificate in the Secret {{ $labels.secret }} has under 21 days left, has expired, or cannot be read.
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewellcertificateexpiring

      - alert: NodewellOperatorBehind
        expr: sum by (job, controller) (workqueue_depth{job=~"rayop|sparkop"}) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An operator cannot keep up with its objects.
          description: "{{ $value }} objects of the kind {{ $labels.controller }} are waiting for {{ $labels.job }}."
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewelloperatorbehind

      - alert: NodewellRayWebhookMissed
        # The leader heals, while any replica may get the webhook's calls.
        expr: |
          sum by (job) (increase(rayop_healed_workers_total[30m])) > 2
          and sum by (job) (increase(rayop_label_deliveries_total[30m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Ray workers are bound without their Nodes' labels.
          description: rayop has mended workers in the last half hour, and its webhook has seen none of their bindings.
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewellraywebhookmissed

      - alert: NodewellAdmissionWebhookMissed
        # Every replica watches every binding, while any one may get the webhook's calls.
        expr: |
          max by (job) (increase(admissiond_bound_pods_total[15m])) > 2
          and sum by (job) (increase(admissiond_binding_reviews_total[15m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The API server does not call a webhook of admissiond.
          description: Pods have been bound in the last 15 minutes, and {{ $labels.job }} was asked about none of them.
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewelladmissionwebhookmissed

      - alert: NodewellAdmissionUnchecked
        # Some Nodes may be meant to have no agent, but not all of them.
        expr: |
          sum by (job, cause) (rate(admissiond_fail_open_total{cause!="no_agent"}[10m]))
            > on (job) group_left () 0.1 * sum by (job) (rate(admissiond_decisions_total[10m]))
          or max by (job, cause) (admissiond_fail_open_total{cause="no_agent"})
            and on (job) max by (job) (admissiond_agents) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The admission gate lets pods through unchecked.
          description: Pods are bound without a verdict from their Nodes. The cause is {{ $labels.cause }}.
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewelladmissionunchecked

      - alert: NodewellLabelerNotWatching
        expr: |
          max by (job) (nodelabeler_watching) == 0
          unless max by (job) (leader_election_master_status{job="nodelabeler"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: nodelabeler does not see changes to Nodes.
          description: The leader has no current watch of nodemetadata. New Nodes get no labels, and keep any startup taint.
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewelllabelernotwatching

      - alert: NodewellLabelWritesFailing
        expr: |
          sum by (job) (rate(nodelabeler_node_write_failures_total[10m]))
            > sum by (job) (rate(nodelabeler_node_writes_total[10m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: nodelabeler cannot change some Nodes.
          description: Most of its patches to Nodes fail.
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewelllabelwritesfailing

      - alert: NodewellStartupTaintOverdue
        expr: max by (job) (nodelabeler_startup_overdue_nodes) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A new Node takes no pods, for lack of labels.
          description: "Nodes that still have the startup taint after its timeout: {{ $value }}."
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewellstartuptaintoverdue

      - alert: NodewellManyNodesOverdue
        # In a large fleet, a few Nodes always die as they start.
        expr: max by (job) (nodelabeler_startup_overdue_nodes) > clamp(0.01 * max by (job) (nodelabeler_nodes), 2, 20)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Many new Nodes take no pods, for lack of labels.
          description: "{{ $value }} Nodes still have the startup taint after its timeout."
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewellmanynodesoverdue

      - alert: NodewellLabelChangeHeld
        expr: max by (job, rule) (nodelabeler_rule_nodes{state="held"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A change to the labels of many Nodes waits for approval.
          description: The NodeLabelRule {{ $labels.rule }} would change {{ $value }} Nodes.
          runbook_url: https://github.com/nodewell-io/nodewell/blob/main/docs/troubleshooting.md#nodewelllabelchangeheld
