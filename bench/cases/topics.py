"""A topic, one stage and a topic, against Kafka Streams and Quix Streams.

All sides read one preloaded topic, each for some seconds or until the input ends.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import partial

from broker import Expected, new_space
from contenders import Contender, etlctl, lasting_streams, quix, quix_python
from enrich import enrich
from harness import PROGRAMS, Bench
from records import orders
from report import Row, at_least
from trial import Rate, figure, trial, warm_up

RECORDS = {200: 4_000_000, 2048: 750_000}
# From the first commit. Quix Streams commits every 5 s, so it is measured over one such interval.
SECONDS = 4.5
LEAD_IN = 0.2  # the share of a run that is not measured


def steady_rate(bench: Bench, source: str, contender: Contender, expected: Expected) -> Rate:
    with trial(bench, contender, source, expected) as run:
        seen = run.sink.seen
        run.watch(lambda: bool(seen) and seen[-1].time - seen[0].time >= SECONDS)
    # A commit that the end of the input has cut short is left out.
    commits = [each for each in seen if each.count < expected.count] or seen
    mark = commits[0].time + LEAD_IN * (commits[-1].time - commits[0].time)
    return run.rate(commits[sum(each.time <= mark for each in commits) - 1 :])


def c_rows(
    bench: Bench, size: int, count: int, source: str, peers: Sequence[Contender]
) -> Iterator[Row]:
    run = partial(steady_rate, bench, source, expected=Expected(bench, orders(range(count), size)))
    for peer in peers:
        warm_up(bench, partial(run, peer))
    sides = etlctl({"run": [bench.program("echo")]}), *peers
    ours, lock_step, inside = bench.take_turns(*(partial(run, side) for side in sides))
    row = partial(Row, "topic, C module, topic; Kafka", size, figure("etlctl", ours))
    yield row(figure("Kafka Streams, module in lock-step", lock_step), at_least(5))
    yield row(figure("Kafka Streams, inside the JVM", inside), at_least(1))


def python_rows(bench: Bench, size: int, count: int, source: str) -> Iterator[Row]:
    modules = {
        "etlctl, with `json`": [sys.executable, str(PROGRAMS / "enrich_module.py")],
        "etlctl, with orjson": [str(quix_python()), str(PROGRAMS / "enrich_orjson.py")],
    }
    expected = Expected(bench, orders(range(count), size, enrich))
    run = partial(steady_rate, bench, source, expected=expected)
    sides = *(etlctl({"run": module}) for module in modules.values()), quix
    *ours, peer = bench.take_turns(*(partial(run, side) for side in sides))
    for name, rates in zip(modules, ours, strict=True):
        figures = figure(name, rates), figure("Quix Streams, with orjson", peer)
        yield Row("topic, Python module, topic; Kafka", size, *figures, at_least(1.5))


def rows(bench: Bench) -> Iterator[Row]:
    with (
        lasting_streams(bench, bench.program("echo")) as lock_step,
        lasting_streams(bench, "echo") as inside,
    ):
        for size in bench.sizes:
            count = bench.scaled(RECORDS[size])
            with new_space(bench) as space:
                source = space.create("input", orders(range(count), size))
                yield from c_rows(bench, size, count, source, [lock_step, inside])
                yield from python_rows(bench, size, count, source)
