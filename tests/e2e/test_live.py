"""Two scenarios of `lab/live`, which `lab/README.md` describes."""

import subprocess
from pathlib import Path

import pytest
from kubelab.labels import ref, stuck
from kubelab.live.judge import EXACT, FALSE, MISSED, VAGUER, WRONG, Tally, outcome

from support import BINARY, ROOT, Json

SCENARIOS = ("field-reports", "sync-wave-order")
POD, NODE, OTHER = ref("Pod", "shop", "web"), ref("Node", None, "node-1"), ref("Node", None, "node-2")


@pytest.mark.cluster
def test_a_scan_and_thinned_streams_find_every_stuck_deletion_by_reading_alone(tmp_path: Path) -> None:
    done = subprocess.run([ROOT / "lab/live", BINARY, tmp_path, *SCENARIOS], capture_output=True, text=True)
    assert done.returncode == 0, [done.stdout, done.stderr, *(it.read_text() for it in tmp_path.glob("*/output"))]
    tally = Tally()
    for name in SCENARIOS:
        tally.add(tmp_path / name)
    exact = {source: counts[EXACT] for source, counts in tally.outcomes.items()}
    assert exact == {"scan": 8, "explain": 1, "replay": 11, "full": 11, "eks": 10, "gke": 10}, str(tally)
    # A server watches until its first audit events come.
    assert set(tally.verbs) - {"watch"} == {"get", "list"}


@pytest.mark.parametrize(
    ("cause", "root", "expected"),
    [
        ("node_unresponsive", NODE, EXACT),
        ("node_unresponsive", POD, VAGUER),
        ("undetermined", POD, VAGUER),
        ("node_unresponsive", OTHER, WRONG),
        ("controller_gone", NODE, WRONG),
    ],
)
def test_the_judge_tells_less_specific_from_wrong(cause: str, root: Json, expected: str) -> None:
    found, wanted = {"cause": cause, "roots": [root]}, stuck("node_unresponsive", POD, NODE)
    assert outcome(found, wanted, ["pods/shop/web"]) == expected
    assert (outcome(found, None, []), outcome(None, wanted, [])) == (FALSE, MISSED)
