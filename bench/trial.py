"""One run of a contender on Kafka, and the rate that its commits show."""

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from broker import Commit, Expected, Sink, counting, new_space
from contenders import Contender, Job
from harness import Bench
from processes import BenchmarkError, Process, cpu_ticks, wait_until
from report import Figure

# A JVM counts as warm while its compilers take less than this share of its CPU time.
WARM_SHARE = 0.1
MOST_WARM_UP_SECONDS = 40


@dataclass(frozen=True)
class Usage:
    """The CPU time of a process so far, in ticks."""

    time: float
    whole: int
    compiling: int


def usage_of(pid: int) -> Usage:
    compiling = 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            stat = (task / "stat").read_text()
            compiling += cpu_ticks(stat) if " CompilerThre" in stat else 0
    return Usage(time.monotonic(), cpu_ticks(Path(f"/proc/{pid}/stat").read_text()), compiling)


@dataclass(frozen=True)
class Rate:
    per_second: float
    compiling: float  # the share of the CPU time

    @property
    def is_warm(self) -> bool:
        return self.compiling <= WARM_SHARE


def warm_up(bench: Bench, run: Callable[[], Rate]) -> None:
    deadline = time.monotonic() + MOST_WARM_UP_SECONDS * bench.scale
    while not run().is_warm and time.monotonic() < deadline:
        pass


def figure(name: str, rates: Sequence[Rate]) -> Figure:
    share = statistics.median(rate.compiling for rate in rates)
    note = f" (NOT WARM: {share:.0%} of its CPU time went to the JIT)" if share > WARM_SHARE else ""
    return Figure(name + note, [rate.per_second for rate in rates], "records/s")


@dataclass(frozen=True)
class Trial:
    process: Process
    began: float
    sink: Sink
    usage: list[Usage] = field(default_factory=list)

    def watch(self, is_enough: Callable[[], bool] = lambda: False) -> None:
        """Returns then, or when the whole output has arrived."""

        def look() -> bool:
            self.usage.append(usage_of(self.process.pid))
            return self.sink.has_all() or is_enough()

        wait_until(look, self.process, step=0.2)

    def rate(self, commits: Sequence[Commit], inputs_each: int = 1) -> Rate:
        """Both ends are commits, so it does not matter how large those are."""
        if len(commits) < 2:
            raise BenchmarkError("there were too few commits to tell a rate; use a larger --scale")
        first, last = commits[0], commits[-1]
        before, after = (
            min(self.usage, key=lambda each: abs(each.time - end.time)) for end in (first, last)
        )
        return Rate(
            (last.count - first.count) * inputs_each / (last.time - first.time),
            (after.compiling - before.compiling) / max(after.whole - before.whole, 1),
        )


@contextlib.contextmanager
def trial(bench: Bench, contender: Contender, source: str, expected: Expected) -> Iterator[Trial]:
    with new_space(bench) as space, bench.folder() as folder:
        job = Job(space, folder, source, space.create("output"))
        run = contender(job)
        with counting(space, job.sink, expected) as sink:
            # What an earlier run left unwritten must not be charged to this one.
            os.sync()
            began = time.monotonic()
            with run as process:
                yield Trial(process, began, sink)
