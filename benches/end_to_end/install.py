"""The part of the benchmark that builds kubelimbo in a fresh clone, as it is installed and as it is released."""

import os
import subprocess
from dataclasses import replace

from logs import BENCH, FIRST_INSTALL, Bench
from replay import replays, verify
from timing import Program, measure, print_table, run_once


def install(bench: Bench) -> Bench:
    """Returns the benchmark with the two new binaries, for the other parts to measure."""
    clone, root = bench.folder / "clone", bench.folder / "install"
    subprocess.run(["git", "clone", "--quiet", BENCH.parents[1], clone], check=True)
    subprocess.run(["cargo", "fetch", "--quiet", "--locked"], cwd=clone, check=True)
    # Nothing may have been built before, and a cache of compiled crates would hide the cost.
    os.environ |= {"CARGO_TARGET_DIR": str(clone / "target"), "RUSTC_WRAPPER": ""}
    first = run_once(Program(["cargo", "install", "--quiet", "--locked", f"--path={clone}", f"--root={root}"]))
    archive = run_once(Program([clone / "deploy" / "build"]))
    bench = replace(bench, binary=clone / "target" / "dist" / "kubelimbo", first_install=root / "bin" / "kubelimbo")

    verify(bench, bench.writes())
    costs = measure(replays(bench, "", bench.writes()), bench.runs)
    rows = []
    for name, suffix, build in (("The first install", FIRST_INSTALL, first), ("A release archive", "", archive)):
        minutes = f"{build.cpu_seconds / 60:.1f}"
        rows.append([name, f"{build.seconds / 60:.1f}", minutes, f"{costs[suffix].cpu_seconds:.2f}"])
        bench.note("CPU time to build it in a fresh clone", suffix, f"{minutes} minutes")
    print_table("Building", ["", "Minutes", "CPU minutes", "CPU seconds of a replay"], rows)
    ratio = costs[FIRST_INSTALL].cpu_ratio(costs[""])
    bench.note("CPU of a replay, against a release archive's", FIRST_INSTALL, f"{ratio:.2f} times")
    return bench
