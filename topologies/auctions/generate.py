"""Prints one of the three streams of Nexmark, an auction house, as JSON Lines.

Events are numbered across the streams, in the field `n`. Each is a function of the options and of
its number, so a run can go on after ETL_CURSOR and print just what an unbroken one would have.
"""

import argparse
import itertools
import os
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence

START = 1_767_225_600_000  # 2026-01-01T00:00:00Z
ROUND = 50  # events: one person, three auctions and 46 bids
BLOCK = 20 * ROUND  # events that share a seed, since seeding is slow
FIRST_ID = 1000
HOT_EVERY = 100  # each such person and auction is hot, until the next one
ACTIVE_PEOPLE = 1000
OPEN_AUCTIONS = 100
DELAYED_SHARE = 0.1
MOST_DELAY = 1000  # ms

FIRST_NAMES = ("Ada", "Bruno", "Chen", "Dalia", "\\u00c9mile", "Femi", "Greta", "Hugo")
LAST_NAMES = ("Abbott", "Brandt", "Costa", "Dubois", "Eze", "Fujita", "O'Gara")
PLACES = (
    ("Tucson", "AZ"),
    ("Fresno", "CA"),
    ("Boise", "ID"),
    ("Eugene", "OR"),
    ("Tacoma", "WA"),
    ("Casper", "WY"),
)
ITEMS = ("atlas", "bicycle", "camera", "clock", "easel", "lamp", "radio", "rug", "violin")
CHANNELS = ("app", "partner", "phone", "web")

# Gives a number from 0 up to 1. Only `random()` is promised to stay the same in later Pythons.
Draw = Callable[[], float]
Event = tuple[int, str]  # its number and its line


def one_of(draw: Draw, choices: Sequence[str]) -> str:
    return choices[int(draw() * len(choices))]


def cents(draw: Draw) -> int:
    """From a dollar to a million, each power of ten as likely as the next."""
    return round(100 * 10 ** (6 * draw()))


def recent_id(draw: Draw, newest: int, reach: int, hot_share: float) -> int:
    if draw() < hot_share:
        return FIRST_ID + newest - newest % HOT_EVERY
    return FIRST_ID + newest - int(draw() * min(reach, newest + 1))


def person(draw: Draw, n: int, _ts: int) -> str:
    city, state = PLACES[int(draw() * len(PLACES))]
    name = f"{one_of(draw, FIRST_NAMES)} {one_of(draw, LAST_NAMES)}"
    return f'"id":{FIRST_ID + n // ROUND},"name":"{name}","city":"{city}","state":"{state}"'


def auction(draw: Draw, n: int, ts: int) -> str:
    initial = cents(draw)
    return (
        f'"id":{FIRST_ID + n // ROUND * 3 + n % ROUND - 1},"item":"{one_of(draw, ITEMS)}",'
        f'"seller":{recent_id(draw, n // ROUND, ACTIVE_PEOPLE, 0.75)},'
        f'"category":{10 + int(draw() * 5)},"initial_bid":{initial},'
        f'"reserve":{initial + cents(draw)},"expires":{ts + 1000 + int(draw() * 9000)}'
    )


def bid(draw: Draw, n: int, _ts: int) -> str:
    return (
        f'"auction":{recent_id(draw, n // ROUND * 3 + 2, OPEN_AUCTIONS, 0.5)},'
        f'"bidder":{recent_id(draw, n // ROUND, ACTIVE_PEOPLE, 0.75)},'
        f'"price":{cents(draw)},"channel":"{one_of(draw, CHANNELS)}"'
    )


# Each stream's places in a round, and its fields.
STREAMS = {
    "people": (range(1), person),
    "auctions": (range(1, 4), auction),
    "bids": (range(4, ROUND), bid),
}


def events(stream: str, seed: int, rate: int, first: int) -> Iterator[Event]:
    """The stream's events from the number `first` on, without end."""
    places, fields = STREAMS[stream]
    numbers = [each for each in range(BLOCK) if each % ROUND in places]
    for block in itertools.count(first // BLOCK):
        draw = random.Random(f"{seed} {stream} {block}").random
        for n in (block * BLOCK + each for each in numbers):
            delay = int(draw() * MOST_DELAY) if draw() < DELAYED_SHARE else 0
            ts = START + max(n * 1000 // rate - delay, 0)
            line = f'{{"n":{n},"ts":{ts},{fields(draw, n, ts)}}}\n'
            if n >= first:
                yield n, line


def paced(numbered: Iterator[Event], per_second: int, first: int) -> Iterator[Event]:
    began = time.monotonic()
    for n, line in numbered:
        if (early := began + (n - first) / per_second - time.monotonic()) > 0:
            sys.stdout.flush()
            time.sleep(max(early, 0.01))
        yield n, line


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", choices=STREAMS)
    parser.add_argument(
        "--events",
        default="60000",
        help="how many the three streams have together; or `live`, for no end and in real time",
    )
    parser.add_argument("--rate", type=count, default=1000, help="events in a second of their time")
    parser.add_argument("--speed", type=count, default=1, help="hastens `live` by this factor")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.events != "live" and not options.events.isdecimal():
        parser.error(f"--events is a number or `live`, not {options.events!r}")

    first = int(os.environ.get("ETL_CURSOR") or -1) + 1
    numbered = events(options.stream, options.seed, options.rate, first)
    if options.events == "live":
        numbered = paced(numbered, options.rate * options.speed, first)
    else:
        end = int(options.events)
        numbered = itertools.takewhile(lambda event: event[0] < end, numbered)
    sys.stdout.writelines(line for _, line in numbered)


if __name__ == "__main__":
    main()
