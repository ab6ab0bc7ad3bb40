"""`kubelimbo serve` beside a real API server and controller manager, which log under `kubelimbo policy`.

The tests share one cluster, and each keeps to a namespace of its own.
"""

import json
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from kubelab import host
from kubelab.api import HOST, Client
from kubelab.cluster import Cluster
from kubelab.kinds import path
from kubelab.objects import Obj, claim, container, make, pod, service
from kubelab.server import Server

from relay import Relay
from support import BINARY, run

HELD = {"finalizers": ["example.com/clean-up"]}
RELEASED = {"metadata": {"finalizers": None}}
CLUSTER_ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
TOKEN = "for-the-api-server"
MORE_THAN_A_PAGE = 510

THRESHOLDS = ("--deletion-slo=3s", "--grace=3s", "--reorder-window=2s")

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def receiver(folder: Path) -> Iterator[Server]:
    """It has had the webhook since the cluster's birth, and has no credentials for the cluster."""
    certificate, key, tokens = (folder / name for name in ("tls.crt", "tls.key", "tokens"))
    subject = ["-subj", "/CN=kubelimbo", "-addext", f"subjectAltName=IP:{HOST}"]
    request = [host.program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
    subprocess.run([*request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tokens.write_text(f"{TOKEN} lab\n")
    flags = [f"--tls-cert={certificate}", f"--tls-key={key}", f"--webhook-token-file={tokens}"]
    with Server(BINARY, folder / "receiver", *THRESHOLDS, *flags) as server:
        yield server


@pytest.fixture(scope="module")
def c(folder: Path, receiver: Server) -> Iterator[Cluster]:
    certificate, policy = folder / "tls.crt", folder / "policy.yaml"
    policy.write_text(run(BINARY, "policy"))
    endpoint = {
        "server": f"https://{HOST}:{receiver.webhook_port}/audit/lab",
        "certificate-authority": str(certificate),
    }
    webhook = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "kubelimbo", "cluster": endpoint}],
        "users": [{"name": "api-server", "user": {"token": TOKEN}}],
        "contexts": [{"name": "audit", "context": {"cluster": "kubelimbo", "user": "api-server"}}],
        "current-context": "audit",
    }
    (folder / "webhook.json").write_text(json.dumps(webhook))
    flags = [f"--audit-webhook-config-file={folder / 'webhook.json'}", "--audit-webhook-batch-max-wait=500ms"]
    with Cluster(folder, policy, flags) as cluster:
        cluster.crd("example.com/v1", "Widget")
        yield cluster


@pytest.fixture
def stack() -> Iterator[ExitStack]:
    with ExitStack() as it:
        yield it


def names(server: Server, section: str, namespace: str) -> list[str]:
    """Of the objects in a section of the report, such as `findings` or `deletions`."""
    objects = (entry["object"] for entry in server.report()[section])
    return sorted(obj["name"] for obj in objects if obj["namespace"] == namespace)


def quota(server: Server, namespace: str) -> Obj:
    return next((it for it in server.report()["quotas"] if it["namespace"] == namespace), {})


def blind_spots(server: Server) -> str:
    return json.dumps(server.report()["blindSpots"])


def delete_held_widget(c: Cluster, namespace: str, name: str) -> None:
    c.dev.create(make("Widget", namespace, name, HELD))
    c.dev.delete("Widget", namespace, name)


def worker(namespace: str, name: str) -> Obj:
    return pod(namespace, name, containers=[container("worker", {"cpu": "250m", "memory": "64Mi"})])


def test_a_stuck_deletion_and_a_phantom_appear_in_the_metrics_and_clear(c: Cluster, receiver: Server) -> None:
    def figures() -> tuple[float | None, ...]:
        return (
            receiver.metric("stuck_deletions", cluster="lab", root_namespace="shop", root_name="cart"),
            receiver.metric("phantom_reserved", cluster="lab", cause="usage_drift", namespace="shop", resource="pods"),
            receiver.metric("quota_denials_total", namespace="shop"),
        )

    c.namespace("shop", {"pods": "4"})
    c.dev.create(worker("shop", "web"))
    c.running("shop", 1)
    # Admission charges each attempt before storage refuses it.
    assert [c.dev.try_create(worker("shop", "web")) for _ in range(4)] == [409, 409, 409, 403]
    delete_held_widget(c, "shop", "cart")
    receiver.until("both appear", lambda: figures() == (1, 3, 1))
    assert receiver.metric("quota_denials_total", namespace="shop", phantom="true") == 1
    assert names(receiver, "findings", "shop") == ["cart", "quota"]
    check = [host.program("promtool"), "check", "metrics"]
    linted = subprocess.run(check, input=receiver.get("/metrics")[1], text=True, capture_output=True)
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")

    # The API server retries what it could not deliver meanwhile.
    receiver.kill()
    c.oncall.patch("Widget", "shop", "cart", RELEASED)
    c.oncall.delete("Pod", "shop", "web")
    receiver.start()
    receiver.until("both clear", lambda: figures() == (None, None, 1))
    assert names(receiver, "resolved", "shop") == ["cart", "quota"]
    assert receiver.report()["input"]["malformed"] == 0


def follow(log: Path, *flags: str) -> Server:
    return Server(BINARY, log.with_suffix(".state"), *THRESHOLDS, f"--follow={log}", *flags)


def start_late(
    c: Cluster, stack: ExitStack, name: str, *flags: str, groups: tuple[str, ...] = ("*",)
) -> tuple[Server, Relay]:
    """With a service account that may get and list these API groups, and nothing else."""
    rules = [{"apiGroups": list(groups), "resources": ["*"], "verbs": ["get", "list"]}]
    c.admin.call("POST", CLUSTER_ROLES, {"metadata": {"name": name}, "rules": rules})
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name}
    subjects = [{"kind": "ServiceAccount", "namespace": name, "name": "default"}]
    c.admin.create(make("ClusterRoleBinding", None, name, roleRef=role, subjects=subjects))
    token = c.admin.call("POST", path("ServiceAccount", name, "default", "token"), {})["status"]["token"]
    c.until(lambda: Client(token, "probe").listing("Namespace"))

    log, kubeconfig = c.folder / f"{name}.log", c.control_plane.kubeconfig(name, token)
    relay = Relay(c.control_plane.audit_log, log)
    stack.callback(relay.stop)
    server = stack.enter_context(follow(log, f"--kubeconfig={kubeconfig}", *flags))
    return server, relay


def test_a_late_start_finds_an_older_stuck_deletion_and_exact_usage(c: Cluster, stack: ExitStack) -> None:
    compute = {"pods": "10", "requests.cpu": "4", "requests.memory": "4Gi"}
    c.namespace("old", compute | {"requests.storage": "20Gi", "services.nodeports": "5", "secrets": "5"})
    for obj in (worker("old", "a"), worker("old", "b"), claim("old", "data", "3Gi"), make("Secret", "old", "key")):
        c.dev.create(obj)
    c.dev.create(service("old", "door", "NodePort", ports=2))
    c.namespace("many")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(c.dev.create, (make("ConfigMap", "many", f"c{n}") for n in range(MORE_THAN_A_PAGE))))
    c.quota("many", "quota", {"configmaps": "1000"})
    c.running("old", 2)
    c.bound("old", "data")
    delete_held_widget(c, "old", "relic")
    assert c.dev.try_create(worker("old", "a")) == 409

    late, _ = start_late(c, stack, "old")
    late.until("both are found", lambda: names(late, "findings", "old") == ["quota", "relic"])
    real = {"pods": "2", "requests.cpu": "500m", "requests.memory": "128Mi"}
    real |= {"requests.storage": "3Gi", "services.nodeports": "2", "secrets": "1"}
    assert (quota(late, "old")["observed"], quota(late, "old")["used"]["pods"]) == (real, "3")
    counted = c.observer.get("ResourceQuota", "many", "quota")["status"]["used"]
    assert quota(late, "many")["observed"] == counted
    for words in ("after the cluster did", "does not list"):
        assert words not in blind_spots(late)
    # The policy logs every write, refused ones too.
    events = map(json.loads, c.control_plane.audit_log.read_text().split("\n")[:-1])
    verbs = {it["verb"] for it in events if it["user"].get("username") == "system:serviceaccount:old:default"}
    assert verbs <= {"get", "list", "watch"}


def test_kubectls_output_is_a_baseline(c: Cluster, stack: ExitStack) -> None:
    c.namespace("based", {"pods": "5"})
    c.dev.create(worker("based", "web"))
    c.running("based", 1)
    delete_held_widget(c, "based", "relic")
    log, baseline = c.folder / "based.log", c.folder / "baseline.json"
    stack.callback(Relay(c.control_plane.audit_log, log).stop)
    kubectl = [
        host.program("kubectl"),
        f"--kubeconfig={c.control_plane.kubeconfig('admin')}",
        "get",
        "-A",
        "-ojson",
    ]
    kinds = ("namespaces,nodes,pods,services,pvc,pv,resourcequotas,limitranges,jobs", "widgets.example.com")
    baseline.write_bytes(b"".join(subprocess.check_output([*kubectl, it], env={}, cwd=c.folder) for it in kinds))

    server = stack.enter_context(follow(log, f"--baseline={baseline}"))
    server.until("it is found", lambda: names(server, "findings", "based") == ["relic"])
    # A file does not say when it was made, so usage is known only once the quota's next write agrees with it.
    c.dev.create(worker("based", "second"))
    server.until("the older pod counts", lambda: quota(server, "based")["observed"] == {"pods": "2"})


def test_a_deletion_whose_end_was_lost_is_checked_and_never_opens(c: Cluster, stack: ExitStack) -> None:
    c.namespace("checked")
    server, relay = start_late(c, stack, "checked")
    server.until("it has listed", lambda: "listed the cluster" in server.log())
    relay.losing.add(("patch", "gone"))
    delete_held_widget(c, "checked", "gone")
    c.oncall.patch("Widget", "checked", "gone", RELEASED)
    delete_held_widget(c, "checked", "stays")
    server.until("one is stuck", lambda: names(server, "findings", "checked"))
    server.until("the other is dropped", lambda: names(server, "deletions", "checked") == ["stays"])
    assert (names(server, "findings", "checked"), names(server, "resolved", "checked")) == (["stays"], [])
    assert (relay.lost, server.metric("listing_corrections_total")) == (1, 1)


def test_relisting_heals_lost_events_and_counts_them(c: Cluster, stack: ExitStack) -> None:
    c.namespace("lossy", {"pods": "5"})
    delete_held_widget(c, "lossy", "ended")
    server, relay = start_late(c, stack, "lossy", "--relist-interval=4s")
    server.until("it is stuck", lambda: names(server, "findings", "lossy") == ["ended"])
    assert server.metric("listing_corrections_total") == 0

    relay.losing |= {("patch", "ended"), ("create", "unseen"), ("delete", "unseen")}
    c.oncall.patch("Widget", "lossy", "ended", RELEASED)
    delete_held_widget(c, "lossy", "unseen")
    server.until("both are healed", lambda: names(server, "findings", "lossy") == ["unseen"])
    assert names(server, "resolved", "lossy") == ["ended"]
    assert relay.lost == 3
    # A listing may also fall between the creation and the deletion.
    assert server.metric("listing_corrections_total") in (2, 3)


def test_a_403_is_a_blind_spot_and_the_log_alone_decides(c: Cluster, stack: ExitStack) -> None:
    c.namespace("denied")
    server, _ = start_late(c, stack, "denied", groups=("", "apps"))
    delete_held_widget(c, "denied", "hidden")
    server.until("it is named", lambda: "does not list" in blind_spots(server))
    assert "(forbidden)" in blind_spots(server)
    server.until("it is stuck", lambda: names(server, "findings", "denied") == ["hidden"])
