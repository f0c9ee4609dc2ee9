# For `promtool test rules`. In each case one thing goes wrong, and only its alert fires.
rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - name: ordinary trouble wakes nobody
    interval: 1m
    input_series:
      - {series: 'up{job="zajil"}', values: 1x20 0 1x40}
      - {series: zajil_ready, values: 1x20 0 1x40}
      - {series: 'zajil_requests_refused_total{code="overloaded"}', values: 0x20 3x40}
      - {series: 'zajil_oldest_due_age_seconds{instance="a"}', values: 200x60}
      - {series: 'zajil_oldest_due_age_seconds{instance="b"}', values: 200x60}
      - {series: 'zajil_attempts_total{outcome="success"}', values: 0+60x60}
      - {series: 'zajil_attempts_total{outcome="timeout"}', values: 0+40x60}
      # A restart sets a counter back.
      - {series: zajil_deliveries_died_total, values: 5x20 0x40}
      - {series: 'zajil_inbound_refusals_total{adapter="stripe", status="401"}', values: 1x20 2x40}
      - {series: 'zajil_inbound_refusals_total{adapter="stripe", status="404"}', values: 0+9x60}
      - {series: zajil_outbox_rejected_total, values: 4x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: one retry a minute at a quiet installation is not an outage
    interval: 1m
    input_series:
      - &up {series: 'up{job="zajil"}', values: 1x60}
      - {series: 'zajil_attempts_total{outcome="timeout"}', values: 0+1x60}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 1h, exp_samples: []}

  - name: a process is down
    interval: 1m
    input_series:
      - {series: 'up{job="zajil"}', values: 1 0x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="ZajilDown"}', value: 1}]}

  - name: no process is left to scrape
    interval: 1m
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="ZajilDown"}', value: 1}]}

  - name: a process is not ready
    interval: 1m
    input_series: [*up, {series: zajil_ready, values: 1 0x5}]
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="ZajilNotReady"}', value: 1}]}

  - name: publishers are turned away
    interval: 1m
    input_series: [*up, {series: 'zajil_requests_refused_total{code="overloaded"}', values: 0+5x10}]
    promql_expr_test:
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="ZajilRefusingRequests"}', value: 1}]}

  - name: nothing is sending
    interval: 1m
    input_series: [*up, {series: zajil_oldest_due_age_seconds, values: 0+60x20}]
    promql_expr_test:
      - {expr: *firing, eval_time: 16m, exp_samples: [{labels: '{alertname="ZajilDeliveriesLate"}', value: 1}]}

  - name: one customer's poller is away
    interval: 1m
    input_series:
      - *up
      - {series: zajil_oldest_due_age_seconds, values: 0x20}
      - {series: 'zajil_oldest_receiver_wait_seconds{reason="poll"}', values: 3500+60x20}
      - {series: 'zajil_oldest_receiver_wait_seconds{reason="rate_limit"}', values: 900x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 16m, exp_samples: [{labels: '{alertname="ZajilReceiverBehind"}', value: 1}]}

  - name: names stop resolving
    interval: 1m
    input_series:
      - *up
      - {series: 'zajil_attempts_total{outcome="success"}', values: 0+10x20}
      - {series: 'zajil_attempts_total{outcome="dns"}', values: 0+50x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 18m, exp_samples: [{labels: '{alertname="ZajilMostAttemptsFailing"}', value: 1}]}

  - name: one delivery dies
    interval: 1m
    input_series: [*up, {series: zajil_deliveries_died_total, values: 0 0 1x5}]
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="ZajilNewDeadLetters"}', value: 1}]}

  - name: a provider's secret has changed
    interval: 1m
    input_series: [*up, {series: 'zajil_inbound_refusals_total{adapter="stripe", status="401"}', values: 1+1x40}]
    promql_expr_test:
      - {expr: *firing, eval_time: 32m, exp_samples: [{labels: '{alertname="ZajilInboundRefused"}', value: 1}]}

  - name: one outbox row is rejected
    interval: 1m
    input_series: [*up, {series: zajil_outbox_rejected_total, values: 0 0 1x5}]
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="ZajilOutboxRowsRejected"}', value: 1}]}

  - name: no worker drains the outbox
    interval: 1m
    input_series:
      - *up
      - {series: 'zajil_outbox_oldest_age_seconds', values: 0+60x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: [{labels: '{alertname="ZajilOutboxLate"}', value: 1}]}

  - name: a broker is down
    interval: 1m
    input_series:
      - *up
      - {series: 'zajil_consumer_failing{consumer="a"}', values: 0 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="ZajilConsumerFailing"}', value: 1}]}

  - name: one consumer is stuck, and another is busy
    interval: 1m
    input_series:
      - *up
      - {series: 'zajil_consumer_lag{consumer="a"}', values: 3x30}
      - {series: 'zajil_consumer_messages_total{consumer="a"}', values: 9x30}
      - {series: 'zajil_consumer_lag{consumer="b"}', values: 5000x30}
      - {series: 'zajil_consumer_messages_total{consumer="b"}', values: 0+60000x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="ZajilConsumerBehind"}', value: 1}]}

  - name: one message is rejected
    interval: 1m
    input_series:
      - *up
      - {series: 'zajil_consumer_rejected_total{consumer="a"}', values: 0 0 1x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="ZajilConsumerRejects"}', value: 1}]}

  - name: an upgrade was left half done
    interval: 1m
    input_series:
      - *up
      - {series: zajil_endpoints_unsupported, values: 0x40 2x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 1h, exp_samples: [{labels: '{alertname="ZajilEndpointsUnsupported"}', value: 1}]}
