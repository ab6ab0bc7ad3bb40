"""The parts of the benchmark that time `kubelimbo replay`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from logs import BENCH, Bench, count_lines
from shapes import describe_large
from timing import Cost, Program, Words, measure, print_costs, print_table

JQ_FILTER = "select(.responseObject.metadata.deletionTimestamp?)"
ROTATED_FILES = 50
THREADS = {"2 threads": 2, "1 thread": 1}
# For each ending of a file's name: what makes such a file, and what decompresses it without writing the result.
COMPRESSORS = {
    "gz": (["pigz"], [["igzip", "-t"], ["pigz", "-t"]]),
    "zst": (["zstd", "-q", "-T0"], [["zstd", "-q", "-t"]]),
}


def replay(binary: Path, log: Path | str, threads: int = 2) -> Words:
    return [binary, "replay", log, "--threads", str(threads)]


def replays(
    bench: Bench, name: str, log: Path | str, threads: int = 2, fed_by: Words | None = None
) -> dict[str, Program]:
    """A row for each binary."""
    return {name + suffix: Program(replay(it, log, threads), fed_by) for suffix, it in bench.binaries().items()}


def verify(bench: Bench, log: Path, findings: int = 0) -> str:
    """Makes sure that what is timed gives the right answer, warms the page cache, and describes the log."""
    for binary in bench.binaries().values():
        report = json.loads(subprocess.check_output([*replay(binary, log), "--output", "json"]))
        found = (len(report["findings"]) + len(report["resolved"]), report["input"]["malformed"])
        if found != (findings, 0):
            sys.exit(f"{binary}: {log.name} should give {findings} findings and no bad record, not {found}")
    size = sum(file.stat().st_size for file in (log.iterdir() if log.is_dir() else [log]))
    return f"{size / 1e6:,.0f} MB, {report['input']['events']:,} events"


def is_installed(command: Words) -> bool:
    if not (found := shutil.which(command[0])):
        print(f"left out, because it is not installed: {command[0]}", file=sys.stderr)
    return bool(found)


def compare(bench: Bench, title: str, programs: dict[str, Program]) -> dict[str, Cost]:
    installed = {name: program for name, program in programs.items() if is_installed(program.command)}
    costs = measure(installed, bench.runs)
    print_costs(title, costs)
    return costs


def ours(bench: Bench, log: Path) -> dict[str, Program]:
    programs: dict[str, Program] = {}
    for name, count in THREADS.items():
        programs |= replays(bench, f"kubelimbo, {name}", log, count)
    return programs


def duckdb(bench: Bench, threads: int) -> Program:
    return Program(["duckdb", "-cmd", f"SET threads = {threads}", "-f", bench.query])


def verify_duckdb(bench: Bench) -> None:
    """Makes sure that the project's own query has read the log, and found deletions in it."""
    if bench.query == BENCH / "query.sql" and not bench.log and shutil.which("duckdb"):
        answer = subprocess.check_output(["duckdb", "-csv", "-noheader", "-f", bench.query], text=True)
        if int(answer) == 0:
            sys.exit(f"DuckDB has found no deletion in {os.environ['LOG']}")


def plain(bench: Bench, title: str, log: Path) -> dict[str, Cost]:
    os.environ["LOG"] = str(log)
    verify_duckdb(bench)
    others = {f"DuckDB, {name}": duckdb(bench, count) for name, count in THREADS.items()}
    others["`wc -l`"] = Program(["wc", "-l", log])
    return compare(bench, f"{title}: {verify(bench, log)}", ours(bench, log) | others)


def writes(bench: Bench) -> None:
    costs = plain(bench, "Mostly writes", bench.writes())
    if peer := costs.get("DuckDB, 2 threads"):
        for suffix in bench.binaries():
            speed = peer.seconds / costs[f"kubelimbo, 2 threads{suffix}"].seconds
            bench.note("Replay against DuckDB, on two threads", suffix, f"{speed:.2f} times as fast")


def jq(bench: Bench) -> None:
    log = bench.writes()
    programs = replays(bench, "kubelimbo, 2 threads", log) | {"jq": Program(["jq", "-c", JQ_FILTER, log], is_slow=True)}
    compare(bench, f"Mostly writes, beside jq: {verify(bench, log)}", programs)


def reads(bench: Bench) -> None:
    plain(bench, "Mostly reads", bench.generated("reads", bench.sized(10, least=2)))


def flux(bench: Bench) -> None:
    plain(bench, "Real controllers", bench.generated("flux", bench.sized(50, least=2)))


def rotated(bench: Bench) -> None:
    folder = bench.folder / "rotated"
    folder.mkdir()
    split = ["split", f"--number=l/{ROTATED_FILES}", "--elide-empty-files", "--filter=gzip -1 >$FILE.log.gz"]
    subprocess.run([*split, bench.writes(), folder / "audit-"], check=True)
    os.environ["LOG"] = str(folder / "*.gz")
    title = f"Mostly writes, as {ROTATED_FILES} gzip files: {verify(bench, folder)}"
    compare(bench, title, ours(bench, folder) | {"DuckDB, 2 threads": duckdb(bench, 2)})


def compressed(bench: Bench) -> None:
    for ending, (compress, checks) in COMPRESSORS.items():
        if is_installed(compress):
            log = bench.written(f"writes.log.{ending}", [*compress, "-c", bench.writes()])
            os.environ["LOG"] = str(log)
            others = {f"`{check[0]} -t`": Program([*check, log]) for check in checks}
            others["DuckDB, 2 threads"] = duckdb(bench, 2)
            compare(bench, f"Mostly writes, as `.{ending}`: {verify(bench, log)}", ours(bench, log) | others)


def tenfold(bench: Bench, title: str, kind: str, unit: str, size: int) -> None:
    logs = {count: bench.generated(kind, count) for count in (size, 10 * size)}
    # Each stuck object is a finding, and so is the quota that they hold.
    names = {n: f"{n:,} {unit}: {verify(bench, log, n + 1 if kind == 'stuck' else 0)}" for n, log in logs.items()}
    programs: dict[str, Program] = {}
    for count, log in logs.items():
        programs |= replays(bench, names[count], log)
    compare(bench, title, programs)


def growth(bench: Bench) -> None:
    tenfold(bench, "Ten times the log", "writes", "rounds", bench.sized(10))
    tenfold(bench, "Ten times the stuck objects in one namespace", "stuck", "objects", bench.sized(1000))


def memory(bench: Bench) -> None:
    rounds, steady, (large, pods) = bench.sized(300), bench.steady(), bench.large()
    verify(bench, large)
    piped = {f"{rounds} rounds of writes": bench.generator("writes", rounds)}
    for events in (count_lines(steady) // 3, count_lines(steady)):
        piped[f"At most 3,000 live pods, after {events:,} events"] = ["head", "-n", str(events), steady]
    programs: dict[str, Program] = {}
    for name, feeder in piped.items():
        programs |= replays(bench, f"{name}, piped in", "-", fed_by=feeder)
    for count, log in ((pods // 5, bench.generated("large", pods // 5)), (pods, large)):
        programs |= replays(bench, describe_large(count), log)
    rows = [[name, f"{cost.peak_mib:.0f}"] for name, cost in measure(programs, runs=1).items()]
    print_table("Memory in replay", ["", "Peak MiB"], rows)
