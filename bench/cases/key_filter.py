"""`key_filter: new` on Kafka, against Kafka Streams with a RocksDB store.

One topic holds a warm-up on other keys, the first load, and the second poll. That repeats the first
but for a few new keys, whose outputs show at the sink how far the filter has come.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from broker import Expected, new_space
from contenders import FOR_THROUGHPUT, Contender, etlctl, streams
from harness import Bench
from records import orders
from report import Row, at_least
from trial import Rate, figure, trial

KEYS = 1_000_000
WARM_KEYS = 200_000
WARM_COPIES = 6
NEW_EVERY = 100
# A prime. Keys in ascending order would be too kind to a B-tree.
STRIDE = 618_041


def scattered(first: int, count: int) -> list[int]:
    return [first + number * STRIDE % count for number in range(count)]


def rows_of_size(bench: Bench, size: int) -> Iterator[Row]:
    keys = bench.scaled(KEYS // NEW_EVERY) * NEW_EVERY
    first, warm = scattered(0, keys), scattered(2 * keys, bench.scaled(WARM_KEYS))
    second = [key + keys if (at + 1) % NEW_EVERY == 0 else key for at, key in enumerate(first)]
    added = [key for key in second if key >= keys]
    expected = Expected(bench, chain(orders(warm), orders(first + added, size)))
    warm_up = orders(key for key in warm for _ in range(WARM_COPIES))
    loaded = len(warm) + keys

    def rates(contender: Contender, source: str) -> tuple[Rate, Rate]:
        with trial(bench, contender, source, expected) as run:
            run.watch()
        load = [each for each in run.sink.seen if len(warm) <= each.count < loaded]
        poll = [each for each in run.sink.seen if loaded < each.count < expected.count]
        return run.rate(load), run.rate(poll, inputs_each=NEW_EVERY)

    with new_space(bench) as space:
        source = space.create("input", chain(warm_up, orders(first + second, size)))
        ours, peer = bench.take_turns(
            partial(rates, etlctl({"key_filter": "new"}), source),
            partial(rates, streams("key_filter", tuning=FOR_THROUGHPUT), source),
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
    for size in bench.sizes:
        yield from rows_of_size(bench, size)
