"""`flow check`: it passes what is right, fails what is wrong, and changes nothing."""

import json

import flows
import pytest

INPUT = ("--input", "t=t.csv")


@pytest.fixture
def shop(local):
    local.write(
        "t.csv",
        """
        id,name,paid,day
        1,Ann,1.50,2024-01-01
        2,bob,2.25,2024-01-02
        3,Cy,2.25,
        4,Ann,7,2024-01-02
        """,
    )
    return local


def rule(project, engine, key, template):
    project.write("d.json", json.dumps({"version": 1, engine: {"write": {key: template}}}))
    return ("--dictionary", "d.json")


def failure(project, *flags):
    return flows.flow(project, "check", "q.sql", *INPUT, *flags, expect=1).stdout


def test_every_translation_has_its_line(shop):
    shop.write(
        "q.sql",
        """
        CREATE TABLE totals AS SELECT name, sum(paid) / 3 AS third, max(day) FROM t GROUP BY name;
        SELECT id, upper(name) FROM t WHERE paid > 2 ORDER BY id DESC;
        """,
    )
    before = sorted(shop.dir.iterdir())
    lines = [" ".join(line.split()) for line in flows.check(shop, "q.sql", *INPUT).splitlines()]
    assert lines[0] == "reference the flow, run by etlctl: 6 rows in 2 outputs"
    for name in ("xlm", "postgres full", "postgres none", "sqlite none", "pig", "kettle"):
        assert f"{name} read back and run by etlctl: same" in lines
    assert "sqlite full run as it is on SQLite: same" in lines
    assert sorted(shop.dir.iterdir()) == before


@pytest.mark.parametrize(
    ("engine", "template"),
    [("postgres", "lower($1)"), ("sqlite", "lower($1)"), ("pig", "LOWER($1)")],
)
def test_a_wrong_rule_is_found(shop, engine, template):
    shop.write("q.sql", "CREATE TABLE u AS SELECT upper(name) AS name FROM t WHERE id = 2;")
    said = failure(shop, "--via", engine, *rule(shop, engine, "upper(text)", template))
    assert "DIFFERS: the table u has 1 row for 1; 1 missing, 1 extra" in said
    assert "missing:  'BOB'\n    extra:    'bob'" in said


def test_order_counts_where_the_flow_sorts(shop):
    wrong = ("--via", "postgres", *rule(shop, "postgres", "abs(any)", "(0 - $1)"))
    shop.write("q.sql", "SELECT name FROM t ORDER BY abs(id);")
    assert "the same rows, in another order from row 2 on" in failure(shop, *wrong)
    shop.write("q.sql", "SELECT name FROM t ORDER BY abs(id) * 0;")
    flows.check(shop, "q.sql", *INPUT, *wrong)


def test_a_limit_may_take_any_of_the_tied_rows_and_no_other(shop):
    flags = ("--via", "postgres", *rule(shop, "postgres", "abs(any)", "($1 - id * 0.001)"))
    shop.write("q.sql", "SELECT id FROM t ORDER BY abs(paid) LIMIT 2;")
    done = flows.flow(shop, "check", "q.sql", *INPUT, *flags)
    assert "a LIMIT cuts among rows that sort alike" in done.stderr
    rule(shop, "postgres", "abs(any)", "($1 % 5)")
    assert "extra:    4" in failure(shop, *flags)


def test_only_inexact_numbers_have_a_tolerance(shop):
    flags = ("--via", "postgres", *rule(shop, "postgres", "abs(any)", "($1 + 0.000000000001)"))
    shop.write("q.sql", "SELECT abs(paid::float8) FROM t;")
    flows.check(shop, "q.sql", *INPUT, *flags)
    shop.write("q.sql", "SELECT abs(paid) FROM t;")
    assert "4 missing, 4 extra" in failure(shop, *flags)


def test_a_refusal_fails_only_if_the_language_was_asked_for(local):
    local.write("in.txt", "b\t1\na\t2\n")
    local.write("out/part-m-00000", "from an earlier run\n")
    local.write(
        "f.pig",
        """
        a = LOAD 'in.txt' AS (s:chararray, n:int);
        b = STREAM a THROUGH `sort` AS (s:chararray, n:int);
        STORE b INTO 'out';
        """,
    )
    assert "refused: f.pig:2:" in flows.check(local, "f.pig")
    flows.flow(local, "check", "f.pig", "--via", "xlm,sqlite", expect=1)
    assert "not 'cobol'" in flows.flow(local, "check", "f.pig", "--via", "cobol", expect=2).stderr
    assert flows.stored(local, "out") == ["from an earlier run"]


def test_files_are_staged_for_each_language(local):
    local.write("in/part-1", "b\t1\na\t2\n")
    local.write("in/part-2", "a\t5\n")
    local.write(
        "f.pig",
        """
        a = LOAD 'in' AS (s:chararray, n:int);
        b = FOREACH (GROUP a BY s) GENERATE group, AVG(a.n);
        c = ORDER b BY group;
        STORE c INTO 'out' USING PigStorage(',');
        """,
    )
    assert "2 rows in 1 output" in flows.check(local, "f.pig", via="xlm,postgres,sqlite,pig,kettle")
    assert not (local.dir / "out").exists()


def test_postgres_runs_the_text_itself_and_keeps_nothing(shop, database):
    database.sql("CREATE TABLE log (id bigint); INSERT INTO log VALUES (9);")
    shop.write(
        "q.sql",
        """
        BEGIN;
        INSERT INTO log SELECT abs(id) FROM t;
        CREATE TABLE kept AS SELECT sum(id) AS n FROM log;
        COMMIT;
        SELECT id FROM t WHERE id > 99;
        SELECT n FROM kept;
        """,
    )
    flags = ("--db", database.url, "--via", "postgres,sqlite")
    said = flows.check(shop, "q.sql", *INPUT, *flags)
    assert "the files as they are, on PostgreSQL: 7 rows in 4 outputs" in said
    assert "run as it is on PostgreSQL: same" in said
    said = failure(shop, *flags, *rule(shop, "postgres", "abs(any)", "(0 - $1)"))
    assert "run as it is on PostgreSQL: DIFFERS: the table log" in said
    assert database.sql("SELECT *, to_regclass('kept') FROM log") == "9|"


def test_the_real_engine_decides_where_a_translation_cannot_be_read_back(local):
    local.write("t.csv", "s\né\n")
    local.write("q.sql", "SELECT octet_length(s) FROM t;")
    report = flows.check(local, "q.sql", "--input", "t=t.csv", via="sqlite")
    assert "not tried" in report
    assert "run as it is on SQLite: same" in report
