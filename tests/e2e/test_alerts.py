"""The rules: under promtool, and in a real Prometheus that watches the fixtures."""

import re
import shlex
from datetime import datetime
from pathlib import Path

import pytest
import yaml

from monitored import Monitored, worst_moment
from support import BINARY, FIXTURES, REFUSALS, ROOT, RULES, Json, rules, run

ALERTS = {rule["alert"]: rule for rule in rules() if "alert" in rule}
UNIT_TESTS = sorted(ROOT.glob("alerts/tests/*.yaml"))
DENYING = "KubelimboPhantomDenyingRequests"
REFUSED = "KubelimboWorkloadRefused"
BY_KIND = {
    "stuck_deletion": "KubelimboDeletionStuck",
    "phantom_reservation": "KubelimboPhantomReservation",
    "overcommit": "KubelimboOvercommit",
    "stale_quota": "KubelimboStaleQuota",
    "finalizer_bypassed": "KubelimboFinalizerBypassed",
}
BY_CAUSE = {"leaked_load_balancer": "KubelimboLoadBalancerLeaked", "held_by_terminating": "KubelimboDeletionStuck"}


def test_promtool_accepts_them() -> None:
    run("promtool", "check", "rules", "--lint-fatal", RULES)


@pytest.mark.parametrize("file", UNIT_TESTS, ids=lambda file: file.stem)
def test_promtool_tests(file: Path) -> None:
    run("promtool", "test", "rules", file)


def test_each_is_tested_firing_resolving_and_silent() -> None:
    resolving, silent = set[str](), set[str]()
    for story in (story for file in UNIT_TESTS for story in yaml.safe_load(file.read_text())["tests"]):
        for name in ALERTS:
            fires = ["exp_alerts" in step for step in story["alert_rule_test"] if step["alertname"] == name]
            if fires and not fires[-1]:
                (resolving if any(fires) else silent).add(name)
    assert resolving == set(ALERTS)
    assert silent == set(ALERTS)


def test_each_has_a_runbook_with_its_severity_and_commands() -> None:
    sections = dict(
        re.findall(r"^## (Kubelimbo\w+)\n(.*?)(?=^## |\Z)", (ROOT / "docs/runbooks.md").read_text(), re.M | re.S)
    )
    assert {name for name, text in sections.items() if "```sh" in text} == set(ALERTS)
    for name, alert in ALERTS.items():
        assert sections[name].startswith(f"\n*{alert['labels']['severity'].title()} after {alert['for']}.*"), name
    assert all(it["annotations"]["runbook"] == f"docs/runbooks.md#{name.lower()}" for name, it in ALERTS.items())


def firing(live: Monitored, cluster: str) -> list[Json]:
    """Without its `for`, one burst is enough for an alert on the burn rate."""
    alerts = [alert for alert in live.alerts() if alert["labels"].get("cluster") == cluster]
    return [alert for alert in alerts if not alert["labels"]["alertname"].endswith("Burn")]


def names(alerts: list[Json]) -> list[str]:
    return sorted(alert["labels"]["alertname"] for alert in alerts)


@pytest.mark.parametrize("fixture", FIXTURES)
def test_the_right_ones_fire(live: Monitored, fixture: str) -> None:
    findings = worst_moment(fixture)["findings"]
    allowed = {BY_CAUSE.get(cause, BY_KIND[it["kind"]]) for it in findings for cause in it["causes"]}
    sure = [it for it in findings if not (it.get("optional") or it.get("partialOnly"))]
    required = {BY_CAUSE.get(it["causes"][0], BY_KIND[it["kind"]]) for it in sure}
    report = live.server.report(fixture)
    if any(finding["kind"] == "phantom_reservation" and finding["denials"] for finding in report["findings"]):
        allowed.add(DENYING)
    if report["risks"]:
        required.add("KubelimboDeletionRisk")
        allowed.add("KubelimboDeletionRisk")
    if report["blindSpots"]:
        allowed.add("KubelimboBlindSpots")
    fired = set(names(firing(live, fixture)))
    assert fired <= allowed
    assert required - fired <= ({BY_KIND["phantom_reservation"]} if DENYING in fired else set())


@pytest.mark.parametrize("cluster", ["healthy-churn", "scoped-churn", "default"])
def test_none_fires_for_healthy_churn_or_an_unused_default(live: Monitored, cluster: str) -> None:
    assert live.query(f'kubelimbo_journal_writable{{cluster="{cluster}"}}')
    assert [alert for alert in live.alerts() if alert["labels"].get("cluster") == cluster] == []
    # Without their waits, these two rightly fire before the first events have come.
    earlier = f'ALERTS{{cluster="{cluster}", alertname!~"KubelimboNoEvents|KubelimboBlindSpots"}}'
    fired = [series["metric"] for series in live.query(f"count_over_time({earlier}[1h])")]
    # Pods that cannot start hold one quota for 38 s, which is far less than the wait that has been removed.
    brief = [(REFUSED, "team-3", "held_by_pending")] if cluster == "healthy-churn" else []
    assert [it for it in fired if (it["alertname"], it.get("namespace"), it.get("cause")) not in brief] == []


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_warns_whoever_can_fix_it_and_nobody_else(live: Monitored, case: str) -> None:
    (namespace, cause), [alert] = REFUSALS[case], firing(live, case)
    labels, notes = alert["labels"], alert["annotations"]
    name, owner = ("KubelimboPoolHasNoRoom", None) if cause == "no_room_in_pool" else (REFUSED, namespace)
    assert (labels["alertname"], labels["severity"], labels.get("namespace")) == (name, "warning", owner)
    report = live.server.report(case)
    [finding], refusal = report["findings"], report["refusals"][0]
    assert f"{finding['summary']}\nNext: {finding['remedy'].replace(' Run: ', chr(10))}\n" in notes["description"]
    if owner:
        assert (refusal["workload"]["name"] if refusal["workload"] else refusal["user"]) in notes["summary"]
    assert live.query(f'count_over_time(ALERTS{{cluster="{case}", alertname=~"KubelimboPhantom.*"}}[1h])') == []


def test_faults_in_the_pipeline_fire(live: Monitored) -> None:
    stalled = ["BlindSpots", "EventsDropped", "SourceLagging", "StreamStalled"]
    assert names(firing(live, "stalled")) == [f"Kubelimbo{name}" for name in stalled]
    assert names(firing(live, "refused")) == ["KubelimboBatchesRefused", "KubelimboBlindSpots"]


def test_a_split_cluster_fires_once_and_its_process_raises_nothing_else(with_fleet: Monitored) -> None:
    assert firing(with_fleet, "split") == firing(with_fleet, "default") == []
    [alert] = [alert for alert in with_fleet.alerts() if "cluster" not in alert["labels"]]
    assert alert["annotations"]["description"] == "No one process gets all the Kafka messages of split."


@pytest.mark.parametrize(
    ("cluster", "summary", "detail"),
    [
        (
            "usage-drift",
            "1 quota in usage-drift refusing requests that would fit but for a phantom",
            "ci/quota has refused 1.",
        ),
        ("tenant-quota-gap", "9 phantom reservations in tenant-quota-gap, namespace tenant-acme", "storage=200Gi"),
        ("tenant-quota-gap", "1 pool or quota over budget", "tenant-acme requests.storage=278Gi"),
        ("deletion-blockers", "widgets.example.com billing/ledger", "archive export failed: bucket is locked"),
        ("load-balancer-leak", "4 cloud load balancers leaked", "streams/orders-kafka-"),
        (
            "deletion-blockers",
            "pods batch/etl",
            "has waited 1m",
        ),
    ],
)
def test_annotations_give_names_and_numbers(live: Monitored, cluster: str, summary: str, detail: str) -> None:
    [notes] = [it["annotations"] for it in firing(live, cluster) if it["annotations"]["summary"].startswith(summary)]
    assert detail in notes["description"]


def test_a_root_that_is_a_pod_names_its_workload(live: Monitored) -> None:
    roots = live.query('kubelimbo_stuck_root_info{cluster="deletion-blockers", workload!=""}')
    assert [root["metric"]["workload"] for root in roots] == ["deployment batch/etl"]


def test_no_rule_or_template_fails(live: Monitored) -> None:
    assert {rule["health"] for group in live.api("rules")["data"]["groups"] for rule in group["rules"]} == {"ok"}
    texts = [text for alert in live.alerts() for text in alert["annotations"].values()]
    assert len(texts) > 50
    assert [
        text for text in texts if not text or re.search(r"error expanding|<no value>|%!|NaN|  |:\.|\{\{", text)
    ] == []


def test_the_commands_in_annotations_work(live: Monitored) -> None:
    commands = [
        text for it in live.alerts() for text in re.findall(r"run: kubelimbo (.*)", it["annotations"]["description"])
    ]
    assert len(commands) > 10
    for command in commands:
        assert "kubectl" in run(BINARY, *shlex.split(command)), command


def test_a_dead_api_service_fires_once_and_resolves(live: Monitored) -> None:
    recording = live.recordings["dead-api-service"]
    risk, alert = sorted(firing(live, recording.name), key=lambda it: it["labels"]["severity"] != "info")
    assert (risk["labels"]["alertname"], risk["labels"]["cause"]) == ("KubelimboDeletionRisk", "api_unavailable")
    assert (alert["labels"]["root_name"], float(alert["value"])) == ("v1beta1.metrics.k8s.io", 2)
    recording.send(live.server, max(datetime.fromisoformat(it["stageTimestamp"]) for it in recording.unsent))
    live.await_rules()
    assert names(firing(live, recording.name)) == ["KubelimboFinalizerBypassed"]
    run(BINARY, "dismiss", "namespace/preview-2", f"--cluster={recording.name}", f"--server=http://{live.server.api}")
    live.await_rules()
    assert firing(live, recording.name) == []


def test_the_runbooks_queries_answer(live: Monitored) -> None:
    queries = set(re.findall(r"^kubelimbo (findings .*)", (ROOT / "docs/runbooks.md").read_text(), re.M))
    assert len(queries) >= 3
    for query in queries:
        words = query.replace("CLUSTER", "usage-drift").replace("NAMESPACE", "ci").split()
        assert "usage_drift" in run(BINARY, *words, f"--server=http://{live.server.api}"), query
