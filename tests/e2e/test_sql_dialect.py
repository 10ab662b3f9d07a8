"""The clauses of SELECT, against a real PostgreSQL on the same records."""

import json
import random
from pathlib import Path

TEXT = Path(__file__).with_name("dialect.sql").read_text().partition("\n")[2]
QUERIES = [" ".join(query.split()) for query in TEXT.split(";\n") if query]
COLUMNS = 'id int, k int, v int, w int, name text COLLATE "C", day timestamptz, tags jsonb'


def make_tables():
    chance = random.Random(1)

    def maybe(value):
        return None if chance.random() < 0.15 else value

    def record(number, keys, **fields):
        day = f"2024-01-0{chance.randint(1, 4)}T00:00:00Z"
        return {"id": number, "k": maybe(chance.choice(keys)), "day": day, **fields}

    t = [
        record(
            i,
            range(1, 5),
            v=maybe(chance.randint(0, 20)),
            name=maybe(chance.choice(["a_b", "ab", "Bob", "bab"])),
            tags=maybe(chance.sample("xyz", chance.randint(0, 2))),
        )
        for i in range(25)
    ]
    return {"t": t, "u": [record(i, range(2, 7), w=chance.randint(0, 6)) for i in range(10)]}


def in_order(rows):
    return sorted(json.dumps(json.loads(row, parse_int=float), sort_keys=True) for row in rows)


def test_queries_give_what_postgresql_gives(local, database):
    tables = make_tables()
    for name, rows in tables.items():
        local.write_lines(f"{name}.jsonl", map(json.dumps, rows))
        columns = ", ".join(rows[0])
        database.sql(
            f"CREATE TABLE {name} AS SELECT {columns} "
            f"FROM jsonb_to_recordset('{json.dumps(rows)}') x ({COLUMNS})"
        )
    windows = {name: f"TUMBLE({name}, id, INTERVAL '1' HOUR)" for name in tables}
    queries = {f"q{i}": query.format(**windows) for i, query in enumerate(QUERIES)}
    local.topology(
        "sources: {t: {file: t.jsonl}, u: {file: u.jsonl}}\n",
        f"processors: {{s: {{from: [t, u], sql: {json.dumps({'queries': queries})}}}}}\n",
    )
    local.run("--final")

    script = "".join(
        f"SELECT 'next'; SELECT to_jsonb(q) FROM ({query.format(t='t', u='u')}) q;"
        for query in QUERIES
    )
    answers = database.sql(f"SET timezone = 'UTC'; {script}").split("next")[1:]
    for name, query, answer in zip(queries, QUERIES, answers, strict=True):
        expected = in_order(answer.strip().splitlines())
        assert expected, query
        assert in_order(local.tail(f"s.{name}")) == expected, query
