"""Given the arguments of `kubectl delete`, `preflight` is about the same objects as kubectl's own dry run."""

import json
import os
import subprocess
from collections.abc import Iterator

import pytest
from kubelab.cluster import Cluster
from kubelab.objects import make, service

from support import BINARY

pytestmark = pytest.mark.cluster

CONFIG_MAPS = [
    ("shop", "a", {"app": "web", "rank": "1"}),
    ("shop", "b", {"app": "web", "rank": "5"}),
    ("shop", "c", {"app": "db"}),
    ("ops", "d", {"app": "web"}),
]
FROM_ANY_LISTING = [
    "cm a b -n shop",
    "cm/a ConfigMap/c svc/front -n shop",
    "configmaps.v1. a -n shop",
    "cm,svc a front -n shop --ignore-not-found",
    "cm,svc -l app=web -n shop",
    "cm -l app=web -A",
    "cm -l 'app in (web, db),rank!=5' -n shop",
    "cm -l 'rank>2' -n shop",
    "cm -l '!rank,app' -A",
    "cm -l app=none -n shop",
    "cm --all -n ops",
    "-f manifests",
    "-R -f manifests -l app=web",
    "-k manifests --wait=false --timeout=1m",
]
FROM_A_CLUSTER = ["all -l app=web -n shop", "cm -l app=web --field-selector metadata.name!=a -n shop"]
# The garbage collector takes these along with a Service, and kubectl does not list them.
DEPENDENTS = {"endpoints", "endpointslices"}


def shell(c: Cluster, line: str) -> subprocess.CompletedProcess[str]:
    env = {"KUBECONFIG": str(c.control_plane.kubeconfig("oncall")), "HOME": str(c.folder), "PATH": os.environ["PATH"]}
    return subprocess.run(line, shell=True, cwd=c.folder, env=env, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def c(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with Cluster(tmp_path_factory.mktemp("arguments")) as c:
        (c.folder / "manifests/more").mkdir(parents=True)
        (c.folder / "manifests/Kustomization").write_text("resources: [a.json, more/c.json]")
        for ns in ("shop", "ops"):
            c.namespace(ns)
        for ns, name, labels in CONFIG_MAPS:
            obj = make("ConfigMap", ns, name)
            obj["metadata"]["labels"] = labels
            (c.folder / "manifests" / ("" if name == "a" else "more") / f"{name}.json").write_text(json.dumps(obj))
            c.admin.create(obj)
        front = service("shop", "front")
        front["metadata"]["labels"] = {"app": "web"}
        c.admin.create(front)
        assert shell(c, "kubectl get ns,cm,svc -A -o json > dump.json").returncode == 0
        yield c


def deleted_by_kubectl(c: Cluster, arguments: str) -> set[str]:
    done = shell(c, f"kubectl delete {arguments} --dry-run=server -o name")
    assert done.returncode == 0, done.stderr
    return {line for line in done.stdout.splitlines() if "/" in line}


def deleted_by_preflight(c: Cluster, arguments: str) -> set[str]:
    done = shell(c, f"{BINARY} preflight {arguments} -o json")
    assert done.returncode in (0, 1), done.stderr
    deletes = (key for key in json.loads(done.stdout)["deletes"] if key["resource"] not in DEPENDENTS)
    return {f"{key['resource'].removesuffix('s')}/{key['name']}" for key in deletes}


@pytest.mark.parametrize("arguments", FROM_ANY_LISTING + FROM_A_CLUSTER)
def test_preflight_is_about_what_kubectl_would_delete(c: Cluster, arguments: str) -> None:
    expected = deleted_by_kubectl(c, arguments)
    assert bool(expected) == ("app=none" not in arguments)
    assert deleted_by_preflight(c, arguments) == expected
    if arguments in FROM_ANY_LISTING:
        assert deleted_by_preflight(c, f"{arguments} --baseline dump.json") == expected
