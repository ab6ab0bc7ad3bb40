"""What the chart's values render where Helm cannot see a cluster, as under Argo CD."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from chart import CHART, REFERENCE, by_name, render, template
from support import ROOT, Json

OPERATOR = [f"--api-versions=monitoring.coreos.com/v1/{kind}" for kind in ("ServiceMonitor", "PrometheusRule")]
INGRESS = {"enabled": True, "host": "limbo.example.com"}
ROUTE = {"enabled": True, "host": "route.example.com", "parentRefs": [{"name": "public"}]}
WEBHOOK = {"webhook": {"enabled": True}, "tls": {"existingSecret": "tls"}, "tokens": {"existingSecret": "tokens"}}
DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())


def documented_values() -> list[Json]:
    """Every YAML block in the manual that has only the chart's keys. `kafka` alone is the config file's."""
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    texts = [text for page in pages for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)]
    blocks = [block for text in texts for block in yaml.safe_load_all(text) if isinstance(block, dict)]
    return [block for block in blocks if set(block) <= set(DEFAULTS) and set(block) - {"kafka"}]


def pod_of(objects: dict[str, Json]) -> Json:
    return dict(objects["StatefulSet/kubelimbo"]["spec"]["template"]["spec"])


def test_two_renders_are_the_same_bytes() -> None:
    documented = documented_values()
    assert len(documented) >= REFERENCE.read_text().count("```yaml") > 0
    for values in [{}, WEBHOOK, *documented]:
        # The guides enable the webhook with `helm upgrade`, which makes its Secrets. A render must be given them.
        secrets = ["--set=tls.existingSecret=tls,tokens.existingSecret=tokens"] if "webhook" in values else []
        assert template(values, *secrets) == template(values, *secrets), values
    assert template({}, *OPERATOR) == template({}, *OPERATOR)


def test_the_defaults_open_no_webhook_and_need_no_operator() -> None:
    objects = render()
    assert {name for name in objects if not name.startswith(("ClusterRole", "ServiceAccount"))} == {
        "ConfigMap/kubelimbo-dashboards",
        "ConfigMap/kubelimbo-rules",
        "Secret/kubelimbo-page",
        "Service/kubelimbo-api",
        "StatefulSet/kubelimbo",
    }
    [container] = pod_of(objects)["containers"]
    assert [port["name"] for port in container["ports"]] == ["http"]
    assert objects["StatefulSet/kubelimbo"]["spec"]["template"]["metadata"]["annotations"]["prometheus.io/scrape"]


def test_the_operators_kinds_are_used_where_they_exist() -> None:
    objects = by_name(template({}, *OPERATOR))
    assert {"ServiceMonitor/kubelimbo", "PrometheusRule/kubelimbo"} <= set(objects)
    assert "ConfigMap/kubelimbo-rules" not in objects
    assert "prometheus.io/scrape" not in str(objects["StatefulSet/kubelimbo"])


@pytest.mark.parametrize(
    ("values", "url"),
    [
        ({}, "http://kubelimbo-api.default.svc:8080"),
        ({"ingress": INGRESS}, "http://limbo.example.com"),
        ({"ingress": INGRESS | {"tlsSecret": "mine"}}, "https://limbo.example.com"),
        ({"httpRoute": ROUTE}, "https://route.example.com"),
        ({"ingress": INGRESS, "externalUrl": "https://given.example.com"}, "https://given.example.com"),
        ({"extraEnv": [{"name": "KUBELIMBO_EXTERNAL_URL", "value": "https://own.example"}]}, "https://own.example"),
    ],
)
def test_the_external_url(values: Json, url: str) -> None:
    [container] = pod_of(render(**values))["containers"]
    assert [variable["value"] for variable in container["env"] if variable["name"] == "KUBELIMBO_EXTERNAL_URL"] == [url]


def test_a_published_page_needs_a_token_and_has_no_metrics() -> None:
    objects = render(ingress=INGRESS, httpRoute=ROUTE)
    [ingress], [route] = (objects[f"{kind}/kubelimbo"]["spec"]["rules"] for kind in ("Ingress", "HTTPRoute"))
    assert {path["path"]: path["pathType"] for path in ingress["http"]["paths"]} == {"/": "Exact", "/api": "Prefix"}
    matches = [match["path"] for match in route["matches"]]
    assert {match["value"]: match["type"] for match in matches} == {"/": "Exact", "/api": "PathPrefix"}
    assert f"Service/{route['backendRefs'][0]['name']}" in objects
    assert "--api-token-file=/etc/kubelimbo/api/token" in pod_of(objects)["containers"][0]["args"]


def test_the_network_policy_opens_only_the_ports_in_use() -> None:
    def ingress(**values: object) -> list[Json]:
        policy = {"enabled": True, "webhookFrom": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}
        return list(render(networkPolicy=policy, **values)["NetworkPolicy/kubelimbo"]["spec"]["ingress"])

    http = {"ports": [{"protocol": "TCP", "port": 8080}], "from": [{"namespaceSelector": {}}]}
    webhook = {"ports": [{"protocol": "TCP", "port": 8443}], "from": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}
    assert ingress() == [http]
    assert ingress(**WEBHOOK) == [http, webhook]


def test_a_digest_annotations_and_volumes_reach_their_places() -> None:
    digest, volume, mount = "sha256:" + "0" * 64, {"name": "logs", "emptyDir": {}}, {"name": "logs", "mountPath": "/l"}
    objects = render(
        image={"tag": "1", "digest": digest},
        serviceAccount={"annotations": {"example.com/role": "reader"}},
        extraVolumes=[volume],
        extraVolumeMounts=[mount],
    )
    [container] = pod_of(objects)["containers"]
    assert container["image"] == f"kubelimbo:1@{digest}"
    assert (pod_of(objects)["volumes"][-1], container["volumeMounts"][-1]) == (volume, mount)
    assert objects["ServiceAccount/kubelimbo"]["metadata"]["annotations"] == {"example.com/role": "reader"}


def test_it_renders_with_the_reused_values_of_a_chart_that_had_fewer(tmp_path: Path) -> None:
    shutil.copytree(CHART, tmp_path / "chart")
    newer = {"externalUrl", "extraVolumes", "extraVolumeMounts", "httpRoute", "ingress", "networkPolicy"}
    older = {key: value for key, value in DEFAULTS.items() if key not in {*newer, "serviceAccount"}}
    (tmp_path / "chart/values.yaml").write_text(yaml.safe_dump(older))
    assert render(tmp_path / "chart") == render()
