"""SQL's functions on text, times and JSON give what a real PostgreSQL gives."""

import itertools
import json
import re
from pathlib import Path

import expressions
from expressions import FAILS, quoted
from function_cases import CASES
from test_expressions import evaluate, evaluate_chosen

ROOT = Path(__file__).parents[2]

# An expression that is badly typed ends the test.
ANSWER = """
    SET timezone = 'UTC';
    CREATE FUNCTION answer(expression text) RETURNS jsonb LANGUAGE plpgsql AS $$
    DECLARE v jsonb;
    BEGIN
        EXECUTE 'SELECT to_json(' || expression || ')' INTO v;
        RETURN jsonb_build_object('v', v);
    EXCEPTION WHEN data_exception OR feature_not_supported OR program_limit_exceeded THEN
        RETURN '{}';
    END $$;
"""


def literal(value, among):
    """A NULL has the type of the first value that it is listed with."""
    kind = type(among[0] if value is None else value)
    if kind is str:
        return f"""({"NULL" if value is None else quoted(value)}::text COLLATE "C.utf8")"""
    text = "NULL" if value is None else quoted(json.dumps(value))
    names = {int: "integer", float: "numeric", bool: "boolean"}
    return f"({text}::{names.get(kind, 'jsonb')})"


def with_literals(form, values, lists):
    literals = [literal(*pair) for pair in zip(values, lists, strict=True)]
    return re.sub(r"\$(\d)", lambda hole: literals[int(hole[1]) - 1], form)


def test_against_postgres(local, database):
    trials = [
        (q, values) for q, case in enumerate(CASES) for values in itertools.product(*case[1:])
    ]
    asked = [with_literals(CASES[q][0], values, CASES[q][1:]) for q, values in trials]
    answers = database.sql(
        f"{ANSWER} SELECT answer(x) FROM json_array_elements_text({quoted(json.dumps(asked))}) x"
    )
    theirs = [row.get("v", FAILS) for row in expressions.parse_theirs(answers)]
    assert 0 < theirs.count(FAILS) < len(theirs) / 5

    forms = [re.sub(r"\$(\d)", r"(a\1)", case[0]) for case in CASES]
    lines = [
        json.dumps(
            {"q": q, "id": number, **{f"a{i}": x for i, x in enumerate(values, 1)}},
            ensure_ascii=False,
        )
        for number, (q, values) in enumerate(trials)
    ]
    ours = evaluate_chosen(local, lines, forms)
    differences = [
        f"{CASES[q][0]} on {values}: {ours[q, number]!r}, not {wanted!r}"
        for number, ((q, values), wanted) in enumerate(zip(trials, theirs, strict=True))
        if ours[q, number] != wanted
    ]
    assert not differences, "\n".join(differences)


def test_fields_and_limits(local):
    """Where PostgreSQL has no answer, or the manual gives another."""
    record = {
        "id": 0,
        "ms": 1769860800250,
        "at": "2026-01-31T13:00:00+01:00",
        "half": "a\ud800b",
        "list": [1, "x"],
        "up": "Europe/../../../../etc/localtime",
    }
    cases = {
        "ms::timestamptz": "2026-01-31T12:00:00.25Z",
        "ms + interval '1 day'": "2026-02-01T12:00:00.25Z",
        "at - interval '1 month'": "2025-12-31T12:00:00Z",
        "at::timestamptz - ms": "-00:00:00.25",
        "date_trunc('day', ms)": "2026-01-31T00:00:00Z",
        "extract(hour FROM at)::text": "12",
        "to_char(ms, 'HH24:MI') || to_char(at, ' Dy')": "12:00 Sat",
        "at AT TIME ZONE 'Asia/Tokyo'": "2026-01-31T21:00:00",
        "list[2]": "x",
        "jsonb_typeof(half)": "string",
        "upper(reverse(half))": "B\ud800A",
        "regexp_replace(half, 'b', 'c')": "a\ufffdc",
        "at AT TIME ZONE up": FAILS,
        "at AT TIME ZONE 'CET'": FAILS,
        "at AT TIME ZONE 'America/Argentina'": FAILS,
        "(ms * 1000)::timestamptz": FAILS,
        "at + interval '8000 years'": FAILS,
        "to_char(at, 'YYYY RM')": FAILS,
        "to_char(ms, '999PR')": FAILS,
        "to_date(at, 'IYYY')": FAILS,
        "format('%I', at)": FAILS,
        "list #> '{a,}'": FAILS,
        "repeat(at, ms)": FAILS,
        "lpad(at, ms)": FAILS,
        "replace(repeat(at, 1000), '0', repeat(at, 1000))": FAILS,
        "(repeat('a', 60) || half) ~ '^(a|aa)+$'": FAILS,
    }
    outcomes = evaluate(local, [json.dumps(record)], list(cases))
    assert {text: outcomes[q, 0] for q, text in enumerate(cases)} == cases


def test_every_function_is_in_the_manual():
    # These stand for syntax, which the manual has in its own form.
    hidden = {
        "either",
        "not",
        "subscript",
        "like_escape",
        "similar_to_escape",
        "~~",
        "!~~",
        "~~*",
        "!~~*",
    }
    names = {
        name
        for path in (ROOT / "src/sql/functions").glob("*.c")
        for name in re.findall(r'^    \{"([^" ]+)", "[^"]*", TYPE_', path.read_text(), re.MULTILINE)
    }
    assert names > {"sum", "lower", "->>", *hidden}
    page = (ROOT / "man/etl-sql-functions.7").read_text().replace("\\&", "")
    headings = " ".join(re.findall(r"^\.(?:It|Fn) .*", page, re.MULTILINE))
    assert not names - hidden - set(headings.split())
