# For "promtool test rules". Each case lists all alerts that fire, so the others must be quiet.
rule_files: [../chart/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: the cache alone, beside programs that have metrics of the same names
    interval: 1m
    input_series:
      - &cache {series: 'up{job="nodemetadata", pod="a"}', values: 1x60}
      - &ready {series: 'nodewell_ready{job="nodemetadata", pod="a"}', values: 1x60}
      - {series: 'up{job="other"}', values: 0x60}
      - {series: 'leader_election_master_status{job="other"}', values: 0x60}
      - {series: 'workqueue_depth{job="other", controller="raycluster"}', values: 500x60}
      - {series: 'go_memstats_sys_bytes{job="other", instance="a"}', values: 99x60}
      - {series: 'go_memstats_heap_released_bytes{job="other", instance="a"}', values: 0x60}
      - {series: 'go_gc_gomemlimit_bytes{job="other", instance="a"}', values: 100x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 60m, exp_samples: []}

  - name: no target at all
    promql_expr_test:
      - expr: &firing ALERTS{alertstate="firing"} * 1
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellComponentDown", alertstate="firing", severity="critical", job="nodemetadata"}'}

  - name: one replica is enough, and one that answers but is not ready is not
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'up{job="nodemetadata", pod="b"}', values: 0x60}
      - {series: 'up{job="rayop", pod="a"}', values: 0x60}
      - {series: 'up{job="rayop", pod="b"}', values: 1x60}
      - {series: 'nodewell_ready{job="rayop", pod="b"}', values: 1x9 0x50}
      - {series: 'up{job="admissiond-agent", pod="a"}', values: 1x9 0x50}
      - {series: 'nodewell_ready{job="admissiond-agent", pod="a"}', values: 1x9 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellComponentDown", alertstate="firing", severity="critical", job="rayop"}'}
          - {value: 1, labels: '{alertname="NodewellComponentDown", alertstate="firing", severity="critical", job="admissiond-agent"}'}

  - name: a standby and a handover are normal, and no leader is one alert
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'leader_election_master_status{job="nodelabeler", pod="a"}', values: 1x9 0x50}
      - {series: 'leader_election_master_status{job="nodelabeler", pod="b"}', values: 0x10 1x18 0x30}
      - {series: 'nodelabeler_watching{job="nodelabeler", pod="a"}', values: 1x9 0x50}
      - {series: 'nodelabeler_watching{job="nodelabeler", pod="b"}', values: 0x11 1x17 0x30}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellNoLeader", alertstate="firing", severity="critical", job="nodelabeler"}'}

  - name: a leader that loses its watch
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'leader_election_master_status{job="nodelabeler", pod="a"}', values: 1x60}
      - {series: 'leader_election_master_status{job="nodelabeler", pod="b"}', values: 0x60}
      - {series: 'nodelabeler_watching{job="nodelabeler", pod="a"}', values: 1x9 0x50}
      - {series: 'nodelabeler_watching{job="nodelabeler", pod="b"}', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellLabelerNotWatching", alertstate="firing", severity="critical", job="nodelabeler"}'}

  - name: memory counts until it is given back, and two pods' peaks do not add up
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'nodewell_build_info{job="sparkop", instance="a", pod="a"}', values: 1x60}
      - {series: 'go_memstats_sys_bytes{job="sparkop", instance="a", pod="a"}', values: 95x60}
      - {series: 'go_memstats_heap_released_bytes{job="sparkop", instance="a", pod="a"}', values: 50x19 5x40}
      - {series: 'go_gc_gomemlimit_bytes{job="sparkop", instance="a", pod="a"}', values: 100x60}
      - {series: 'nodewell_build_info{job="sparkop", instance="b", pod="b"}', values: 1x60}
      - {series: 'go_memstats_sys_bytes{job="sparkop", instance="b", pod="b"}', values: 95x60}
      - {series: 'go_memstats_heap_released_bytes{job="sparkop", instance="b", pod="b"}', values: 50x9 5x10 50x39}
      - {series: 'go_gc_gomemlimit_bytes{job="sparkop", instance="b", pod="b"}', values: 100x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 34m, exp_samples: []}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellMemoryNearLimit", alertstate="firing", severity="warning", job="sparkop", pod="a"}'}

  - name: one replica lists again, and the other stays stale
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'nodemetadata_stale{job="nodemetadata", pod="a"}', values: 0x9 1x2 0x47}
      - {series: 'nodemetadata_stale{job="nodemetadata", pod="b"}', values: 0x9 1x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellCacheStale", alertstate="firing", severity="warning", job="nodemetadata", pod="b"}'}

  - name: one watch is opened again, and the other keeps failing
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'nodewell_failing_watches{job="rayop", pod="a", kind="Pod"}', values: 0x9 1x2 0x47}
      - {series: 'nodewell_failing_watches{job="rayop", pod="a", kind="RayJob"}', values: 0x9 1x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellWatchFailing", alertstate="firing", severity="critical", job="rayop", pod="a", kind="RayJob"}'}

  - name: a certificate with 20 days left, one that cannot be read, and one with the 30 days at which it is renewed
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'nodemetadata_certificate_expiry_timestamp_seconds{job="nodemetadata", pod="a", secret="rayop-tls"}', values: 1728000x60}
      - {series: 'nodemetadata_certificate_expiry_timestamp_seconds{job="nodemetadata", pod="b", secret="rayop-tls"}', values: 1728000x60}
      - {series: 'nodemetadata_certificate_expiry_timestamp_seconds{job="nodemetadata", pod="a", secret="admissiond-tls"}', values: 0x60}
      - {series: 'nodemetadata_certificate_expiry_timestamp_seconds{job="nodemetadata", pod="a", secret="nodemetadata-tls"}', values: 2592000x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellCertificateExpiring", alertstate="firing", severity="warning", job="nodemetadata", secret="rayop-tls"}'}
          - {value: 1, labels: '{alertname="NodewellCertificateExpiring", alertstate="firing", severity="warning", job="nodemetadata", secret="admissiond-tls"}'}

  - name: a burst that drains, and a backlog that does not
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'workqueue_depth{job="rayop", controller="raycluster", priority="0"}', values: 5000-500x10 0x50}
      - {series: 'workqueue_depth{job="sparkop", controller="sparkapplication", priority="0"}', values: 60x60}
      - {series: 'workqueue_depth{job="sparkop", controller="sparkapplication", priority="-100"}', values: 60x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellOperatorBehind", alertstate="firing", severity="warning", job="sparkop", controller="sparkapplication"}'}

  - name: healing is normal while the standby gets the webhook's calls
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'rayop_healed_workers_total{job="rayop", pod="a", remedy="delete"}', values: 0+1x60}
      - {series: 'rayop_label_deliveries_total{job="rayop", pod="a", result="failed"}', values: 0x60}
      - {series: 'rayop_label_deliveries_total{job="rayop", pod="b", result="failed"}', values: 0+1x20 20x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 50m, exp_samples: []}
      - expr: *firing
        eval_time: 56m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellRayWebhookMissed", alertstate="firing", severity="warning", job="rayop"}'}

  - name: one replica gets all of a webhook's calls, and then none does
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'admissiond_bound_pods_total{job="admissiond", pod="a"}', values: 0+5x60}
      - {series: 'admissiond_binding_reviews_total{job="admissiond", pod="a"}', values: 0x60}
      - {series: 'admissiond_bound_pods_total{job="admissiond", pod="b"}', values: 0+5x60}
      - {series: 'admissiond_binding_reviews_total{job="admissiond", pod="b"}', values: 0+5x20 100x40}
      - {series: 'admissiond_bound_pods_total{job="admissiond-labels", pod="a"}', values: 0+1x60}
      - {series: 'admissiond_binding_reviews_total{job="admissiond-labels", pod="a"}', values: 0+5x30 150x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 33m, exp_samples: []}
      - expr: *firing
        eval_time: 42m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellAdmissionWebhookMissed", alertstate="firing", severity="warning", job="admissiond"}'}
      - expr: *firing
        eval_time: 52m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellAdmissionWebhookMissed", alertstate="firing", severity="warning", job="admissiond"}'}
          - {value: 1, labels: '{alertname="NodewellAdmissionWebhookMissed", alertstate="firing", severity="warning", job="admissiond-labels"}'}

  - name: idle webhooks, one of which misses a pod that each replica sees
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'admissiond_bound_pods_total{job="admissiond", pod="a"}', values: 7x60}
      - {series: 'admissiond_binding_reviews_total{job="admissiond", pod="a"}', values: 7x60}
      - {series: 'admissiond_bound_pods_total{job="admissiond-labels", pod="a"}', values: 0x19 1x40}
      - {series: 'admissiond_binding_reviews_total{job="admissiond-labels", pod="a"}', values: 0x60}
      - {series: 'admissiond_bound_pods_total{job="admissiond-labels", pod="b"}', values: 0x19 1x40}
      - {series: 'admissiond_binding_reviews_total{job="admissiond-labels", pod="b"}', values: 0x60}
      - {series: 'admissiond_bound_pods_total{job="admissiond-labels", pod="c"}', values: 0x19 1x40}
      - {series: 'admissiond_binding_reviews_total{job="admissiond-labels", pod="c"}', values: 0x60}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS[60m])', eval_time: 60m, exp_samples: []}

  - name: a broken agent and Nodes with none are tolerated, and a gate that checks nothing is not
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'admissiond_agents{job="admissiond", pod="a"}', values: 100x60}
      - {series: 'admissiond_agents{job="admissiond", pod="b"}', values: 100x60}
      - {series: 'admissiond_decisions_total{job="admissiond", pod="a", verdict="allow"}', values: 0+100x29 2900x30}
      - {series: 'admissiond_fail_open_total{job="admissiond", pod="b", cause="agent"}', values: 0+1x29 29x30}
      - {series: 'admissiond_fail_open_total{job="admissiond", pod="b", cause="no_agent"}', values: 0+50x60}
      - {series: 'admissiond_fail_open_total{job="admissiond", pod="b", cause="nodemetadata"}', values: 0x29 100+100x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 29m, exp_samples: []}
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellAdmissionUnchecked", alertstate="firing", severity="warning", job="admissiond", cause="nodemetadata"}'}

  - name: an idle gate that knows no agent
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'admissiond_agents{job="admissiond", pod="a"}', values: 0x60}
      - {series: 'admissiond_decisions_total{job="admissiond", pod="a", verdict="allow"}', values: 0x60}
      - {series: 'admissiond_fail_open_total{job="admissiond", pod="a", cause="agent"}', values: 0x60}
      - {series: 'admissiond_fail_open_total{job="admissiond", pod="a", cause="no_agent"}', values: 0x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellAdmissionUnchecked", alertstate="firing", severity="warning", job="admissiond", cause="no_agent"}'}

  - name: a lost race is retried, and then every patch fails
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'nodelabeler_node_writes_total{job="nodelabeler", pod="a"}', values: 0+10x19 190x40}
      - {series: 'nodelabeler_node_write_failures_total{job="nodelabeler", pod="a"}', values: 0+2x60}
      - {series: 'nodelabeler_node_writes_total{job="nodelabeler", pod="b"}', values: 0x60}
      - {series: 'nodelabeler_node_write_failures_total{job="nodelabeler", pod="b"}', values: 0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}
      - expr: *firing
        eval_time: 45m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellLabelWritesFailing", alertstate="firing", severity="warning", job="nodelabeler"}'}

  - name: overdue Nodes and a held change, which only the leader knows of
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'nodelabeler_startup_overdue_nodes{job="nodelabeler", pod="a"}', values: 0x19 3x40}
      - {series: 'nodelabeler_startup_overdue_nodes{job="nodelabeler", pod="b"}', values: 0x60}
      - {series: 'nodelabeler_rule_nodes{job="nodelabeler", pod="a", rule="tier", state="held"}', values: 0x9 412x50}
      - {series: 'nodelabeler_rule_nodes{job="nodelabeler", pod="a", rule="topology", state="held"}', values: 0x60}
      - {series: 'nodelabeler_rule_nodes{job="nodelabeler", pod="a", rule="topology", state="applied"}', values: 5000x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 24m, exp_samples: []}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellStartupTaintOverdue", alertstate="firing", severity="warning", job="nodelabeler"}'}
          - {value: 1, labels: '{alertname="NodewellLabelChangeHeld", alertstate="firing", severity="warning", job="nodelabeler", rule="tier"}'}

  - name: in a small cluster, 2 overdue Nodes warn and 3 page
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'nodelabeler_nodes{job="nodelabeler", pod="a"}', values: 10x60}
      - {series: 'nodelabeler_nodes{job="nodelabeler", pod="b"}', values: 0x60}
      - {series: 'nodelabeler_startup_overdue_nodes{job="nodelabeler", pod="a"}', values: 2x19 3x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 24m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellStartupTaintOverdue", alertstate="firing", severity="warning", job="nodelabeler"}'}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellStartupTaintOverdue", alertstate="firing", severity="warning", job="nodelabeler"}'}
          - {value: 1, labels: '{alertname="NodewellManyNodesOverdue", alertstate="firing", severity="critical", job="nodelabeler"}'}

  - name: in a cluster of 1,000, 10 overdue Nodes warn and 11 page
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'nodelabeler_nodes{job="nodelabeler", pod="a"}', values: 1000x60}
      - {series: 'nodelabeler_nodes{job="nodelabeler", pod="b"}', values: 0x60}
      - {series: 'nodelabeler_startup_overdue_nodes{job="nodelabeler", pod="a"}', values: 10x19 11x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 24m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellStartupTaintOverdue", alertstate="firing", severity="warning", job="nodelabeler"}'}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellStartupTaintOverdue", alertstate="firing", severity="warning", job="nodelabeler"}'}
          - {value: 1, labels: '{alertname="NodewellManyNodesOverdue", alertstate="firing", severity="critical", job="nodelabeler"}'}

  - name: in a cluster of 20,000, 20 overdue Nodes warn and 21 page
    interval: 1m
    input_series:
      - *cache
      - *ready
      - {series: 'nodelabeler_nodes{job="nodelabeler", pod="a"}', values: 20000x60}
      - {series: 'nodelabeler_nodes{job="nodelabeler", pod="b"}', values: 0x60}
      - {series: 'nodelabeler_startup_overdue_nodes{job="nodelabeler", pod="a"}', values: 20x19 21x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 24m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellStartupTaintOverdue", alertstate="firing", severity="warning", job="nodelabeler"}'}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {value: 1, labels: '{alertname="NodewellStartupTaintOverdue", alertstate="firing", severity="warning", job="nodelabeler"}'}
          - {value: 1, labels: '{alertname="NodewellManyNodesOverdue", alertstate="firing", severity="critical", job="nodelabeler"}'}
