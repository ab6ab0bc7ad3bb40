# promtool test rules alerts/tests/*.yaml
rule_files: [../kubelimbo.yaml]
tests:
  - name: a healthy server is silent through a restart, a bad record, a burst of 429s, a slow sender and a rebalance
    interval: 1m
    input_series:
      - {series: 'kubelimbo_blind_spots{job="k", cluster="prod"}', values: 1x20 stale _x3 0x50}
      - {series: 'kubelimbo_journal_writable{job="k", cluster="default"}', values: 1x20 stale _x3 1x50}
      - {series: 'kubelimbo_last_event_timestamp_seconds{job="k", cluster="prod"}', values: 0+60x20 stale _x3 1500+60x50}
      - {series: 'kubelimbo_journal_writable{job="k", cluster="prod"}', values: 1x10 0 1x8 stale _x3 1x50}
      - {series: 'kubelimbo_set_aside{job="k", cluster="prod"}', values: 0x20 stale _x3 0x50}
      - {series: 'kubelimbo_webhook_requests_total{cluster="prod", code="200"}', values: 0+2x75}
      - {series: 'kubelimbo_webhook_requests_total{cluster="prod", code="429"}', values: 0x40 30x35}
      - {series: 'kubelimbo_events_total{cluster="prod", source="webhook", outcome="malformed"}', values: 0x10 1x65}
      - {series: 'kubelimbo_listing_corrections_total{cluster="prod"}', values: 0x30 2x45}
      - {series: 'kubelimbo_source_lag_seconds{cluster="prod", source="webhook", name="192.0.2.1"}', values: 90x75}
      - {series: 'kubelimbo_kafka_lag_messages{cluster="prod", topic="audit", partition="0"}', values: 400x75}
      - {series: 'kubelimbo_kafka_split_clusters{cluster="prod"}', values: 0x30 1 1 0x40}
      - {series: 'kubelimbo_series_dropped{cluster="prod", metric="kubelimbo_quota"}', values: 3x4 stale}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[70m])', eval_time: 70m}
    alert_rule_test:
      - {alertname: KubelimboDown, eval_time: 24m}
      - {alertname: KubelimboClusterSetAside, eval_time: 70m}
      - {alertname: KubelimboJournalUnwritable, eval_time: 11m}
      - {alertname: KubelimboBatchesRefused, eval_time: 49m}
      - {alertname: KubelimboNoEvents, eval_time: 70m}
      - {alertname: KubelimboStreamStalled, eval_time: 70m}
      - {alertname: KubelimboSourceLagging, eval_time: 70m}
      - {alertname: KubelimboKafkaLagging, eval_time: 70m}
      - {alertname: KubelimboKafkaClusterSplit, eval_time: 32m}
      - {alertname: KubelimboEventsDropped, eval_time: 20m}
      - {alertname: KubelimboEventsLost, eval_time: 70m}
      - {alertname: KubelimboBlindSpots, eval_time: 70m}
      - {alertname: KubelimboSeriesDropped, eval_time: 16m}

  - name: a server with two clusters goes down, and only one of them comes back at first
    interval: 1m
    input_series:
      - {series: 'kubelimbo_journal_writable{cluster="east"}', values: 1x4 stale _x15 1x30}
      - {series: 'kubelimbo_journal_writable{cluster="west"}', values: 1x4 stale _x35 1x10}
      - {series: 'kubelimbo_last_event_timestamp_seconds{cluster="west"}', values: 0+60x4 stale}
    alert_rule_test:
      - alertname: KubelimboDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: kubelimbo is down
              description: Prometheus has had no metrics from it for 10 minutes, so no other kubelimbo alert can fire.
              runbook: docs/runbooks.md#kubelimbodown
      - alertname: KubelimboDown
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: west}
            exp_annotations:
              summary: kubelimbo is down for west
              description: Prometheus has had no metrics from it for 10 minutes, so no other kubelimbo alert can fire.
              runbook: docs/runbooks.md#kubelimbodown
      - {alertname: KubelimboDown, eval_time: 42m}

  - name: a full disk is one alert, although it refuses batches and stalls the stream
    interval: 1m
    input_series:
      - {series: 'kubelimbo_journal_writable{job="k", cluster="prod"}', values: 0x30 1x10}
      - {series: 'kubelimbo_journal_writable{job="k", cluster="test"}', values: 0x30 1x10}
      - {series: 'kubelimbo_webhook_requests_total{cluster="prod", code="503"}', values: 0+10x30 300x10}
      - {series: 'kubelimbo_last_event_timestamp_seconds{cluster="prod"}', values: 0x30 1860+60x10}
    alert_rule_test:
      - alertname: KubelimboJournalUnwritable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: k}
            exp_annotations:
              summary: kubelimbo cannot write the journal of 2 clusters
              description: It takes no events until it can, and an API server soon drops what is refused. The disk may be full.
              runbook: docs/runbooks.md#kubelimbojournalunwritable
      - {alertname: KubelimboBatchesRefused, eval_time: 30m}
      - {alertname: KubelimboStreamStalled, eval_time: 30m}
      - {alertname: KubelimboJournalUnwritable, eval_time: 31m}

  - name: a wrong token is one alert
    interval: 1m
    input_series:
      - {series: 'kubelimbo_journal_writable{job="k", cluster="prod"}', values: 1x60}
      - {series: 'kubelimbo_last_event_timestamp_seconds{job="k", cluster="prod"}', values: _x41 2460+60x19}
      - {series: 'kubelimbo_webhook_requests_total{cluster="prod", code="401"}', values: 0+10x40 400x20}
      - {series: 'kubelimbo_webhook_requests_total{cluster="prod", code="200"}', values: _x41 1+2x19}
    alert_rule_test:
      - alertname: KubelimboBatchesRefused
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod}
            exp_annotations:
              summary: kubelimbo refuses 100% of the audit batches for prod
              description: An API server drops a batch after a few tries. Most get HTTP status 401.
              runbook: docs/runbooks.md#kubelimbobatchesrefused
      - {alertname: KubelimboNoEvents, eval_time: 35m}
      - {alertname: KubelimboBatchesRefused, eval_time: 52m}

  - name: nothing is connected for 70 minutes
    interval: 1m
    input_series:
      - {series: 'kubelimbo_journal_writable{job="k", cluster="prod"}', values: 1x75}
      - {series: 'kubelimbo_blind_spots{job="k", cluster="prod"}', values: 1x70 0x5}
      - {series: 'kubelimbo_last_event_timestamp_seconds{job="k", cluster="prod"}', values: _x71 4260+60x4}
    alert_rule_test:
      - alertname: KubelimboNoEvents
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod}
            exp_annotations:
              summary: kubelimbo has never heard from prod
              description: It is running, but it has had no audit event and cannot watch the cluster, so it can find nothing.
              runbook: docs/runbooks.md#kubelimbonoevents
      - {alertname: KubelimboBlindSpots, eval_time: 65m}
      - {alertname: KubelimboNoEvents, eval_time: 72m}

  - name: one cluster's stream stops, and one API server of another falls silent
    interval: 1m
    input_series:
      - {series: 'kubelimbo_last_event_timestamp_seconds{cluster="east"}', values: 0x25 1560+60x5}
      - {series: 'kubelimbo_source_lag_seconds{cluster="west", source="webhook", name="192.0.2.1"}', values: 0x30}
      - {series: 'kubelimbo_source_lag_seconds{cluster="west", source="webhook", name="192.0.2.2"}', values: 0+60x25 0x5}
    alert_rule_test:
      - alertname: KubelimboStreamStalled
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: east}
            exp_annotations:
              summary: The audit stream or the watch of east has stalled
              description: Nothing has been heard for 21m 0s. No finding opens or resolves until that ends.
              runbook: docs/runbooks.md#kubelimbostreamstalled
      - alertname: KubelimboSourceLagging
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: west}
            exp_annotations:
              summary: A source of west is 16m 0s behind the others
              description: Findings wait for the webhook source 192.0.2.2.
              runbook: docs/runbooks.md#kubelimbosourcelagging
      - {alertname: KubelimboStreamStalled, eval_time: 27m}
      - {alertname: KubelimboSourceLagging, eval_time: 27m}

  - name: a Kafka backlog that grows is one alert, and one that shrinks is none
    interval: 1m
    input_series:
      - {series: 'kubelimbo_kafka_lag_messages{cluster="east", topic="audit", partition="0"}', values: 20000+1000x30 0x10}
      - {series: 'kubelimbo_kafka_lag_messages{cluster="north", topic="audit", partition="0"}', values: 20000+1000x30 0x10}
      - {series: 'kubelimbo_last_event_timestamp_seconds{cluster="east"}', values: 0x30 1860+60x10}
      - {series: 'kubelimbo_kafka_lag_messages{cluster="west", topic="archive", partition="0"}', values: 900000-10000x40}
      - {series: 'kubelimbo_last_event_timestamp_seconds{cluster="west"}', values: 0+1x40}
    alert_rule_test:
      - alertname: KubelimboKafkaLagging
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, topic: audit}
            exp_annotations:
              summary: kubelimbo is 45k messages behind in the Kafka topic audit
              description: It is not catching up. Findings are late, and events are lost if the topic's retention overtakes it.
              runbook: docs/runbooks.md#kubelimbokafkalagging
      - {alertname: KubelimboStreamStalled, eval_time: 25m}
      - {alertname: KubelimboKafkaLagging, eval_time: 37m}

  - name: two clusters that are split between two processes are one alert
    interval: 1m
    input_series:
      - {series: 'kubelimbo_journal_writable{job="k", instance="a", cluster="east"}', values: 1x45}
      - {series: 'kubelimbo_kafka_split_clusters{job="k", instance="a", cluster="east"}', values: 1x35 0x10}
      - {series: 'kubelimbo_kafka_split_clusters{job="k", instance="b", cluster="east"}', values: 1x35 stale}
      - {series: 'kubelimbo_kafka_split_clusters{job="k", instance="b", cluster="west"}', values: 1x35 stale}
    alert_rule_test:
      - alertname: KubelimboKafkaClusterSplit
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: k}
            exp_annotations:
              summary: kubelimbo withholds the findings of 2 split clusters
              description: No one process gets all the Kafka messages of east, west.
              runbook: docs/runbooks.md#kubelimbokafkaclustersplit
      - {alertname: KubelimboNoEvents, eval_time: 35m}
      - {alertname: KubelimboKafkaClusterSplit, eval_time: 42m}

  - name: events are cut short or lost, the policy is thin, and a metric is at its cap
    interval: 1m
    input_series:
      - {series: 'kubelimbo_events_total{cluster="prod", source="webhook", outcome="malformed"}', values: 0+2x30 60x130}
      - {series: 'kubelimbo_listing_corrections_total{cluster="prod"}', values: 0x29 25x130}
      - {series: 'kubelimbo_blind_spots{cluster="prod"}', values: 2x70 0x90}
      - {series: 'kubelimbo_last_event_timestamp_seconds{cluster="prod"}', values: 0+60x160}
      - {series: 'kubelimbo_series_dropped{cluster="prod", metric="kubelimbo_quota"}', values: 120x20 stale}
    alert_rule_test:
      - alertname: KubelimboEventsDropped
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, source: webhook}
            exp_annotations:
              summary: kubelimbo drops audit events of prod that it cannot read
              description: It skipped about 60 from its webhook source in 30 minutes. A deletion whose end was among them may look stuck.
              runbook: docs/runbooks.md#kubelimboeventsdropped
      - alertname: KubelimboEventsLost
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: info, cluster: prod}
            exp_annotations:
              summary: Audit events of prod are lost before they reach kubelimbo
              description: Listing the cluster corrected about 25 objects in two hours.
              runbook: docs/runbooks.md#kubelimboeventslost
      - alertname: KubelimboBlindSpots
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: info, cluster: prod}
            exp_annotations:
              summary: kubelimbo has 2 blind spots in prod
              description: Some findings cannot be made. kubelimbo's page names each blind spot, and the rule or flag that ends it.
              runbook: docs/runbooks.md#kubelimboblindspots
      - alertname: KubelimboSeriesDropped
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, cluster: prod, metric: kubelimbo_quota}
            exp_annotations:
              summary: kubelimbo_quota has reached its cap on series for prod
              description: 120 samples are left out, so alerts and dashboards that use it are incomplete.
              runbook: docs/runbooks.md#kubelimboseriesdropped
      - {alertname: KubelimboEventsDropped, eval_time: 1h}
      - {alertname: KubelimboEventsLost, eval_time: 155m}
      - {alertname: KubelimboBlindSpots, eval_time: 77m}
      - {alertname: KubelimboSeriesDropped, eval_time: 27m}

  - name: a cluster that is set aside raises one alert, until it is restored
    interval: 1m
    input_series:
      - {series: 'kubelimbo_journal_writable{job="k", cluster="west"}', values: 1x60}
      - {series: 'kubelimbo_last_event_timestamp_seconds{job="k", cluster="west"}', values: 0+60x60}
      - {series: 'kubelimbo_journal_writable{job="k", cluster="east"}', values: 1x4 stale _x39 1x15}
      - {series: 'kubelimbo_last_event_timestamp_seconds{job="k", cluster="east"}', values: 0+60x4 stale _x39 2700+60x15}
      - {series: 'kubelimbo_set_aside{job="k", cluster="east"}', values: 0x4 1x39 0x15}
      - {series: 'kubelimbo_webhook_requests_total{cluster="east", code="503"}', values: _x5 0+10x39 stale}
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 1h
        exp_samples: [{value: 1}]
    alert_rule_test:
      - alertname: KubelimboClusterSetAside
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: east}
            exp_annotations:
              summary: kubelimbo cannot load the stored state of east
              description: That cluster is not watched, and its events are refused. kubelimbo's log names the file.
              runbook: docs/runbooks.md#kubelimboclustersetaside
      - {alertname: KubelimboClusterSetAside, eval_time: 50m}

  - name: a healthy install that may not list every custom resource raises nothing in a day
    interval: 1m
    input_series:
      - {series: 'kubelimbo_blind_spots{job="k", cluster="prod"}', values: 2x1440}
      - {series: 'kubelimbo_expected_blind_spots{job="k", cluster="prod"}', values: 2x1440}
      - {series: 'kubelimbo_journal_writable{job="k", cluster="prod"}', values: 1x1440}
      - {series: 'kubelimbo_last_event_timestamp_seconds{job="k", cluster="prod"}', values: 0+60x1440}
    alert_rule_test:
      - {alertname: KubelimboBlindSpots, eval_time: 24h}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[24h])", eval_time: 24h, exp_samples: []}
