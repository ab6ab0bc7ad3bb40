"""The chart with only its image set, and no audit stream. The tests share one installation, in order."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.error import HTTPError
from urllib.parse import urlencode

import pytest
import yaml
from kubelab.cluster import Cluster
from kubelab.operators.generic import finalizing

from chart import DEPLOY, NAMESPACE, SERVER, administered, define, get, helm, installed_pod, kubectl, report
from notifications import Alerting, alerting
from pod import Pod
from support import BINARY, Json, ProgramError, fetch, run, running, until

pytestmark = pytest.mark.cluster

IMAGE = {"image": {"repository": "registry.example.com/kubelimbo"}}
ACCOUNTS = {
    "chart": f"{NAMESPACE}:kubelimbo",
    "page": f"{NAMESPACE}:kubelimbo-page",
    "pipeline": "kubelimbo-pipeline:preflight",
}


@dataclass
class Installed:
    cluster: Cluster
    notes: str
    pod: Pod
    alerting: Alerting


def printed(notes: str, words: str) -> str:
    """Runs the command in the notes that has these words."""
    [command] = re.findall(rf"(kubectl .*{words}[^>\n]*)", notes)
    return run("sh", "-c", command)


def without_wait(rules: Json, alert: str) -> Json:
    [rule] = [rule for group in rules["groups"] for rule in group["rules"] if rule.get("alert") == alert]
    del rule["for"]
    return rules


def strand_namespace(cluster: Cluster) -> None:
    """A Kustomization holds the namespace `shop`, and its controller has been scaled to zero."""
    cluster.crd("kustomize.toolkit.fluxcd.io/v1", "Kustomization")
    cluster.operator("flux-system", "kustomize-controller", finalizing("finalizers.fluxcd.io", "Kustomization"))
    cluster.namespace("shop")
    cluster.managed("Kustomization", "shop", "web")
    cluster.stop_operator("flux-system", "kustomize-controller")
    cluster.dev.delete("Namespace", None, "shop")


@pytest.fixture(scope="module")
def installed(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Installed]:
    folder = tmp_path_factory.mktemp("first-day")
    with administered(tmp_path_factory.mktemp("lab")) as cluster:
        notes = helm("install", IMAGE)
        kubectl("apply", "--namespace=", "--filename", DEPLOY / "roles")
        pod = installed_pod(cluster, folder / "root")
        # These two waits are 15 and 5 minutes. Nothing else differs from what the chart installs.
        pod.environment["KUBELIMBO_DELETION_SLO"] = "10s"
        rules = without_wait(yaml.safe_load(printed(notes, "get configmap")), "KubelimboDeletionStuck")
        with running(pod.command()):
            until(lambda: all(map(fetch, pod.probes())))
            with alerting(folder, SERVER.removeprefix("http://"), rules=rules) as monitoring:
                yield Installed(cluster, notes, pod, monitoring)


def test_a_stuck_namespace_is_notified_with_its_operator(installed: Installed) -> None:
    strand_namespace(installed.cluster)

    def notified() -> Json | None:
        return next((alert for alert in installed.alerting.notified if "kustomize-controller" in str(alert)), None)

    alert = until(notified)
    assert alert["labels"]["alertname"] == "KubelimboDeletionStuck"
    assert alert["labels"]["root_cause"] == "controller_gone"
    assert "namespace shop" in alert["annotations"]["description"]
    assert "has been scaled to 0" in alert["annotations"]["description"]
    assert alert["annotations"]["page"].startswith(f"http://kubelimbo-api.{NAMESPACE}.svc:8080/?cluster=default")
    assert "127.0.0.1" not in json.dumps(alert["annotations"])


def test_no_alert_about_a_stream_fires_or_is_pending(installed: Installed) -> None:
    alerts = json.loads(fetch(f"{installed.alerting.prometheus}/api/v1/alerts"))["data"]["alerts"]
    # A stopped operator is rightly a risk too.
    assert {alert["labels"]["alertname"] for alert in alerts} - {"KubelimboDeletionRisk"} == {"KubelimboDeletionStuck"}


def test_every_dashboard_lists_the_cluster(installed: Installed) -> None:
    dashboards = get("configmap", "kubelimbo-dashboards")["data"]
    assert len(dashboards) >= 4
    for name, text in dashboards.items():
        [query] = [
            variable["query"] for variable in json.loads(text)["templating"]["list"] if variable["name"] == "cluster"
        ]
        [selector] = re.findall(r"label_values\((.*), cluster\)", query)
        url = f"{installed.alerting.prometheus}/api/v1/label/cluster/values?{urlencode({'match[]': selector})}"
        assert json.loads(fetch(url))["data"] == ["default"], name


def test_the_page_opens_only_with_the_token_in_the_notes(installed: Installed) -> None:
    login = base64.b64encode(f"anyone:{printed(installed.notes, 'get secret').strip()}".encode()).decode()
    assert "kustomize-controller" in fetch(f"{SERVER}/?cluster=default", Authorization=f"Basic {login}")
    for path in ("/", "/api/v1/report"):
        with pytest.raises(HTTPError, match="401"):
            fetch(SERVER + path)


@pytest.mark.parametrize("account", ACCOUNTS)
def test_no_account_reads_a_secret_or_writes(installed: Installed, account: str) -> None:
    user = f"--as=system:serviceaccount:{ACCOUNTS[account]}"
    requests = ["get secret kubelimbo-page", "get secrets --all-namespaces", "delete pod kubelimbo-0 --dry-run=server"]
    for request in requests + ["get pods"] * (account == "page"):
        with pytest.raises(ProgramError, match="Forbidden"):
            kubectl(*request.split(), user)


def test_the_pipelines_account_gets_verdicts(installed: Installed) -> None:
    token = run("kubectl", "--namespace=kubelimbo-pipeline", "create", "token", "preflight").strip()
    kubeconfig = f"--kubeconfig={installed.cluster.control_plane.kubeconfig('pipeline', token)}"

    def verdict(*target: str) -> str:
        return str(json.loads(run(BINARY, "preflight", *target, kubeconfig, "--fail-on=harmful", "-ojson"))["verdict"])

    assert verdict("statefulset/kubelimbo", "-n", NAMESPACE) == "clear"
    installed.cluster.namespace("preview")
    # It cannot see whether a Secret there has a finalizer.
    assert verdict("namespace/preview") == "unknown"
    scanned = json.loads(run(BINARY, "scan", "--deletion-slo=10s", kubeconfig, "-ojson"))
    # The Kustomization was deleted five seconds after its namespace, so it may not be a finding yet.
    assert {root["name"] for finding in scanned["findings"] for root in finding["roots"]} == {"kustomize-controller"}
    assert "deployment flux-system/kustomize-controller" in json.dumps(scanned["findings"])
    assert [spot["remedy"] for spot in scanned["blindSpots"] if "may not" in spot["summary"]] == [
        "Leave secrets forbidden, since they hold credentials."
    ]


def test_the_printed_rule_ends_a_blind_spot(installed: Installed) -> None:
    def remedies() -> list[str]:
        return [spot["remedy"] for spot in report(installed.pod)["blindSpots"] if "extraRules" in spot["remedy"]]

    assert remedies() == []
    # Its operator has added this one to `view`, so it needs no rule.
    kubectl("create", "--filename=-", stdin=json.dumps(viewer("example.com", "gadgets")))
    until(lambda: "gadgets" in kubectl("get", "clusterrole", "view", "--output=json"))
    define("example.com", "Gadget")
    define("example.com", "Widget")
    rules = json.loads(until(remedies)[0].partition("listing.extraRules: ")[2])
    assert rules == [{"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["get", "list", "watch"]}]
    helm("upgrade", {"listing": {"extraRules": rules}}, "--reuse-values")
    until(lambda: not remedies())


def viewer(group: str, plural: str) -> Json:
    metadata = {"name": f"view-{plural}", "labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}
    rule = {"apiGroups": [group], "resources": [plural], "verbs": ["get", "list", "watch"]}
    return {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": [rule]}


@pytest.mark.usefixtures("installed")
def test_with_no_default_storage_class_only_a_new_install_does_without_a_claim() -> None:
    kubectl("annotate", "storageclass", "standard", "storageclass.kubernetes.io/is-default-class-")
    assert "volumeClaimTemplates" in helm("upgrade", IMAGE, "--dry-run=server")
    fresh = helm("install", IMAGE, "--dry-run=server", release="second")
    assert "volumeClaimTemplates" not in fresh
    assert "no default StorageClass" in fresh


@pytest.mark.usefixtures("installed")
def test_the_api_server_accepts_the_ingress_and_the_network_policy() -> None:
    ingress = {"enabled": True, "host": "limbo.example.com", "className": "nginx", "tlsSecret": "limbo"}
    policy = {"enabled": True, "egress": [{"ports": [{"port": 443}]}]}
    assert "https://limbo.example.com" in helm("upgrade", IMAGE | {"ingress": ingress, "networkPolicy": policy})
    assert get("networkpolicy", "kubelimbo")["spec"]["policyTypes"] == ["Ingress", "Egress"]
    assert get("ingress", "kubelimbo")["spec"]["tls"] == [{"hosts": ["limbo.example.com"], "secretName": "limbo"}]
