"""One refusal for each cause, each in a namespace that is named after it."""

import json
from threading import Event

from kubelab.cluster import Cluster
from kubelab.objects import claim, container, job, make, pod, run_once, workload
from kubelab.operators.ledgers import PROJECT_ID, PROJECT_QUOTA, rancher

ONE_CPU = [container("app", {"cpu": "1"})]
PROJECT = ("Project", "local", "p-small")


def stage(c: Cluster) -> None:
    """In each cause's namespace, a workload named `app` is refused."""
    c.crd("management.cattle.io/v3", "Project", status=False)
    c.operator("cattle-system", "rancher", rancher(Event()))
    c.namespace("local")
    limit = {"limit": {"requestsCpu": "1000m"}}
    c.admin.create(
        make(*PROJECT, spec={"clusterName": "local", "resourceQuota": limit, "namespaceDefaultResourceQuota": limit})
    )
    asks = {PROJECT_ID: "local:p-small", PROJECT_QUOTA: json.dumps({"limit": {"requestsCpu": "2000m"}})}
    c.dev.create(make("Namespace", None, "no-room-in-pool", {"annotations": asks}))

    c.namespace("resources-unspecified", {"requests.cpu": "4"})
    c.namespace("held-by-pending", {"requests.cpu": "1000"})
    c.dev.create(pod("held-by-pending", "giant", containers=[container("giant", {"cpu": "1000"})]))
    c.namespace("held-by-finished", {"count/pods": "1"})
    c.dev.create(job("held-by-finished", "done", run_once("done", RUN_SECONDS=0)))
    c.namespace("unused-claims", {"requests.storage": "2Gi"})
    c.dev.create(claim("unused-claims", "scratch", "2Gi"))
    c.namespace("defaulted-resources", {"requests.cpu": "2"})
    defaults = [{"type": "Container", "defaultRequest": {"cpu": "3"}}]
    c.admin.create(make("LimitRange", "defaulted-resources", "defaults", spec={"limits": defaults}))
    c.namespace("rollout-blocked", {"pods": "1"})
    c.dev.create(workload("rollout-blocked", "app"))
    c.namespace("quota-full", {"requests.cpu": "1"})
    c.pods("quota-full", "busy", 1, "1")
    c.running("rollout-blocked", 1)
    c.until(lambda: c.observer.get("Job", "held-by-finished", "done")["status"].get("succeeded"))
    c.until(lambda: any(it["status"].get("used") for it in c.observer.items("ResourceQuota", "no-room-in-pool")))

    c.dev.create(workload("resources-unspecified", "app"))
    for ns in ("no-room-in-pool", "held-by-pending", "held-by-finished", "quota-full"):
        c.dev.create(workload(ns, "app", containers=ONE_CPU))
    c.dev.create(workload("defaulted-resources", "app", containers=ONE_CPU, initContainers=[container("unpack")]))
    c.dev.apply(workload("rollout-blocked", "app", containers=[container("app", env=[{"name": "NEW", "value": "1"}])]))
    stateful = workload("unused-claims", "app", kind="StatefulSet")
    stateful["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim("", "", "1Gi")["spec"]}]
    c.dev.create(stateful)
