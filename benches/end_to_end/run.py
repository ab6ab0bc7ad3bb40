#!/usr/bin/env python3
"""Measures kubelimbo beside general tools on generated logs, and prints the tables of docs/performance.md."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "lab"))

import foresight
import install
import instructions
import kafka
import large
import replay
import serve
from logs import BENCH, Bench

# Each of these gives a row of the headline table, and so does `--install`.
HEADLINE = (large.cluster, instructions.instructions, replay.writes, kafka.kafka)
REPLAY = (replay.jq, replay.reads, replay.flux, replay.compressed, replay.rotated, replay.growth, replay.memory)
FORESIGHT = (foresight.risks, foresight.holders, foresight.preflight)
OTHERS = (large.shapes, serve.limits, serve.webhook, kafka.kafka_sizing)
PARTS = {part.__name__: part for part in (*HEADLINE, *REPLAY, *FORESIGHT, *OTHERS)}


def build() -> Path:
    root = BENCH.parents[1]
    subprocess.run(["cargo", "build", "--release", "--locked", "--features=kafka"], cwd=root, check=True)
    return root / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "kubelimbo"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", nargs="+", choices=PARTS, help="the parts to run (default: all)")
    choice.add_argument("--headline", action="store_true", help="only the parts behind the headline table")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--binary", type=Path, help="time this kubelimbo instead of building one")
    source.add_argument(
        "--install", action="store_true", help="build the first install and a release archive's binary, and time both"
    )
    parser.add_argument("--runs", type=int, default=3, help="of each program; the median counts (default: 3)")
    parser.add_argument("--tiny", action="store_true", help="one run on small logs; Kafka only if --only names it")
    parser.add_argument(
        "--against", type=Path, help="a second kubelimbo to measure beside it, such as the last release"
    )
    parser.add_argument("--log", type=Path, help="a healthy, plain log in place of the generated log of writes")
    parser.add_argument("--query", type=Path, default=BENCH / "query.sql", help="for DuckDB; its log is $LOG")
    arguments = parser.parse_args()
    for path in (arguments.binary, arguments.against, arguments.log, arguments.query):
        if path and not path.is_file():
            parser.error(f"{path} is not a file")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if not shutil.which("time"):
        parser.error("GNU time is not installed")
    binary = Path() if arguments.install else (arguments.binary or build()).resolve()
    against = arguments.against and arguments.against.resolve()
    runs = 1 if arguments.tiny else arguments.runs
    usual = [part.__name__ for part in HEADLINE] if arguments.headline else list(PARTS)
    chosen = arguments.only or [name for name in usual if not (arguments.tiny and name.startswith("kafka"))]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(binary, Path(folder), runs, arguments.tiny, arguments.log, arguments.query, against)
        if arguments.install:
            bench = install.install(bench)
        for name, part in PARTS.items():
            if name in chosen:
                part(bench)
        bench.print_headline()


if __name__ == "__main__":
    main()
