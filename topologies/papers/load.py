"""Loads batches of triples into SQLite, each batch in one transaction.

Usage: load.py DATABASE

A record holds all that one chain says of one paper, and replaces what that chain said before. So
an edited paper leaves no old rows, and a batch that comes again after a crash changes nothing.
"""

import json
import re
import sqlite3
import sys
from pathlib import Path

END_OF_BATCH = b"\0\n"
STORED = b"\x06"
FAILED = b"\x15"
TRIPLE = re.compile(r'<([^>]*)> <([^>]*)> (?:<([^>]*)>|(".*")(?:\^\^<([^>]*)>)?) \.')
STRING = "http://www.w3.org/2001/XMLSchema#string"

Row = tuple[str, str, str, str | None]


def parse(triple: str) -> Row:
    """Gives the subject, predicate, object and datatype. An object with no datatype is an IRI."""
    match = TRIPLE.fullmatch(triple)
    if not match:
        raise ValueError(f"not a triple: {triple}")
    subject, predicate, iri, literal, datatype = match.groups()
    if literal is None:
        return subject, predicate, iri, None
    return subject, predicate, json.loads(literal), datatype or STRING


def store(database: sqlite3.Connection, batch: list[bytes]) -> None:
    with database:
        for record in map(json.loads, batch):
            owner = record["paper"], record["graph"]
            database.execute("DELETE FROM triples WHERE paper = ? AND graph = ?", owner)
            database.executemany(
                "INSERT INTO triples VALUES (?, ?, ?, ?, ?, ?)",
                (owner + parse(triple) for triple in record["triples"]),
            )


def main() -> None:
    path = Path(sys.argv[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path)
    database.executescript(Path(__file__).with_name("schema.sql").read_text())
    batch: list[bytes] = []
    for line in sys.stdin.buffer:
        if line != END_OF_BATCH:
            batch.append(line)
            continue
        try:
            store(database, batch)
            answer = STORED
        except sqlite3.Error as error:
            print(f"cannot store {len(batch)} records: {error}", file=sys.stderr)
            answer = FAILED
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()
        batch.clear()
    database.close()


if __name__ == "__main__":
    main()
