"""The `postgres` sink against psql's \\copy of the same rows, on a server with stock settings."""

import hashlib
import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from database import Database, new_database
from harness import Bench, Command, Side, write_topology
from report import Row, at_least

ROWS = 1_000_000
COLUMNS = "id bigint, placed timestamp, customer text, amount numeric(10,2), paid bool, note text"
CHECKSUM = """
SELECT count(*), sum(('x' || left(md5(concat_ws(',', id, placed, customer, amount, paid::text,
                                                note)), 8))::bit(32)::bigint) FROM orders"""


def order(n: int) -> dict[str, object]:
    return {
        "id": n,
        "placed": f"2026-01-{n % 28 + 1:02} {n % 24:02}:{n % 60:02}:00",
        "customer": f"customer {n * 7919 % 50_000}",
        "amount": n % 1000 + 0.25,
        "paid": n % 3 > 0,
        "note": "leave it with the neighbour if nobody is at home",
    }


def as_csv(n: int) -> str:
    return ",".join(str(value).lower() for value in order(n).values())


def rows(bench: Bench) -> Iterator[Row]:
    with new_database() as database:
        yield from compare_on(bench, database)


def compare_on(bench: Bench, database: Database) -> Iterator[Row]:
    count = bench.scaled(ROWS)
    source = bench.write_lines("orders.jsonl", (json.dumps(order(n)) for n in range(count)))
    csv = bench.write_lines("orders.csv", map(as_csv, range(count)))
    digests = (hashlib.md5(as_csv(n).encode()).hexdigest() for n in range(count))
    expected = bench.write_lines("expected", [f"{count}|{sum(int(d[:8], 16) for d in digests)}"])
    topology = {
        "sources": {"input": {"file": str(source)}},
        "sinks": {"load": {"from": "input", "postgres": {"url": database.url, "table": "orders"}}},
    }

    def into_new_table(argv: Sequence[str | Path], stdin: Path = Path(os.devnull)) -> Command:
        database.sql(f"DROP TABLE IF EXISTS orders; CREATE TABLE orders ({COLUMNS}); CHECKPOINT")
        return Command(
            argv, stdin, collect=lambda output: output.write_text(database.sql(CHECKSUM) + "\n")
        )

    def whole(folder: Path) -> Command:
        write_topology(folder, topology)
        return into_new_table([bench.etlctl, "run", "--quiet"])

    def sink_alone(folder: Path) -> Command:
        whole(folder)
        for step in (["pause", "load"], ["run"], ["resume", "load"]):
            subprocess.run([bench.etlctl, *step], cwd=folder, capture_output=True, check=True)
        return into_new_table([bench.etlctl, "run", "--quiet", "--no-poll"])

    copy = [*database.psql(), "-c", r"\copy orders FROM pstdin CSV"]
    waiting, from_file, psql = bench.whole_rates(
        count,
        expected,
        Side("etlctl", sink_alone),
        Side("etlctl", whole),
        Side(r"`psql \copy` from CSV", lambda _: into_new_table(copy, stdin=csv)),
    )
    yield Row("rows that wait in a topic, PostgreSQL", None, waiting, psql, at_least(0.5))
    yield Row("rows in a JSON Lines file, PostgreSQL", None, from_file, psql, None)
