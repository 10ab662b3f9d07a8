"""`flow run`: results, files, inputs and databases."""

import contextlib
import gzip
import os
import pty
import re
import sqlite3
import subprocess

import flows
import pytest
from harness import ETLCTL
from postgres import PASSWORD, program

SAMPLES = """
CREATE TABLE t (id int, n numeric, f float8, r real, s text, c char(4), d date, v interval);
INSERT INTO t VALUES
  (1, 1.0, 0.1, 0.1, 'b', 'x', '2024-02-29', '1 day'),
  (2, 1.00, 'NaN', 2.5, 'B', 'x ', '1969-12-31', '24 hours'),
  (3, 1.000000000000000000000000, '-0', NULL, '', NULL, NULL, '1 mon'),
  (4, -12345678901234567890123.5, 'Infinity', 'NaN', 'a,"é"', 'yy', '2000-01-01', NULL),
  (5, 'NaN', 'NaN', 0.1, NULL, 'yy', '2000-01-01', '-1 day'),
  (6, 9.5, 0, -1, 'b', '', '2024-03-01', '30 days'),
  (7, NULL, NULL, 3, E'two\\nlines', 'z', NULL, NULL);
SELECT * FROM t ORDER BY id;
SELECT id FROM t ORDER BY n, id;
SELECT id FROM t ORDER BY f DESC, v, id;
SELECT a.id, b.id FROM t a JOIN t b ON a.n = b.n AND a.id < b.id ORDER BY 1, 2;
SELECT a.id, b.id FROM (SELECT id, n * 1.0 AS m FROM t LIMIT 99) a
  JOIN (SELECT id, n + 0 AS m FROM t LIMIT 99) b USING (m) ORDER BY 1, 2;
SELECT a.id, b.id FROM t a FULL JOIN t b ON a.f = b.f AND a.id <> b.id ORDER BY 1, 2;
SELECT min(id), count(*) FROM t GROUP BY n ORDER BY 1;
SELECT min(id), count(*) FROM t GROUP BY v ORDER BY 1;
SELECT count(DISTINCT n), count(DISTINCT f), sum(DISTINCT id / 2), max(f), sum(r) FROM t;
SELECT sum(n), avg(n), avg(id), stddev(id) FROM t WHERE id <> 5;
SELECT sum(n), count(*), string_agg(s, '') FROM t WHERE id > 99;
SELECT string_agg(s, '|' ORDER BY d DESC NULLS LAST, id) FILTER (WHERE id < 7) FROM t;
SELECT id, sum(n) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING),
  avg(id) OVER (ORDER BY n), rank() OVER (ORDER BY n), lag(n) OVER (ORDER BY id) FROM t ORDER BY id;
SELECT id FROM t WHERE n IN (SELECT 1.0000) AND id NOT IN (2) ORDER BY id;
SELECT count(*) FROM (SELECT n FROM t EXCEPT ALL SELECT 1) q;
SELECT id, d + v, id > 3 AS late, CASE WHEN id > 1 THEN 6 / (id - 1) END FROM t ORDER BY id;
SELECT value FROM jsonb_array_elements('[1.0, "a", null]') ORDER BY 1;
"""


def files_in(project):
    return sorted(str(path.relative_to(project.dir)) for path in project.dir.rglob("*"))


def test_both_databases_print_what_psql_prints(local, database):
    local.write("samples.sql", SAMPLES)
    command = [program("psql"), "-Xq", "--csv", "-v", "ON_ERROR_STOP=1", database.url]
    script = "BEGIN;" + SAMPLES.replace(";\nSELECT", ";\n\\echo\nSELECT") + "ROLLBACK;"
    env = {**os.environ, "PGCLIENTENCODING": "UTF8"}
    printed = subprocess.check_output(command, input=script, env=env, encoding="utf-8")
    assert flows.run_text(local, "samples.sql") == printed.removeprefix("\n")
    assert flows.run_text(local, "samples.sql", "--db", database.url) == printed.removeprefix("\n")
    assert database.count("t") == 7


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT 1;\nSELECT 1 / (id - 1) FROM t;", "q.sql:2:10: division by zero"),
        ("SELECT (SELECT id FROM t);", "more than one row"),
        (
            "CREATE TABLE u (k numeric UNIQUE); INSERT INTO u SELECT round(1.0, id::int) FROM t;",
            "UNIQUE",
        ),
        ("CREATE TABLE u (k int NOT NULL); INSERT INTO u SELECT nullif(id, 1) FROM t;", "u: NOT"),
        ("CREATE TABLE u (k varchar(2)); INSERT INTO u SELECT id || 'ab' FROM t;", "too long"),
    ],
)
def test_a_failure_says_where_and_why(local, sql, said):
    local.write("t.csv", "id\n1\n2\n")
    local.write("q.sql", sql)
    assert said in flows.refusal(local, "run", "q.sql", "--input", "t=t.csv")


def test_a_read_sees_the_table_as_it_was_then(local):
    local.write("t.csv", "id\n1\n2\n")
    local.write(
        "q.sql",
        """
        CREATE TEMP TABLE before AS SELECT * FROM t;
        INSERT INTO t SELECT id + 10 FROM t;
        DELETE FROM t WHERE id = 1;
        SELECT sum(id) FROM before;
        SELECT sum(id) FROM t;
        """,
    )
    done = flows.flow(local, "run", "q.sql", "--input", "t=t.csv")
    assert done.stdout == "sum\n3\n\nsum\n25\n"
    assert "the table t is lost at the end of the run; add --db" in done.stderr
    assert local.lines("t.csv") == ["id", "1", "2"]


TEXT = 'Id,Name,Paid\n1,"Zoë, ""Z""",1.50\n2,"",\n'
FORMS = {
    "plain.csv": TEXT.encode(),
    "marked.csv": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "wide.csv": TEXT.encode("utf-16"),
    "old.csv": TEXT.replace("\n", "\r").encode("cp1252"),
    "packed.csv.gz": gzip.compress(TEXT.encode()),
    "unnamed.csv": gzip.compress(TEXT.encode()),
    "moved.csv": 'paid; name ;more;id\n1.50;"Zoë, ""Z""";x; 1\n  \n ;"";y;2'.encode(),
    "tabs.tsv": 'id\tname\tpaid\n1\tZoë, "Z"\t1.50\n2\t""\t\n'.encode(),
    "bars.tbl": '1|Zoë, "Z"|1.50|\n2|""||\n'.encode(),
    "open.dat": '1|Zoë, "Z"|1.50\n2|""|\n'.encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_input_is_read_as_people_save_it(local, name):
    local.write(name, FORMS[name])
    script = """
        CREATE TABLE t (id int, name text, paid numeric);
        SELECT id, name, name IS NULL, paid, paid IS NULL FROM t ORDER BY id;
        """
    assert flows.query(local, script, "--input", f"t={name}") == [
        ("1", 'Zoë, "Z"', "f", "1.50", "f"),
        ("2", "", "f", "", "t"),
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"id,label\n1,a\n", "t.csv:1: the header has no column name, but 'id', 'label'"),
        (b'id,name\n1,"a\nb"\nx,c\n', "t.csv:4: column id: invalid input syntax for type integer"),
        (b"id,name\n1,a,b\n", "t.csv:2: the line has 3 values, where 2 are expected"),
        (b'id,name\n1,"a\n2,b\n', "t.csv:2: a quote is not closed"),
        (b'id,name\n1,"a"b\n', "t.csv:2: text follows a closing quote"),
        (b"id,name\n1,abcd\n", "t.csv:2: column name: value too long"),
        (b"", "t.csv is empty"),
        (b"id,name,name\n1,a,b\n", "the header has the column name twice"),
        (gzip.compress(b"id,name\n" + b"1,a\n" * 99, mtime=0)[:-9], "damaged or cut short"),
    ],
)
def test_bad_input_is_refused_by_line(local, content, said):
    local.write("t.csv", content)
    local.write("schema.sql", "CREATE TABLE t (id int, name varchar(3));")
    local.write("q.sql", "SELECT count(*) FROM t;")
    flags = ("--schema", "schema.sql", "--input", "t=t.csv")
    assert said in flows.refusal(local, "run", "q.sql", *flags)


def test_types_are_inferred_without_changing_a_value(local):
    local.write(
        "t.csv",
        """
        Code,Units,Unit Price,day,at,ok,none
        007,2,1.50,2024-01-31,2024-01-31 10:00:00,true,
        12,10,3,2024-02-01,2024-02-01,FALSE,
        """,
    )
    sql = """SELECT code, units * "Unit Price", day + 1, at, NOT ok, none || 'x'
             FROM t ORDER BY units"""
    assert flows.query(local, sql, "--input", "t=t.csv") == [
        ("007", "3.00", "2024-02-01", "2024-01-31 10:00:00", "f", ""),
        ("12", "30", "2024-02-02", "2024-02-01 00:00:00", "t", ""),
    ]
    local.write("u.csv", "n\n10\nn/a\n9\n")
    local.write("u.sql", "SELECT max(n) FROM u;")
    said = flows.flow(local, "run", "u.sql", "--input", "u=u.csv").stderr
    assert "the column n of u.csv is taken for text, because of 'n/a'" in said
    local.write("t.tbl", "1|2|\n")
    said = flows.refusal(local, "run", "query.sql", "--input", "t=t.tbl")
    assert "t.tbl has no header; give the columns of t with --schema" in said


def test_flags_that_match_nothing_are_pointed_out(local):
    local.write("t.csv", "id\n1\n")
    local.write("q.sql", "SELECT * FROM t;")
    said = flows.refusal(local, "explain", "q.sql", "--input", "t=t.csv", "--input", "u=t.csv")
    assert "--input u matches nothing that the flow reads; it reads t" in said
    done = flows.flow(local, "run", "q.sql", "--input", "t=t.csv", "--param", "day=1")
    assert "nothing in the flow uses the parameter day" in done.stderr
    local.write("schema.sql", "CREATE TABLE t (id int);")
    assert "add --input t=FILE" in flows.refusal(local, "run", "q.sql", "--schema", "schema.sql")


def test_a_terminal_is_not_steered_by_data(local):
    local.write("q.sql", "SELECT chr(27) || '[2J' AS x;")
    ours, theirs = pty.openpty()
    subprocess.run([ETLCTL, "flow", "run", "q.sql"], cwd=local.dir, stdout=theirs, check=True)
    shown = os.read(ours, 100)
    os.close(ours)
    os.close(theirs)
    assert b"[2J" in shown
    assert b"\x1b" not in shown


def test_files_change_only_if_all_succeeds(local):
    script = """
        CREATE TEMP TABLE t AS SELECT * FROM (VALUES (1, ''), (2, NULL)) v (id, s);
        COPY t TO 'old.csv' (FORMAT csv, HEADER);
        COPY t TO 'new/deep/t.csv.gz' (FORMAT csv);
        CREATE TEMP TABLE u (id int, s text);
        COPY u FROM 'old.csv' (FORMAT csv, HEADER);
        SELECT sum(6 / (id - :by)), count(s) FROM u;
        """
    local.write("q.sql", script)
    local.write("old.csv", "precious\n").chmod(0o640)
    before = files_in(local)
    assert "division by zero" in flows.refusal(local, "run", "q.sql", "--param", "by=1")
    assert (files_in(local), local.lines("old.csv")) == (before, ["precious"])

    assert flows.rows(local, "q.sql", "--param", "by=0") == [("9", "1")]
    assert local.lines("old.csv") == ["id,s", '1,""', "2,"]
    assert (local.dir / "old.csv").stat().st_mode & 0o777 == 0o640
    assert gzip.decompress((local.dir / "new/deep/t.csv.gz").read_bytes()) == b'1,""\n2,\n'
    assert set(files_in(local)) - set(before) == {"new", "new/deep", "new/deep/t.csv.gz"}


def test_a_folder_is_stored_once_and_can_be_read_in_the_same_run(local):
    local.write("other.txt", "1\n2\n")
    local.write(
        "f.pig",
        """
        a = LOAD 'in.txt' AS (n:int);
        STORE a INTO 'out/a';
        b = LOAD 'out/*' AS (n:int);
        c = FOREACH b GENERATE n * 2;
        STORE c INTO 'twice';
        """,
    )
    flows.flow(local, "run", "f.pig", "--input", "in.txt=other.txt")
    assert (flows.stored(local, "out/a"), flows.stored(local, "twice")) == (["1", "2"], ["2", "4"])
    said = flows.refusal(local, "run", "f.pig", "--input", "a=other.txt")
    assert "f.pig:2:1: out/a exists already" in said


def test_a_stream_runs_once_and_its_failure_fails_the_run(local):
    local.write_lines("in.txt", [f"{n}\t{'x' * 200}" for n in range(2000)])
    script = """
        a = LOAD 'in.txt';
        b = STREAM a THROUGH `%s` AS (n:int, s:chararray);
        c = FOREACH (GROUP b ALL) GENERATE COUNT(b);
        STORE b INTO 'out';
        DUMP c;
        """
    local.write("fails", "#!/bin/sh\nhead -1; exit 3\n")
    local.write("f.pig", script % "./fails")
    assert "exited with status 3" in flows.refusal(local, "run", "f.pig")
    assert not (local.dir / "out").exists()
    local.write("f.pig", script % "tee -a seen.txt")
    assert flows.rows(local, "f.pig") == [("2000",)]
    assert len(local.lines("seen.txt")) == 2000


REPORT = """
CREATE TABLE report AS SELECT day, sum(paid) AS total, bool_and(ok) AS ok FROM sales GROUP BY day;
CREATE VIEW large AS SELECT day FROM report WHERE total > 1;
INSERT INTO sales (day, paid) SELECT max(day) + 1, 1.0 / :by FROM sales;
SELECT day, round(total, 2), ok FROM report ORDER BY day;
"""
SALES = """
CREATE TABLE sales (day date, paid numeric(9,2), ok boolean, key uuid);
INSERT INTO sales VALUES ('2024-01-01', 0.1, true, NULL), ('2024-01-01', 0.2, true, NULL),
  ('2024-01-02', 5, false, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11');
"""
TOTALS = [("2024-01-01", "0.30", "t"), ("2024-01-02", "5.00", "f")]


def test_tables_of_a_sqlite_file_hold_ordinary_values(local):
    local.write("q.sql", REPORT)
    with contextlib.closing(sqlite3.connect(local.dir / "shop.db")) as db:
        db.executescript(SALES)
        flows.refusal(local, "run", "q.sql", "--db", "shop.db", "--param", "by=0")
        assert db.execute("SELECT name FROM sqlite_master").fetchall() == [("sales",)]
        assert flows.rows(local, "q.sql", "--db", "sqlite:shop.db", "--param", "by=3") == TOTALS
        assert db.execute("SELECT * FROM report ORDER BY day").fetchall() == [
            ("2024-01-01", 0.3, 1),
            ("2024-01-02", 5, 0),
        ]
        assert db.execute("SELECT * FROM large").fetchall() == [("2024-01-02",)]
        assert db.execute("SELECT max(day), paid FROM sales").fetchall() == [("2024-01-03", 0.33)]
    flows.refusal(local, "run", "q.sql", "--db", "missing.db", "--param", "by=3")
    assert not (local.dir / "missing.db").exists()


def test_postgres_runs_it_in_one_transaction(local, database):
    database.sql(SALES)
    local.write("q.sql", REPORT)
    said = flows.refusal(local, "run", "q.sql", "--db", database.url, "--param", "by=0")
    assert "division by zero" in said
    assert database.sql("SELECT to_regclass('report')") == ""
    settings = f"host=127.0.0.1 port={database.server.port} dbname={database.name} user=etl"
    flags = ("--db", f"{settings} password={PASSWORD}", "--param", "by=3")
    assert flows.rows(local, "q.sql", *flags) == TOTALS
    assert database.sql("SELECT * FROM large") == "2024-01-02"
    assert database.sql("SELECT paid FROM sales WHERE day = '2024-01-03'") == "0.33"

    local.write("t.csv", 'day,note\n2024-01-02,"a\n\\.\nb"\n')
    sql = "SELECT left(key, 4), note FROM sales JOIN t USING (day)"
    assert flows.query(local, sql, *flags, "--input", "t=t.csv") == [("a0ee", "a\n\\.\nb")]


def test_columns_have_the_types_that_the_database_declares(local, database):
    types = {
        "SMALLINT": ("smallint", "bigint"),
        "DECIMAL(9, 2)": ("numeric(9,2)", "numeric(9,2)"),
        "DOUBLE PRECISION": ("double precision", "double precision"),
        "BOOL": ("boolean", "boolean"),
        "CHAR(4)": ("char(4)", "text"),
        "VARCHAR(9)": ("varchar(9)", "text"),
        "DATE": ("date", "date"),
        "TIME": ("time", "time"),
        "TIMESTAMP": ("timestamp", "timestamp"),
        "TIMESTAMP WITH TIME ZONE": ("timestamptz", "timestamptz"),
    }
    table = f"CREATE TABLE t ({', '.join(f'c{i} {name}' for i, name in enumerate(types))})"
    database.sql(table)
    with contextlib.closing(sqlite3.connect(local.dir / "shop.db")) as db:
        db.execute(table)
    local.write("q.sql", "SELECT * FROM t;")
    for side, url in enumerate((database.url, "shop.db")):
        text = flows.flow(local, "convert", "q.sql", "--to", "xlm", "--db", url).stdout
        found = re.findall(r'name="c\d" type="([^"]*)"', text)
        assert found[: len(types)] == [pair[side] for pair in types.values()], text


def test_long_chains_stay_within_what_sqlite_parses(local):
    local.write("t.csv", "id\n2\n1\n")
    views = "".join(
        f"CREATE TEMP VIEW v{i + 1} AS SELECT id FROM v{i} a JOIN v{i} b USING (id)"
        " ORDER BY id LIMIT 9;"
        for i in range(30)
    )
    choice = "CASE WHEN id = 0 THEN 0 ELSE " * 40 + "id" + " END" * 40
    sql = f"{views} SELECT {choice} FROM v30 ORDER BY 1"
    assert flows.query(local, sql, "--input", "v0=t.csv") == [("1",), ("2",)]


def test_an_update_does_not_set_off_cascades(local, database):
    database.sql(
        """
        CREATE TABLE parent (id int PRIMARY KEY, n int);
        CREATE TABLE child (id int REFERENCES parent ON DELETE CASCADE);
        INSERT INTO parent VALUES (1, 0); INSERT INTO child VALUES (1);
        """
    )
    local.write("t.csv", "id\n1\n")
    local.write("q.sql", "UPDATE parent SET n = n + 1 WHERE id IN (SELECT id FROM t);")
    flows.flow(local, "run", "q.sql", "--db", database.url, "--input", "t=t.csv")
    assert database.sql("SELECT n FROM parent JOIN child USING (id)") == "1"


def test_an_update_leaves_other_rows_of_a_sqlite_file_alone(local):
    local.write("q.sql", "UPDATE t SET n = n + 1 WHERE n = 2; DELETE FROM t WHERE n = 7;")
    with contextlib.closing(sqlite3.connect(local.dir / "shop.db")) as db:
        db.executescript(
            """
            CREATE TABLE t (n int, at datetime);
            INSERT INTO t VALUES (7, NULL), (2, NULL), (2, NULL), (3, NULL),
              (1, '2024-01-01T10:00');
            """
        )
        flows.flow(local, "run", "q.sql", "--db", "shop.db")
        assert db.execute("SELECT n FROM t ORDER BY n").fetchall() == [(1,), (3,), (3,), (3,)]
        kept = db.execute("SELECT rowid, at FROM t WHERE n = 1").fetchall()
        assert kept == [(5, "2024-01-01T10:00")]
        db.execute("CREATE TRIGGER purge AFTER DELETE ON t BEGIN SELECT 1; END")
    assert "its triggers" in flows.refusal(local, "run", "q.sql", "--db", "shop.db")


def test_no_password_is_shown(local, database):
    local.write("q.sql", "SELECT 1;")
    wrong = database.url_for("etl", "hush-hush")
    for url in (wrong, wrong.replace("postgresql", "mysql"), wrong.replace("-hush@", "@hush@")):
        said = flows.refusal(local, "run", "q.sql", "--db", url)
        assert "hush" not in said


def test_files_keep_their_order_through_postgres(local, database):
    local.write("in.txt", "c\t\nb\t2\na\t1\n")
    local.write(
        "f.pig", "a = LOAD 'in.txt' AS (s:chararray, n:int); b = RANK a; STORE b INTO 'out';"
    )
    flows.flow(local, "run", "f.pig", "--db", database.url)
    assert sorted(flows.stored(local, "out")) == ["1\tc\t", "2\tb\t2", "3\ta\t1"]


WAREHOUSE = """
CREATE TABLE shop (id serial PRIMARY KEY, name text DEFAULT 'it''s', code uuid);
CREATE TABLE sale (shop int REFERENCES shop ON DELETE CASCADE, n int DEFAULT -1);
CREATE TABLE kind (id int PRIMARY KEY); CREATE TABLE item (kind int REFERENCES kind);
CREATE TABLE log (n bigint, name text);
CREATE VIEW big AS SELECT n FROM sale WHERE n > 1; CREATE VIEW kinds AS SELECT id FROM kind;
INSERT INTO shop (name) VALUES ('a'), ('b'); INSERT INTO sale VALUES (1, 5), (2, 6);
INSERT INTO kind VALUES (1); INSERT INTO item VALUES (1);
"""
NIGHTLY = """
INSERT INTO log SELECT count(*), 'view before' FROM big;
CREATE TEMP TABLE old AS SELECT n FROM sale;
DELETE FROM shop WHERE id = 1;
INSERT INTO log SELECT n, 'kept' FROM old;
INSERT INTO log SELECT count(*), 'view after' FROM big;
DELETE FROM item; DELETE FROM kind; INSERT INTO kind VALUES (2); INSERT INTO item VALUES (2);
TRUNCATE shop, sale RESTART IDENTITY;
INSERT INTO shop (name) VALUES ('c'); INSERT INTO shop (id) VALUES (7);
INSERT INTO sale (shop) SELECT id FROM shop;
INSERT INTO log SELECT id * n, name FROM shop JOIN sale ON shop = id;
DROP VIEW IF EXISTS kinds; DROP TABLE kind CASCADE;
CREATE TABLE IF NOT EXISTS kind (word text); INSERT INTO kind VALUES ('new');
CREATE VIEW kinds AS SELECT word FROM kind;
INSERT INTO log SELECT 0, word FROM kinds;
"""


@pytest.mark.parametrize("action", ["run", "convert"])
def test_defaults_keys_and_views_of_the_database_have_their_say(local, database, action):
    database.sql(WAREHOUSE)
    local.write("q.sql", NIGHTLY)
    flags = ("--to", "postgres") if action == "convert" else ()
    database.sql(flows.flow(local, action, "q.sql", "--db", database.url, *flags).stdout + ";")
    logged = database.sql("SELECT string_agg(n || ' ' || name, ', ' ORDER BY n) FROM log")
    assert logged == "-7 it's, -1 c, 0 new, 1 view after, 2 view before, 5 kept, 6 kept"


def test_what_differs_on_sqlite_is_told(local):
    local.write("q.sql", "SELECT jsonb_build_array(1, 2);")
    assert "other spaces" in flows.flow(local, "run", "q.sql").stderr
    for sql in ["INSERT INTO t (code) SELECT name FROM t", "UPDATE t SET n = length(name)"]:
        local.write("q.sql", f"CREATE TABLE t (name text, code varchar(2), n smallint); {sql};")
        assert "too long" in flows.flow(local, "convert", "q.sql", "--to", "sqlite").stderr


def test_what_postgres_would_not_remove_stays(local, database):
    database.sql(WAREHOUSE)
    for sql, said in [
        ("TRUNCATE shop", "cannot truncate"),
        ("DROP TABLE big", "is not a table"),
        ("DELETE FROM ONLY sale", "ONLY is not supported"),
    ]:
        local.write("q.sql", sql)
        assert said in flows.refusal(local, "run", "q.sql", "--db", database.url)
    assert database.count("big") == 2


def test_a_sqlite_file_keeps_its_defaults_and_the_columns_that_are_not_set(local):
    local.write("q.sql", "UPDATE t SET n = n + 1 WHERE p > 1; INSERT INTO t (p) VALUES (0);")
    with contextlib.closing(sqlite3.connect(local.dir / "shop.db")) as db:
        db.executescript(
            """
            CREATE TABLE t (n int DEFAULT 9, p numeric(8,2), at datetime, x DEFAULT (1 + 1));
            INSERT INTO t VALUES (1, 1.005, '2024-01-01T10:00', 1), (5, 2, NULL, 'a');
            """
        )
        flows.flow(local, "run", "q.sql", "--db", "shop.db")
        said = flows.refusal(
            local, "convert", "q.sql", "--db", "shop.db", "--to", "sqlite", "-o", "./shop.db"
        )
        assert "give -o another path" in said
        assert db.execute("SELECT * FROM t ORDER BY rowid").fetchall() == [
            (2, 1.005, "2024-01-01T10:00", 1),
            (6, 2, None, "a"),
            (9, 0, None, 2),
        ]
