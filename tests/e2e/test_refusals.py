"""Refusals on a real control plane: their figures are exact, and each cause's remedy ends them."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pytest
from kubelab.cluster import Cluster
from kubelab.refusals.causes import PROJECT, stage
from kubelab.refusals.play import play

from support import BINARY, Json, run

pytestmark = pytest.mark.cluster

CAUSES = [
    "resources_unspecified",
    "no_room_in_pool",
    "held_by_pending",
    "held_by_finished",
    "unused_claims",
    "defaulted_resources",
    "rollout_blocked",
    "quota_full",
]


def test_holders_add_up_and_what_is_short_is_exact(tmp_path: Path) -> None:
    result = play(BINARY, tmp_path, seed=1, manifests=30)

    assert result.differences == []
    assert result.checked["of them, keys that are in use"] >= 25
    assert result.checked["refusals from scan"] >= 4
    assert result.checked["refusals from replay"] >= 4


def home(cause: str) -> str:
    return cause.replace("_", "-")


def refusals(c: Cluster, source: str, ns: str) -> list[Json]:
    arguments = {
        "scan": ["scan", f"--kubeconfig={c.control_plane.kubeconfig('oncall')}"],
        "replay": ["replay", str(c.control_plane.audit_log)],
    }
    return list(json.loads(run(BINARY, *arguments[source], "-n", ns, "-o=json", "--grace=5s"))["refusals"])


def shell(c: Cluster, command: str, edit: str = "") -> str:
    """`edit` is a sed script, which does what a person would in `kubectl edit`."""
    env = {"HOME": str(c.folder), "PATH": os.environ["PATH"], "KUBE_EDITOR": f"sed -i '{edit}'"}
    return subprocess.run(["bash", "-c", command], env=env, check=True, capture_output=True, text=True).stdout


def follow(c: Cluster, refusal: Json) -> None:
    ns, cause = refusal["quota"]["namespace"], refusal["cause"]
    printed = shell(c, refusal["command"], "s/resources: {}/resources: {requests: {cpu: 100m}}/")
    if cause == "unused_claims":
        # The command only shows the claims, since deleting them is their owner's decision.
        assert "Delete only the claims" in refusal["remedy"]
        for name in re.findall(r"^Name: +(\S+)", printed, re.MULTILINE):
            c.oncall.delete("PersistentVolumeClaim", ns, name)
    if cause == "no_room_in_pool":
        assert "Raise the pool's limit" in refusal["remedy"]
        assert "name: p-small" in printed
        c.oncall.patch(*PROJECT, {"spec": {"resourceQuota": {"limit": {"requestsCpu": "2000m"}}}})


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with Cluster(tmp_path_factory.mktemp("refusals")) as c:
        stage(c)
        yield c


@pytest.mark.parametrize("cause", CAUSES)
def test_following_the_remedy_ends_the_refusal(cluster: Cluster, cause: str) -> None:
    c, ns = cluster, home(cause)

    def diagnosed(source: str) -> Json:
        return c.until(lambda: next((it for it in refusals(c, source, ns) if it["cause"] == cause), None), 60)

    from_log, from_scan = diagnosed("replay"), diagnosed("scan")
    assert from_scan["workload"]["name"] == "app"
    assert [from_log[key] for key in ("workload", "short")] == [from_scan[key] for key in ("workload", "short")]

    follow(c, from_scan)

    kind = "StatefulSet" if cause == "unused_claims" else "Deployment"

    def has_rolled_out() -> bool:
        app = c.observer.get(kind, ns, "app")
        counts = [app["status"].get(name) for name in ("replicas", "updatedReplicas", "readyReplicas")]
        return counts == [1, 1, 1] and app["status"]["observedGeneration"] == app["metadata"]["generation"]

    def retried() -> bool:
        # A controller that has been refused for a while waits for minutes. Any change makes it try at once.
        for obj in c.observer.items("ReplicaSet", ns) + c.observer.items("StatefulSet", ns):
            nudge = {"metadata": {"annotations": {"example.com/nudged": obj["metadata"]["resourceVersion"]}}}
            c.observer.patch(obj["kind"], ns, obj["metadata"]["name"], nudge)
        return has_rolled_out()

    def has_ended(source: str) -> bool:
        return refusals(c, source, ns) == []

    c.until(retried, 60)
    for source in ("replay", "scan"):
        c.until(partial(has_ended, source), 30)
