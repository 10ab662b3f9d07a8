"""What a case is given, and how a command is timed."""

import contextlib
import filecmp
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from processes import ENVIRONMENT, ROOT, Argv, BenchmarkError
from report import Figure

PROGRAMS = ROOT / "bench/programs"
PEERS = ROOT / "bench/peers"
OUTPUT = "output"

Result = TypeVar("Result")


@dataclass(frozen=True)
class Command:
    """Runs in an empty folder. Its result is the file OUTPUT there, which its stdout may be.

    `collect` writes that file if the result is elsewhere, and is not timed.
    """

    argv: Argv
    stdin: Path = Path(os.devnull)
    stdout: str = "stdout"
    collect: Callable[[Path], object] | None = None


@dataclass(frozen=True)
class Side:
    """`prepare` is given the empty folder of one run, and is not timed."""

    name: str
    prepare: Callable[[Path], Command]


def write_topology(folder: Path, topology: Mapping[str, object]) -> None:
    (folder / "topology.yaml").write_text(json.dumps({"name": "bench", **topology}))


@dataclass(frozen=True)
class Bench:
    """`scratch` lasts as long as the case."""

    build: Path
    scratch: Path
    repeats: int
    scale: float
    sizes: Sequence[int]
    brokers: str | None

    @property
    def etlctl(self) -> Path:
        return self.build / "etlctl"

    def program(self, name: str) -> str:
        return str(self.build / "bench/programs" / name)

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 2)

    def write_lines(self, name: str, lines: Iterable[str]) -> Path:
        path = self.scratch / name
        with path.open("w", buffering=1 << 20) as file:
            file.writelines(f"{line}\n" for line in lines)
        return path

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            yield Path(name)

    def take_turns(self, *runs: Callable[[], Result]) -> list[list[Result]]:
        """Gives each run's results. A change in the machine's load falls on all of them."""
        rounds = [[run() for run in runs] for _ in range(self.repeats)]
        return [list(results) for results in zip(*rounds, strict=True)]

    def through_stage(self, name: str, source: Path, stage: Mapping[str, object]) -> Side:
        """The whole of `etlctl run` on a file source, this stage and a file sink."""
        topology = {
            "sources": {"input": {"file": str(source), "format": "lines"}},
            "processors": {"work": {"from": "input", **stage}},
            "sinks": {"output": {"from": "work", "file": OUTPUT}},
        }

        def prepare(folder: Path) -> Command:
            write_topology(folder, topology)
            return Command([self.etlctl, "run", "--quiet"])

        return Side(name, prepare)

    def seconds(self, side: Side, expected: Path) -> float:
        """The wall time of one run, from its start to its exit."""
        with self.folder() as folder:
            command = side.prepare(folder)
            with command.stdin.open("rb") as stdin, (folder / command.stdout).open("wb") as stdout:
                # What an earlier run left unwritten must not be charged to this one.
                os.sync()
                began = time.perf_counter()
                status = subprocess.call(
                    command.argv, cwd=folder, env=ENVIRONMENT, stdin=stdin, stdout=stdout
                )
                elapsed = time.perf_counter() - began
            if status != 0:
                raise BenchmarkError(f"{side.name} exited with status {status}")
            output = folder / OUTPUT
            if command.collect:
                command.collect(output)
            if not output.exists() or not filecmp.cmp(output, expected, shallow=False):
                raise BenchmarkError(f"{side.name} did not write the expected output")
        return elapsed

    def whole_rates(self, records: int, expected: Path, *sides: Side) -> list[Figure]:
        """Each side's rate over a whole run, start-up included."""
        times = self.take_turns(*(partial(self.seconds, side, expected) for side in sides))
        return [
            Figure(side.name, [records / each for each in seconds], "records/s")
            for side, seconds in zip(sides, times, strict=True)
        ]
