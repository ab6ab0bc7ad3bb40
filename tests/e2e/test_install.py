"""The chart with an audit stream connected later. The tests share one installation, in order."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from kubelab.cluster import Cluster
from kubelab.objects import make

from chart import NAMESPACE, administered, define, get, helm, installed_pod, kubectl, report
from pod import Pod
from support import BINARY, ROOT, Json, ProgramError, fetch, run, running, until

VALUES = {
    "clusterName": "lab",
    "config": {"ignoreNamespaces": ["ci-*"]},
    "extraArgs": ["--deletion-slo=1s", "--reorder-window=1s", "--relist-interval=3s"],
}
SELECTED = {"release": "stack"}


@dataclass
class Installed:
    cluster: Cluster
    pod: Pod

    def blind_spots(self) -> str:
        return " ".join(spot["summary"] for spot in report(self.pod)["blindSpots"])

    def stuck(self) -> set[str]:
        return {finding["object"]["name"] for finding in report(self.pod)["findings"]}


def add_prometheus_operator() -> None:
    """Its kinds, and a Prometheus that selects by a label."""
    define("monitoring.coreos.com", "ServiceMonitor")
    define("monitoring.coreos.com", "PrometheusRule")
    define("monitoring.coreos.com", "Prometheus", "prometheuses")
    kubectl("create", "clusterrole", "prometheuses", "--verb=get,list,watch", "--resource=prometheuses")
    kubectl("label", "clusterrole", "prometheuses", "rbac.authorization.k8s.io/aggregate-to-view=true")
    spec = {selector: {"matchLabels": SELECTED} for selector in ("serviceMonitorSelector", "ruleSelector")}
    server = {"apiVersion": "monitoring.coreos.com/v1", "kind": "Prometheus", "metadata": {"name": "a"}, "spec": spec}
    kubectl("create", "--filename=-", stdin=json.dumps(server))


def leave_stuck(cluster: Cluster, name: str) -> None:
    cluster.dev.create(make("ServiceAccount", "default", name, {"finalizers": ["example.com/never"]}))
    cluster.dev.delete("ServiceAccount", "default", name)


def connect(cluster: Cluster, folder: Path) -> None:
    """Restarts the API server with the webhook. The Service's address goes on loopback, in place of kube-proxy."""
    kubeconfig = folder / "webhook.kubeconfig"
    kubeconfig.write_text(run(ROOT / "deploy/api-server/webhook-kubeconfig", NAMESPACE, "kubelimbo"))
    run("ip", "address", "add", get("service", "kubelimbo")["spec"]["clusterIP"], "dev", "lo")
    listed = yaml.safe_load((ROOT / "deploy/api-server/kubeadm.yaml").read_text())["apiServer"]["extraArgs"]
    flags = [f"--{it['name']}={it['value']}".replace("/etc/kubernetes/audit", str(folder)) for it in listed]
    # On a slow machine these would not outlast the restart.
    for kubelet in cluster.kubelets.values():
        kubelet.power_off()
    for name in ("kube-scheduler", "kube-controller-manager"):
        cluster.control_plane.halt(name)
    kubectl("delete", "lease", "kube-controller-manager", "--namespace=kube-system")
    processes = cluster.control_plane.processes
    old = processes["kube-apiserver"]
    old.kill()
    old.wait()
    assert isinstance(old.args, list)
    with (cluster.folder / "kube-apiserver.out").open("ab") as log:
        processes["kube-apiserver"] = subprocess.Popen([*old.args, *flags], cwd=cluster.folder, stdout=log, stderr=log)
    cluster.until(lambda: cluster.observer.send("GET", "/readyz"))
    cluster.control_plane.start_controllers("clusterrole-aggregation-controller")  # Its lease is the heartbeat.


@pytest.fixture(scope="module")
def installed(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Installed]:
    folder = tmp_path_factory.mktemp("install")
    (folder / "policy.yaml").write_text(run(BINARY, "policy"))
    with administered(tmp_path_factory.mktemp("lab")) as cluster:
        add_prometheus_operator()
        leave_stuck(cluster, "older-than-the-log")
        helm("install", VALUES)
        helm("upgrade", {"webhook": {"enabled": True}}, "--reuse-values")
        cluster.until(lambda: "--webhook-listen" in str(cluster.observer.get("Pod", NAMESPACE, "kubelimbo-0")))
        pod = installed_pod(cluster, folder / "root")
        connect(cluster, folder)
        with running(pod.command()):
            until(lambda: all(map(fetch, pod.probes())))
            yield Installed(cluster, pod)


@pytest.mark.usefixtures("installed")
def test_the_namespace_really_is_restricted() -> None:
    with pytest.raises(ProgramError, match="violates PodSecurity"):
        kubectl("run", "plain", "--image=plain", "--dry-run=server")


def test_events_arrive_over_tls_and_the_listing_finds_what_is_older(installed: Installed) -> None:
    leave_stuck(installed.cluster, "seen-in-the-log")
    until(lambda: installed.stuck() == {"older-than-the-log", "seen-in-the-log"})
    env, *arguments = installed.pod.command("explain", "serviceaccount/seen-in-the-log")
    assert "dev@example.com" in run(Path(env), *arguments)


def test_the_pod_merges_a_policy_from_standard_input(installed: Installed) -> None:
    theirs = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}
    env, *arguments = installed.pod.command("policy", "--merge", "-")
    rules = yaml.safe_load(run(Path(env), *arguments, stdin=json.dumps(theirs)))["rules"]
    assert "RequestResponse" in [rule["level"] for rule in rules]
    assert rules[-1] == {"level": "Metadata"}


def test_its_role_covers_the_listing_and_a_403_is_a_blind_spot(installed: Installed) -> None:
    until(installed.stuck)
    assert "does not list" not in installed.blind_spots()
    assert "cannot be read" not in installed.blind_spots()
    define("example.com", "Widget")
    until(lambda: "does not list widgets.example.com (forbidden)." in installed.blind_spots())


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize("kind", ["servicemonitor", "prometheusrule"])
def test_the_operators_objects_have_the_label_that_prometheus_selects(kind: str) -> None:
    assert get(kind, "kubelimbo")["metadata"]["labels"].items() >= SELECTED.items()


@pytest.mark.usefixtures("installed")
def test_the_service_monitor_reaches_the_metrics_once() -> None:
    spec = get("servicemonitor", "kubelimbo")["spec"]
    selector = ",".join(f"{key}={value}" for key, value in spec["selector"]["matchLabels"].items())
    [service] = json.loads(kubectl("get", "services", f"--selector={selector}", "--output=json"))["items"]
    [endpoint] = spec["endpoints"]
    [port] = [it["port"] for it in service["spec"]["ports"] if it["name"] == endpoint["port"]]
    assert endpoint["honorLabels"] is True
    assert 'kubelimbo_journal_writable{cluster="lab"} 1' in fetch(f"http://127.0.0.1:{port}/metrics")


@pytest.mark.usefixtures("installed")
def test_an_upgrade_that_does_not_name_the_webhook_keeps_it_and_every_token() -> None:
    def secrets() -> list[Json]:
        return [get("secret", f"kubelimbo-{name}")["data"] for name in ("tls", "tokens")]

    kubectl("patch", "secret", "kubelimbo-tokens", "--patch", json.dumps({"stringData": {"api": "in-use"}}))
    before = secrets()
    helm("upgrade", VALUES, "--reset-values")
    assert secrets() == before
    spec = get("statefulset", "kubelimbo")["spec"]["template"]["spec"]
    assert "--webhook-listen=0.0.0.0:8443" in spec["containers"][0]["args"]
    [tokens] = [volume["secret"] for volume in spec["volumes"] if volume["name"] == "api"]
    assert (tokens["secretName"], tokens["items"][0]["key"]) == ("kubelimbo-tokens", "api")
