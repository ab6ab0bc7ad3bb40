#!/usr/bin/env python3
"""The four dashboards. Run this to write their JSON, in this folder or in the one that is named."""

import json
import sys
from pathlib import Path

from panels import BYTE_KEYS, Json, dashboard, fixed, graph, link, override, page_link, red_from, stat, table, variable

CLUSTER = 'cluster="$cluster"'
NAMESPACE = f'{CLUSTER}, namespace=~"$namespace"'
BYTES, NOT_BYTES = f'resource=~"{BYTE_KEYS}"', f'resource!~"{BYTE_KEYS}"'
ROOTS = {"root_cause": "Cause", "root_resource": "Root's resource", "root_namespace": "Namespace", "root_name": "Root"}
QUOTAS = {"namespace": "Namespace", "resourcequota": "Quota"}

CLUSTERS = variable("cluster", "kubelimbo_last_event_timestamp_seconds")
NAMESPACES = variable(
    "namespace", f'{{__name__=~"kubelimbo_findings|kubelimbo_risks|kubelimbo_quota", {CLUSTER}}}', several=True
)
PAGE = variable("url", f"kubelimbo_page_info{{{CLUSTER}}}") | {"hide": 2}


def or_zero(expr: str) -> str:
    """No series means none only while kubelimbo has events. Otherwise it means unknown."""
    return f"{expr} or 0 * max(kubelimbo_last_event_timestamp_seconds{{{CLUSTER}}})"


def findings(matchers: str) -> str:
    """Once each, even while an old pod's series overlap a new one's."""
    return f"max by (cluster, kind, cause, namespace) (kubelimbo_findings{{{matchers}}})"


def rate(metric: str, by: str = "", matchers: str = CLUSTER) -> str:
    return f"sum{f' by ({by}) ' if by else ''}(rate({metric}{{{matchers}}}[$__rate_interval]))"


def increase(metric: str, by: str = "", matchers: str = CLUSTER, over: str = "$__range") -> str:
    return f"sum{f' by ({by}) ' if by else ''}(increase({metric}{{{matchers}}}[{over}]))"


def count_of(title: str, description: str, kind: str, width: int = 4) -> Json:
    matchers = f'{NAMESPACE}, kind="{kind}"'
    return stat(title, description, or_zero(f"sum({findings(matchers)})"), width=width)


def stream_age(width: int = 4) -> Json:
    description = "Time since the newest audit event. Findings stand still while the stream does."
    age = f"time() - max(kubelimbo_last_event_timestamp_seconds{{{CLUSTER}}})"
    return stat("Newest event", description, age, "s", bad_from=300, width=width)


def by_root(metric: str, labels: str = ", ".join(ROOTS)) -> str:
    return f'max by ({labels}) ({metric}{{{CLUSTER}, root_namespace=~"$namespace"}})'


def roots() -> Json:
    words = {"reason": "Why", "advice": "Next step", "command": "Command"}
    root = "root_resource, root_namespace, root_name"
    info = f"topk by ({root}) (1, kubelimbo_stuck_root_info{{{CLUSTER}}})"

    def with_words(metric: str) -> str:
        """Only the oldest roots have words, and the others are listed too."""
        each = by_root(metric)
        worded = f"{each} * on ({root}) group_left ({', '.join(words)}) {info} or on ({root}) {each}"
        return f'label_join({worded}, "link", "/", "root_resource", "root_namespace", "root_name")'

    columns = {
        "Oldest": (with_words("kubelimbo_stuck_deletion_age_seconds"), "s"),
        "Deletions held": (with_words("kubelimbo_stuck_deletions"), "short"),
    }
    description = "What to fix. The namespace variable picks the root's. The page has its chain and evidence."
    # The link has a column of its own, because a table has no Namespace column while no root has a namespace.
    to_page = page_link("On the page", "Its chain and evidence", "root=${__value.raw:percentencode}")
    labels = ROOTS | words | {"link": "On the page"}
    return table("Roots of stuck deletions", description, labels, columns, overrides=[to_page])


def amounts(title: str, description: str, metric: str, labels: dict[str, str], matchers: str = NAMESPACE) -> Json:
    bytes_, others = (f"max by ({', '.join(labels)}) ({metric}{{{matchers}, {keys}}})" for keys in (BYTES, NOT_BYTES))
    return table(title, description, labels, {"Cores or objects": (others, "short"), "Bytes": (bytes_, "bytes")})


def denials() -> Json:
    metric = "kubelimbo_quota_denials_total"
    queries = {
        "{{namespace}}: " + name: f"60 * {rate(metric, 'namespace', matchers)} > 0"
        for name, matchers in (
            ("quota really full", f'{NAMESPACE}, phantom="false"'),
            ("would have fitted but for a phantom", f'{NAMESPACE}, phantom="true"'),
        )
    }
    return graph("Requests refused by quotas", "A minute, by namespace.", queries, "reqpm", stacked=True)


def overview() -> Json:
    newest = "max by (cluster) (kubelimbo_last_event_timestamp_seconds)"
    clusters = {
        "Newest event": (f"time() - {newest}", "s"),
        "Blind spots": (f"max by (cluster) (kubelimbo_blind_spots) and {newest}", "short"),
        "Findings": (f"sum by (cluster) ({findings('')}) or 0 * {newest}", "short"),
    }
    panels = [
        count_of("Stuck deletions", "Objects that are still there after their deletion SLO.", "stuck_deletion"),
        count_of("Phantoms", "Quota or load balancers that are held for nothing.", "phantom_reservation", 3),
        count_of("Refusing quotas", "Quotas that refuse work that will not fit by itself.", "quota_refusal"),
        count_of("Overcommits", "Pools and quotas that are over their budget.", "overcommit", 3),
        count_of("Stale quotas", "Quotas and LimitRanges that were left beside a successor.", "stale_quota", 3),
        count_of("Forced finalizers", "Clean-ups that never ran, until they are dismissed.", "finalizer_bypassed"),
        stream_age(3),
        graph(
            "Open findings",
            "By cause, as docs/reference/causes.md defines them.",
            {"{{cause}}": f"sum by (cause) ({findings(NAMESPACE)})"},
            stacked=True,
        ),
        denials(),
        roots(),
        table(
            "Findings by namespace",
            "Those with no namespace are about cluster-scoped objects.",
            {"namespace": "Namespace", "kind": "Kind", "cause": "Cause"},
            {"Findings": (f"sum by (namespace, kind, cause) ({findings(NAMESPACE)})", "short")},
            width=14,
            overrides=[
                link(
                    "Namespace", "Its quotas", "kubelimbo-quotas", "${cluster:queryparam}&var-namespace=${__value.raw}"
                )
            ],
        ),
        table(
            "Every cluster",
            "The variables do not narrow this. Click a cluster to choose it.",
            {"cluster": "Cluster"},
            clusters,
            width=10,
            overrides=[
                link("Cluster", "Its overview", "kubelimbo-overview", "var-cluster=${__value.raw}"),
                red_from("Newest event", 900),
            ],
        ),
    ]
    description = "What is in limbo now, and what to fix."
    return dashboard("overview", "Overview", description, [CLUSTERS, NAMESPACES, PAGE], panels)


def pool_table(title: str, keys: str, unit: str) -> Json:
    labels = {"system": "System", "pool": "Pool", "resource": "Resource"}
    budget, reserved, phantom, used = (
        f'max by ({", ".join(labels)}) (kubelimbo_pool{{{CLUSTER}, type="{column}", {keys}}})'
        for column in ("budget", "reserved", "phantom", "used")
    )
    columns = {
        "Budget": (budget, unit),
        "Reserved": (reserved, unit),
        "Of which phantom": (phantom, unit),
        "Used": (used, unit),
        "Committed": (f"({reserved} + {used}) / ({budget} > 0)", "percentunit"),
    }
    chosen = "${cluster:queryparam}&var-pool=${__value.raw}&var-resource=${__data.fields.Resource}"
    looks = [
        red_from("Of which phantom", 1e-9),
        link("Pool", "Draw it", "kubelimbo-quotas", chosen),
    ]
    return table(
        title,
        "Committed is reserved and used, against the budget. A queue may borrow beyond it. Click a pool to draw it.",
        labels,
        columns,
        overrides=looks,
    )


def pool_graph() -> Json:
    budget, reserved, phantom, used = (
        f'max by (resource) (kubelimbo_pool{{{CLUSTER}, pool="$pool", resource="$resource", type="{column}"}})'
        for column in ("budget", "reserved", "phantom", "used")
    )
    queries = {
        "Really reserved {{resource}}": f"{reserved} - {phantom} or {reserved}",
        "Phantom {{resource}}": phantom,
        "Used {{resource}}": used,
        "Budget {{resource}}": budget,
    }
    line = {"custom.stacking": {"mode": "none"}, "custom.fillOpacity": 0, "custom.lineWidth": 2}
    looks = [fixed("super-light-blue"), fixed("purple"), fixed("blue"), fixed("red") | line]
    overrides = [override("byFrameRefID", query, look) for query, look in zip("ABCD", looks, strict=True)]
    description = "A stack above the red line is an overcommit, unless the pool may borrow or is the nodes."
    return graph("Pool $pool: $resource", description, queries, "amount", stacked=True, overrides=overrides)


def quota_table(title: str, keys: str, unit: str) -> Json:
    labels = QUOTAS | {"resource": "Resource"}
    hard, used, observed = (
        f'max by ({", ".join(labels)}) (kubelimbo_quota{{{NAMESPACE}, type="{column}", {keys}}})'
        for column in ("hard", "used", "observed")
    )
    columns = {
        "Hard": (hard, unit),
        "Charged": (used, unit),
        "In live objects": (observed, unit),
        "Full": (f"{used} / ({hard} > 0)", "percentunit"),
    }
    description = "Charged is the quota's status.used. An empty cell is unknown, not zero."
    return table(title, description, labels, columns, overrides=[red_from("Full", 1, orange_from=0.9)])


def refusals() -> list[Json]:
    labels = QUOTAS | {"cause": "Cause"}
    each = f"max by ({', '.join(labels)}) (kubelimbo_quota_refusals{{{NAMESPACE}}})"
    words = labels | {"refused": "Refused", "summary": "Why", "advice": "Next step", "command": "Command"}
    info = f"group by ({', '.join(words)}) (kubelimbo_quota_refusal_info{{{NAMESPACE}}})"
    to_page = [page_link("Namespace", "What fills its quotas", "namespace=${__value.raw}")]
    return [
        graph(
            "Refused workloads",
            "By namespace and cause. quota_full is a quota that does its job, and raises no alert.",
            {"{{namespace}} {{cause}}": f"sum by (namespace, cause) ({each})"},
            stacked=True,
        ),
        denials(),
        table(
            "Refusals",
            "Whom each quota is refusing now.",
            labels,
            {"Workloads and users": (each, "short")},
            overrides=to_page,
        ),
        table(
            "What to do about them",
            "The refusals that have lasted the grace, and will not pass by themselves.",
            words,
            {"Workloads and users": (f"{info} * on ({', '.join(labels)}) group_left () {each}", "short")},
            overrides=to_page,
        ),
    ]


def phantom_graph(title: str, keys: str, unit: str) -> Json:
    each = f"max by (cause, namespace, name, resource) (kubelimbo_phantom_reserved{{{NAMESPACE}, {keys}}})"
    description = "Quota that is charged for what does not exist, or for what does no work while others are refused."
    return graph(title, description, {"{{cause}} {{resource}}": f"sum by (cause, resource) ({each})"}, unit)


def quotas() -> Json:
    pools = variable("pool", f"kubelimbo_pool{{{CLUSTER}}}")
    resources = variable("resource", f'kubelimbo_pool{{{CLUSTER}, pool="$pool"}}')
    objects = {"cause": "Cause", "namespace": "Namespace", "name": "Name", "resource": "Resource"}
    panels = [
        *refusals(),
        quota_table("Quotas: cores and objects", NOT_BYTES, "short"),
        quota_table("Quotas: memory and storage", BYTES, "bytes"),
        amounts(
            "Idle holders",
            "The part of each quota that does no work. It is a finding only once it makes the quota refuse something.",
            "kubelimbo_quota",
            QUOTAS | {"resource": "Resource", "type": "State"},
            f'{NAMESPACE}, type=~"pending|finished|unused|terminating"',
        ),
        phantom_graph("Phantoms: cores and objects", NOT_BYTES, "short"),
        phantom_graph("Phantoms: memory and storage", BYTES, "bytes"),
        amounts("What holds phantom quota", "Each phantom finding's object.", "kubelimbo_phantom_reserved", objects),
        amounts("Over budget", "By how much each pool or quota is over.", "kubelimbo_overcommitted", objects),
        pool_table("Pools: cores and objects", NOT_BYTES, "short"),
        pool_table("Pools: memory and storage", BYTES, "bytes"),
        pool_graph() | {"gridPos": {"w": 24, "h": 9}},
    ]
    description = "Whom quotas refuse, how full they are and what holds them, and the pools above them."
    return dashboard("quotas", "Quotas and pools", description, [CLUSTERS, NAMESPACES, pools, resources, PAGE], panels)


def deletions() -> Json:
    decided, breaches = "kubelimbo_deletions_total", "kubelimbo_deletion_slo_breaches_total"
    stuck, ages = by_root("kubelimbo_stuck_deletions"), by_root("kubelimbo_stuck_deletion_age_seconds")
    buckets = "kubelimbo_deletion_duration_seconds_bucket"
    burn = {
        f"Over {window}": f"{increase(breaches, over=window)} / ({increase(decided, over=window)} > 0) / 0.01"
        for window in ("1h", "6h")
    }
    decided_by_resource = f"({increase(decided, 'resource')} > 0)"
    by_resource = {
        "Deletions": (f"round{decided_by_resource}", "short"),
        "99th percentile": (f"histogram_quantile(0.99, {increase(buckets, 'resource, le')}) >= 0", "s"),
        "Late": (f"{increase(breaches, 'resource')} / {decided_by_resource}", "percentunit"),
    }
    whole = "In the whole cluster, whatever the namespace variable."
    panels = [
        count_of("Stuck deletions", "Objects that are still there after their deletion SLO.", "stuck_deletion", 5),
        stat(
            "Unconfirmed",
            "Overdue deletions that may have ended while events were missing. kubelimbo's page lists them.",
            or_zero(f"sum(max by (namespace) (kubelimbo_unconfirmed_deletions{{{NAMESPACE}}}))"),
            width=5,
        ),
        stat("Roots", "How many objects someone must act on.", or_zero(f"count({stuck})"), width=4),
        stat("Oldest", "Time since the oldest one's deletionTimestamp.", or_zero(f"max({ages})"), "s", width=5),
        stat(
            "Late",
            f"The share of deletions in the time range that missed their SLO. The objective is under 1%. {whole}",
            f"{increase(breaches)} / ({increase(decided)} > 0)",
            "percentunit",
            bad_from=0.01,
            width=5,
        ),
        roots(),
        table(
            "Risks",
            "What a delete would run into. Nothing has been deleted yet. kubelimbo's page names the objects.",
            {"cause": "Cause", "namespace": "Namespace"},
            {"Risks": (f"max by (cause, namespace) (kubelimbo_risks{{{NAMESPACE}}})", "short")},
        ),
        graph(
            "Stuck deletions by cause",
            "The cause at the root. A deletion with two roots counts under both.",
            {"{{root_cause}}": f"sum by (root_cause) ({stuck})"},
            stacked=True,
        ),
        graph(
            "Oldest by cause",
            "Time since the deletionTimestamp.",
            {"{{root_cause}}": f"max by (root_cause) ({ages})"},
            "s",
        ),
        graph("SLO burn rate", f"At 1, exactly 1% of deletions are late. Alerts fire at 14.4 and at 6. {whole}", burn),
        graph(
            "Time to delete",
            f"From the request to the end, of those that ended. {whole}",
            {
                name: f"histogram_quantile({quantile}, {rate(buckets, 'le')})"
                for name, quantile in (("Median", 0.5), ("90th percentile", 0.9), ("99th percentile", 0.99))
            },
            "s",
        ),
        table(
            "Deletions by resource",
            f"Over the time range. {whole}",
            {"resource": "Resource"},
            by_resource,
            overrides=[red_from("Late", 0.01)],
        ),
    ]
    description = "Stuck deletions by root, their ages, risks, and the SLO."
    return dashboard("deletions", "Deletions", description, [CLUSTERS, NAMESPACES, PAGE], panels)


def pipeline() -> Json:
    def gauge(metric: str, by: str = "") -> str:
        return f"max{f' by ({by}) ' if by else ''}({metric}{{{CLUSTER}}})"

    delays = {
        "Newest event": f"time() - {gauge('kubelimbo_last_event_timestamp_seconds')}",
        "Findings": f"time() - {gauge('kubelimbo_judged_timestamp_seconds')}",
    }
    panels = [
        stream_age(),
        stat(
            "Blind spots", "What the stream cannot show. kubelimbo's page names them.", gauge("kubelimbo_blind_spots")
        ),
        stat(
            "Unreadable events",
            "Skipped in the time range. kubelimbo's log names the first few.",
            "round(" + increase("kubelimbo_events_total", matchers=f'{CLUSTER}, outcome="malformed"') + ")",
        ),
        stat(
            "Corrected by listing",
            "Objects in the time range that were other than the stream had left them, so events were lost.",
            f"round({increase('kubelimbo_listing_corrections_total')})",
        ),
        stat(
            "Journals failing",
            "While its journal cannot be written, kubelimbo takes no events.",
            f"sum(1 - kubelimbo_journal_writable{{{CLUSTER}}})",
        ),
        stat(
            "Series dropped",
            "Samples left out because a metric has reached its cap.",
            or_zero(f"sum({gauge('kubelimbo_series_dropped', 'metric')})"),
        ),
        graph(
            "Events",
            "A second, by source and outcome. Late ones came after the reorder window.",
            {"{{source}} {{outcome}}": rate("kubelimbo_events_total", "source, outcome")},
            "cps",
            stacked=True,
        ),
        graph("Delay", "Behind the wall clock. Findings trail the slowest source by the reorder window.", delays, "s"),
        graph(
            "Webhook requests",
            "By HTTP status. An API server drops a batch after a few refusals.",
            {"{{code}}": rate("kubelimbo_webhook_requests_total", "code")},
            "reqps",
            stacked=True,
        ),
        graph(
            "Lag of each source",
            "Behind the fastest, in event time. Findings wait for the slowest.",
            {"{{source}} {{name}}": gauge("kubelimbo_source_lag_seconds", "source, name")},
            "s",
        ),
        graph(
            "Kafka lag",
            "Messages not yet read, by partition.",
            {"{{topic}} {{partition}}": gauge("kubelimbo_kafka_lag_messages", "topic, partition")},
            width=18,
            stacked=True,
        ),
        graph(
            "Split between processes",
            "1 while the cluster's Kafka partitions are in several processes, which withholds its findings.",
            {"Split": gauge("kubelimbo_kafka_split_clusters")},
            "bool_yes_no",
            width=6,
        ),
    ]
    # Unlike the others, it also offers a cluster that has never had an event, or whose findings are withheld.
    clusters = variable("cluster", '{__name__=~"kubelimbo_blind_spots|kubelimbo_kafka_split_clusters"}')
    return dashboard("pipeline", "Pipeline", "Whether kubelimbo sees all that it should.", [clusters], panels)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for build in (overview, quotas, deletions, pipeline):
        (folder / f"{build.__name__}.json").write_text(json.dumps(build(), indent=2) + "\n")
