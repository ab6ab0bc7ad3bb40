"""The `live` command."""

import json
from pathlib import Path

from kubelab import host
from kubelab.live.judge import Tally, stuck_in
from kubelab.live.play import play
from kubelab.scenarios import SCENARIOS
from kubelab.series import Series

DESCRIPTION = """Plays scenarios, and at each checkpoint holds `scan` and `serve` with credentials against them.
The exit status is 1 if an answer is wrong, missing or false, kubelimbo did more than read, or a scenario failed."""


def main() -> int:
    return Series("live", DESCRIPTION, SCENARIOS, leaving_stuck(), play, Tally()).main()


def leaving_stuck() -> list[str]:
    def has_stuck(file: Path) -> bool:
        return any(stuck_in(checkpoint["findings"]) for checkpoint in json.loads(file.read_text())["checkpoints"])

    return sorted(file.parent.name for file in host.LAB.parent.glob("fixtures/*/expected.json") if has_stuck(file))
