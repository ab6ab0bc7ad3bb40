#!/usr/bin/env python3
"""Times `quotas` beside `kubectl get pods`, on a real API server with 2,000 namespaces and 30,000 pods."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.dont_write_bytecode = True  # Root would own the cache files.
sys.path.append(str(Path(__file__).resolve().parents[2] / "lab"))

from kubelab import host  # noqa: E402
from kubelab.control_plane import ControlPlane  # noqa: E402
from kubelab.objects import Obj, container, env, make, pod  # noqa: E402

from scan import ADMIN, NO_AUDIT, api_server, create_all, until  # noqa: E402
from timing import Program, measure, print_costs  # noqa: E402

PODS = 15


def namespace_content(number: int) -> Iterator[Obj]:
    """The quota comes last, so that creating a pod does not also write to it."""
    ns, settings = f"shop-{number}", {f"setting{n}": f"value-{n}" for n in range(10)}
    containers = [container("web", {"cpu": "100m", "memory": "64Mi"}, env=env(**settings))]
    yield make("Namespace", None, ns, {"labels": {"team": f"team-{number % 50}"}})
    yield make("ServiceAccount", ns, "default")
    yield from (pod(ns, f"web-{n}", containers=containers) for n in range(PODS))
    yield make(
        "ResourceQuota", ns, "quota", spec={"hard": {"pods": "20", "requests.cpu": "4", "requests.memory": "4Gi"}}
    )


def stage(plane: ControlPlane, namespaces: int) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create_all, map(namespace_content, range(namespaces))))
    plane.start_controllers("resourcequota-controller", ["--kube-api-qps=500", "--kube-api-burst=500"])
    until("every quota is counted", lambda: all(it["status"]["used"] for it in ADMIN.items("ResourceQuota")))
    plane.halt("kube-controller-manager")


def compare(plane: ControlPlane, binary: Path, namespaces: int, runs: int) -> None:
    kubeconfig = f"--kubeconfig={plane.kubeconfig('admin')}"
    kubectl = [host.program("kubectl"), kubeconfig, f"--cache-dir={plane.folder / 'cache'}"]
    get = Program([*kubectl, "get", "pods", "--all-namespaces", "-o=json"])
    quotas = Program([binary, "quotas", kubeconfig, "-o=json"])
    rows = json.loads(subprocess.check_output(quotas.command))["rows"]
    # A wrong answer may be a fast one. No scheduler runs, so every pod is idle.
    idle = sum(int(row["idle"]) for row in rows if row["resource"] == "pods")
    if idle != namespaces * PODS:
        raise host.LabError(f"quotas counts {idle} idle pods, and not {namespaces * PODS}")
    costs = measure({"kubectl get pods -A -o json": get, "quotas": quotas}, runs)
    print_costs(f"{namespaces} namespaces and {namespaces * PODS} pods", costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the kubelimbo to time")
    parser.add_argument("--namespaces", type=int, default=2000, help=f"each has a quota and {PODS} pods")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if not options.binary.is_file() or options.namespaces < 1 or options.runs < 1:
        parser.error("it needs a binary that exists, at least one namespace, and at least one run")
    with api_server(NO_AUDIT) as plane:
        stage(plane, options.namespaces)
        compare(plane, options.binary.resolve(), options.namespaces, options.runs)


if __name__ == "__main__":
    try:
        main()
    except host.LabError as error:
        sys.exit(f"quotas.py: {error}")
