"""SQL's expressions and aggregates give what a real PostgreSQL gives, and fail where it does.

ETL_TEST_SEEDS=N tries N seeds in place of one.
"""

import json
import os
from random import Random

import expressions
import pytest
from expressions import FAILS

SEEDS = range(int(os.environ.get("ETL_TEST_SEEDS", "1")))


def run_queries(project, lines, queries, *flags):
    """Gives the rows of all, as lines. The queries are named q0, q1 and so on."""
    named = {f"q{q}": query for q, query in enumerate(queries)}
    project.write_lines("in.txt", lines)
    stages = {
        "kafka": {"partitions": 4},
        "sources": {"feed": {"file": "in.txt", "key": "id"}},
        "processors": {"work": {"from": "feed", "sql": {"queries": named}}},
        "sinks": {"store": {"from": [f"work.{name}" for name in named], "file": "out.txt"}},
    }
    project.topology(*(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in stages.items()))
    project.run(*flags, expect=(0, 4))
    return (project.dir / "out.txt").read_text().split("\n")[:-1]


def evaluate_chosen(project, sent, texts):
    """The outcome for each record of the one expression whose number it has in `q`.

    So a few queries do for all expressions, and a dead letter tells which has failed.
    """
    share = 40
    queries = []
    for first in range(0, len(texts), share):
        numbers = range(first, min(first + share, len(texts)))
        columns = ", ".join(f"CASE WHEN q = {q} THEN {texts[q]} END AS v{q}" for q in numbers)
        queries.append(f"SELECT q, id, {columns} FROM feed WHERE q / {share} = {first // share}")
    rows = [expressions.parse(line) for line in run_queries(project, sent, queries)]
    rows = [{**row, "v": row[f"v{row['q'].digits}"]} for row in rows]
    rows += [expressions.parse(letter["record"]) for letter in project.dead("work")]
    return expressions.outcomes(rows)


def evaluate(project, lines, texts):
    """The outcome of each expression for each record."""
    sent = [f'{{"q": {q}, {line[1:]}' for q in range(len(texts)) for line in lines]
    return evaluate_chosen(project, sent, texts)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_expressions(project, database, seed):
    random = Random(f"{project.engine} {seed}")
    asked = expressions.expressions(random)
    lines = expressions.records(random, 12)
    expressions.load(database, lines)
    theirs = expressions.answers(database, asked)
    failures = list(theirs.values()).count(FAILS)
    assert 0 < failures < len(theirs) / 2

    ours = evaluate(project, lines, [x.ours for x in asked])
    differences = expressions.differences(asked, lines, ours, theirs)
    assert not differences, "\n".join(differences)


EXACT = ["i", "k::bigint", "x", "x % 7.5"]
FLOATS = ["j::float8", "round(x % 1e30, 20)::float8", "k::real"]
COMPUTING = ["sum", "avg", "variance", "var_samp", "var_pop", "stddev", "stddev_samp", "stddev_pop"]
CHOOSING = ["min", "max", "count", "json_agg", "array_agg"]
INTERVAL = "k * INTERVAL '1 month -29 days 1 second' + j % 3 * INTERVAL '24 hours'"
SORTABLE = [*EXACT, *FLOATS, INTERVAL, "DATE '1970-01-02' + k", "s", "spelled"]

# The order of the rows decides the last digits of floats, and which of 1.0 and 1.00 is the least.
SUMMARIES = [
    *(f"{name}({x} ORDER BY id)" for name in COMPUTING for x in EXACT + FLOATS),
    *(f"{name}({x} ORDER BY id)" for name in CHOOSING for x in SORTABLE),
    *(f"json_agg(id ORDER BY {x}, id)" for x in [*SORTABLE, "p"]),
    *(f"count(DISTINCT {x})" for x in SORTABLE),
    *(f"{name}(k > -4)" for name in ("bool_and", "bool_or", "every")),
    f"sum({INTERVAL})",
    f"avg({INTERVAL})",
    "count(*)",
    "sum(x) FILTER (WHERE false)",
    "string_agg(s, u ORDER BY id)",
    "json_object_agg(id, s)",
]


@pytest.mark.parametrize("seed", SEEDS)
def test_aggregates_of_random_records(local, database, seed):
    lines = expressions.records(Random(seed), 300)
    expressions.load(database, lines)
    columns = ", ".join(f"{summary} AS v{n}" for n, summary in enumerate(SUMMARIES))
    query = f"SELECT floor(sqrt(id)) AS g, {columns} FROM {{}} GROUP BY 1 ORDER BY 1"
    theirs = expressions.parse(database.sql(f"SELECT json_agg(q) FROM ({query.format('feed')}) q"))

    rows = run_queries(
        local, lines, [query.format("TUMBLE(feed, id, INTERVAL '1 hour')")], "--final"
    )
    for row, wanted in zip(map(expressions.parse, rows), theirs, strict=True):
        for n, summary in enumerate(SUMMARIES):
            assert row[f"v{n}"] == wanted[f"v{n}"], summary


def test_fields_have_no_declared_type(local):
    """Where PostgreSQL has no answer, since it would refuse the statement."""
    cases = {
        "ten + ten": "20",
        "ten * half": "5.0",
        "ten / 4": "2",
        "- half": "-0.5",
        "ten > 9": "true",
        "ten > '9'": "false",
        "ten = 10.0": "true",
        "round(half::float8, 2)": "0.50",
        "whole << 1": "4",
        "yes AND true": "true",
        "vast + 1": FAILS,
        "word + 1": FAILS,
        "word = 1": FAILS,
        "list + 1": FAILS,
        'list = \'[1.0, {"b": 2, "a": null}]\'': "true",
    }
    record = """{"id": 0, "ten": "10", "half": " .5", "whole": 2.0, "yes": "Y", "word": "ten",
        "vast": "1e999999999", "list": [1, {"a": null, "b": 2}]}""".replace("\n", "")
    outcomes = evaluate(local, [record], list(cases))
    assert {text: outcomes[q, 0] for q, text in enumerate(cases)} == {
        text: wanted if wanted is FAILS else expressions.parse(wanted)
        for text, wanted in cases.items()
    }
