"""One run of a contender on Kafka, and the rate that its commits show."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from broker import Commit, Expected, Sink, counting, new_space
from contenders import Contender, Job
from harness import Bench
from processes import BenchmarkError, Process, serving


@dataclass(frozen=True)
class Trial:
    process: Process
    began: float
    sink: Sink


@contextlib.contextmanager
def trial(bench: Bench, contender: Contender, source: str, expected: Expected) -> Iterator[Trial]:
    with new_space(bench) as space, bench.folder() as folder:
        job = Job(space, folder, source, space.create("output"))
        argv = contender(job)
        with counting(space, job.sink, expected) as sink:
            # What an earlier run left unwritten must not be charged to this one.
            os.sync()
            began = time.monotonic()
            with serving(argv, folder) as process:
                yield Trial(process, began, sink)


def slope(commits: Sequence[Commit]) -> float:
    """Outputs a second. Both ends are commits, so it does not matter how large those are."""
    if len(commits) < 2:
        raise BenchmarkError("there were too few commits to tell a rate; use a larger --scale")
    return (commits[-1].count - commits[0].count) / (commits[-1].time - commits[0].time)
