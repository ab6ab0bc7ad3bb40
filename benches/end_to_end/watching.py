#!/usr/bin/env python3
"""Measures a server with no audit stream on a real API server with 20,000 objects and 100 CRDs."""

import argparse
import json
import re
import sys
import time
from collections import Counter
from pathlib import Path

sys.dont_write_bytecode = True  # Root would own the cache files.
sys.path.append(str(Path(__file__).resolve().parents[2] / "lab"))

from kubelab import host  # noqa: E402
from kubelab.control_plane import ControlPlane  # noqa: E402
from kubelab.objects import Obj  # noqa: E402
from kubelab.server import Server  # noqa: E402

from scan import OPERATOR, api_server, stage  # noqa: E402

USER = "kubelimbo"
RULES: list[Obj] = [
    {"level": "Metadata", "users": [USER], "omitStages": ["ResponseStarted", "ResponseComplete"]},
    {"level": "None"},
]


def verbs(plane: ControlPlane) -> Counter[str]:
    return Counter(json.loads(line)["verb"] for line in plane.audit_log.read_text().splitlines())


def mebibytes(server: Server, name: str) -> int:
    found = re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
    return int(found[1]) >> 10 if found else 0


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / 100


def measure(plane: ControlPlane, binary: Path, quiet_seconds: int) -> None:
    flags = [f"--kubeconfig={plane.kubeconfig(USER)}", "--deletion-slo=1s", "--log-format=json"]
    began = time.monotonic()
    with Server(binary, plane.folder / "state", *flags) as server:
        server.until(
            "it finds the operator", lambda: f'"name": "{OPERATOR}"' in json.dumps(server.report()["findings"])
        )
        start, start_cpu = time.monotonic() - began, cpu_seconds(server)
        time.sleep(5)
        before = verbs(plane)
        time.sleep(quiet_seconds)
        after = verbs(plane)
        line = next(it for it in map(json.loads, server.log().splitlines()) if "kinds" in it)
        print(f"Watching {line['objects']} objects of {line['kinds']} kinds")
        print(f"First finding after {start:.0f} s, and {start_cpu:.1f} s of CPU")
        print(f"Memory: {mebibytes(server, 'VmHWM')} MiB at its peak, {mebibytes(server, 'VmRSS')} MiB at the end")
        print(
            f"In {quiet_seconds} quiet seconds: {cpu_seconds(server) - start_cpu:.1f} s of CPU, {dict(after - before)}"
        )
        print(f"All its requests: {dict(after)}")
    if set(after) - {"get", "list", "watch"} or after["list"] > before["list"]:
        raise host.LabError("it wrote, or listed while nothing changed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the kubelimbo to measure")
    parser.add_argument("--namespaces", type=int, default=100, help="each has 200 objects")
    parser.add_argument("--quiet-seconds", type=int, default=630, help="the default outlasts two renewals of a watch")
    options = parser.parse_args()
    with api_server(RULES) as plane:
        stage(plane, options.namespaces)
        measure(plane, options.binary.resolve(), options.quiet_seconds)


if __name__ == "__main__":
    try:
        main()
    except host.LabError as error:
        sys.exit(f"watching.py: {error}")
