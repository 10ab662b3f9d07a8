"""flow convert --to postgres and --to sqlite: what is written gives PostgreSQL's answers."""

import json
import random
import sqlite3

import pytest
import relations
import sql_output_cases as cases
from sql_output import differences, on_postgres, on_sqlite, script

NESTINGS = ["full", "staged", "none"]


def convert(local, text, to, *options, name="in.sql"):
    local.write(name, text.encode())
    return local.etl("flow", "convert", name, "--to", to, *options).stdout


def check(local, database, tables, queries, nesting, engines=("postgres", "sqlite")):
    text = tables + script(queries)
    expected = on_postgres(database, text)
    for to in engines:
        written = convert(local, text, to, "--nesting", nesting)
        actual = on_sqlite(written) if to == "sqlite" else on_postgres(database, written)
        assert differences(queries, expected, actual, exact=to == "postgres") == []


def literal(value):
    return "NULL" if value is None else f"'{value}'"


def tables_of_relations():
    text = ""
    for name, lines in relations.records(random.Random(1), [45]).items():
        rows = ([json.loads(line).get(c) for c in ("id", "ts", *"kgxs")] for line in lines)
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        text += f"CREATE TABLE {name} ({relations.COLUMNS}); INSERT INTO {name} VALUES {values};\n"
    return text


def selections(expressions):
    return [f"SELECT {x} AS value FROM v ORDER BY id" for x in expressions]


@pytest.mark.parametrize("nesting", NESTINGS)
def test_relational_queries(local, database, nesting):
    queries = relations.WRITTEN + relations.queries(random.Random(nesting), 40)
    queries = [query.format(a="a", b="b", c="c") for query in queries]
    check(local, database, tables_of_relations(), queries, nesting)


@pytest.mark.parametrize("nesting", NESTINGS)
def test_scripts_that_change_tables(local, database, nesting):
    check(local, database, cases.TABLE, cases.SCRIPTS, nesting)


def test_everyday_functions(local, database):
    queries = selections(cases.EVERYDAY) + [f"SELECT {x} AS value FROM v" for x in cases.AGGREGATES]
    check(local, database, cases.TABLE, queries, "full")


def test_the_other_functions_on_postgres(local, database):
    check(local, database, cases.TABLE, selections(cases.ONLY_POSTGRES), "full", ["postgres"])


@pytest.mark.parametrize("to", ["postgres", "sqlite"])
def test_what_is_written_is_read_back_with_its_meaning(local, database, to):
    everyday = [x for x in cases.EVERYDAY if "octet_length" not in x]
    queries = selections(everyday) + [f"SELECT {x} AS value FROM v" for x in cases.AGGREGATES]
    queries += cases.SCRIPTS
    text = cases.TABLE + script(queries)
    again = convert(local, convert(local, text, to), "postgres")
    assert differences(queries, on_postgres(database, text), on_postgres(database, again)) == []


def test_a_long_chain_of_steps_does_not_multiply_its_expressions(local, database):
    steps = ", ".join(f"t{n + 1} AS (SELECT x + x - x + 1 AS x FROM t{n})" for n in range(150))
    query = f"WITH t0 AS (SELECT * FROM (VALUES (1), (2)) l (x)), {steps} SELECT sum(x) FROM t150"
    text = convert(local, query, "postgres")
    assert len(text) < 3 * len(query)
    assert database.sql(text) == "303"
    assert on_sqlite(convert(local, query, "sqlite")) == [[(303,)]]


def test_hostile_names_and_strings_stay_text(local, database):
    long = "é" * 31
    table = '"t""; DROP TABLE x; --"'
    tables = f"""
        CREATE TABLE {table} ("select" text, "$1 ""\n  b" int, "{long}a" int, "Order" int);
        INSERT INTO {table} VALUES (E'it''s \\\\ $1\\r\\n  --; :x', 1, 2, 3), ('"', 4, 5, 6);
    """
    queries = [
        f"""SELECT * FROM (SELECT replace("select", E'\\r', 'R') || E'$$\\n  ''' AS "true",
            sum("$1 ""\n  b")
            FILTER (WHERE "select" <> '$2)') AS "from" FROM {table} GROUP BY 1 LIMIT 9) "group"
            WHERE "from" > 0 ORDER BY 2""",
        f"""SELECT DISTINCT * FROM (SELECT p."{long}a", q."{long}a" AS "{long}b", p."Order",
            q."Order" AS "order" FROM {table} p, {table} q LIMIT 9) x""",
    ]
    for nesting in ("full", "none"):
        check(local, database, tables, queries, nesting)


SALES = "CREATE TABLE sales (id int, shop text, day date, amount numeric(8,2), doc jsonb);"


def translate(local, query, to, *options, expect=0):
    local.write("schema.sql", SALES)
    local.write("q.sql", query)
    arguments = ("q.sql", "--schema", "schema.sql", "--to", to, *options)
    return local.etl("flow", "convert", *arguments, expect=expect)


def test_a_query_stays_one_natural_select(local):
    query = """
        SELECT shop, sum(amount * 2) AS total
        FROM sales
        WHERE id IN (1, 2, 3) AND day BETWEEN DATE '2024-01-01' AND DATE '2024-12-31'
        GROUP BY shop
        HAVING count(*) > 1
        ORDER BY total DESC
        LIMIT 3;
    """
    result = translate(local, query, "postgres")
    assert result.stdout.split() == query.split()
    assert result.stderr == ""


@pytest.mark.parametrize("to", ["postgres", "sqlite"])
@pytest.mark.parametrize("nesting", NESTINGS)
def test_update_and_delete_stay_what_they_are(local, to, nesting):
    text = "UPDATE sales SET id = id + 1, shop = 'x' WHERE id > 3; DELETE FROM sales WHERE id = 2;"
    result = translate(local, text, to, "--nesting", nesting)
    assert result.stdout.removeprefix("-- dialect: sqlite").split() == text.split()
    assert result.stderr == ""


def test_a_table_is_refilled_in_one_transaction(local, database):
    text = "TRUNCATE sales; INSERT INTO sales (id) SELECT 1 / n FROM (VALUES (1), (0)) l (n)"
    database.sql(f"{SALES} INSERT INTO sales (id) VALUES (7)")
    with pytest.raises(AssertionError, match="division by zero"):
        database.sql(translate(local, text, "postgres").stdout)
    assert database.sql("SELECT id FROM sales") == "7"


def test_each_nesting_has_more_temporary_tables_and_drops_them(local):
    query = """WITH t AS (SELECT shop, count(*) AS n FROM sales WHERE id > 0 GROUP BY shop)
        SELECT shop FROM t WHERE n = (SELECT max(n) FROM t) ORDER BY shop"""
    counts = []
    for nesting in NESTINGS:
        text = translate(local, query, "sqlite", "--nesting", nesting).stdout
        connection = sqlite3.connect(":memory:")
        connection.executescript(f"{SALES} INSERT INTO sales (id, shop) VALUES (1, 'x')")
        assert on_sqlite(text, connection) == [[("x",)]]
        assert connection.execute("SELECT * FROM sqlite_temp_master").fetchall() == []
        counts.append(text.count("CREATE TEMPORARY TABLE"))
    assert counts[0] == 0 < counts[1] < counts[2]


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("shop ~ 'a'", "no regular expressions"),
        ("day::timestamp - day::timestamp", "no intervals"),
        ("to_char(day, 'Month')", "formats only"),
        ("initcap(shop)", "--dictionary"),
        ("amount = 'NaN'", "no NaN"),
    ],
)
def test_what_sqlite_lacks_is_refused_by_place(local, expression, reason):
    error = translate(local, f"SELECT\n{expression} FROM sales", "sqlite", expect=(1, 2)).stderr
    assert "q.sql:2:" in error
    assert reason in error


def test_a_dictionary_changes_what_is_written(local):
    rules = {"write": {"initcap(text)": "proper($1)", "abs(integer)": "$1 * sign($1)"}}
    local.write("mine.json", json.dumps({"version": 1, "sqlite": rules}))
    query = "SELECT initcap(shop) AS s, 6 / abs(id + 1) AS n FROM sales"
    text = translate(local, query, "sqlite", "--dictionary", "mine.json").stdout
    assert "proper(shop) AS s, 6 / ((id + 1) * sign(id + 1)) AS n" in text


PIG = """
    sales = LOAD 'in/Sales 2024.tsv' AS (shop:chararray, amount:int);
    large = FILTER sales BY amount > 1;
    shops = GROUP large BY shop;
    totals = FOREACH shops GENERATE group AS shop, SUM(large.amount) AS total;
    sorted = ORDER totals BY shop;
    STORE sorted INTO 'out/totals';
    DUMP sorted;
"""


@pytest.mark.parametrize("nesting", NESTINGS)
def test_files_become_tables_and_text_keeps_the_order_of_its_bytes(local, database, nesting):
    local.write("in.pig", PIG)
    result = local.etl("flow", "convert", "in.pig", "--to", "postgres", "--nesting", nesting)
    assert "in/Sales 2024.tsv becomes the table sales_2024" in result.stderr
    assert "out/totals becomes the table totals" in result.stderr
    loaded = """CREATE TABLE sales_2024 (shop text COLLATE "en-x-icu", amount int);
        INSERT INTO sales_2024 VALUES ('a', 2), ('B', 3), ('a', 4), ('B', 1), (NULL, 9);"""
    assert database.sql(loaded + result.stdout) == "|9\nB|3\na|6"
    assert database.count("totals") == 3


def test_words_are_counted_on_sqlite_and_read_back(local, database):
    pig = """
        lines = LOAD 'lines' AS (line:chararray);
        words = FOREACH lines GENERATE FLATTEN(TOKENIZE(line)) AS word;
        alike = GROUP words BY word;
        counts = FOREACH alike GENERATE group AS word, COUNT_STAR(words) AS n;
        sorted = ORDER counts BY word;
        DUMP sorted;
    """
    rows = r"""CREATE TABLE lines (line text);
        INSERT INTO lines VALUES ('b "a" \n,b'), (''), (NULL);"""
    text = convert(local, pig, "sqlite", name="in.pig")
    assert on_sqlite(rows + text) == [[(None, 1), ("\\n", 1), ("a", 1), ("b", 2)]]
    assert database.sql(rows + convert(local, text, "postgres")) == "|1\n\\n|1\na|1\nb|2"


def test_a_stream_is_refused_by_name_and_line(local):
    local.write("in.pig", "a = LOAD 'x' AS (s:chararray);\nb = STREAM a THROUGH `cat`;\nDUMP b;")
    error = local.etl("flow", "convert", "in.pig", "--to", "sqlite", expect=(1, 2)).stderr
    assert "in.pig:2:" in error
    assert "the stream b " in error
