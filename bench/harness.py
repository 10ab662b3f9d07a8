"""What a benchmark is made of, and how it is timed."""

import filecmp
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"
OUTPUT = "output"
RECORD_BYTES = 200


def record(number: int) -> str:
    head = f'{{"id":{number},"text":"'
    return head.ljust(RECORD_BYTES - 2, "x") + '"}'


class BenchmarkError(Exception):
    """A side failed or gave the wrong output, so its time means nothing."""


@dataclass(frozen=True)
class Command:
    """Runs in an empty folder. Its result is the file OUTPUT there, which its stdout may be.

    `collect` writes that file if the result is elsewhere, and is not timed.
    """

    argv: Sequence[str | Path]
    stdin: Path = Path(os.devnull)
    stdout: str = "stdout"
    collect: Callable[[Path], object] | None = None


@dataclass(frozen=True)
class Side:
    """`prepare` is given the empty folder of one run, and is not timed."""

    name: str
    prepare: Callable[[Path], Command]


@dataclass(frozen=True)
class Comparison:
    """`subject` should be `target` times as fast as `peer`, and both must write `expected`."""

    title: str
    records: int
    expected: Path
    subject: Side
    peer: Side
    target: float | None  # None for a figure that is only reported
    fewest_repeats: int = 1  # where the difference is smaller than the noise of one run


@dataclass(frozen=True)
class Bench:
    """What a case is given: the build, and a scratch folder that lasts as long as the case."""

    build: Path
    scratch: Path

    def write_lines(self, name: str, lines: Iterable[str]) -> Path:
        path = self.scratch / name
        with path.open("w") as file:
            file.writelines(f"{line}\n" for line in lines)
        return path

    def through_stage(self, name: str, source: Path, stage: Mapping[str, object]) -> Side:
        """The whole of `etlctl run` on a file source, this stage and a file sink."""
        topology = {
            "name": "bench",
            "sources": {"input": {"file": str(source), "format": "lines"}},
            "processors": {"work": {"from": "input", **stage}},
            "sinks": {"output": {"from": "work", "file": OUTPUT}},
        }

        def prepare(folder: Path) -> Command:
            (folder / "topology.yaml").write_text(json.dumps(topology))
            return Command([self.build / "etlctl", "run", "--quiet"])

        return Side(name, prepare)


def time_once(side: Side, expected: Path, scratch: Path) -> float:
    """Gives the wall time in seconds."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ETL_")}
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        command = side.prepare(folder)
        with command.stdin.open("rb") as stdin, (folder / command.stdout).open("wb") as stdout:
            # What an earlier run left unwritten must not be charged to this one.
            os.sync()
            began = time.perf_counter()
            status = subprocess.call(
                command.argv, cwd=folder, env=environment, stdin=stdin, stdout=stdout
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


def compare(comparison: Comparison, repeats: int, scratch: Path) -> bool:
    """Prints the result, and tells whether the target was met."""
    more = comparison.fewest_repeats > repeats
    repeats = max(repeats, comparison.fewest_repeats)
    print(f"\n{comparison.title}{f', {repeats} runs' if more else ''}", flush=True)
    sides = comparison.subject, comparison.peer
    # The sides take turns, so that a change in the machine's load falls on both.
    rounds = [
        [time_once(side, comparison.expected, scratch) for side in sides] for _ in range(repeats)
    ]
    medians: list[float] = []
    for side, times in zip(sides, zip(*rounds, strict=True), strict=True):
        median = statistics.median(times)
        medians.append(median)
        print(
            f"  {side.name:<28} {median:7.3f} s ({min(times):.3f} to {max(times):.3f})"
            f" {comparison.records / median:>11,.0f} records/s"
        )
    ratio = medians[1] / medians[0]
    if comparison.target is None:
        print(f"  {ratio:.3f} times as fast")
        return True
    met = ratio >= comparison.target
    print(
        f"  {ratio:.3f} times as fast; target {comparison.target:g}: {'met' if met else 'MISSED'}"
    )
    return met
