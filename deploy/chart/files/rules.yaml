# Prometheus rules for kubelimbo; see docs/runbooks.md. They need Prometheus 2.42 or later.
#
# Every expression drops the target's labels, and `keep_firing_for` outlasts a restart of kubelimbo, so that a new pod
# is not a new alert.
groups:
  - name: kubelimbo-deletions
    rules:
      # A series for each root. More than three of one cause and resource are one incident, and become one series.
      - record: kubelimbo:stuck_deletions:by_root
        expr: max by (cluster, root_cause, root_resource, root_namespace, root_name) (kubelimbo_stuck_deletions)
      # Fewer are one incident too if they belong to one workload. Their namespace then has one alert for them.
      - record: kubelimbo:stuck_deletions:by_workload_namespace
        expr: |
          sum by (cluster, root_cause, root_resource, root_namespace) (kubelimbo:stuck_deletions:by_root)
            and on (cluster, root_cause, root_resource, root_namespace)
          count by (cluster, root_cause, root_resource, root_namespace, workload) (
            kubelimbo:stuck_deletions:by_root
              * on (cluster, root_resource, root_namespace, root_name) group_left (workload)
            topk by (cluster, root_resource, root_namespace, root_name) (1, kubelimbo_stuck_root_info{workload!=""})
          ) > 1
            and on (cluster, root_cause, root_resource)
          count by (cluster, root_cause, root_resource) (kubelimbo:stuck_deletions:by_root) <= 3
      - record: kubelimbo:stuck_deletions:by_incident
        expr: |
          kubelimbo:stuck_deletions:by_root
            and on (cluster, root_cause, root_resource)
          count by (cluster, root_cause, root_resource) (kubelimbo:stuck_deletions:by_root) <= 3
            unless on (cluster, root_cause, root_resource, root_namespace) kubelimbo:stuck_deletions:by_workload_namespace
          or
          sum by (cluster, root_cause, root_resource) (kubelimbo:stuck_deletions:by_root)
            and
          count by (cluster, root_cause, root_resource) (kubelimbo:stuck_deletions:by_root) > 3

      # The namespace that someone must act in, where all the roots of an incident have the same one.
      - record: kubelimbo:stuck_roots:by_namespace
        expr: |
          count by (cluster, root_cause, root_resource, root_namespace) (kubelimbo:stuck_deletions:by_root)
            == on (cluster, root_cause, root_resource) group_left ()
          count by (cluster, root_cause, root_resource) (kubelimbo:stuck_deletions:by_root)

      - alert: KubelimboDeletionStuck
        expr: |
          label_replace(kubelimbo:stuck_deletions:by_incident{root_resource="namespaces"}, "namespace", "$1", "root_name", "(.+)")
          or
          label_replace(
            kubelimbo:stuck_deletions:by_incident{root_resource!="namespaces", root_name!=""}, "namespace", "$1", "root_namespace", "(.+)"
          )
          or
          sum without (root_namespace) (label_replace(
            (kubelimbo:stuck_roots:by_namespace{root_namespace!=""} * 0)
              + on (cluster, root_cause, root_resource) group_left () kubelimbo:stuck_deletions:by_incident{root_name=""},
            "namespace", "$1", "root_namespace", "(.+)"
          ))
          or
          sum without (root_namespace) (
            label_replace(kubelimbo:stuck_deletions:by_workload_namespace, "namespace", "$1", "root_namespace", "(.+)")
          )
          or on (cluster, root_cause, root_resource)
          kubelimbo:stuck_deletions:by_incident{root_name=""}
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ if not $labels.root_name }}Several {{ end }}{{ $labels.root_resource }}
            {{- with $labels.root_name }} {{ with $labels.root_namespace }}{{ . }}/{{ end }}{{ . }} holds{{ else }} hold{{ end }}
            up {{ $value }} deletion{{ if gt $value 1.0 }}s{{ end }} in {{ $labels.cluster }} ({{ $labels.root_cause }})
          # A name is put in a command only if a shell would read it as one word.
          description: >-
            {{ $roots := printf "kubelimbo_stuck_deletion_age_seconds{cluster=%q, root_cause=%q, root_resource=%q"
            $labels.cluster $labels.root_cause $labels.root_resource }}
            {{- if $labels.root_name }}{{ $roots = printf "%s, root_namespace=%q, root_name=%q"
            $roots $labels.root_namespace $labels.root_name }}
            {{- else if $labels.namespace }}{{ $roots = printf "%s, root_namespace=%q" $roots $labels.namespace }}{{ end }}
            {{- range printf "topk(1, %s})" $roots | query }}The oldest has waited {{ humanizeDuration .Value }}.
            {{- range printf "topk(1, kubelimbo_stuck_root_info{cluster=%q, root_resource=%q, root_namespace=%q, root_name=%q})"
            .Labels.cluster .Labels.root_resource .Labels.root_namespace .Labels.root_name | query }}
            {{- if not $labels.root_name }} Its root is {{ with .Labels.root_namespace }}{{ . }}/{{ end }}{{ .Labels.root_name }}
            {{- with .Labels.workload }}, of {{ . }}{{ end }}.{{ end }}
            {{- with .Labels.holds }} Held up: {{ . }}.{{ end }}
            {{- with .Labels.finalizers }} Finalizers: {{ . }}.{{ end }}
            {{- with .Labels.reason }}{{ "\n" }}Why: {{ . }}.{{ end }}
            {{- with .Labels.advice }}{{ "\n" }}Next: {{ . }}{{ end }}
            {{- with .Labels.command }}{{ "\n" }}{{ . }}{{ end }}{{ end }}
            {{- if match "^\\w[\\w.:-]*$" (print .Labels.root_resource .Labels.root_namespace .Labels.root_name) }}{{ "\n" -}}
            For the chain and the evidence, run: kubelimbo explain {{ .Labels.root_resource }}/{{ .Labels.root_name }}
            {{- with .Labels.root_namespace }} -n {{ . }}{{ end }} --cluster {{ .Labels.cluster }}
            {{- range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }} --server {{ .Labels.url }}{{ end }}
            {{- end }}{{ end }}
          page: >-
            {{ range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }}{{ .Labels.url }}{{ end -}}
            /?cluster={{ $labels.cluster }}
            {{- if $labels.root_name }}&root={{ urlquery $labels.root_resource }}/{{ urlquery $labels.root_namespace }}/{{ urlquery $labels.root_name }}
            {{- else }}&state=open&q={{ $labels.root_cause }}{{ end }}
          runbook: docs/runbooks.md#kubelimbodeletionstuck

      # One gap leaves many, so there is one alert for each cluster.
      - alert: KubelimboDeletionUnconfirmed
        expr: sum by (cluster) (max by (cluster, namespace) (kubelimbo_unconfirmed_deletions)) > 0
        for: 30m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} overdue deletion{{ if gt $value 1.0 }}s{{ end }} in {{ $labels.cluster }} may be stuck"
          description: >-
            Events were missing for a while, so kubelimbo cannot tell whether each has ended. Its page gives the command
            that settles it.
          runbook: docs/runbooks.md#kubelimbodeletionunconfirmed

      # The objective is that 99% of deletions finish within their SLO, so the budget is the 0.01 below.
      - record: kubelimbo:deletion_slo_breaches:ratio_rate5m
        expr: |
          sum by (cluster) (rate(kubelimbo_deletion_slo_breaches_total[5m]))
            / sum by (cluster) (rate(kubelimbo_deletions_total[5m]))
      - record: kubelimbo:deletion_slo_breaches:ratio_rate30m
        expr: |
          sum by (cluster) (rate(kubelimbo_deletion_slo_breaches_total[30m]))
            / sum by (cluster) (rate(kubelimbo_deletions_total[30m]))
      - record: kubelimbo:deletion_slo_breaches:ratio_rate1h
        expr: |
          sum by (cluster) (rate(kubelimbo_deletion_slo_breaches_total[1h]))
            / sum by (cluster) (rate(kubelimbo_deletions_total[1h]))
      - record: kubelimbo:deletion_slo_breaches:ratio_rate6h
        expr: |
          sum by (cluster) (rate(kubelimbo_deletion_slo_breaches_total[6h]))
            / sum by (cluster) (rate(kubelimbo_deletions_total[6h]))

      # Each `for` is longer than its short window. One burst is one incident, which KubelimboDeletionStuck reports.
      - alert: KubelimboDeletionSLOFastBurn
        expr: |
          kubelimbo:deletion_slo_breaches:ratio_rate1h > 14.4 * 0.01
            and kubelimbo:deletion_slo_breaches:ratio_rate5m > 14.4 * 0.01
            and on (cluster) sum by (cluster) (increase(kubelimbo_deletion_slo_breaches_total[1h])) >= 10
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: Deletions in {{ $labels.cluster }} keep missing their SLO
          description: "{{ humanizePercentage $value }} missed it in the last hour, and more are missing it now."
          runbook: docs/runbooks.md#kubelimbodeletionslofastburn

      - alert: KubelimboDeletionSLOSlowBurn
        expr: |
          (
            kubelimbo:deletion_slo_breaches:ratio_rate6h > 6 * 0.01
              and kubelimbo:deletion_slo_breaches:ratio_rate30m > 6 * 0.01
              and on (cluster) sum by (cluster) (increase(kubelimbo_deletion_slo_breaches_total[6h])) >= 10
          )
          unless on (cluster) ALERTS{alertname="KubelimboDeletionSLOFastBurn", alertstate="firing"}
        for: 1h
        keep_firing_for: 5m
        labels: {severity: info}
        annotations:
          summary: Deletions in {{ $labels.cluster }} have been missing their SLO for hours
          description: "{{ humanizePercentage $value }} missed it in the last six hours."
          runbook: docs/runbooks.md#kubelimbodeletionsloslowburn

  - name: kubelimbo-findings
    rules:
      # A series for each namespace. A cause that shows in more than three is one incident, and becomes one series.
      - record: kubelimbo:findings:by_namespace
        expr: max by (cluster, kind, cause, namespace) (kubelimbo_findings{kind!="stuck_deletion"})
      - record: kubelimbo:findings:by_incident
        expr: |
          kubelimbo:findings:by_namespace
            and on (cluster, kind, cause)
          count by (cluster, kind, cause) (kubelimbo:findings:by_namespace) <= 3
          or
          sum by (cluster, kind, cause) (kubelimbo:findings:by_namespace)
            and
          count by (cluster, kind, cause) (kubelimbo:findings:by_namespace) > 3

      # A controller that is refused backs off for up to 1,000 s, so a shorter window would flap.
      # The counter also has what a tenant's idle holders refuse. A quota with those counts only if a wrong charge refuses too.
      - record: kubelimbo:phantom_denials:increase20m
        expr: |
          (sum by (cluster, namespace, resourcequota) (increase(kubelimbo_quota_denials_total{phantom="true"}[20m])) > 0)
            * on (cluster, namespace, resourcequota) group_right ()
          group by (cluster, cause, namespace, resourcequota) (
            label_replace(kubelimbo_phantom_reserved{cause!~"held_by_pending|held_by_finished|unused_claims"}, "resourcequota", "$1", "name", "(.+)")
          )
          unless on (cluster, namespace, resourcequota) (
            label_replace(
              last_over_time(kubelimbo_phantom_reserved{cause=~"held_by_pending|held_by_finished|unused_claims"}[20m]), "resourcequota", "$1", "name", "(.+)"
            )
              unless on (cluster, namespace, resourcequota) kubelimbo_quota_refusals{cause=~"usage_drift|held_by_terminating"}
          )

      # The counter misses what was refused before the finding opened, and the next try may be 17 minutes away.
      - record: kubelimbo:phantom_denials:by_quota
        expr: |
          max by (cluster, cause, namespace, resourcequota) (
            label_replace(kubelimbo_phantom_denied_requests, "resourcequota", "$1", "name", "(.+)")
          )
            and on (cluster, cause, namespace, resourcequota)
          (kubelimbo:phantom_denials:increase20m or kubelimbo_quota_refusals{cause=~"usage_drift|held_by_terminating"})
          or
          kubelimbo:phantom_denials:increase20m

      # The quota controller recounts every five minutes. What one more recount has not cured needs a person.
      - alert: KubelimboPhantomDenyingRequests
        expr: |
          count by (cluster, cause, namespace) (kubelimbo:phantom_denials:by_quota)
            == on (cluster, cause) group_left () count by (cluster, cause) (kubelimbo:phantom_denials:by_quota)
          or on (cluster, cause)
          count by (cluster, cause) (kubelimbo:phantom_denials:by_quota)
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $value }} quota{{ if gt $value 1.0 }}s{{ end }} in {{ $labels.cluster }} refusing requests that would fit
            but for a phantom: {{ $labels.cause }}
          description: >-
            {{ $quotas := printf "kubelimbo:phantom_denials:by_quota{cluster=%q, cause=%q}" $labels.cluster $labels.cause }}
            {{- range printf "sort_desc(topk(5, %s))" $quotas | query }}{{ .Labels.namespace }}/{{ .Labels.resourcequota }}
            has refused {{ printf "%.0f" .Value }}. {{ end }}
            {{- range printf "topk(1, %s)" $quotas | query }}
            {{- if match "^[\\w.-]*$" (print .Labels.namespace .Labels.resourcequota) }}For the cause and the next step, run:
            kubelimbo explain {{ if eq .Labels.cause "unrendered_child" }}helmrelease{{ else }}quota{{ end }}/{{ .Labels.resourcequota }}
            -n {{ .Labels.namespace }} --cluster {{ .Labels.cluster }}
            {{- range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }} --server {{ .Labels.url }}{{ end }}
            {{- end }}{{ end }}
          page: >-
            {{ range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }}{{ .Labels.url }}{{ end -}}
            /?cluster={{ $labels.cluster }}&state=open&q={{ $labels.cause }}{{ with $labels.namespace }}&namespace={{ urlquery . }}{{ end }}
          runbook: docs/runbooks.md#kubelimbophantomdenyingrequests

      # Each tenant has its own to fix, so these are never folded into one incident.
      - alert: KubelimboWorkloadRefused
        expr: |
          kubelimbo:findings:by_namespace{kind="quota_refusal", cause!="no_room_in_pool"}
          or
          kubelimbo:findings:by_namespace{cause=~"held_by_pending|held_by_finished|unused_claims"}
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            A quota in {{ $labels.cluster }}, namespace {{ $labels.namespace }}, refuses
            {{ range printf "topk(1, kubelimbo_quota_refusal_info{cluster=%q, namespace=%q, cause=%q})"
            $labels.cluster $labels.namespace $labels.cause | query }}{{ or .Labels.refused "work" }}{{ else }}work{{ end -}}
            : {{ $labels.cause }}
          description: >-
            {{ range printf "topk(3, topk by (resourcequota) (1, kubelimbo_quota_refusal_info{cluster=%q, namespace=%q, cause=%q}))"
            $labels.cluster $labels.namespace $labels.cause | query | sortByLabel "resourcequota" }}
            {{- with .Labels.summary }}{{ . }}{{ "\n" }}{{ end }}
            {{- with .Labels.advice }}Next: {{ . }}{{ "\n" }}{{ end }}
            {{- with .Labels.command }}{{ . }}{{ "\n" }}{{ end }}{{ end -}}
            For every quota there and what holds it, run: kubelimbo explain
            namespace/{{ if match "^[\\w.-]+$" $labels.namespace }}{{ $labels.namespace }}{{ else }}NAME{{ end }} --cluster {{ $labels.cluster }}
            {{- range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }} --server {{ .Labels.url }}{{ end }}
          page: >-
            {{ range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }}{{ .Labels.url }}{{ end -}}
            /?cluster={{ $labels.cluster }}&state=open&namespace={{ urlquery $labels.namespace }}
          runbook: docs/runbooks.md#kubelimboworkloadrefused

      # Only whoever owns the pool can fix this, so it has no namespace that would route it to a tenant.
      - alert: KubelimboPoolHasNoRoom
        expr: sum by (cluster, kind, cause) (kubelimbo:findings:by_namespace{cause="no_room_in_pool"})
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: A full pool has cut {{ $value }} quota{{ if gt $value 1.0 }}s{{ end }} in {{ $labels.cluster }}, and work is refused
          description: >-
            {{ range printf "topk(3, topk by (namespace, resourcequota) (1, kubelimbo_quota_refusal_info{cluster=%q, cause=%q}))"
            $labels.cluster $labels.cause | query | sortByLabel "namespace" }}
            {{- with .Labels.summary }}{{ . }}{{ "\n" }}{{ end }}
            {{- with .Labels.advice }}Next: {{ . }}{{ "\n" }}{{ end }}
            {{- with .Labels.command }}{{ . }}{{ "\n" }}{{ end }}{{ end -}}
            For all of them, run: kubelimbo quotas --cluster {{ $labels.cluster }}
            {{- range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }} --server {{ .Labels.url }}{{ end }}
          page: >-
            {{ range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }}{{ .Labels.url }}{{ end -}}
            /?cluster={{ $labels.cluster }}&state=open&q={{ $labels.cause }}
          runbook: docs/runbooks.md#kubelimbopoolhasnoroom

      # What stuck deletions hold is reported once, at their root. What a tenant's idle holders take is reported above.
      - alert: KubelimboPhantomReservation
        expr: |
          kubelimbo:findings:by_incident{
            kind="phantom_reservation",
            cause!~"held_by_terminating|leaked_load_balancer|held_by_pending|held_by_finished|unused_claims"
          }
            unless on (cluster, cause) kubelimbo:phantom_denials:by_quota
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value }} phantom reservation{{ if gt $value 1.0 }}s{{ end }} in {{ $labels.cluster }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}: {{ $labels.cause }}
          description: >-
            Quota is taken by something that does not use it. The largest:
            {{- range $index, $it := printf "sort_desc(topk(5, max by (namespace, name, resource)
            (kubelimbo_phantom_reserved{cluster=%q, cause=%q, namespace=~%q})))"
            $labels.cluster $labels.cause (or $labels.namespace ".*") | query }}{{ if $index }},{{ end }}
            {{ with .Labels.namespace }}{{ . }}/{{ end }}{{ .Labels.name }} {{ .Labels.resource }}=
            {{- if match "(memory|storage)$|hugepages-" .Labels.resource }}{{ humanize1024 .Value }}
            {{- else }}{{ humanize .Value }}{{ end }}{{ end }}.
          page: >-
            {{ range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }}{{ .Labels.url }}{{ end -}}
            /?cluster={{ $labels.cluster }}&state=open&q={{ $labels.cause }}{{ with $labels.namespace }}&namespace={{ urlquery . }}{{ end }}
          runbook: docs/runbooks.md#kubelimbophantomreservation

      - alert: KubelimboOvercommit
        expr: kubelimbo:findings:by_incident{kind="overcommit"}
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value }} {{ if gt $value 1.0 }}pools or quotas{{ else }}pool or quota{{ end }} over budget in
            {{ $labels.cluster }}{{ with $labels.namespace }}, namespace {{ . }}{{ end }}: {{ $labels.cause }}
          description: >-
            More is promised or used than the budget has. The largest excess:
            {{- range $index, $it := printf "sort_desc(topk(5, max by (namespace, name, resource)
            (kubelimbo_overcommitted{cluster=%q, cause=%q, namespace=~%q})))"
            $labels.cluster $labels.cause (or $labels.namespace ".*") | query }}{{ if $index }},{{ end }}
            {{ with .Labels.namespace }}{{ . }}/{{ end }}{{ .Labels.name }} {{ .Labels.resource }}=
            {{- if match "(memory|storage)$|hugepages-" .Labels.resource }}{{ humanize1024 .Value }}
            {{- else }}{{ humanize .Value }}{{ end }}{{ end }}.
          page: >-
            {{ range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }}{{ .Labels.url }}{{ end -}}
            /?cluster={{ $labels.cluster }}&state=open&q={{ $labels.cause }}{{ with $labels.namespace }}&namespace={{ urlquery . }}{{ end }}
          runbook: docs/runbooks.md#kubelimboovercommit

      - alert: KubelimboLoadBalancerLeaked
        expr: kubelimbo:findings:by_incident{cause="leaked_load_balancer"}
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value }} cloud load balancer{{ if gt $value 1.0 }}s{{ end }} leaked in {{ $labels.cluster }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
          description: >-
            Each is billed until someone deletes it. Their Services include
            {{- range $index, $it := printf "topk(5, max by (namespace, name)
            (kubelimbo_phantom_reserved{cluster=%q, cause=%q, namespace=~%q}))"
            $labels.cluster $labels.cause (or $labels.namespace ".*") | query | sortByLabel "name" }}{{ if $index }},{{ end }}
            {{ .Labels.namespace }}/{{ .Labels.name }}{{ end }}.
          page: >-
            {{ range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }}{{ .Labels.url }}{{ end -}}
            /?cluster={{ $labels.cluster }}&state=open&q={{ $labels.cause }}{{ with $labels.namespace }}&namespace={{ urlquery . }}{{ end }}
          runbook: docs/runbooks.md#kubelimboloadbalancerleaked

      - alert: KubelimboStaleQuota
        expr: kubelimbo:findings:by_incident{kind="stale_quota"}
        for: 15m
        keep_firing_for: 5m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $value }} stale quota{{ if gt $value 1.0 }}s{{ end }} in {{ $labels.cluster }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
          description: A ResourceQuota or LimitRange was left beside its successor, and the stricter of the two binds.
          page: >-
            {{ range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }}{{ .Labels.url }}{{ end -}}
            /?cluster={{ $labels.cluster }}&state=open&q={{ $labels.cause }}{{ with $labels.namespace }}&namespace={{ urlquery . }}{{ end }}
          runbook: docs/runbooks.md#kubelimbostalequota

      - alert: KubelimboFinalizerBypassed
        expr: kubelimbo:findings:by_incident{kind="finalizer_bypassed"}
        for: 5m
        keep_firing_for: 5m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $value }} deletion{{ if gt $value 1.0 }}s{{ end }} forced in {{ $labels.cluster }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}: {{ $labels.cause }}
          description: A finalizer was forced off, so its clean-up never ran. kubelimbo's page says by whom, and what may be left.
          page: >-
            {{ range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }}{{ .Labels.url }}{{ end -}}
            /?cluster={{ $labels.cluster }}&state=open&q={{ $labels.cause }}{{ with $labels.namespace }}&namespace={{ urlquery . }}{{ end }}
          runbook: docs/runbooks.md#kubelimbofinalizerbypassed

      # Nothing has been deleted yet, so there is one alert for each cause, and an upgrade has time to finish.
      - alert: KubelimboDeletionRisk
        expr: sum by (cluster, cause) (max by (cluster, cause, namespace) (kubelimbo_risks)) > 0
        for: 1h
        keep_firing_for: 5m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $value }} risk{{ if gt $value 1.0 }}s{{ end }} that a delete in {{ $labels.cluster }} would hang or leak:
            {{ $labels.cause }}
          description: kubelimbo's page names the objects, and what to repair before anyone deletes them.
          page: >-
            {{ range printf "topk(1, kubelimbo_page_info{cluster=%q})" $labels.cluster | query }}{{ .Labels.url }}{{ end -}}
            /?cluster={{ $labels.cluster }}&q={{ $labels.cause }}
          runbook: docs/runbooks.md#kubelimbodeletionrisk

  # A fault early in the pipeline causes those after it, so each rule gives way to the ones that explain it.
  - name: kubelimbo-pipeline
    rules:
      # Every cluster always has this metric, so the rule needs no job's name.
      - alert: KubelimboDown
        expr: |
          absent(kubelimbo_journal_writable)
          or
          group by (cluster) (last_over_time(kubelimbo_last_event_timestamp_seconds[6h]))
            unless on (cluster) kubelimbo_journal_writable
            unless on (cluster) kubelimbo_set_aside == 1
            and on () kubelimbo_journal_writable
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: kubelimbo is down{{ with $labels.cluster }} for {{ . }}{{ end }}
          description: Prometheus has had no metrics from it for 10 minutes, so no other kubelimbo alert can fire.
          runbook: docs/runbooks.md#kubelimbodown

      - alert: KubelimboClusterSetAside
        expr: max by (cluster) (kubelimbo_set_aside) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: kubelimbo cannot load the stored state of {{ $labels.cluster }}
          description: That cluster is not watched, and its events are refused. kubelimbo's log names the file.
          runbook: docs/runbooks.md#kubelimboclustersetaside

      # By job, since a server's clusters share its disk.
      - alert: KubelimboJournalUnwritable
        expr: count by (job) (min by (job, cluster) (kubelimbo_journal_writable) == 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: kubelimbo cannot write the journal of {{ $value }} cluster{{ if gt $value 1.0 }}s{{ end }}
          description: It takes no events until it can, and an API server soon drops what is refused. The disk may be full.
          runbook: docs/runbooks.md#kubelimbojournalunwritable

      - record: kubelimbo:webhook_refusals:ratio_rate10m
        expr: |
          sum by (cluster) (rate(kubelimbo_webhook_requests_total{code!="200"}[10m]))
            / sum by (cluster) (rate(kubelimbo_webhook_requests_total[10m]))
      - alert: KubelimboBatchesRefused
        expr: |
          kubelimbo:webhook_refusals:ratio_rate10m > 0.1
            unless on (cluster) min_over_time(kubelimbo_journal_writable[10m]) == 0
            unless on (cluster) max_over_time(kubelimbo_set_aside[10m]) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: kubelimbo refuses {{ humanizePercentage $value }} of the audit batches for {{ $labels.cluster }}
          description: >-
            An API server drops a batch after a few tries.
            {{- range printf "topk(1, sum by (code) (rate(kubelimbo_webhook_requests_total{cluster=%q, code!='200'}[10m])))"
            $labels.cluster | query }} Most get HTTP status {{ .Labels.code }}.{{ end }}
          runbook: docs/runbooks.md#kubelimbobatchesrefused

      # By job, because a server's own --cluster rightly stays empty when every event names another.
      - alert: KubelimboNoEvents
        expr: |
          group by (cluster) (
            kubelimbo_journal_writable == 1
              unless on (job) kubelimbo_last_event_timestamp_seconds
              unless on (job) kubelimbo_kafka_split_clusters == 1
          )
            unless on (cluster) kubelimbo:webhook_refusals:ratio_rate10m > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: kubelimbo has never heard from {{ $labels.cluster }}
          description: It is running, but it has had no audit event and cannot watch the cluster, so it can find nothing.
          runbook: docs/runbooks.md#kubelimbonoevents

      - alert: KubelimboStreamStalled
        expr: |
          time() - max by (cluster) (kubelimbo_last_event_timestamp_seconds) > 15 * 60
            unless on (cluster) kubelimbo_journal_writable == 0
            unless on (cluster) kubelimbo:webhook_refusals:ratio_rate10m > 0.1
            unless on (cluster) sum by (cluster) (kubelimbo_kafka_lag_messages) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The audit stream or the watch of {{ $labels.cluster }} has stalled
          description: Nothing has been heard for {{ humanizeDuration $value }}. No finding opens or resolves until that ends.
          runbook: docs/runbooks.md#kubelimbostreamstalled

      - alert: KubelimboSourceLagging
        expr: |
          max by (cluster) (kubelimbo_source_lag_seconds) > 10 * 60
            unless on (cluster) sum by (cluster) (kubelimbo_kafka_lag_messages) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A source of {{ $labels.cluster }} is {{ humanizeDuration $value }} behind the others
          description: >-
            {{ range printf "topk(1, kubelimbo_source_lag_seconds{cluster=%q})" $labels.cluster | query -}}
            Findings wait for the {{ .Labels.source }} source {{ .Labels.name }}.{{ end }}
          runbook: docs/runbooks.md#kubelimbosourcelagging

      # By topic, since clusters share partitions. A backlog that shrinks is a consumer catching up.
      - record: kubelimbo:kafka_lag_messages:by_topic
        expr: sum by (job, topic) (max by (job, topic, partition) (kubelimbo_kafka_lag_messages))
      - alert: KubelimboKafkaLagging
        expr: |
          kubelimbo:kafka_lag_messages:by_topic > 10000
            unless deriv(kubelimbo:kafka_lag_messages:by_topic[10m]) < 0
            unless on (job) kubelimbo_journal_writable == 0
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: kubelimbo is {{ humanize $value }} messages behind in the Kafka topic {{ $labels.topic }}
          description: It is not catching up. Findings are late, and events are lost if the topic's retention overtakes it.
          runbook: docs/runbooks.md#kubelimbokafkalagging

      - alert: KubelimboKafkaClusterSplit
        expr: count by (job) (max by (job, cluster) (kubelimbo_kafka_split_clusters) == 1)
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: kubelimbo withholds the findings of {{ $value }} split cluster{{ if gt $value 1.0 }}s{{ end }}
          description: >-
            No one process gets all the Kafka messages of
            {{- range $index, $it := printf "topk(5, group by (cluster) (kubelimbo_kafka_split_clusters{job=%q} == 1))"
            $labels.job | query | sortByLabel "cluster" }}{{ if $index }},{{ end }} {{ .Labels.cluster }}{{ end }}.
          runbook: docs/runbooks.md#kubelimbokafkaclustersplit

      - alert: KubelimboEventsDropped
        expr: sum by (cluster, source) (increase(kubelimbo_events_total{outcome="malformed"}[30m])) >= 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: kubelimbo drops audit events of {{ $labels.cluster }} that it cannot read
          description: >-
            It skipped about {{ printf "%.0f" $value }} from its {{ $labels.source }} source in 30 minutes. A deletion whose
            end was among them may look stuck.
          runbook: docs/runbooks.md#kubelimboeventsdropped

      - alert: KubelimboEventsLost
        expr: sum by (cluster) (increase(kubelimbo_listing_corrections_total[2h])) >= 10
        for: 5m
        labels: {severity: info}
        annotations:
          summary: Audit events of {{ $labels.cluster }} are lost before they reach kubelimbo
          description: Listing the cluster corrected about {{ printf "%.0f" $value }} objects in two hours.
          runbook: docs/runbooks.md#kubelimboeventslost

      # A sound stream has some too, such as custom resources that it may not list. Those are left to the page.
      - alert: KubelimboBlindSpots
        expr: |
          (
            max by (cluster) (kubelimbo_blind_spots) - max by (cluster) (kubelimbo_expected_blind_spots)
              or max by (cluster) (kubelimbo_blind_spots)
          ) > 0
            and on (cluster) kubelimbo_last_event_timestamp_seconds
        for: 1h
        keep_firing_for: 5m
        labels: {severity: info}
        annotations:
          summary: kubelimbo has {{ $value }} blind spot{{ if gt $value 1.0 }}s{{ end }} in {{ $labels.cluster }}
          description: Some findings cannot be made. kubelimbo's page names each blind spot, and the rule or flag that ends it.
          runbook: docs/runbooks.md#kubelimboblindspots

      - alert: KubelimboSeriesDropped
        expr: max by (cluster, metric) (kubelimbo_series_dropped) > 0
        for: 15m
        keep_firing_for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.metric }} has reached its cap on series for {{ $labels.cluster }}"
          description: "{{ $value }} samples are left out, so alerts and dashboards that use it are incomplete."
          runbook: docs/runbooks.md#kubelimboseriesdropped
