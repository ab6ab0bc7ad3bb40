"""A stand-in that makes a kubelet's API calls. No container runs.

The environment of a pod's first container says how it behaves:

    RUN_SECONDS, EXIT_CODE  It ends by itself after that long, with that code.
    DRAIN_SECONDS           It takes that long to stop.
    RESIZE                  A resize is `Granted`, or stays pending as `Deferred` or `Infeasible`.
"""

import itertools
import time
from contextlib import suppress
from threading import Event

from kubelab.api import REQUEST_ERRORS, Client
from kubelab.clock import micro_timestamp, timestamp
from kubelab.controller import Program, Retry, control, in_background
from kubelab.kinds import path
from kubelab.objects import Obj, deleting, environment, make, where

ADDRESSES = itertools.count(1)
CAPACITY = {
    "cpu": "256",
    "memory": "1Ti",
    "ephemeral-storage": "10Ti",
    "pods": "250",
    "nvidia.com/gpu": "16",
    "hugepages-2Mi": "8Gi",
}


class Kubelet:
    """Runs a pod's program if `programs` has one under the name of its first container."""

    def __init__(self, name: str, programs: dict[str, Program]) -> None:
        self.name, self.programs = name, programs
        self.api = Client(name, "kubelet/v1.34.3 (linux/amd64) kubernetes/df11db1")
        self.off = Event()
        self.started: dict[str, tuple[float, Event]] = {}
        self.drained_at: dict[str, float] = {}

    def start(self) -> None:
        times = {"lastHeartbeatTime": timestamp(), "lastTransitionTime": timestamp()}
        ready = {"type": "Ready", "status": "True", "reason": "KubeletReady", **times}
        status = {"capacity": CAPACITY, "allocatable": CAPACITY, "conditions": [ready]}
        self.api.create(make("Node", None, self.name, {"labels": {"kubernetes.io/hostname": self.name}}, status=status))
        in_background(self._heartbeat, self.off)
        control(self.api, self.off, "Pod", self._sync, fieldSelector=f"spec.nodeName={self.name}")

    def power_off(self) -> None:
        """Stops the node and its pods' programs, without a word to the API server."""
        self.off.set()
        for _, stop in list(self.started.values()):
            stop.set()

    def _heartbeat(self) -> None:
        spec = {"holderIdentity": self.name, "leaseDurationSeconds": 40, "renewTime": micro_timestamp()}
        lease = self.api.create(make("Lease", "kube-node-lease", self.name, spec=spec))
        while not self.off.wait(10):
            lease["spec"]["renewTime"] = micro_timestamp()
            with suppress(*REQUEST_ERRORS):  # The API server may be restarting.
                lease = self.api.update(lease)

    def _sync(self, pod: Obj) -> None:
        uid, settings = pod["metadata"]["uid"], environment(pod)
        if deleting(pod):
            self._terminate(pod)
        elif uid not in self.started:
            self._run(pod)
        elif _ended(pod):
            return
        elif "RUN_SECONDS" not in settings:
            self._resize(pod)
        elif time.time() < self.started[uid][0] + float(settings["RUN_SECONDS"]):
            raise Retry(0.5)
        else:
            self._report_phase(pod, "Succeeded" if settings.get("EXIT_CODE", "0") == "0" else "Failed")

    def _run(self, pod: Obj) -> None:
        stop, image = Event(), pod["spec"]["containers"][0]["name"]
        if program := self.programs.get(image):
            client = Client(self._token(pod), f"{image}/v0.0.0 (linux/amd64) kubernetes/$Format")
            in_background(lambda: program(client, stop, pod), stop)
        self.started[pod["metadata"]["uid"]] = (time.time(), stop)
        self._report_phase(pod, "Running")

    def _token(self, pod: Obj) -> str:
        meta = pod["metadata"]
        bound = {"kind": "Pod", "apiVersion": "v1", "name": meta["name"], "uid": meta["uid"]}
        request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {"boundObjectRef": bound}}
        url = path("ServiceAccount", meta["namespace"], pod["spec"]["serviceAccountName"], "token")
        return str(self.api.call("POST", url, request)["status"]["token"])

    def _terminate(self, pod: Obj) -> None:
        uid, drain = pod["metadata"]["uid"], float(environment(pod).get("DRAIN_SECONDS", 0.5))
        if uid in self.started:
            self.started[uid][1].set()
        if time.time() < self.drained_at.setdefault(uid, time.time() + drain):
            raise Retry(0.5)
        if not _ended(pod):
            self._report_phase(pod, "Failed" if pod["spec"]["restartPolicy"] == "Never" else "Succeeded")
        elif pod["metadata"]["deletionGracePeriodSeconds"]:
            self.api.call("DELETE", path(*where(pod)), {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})

    def _resize(self, pod: Obj) -> None:
        applied = [status.get("resources", {}) for status in pod["status"].get("containerStatuses", [])]
        if not applied or applied == [spec["resources"] for spec in pod["spec"]["containers"]]:
            return
        if (reason := environment(pod).get("RESIZE", "Granted")) == "Granted":
            self._report(pod, {"containerStatuses": _container_statuses(pod, "Running")})
        elif all(condition["type"] != "PodResizePending" for condition in pod["status"]["conditions"]):
            self._report(pod, {"conditions": [_condition("PodResizePending", True) | {"reason": reason}]})

    def _report_phase(self, pod: Obj, phase: str) -> None:
        status: Obj = {
            "phase": phase,
            "conditions": [_condition(name, phase == "Running") for name in ("Ready", "ContainersReady")],
            "containerStatuses": _container_statuses(pod, phase),
        }
        if phase == "Running":
            status |= {"startTime": timestamp(), "podIP": f"203.0.113.{next(ADDRESSES) % 250 + 1}"}
        self._report(pod, status)

    def _report(self, pod: Obj, status: Obj) -> None:
        patch = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
        self.api.patch(*where(pod), patch, "strategic", "status")


def _ended(pod: Obj) -> bool:
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def _condition(name: str, holds: bool) -> Obj:
    return {"type": name, "status": str(holds), "lastTransitionTime": timestamp()}


def _container_statuses(pod: Obj, phase: str) -> list[Obj]:
    up, failed = phase == "Running", phase == "Failed"
    ended = {"exitCode": int(failed), "reason": "Error" if failed else "Completed", "finishedAt": timestamp()}
    state: Obj = {"running": {"startedAt": timestamp()}} if up else {"terminated": ended}
    return [
        {
            "name": spec["name"],
            "image": spec["image"],
            "imageID": "",
            "ready": up,
            "started": up,
            "restartCount": 0,
            "state": state,
            "resources": spec["resources"],
            "allocatedResources": spec["resources"].get("requests", {}),
        }
        for spec in pod["spec"]["containers"]
    ]
