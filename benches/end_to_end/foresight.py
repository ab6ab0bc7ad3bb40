"""The parts of the benchmark that measure standing risks, holders of quota and `preflight`."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from kubelab.server import Server

from driver import await_healthy
from instructions import count
from logs import Bench, count_lines
from replay import is_installed
from serve import Row, print_for_each_binary, send
from shapes import Sequel
from timing import print_table

# What runs only for the sake of risks and `preflight`. None of these is inlined, and none calls another.
FUNCTIONS = [
    "*::risks::risks",
    "*::with_finalizers::likeness",
    "*::ObjectsWithFinalizers*::refile",
    "*::deletion_role::read",
    "*::deployer::marks",
    "*::deployer::membership",
]
# The same for holders and refusals.
HOLDER_FUNCTIONS = [
    "*::facts::holders::of",
    "*::facts::quota_refusals::of",
    "*::refusal_causes::explain",
    "*::refusal_causes::reasons",
    "*::note_admitted",
    "*::note_refused_request",
    "*::observe::workload::read",
    "*::observe::workload::stated_in_pod",
    "*::observe::pod::obstacle",
]
OBJECTS = 10_000


def risks(bench: Bench) -> None:
    if not is_installed(["valgrind"]):
        return
    objects = bench.sized(OBJECTS)
    logs = {
        "Mostly writes": bench.log or bench.generated("writes", bench.sized(5)),
        f"{objects:,} objects, half with an operator's finalizer": bench.generated("operated", objects),
    }
    rows = []
    for name, log in logs.items():
        total, own = count(bench, bench.unstripped(), log), count(bench, bench.unstripped(), log, FUNCTIONS)
        rows.append([name, f"{total / 1e6:,.0f}", f"{own / 1e6:,.1f}", f"{own / (total - own):.1%}"])
    print_table("What risks add to a replay", ["", "Million instructions", "For risks", "Added"], rows)


def holders(bench: Bench) -> None:
    if not is_installed(["valgrind"]):
        return
    log = bench.log or bench.generated("writes", bench.sized(5))
    total, own = count(bench, bench.unstripped(), log), count(bench, bench.unstripped(), log, HOLDER_FUNCTIONS)
    row = ["Mostly writes", f"{total / 1e6:,.0f}", f"{own / 1e6:,.1f}", f"{own / (total - own):.1%}"]
    print_table("What holders and refusals add to a replay", ["", "Million instructions", "For them", "Added"], [row])


def preflight(bench: Bench) -> None:
    objects = bench.sized(OBJECTS)
    log, title = bench.generated("operated", objects), f"`preflight --server` of a namespace with {objects:,} objects"
    print_for_each_binary(bench, title, "Seconds", lambda it: ask_server(it, log, objects))


def ask_server(bench: Bench, log: Path, objects: int) -> Iterator[Row]:
    with Server(bench.binary, bench.folder / "operated") as server, log.open("rb") as file:
        quiet = [line.encode() for line in Sequel(objects).settle()]
        send(server, [*file, *quiet])
        await_healthy(server, count_lines(log) + len(quiet))
        for names, verdict in ((["tenant-0"], "clear"), (["tenant-0", "widgets"], "blocked")):
            command = [str(bench.binary), "preflight", *(f"namespace/{name}" for name in names), "--output=json"]
            seconds = []
            for _ in range(bench.runs):
                began = time.perf_counter()
                printed = subprocess.run([*command, "--server", server.api], env={}, capture_output=True).stdout
                seconds.append(time.perf_counter() - began)
            answer = json.loads(printed)
            if answer["verdict"] != verdict or len(answer["deletes"]) < objects:
                sys.exit(f"expected {verdict} for {objects} objects: {answer['problems'][:1]}, {answer['blindSpots']}")
            beside = "Alone" if len(names) == 1 else "With its operator's namespace"
            yield f"{beside}, `{verdict}`, longest of {bench.runs}", f"{max(seconds):.2f}"
