"""Compares what happened with the model. Each function yields problems, as "KIND: details"."""

import contextlib
import json
from collections import Counter, defaultdict

from rules import encode


def identity(record):
    return record["p"], record["n"], record["i"]


def complaint(kind, place, examples):
    if examples:
        yield f"{kind}: {len(examples)} in {place}, such as {examples[0]}"


def check_content(place, wanted, found):
    by_identity = {identity(record): record for record in wanted}
    seen = Counter(map(identity, found))
    yield from complaint("loss", place, [r for r in wanted if identity(r) not in seen])
    yield from complaint("duplicates", place, [r for r in found if seen[identity(r)] > 1])
    yield from complaint("strangers", place, [r for r in found if identity(r) not in by_identity])
    pairs = ((record, by_identity.get(identity(record), record)) for record in found)
    yield from complaint("wrong state", place, [f"{a} for {b}" for a, b in pairs if a != b])


def check_order(place, strands, found):
    """Looks at the first delivery of each record."""
    ranks = {}
    for number, strand in enumerate(strands):
        for rank, record in enumerate(strand.records):
            ranks[identity(record)] = (number, None if strand.is_total else record["k"]), rank
    reached, late = {}, []
    for record in found:
        if entry := ranks.pop(identity(record), None):
            line, rank = entry
            if rank < reached.get(line, -1):
                late.append(record)
            reached[line] = max(rank, reached.get(line, -1))
    yield from complaint("order", place, late)


def check_strands(place, strands, found):
    yield from check_content(place, [r for strand in strands for r in strand.records], found)
    yield from check_order(place, strands, found)


def check_ids(place, found):
    """Takes the ids out of the records. Each must belong to one record, and each record to one."""
    ids, owners = defaultdict(set), defaultdict(set)
    for record in found:
        given = record.pop("id")
        ids[identity(record)].add(given)
        owners[given].add(identity(record))
    shared = [entry for entry in [*ids.items(), *owners.items()] if len(entry[1]) > 1]
    yield from complaint("wrong ids", place, shared)


def check_sink(stage, expected, text):
    lines = text.splitlines()
    found = []
    for line in lines:
        with contextlib.suppress(ValueError):
            if isinstance(record := json.loads(line), dict):
                found.append(record)
    if stage.kind == "file_sink":
        if text != "".join(encode(record) + "\n" for record in found):
            yield f"damage: {stage.name} has lines that are not whole, unchanged records"
    else:
        # A module stores at least once, and leaves part of a line when it is killed in a write.
        if stage.kind == "json_sink":
            yield from check_ids(stage.name, found)
        found = list({encode(record): record for record in found}.values())
    yield from check_strands(stage.name, expected.strands, found)


def check_topic(name, strands, entries):
    """A key filter further on would hide from the sinks what went wrong here."""
    found = [json.loads(entry["record"]) for entry in entries]
    astray = [entry for entry, r in zip(entries, found, strict=True) if entry["key"] != r["k"]]
    yield from complaint("wrong keys", name, astray)
    yield from check_strands(name, strands, found)


def check_dead(stage, expected, letters):
    found = [json.loads(letter["record"]) for letter in letters]
    yield from check_content(f"{stage.name}.dead", expected.dead, found)


def check_counts(stage, expected, status):
    for name in ("in", "out", "dropped", "dead"):
        if status[name] != expected.counts[name]:
            yield (
                f"wrong counts: {stage.name} has {name} {status[name]}, not {expected.counts[name]}"
            )
