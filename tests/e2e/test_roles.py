"""What the chart's role and those in deploy/roles grant, with no cluster."""

import re
from collections.abc import Iterator

import pytest
import yaml

from chart import DEPLOY, by_name, render
from support import HERE, ROOT, Json

PRODUCTS = {path.stem: yaml.safe_load(path.read_text()) for path in (ROOT / "src/products/known").glob("*.yaml")}
KIND_FIELDS = {"resource", "resources", "from", "storedAs", "readInFull", "onBehalfOf", "neverDeletes"}


def chart_rules(**values: object) -> list[Json]:
    return list(render(**values)["ClusterRole/default:kubelimbo"]["rules"])


@pytest.fixture(scope="module")
def rules() -> list[Json]:
    return chart_rules()


def grants(rules: list[Json], kind: str) -> bool:
    plural, _, group = kind.partition(".")
    return any({group, "*"} & set(rule["apiGroups"]) and {plural, "*"} & set(rule["resources"]) for rule in rules)


def kinds_named(part: object, field: str = "") -> Iterator[str]:
    if isinstance(part, dict):
        for key, value in part.items():
            yield from kinds_named(value, key)
    elif isinstance(part, list):
        for item in part:
            yield from kinds_named(item, field)
    elif isinstance(part, str) and field in KIND_FIELDS and "*" not in part:
        yield part


def test_it_only_reads(rules: list[Json]) -> None:
    assert {tuple(rule["verbs"]) for rule in rules} == {("get", "list", "watch")}


def test_it_grants_no_kind_that_holds_credentials(rules: list[Json]) -> None:
    secret = ["secrets", "bundles.fleet.cattle.io", "virtualmachineinstances/console.subresources.kubevirt.io"]
    for product in PRODUCTS.values():
        secret += product.get("secretKinds", []) + [f"any.{group}" for group in product.get("secretGroups", [])]
    assert [kind for kind in secret if grants(rules, kind)] == []


def test_it_covers_every_product(rules: list[Json]) -> None:
    """If it fails, add the product to product_kinds.yaml, and its groups to the chart's values."""
    listed = yaml.safe_load((HERE / "product_kinds.yaml").read_text())
    assert set(listed) == set(PRODUCTS)
    named = set(kinds_named(PRODUCTS))
    assert "kustomizations.kustomize.toolkit.fluxcd.io" in named
    assert [kind for kind in named.union(*listed.values()) if not grants(rules, kind)] == []


def test_it_covers_every_quota_system(rules: list[Json]) -> None:
    listed = yaml.safe_load((HERE / "quota_systems.yaml").read_text())
    [systems] = re.findall(r"enum QuotaSystem \{(.*?)\}", (ROOT / "src/model/quota_systems.rs").read_text(), re.S)
    assert set(listed) == {"kubernetes", *re.findall(r"^ +(\w+),", systems.lower(), re.MULTILINE)}
    assert [kind for kinds in listed.values() for kind in kinds if not grants(rules, kind)] == []


def test_groups_can_be_added_and_withheld() -> None:
    pasted = {"apiGroups": ["example.org"], "resources": ["gadgets"], "verbs": ["get", "list", "watch"]}
    rules = chart_rules(listing={"resources": {"example.com": ["widgets"], "batch": None}, "extraRules": [pasted]})
    assert grants(rules, "widgets.example.com")
    assert grants(rules, "gadgets.example.org")
    assert not grants(rules, "jobs.batch")


def test_the_role_for_scan_has_the_charts_rules(rules: list[Json]) -> None:
    """If it fails, run deploy/copy-from-chart."""
    assert by_name((DEPLOY / "roles/scan.yaml").read_text())["ClusterRole/kubelimbo-scan-known-kinds"]["rules"] == rules
