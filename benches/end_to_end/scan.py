#!/usr/bin/env python3
"""Times `scan` and `explain` beside `kubectl get`, on a real API server with 20,000 objects and 100 CRDs."""

import argparse
import json
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPSConnection
from pathlib import Path

sys.dont_write_bytecode = True  # Root would own the cache files.
sys.path.append(str(Path(__file__).resolve().parents[2] / "lab"))

from kubelab import host, kinds  # noqa: E402
from kubelab.api import HOST, JSON, PORT, REQUEST_ERRORS, UNVERIFIED, Client  # noqa: E402
from kubelab.control_plane import ControlPlane  # noqa: E402
from kubelab.objects import Obj, admin_binding, container, env, make, pod, service, workload  # noqa: E402

from timing import Program, measure, print_costs  # noqa: E402

KINDS = [f"Kind{number}" for number in range(100)]
NOT_SCANNED = {"events", "events.events.k8s.io", "leases.coordination.k8s.io"}
NO_AUDIT: list[Obj] = [{"level": "None"}]
STUCK, OPERATOR = "team-0", "kind-operator"
ADMIN = Client("admin", "kubectl")


def definition(kind: str) -> Obj:
    group, plural = kinds.group(kind), kinds.resource(kind)
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions}
    return make("CustomResourceDefinition", None, f"{plural}.{group}", spec=spec)


def namespace_content(ns: str) -> Iterator[Obj]:
    """Two hundred objects, of which half are custom."""
    settings = {f"setting{number}": f"value-{number}" for number in range(10)}
    containers = [container("web", {"cpu": "100m", "memory": "64Mi"}, env=env(**settings))]
    yield make("Namespace", None, ns)
    yield make("ServiceAccount", ns, "default")
    yield from (admin_binding(ns, f"binding-{n}", ns, "default") for n in range(3))
    yield from (make(kind, ns, "main", spec=settings) for kind in KINDS)
    yield from (pod(ns, f"web-{n}", containers=containers) for n in range(40))
    for n in range(10):
        yield workload(ns, f"app-{n}", containers=containers)
        yield workload(ns, f"app-{n}", kind="ReplicaSet", containers=containers)
        yield service(ns, f"app-{n}", clusterIP="None")
        yield make("Secret", ns, f"app-{n}", stringData=settings)
    yield from (make("ConfigMap", ns, f"app-{n}", data=settings) for n in range(15))


def create_all(objects: Iterable[Obj]) -> None:
    """Over one connection, since a handshake costs more than a create."""
    headers = {"Authorization": f"Bearer {ADMIN.token}", "Content-Type": JSON, "User-Agent": ADMIN.agent}
    with closing(HTTPSConnection(HOST, PORT, context=UNVERIFIED)) as connection:
        for obj in objects:
            url = kinds.path(obj["kind"], obj["metadata"].get("namespace"))
            connection.request("POST", url, json.dumps(obj), headers)
            response = connection.getresponse()
            if (answer := response.read()) and response.status != 201:
                raise host.LabError(f"{url}: {answer!r}")


def until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline:
        with suppress(*REQUEST_ERRORS, KeyError):
            if holds():
                return
        time.sleep(0.5)
    raise host.LabError(f"gave up waiting until {what}")


def stage(plane: ControlPlane, namespaces: int) -> None:
    """One more namespace is stuck, on an object whose operator has no pod."""
    for number, kind in enumerate(KINDS):
        kinds.API_VERSIONS[kind] = f"group{number % 10}.example.com/v1"
        ADMIN.create(definition(kind))
    until("every kind is served", lambda: all(ADMIN.listing(kind) for kind in KINDS))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create_all, (namespace_content(f"team-{number}") for number in range(namespaces + 1))))
    ADMIN.create(make("Namespace", None, "operators"))
    ADMIN.create(workload("operators", OPERATOR, replicas=0))
    ADMIN.create(admin_binding(None, OPERATOR, "operators", "default"))
    Client(ADMIN.token, OPERATOR).patch(KINDS[0], STUCK, "main", {"metadata": {"finalizers": ["example.com/clean"]}})
    ADMIN.delete("Namespace", None, STUCK)
    plane.start_controllers("namespace-controller")
    until("one object is left", lambda: "has 1 resource" in json.dumps(ADMIN.get("Namespace", None, STUCK)))
    # Its retries would take time from what is measured.
    plane.halt("kube-controller-manager")


def break_api_service(port: int) -> None:
    """Its backend takes connections and never answers, which is the slowest way to be dead."""
    ADMIN.create(make("Service", "operators", "metrics", spec={"type": "ExternalName", "externalName": "localhost"}))
    spec = {"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100}
    spec |= {"insecureSkipTLSVerify": True, "service": {"namespace": "operators", "name": "metrics", "port": port}}
    name = ADMIN.create(make("APIService", None, "v1beta1.metrics.k8s.io", spec=spec))["metadata"]["name"]
    until("it is unavailable", lambda: ADMIN.get("APIService", None, name)["status"]["conditions"])


def check(program: Program, *words: str) -> None:
    """A wrong answer may be a fast one. This also warms the caches."""
    answer = subprocess.check_output(program.command, text=True)
    if missing := [word for word in words if word not in answer]:
        raise host.LabError(f"{program.command[:2]} does not say {missing}:\n{answer[:2000]}")


def compare(plane: ControlPlane, binary: Path, runs: int) -> None:
    kubeconfig = f"--kubeconfig={plane.kubeconfig('admin')}"
    kubectl = [host.program("kubectl"), kubeconfig, f"--cache-dir={plane.folder / 'cache'}"]
    served = subprocess.check_output([*kubectl, "api-resources", "--verbs=list,delete", "-o=name"], text=True).split()
    resources = sorted(set(served) - NOT_SCANNED)
    get = Program([*kubectl, "get", ",".join(resources), "--all-namespaces", "-o=json"])
    scan = Program([binary, "scan", kubeconfig, "--deletion-slo=1s", "-o=json"])
    explain = Program([binary, "explain", f"namespace/{STUCK}", kubeconfig, "--deletion-slo=1s", "-o=json"])
    objects = len(json.loads(subprocess.check_output(get.command))["items"])
    for program in (scan, explain):
        check(program, "controller_gone", f'"name": "{OPERATOR}"')
    costs = measure({"kubectl get": get, "scan": scan, "explain namespace/NAME": explain}, runs)
    with socket.create_server((HOST, 0)) as backend:
        break_api_service(backend.getsockname()[1])
        costs |= measure({"scan, with a dead APIService": scan}, runs)
        check(scan, "controller_gone", "metrics.k8s.io/v1beta1")
    print_costs(f"{objects} objects of {len(resources)} kinds", costs)


@contextmanager
def api_server(audit_rules: list[Obj]) -> Iterator[ControlPlane]:
    """Runs an API server in a network namespace of its own."""
    host.isolate()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwinding stops the control plane.
    with tempfile.TemporaryDirectory(prefix="kubelab-") as folder:
        plane, policy = ControlPlane(Path(folder)), Path(folder, "policy.json")
        policy.write_text(json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": audit_rules}))
        try:
            plane.wait_until_ready(plane.start_api_server(policy, []))
            yield plane
        finally:
            plane.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the kubelimbo to time")
    parser.add_argument("--namespaces", type=int, default=100, help="each has 200 objects")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    if not options.binary.is_file() or options.namespaces < 0 or options.runs < 1:
        parser.error("it needs a binary that exists, no fewer than 0 namespaces, and at least one run")
    with api_server(NO_AUDIT) as plane:
        stage(plane, options.namespaces)
        compare(plane, options.binary.resolve(), options.runs)


if __name__ == "__main__":
    try:
        main()
    except host.LabError as error:
        sys.exit(f"scan.py: {error}")
