"""A file, one stage and a file on the embedded engine, against the same work with no storage.

Steady state is the time of a run less that of a run on one record. A slope at the sink would
flatter etlctl, whose source runs ahead and does its share of the work before the first mark.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from enrich import IN_JQ, enrich
from harness import OUTPUT, PEERS, PROGRAMS, Bench, Command, Side
from processes import Argv, BenchmarkError
from records import Order, orders
from report import Figure, Row, at_least, at_most

# Records for each size: a few seconds' work.
FOR_PYTHON = {200: 400_000, 2048: 80_000}
FOR_JQ = {200: 150_000, 2048: 40_000}
FOR_C = {200: 1_000_000, 2048: 250_000}

SideOn = Callable[[Path], Side]


def through_shell(source: Path, argv: Argv) -> Side:
    command = Command(["sh", "-c", 'cat "$0" | "$@"', source, *argv], stdout=OUTPUT)
    return Side("shell pipeline", lambda _: command)


def seconds_a_record(
    bench: Bench, size: int, count: int, transform: Callable[[Order], Order] | None, *sides: SideOn
) -> list[list[float]]:
    count = bench.scaled(count)
    jobs = [
        (
            bench.write_lines(f"input-{name}", orders(range(records), size)),
            bench.write_lines(f"expected-{name}", orders(range(records), size, transform)),
        )
        for name, records in (("one", 1), ("all", count))
    ]

    def run(side: SideOn) -> float:
        short, long = (bench.seconds(side(source), expected) for source, expected in jobs)
        if long <= short:
            raise BenchmarkError("all the records took no longer than one; use a larger --scale")
        return (long - short) / (count - 1)

    return bench.take_turns(*(partial(run, side) for side in sides))


def as_time(name: str, seconds: list[float]) -> Figure:
    return Figure(name, [each * 1e6 for each in seconds], "µs/record")


def as_rate(name: str, seconds: list[float]) -> Figure:
    return Figure(name, [1 / each for each in seconds], "records/s")


def staged(bench: Bench, **stage: object) -> SideOn:
    return partial(bench.through_stage, "etlctl", stage=stage)


def python_rows(bench: Bench, size: int, count: int) -> Iterator[Row]:
    module = [sys.executable, str(PROGRAMS / "enrich_module.py")]
    plain = partial(through_shell, argv=[sys.executable, PEERS / "enrich_filter.py"])
    sides = staged(bench, run=module), staged(bench, run=module, workers=2), plain
    one, two, shell = seconds_a_record(bench, size, count, enrich, *sides)
    peer = as_time("shell pipeline", shell)
    work = "file, Python module, file; embedded"
    yield Row(work, size, as_time("etlctl", one), peer, at_most(1.15))
    yield Row(f"{work}, 2 workers", size, as_time("etlctl", two), peer, at_most(0.75))


def jq_rows(bench: Bench, size: int, count: int) -> Iterator[Row]:
    jq = ["jq", "-c", IN_JQ]
    sides = staged(bench, pipe=jq), partial(through_shell, argv=jq)
    ours, shell = seconds_a_record(bench, size, count, enrich, *sides)
    figures = as_time("etlctl", ours), as_time("shell pipeline", shell)
    yield Row("file, `pipe: jq`, file; embedded", size, *figures, at_most(1.25))


def c_rows(bench: Bench, size: int, count: int) -> Iterator[Row]:
    module = bench.program("echo")

    def driven(source: Path) -> Side:
        argv = ["env", "ETL_PROTOCOL=stream", bench.program("lockstep"), module]
        return Side("lock-step driver", lambda _: Command(argv, source, OUTPUT))

    ours, bare = seconds_a_record(bench, size, count, None, staged(bench, run=[module]), driven)
    figures = as_rate("etlctl", ours), as_rate("lock-step driver", bare)
    yield Row("file, C module, file; embedded", size, *figures, at_least(10))


def rows(bench: Bench) -> Iterator[Row]:
    for measure, counts in ((python_rows, FOR_PYTHON), (jq_rows, FOR_JQ), (c_rows, FOR_C)):
        for size in bench.sizes:
            yield from measure(bench, size, counts[size])
