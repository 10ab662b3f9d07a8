"""`key_filter: new` on Kafka, against Kafka Streams with a RocksDB store.

One topic holds the first load and then the second poll. That repeats the first but for a few new
keys, whose outputs show at the sink how far the filter has come.
"""

from collections.abc import Iterator
from functools import partial

from broker import Expected, new_space
from contenders import Contender, etlctl, lasting_streams
from harness import Bench
from records import orders
from report import Row, at_least
from trial import Rate, figure, trial, warm_up

KEYS = 1_000_000
NEW_EVERY = 100
# A prime. Keys in ascending order would be too kind to a B-tree.
STRIDE = 618_041


def rows_of_size(bench: Bench, size: int, streams: Contender) -> Iterator[Row]:
    keys = bench.scaled(KEYS // NEW_EVERY) * NEW_EVERY
    first = [number * STRIDE % keys for number in range(keys)]
    second = [key + keys if (at + 1) % NEW_EVERY == 0 else key for at, key in enumerate(first)]
    expected = Expected(bench, orders(first + [key for key in second if key >= keys], size))

    def rates(contender: Contender, source: str) -> tuple[Rate, Rate]:
        with trial(bench, contender, source, expected) as run:
            run.watch()
        load = [each for each in run.sink.seen if each.count < keys]
        poll = [each for each in run.sink.seen if keys < each.count < expected.count]
        return run.rate(load), run.rate(poll, inputs_each=NEW_EVERY)

    with new_space(bench) as space:
        source = space.create("input", orders(first + second, size))
        warm_up(bench, lambda: max(rates(streams, source), key=lambda rate: rate.compiling))
        ours, peer = bench.take_turns(
            partial(rates, etlctl({"key_filter": "new"}), source), partial(rates, streams, source)
        )
    for index, phase in enumerate(["first load", "second poll"]):
        yield Row(
            f"key filter, {keys:,} keys, {phase}; Kafka",
            size,
            figure("etlctl", [each[index] for each in ours]),
            figure("Kafka Streams", [each[index] for each in peer]),
            at_least(1),
        )


def rows(bench: Bench) -> Iterator[Row]:
    with lasting_streams(bench, "key_filter") as streams:
        for size in bench.sizes:
            yield from rows_of_size(bench, size, streams)
