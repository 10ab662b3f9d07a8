"""What each kind of module does to a record, for the modules and for the model alike.

A record has a key `k`, a number `n` in its source, a small value `v`, and in `p` the path of stages
that made it. `i` tells the copies of one record apart, `c` is a cursor and `s` a running sum.
"""

import json
import zlib


def encode(record):
    return json.dumps(record, separators=(",", ":"))


def roll(stage, record):
    """From 0 to 19, and the same on every delivery."""
    return zlib.crc32(f"{stage} {record['n']} {record['i']}".encode()) % 20


def stamp(stage, record, **changes):
    return {**record, "p": f"{stage}<{record['p']}", **changes}


def stream(stage, record):
    copies = {0: 0, 1: 2, 2: 3}.get(roll(stage, record), 1)
    return [stamp(stage, record, i=f"{record['i']}{copy}") for copy in range(copies)]


def line(stage, record):
    return [stamp(stage, record)] if roll(stage, record) else []


def is_rejected(stage, record):
    return roll(stage, record) == 0


def route(stage, record):
    """Gives pairs of an output, None for the main one, and a record."""
    number = roll(stage, record)
    if number == 1:
        return []
    return [
        ("side", stamp(f"{stage}.side", record)) if number < 8 else (None, stamp(stage, record))
    ]


def accumulate(stage, record, state):
    """Gives an output and the key's new state.

    There is a sum for each path, because the order among paths is left open. A record that is lost,
    repeated or out of order changes the sums after it.
    """
    sums = dict(state or {})
    total = (sums.pop(record["p"], 0) * 31 + record["n"] + 1) % 1_000_003
    if roll(stage, record) != 1:
        sums[record["p"]] = total
    return stamp(stage, record, s=total), sums or None
