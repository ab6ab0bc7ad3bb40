"""The parts of the benchmark that ask a cluster itself, at one size and at ten times that."""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack

import clusters
from clusters import Cluster
from logs import Bench
from stand_in import serving
from timing import Cost, Program, measure, print_table

OBJECTS = 20_700
SMALL_NAMESPACE = "namespace/team-0"
SCAN, PREFLIGHT, EXPLAIN = "`scan`", "`preflight` of one namespace", "`explain` of one namespace"
JSON, QUOTAS = "`scan -o json`", "`quotas`"
COMMANDS = {
    SCAN: ["scan"],
    PREFLIGHT: ["preflight", SMALL_NAMESPACE],
    EXPLAIN: ["explain", SMALL_NAMESPACE],
    JSON: ["scan", "--output=json"],
    QUOTAS: ["quotas"],
}

# By command, with the binary's suffix, and by the number of objects.
Costs = dict[tuple[str, int], Cost]


def checked(program: Program, command: str, cluster: Cluster) -> Program:
    """Makes sure that what is timed gives the right answer. This also has the stand-in encode its pages."""
    done = subprocess.run([*program.command, "--output=json"], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(f"failed: {program}\n{done.stderr}")
    answer = json.loads(done.stdout)
    if command == SCAN and len(answer["findings"]) != cluster.findings:
        sys.exit(f"{program} should give {cluster.findings} findings, not {len(answer['findings'])}")
    if command == PREFLIGHT and answer["verdict"] != cluster.verdict:
        sys.exit(f"{program} should say {cluster.verdict}: {answer['problems'][:1]}, {answer['blindSpots']}")
    return Program(program.command, status=done.returncode)


def measure_shape(bench: Bench, shape: Callable[[int], Cluster], objects: int, commands: list[str]) -> Costs:
    programs: dict[tuple[str, int], Program] = {}
    apps = bench.sized(round(objects / clusters.OBJECTS_PER_APP), least=8)
    with ExitStack() as stack:
        for cluster in (shape(apps), shape(10 * apps)):
            kubeconfig = bench.folder / f"kubeconfig-{cluster.count}"
            stack.enter_context(serving(cluster, kubeconfig))
            for command in commands:
                for suffix, binary in bench.binaries().items():
                    program = Program([binary, *COMMANDS[command], f"--kubeconfig={kubeconfig}"])
                    programs[command + suffix, cluster.count] = checked(program, command, cluster)
        return measure(programs, bench.runs)


def growth_rows(costs: Costs) -> list[list[str]]:
    small, large = sorted({objects for _, objects in costs})
    rows = []
    for name in dict.fromkeys(name for name, _ in costs):
        before, after = costs[name, small], costs[name, large]
        figures = [f"{before.cpu_seconds:.2f}", f"{after.cpu_seconds:.2f}", f"{after.cpu_ratio(before):.1f}"]
        rows.append([name, f"{small:,} and {large:,}", *figures, f"{after.peak_mib:.0f}"])
    return rows


HEADS = ["Objects", "CPU seconds, smaller", "CPU seconds, larger", "Ratio", "Peak MiB, larger"]


def cluster(bench: Bench) -> None:
    costs = measure_shape(bench, clusters.workloads, OBJECTS, [SCAN, PREFLIGHT, EXPLAIN])
    print_table("A cluster, and ten times that", ["", *HEADS], growth_rows(costs))
    small, large = sorted({objects for _, objects in costs})
    for suffix in bench.binaries():
        scan, preflight = costs[SCAN + suffix, large], costs[PREFLIGHT + suffix, large]
        growth = scan.cpu_ratio(costs[SCAN + suffix, small])
        bench.note(f"CPU of `scan` for {large:,} objects, against {small:,}", suffix, f"{growth:.1f} times")
        against_scan = f"{preflight.cpu_ratio(scan):.2f} times"
        bench.note("CPU of `preflight` for one small namespace among them, against that `scan`", suffix, against_scan)


def shapes(bench: Bench) -> None:
    rows = []
    for shape in clusters.SHAPES:
        # Quotas are most of a report's bytes.
        commands = [SCAN, PREFLIGHT, JSON, QUOTAS] if shape is clusters.quotas else [SCAN, PREFLIGHT]
        costs = measure_shape(bench, shape, OBJECTS // 4, commands)
        rows += [[shape.__name__, *row] for row in growth_rows(costs)]
    print_table("Clusters of other shapes, and ten times each", ["Shape", "", *HEADS], rows)
