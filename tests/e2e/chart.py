"""The chart, rendered with no cluster or installed on the lab's."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from kubelab.api import HOST, PORT
from kubelab.cluster import Cluster
from kubelab.host import prefix
from kubelab.objects import make

from pod import Pod
from support import ROOT, Json, fetch, run

DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "chart"
REFERENCE = ROOT / "docs/reference/chart.md"
NAMESPACE = "monitoring"
SERVER = "http://127.0.0.1:8080"


def template(values: Json, *flags: str, chart: Path = CHART) -> str:
    arguments = ["kubelimbo", str(chart), "--kubeconfig=/dev/null", "--values=-", *flags]
    return run("helm", "template", *arguments, stdin=json.dumps(values))


def by_name(manifests: str) -> dict[str, Json]:
    """By KIND/NAME."""
    return {f"{item['kind']}/{item['metadata']['name']}": item for item in yaml.safe_load_all(manifests) if item}


def render(chart: Path = CHART, /, **values: object) -> dict[str, Json]:
    return by_name(template(values, chart=chart))


@contextmanager
def administered(folder: Path) -> Iterator[Cluster]:
    """A cluster that `kubectl` and `helm` go to, with a namespace under the restricted Pod Security profile."""
    with Cluster(folder) as cluster, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(cluster.control_plane.kubeconfig("admin")))
        patch.setenv("PATH", str(prefix() / "bin"), prepend=os.pathsep)
        patch.setenv("HOME", str(folder))
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.admin.create(make("Namespace", None, NAMESPACE, {"labels": labels}))
        yield cluster


def kubectl(*arguments: str | Path, stdin: str = "") -> str:
    return run("kubectl", f"--namespace={NAMESPACE}", *arguments, stdin=stdin)


def get(kind: str, name: str) -> Json:
    return dict(json.loads(kubectl("get", kind, name, "--output=json")))


def helm(verb: str, values: Json, *flags: str, release: str = "kubelimbo") -> str:
    return run("helm", verb, release, CHART, f"--namespace={NAMESPACE}", "--values=-", *flags, stdin=json.dumps(values))


def define(group: str, kind: str, plural: str = "") -> None:
    """A CRD that takes any content."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural = plural or f"{kind.lower()}s"
    spec: Json = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    definition = make("CustomResourceDefinition", None, f"{plural}.{group}", spec=spec)
    kubectl("create", "--filename=-", stdin=json.dumps(definition))
    kubectl("wait", "--for=condition=Established", f"crd/{plural}.{group}")


def installed_pod(cluster: Cluster, root: Path) -> Pod:
    # The StatefulSet's controller can make it only if Pod Security admits it.
    [admitted] = cluster.running(NAMESPACE, 1)
    pod = Pod(root, admitted["spec"], get)
    token = kubectl("create", "token", admitted["spec"]["serviceAccountName"]).strip()
    pod.give_account(token, (cluster.folder / "certs/apiserver.crt").read_text(), HOST, PORT)
    return pod


def report(pod: Pod) -> Json:
    token = pod.path(pod.environment["KUBELIMBO_TOKEN_FILE"]).read_text().strip()
    return dict(json.loads(fetch(f"{SERVER}/api/v1/report", Authorization=f"Bearer {token}")))
