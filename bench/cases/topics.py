"""A topic, one stage and a topic, against Kafka Streams and Quix Streams.

All sides read one preloaded topic. Each runs until it has been warm for some seconds, or the input
ends, and its rate is that of those last seconds.
"""

import sys
from collections.abc import Iterator
from functools import partial

from broker import Commit, Expected, new_space
from contenders import FOR_THROUGHPUT, Contender, etlctl, quix, streams
from enrich import enrich
from harness import PROGRAMS, Bench
from records import orders
from report import Row, at_least
from trial import Rate, figure, trial

RECORDS = {200: 8_000_000, 2048: 1_500_000}
SECONDS = 4
# At least this share of a run comes before what is measured.
LEAD_IN = 0.2
MOST_SECONDS = 60


def last_stretch(commits: list[Commit]) -> list[Commit]:
    if not commits:
        return []
    length = min(SECONDS, (commits[-1].time - commits[0].time) * (1 - LEAD_IN))
    return commits[sum(each.time <= commits[-1].time - length for each in commits) - 1 :]


def steady_rate(bench: Bench, source: str, contender: Contender, expected: Expected) -> Rate:
    with trial(bench, contender, source, expected) as run:
        seen = run.sink.seen

        def is_enough() -> bool:
            span = seen[-1].time - seen[0].time if seen else 0
            return span > MOST_SECONDS * bench.scale or (
                span * (1 - LEAD_IN) >= SECONDS and run.rate(last_stretch(seen)).is_warm
            )

        run.watch(is_enough)
    # A commit that the end of the input has cut short is left out.
    return run.rate(last_stretch([each for each in seen if each.count < expected.count]))


def c_rows(bench: Bench, size: int, count: int, source: str) -> Iterator[Row]:
    module = bench.program("echo")
    run = partial(steady_rate, bench, source, expected=Expected(bench, orders(range(count), size)))
    ours, lock_step, inside = bench.take_turns(
        partial(run, etlctl({"run": [module]})),
        partial(run, streams(module, tuning=FOR_THROUGHPUT)),
        partial(run, streams("echo", tuning=FOR_THROUGHPUT)),
    )
    row = partial(Row, "topic, C module, topic; Kafka", size, figure("etlctl", ours))
    yield row(figure("Kafka Streams, module in lock-step", lock_step), at_least(5))
    yield row(figure("Kafka Streams, inside the JVM", inside), at_least(1))


def python_rows(bench: Bench, size: int, count: int, source: str) -> Iterator[Row]:
    module = [sys.executable, str(PROGRAMS / "enrich_module.py")]
    expected = Expected(bench, orders(range(count), size, enrich))
    run = partial(steady_rate, bench, source, expected=expected)
    ours, peer = bench.take_turns(partial(run, etlctl({"run": module})), partial(run, quix))
    figures = figure("etlctl", ours), figure("Quix Streams", peer)
    yield Row("topic, Python module, topic; Kafka", size, *figures, at_least(1.5))


def rows(bench: Bench) -> Iterator[Row]:
    for size in bench.sizes:
        count = bench.scaled(RECORDS[size])
        with new_space(bench) as space:
            source = space.create("input", orders(range(count), size))
            yield from c_rows(bench, size, count, source)
            yield from python_rows(bench, size, count, source)
