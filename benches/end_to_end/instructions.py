"""The part of the benchmark that counts instructions with callgrind. Unlike times, the counts hardly vary."""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from logs import Bench, count_lines
from replay import is_installed, replay, verify
from timing import print_table


def count(bench: Bench, binary: Path, log: Path, functions: Sequence[str] = ()) -> int:
    """Those of a whole replay on one thread, or only those within the functions."""
    callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={bench.folder / 'callgrind.out'}"]
    command = [*callgrind, *(f"--toggle-collect={name}" for name in functions), *replay(binary, log, 1)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    counted = re.search(r"Collected : ([1-9]\d*)", printed)
    if not counted:
        sys.exit(f"callgrind counted nothing within {functions or binary}; is the binary stripped?")
    return int(counted[1])


def instructions(bench: Bench) -> None:
    if not is_installed(["valgrind"]):
        return
    log = bench.log or bench.generated("writes", bench.sized(10))
    title, events = f"Instructions of a replay on one thread: {verify(bench, log)}", count_lines(log)
    totals = {suffix: count(bench, binary, log) for suffix, binary in bench.binaries().items()}
    rows = []
    for suffix, total in totals.items():
        each = f"{total / events:,.0f}"
        rows.append([f"kubelimbo{suffix}", f"{total / 1e6:,.1f}", each, f"{total / totals['']:.3f}"])
        bench.note("Instructions for an event, on one thread", suffix, each)
    print_table(title, ["", "Million instructions", "For an event", "Ratio"], rows)
