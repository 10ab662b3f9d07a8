"""Random records, and random well-typed SQL expressions on them.

A form is SQL with a hole such as {int} for each operand. {int!l} takes only one that cannot fail,
for where PostgreSQL does not say which operands it evaluates.
"""

import json
import re
import string
from typing import NamedTuple

import number_forms
import text_forms

# Each has TYPES, FIELDS and FORMS; see number_forms.
TABLES = [number_forms, text_forms]

TYPES = {name: about for table in TABLES for name, about in table.TYPES.items()}
FIELDS = {name: about for table in TABLES for name, about in table.FIELDS.items()}


def _forms_for_any_type(name):
    x, leaf = f"{{{name}}}", f"{{{name}!l}}"
    yield name, f"CASE WHEN {{bool}} THEN {x} ELSE {x} END"
    yield name, f"CASE WHEN {{bool}} THEN {x} WHEN {{bool}} THEN {x} END"
    yield name, f"CASE {{small}} WHEN {{small}} THEN {x} WHEN {{small}} THEN {x} ELSE {x} END"
    yield name, f"coalesce({x}, {x}, {x})"
    yield name, f"nullif({x}, {x})"
    yield name, f"greatest({x}, {x}, {x})"
    yield name, f"least({x}, {x})"
    yield "text", f"{x}::text"
    for test in ("=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"):
        yield "bool", f"{x} {test} {x}"
    for negation in ("", "NOT "):
        yield "bool", f"{x} IS {negation}NULL"
        yield "bool", f"{x} {negation}BETWEEN {x} AND {x}"
        yield "bool", f"{x} {negation}IN ({leaf}, {leaf}, {leaf})"


OWN_FORMS = [(name, form) for t in TABLES for name, forms in t.FORMS.items() for form in forms]
FORMS = OWN_FORMS + [form for name in dict(OWN_FORMS) for form in _forms_for_any_type(name)]


class Expression(NamedTuple):
    """In `theirs` literals go through a volatile function, so that the planner folds none."""

    ours: str
    theirs: str
    is_literal: bool = False


def _leaf(random, name, bare=False):
    declared, fields, literals = TYPES[name]
    fields = [field for field in fields if field in FIELDS or not bare]
    if fields and random.random() < 0.75:
        field = random.choice(fields)
        return Expression(f"({field})", f"({field})")
    literal = random.choice(literals)
    return Expression(f"({literal})", f"opaque(({literal})::{declared})", is_literal=True)


def _fill(random, form, depth):
    ours = theirs = ""
    varies = False
    for text, name, _, bare in string.Formatter().parse(form):
        part = Expression("", "")
        if name:
            part = _leaf(random, name, bare) if bare else _operand(random, name, depth)
            # etlctl folds constants too, and refuses a statement if that fails.
            if part.is_literal and not varies:
                part = part._replace(ours=f"(CASE WHEN id >= 0 THEN {part.ours} END)")
            varies = True
        ours += text + part.ours
        theirs += text + part.theirs
    return Expression(f"({ours})", f"({theirs})")


def _operand(random, name, depth):
    pool = OWN_FORMS if random.random() < 0.8 else FORMS
    forms = [form for gives, form in pool if gives == name]
    if depth == 0 or not forms or random.random() < 0.3:
        return _leaf(random, name)
    return _fill(random, random.choice(forms), depth - 1)


def expressions(random):
    """One of each form, with operands of any depth up to 2."""
    return [_fill(random, form, random.choice((0, 0, 1, 2))) for _, form in FORMS]


def records(random, count):
    """Lines of JSON, whose `id` counts from 0. A field may be null, or missing."""
    lines = []
    for number in range(count):
        members = [f'"id": {number}']
        for name, (_, make) in FIELDS.items():
            luck = random.random()
            if luck > 0.04:
                members.append(f'"{name}": {make(random) if luck > 0.08 else "null"}')
        lines.append("{" + ", ".join(members) + "}")
    return lines


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def load(database, lines):
    """Makes the table `feed`."""
    columns = ", ".join(f"{name} {declared}" for name, (declared, _) in FIELDS.items())
    database.sql(
        f"""
        CREATE TABLE feed (id bigint, {columns});
        INSERT INTO feed
        SELECT * FROM json_populate_recordset(NULL::feed, {quoted("[" + ",".join(lines) + "]")});
        CREATE FUNCTION opaque(x anyelement) RETURNS anyelement VOLATILE LANGUAGE plpgsql
        AS 'BEGIN RETURN x; END';
        """
    )


class Number(NamedTuple):
    """As it is written, so that 1.0 differs from 1.00."""

    digits: str


def parse(line):
    return json.loads(line, parse_int=Number, parse_float=Number)


def parse_theirs(lines):
    """PostgreSQL's JSON, which has +00:00 for the Z of a timestamp."""
    return [parse(x) for x in re.sub(r'(T[\d:.]+)\+00:00"', r'\1Z"', lines).split("\n")]


FAILS = ("fails",)

# Only what is wrong with the data counts as a failure; a badly typed expression ends the test.
_ANSWER = """
    CREATE OR REPLACE FUNCTION pg_temp.answers(q int, expression text) RETURNS SETOF json
    LANGUAGE plpgsql AS $$
    DECLARE r feed; v json;
    BEGIN
        EXECUTE format('PREPARE one(bigint) AS SELECT to_json(%s) FROM feed WHERE id = $1',
                       expression);
        FOR r IN SELECT * FROM feed LOOP
            BEGIN
                EXECUTE format('EXECUTE one(%s)', r.id) INTO v;
                RETURN NEXT json_build_object('q', q, 'id', r.id, 'v', v);
            EXCEPTION WHEN data_exception OR feature_not_supported THEN
                RETURN NEXT json_build_object('q', q, 'id', r.id);
            END;
        END LOOP;
        DEALLOCATE one;
    END $$;
    SET timezone = 'UTC';
    SET plan_cache_mode = force_generic_plan;
"""


def outcomes(rows):
    """The `v` of the row for each expression `q` and record `id`; FAILS if it has none."""
    found = {(int(r["q"].digits), int(r["id"].digits)): r.get("v", FAILS) for r in rows}
    assert len(found) == len(rows)
    return found


def answers(database, asked):
    """PostgreSQL's outcomes."""
    calls = (f"SELECT pg_temp.answers({q}, {quoted(x.theirs)});" for q, x in enumerate(asked))
    return outcomes(parse_theirs(database.sql(_ANSWER + "\n".join(calls))))


def differences(asked, lines, ours, theirs):
    """A report on the first record that differs for each expression, the shortest first."""
    reports = {}
    for (q, number), wanted in theirs.items():
        got = ours.get((q, number), "nothing")
        if got != wanted and q not in reports:
            record = parse(lines[number])
            used = {
                name: value
                for name, value in record.items()
                if name in re.findall(r"\w+", asked[q].ours)
            }
            reports[q] = f"{asked[q].ours} on {used}: {got!r:.200}, not {wanted!r:.200}"
    return sorted(reports.values(), key=len)
