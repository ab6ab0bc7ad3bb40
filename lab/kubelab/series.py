"""What `live` and `watch` share: they play scenarios side by side, and then judge what was noted."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from kubelab import host
from kubelab.live.judge import ANSWERS


class Judge(Protocol):
    def add(self, folder: Path) -> None: ...

    def is_sound(self) -> bool: ...


@dataclass
class Series:
    command: str
    description: str
    known: Collection[str]
    default: list[str]
    # It is given a scenario's name, the binary, and the folder for its answers.
    play: Callable[[str, Path, Path], None]
    judge: Judge

    def main(self) -> int:
        parser = argparse.ArgumentParser(prog=self.command, description=self.description)
        add = parser.add_argument
        add("binary", type=Path, help="the kubelimbo to test")
        add("folder", type=Path, help="for the answers. Those that are already there are judged again")
        add("names", metavar="NAME", nargs="*", help=f"default: {' '.join(self.default)}")
        add("--jobs", type=int, default=3, choices=range(1, 17), metavar="N", help="scenarios at a time")
        add("--play", action="store_true", help=argparse.SUPPRESS)
        options = parser.parse_intermixed_args()
        binary, folder, names = options.binary.resolve(), options.folder.resolve(), options.names or self.default
        if unknown := [name for name in names if name not in self.known]:
            parser.error(f"no scenario is named {unknown[0]!r}; `record --list` prints them")
        if not binary.is_file():
            parser.error(f"{binary} is not a file")
        if options.play:
            return self._play_here(names[0], binary, folder / names[0])
        with ThreadPoolExecutor(options.jobs) as pool:
            have_played = list(pool.map(lambda name: self._play_apart(name, binary, folder), names))
        for name, has_played in zip(names, have_played, strict=True):
            if has_played:
                self.judge.add(folder / name)
            else:
                print(f"{name} did not play to its end: see {folder / name / 'output'}")
        print(self.judge)
        return 0 if all(have_played) and self.judge.is_sound() else 1

    def _play_apart(self, name: str, binary: Path, folder: Path) -> bool:
        """A control plane's ports are fixed, so each scenario has a process and a network namespace of its own."""
        if not (folder / name / ANSWERS).exists():
            (folder / name).mkdir(parents=True, exist_ok=True)
            env = {key: value for key, value in os.environ.items() if key != host.ISOLATED}
            with (folder / name / "output").open("wb") as output:
                command = [sys.executable, str(host.LAB / self.command), "--play", str(binary), str(folder), name]
                subprocess.run(command, env=env, stdout=output, stderr=output)
        return (folder / name / ANSWERS).exists()

    def _play_here(self, name: str, binary: Path, out: Path) -> int:
        try:
            host.require(*host.PROGRAMS)
            host.isolate()
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwinding stops the control plane.
            self.play(name, binary, out)
        except host.LabError as error:
            sys.exit(f"{self.command}: {error}")
        return 0
