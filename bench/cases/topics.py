"""A topic, one stage and a topic, against Kafka Streams and Quix Streams.

All sides read one preloaded topic, each until its time is up or the input ends. The rate is that of
the second half of the run, when a JVM has compiled its code.
"""

import sys
from collections.abc import Iterator
from functools import partial

from broker import Expected, new_space
from contenders import FOR_THROUGHPUT, Contender, etlctl, quix, streams
from enrich import enrich
from harness import PROGRAMS, Bench
from processes import wait_until
from records import orders
from report import Figure, Row, at_least
from trial import slope, trial

RECORDS = {200: 8_000_000, 2048: 1_500_000}
# From the first commit. Quix Streams commits every 5 s, so it is measured over one such interval.
SECONDS = 6
QUIX_SECONDS = 4
JVM_SECONDS = 16


def steady_rate(
    bench: Bench, source: str, contender: Contender, seconds: float, expected: Expected
) -> float:
    with trial(bench, contender, source, expected) as run:

        def is_over() -> bool:
            seen = run.sink.commits()
            return len(seen) > 1 and seen[-1].time - seen[0].time >= seconds * min(bench.scale, 1)

        wait_until(lambda: is_over() or run.sink.has_all(), run.process, step=0.2)
    # A commit that the end of the input has cut short is left out.
    commits = [commit for commit in run.sink.seen if commit.count < expected.count]
    middle = (commits[0].time + commits[-1].time) / 2 if commits else 0
    early = sum(commit.time <= middle for commit in commits)
    return slope(commits[early - 1 :])


def rate(name: str, values: list[float]) -> Figure:
    return Figure(name, values, "records/s")


def c_rows(bench: Bench, size: int, count: int, source: str) -> Iterator[Row]:
    module = bench.program("echo")
    run = partial(steady_rate, bench, source, expected=Expected(bench, orders(range(count), size)))
    ours, lock_step, inside = bench.take_turns(
        partial(run, etlctl({"run": [module]}), SECONDS),
        partial(run, streams(module, tuning=FOR_THROUGHPUT), JVM_SECONDS),
        partial(run, streams("echo", tuning=FOR_THROUGHPUT), JVM_SECONDS),
    )
    row = partial(Row, "topic, C module, topic; Kafka", size, rate("etlctl", ours))
    yield row(rate("Kafka Streams, module in lock-step", lock_step), at_least(5))
    yield row(rate("Kafka Streams, inside the JVM", inside), at_least(1))


def python_rows(bench: Bench, size: int, count: int, source: str) -> Iterator[Row]:
    module = [sys.executable, str(PROGRAMS / "enrich_module.py")]
    expected = Expected(bench, orders(range(count), size, enrich))
    run = partial(steady_rate, bench, source, expected=expected)
    ours, peer = bench.take_turns(
        partial(run, etlctl({"run": module}), SECONDS), partial(run, quix, QUIX_SECONDS)
    )
    figures = rate("etlctl", ours), rate("Quix Streams", peer)
    yield Row("topic, Python module, topic; Kafka", size, *figures, at_least(1.5))


def rows(bench: Bench) -> Iterator[Row]:
    for size in bench.sizes:
        count = bench.scaled(RECORDS[size])
        with new_space(bench) as space:
            source = space.create("input", orders(range(count), size))
            yield from c_rows(bench, size, count, source)
            yield from python_rows(bench, size, count, source)
