"""What every part of the benchmark works with: the binary, and logs of the right size."""

import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from timing import Words, print_table

BENCH = Path(__file__).resolve().parent
TINY_SCALE = 0.002
# Enough to reach the second round of a log.
TINY_EVENTS = 5000
FIRST_INSTALL = " (first install)"


@dataclass(frozen=True)
class Bench:
    binary: Path
    folder: Path
    runs: int
    is_tiny: bool
    # Takes the place of the generated log of writes.
    log: Path | None
    query: Path
    # A second kubelimbo, which is measured beside the first.
    against: Path | None
    # What the README installs, if `binary` is that of a release archive. It lacks Kafka.
    first_install: Path | None = None
    # The figures that are printed together at the end, by row and then by binary.
    headline: dict[str, dict[str, str]] = field(default_factory=dict)

    def note(self, row: str, suffix: str, figure: str) -> None:
        self.headline.setdefault(row, {})[suffix] = figure

    def print_headline(self) -> None:
        rows = [[row, *(cells.get(suffix, "") for suffix in self.binaries())] for row, cells in self.headline.items()]
        if rows:
            print_table("Headline", ["", *(f"kubelimbo{suffix}" for suffix in self.binaries())], rows)

    def binaries(self) -> dict[str, Path]:
        """By what is added to the name of a row or a column."""
        binaries = {"": self.binary, FIRST_INSTALL: self.first_install, " (against)": self.against}
        return {suffix: binary for suffix, binary in binaries.items() if binary}

    def unstripped(self) -> Path:
        """A binary that has the names of its functions, which a release archive's lacks."""
        return self.first_install or self.binary

    def sized(self, full: int, least: int = 1) -> int:
        return max(round(full * TINY_SCALE), least) if self.is_tiny else full

    def generator(self, kind: str, size: int) -> Words:
        most = [f"--most={TINY_EVENTS}"] if self.is_tiny else []
        return [sys.executable, BENCH / "generate.py", kind, str(size), *most]

    def generated(self, kind: str, size: int) -> Path:
        return self.written(f"{kind}-{size}.log", self.generator(kind, size))

    def writes(self) -> Path:
        return self.log or self.generated("writes", self.sized(100))

    def large(self) -> tuple[Path, int]:
        """A log that ends at Kubernetes' stated limits, and how many pods that is."""
        pods = self.sized(150_000, least=30)
        return self.generated("large", pods), pods

    def steady(self) -> Path:
        """Its first third is long enough to fill every history that has a cap."""
        return self.generated("steady", self.sized(240_000, least=30))

    def written(self, name: str, command: Words) -> Path:
        """The command's output, which is kept for the parts that follow."""
        path = self.folder / name
        if not path.exists():
            with path.open("wb") as file:
                subprocess.run(command, stdout=file, check=True)
                # Or it would be written out while something is timed.
                os.fsync(file.fileno())
        return path


def count_lines(path: Path) -> int:
    return int(subprocess.run(["wc", "-l", path], check=True, capture_output=True).stdout.split()[0])
