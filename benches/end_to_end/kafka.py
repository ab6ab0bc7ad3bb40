"""Measures `kubelimbo serve` on a real Kafka broker, beside `kcat -C`. It needs Linux, kcat, Java and Maven."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kubelab.server import LOOPBACK, Server

from driver import cpu_seconds, peak_mib
from logs import Bench
from replay import is_installed
from timing import Cost, Program, print_table, run_once

ROOT = Path(__file__).resolve().parents[2]
# The broker takes the next two as well.
PORT = 19092
TIMEOUT = 300
LONGEST_PAUSE = 0.5
CLUSTERS = 100
EVENTS_PER_CLUSTER = 1000


@contextmanager
def running(log: Path, *command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.kill()


def while_alive(process: subprocess.Popen[bytes]) -> Iterator[None]:
    deadline = time.time() + TIMEOUT
    while process.poll() is None and time.time() < deadline:
        yield
        time.sleep(0.05)
    sys.exit(f"failed or timed out: {process.args!r}")


@contextmanager
def broker(folder: Path, port: int) -> Iterator[str]:
    address = f"{LOOPBACK}:{port}"
    with running(folder.with_suffix(".log"), ROOT / "lab" / "kafka", folder, str(port)) as process:
        for _ in while_alive(process):
            if subprocess.run(["kcat", "-b", address, "-L", "-m", "1"], capture_output=True).returncode == 0:
                break
        yield address


def run_kcat(address: str, *flags: str) -> Cost:
    return run_once(Program(["kcat", "-b", address, "-q", *flags]))


def has_taken(server: Server, events: int, began: float) -> bool:
    """A scrape has megabytes, and costs as much as thousands of events. So it waits half the time that seems left."""
    taken = server.metric("events_total") or 0
    if 0 < taken < events:
        time.sleep(min((time.perf_counter() - began) * (events / taken - 1) / 2, LONGEST_PAUSE))
    return taken >= events


def run_kubelimbo(binary: Path, folder: Path, address: str, topic: str, events: int) -> Cost:
    """From when it has joined its group, which kcat need not do, until every event is synced and applied."""
    state = Path(tempfile.mkdtemp(dir=folder))
    flags = [f"--kafka-brokers={address}", f"--kafka-topic={topic}", f"--kafka-group={state.name}"]
    with Server(binary, state, *flags, "--kafka-cluster-from=key", "--max-clusters=1000") as server:
        server.until("it has joined", lambda: "consuming from Kafka" in server.log(), pause=0.005)
        began = time.perf_counter()
        server.until("it has every event", lambda: has_taken(server, events, began), pause=0.05)
        cost = Cost(time.perf_counter() - began, cpu_seconds(server), peak_mib(server))
        report = server.report("default")
    if report["findings"] or report["input"]["malformed"]:
        sys.exit(f"expected a healthy log: {report['input']}, {report['findings'][:1]}")
    return cost


def measure_rate(bench: Bench, address: str, log: Path, codec: str) -> None:
    with log.open("rb") as file:
        events = sum(1 for _ in file)
    run_kcat(address, "-P", "-t", codec, "-z", codec, "-l", str(log))
    os.sync()  # Or the journal's syncs would wait for the broker's writes.
    costs: dict[str, list[Cost]] = defaultdict(list)
    consume = ["-C", "-t", codec, "-c", str(events)]
    for _ in range(bench.runs):
        costs["`kcat -C`"].append(run_kcat(address, *consume))
        # By default, librdkafka stops fetching for a second whenever its queue is full.
        costs["`kcat -C`, never pausing"].append(run_kcat(address, *consume, "-X", "queued.min.messages=10000000"))
        for suffix, binary in bench.binaries().items():
            costs[f"kubelimbo{suffix}"].append(run_kubelimbo(binary, bench.folder, address, codec, events))
    seconds = {name: statistics.median(cost.seconds for cost in each) for name, each in costs.items()}
    shares = {name: f"{seconds['`kcat -C`'] / own:.0%}" for name, own in seconds.items()}
    rows = []
    for name, each in costs.items():
        cpu = statistics.median(cost.cpu_seconds for cost in each) / events * 1e6
        peak = max(cost.peak_mib for cost in each)
        rows.append([name, f"{seconds[name]:.2f}", shares[name], f"{cpu:.1f}", f"{peak:.0f}"])
    title = f"Kafka, compression {codec}: {log.stat().st_size / 1e9:.2f} GB, {events:,} events"
    print_table(title, ["", "Seconds", "Rate", "CPU µs an event", "Peak MiB"], rows)
    for suffix in bench.binaries() if codec == "none" else ():
        bench.note("Kafka, as a share of `kcat -C`'s rate", suffix, shares[f"kubelimbo{suffix}"])


def measure_clusters(bench: Bench, address: str, log: Path) -> None:
    with log.open("rb") as file:
        lines = list(itertools.islice(file, EVENTS_PER_CLUSTER))
    peaks: dict[str, list[float]] = defaultdict(list)
    for count in (1, CLUSTERS + 1):
        keyed = bench.folder / f"clusters-{count}"
        keyed.write_bytes(b"".join(b"c%d\t%b" % (number, line) for line in lines for number in range(count)))
        run_kcat(address, "-P", "-t", keyed.name, "-K", "\t", "-l", str(keyed))
        for suffix, binary in bench.binaries().items():
            peaks[suffix].append(run_kubelimbo(binary, bench.folder, address, keyed.name, count * len(lines)).peak_mib)
    rows = [[f"kubelimbo{suffix}", f"{(many - one) / CLUSTERS:.1f}"] for suffix, (one, many) in peaks.items()]
    print_table(f"Each of {CLUSTERS} more clusters from Kafka, of {len(lines):,} events", ["", "MiB"], rows)


def kafka(bench: Bench) -> None:
    if is_installed(["kcat"]) and is_installed(["java"]):
        log, bench = bench.writes(), replace(bench, first_install=None)
        with broker(bench.folder / "broker", PORT) as address:
            measure_rate(bench, address, log, "none")


def kafka_sizing(bench: Bench) -> None:
    if is_installed(["kcat"]) and is_installed(["java"]):
        log, bench = bench.writes(), replace(bench, first_install=None)
        with broker(bench.folder / "second-broker", PORT) as address:
            measure_rate(bench, address, log, "zstd")
            measure_clusters(bench, address, log)
