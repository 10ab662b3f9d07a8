"""SQL's joins, groups, subqueries, set operations and sorts give what a real PostgreSQL gives.

ETL_TEST_SEEDS=N tries N seeds in place of one.
"""

import json
import os
import re
from collections import defaultdict
from random import Random

import pytest
import relations
from expressions import quoted

SEEDS = range(int(os.environ.get("ETL_TEST_SEEDS", "1")))
WINDOWS = {name: f"TUMBLE({name}, ts, INTERVAL '1 second')" for name in relations.TABLES}


def run_stages(project, tables, stages):
    """`stages` has the memory and the queries of each. Gives the rows of all, as lines."""
    for name, lines in tables.items():
        project.write_lines(f"{name}.txt", lines)
    parts = {
        "sources": {name: {"file": f"{name}.txt"} for name in tables},
        "processors": {
            stage: {
                "from": list(tables),
                "sql": {
                    "memory": memory,
                    "lateness": "1h",
                    "queries": {name: text.format(**WINDOWS) for name, text in queries.items()},
                },
            }
            for stage, (memory, queries) in stages.items()
        },
        "sinks": {
            "store": {
                "from": [f"{stage}.{name}" for stage in stages for name in stages[stage][1]],
                "file": "out.txt",
            }
        },
    }
    project.topology(*(f"{key}: {json.dumps(part)}\n" for key, part in parts.items()))
    project.run("--final", expect=(0, 4))
    return project.lines("out.txt")


def expected_rows(database, tables, seconds, queries):
    script = []
    for name, lines in tables.items():
        columns = relations.COLUMNS.replace("text", 'text COLLATE "C"')
        script += [
            f"CREATE TABLE {name} ({columns}); INSERT INTO {name} SELECT * FROM "
            f"json_populate_recordset(NULL::{name}, {quoted('[' + ','.join(lines) + ']')});",
            *(
                f"CREATE TABLE {name}{n} AS SELECT * FROM {name} WHERE ts / 1000 = {n};"
                for n in range(seconds)
            ),
        ]
    asked = [(q, n) for q in range(len(queries)) for n in range(seconds)]
    script.append("SET jit = off; ANALYZE;")
    for q, n in asked:
        query = queries[q].format(**{name: f"{name}{n}" for name in tables})
        script.append(f"SELECT coalesce(jsonb_agg(found), '[]') FROM ({query}) found;")
    return dict(
        zip(asked, map(json.loads, database.sql("\n".join(script)).split("\n")), strict=True)
    )


def in_order(query, rows):
    """Only an ORDER BY outside of all parentheses gives rows an order."""
    while (flatter := re.sub(r"\([^()]*\)", "", query)) != query:
        query = flatter
    rows = [sorted((k, v is None, 0 if v is None else v) for k, v in row.items()) for row in rows]
    return rows if "ORDER BY" in query else sorted(rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_queries_give_what_postgres_gives(local, database, seed):
    random = Random(seed)
    sizes = [3, 500, 1, 24]
    tables = relations.records(random, sizes)
    queries = relations.queries(random, 30 if seed == 0 else 100)
    queries += relations.WRITTEN if seed == 0 else []
    theirs = expected_rows(database, tables, len(sizes), queries)

    def stage(name, memory, numbers):
        tags = f"'{name}' AS stage, extract(epoch FROM window_start)::int AS second"
        return memory, {
            f"q{q}": f"SELECT {tags}, {q} AS query, * FROM ({queries[q]}) t" for q in numbers
        }

    everything = range(len(queries))
    stages = {
        "roomy": stage("roomy", "64MiB", everything),
        "tight": stage("tight", "64KiB", everything),
        "apart": stage("apart", "64KiB", everything[::13]),
    }
    ours = defaultdict(list)
    for row in map(json.loads, run_stages(local, tables, stages)):
        ours[row.pop("stage"), row.pop("query"), row.pop("second")].append(row)
    for name, (_, named) in stages.items():
        assert not local.dead(name)
        for (q, second), wanted in theirs.items():
            # A query has no window in which none of its tables has a record.
            if f"q{q}" in named and (sizes[second] > 1 or "{a}" in queries[q]):
                rows = in_order(queries[q], ours[name, q, second])
                assert rows == in_order(queries[q], wanted), f"{name}, {second}: {queries[q]}"


def test_a_failure_is_the_same_whether_or_not_work_is_shared(local):
    tables = {
        "a": [
            '{"ts": 1, "id": 1, "k": 1, "d": 1, "x": 5}',
            '{"ts": 1, "id": 2, "k": 1, "d": 0, "x": 6}',
            '{"ts": 1, "id": 3, "k": 2, "d": 0, "x": "many"}',
            '{"ts": 1, "id": 4, "k": 9, "d": 0, "x": 7}',
        ],
        "b": [f'{{"ts": 1, "k": {k}, "g": {g}}}' for k, g in [(1, 1), (1, 1), (2, 2)]],
    }
    join = "FROM {a} a JOIN {b} b ON a.k = b.k"
    grouped = "count(*) AS n, sum(a.x) AS t FROM {a} a JOIN {b} b ON b.k = a.k GROUP BY b.g"
    cases = {
        "sound": (f"count(*) AS n {join}", [{"n": 5}], []),
        "filtered": (f"count(*) AS n {join} WHERE 1 / a.d = 1 AND b.g = 1", [{"n": 2}], [2]),
        "keyed": ("count(*) AS n FROM {a} a JOIN {b} b ON a.k / a.d = b.k", [{"n": 2}], [2, 3, 4]),
        "rekeyed": ("max(b.g) AS n FROM {b} b, {a} a WHERE b.k = a.k / a.d", [{"n": 1}], [2, 3, 4]),
        "summed": (grouped, [{"n": 4, "t": 22}], [3]),
        "resummed": (grouped, [{"n": 4, "t": 22}], [3]),
        "united": (
            "sum(1 / d) AS n FROM (SELECT g AS d FROM {b} b UNION ALL SELECT d FROM {a} a) t",
            [{"n": 3}],
            [2, 3, 4],
        ),
        "late": (f"8 / (count(*) - 1) AS n {join} GROUP BY b.g", [{"n": 2}], [None]),
    }

    def queries(stage, names):
        return {name: f"SELECT '{stage}.{name}' AS query, {cases[name][0]}" for name in names}

    stages = {name: ("64MiB", queries(name, [name])) for name in cases}
    stages["together"] = ("64MiB", queries("together", cases))
    rows = defaultdict(list)
    for row in map(json.loads, run_stages(local, tables, stages)):
        rows[row.pop("query")].append(row)
    for stage, (_, names) in stages.items():
        for name in names:
            assert rows[f"{stage}.{name}"] == cases[name][1], name
        blamed = [json.loads(letter["record"]).get("id") for letter in local.dead(stage)]
        wanted = [id_ for name in names for id_ in cases[name][2]]
        assert sorted(blamed, key=str) == sorted(wanted, key=str), stage


def test_whole_records_keep_their_bytes_and_no_name_comes_twice(local):
    tables = {
        "a": ['{"ts": 1, "id": 1.50, "id_2": "\\u00e9", "n": [1, {"m": "\\ud800"}]}'],
        "b": ['{ "ts" : 2, "\\u0069d": 1.5e0 }'],
    }
    queries = {
        "both": "SELECT *, 7 AS ts FROM {a} a JOIN {b} b ON a.id = b.id",
        "one": "SELECT * FROM {b} b",
        "inner": 'SELECT e.value AS v, a.n."1".m FROM {a} a, json_array_elements(a.n) e LIMIT 1',
    }
    window = '"window_start":"1970-01-01T00:00:00Z","window_end":"1970-01-01T00:00:01Z"'
    assert sorted(run_stages(local, tables, {"work": ("64MiB", queries)})) == [
        '{"ts":1,"id":1.50,"id_2":"\\u00e9","n":[1, {"m": "\\ud800"}],'
        + window
        + ',"ts_2":2,"\\u0069d_3":1.5e0,"ts_3":7}',
        '{"ts":2,"\\u0069d":1.5e0,' + window + "}",
        '{"v":1,"m":"\\ud800"}',
    ]
