"""The part of the benchmark that builds kubelimbo in a fresh clone, as it is installed and as it is released."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

from logs import BENCH, Bench
from replay import replay, verify
from timing import Cost, Program, measure, print_table, run_once

BUILDS = {"The first install": [], "A release archive's profile": ["--profile=dist"]}


def build(clone: Path, root: Path, flags: list[str]) -> Cost:
    """Crates have been fetched, and nothing has been built."""
    places = [f"--path={clone}", f"--root={root}", f"--target-dir={root / 'target'}"]
    return run_once(Program(["cargo", "install", "--quiet", "--locked", "--offline", *places, *flags]))


def install(bench: Bench) -> None:
    clone = bench.folder / "clone"
    subprocess.run(["git", "clone", "--quiet", BENCH.parents[1], clone], check=True)
    subprocess.run(["cargo", "fetch", "--quiet", "--locked"], cwd=clone, check=True)
    # A cache of compiled crates would hide the cost.
    os.environ["RUSTC_WRAPPER"] = ""
    builds, programs = {}, {}
    for number, (name, flags) in enumerate(BUILDS.items()):
        root = bench.folder / f"install-{number}"
        builds[name], binary = build(clone, root, flags), root / "bin" / "kubelimbo"
        verify(replace(bench, binary=binary, against=None), bench.writes())
        programs[name] = Program(replay(binary, bench.writes()))
    replays = measure(programs, bench.runs)
    rows = [
        [name, f"{cost.seconds / 60:.1f}", f"{cost.cpu_seconds / 60:.1f}", f"{replays[name].cpu_seconds:.2f}"]
        for name, cost in builds.items()
    ]
    print_table("Building, without Kafka", ["", "Minutes", "CPU minutes", "CPU seconds of a replay"], rows)
    first, released = BUILDS
    ratio = replays[first].cpu_ratio(replays[released])
    bench.note("CPU of the first install's replay, against a release archive's", "", f"{ratio:.2f} times")
    bench.note("CPU time to build that install in a fresh clone", "", f"{builds[first].cpu_seconds / 60:.1f} minutes")
