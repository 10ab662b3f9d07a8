"""The input of the benchmarks: orders as compact JSON of an exact size, the same in every run."""

import functools
import json
import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any

SIZES = (200, 2048)
# All ids have as many digits, so the rest of a record can be made once and used again.
FIRST_ID = 100_000_000
# A body comes again only after 2 MB or more, which is beyond what a compressor of batches sees.
BODIES = 10_007
WORDS = "please leave it with my neighbour at the back door ring twice fragile gift after five"
NAMES = "Ada Bo Chen Dara Emil Femi Gus Hana Ivo Jun Kai Lena Mio Noor Omar Pia"

Order = dict[str, Any]


def compact(order: Order) -> str:
    return json.dumps(order, separators=(",", ":"))


def make_item(chance: random.Random) -> Order:
    return {
        "sku": f"{chance.getrandbits(24):06X}",
        "count": chance.randint(1, 9),
        "price": (chance.randrange(90) * 100 + chance.randint(1, 99)) / 100,
    }


def make_order(chance: random.Random, size: int) -> Order:
    order: Order = {
        "id": FIRST_ID,
        "time": f"2026-03-{chance.randint(1, 31):02}T{chance.randrange(24):02}:"
        f"{chance.randrange(60):02}:{chance.randrange(60):02}Z",
        "customer": {
            "id": chance.randrange(100_000),
            "name": chance.choice(NAMES.split()),
            "country": chance.choice(["br", "de", "in", "jp", "ng", "us"]),
        },
        "paid": chance.random() < 0.8,
        "items": [make_item(chance) for _ in range(size // 100 - 1)],
        "note": "",
    }
    room = size - len(compact(order))
    order["note"] = " ".join(chance.choices(WORDS.split(), k=room // 3 + 1))[:room]
    return order


@functools.cache
def bodies(size: int, transform: Callable[[Order], Order] | None) -> list[str]:
    """What follows the id."""
    chance = random.Random(size)
    orders = (make_order(chance, size) for _ in range(BODIES))
    texts = map(compact, map(transform, orders) if transform else orders)
    return [text.removeprefix(f'{{"id":{FIRST_ID}') for text in texts]


def orders(
    numbers: Iterable[int],
    size: int = SIZES[0],
    transform: Callable[[Order], Order] | None = None,
) -> Iterator[str]:
    """The records of these numbers, or what `transform` makes of them. It must leave `id` alone."""
    rest = bodies(size, transform)
    return (f'{{"id":{FIRST_ID + number}{rest[number % BODIES]}' for number in numbers)


def key_of(record: str) -> str:
    return record[len('{"id":') : record.index(",")]
