"""The guides' commands that need a cluster, on one real control plane. `cargo test manual` runs the others.

Each test stages what its guide talks about. They share the cluster, in order.
"""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

import pytest
import yaml
from kubelab.api import HOST, PORT
from kubelab.cluster import Cluster
from kubelab.control_plane import FIRST_API_SERVER
from kubelab.host import prefix, program
from kubelab.objects import container, make, pod, workload
from kubelab.operators.generic import finalizing

from manual import Block, blocks, rewritten, steady
from pod import Pod
from support import BINARY, ROOT, Json, fetch, running, until

pytestmark = pytest.mark.cluster

GUIDES = ROOT / "docs/guides"
# No container runs, and the pod's process shares this loopback. So `exec` starts the binary beside it, and a port needs
# no forwarding. All else goes to the real kubectl.
KUBECTL = """#!/bin/bash
case "$*" in
    "-n kubelimbo exec kubelimbo-0 -- kubelimbo "*) exec {in_pod} "${{@:7}}" ;;
    "-n kubelimbo port-forward kubelimbo-0 8080") ;;
    *) exec {kubectl} "$@" ;;
esac
"""


class Reader:
    """Someone with a clone, the tools, and a kubeconfig whose context is `prod`."""

    def __init__(self, cluster: Cluster, home: Path, stack: ExitStack) -> None:
        self.cluster, self.home, self.stack = cluster, home, stack
        config = yaml.safe_load(cluster.control_plane.kubeconfig("admin").read_text())
        config["contexts"][0]["name"] = config["current-context"] = "prod"
        (home / ".kube").mkdir(mode=0o700)
        (home / ".kube/config").write_text(yaml.safe_dump(config))
        (home / ".kube/config").chmod(0o600)
        (home / "deploy").symlink_to(ROOT / "deploy")
        (home / "bin").mkdir()
        (home / "bin/kubelimbo").symlink_to(BINARY)
        path = os.pathsep.join([str(home / "bin"), str(prefix() / "bin"), os.environ["PATH"]])
        self.environment = {"HOME": str(home), "PATH": path}

    def type(self, commands: str, status: int = 0) -> str:
        """Returns all that the commands printed."""
        shell = ["bash", "-e", "-o", "pipefail", "-c", f"exec 2>&1\n{commands}"]
        done = subprocess.run(shell, cwd=self.home, env=self.environment, capture_output=True, text=True, timeout=240)
        if done.returncode != status:
            raise ChildProcessError(f"{commands}exited with {done.returncode}:\n{done.stdout}")
        return done.stdout

    def carry_out(self, block: Block) -> str:
        if block.file:
            (self.home / block.file).write_text(block.body)
            return ""
        return until(lambda: self.type(block.body)) if block.retries else self.type(block.body, block.status)

    def follow(self, guide: str, after: Mapping[str, Callable[["Reader"], None]] | None = None) -> None:
        """`after` has what the world does once a block with those words has run."""
        page, steps = (GUIDES / guide).read_text(), dict(after or {})
        differing = {}
        for block in blocks(page):
            printed = block.excerpt(self.carry_out(block))
            if steady(printed) != steady(block.shown):
                differing[block] = printed
            for words in [words for words in steps if words in block.body]:
                steps.pop(words)(self)
        assert not steps
        if os.environ.get("INSTA_UPDATE") == "always":
            (GUIDES / guide).write_text(rewritten(page, differing))
        else:
            assert list(differing.values()) == [block.shown for block in differing]


@pytest.fixture(scope="module")
def reader(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Reader]:
    with Cluster(tmp_path_factory.mktemp("lab")) as cluster, ExitStack() as stack:
        for kind in ("Database", "Ledger"):
            cluster.crd("example.com/v1", kind)
        for kind in ("Store", "Schedule"):
            cluster.crd("backups.example.com/v1", kind)
        for kind in ("ServiceMonitor", "PrometheusRule"):
            cluster.crd("monitoring.coreos.com/v1", kind)
        yield Reader(cluster, tmp_path_factory.mktemp("home"), stack)


def test_every_page_with_commands_for_the_lab_is_followed() -> None:
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    marked = {page.name for page in pages if blocks(page.read_text())}
    assert marked
    assert marked == set(re.findall(r'reader\.follow\(\s*"(.*?)"', Path(__file__).read_text()))


def test_only_what_varies_is_ignored() -> None:
    assert steady("pod a-x7k2q, for 9s,\n  refused once") == steady("pod a-b4z9w, for 1m2s, refused 3 times")
    assert steady("needs pods=1, with 3 of 3 used") != steady("needs pods=2, with 3 of 3 used")


def test_who_holds_quota(reader: Reader) -> None:
    cluster = reader.cluster
    cluster.namespace("renders", {"requests.cpu": "320"}, {"team": "media"})
    cluster.namespace("simulations", {"requests.cpu": "320"}, {"team": "research"})
    cluster.dev.create(workload("renders", "encoder", 3, containers=[container("encoder", {"cpu": "18"})]))
    cluster.dev.create(workload("simulations", "mesher", 2, containers=[container("mesher", {"cpu": "8"})]))
    cluster.dev.create(pod("simulations", "solver", containers=[container("solver", {"cpu": "300"})]))
    cluster.running("renders", 3)
    cluster.running("simulations", 2)
    cluster.until(lambda: cluster.observer.get("Pod", "simulations", "solver")["status"].get("conditions"))
    reader.follow("who-holds-quota.md")


def test_a_namespace_will_not_go(reader: Reader) -> None:
    cluster = reader.cluster
    cluster.operator("db-system", "db-operator", finalizing("example.com/db-backup", "Database"))
    cluster.namespace("shop")
    cluster.managed("Database", "shop", "orders")
    cluster.stop_operator("db-system", "db-operator")
    cluster.dev.delete("Namespace", None, "shop")
    cluster.until(lambda: cluster.observer.get("Namespace", None, "shop")["status"].get("conditions"))
    reader.follow("stuck-namespace.md")


def test_a_rollout_is_refused(reader: Reader) -> None:
    cluster = reader.cluster
    cluster.namespace("ticketing", {"pods": "3"})
    cluster.dev.create(workload("ticketing", "booking", 3))
    cluster.running("ticketing", 3)
    reader.type(
        "kubectl -n ticketing rollout status deployment/booking\n"
        "kubectl -n ticketing set image deployment/booking booking=registry.example.com/booking:2.0\n"
        "kubectl -n ticketing wait deployment/booking --for=condition=ReplicaFailure --timeout=2m\n"
    )
    reader.follow("refused-rollout.md")


def test_guarding_a_pipeline(reader: Reader) -> None:
    cluster = reader.cluster
    cluster.operator("payments", "ledger-operator", finalizing("example.com/close-ledger", "Ledger"))
    cluster.managed("Ledger", "payments", "main")
    cluster.namespace("preview", {"pods": "4"})
    reader.type("helm create web\nhelm install web ./web -n preview --wait\n")

    def pods_go(_: Reader) -> None:
        cluster.until(lambda: not cluster.observer.items("Pod", "preview"))
        cluster.until(
            lambda: cluster.observer.get("ResourceQuota", "preview", "quota")["status"]["used"]["pods"] == "0"
        )

    reader.follow("guard-a-pipeline.md", {"helm uninstall": pods_go})


def test_teaching_it_an_operator(reader: Reader) -> None:
    cluster = reader.cluster
    cluster.operator("backup-system", "backup-operator", finalizing("backups.example.com/protect", "Store"))
    cluster.namespace("backups")
    cluster.managed("Store", "backups", "primary")
    cluster.dev.create(make("Schedule", "backups", "nightly", spec={"target": "primary"}))
    reader.follow("teach-it-your-operator.md")


def start_the_pod(reader: Reader) -> None:
    """In place of any that is running."""

    def get(kind: str, name: str) -> Json:
        return dict(json.loads(reader.type(f"kubectl -n kubelimbo get {kind} {name} -o json")))

    reader.stack.close()
    server = Pod(Path(mkdtemp(dir=reader.home)) / "root", get("pod", "kubelimbo-0")["spec"], get)
    token = reader.type("kubectl -n kubelimbo create token kubelimbo").strip()
    server.give_account(token, (reader.cluster.folder / "certs/apiserver.crt").read_text(), HOST, PORT)
    reader.stack.enter_context(running(server.command()))
    in_pod = shlex.join(server.command("findings")[:-1])
    (reader.home / "bin/kubectl").write_text(KUBECTL.format(in_pod=in_pod, kubectl=program("kubectl")))
    (reader.home / "bin/kubectl").chmod(0o755)
    until(lambda: "kubelimbo_quota{" in fetch("http://127.0.0.1:8080/metrics"))


def restart_the_api_server(reader: Reader) -> None:
    """With the flags for kubeadm. The Service's address goes on loopback, in place of kube-proxy."""
    cluster = reader.cluster
    reader.type("ip address add $(kubectl -n kubelimbo get service kubelimbo -o jsonpath={.spec.clusterIP}) dev lo")
    listed = yaml.safe_load((ROOT / "deploy/api-server/kubeadm.yaml").read_text())["apiServer"]["extraArgs"]
    flags = [f"--{flag['name']}={flag['value']}".replace("/etc/kubernetes/audit", str(reader.home)) for flag in listed]
    # On a slow machine these would not outlast the restart.
    for kubelet in cluster.kubelets.values():
        kubelet.power_off()
    for name in ("kube-scheduler", "kube-controller-manager", FIRST_API_SERVER):
        cluster.control_plane.kill(name)
    cluster.control_plane.add_api_server(FIRST_API_SERVER, PORT, reader.home / "policy.yaml", flags)


def test_monitoring_a_cluster_and_connecting_its_audit_log(reader: Reader) -> None:
    reader.follow("monitor-a-cluster.md", {"helm install": start_the_pod})
    current = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}
    (reader.home / "current-policy.yaml").write_text(yaml.safe_dump(current))
    reader.follow(
        "connect-an-audit-log.md", {"helm upgrade": start_the_pod, "webhook-kubeconfig": restart_the_api_server}
    )
