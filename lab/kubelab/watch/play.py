"""Plays one scenario beside a watching server, and notes when each of its findings opens and resolves."""

import json
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any

from kubelab.cluster import Cluster
from kubelab.labels import PAST_GRACE
from kubelab.live.judge import ANSWERS
from kubelab.live.play import THRESHOLDS, USER
from kubelab.objects import Obj
from kubelab.refusals import causes
from kubelab.scenarios import SCENARIOS, Scenario
from kubelab.server import Server, ServerError

# An open finding is described again every 10 seconds.
CATCH_UP_SECONDS = 15


def refused_workloads(c: Cluster) -> None:
    """Each cause of a refusal lasts the grace. Then half of the refused workloads are deleted."""
    causes.stage(c)
    time.sleep(PAST_GRACE + 10)
    c.checkpoint("refused", [{"kind": "quota_refusal"}])
    for ns in ("resources-unspecified", "held-by-pending", "defaulted-resources", "rollout-blocked"):
        c.oncall.delete("Deployment", ns, "app")
    time.sleep(5)
    c.checkpoint("withdrawn", [])


PLAYS: dict[str, Scenario] = SCENARIOS | {"refused-workloads": refused_workloads}


class WatchedCluster(Cluster):
    """At the first checkpoint with a finding, the server is killed and started again, and then the API server."""

    def __init__(self, folder: Path, binary: Path) -> None:
        super().__init__(folder)
        self.binary, self.has_restarted = binary, False
        # Each report that differs from the last in its findings, with when it was seen.
        self.timeline: list[Obj] = []

    def _start(self) -> None:
        super()._start()
        flags = [*THRESHOLDS, f"--kubeconfig={self.control_plane.kubeconfig(USER)}"]
        self.server = self.cleanup.enter_context(Server(self.binary, self.folder / "state", *flags))
        self.server.until("it watches", lambda: self.server.report().get("watched"))
        stopping = Event()
        self.cleanup.callback(stopping.set)
        Thread(target=self._poll, args=(stopping,), daemon=True).start()

    def _poll(self, stopping: Event) -> None:
        while not stopping.wait(1):
            with suppress(OSError, ServerError):
                findings = self.server.report()["findings"]
                gist = [{key: it[key] for key in ("kind", "object", "cause", "roots", "since")} for it in findings]
                if not self.timeline or gist != self.timeline[-1]["findings"]:
                    self.timeline.append({"at": time.time(), "findings": gist})

    def checkpoint(self, name: str, findings: list[Obj], **more: Any) -> None:
        time.sleep(CATCH_UP_SECONDS)
        self.checkpoints.append({"name": name, "at": time.time(), "report": self.server.report()})
        if findings and not self.has_restarted:
            self.has_restarted = True
            self._restart_both()

    def _restart_both(self) -> None:
        self.server.kill()
        self.server.start()
        self._wait_until_current()
        self.control_plane.restart(self.policy, self.apiserver_flags)
        self._wait_until_current()

    def _wait_until_current(self) -> None:
        now = time.time()
        self.server.until("it is current", lambda: (self.server.metric("judged_timestamp_seconds") or 0) > now)


def play(name: str, binary: Path, out: Path) -> None:
    """Call `host.isolate` first."""
    log = out / "audit.log"
    with tempfile.TemporaryDirectory(prefix="kubelab-") as folder:
        with WatchedCluster(Path(folder), binary) as cluster:
            PLAYS[name](cluster)
            cluster.checkpoint("end", [])
            (out / "server.log").write_text(cluster.server.log())
        shutil.copy(cluster.control_plane.audit_log, log)
    for checkpoint in cluster.checkpoints:
        at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(checkpoint["at"]))
        command = [str(binary), "replay", str(log), f"--at={at}", *THRESHOLDS, "--output=json"]
        checkpoint["replay"] = json.loads(subprocess.run(command, env={}, capture_output=True, check=True).stdout)
    lines = [line for line in log.read_bytes().split(b"\n") if line.endswith(b"}") and USER.encode() in line]
    verbs = Counter(event["verb"] for event in map(json.loads, lines) if event["user"].get("username") == USER)
    answers = {"verbs": verbs, "timeline": cluster.timeline, "checkpoints": cluster.checkpoints}
    (out / ANSWERS).write_text(json.dumps(answers, indent=1))
