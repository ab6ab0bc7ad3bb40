"""Runs programs, and prints what they cost as Markdown."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

Name = TypeVar("Name")
Words = Sequence[str | Path]


@dataclass(frozen=True)
class Program:
    command: Words
    fed_by: Words | None = None
    is_slow: bool = False
    status: int = 0


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float

    def cpu_ratio(self, other: Self) -> float:
        return self.cpu_seconds / other.cpu_seconds


def children_cpu_seconds() -> float:
    """GNU time has only hundredths, which is too coarse for a short run."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_once(program: Program) -> Cost:
    with ExitStack() as stack:
        feeder = program.fed_by and stack.enter_context(subprocess.Popen(program.fed_by, stdout=subprocess.PIPE))
        usage = stack.enter_context(tempfile.NamedTemporaryFile("r"))
        # A child's peak memory starts from its parent's, so the parent has to be smaller than Python.
        command: Words = ["time", "--quiet", "--format=%M", f"--output={usage.name}", *program.command]
        source, start = feeder.stdout if feeder else subprocess.DEVNULL, time.perf_counter()
        before = children_cpu_seconds()
        status = subprocess.run(command, stdin=source, stdout=subprocess.DEVNULL).returncode
        seconds, cpu_seconds = time.perf_counter() - start, children_cpu_seconds() - before
        peak_kib = usage.read()
    if status != program.status or (feeder and feeder.returncode != 0):
        sys.exit(f"failed: {program}")
    return Cost(seconds, cpu_seconds, int(peak_kib) / 1024)


def measure(programs: Mapping[Name, Program], runs: int) -> dict[Name, Cost]:
    """Median times and the highest peak. The programs take turns, so that a noisy moment is shared between them."""
    costs: dict[Name, list[Cost]] = {name: [] for name in programs}
    for run in range(runs):
        for name, program in programs.items():
            if run == 0 or not program.is_slow:
                costs[name].append(run_once(program))
    return {
        name: Cost(
            statistics.median(cost.seconds for cost in each),
            statistics.median(cost.cpu_seconds for cost in each),
            max(cost.peak_mib for cost in each),
        )
        for name, each in costs.items()
    }


def print_table(title: str, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = ["| " + " | ".join(row) + " |" for row in (heads, *rows)]
    print(f"### {title}\n", lines[0], "|---" * len(heads) + "|", *lines[1:], "", sep="\n", flush=True)


def print_costs(title: str, costs: Mapping[str, Cost]) -> None:
    """Ratios are to the first row."""
    unit = next(iter(costs.values())).seconds
    rows = [
        [name, f"{it.seconds:.2f}", f"{it.seconds / unit:.2f}", f"{it.cpu_seconds:.2f}", f"{it.peak_mib:.0f}"]
        for name, it in costs.items()
    ]
    print_table(title, ["", "Seconds", "Ratio", "CPU seconds", "Peak MiB"], rows)
