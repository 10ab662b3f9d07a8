"""Runs SQL scripts on PostgreSQL and on Python's SQLite, and compares what their queries give."""

import math
import sqlite3

MARK = "next result"
_SETTINGS = r"""
\pset null '\035'
\pset fieldsep '\037'
\pset recordsep '\036'
SET client_min_messages = error;
CREATE SCHEMA passing;
SET search_path = passing, public;
"""


def script(queries):
    """The queries, with one after each that shows where its rows end."""
    return "".join(f"{query};\nSELECT '{MARK}' AS mark;\n" for query in queries)


def _split(rows):
    results = [[]]
    for row in rows:
        if tuple(row) == (MARK,):
            results.append([])
        else:
            results[-1].append(tuple(row))
    return results if results[-1] else results[:-1]


def on_postgres(database, text):
    """A list of rows for each query of script(). What the text makes is dropped again."""
    printed = database.sql(f"{_SETTINGS}{text}\nDROP SCHEMA passing CASCADE;")
    printed = printed.replace(f"\n{MARK}", f"\x1e{MARK}").replace(f"{MARK}\n", f"{MARK}\x1e")
    rows = (line.split("\x1f") for line in printed.split("\x1e"))
    return _split([None if value == "\x1d" else value for value in row] for row in rows)


def on_sqlite(text, connection=None):
    connection = connection or sqlite3.connect(":memory:", isolation_level=None)
    rows, statement = [], ""
    for piece in text.split(";"):
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):
            try:
                rows += connection.execute(statement).fetchall()
            except sqlite3.Error as error:
                raise AssertionError(f"{error}:\n{statement}") from error
            statement = ""
    return _split(rows)


def _plain(value):
    """SQLite's booleans are numbers, and its numbers are not exact."""
    value = {"t": 1, "f": 0}.get(value, value)
    try:
        return (1, float(value))
    except (TypeError, ValueError):
        return (0, 0.0) if value is None else (2, value)


def _is_near(x, y):
    both_numbers = x[0] == y[0] == 1
    return math.isclose(x[1], y[1], rel_tol=1e-9, abs_tol=1e-9) if both_numbers else x == y


def alike(expected, actual, *, ordered):
    """Whether two results are the same, as far as floats can tell."""
    sides = [[tuple(map(_plain, row)) for row in rows] for rows in (expected, actual)]
    if not ordered:
        for rows in sides:
            rows.sort(key=lambda row: [(k, round(v, 6) if k == 1 else v) for k, v in row])
    return len(expected) == len(actual) and all(
        len(x) == len(y) and all(map(_is_near, x, y)) for x, y in zip(*sides, strict=True)
    )


def is_ordered(query):
    """Whether its last ORDER BY is outside all parentheses."""
    _, found, rest = query.rpartition("ORDER BY")
    return bool(found) and rest.count("(") == rest.count(")")


def differences(queries, expected, actual, *, exact=False):
    """The queries whose results differ, each with the first rows that only one side has."""
    found = []
    for query, theirs, ours in zip(queries, expected, actual, strict=True):
        ordered = is_ordered(query)
        if exact:
            same = theirs == ours if ordered else sorted(theirs, key=str) == sorted(ours, key=str)
        else:
            same = alike(theirs, ours, ordered=ordered)
        if not same:
            pairs = zip(theirs, ours, strict=False)
            odd = [(x, y) for x, y in pairs if not alike([x], [y], ordered=True)]
            found.append((query, len(theirs), len(ours), odd[:3]))
    return found
