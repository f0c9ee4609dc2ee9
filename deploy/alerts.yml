# Example alert rules for Prometheus. They expect a scrape job named zajil, and their thresholds are a place to start.
# Backlog figures describe the whole database and are the same in every process, so they take max, never sum.
groups:
  - name: zajil
    rules:
      - alert: ZajilDown
        expr: up{job="zajil"} == 0 or absent(up{job="zajil"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape Zajil. Check the process, and the key in the scrape job.

      - alert: ZajilNotReady
        expr: zajil_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Zajil runs but is not ready. Its /readyz says why.

      - alert: ZajilRefusingRequests
        expr: sum by (code) (rate(zajil_requests_refused_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Events are being turned away, for overload or a database fault.

      - alert: ZajilDeliveriesLate
        expr: max(zajil_oldest_due_age_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A due delivery has waited over five minutes for Zajil. Check the workers; `zajil delays` lists the endpoints.

      - alert: ZajilReceiverBehind
        expr: max by (reason) (zajil_oldest_receiver_wait_seconds) > 3600
        for: 10m
        labels: {severity: info}
        annotations:
          summary: A due delivery has waited over an hour for its receiver. `zajil delays` says whose it is.

      - alert: ZajilEndpointsUnsupported
        expr: sum(max_over_time(zajil_endpoints_unsupported[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Deliveries wait for a newer Zajil, or for a profile in zajil.toml. The log names the endpoints.

      - alert: ZajilMostAttemptsFailing
        expr: >
          sum(rate(zajil_attempts_total{outcome!="success"}[5m])) / sum(rate(zajil_attempts_total[5m])) > 0.5
          and sum(rate(zajil_attempts_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over half of all attempts fail. If the outcome is dns, connection or tls, check Zajil's own network.

      - alert: ZajilNewDeadLetters
        expr: sum(increase(zajil_deliveries_died_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: Deliveries have become dead letters. Replay them once their receiver is fixed.

      - alert: ZajilInboundRefused
        expr: sum by (adapter) (rate(zajil_inbound_refusals_total{status=~"400|401"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Inbound requests keep being refused. The source's request log says why; check its secret and the clock.

      - alert: ZajilOutboxRowsRejected
        expr: sum(increase(zajil_outbox_rejected_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Outbox rows could not be published. `zajil rejects list` gives their reasons.

      - alert: ZajilOutboxLate
        expr: max(zajil_outbox_oldest_age_seconds) > 60 or max by (consumer) (zajil_consumer_oldest_age_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An outbox row has waited over a minute. Check that a worker runs and keeps up.

      - alert: ZajilConsumerFailing
        expr: max by (consumer) (zajil_consumer_failing) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A consumer cannot read from its broker, or cannot store. The log's "consumer failing" says why.

      - alert: ZajilConsumerBehind
        expr: sum by (consumer) (zajil_consumer_lag) > 300 * sum by (consumer) (rate(zajil_consumer_messages_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: At its present rate, a consumer needs over five minutes for the messages that wait.

      - alert: ZajilConsumerRejects
        expr: sum by (consumer) (increase(zajil_consumer_rejected_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages could not be published. `zajil rejects list` gives their reasons.
