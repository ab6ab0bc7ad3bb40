"""Made-up clusters that are too large to stage, in several shapes. A body has only what kubelimbo reads."""

import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

Body = dict[str, Any]

RBAC = "rbac.authorization.k8s.io"
FINALIZER = "example.com/cleanup"
APPS_PER_NAMESPACE = 4
# Each app is a Deployment and a pod, and four share a namespace and a widget.
OBJECTS_PER_APP = 2.5


class Kind(NamedTuple):
    group: str
    name: str
    is_namespaced: bool = True

    @property
    def plural(self) -> str:
        return f"{self.name.lower()}s"

    @property
    def api_version(self) -> str:
        return f"{self.group}/v1".lstrip("/")


NAMESPACE, POD, QUOTA, EVENT = (
    Kind("", "Namespace", False),
    Kind("", "Pod"),
    Kind("", "ResourceQuota"),
    Kind("", "Event"),
)
DEPLOYMENT, JOB, LEASE = Kind("apps", "Deployment"), Kind("batch", "Job"), Kind("coordination.k8s.io", "Lease")
ROLE, ROLE_BINDING = Kind(RBAC, "Role"), Kind(RBAC, "RoleBinding")
CLUSTER_ROLE, CLUSTER_BINDING = Kind(RBAC, "ClusterRole", False), Kind(RBAC, "ClusterRoleBinding", False)
WIDGET = Kind("example.com", "Widget")
# A verdict is `unknown` unless these have been listed, though there may be none.
ALWAYS_SERVED = (
    *(ROLE, ROLE_BINDING, EVENT, Kind("apps", "StatefulSet"), Kind("apps", "DaemonSet")),
    Kind("apiregistration.k8s.io", "APIService", False),
)


def ago(seconds: int) -> str:
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


class Cluster:
    def __init__(self) -> None:
        self.objects: dict[Kind, list[Body]] = defaultdict(list, {kind: [] for kind in ALWAYS_SERVED})
        self.count, self.born = 0, ago(86400)
        # How many findings a scan should give, and whether deleting the first team's namespace would hang.
        self.findings, self.verdict = 0, "clear"
        for name in ("kube-system", "operators"):
            self.add(NAMESPACE, "", name, spec={"finalizers": ["kubernetes"]})

    def add(self, kind: Kind, namespace: str, name: str, metadata: Body | None = None, **parts: object) -> None:
        self.count += 1
        common = {"name": name, "namespace": namespace, "uid": str(uuid.UUID(int=self.count))}
        common |= {"resourceVersion": "7", "creationTimestamp": self.born}
        body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": common | (metadata or {})}
        self.objects[kind].append(body | parts)

    def add_app(self, namespace: str, name: str, account: str = "default", replicas: int = 1) -> None:
        spec = {"serviceAccountName": account, "containers": [{"name": name, "image": f"example.com/{name}:1"}]}
        self.add(DEPLOYMENT, namespace, name, spec={"replicas": replicas, "template": {"spec": spec}})
        owner = {"kind": "ReplicaSet", "name": f"{name}-5d9c7b8f6d", "uid": f"set-{self.count}", "controller": True}
        metadata = {"ownerReferences": [owner], "labels": {"pod-template-hash": "5d9c7b8f6d"}}
        if replicas:
            self.add(POD, namespace, f"{name}-5d9c7b8f6d-bcdfg", metadata, spec=spec, status={"phase": "Running"})

    def add_role(self, namespace: str, name: str, group: str, *resources: str) -> None:
        rule = {"apiGroups": [group], "resources": resources, "verbs": ["update"]}
        self.add(ROLE if namespace else CLUSTER_ROLE, namespace, name, rules=[rule])

    def bind(self, namespace: str, role: str, home: str, account: str, role_kind: Kind = CLUSTER_ROLE) -> None:
        """With no namespace, it is for the whole cluster."""
        subject = {"kind": "ServiceAccount", "namespace": home, "name": account}
        kind, name = ROLE_BINDING if namespace else CLUSTER_BINDING, f"{role}-for-{home}-{account}"
        self.add(kind, namespace, name, roleRef={"kind": role_kind.name, "name": role}, subjects=[subject])

    def add_operator(self, kind: Kind = WIDGET, replicas: int = 1) -> None:
        name = operator_of(kind)
        self.add_app("operators", name, account=name, replicas=replicas)
        self.add_role("", name, kind.group, kind.plural, f"{kind.plural}/status")
        self.bind("", name, "operators", name)

    def add_guarded(self, namespace: str, name: str, kind: Kind = WIDGET, is_stuck: bool = False) -> None:
        """An object with its operator's finalizer."""
        fields: Body = {"f:metadata": {"f:finalizers": {f'v:"{FINALIZER}"': {}}}}
        entry = {"manager": operator_of(kind), "operation": "Update", "fieldsV1": fields}
        metadata: Body = {"finalizers": [FINALIZER], "managedFields": [entry]}
        if is_stuck:
            metadata["deletionTimestamp"] = ago(7200)
            self.findings += 1
        self.add(kind, namespace, name, metadata)

    def add_teams(self, apps: int) -> list[str]:
        homes = [f"team-{number}" for number in range(max(apps // APPS_PER_NAMESPACE, 1))]
        for home in homes:
            self.add(NAMESPACE, "", home, spec={"finalizers": ["kubernetes"]})
            for number in range(APPS_PER_NAMESPACE):
                self.add_app(home, f"{home}-app{number}")
        return homes


def operator_of(kind: Kind) -> str:
    return f"{kind.name.lower()}-operator"


def workloads(apps: int) -> Cluster:
    """Four Deployments and one widget in each namespace, and one operator."""
    cluster = Cluster()
    cluster.add_operator()
    for home in cluster.add_teams(apps):
        cluster.add_guarded(home, "cart")
    return cluster


def quotas(apps: int) -> Cluster:
    """Each namespace also has a quota, and a Lease as a node would."""
    cluster, hard = workloads(apps), {"pods": "10"}
    for number in range(apps // APPS_PER_NAMESPACE):
        status = {"hard": hard, "used": {"pods": str(APPS_PER_NAMESPACE)}}
        cluster.add(QUOTA, f"team-{number}", "quota", spec={"hard": hard}, status=status)
        lease = {"holderIdentity": f"node-{number}", "leaseDurationSeconds": 86400, "renewTime": ago(0)}
        cluster.add(LEASE, "kube-system", f"node-{number}", spec=lease)
    return cluster


def bindings(apps: int) -> Cluster:
    """The operator is bound in each namespace, and so is each team, which also has a ClusterRoleBinding."""
    cluster, name = Cluster(), operator_of(WIDGET)
    cluster.add_app("operators", name, account=name)
    cluster.add_role("", "edit", WIDGET.group, "*")
    cluster.add_role("", "nodes", "", "nodes")
    for home in cluster.add_teams(apps):
        cluster.add_guarded(home, "cart")
        cluster.add_role(home, name, WIDGET.group, "widgets", "widgets/status")
        cluster.bind(home, name, "operators", name, role_kind=ROLE)
        cluster.bind(home, "edit", home, "default")
        cluster.bind("", "nodes", home, "default")
    # The operator's binding would go with the namespace.
    cluster.verdict = "unknown"
    return cluster


def tenants(apps: int) -> Cluster:
    """Each namespace runs the same operator for itself."""
    cluster, name = Cluster(), operator_of(WIDGET)
    cluster.add_role("", name, WIDGET.group, "widgets", "widgets/status")
    for home in cluster.add_teams(apps):
        cluster.add_guarded(home, "cart")
        cluster.add_app(home, name, account=name)
        cluster.bind(home, name, home, name)
    cluster.verdict = "blocked"
    return cluster


def kinds(apps: int) -> Cluster:
    """There is a custom kind, with its own operator, for every 25 namespaces."""
    cluster = Cluster()
    homes = cluster.add_teams(apps)
    custom = [Kind(f"group{number}.example.com", f"Kind{number}") for number in range(len(homes) // 25 + 1)]
    for kind in custom:
        cluster.add_operator(kind)
    for number, home in enumerate(homes):
        cluster.add_guarded(home, "cart", custom[number % len(custom)])
    return cluster


def stuck(apps: int) -> Cluster:
    """The operator has no pod, and each namespace has a stuck widget and a Job."""
    cluster = Cluster()
    cluster.add_operator(replicas=0)
    for home in cluster.add_teams(apps):
        cluster.add_guarded(home, "cart", is_stuck=True)
        cluster.add(JOB, home, "backup", {"creationTimestamp": ago(60)}, spec={})
    cluster.verdict = "blocked"
    return cluster


def uninstalled(apps: int) -> Cluster:
    """The operator has gone, each namespace has a stuck widget, and Events tell of other Deployments that have gone."""
    cluster = Cluster()
    cluster.add_role("", "nodes", "", "nodes")
    for home in cluster.add_teams(apps):
        cluster.add_guarded(home, "cart", is_stuck=True)
        cluster.bind("", "nodes", home, "default")
        about = {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": home, "name": "preview"}
        cluster.add(EVENT, home, "preview", involvedObject=about, lastTimestamp=ago(60))
    cluster.verdict = "blocked"
    return cluster


SHAPES = (workloads, quotas, bindings, tenants, kinds, stuck, uninstalled)
