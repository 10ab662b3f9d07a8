"""What an embedded topology costs while it has nothing to do, before a load and after one.

Its source polls once an hour, so no timer is due while it is watched.
"""

import filecmp
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import OUTPUT, Bench, write_topology
from processes import BenchmarkError, family, output_of, pss_mb, serving, wait_until
from records import orders
from report import Figure, Row, at_most

RECORDS = 500_000
# The last timer that work leaves behind is for a module to count as steady, after 5 s.
SETTLE_SECONDS = 6
WATCH_SECONDS = 2
MOST_MB = 5


@dataclass(frozen=True)
class Rest:
    largest_adapter: float
    supervisor: float
    wakes: int


def count_wakes(pids: list[int]) -> int:
    """A thread that wakes goes to sleep again, which the kernel counts."""
    tasks = (task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir())
    lines = (line for task in tasks for line in (task / "status").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt"))


def watch(bench: Bench, folder: Path) -> Rest:
    status = json.loads(output_of([bench.etlctl, "status", "--json"], cwd=folder))
    time.sleep(SETTLE_SECONDS)
    everyone = family(status["pid"])
    before = count_wakes(everyone)
    time.sleep(WATCH_SECONDS)
    wakes = count_wakes(everyone) - before
    adapters = [pss_mb(stage["pid"]) for stage in status["stages"].values()]
    return Rest(max(adapters), pss_mb(status["pid"]), wakes)


def rest_twice(bench: Bench, first: Path, load: Path) -> tuple[Rest, Rest]:
    """`load` begins with the records of `first`."""
    topology = {
        "sources": {
            "input": {"run": ["cat", "listing"], "format": "lines", "key": "id", "every": "1h"}
        },
        "processors": {
            "fresh": {"from": "input", "key_filter": "new"},
            "work": {"from": "fresh", "run": [bench.program("echo")]},
        },
        "sinks": {"output": {"from": "work", "file": OUTPUT}},
    }
    with bench.folder() as folder:
        write_topology(folder, topology)
        listing, output = folder / "listing", folder / OUTPUT

        def has_all() -> bool:
            return output.exists() and output.stat().st_size >= listing.stat().st_size

        listing.symlink_to(first)
        with serving([bench.etlctl, "start"], folder) as process:
            wait_until(has_all, process)
            before = watch(bench, folder)
            listing.unlink()
            listing.symlink_to(load)
            output_of([bench.etlctl, "poll", "input"], cwd=folder)
            wait_until(has_all, process)
            after = watch(bench, folder)
        if not filecmp.cmp(output, load, shallow=False):
            raise BenchmarkError("etlctl did not write the expected output")
    return before, after


def rows(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(RECORDS)
    first = bench.write_lines("first", orders(range(1)))
    load = bench.write_lines("load", orders(range(count)))
    [runs] = bench.take_turns(partial(rest_twice, bench, first, load))
    for index, when in enumerate(["after one record", f"after {count:,} records"]):
        rests = [run[index] for run in runs]
        for what, values, unit, target in (
            ("largest adapter", [rest.largest_adapter for rest in rests], "MB", at_most(MOST_MB)),
            ("supervisor", [rest.supervisor for rest in rests], "MB", None),
            (f"wakes in {WATCH_SECONDS} s", [rest.wakes for rest in rests], "times", at_most(0)),
        ):
            yield Row(f"idle {when}: {what}", None, Figure("etlctl", values, unit), None, target)
