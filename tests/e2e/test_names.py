"""Rules, dashboards and docs may name only the metrics, labels, kinds and causes that the manual lists.

The manual's lists are in turn held against what a running server exports.
"""

import re

import pytest

from monitored import Monitored
from support import DASHBOARDS, ROOT, rules

METRIC = r"\b(?:kubelimbo[_:][a-z][\w:]*[a-z0-9]|ALERTS)\b(?!_?\*)"
# A cause is a heading of that page, and a kind is introduced in its text.
CAUSES = (ROOT / "docs/reference/causes.md").read_text()
FINDING_WORDS = set(re.findall(r"(?:^###|\bkind|\bkind is) `(\w+)`", CAUSES, re.MULTILINE))


def documented() -> dict[str, set[str]]:
    """Each series' labels, from the manual's table."""
    series = {}
    page = (ROOT / "docs/reference/metrics.md").read_text()
    rows = re.findall(r"^\| `(kubelimbo_\w+)` \|(.*?)\| (.*)", page, re.MULTILINE)
    for name, listed, meaning in rows:
        labels = {"cluster", "job", *re.findall(r"\w+", listed)}
        series[name] = labels
        if meaning.startswith("Histogram"):
            series |= {f"{name}_bucket": labels | {"le"}, f"{name}_sum": labels, f"{name}_count": labels}
    return series


def labels_in_reach(text: str) -> set[str]:
    made = re.findall(r'label_replace\([\w:]+, "(\w+)"', text)
    return {*made, *(label for name in re.findall(METRIC, text) for label in SERIES.get(name, ()))}


SERIES = documented() | {"ALERTS": {"alertname", "alertstate"}}
for rule in rules():
    if "record" in rule:
        SERIES[rule["record"]] = labels_in_reach(rule["expr"])


def unknown_names(text: str) -> set[str]:
    unknown = set(re.findall(METRIC, text)) - set(SERIES)
    for name, matchers in re.findall(rf"({METRIC})\{{([^}}]*)", text):
        unknown |= set(re.findall(r"(\w+)\s*(?:=~?|![=~])\s*[\"'%]", matchers)) - SERIES.get(name, set())
    named = re.findall(r"\b(?:by|on|without|ignoring) \(([\w, ]*)\)", text) if re.search(METRIC, text) else []
    named += re.findall(r"(?:\$labels|\.Labels)\.(\w+)", text) + re.findall(r"\{\{(\w+)\}\}", text)
    named += re.findall(r"label_values\(.*, (\w+)\)", text)
    unknown |= set(re.findall(r"\w+", " ".join(named))) - labels_in_reach(text)
    values = re.findall(r'[{ ](?:kind|cause|root_cause)(?:=~?|![=~])"([\w|]+)"', text)
    return unknown | set("|".join(values).split("|")) - FINDING_WORDS - {""}


def test_the_manual_lists_what_a_server_exports(with_fleet: Monitored) -> None:
    exported: dict[str, set[str]] = {}
    for sample in with_fleet.query('{__name__=~"kubelimbo_.+"}'):
        labels = sample["metric"]
        exported.setdefault(labels["__name__"], set()).update(set(labels) - {"__name__", "instance"})
        assert {labels[key] for key in ("kind", "cause", "root_cause") if key in labels} <= FINDING_WORDS
    # The histogram has only its parts as series, and nothing here has enough series for any to be dropped.
    # Unconfirmed deletions have series only after a gap in the events.
    unseen = {"kubelimbo_deletion_duration_seconds", "kubelimbo_series_dropped", "kubelimbo_unconfirmed_deletions"}
    exported.pop("kubelimbo_unconfirmed_deletions", None)
    assert exported == {name: labels for name, labels in documented().items() if name not in unseen}


def test_rules() -> None:
    texts = [" ".join([rule["expr"], *rule.get("annotations", {}).values()]) for rule in rules()]
    assert [(unknown_names(text), text) for text in texts if unknown_names(text)] == []


@pytest.mark.parametrize("name", DASHBOARDS)
def test_dashboards(name: str) -> None:
    texts = [f"{it['expr']} {it['legendFormat']}" for panel in DASHBOARDS[name]["panels"] for it in panel["targets"]]
    texts += [variable["query"] for variable in DASHBOARDS[name]["templating"]["list"]]
    assert [(unknown_names(text), text) for text in texts if unknown_names(text)] == []


def test_docs() -> None:
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    lines = [(page.name, line) for page in pages for line in page.read_text().splitlines() if re.search(METRIC, line)]
    assert lines
    assert [(name, unknown_names(line)) for name, line in lines if unknown_names(line)] == []


@pytest.mark.parametrize(
    ("text", "slip"),
    [
        ("sum(kubelimbo_finding)", "kubelimbo_finding"),
        ("kubelimbo:findings:by_team > 0", "kubelimbo:findings:by_team"),
        ('kubelimbo_pool{namespace="a"} + kubelimbo_quota', "namespace"),
        ("sum by (cluster, name) (kubelimbo_findings)", "name"),
        ("kubelimbo_findings {{ $labels.root_name }}", "root_name"),
        ("kubelimbo_findings {{reason}}", "reason"),
        ('kubelimbo_findings{cause=~"in_use|unused"}', "unused"),
    ],
)
def test_a_slip_is_caught(text: str, slip: str) -> None:
    assert unknown_names(text) == {slip}
