//! Every metric. Names and labels are a promise to alerts and dashboards.

use prometheus::proto::MetricType;

use super::Metric;

macro_rules! declare {
    ($($constant:ident: $kind:ident $name:literal [$($label:literal),*] $help:literal;)*) => {
        $(pub const $constant: Metric = Metric { name: $name, kind: MetricType::$kind, labels: &[$($label),*], help: $help };)*
        pub const ALL: &[Metric] = &[$($constant),*];
    };
}

declare! {
    FINDINGS: GAUGE "kubelimbo_findings" ["kind", "cause", "namespace"]
        "Open findings.";
    RISKS: GAUGE "kubelimbo_risks" ["cause", "namespace"]
        "What would hold up or spoil the deletion of objects that nobody has deleted yet.";
    PHANTOM_RESERVED: GAUGE "kubelimbo_phantom_reserved" ["cause", "namespace", "name", "resource"]
        "Quota that is charged for what does not exist, in base units.";
    PHANTOM_DENIED: GAUGE "kubelimbo_phantom_denied_requests" ["cause", "namespace", "name"]
        "Requests that an open phantom has refused, with those from before it became a finding.";
    OVERCOMMITTED: GAUGE "kubelimbo_overcommitted" ["cause", "namespace", "name", "resource"]
        "How far a pool or a quota is over its budget, in base units.";
    STUCK: GAUGE "kubelimbo_stuck_deletions" ["root_cause", "root_resource", "root_namespace", "root_name"]
        "Stuck deletions, by the object that someone must act on.";
    STUCK_AGE: GAUGE "kubelimbo_stuck_deletion_age_seconds" ["root_cause", "root_resource", "root_namespace", "root_name"]
        "Time since the deletionTimestamp of the oldest deletion that this root holds.";
    ROOT_INFO: GAUGE "kubelimbo_stuck_root_info"
        ["root_resource", "root_namespace", "root_name", "workload", "finalizers", "holds", "reason", "advice", "command"]
        "1 for each of the oldest roots of stuck deletions, with the words that an alert quotes.";
    UNCONFIRMED: GAUGE "kubelimbo_unconfirmed_deletions" ["namespace"]
        "Overdue deletions that may have ended while events were missing.";
    DELETION_DURATION: HISTOGRAM "kubelimbo_deletion_duration_seconds" ["resource"]
        "Time from the request to the end of each finished deletion.";
    DELETIONS: COUNTER "kubelimbo_deletions_total" ["resource"]
        "Deletions that have either finished within their SLO or breached it.";
    BREACHES: COUNTER "kubelimbo_deletion_slo_breaches_total" ["resource"]
        "Deletions that have passed their SLO, counted at that moment.";
    QUOTA: GAUGE "kubelimbo_quota" ["namespace", "resourcequota", "resource", "type"]
        "A ResourceQuota's hard and used, the usage observed in live objects, and its idle parts, in base units.";
    REFUSALS: GAUGE "kubelimbo_quota_refusals" ["namespace", "resourcequota", "cause"]
        "Workloads and users that a quota is refusing.";
    REFUSAL_INFO: GAUGE "kubelimbo_quota_refusal_info"
        ["namespace", "resourcequota", "cause", "refused", "summary", "advice", "command"]
        "1 for each of the oldest findings that a refusal has opened, with the words that an alert quotes.";
    POOL: GAUGE "kubelimbo_pool" ["system", "pool", "resource", "type"]
        "A pool's budget, reserved, phantom and used, in base units.";
    DENIALS: COUNTER "kubelimbo_quota_denials_total" ["namespace", "resourcequota", "phantom"]
        "Requests that a quota refused, and whether they would have fitted but for a phantom.";
    EVENTS: COUNTER "kubelimbo_events_total" ["source", "outcome"]
        "Audit events received: accepted, late, duplicate or malformed.";
    LAST_EVENT: GAUGE "kubelimbo_last_event_timestamp_seconds" []
        "The time of the newest audit event, or of the last moment at which the watch was current.";
    JUDGED: GAUGE "kubelimbo_judged_timestamp_seconds" []
        "The event time that findings are as of.";
    SOURCE_LAG: GAUGE "kubelimbo_source_lag_seconds" ["source", "name"]
        "How far a sender or a file is behind the fastest, in event time.";
    BLIND_SPOTS: GAUGE "kubelimbo_blind_spots" []
        "Things that the stream cannot show. The report names them.";
    EXPECTED_BLIND_SPOTS: GAUGE "kubelimbo_expected_blind_spots" []
        "Those of the blind spots that are no sign of a fault.";
    PAGE_INFO: GAUGE "kubelimbo_page_info" ["url"]
        "1, with the address at which people reach this server.";
    CORRECTIONS: COUNTER "kubelimbo_listing_corrections_total" []
        "Objects that a relisting found to be other than the audit stream had left them.";
    WEBHOOK_REQUESTS: COUNTER "kubelimbo_webhook_requests_total" ["code"]
        "Requests to the webhook since this process started, by HTTP status.";
    JOURNAL_WRITABLE: GAUGE "kubelimbo_journal_writable" []
        "1 unless the last write to the journal failed.";
    SET_ASIDE: GAUGE "kubelimbo_set_aside" []
        "1 if the cluster's stored state could not be loaded, so that it is not watched.";
    KAFKA_LAG: GAUGE "kubelimbo_kafka_lag_messages" ["topic", "partition"]
        "Messages yet to be read, in a partition that has this cluster's events.";
    KAFKA_SPLIT: GAUGE "kubelimbo_kafka_split_clusters" []
        "1 while the cluster's events are not all with one process, so that its findings are withheld.";
    SERIES_DROPPED: GAUGE "kubelimbo_series_dropped" ["metric"]
        "Samples left out because a metric has reached its cap on series.";
}
