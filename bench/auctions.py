"""Bids and auctions from topologies/auctions, and queries on their join for etlctl and Flink."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from flink import Script
from harness import Bench
from processes import ROOT, BenchmarkError, running

RATE = 10_000  # events in a second of their own time
WINDOW_MS = 5000
LATENESS_MS = 1000
WINDOW_EVENTS = RATE * WINDOW_MS // 1000
# For Flink.
TIME = "TO_TIMESTAMP_LTZ(ts, 3)"
WATERMARK = f"t - INTERVAL '{LATENESS_MS // 1000}' SECOND"

# What the queries read.
COLUMNS = {
    "bids": {"auction": "BIGINT", "bidder": "BIGINT", "price": "BIGINT", "channel": "STRING"},
    "auctions": {
        "id": "BIGINT",
        "seller": "BIGINT",
        "category": "INT",
        "initial_bid": "BIGINT",
        "reserve": "BIGINT",
    },
}

GROUPS = ("category", "auction", "seller", "channel", "category, channel")
MEASURES = (
    ("count(*)", "true"),
    ("max(price)", "price > reserve"),
    ("sum(price)", "price >= initial_bid"),
    ("min(price - reserve)", "price > reserve AND channel <> 'partner'"),
    ("count(*)", "price < initial_bid"),
    ("max(bidder)", "price > 1000000"),
)

# Both sides get these texts, with their own words for {joined}.
Queries = Mapping[str, str]
JOIN: Queries = {"pairs": "SELECT auction, bidder, price, category, reserve FROM {joined}"}
THIRTY: Queries = {
    f"q{g}{m}": f"SELECT window_start, {group}, {measure} AS total FROM {{joined}}"
    f" WHERE {condition} GROUP BY window_start, window_end, {group}"
    for g, group in enumerate(GROUPS)
    for m, (measure, condition) in enumerate(MEASURES)
}


@dataclass(frozen=True)
class Input:
    files: Mapping[str, Path]
    records: int


def generate(bench: Bench, events: int) -> Input:
    files = {table: bench.scratch / f"{table}-{events}.jsonl" for table in COLUMNS}
    for table, path in files.items():
        options = ["--events", str(events), "--rate", str(RATE)]
        argv = [sys.executable, str(ROOT / "topologies/auctions/generate.py"), table, *options]
        with path.open("wb") as file, running(argv, stdout=file) as process:
            if process.wait() != 0:
                raise BenchmarkError(f"the generator of {table} failed")
    return Input(files, digest(files.values())[0])


def sql_stage(queries: Queries) -> dict[str, object]:
    window = f"ts, INTERVAL '{WINDOW_MS} ms'"
    joined = f"TUMBLE(bids, {window}) b JOIN TUMBLE(auctions, {window}) a ON b.auction = a.id"
    fields = re.compile(rf"\b({'|'.join(COLUMNS['bids'])})\b")
    others = re.compile(rf"\b({'|'.join(COLUMNS['auctions'])})\b")
    texts = {
        name: others.sub(r"a.\1", fields.sub(r"b.\1", text)).format(joined=joined)
        for name, text in queries.items()
    }
    return {"from": [*COLUMNS], "sql": {"lateness": f"{LATENESS_MS}ms", "queries": texts}}


def flink_columns(table: str) -> str:
    return ", ".join(f"{name} {kind}" for name, kind in {"ts": "BIGINT", **COLUMNS[table]}.items())


def flink_file(table: str, path: Path) -> Sequence[str]:
    return [
        "sql",
        f"""CREATE TABLE {table} ({flink_columns(table)}, t AS {TIME},
                WATERMARK FOR t AS {WATERMARK})
            WITH ('connector' = 'filesystem', 'path' = '{path.as_uri()}', 'format' = 'json')""",
    ]


def flink_socket(table: str, port: int) -> Sequence[str]:
    return ["socket", table, str(port), f"ROW<{flink_columns(table)}>", TIME, WATERMARK]


def flink_job(tables: Script, queries: Queries, place: str) -> Script:
    """The results of each query go to `place` with its name added."""
    window = f"DESCRIPTOR(t), INTERVAL '{WINDOW_MS // 1000}' SECONDS"
    fields = ", ".join(name for columns in COLUMNS.values() for name in columns)
    view = f"""
        CREATE VIEW joined AS SELECT b.window_start, b.window_end, {fields}
        FROM TABLE(TUMBLE(TABLE bids, {window})) b JOIN TABLE(TUMBLE(TABLE auctions, {window})) a
        ON b.auction = a.id AND b.window_start = a.window_start AND b.window_end = a.window_end"""
    inserts = (["insert", place + name, q.format(joined="joined")] for name, q in queries.items())
    return [*tables, ["sql", view], *inserts]


def digest(paths: Iterable[Path]) -> tuple[int, int]:
    """Of the lines, in any order. Each side has its own way to write a window's start."""
    count = total = 0
    for path in paths:
        with path.open("rb") as file:
            while lines := file.readlines(1 << 20):
                text = re.sub(rb'(?<=-\d\d)T(\d\d:\d\d:\d\d)Z"', rb' \1"', b"".join(lines))
                count += len(lines)
                total += sum(map(hash, text.splitlines()))
    return count, total
