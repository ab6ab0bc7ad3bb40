"""One scenario of `lab/watch`, and its judge."""

import json
import subprocess
from pathlib import Path

import pytest
from kubelab.labels import ref
from kubelab.live.judge import ANSWERS, EXACT
from kubelab.watch.judge import Tally

from support import BINARY, ROOT, Json

POD = ref("Pod", "shop", "web")
STUCK = {"kind": "stuck_deletion", "cause": "node_unresponsive", "object": POD, "roots": [ref("Node", None, "node-1")]}
LOGGED = STUCK | {"since": "1970-01-01T00:00:00Z", "until": "1970-01-01T00:05:00Z"}


@pytest.mark.cluster
def test_a_watch_finds_what_the_log_does_through_restarts(tmp_path: Path) -> None:
    done = subprocess.run([ROOT / "lab/watch", BINARY, tmp_path, "jobs-and-volumes"], capture_output=True, text=True)
    assert done.returncode == 0, [done.stdout, done.stderr, *(it.read_text() for it in tmp_path.glob("*/output"))]
    tally = Tally()
    tally.add(tmp_path / "jobs-and-volumes")
    assert tally.outcomes == {EXACT: 6}, str(tally)
    assert set(tally.verbs) == {"get", "list", "watch"}


@pytest.mark.parametrize(
    ("timeline", "is_sound"),
    [
        ({45: [STUCK], 305: []}, True),
        ({105: [STUCK], 305: []}, False),
        ({45: [STUCK], 365: []}, False),
        ({45: [STUCK], 100: [], 120: [STUCK], 305: []}, False),
        ({45: [STUCK | {"cause": "controller_gone"}], 305: []}, False),
        ({45: [STUCK, STUCK | {"object": ref("Pod", "shop", "other")}], 305: []}, False),
        ({0: []}, False),
    ],
)
def test_the_judge_fails_what_is_late_wrong_or_missing(
    tmp_path: Path, timeline: dict[int, list[Json]], is_sound: bool
) -> None:
    end = {"at": 400, "report": {"findings": []}, "replay": {"findings": [], "resolved": [LOGGED]}}
    moments = [{"at": at, "findings": findings} for at, findings in timeline.items()]
    (tmp_path / ANSWERS).write_text(json.dumps({"verbs": {"get": 1}, "timeline": moments, "checkpoints": [end]}))
    tally = Tally()
    tally.add(tmp_path)
    assert tally.is_sound() == is_sound
