"""SQL scripts as flows: their types and answers are PostgreSQL's, and what is wrong is told."""

import csv
import io
import re
import sqlite3

import flows
import pytest

SCHEMA = """
CREATE TABLE dept (id int PRIMARY KEY, name varchar(10) NOT NULL, code char(4) DEFAULT 'x');
CREATE TABLE emp (id bigint, dept int, name text, pay numeric(8,2), rate real, level smallint,
                  hired date, seen timestamp, ok boolean);
"""
ROWS = """
INSERT INTO dept VALUES (1, 'Sales', 'S'), (2, 'Tools', 'TL  ');
INSERT INTO dept (name, id) VALUES ('Empty', 3);
INSERT INTO emp VALUES
  (1, 1, 'Ann', 1000.505, 1.5, 1, '2020-01-31', '2024-01-01 10:00', true),
  (2, 1, 'Bob', 900, 0.25, 2, '2021-06-15', '2021-06-15', false),
  (3, 2, 'Cy ', NULL, NULL, 2, '2022-02-28', NULL, NULL),
  (4, NULL, 'it''s', -5.5, 3, NULL, NULL, '2023-12-31 23:59:59', 'yes');
"""

EXPRESSIONS = """
level + level; level + 1; dept + id; 3000000000 + dept; dept / 2.0; rate * rate; rate * 2; -level;
pay * rate; dept % level; dept ^ 2; pay ^ 2; abs(level); round(dept); round(pay, 1); floor(pay);
hired + 1; hired - hired; hired + interval '1' day; seen - hired; seen + '1 day'; seen::time;
interval '1 day' * dept; extract(year FROM hired); date_part('day', seen);
date_trunc('year', hired); date_trunc('day', seen); current_date; now(); length(name);
name || dept; substr(name, level);
greatest(level, dept); least(pay, id); coalesce(pay, 0); coalesce(pay, NULL); coalesce(rate, 1);
nullif(dept, 1); CASE WHEN ok THEN hired ELSE seen END; CASE WHEN false THEN id ELSE 1 END;
NULL; 'a'; 1.0; 'a'::char(3); '1' + dept; (SELECT max(code) FROM dept) = name; ok::int;
sum(level) OVER (); sum(id) OVER (); sum(rate) OVER (); avg(dept) OVER (); avg(rate) OVER ();
stddev(id) OVER (); count(*) OVER (); min(hired) OVER (); ntile(2) OVER ();
lag(dept, 1, 0.5) OVER ()
"""

QUERIES = """
SELECT * FROM dept ORDER BY id;
SELECT * FROM emp ORDER BY pay DESC;
SELECT code = 'S  ' a, code LIKE 'S' b, code LIKE 'S___' c, code LIKE 'S%' d, code || '|' e,
       length(code) f, concat(code, '|') g, code = 'S '::text h, code = 'S '::varchar(3) i
FROM dept ORDER BY id;
SELECT e.id, d.id, e.name, d.name FROM emp e FULL JOIN dept d ON d.id = e.dept ORDER BY 1, 2;
SELECT * FROM (SELECT 1 a, 2 b, 3 c) x NATURAL JOIN (SELECT 3 c, 4 d) y
JOIN (SELECT 2.0 b) z USING (b);
SELECT d.id, d.name, count(e.id) FROM dept d LEFT JOIN emp e ON e.dept = d.id
GROUP BY d.id ORDER BY 1;
SELECT dept, level, grouping(dept, level), sum(pay) FROM emp WHERE id > 0
GROUP BY CUBE (dept, level) ORDER BY 3, 1, 2;
SELECT dept, ok, count(*), rank() OVER (PARTITION BY grouping(ok) ORDER BY count(*)) FROM emp
GROUP BY dept, GROUPING SETS ((ok), ()) HAVING grouping(dept) = 0 ORDER BY 1, 2, 3, 4;
SELECT level + 1 FROM emp WHERE false GROUP BY ROLLUP (level + 1) UNION ALL SELECT 7 ORDER BY 1;
SELECT id, (SELECT count(*) FROM (SELECT 1 FROM emp WHERE dept = d.id GROUP BY ROLLUP (level)) g)
FROM dept d ORDER BY 1;
WITH a (x, y) AS (SELECT dept, sum(pay) FROM emp GROUP BY 1), emp AS (SELECT max(y) FROM a)
SELECT * FROM a, emp ORDER BY x;
SELECT id, (WITH mine AS (SELECT * FROM emp WHERE dept = d.id) SELECT count(*) FROM mine, mine m)
FROM dept d ORDER BY 1;
SELECT name FROM emp e WHERE pay >= ALL (SELECT pay FROM emp WHERE dept = e.dept)
   OR dept NOT IN (SELECT 1.0) AND (dept, level) IN (SELECT id, 2 FROM dept) ORDER BY 1;
SELECT NULL x, '2020-01-01' y UNION SELECT dept, hired FROM emp EXCEPT SELECT 2.0, '2022-02-28'
ORDER BY 1, 2;
SELECT d.id, n, twice FROM dept d, LATERAL (SELECT count(*) n FROM emp WHERE dept = d.id) c
CROSS JOIN LATERAL (SELECT 1) one, LATERAL (SELECT n * 2 twice) t ORDER BY 1;
SELECT d.name, top.name FROM dept d
LEFT JOIN LATERAL (SELECT name FROM emp WHERE dept = d.id ORDER BY id DESC LIMIT 1) top ON true
ORDER BY 1;
SELECT id FROM dept WHERE EXISTS (SELECT FROM emp WHERE dept = dept.id) ORDER BY 1;
SELECT 1 one FROM emp GROUP BY ROLLUP (dept);
SELECT to_hex(-dept), to_hex(-id) FROM emp ORDER BY id;
SELECT DISTINCT ON (level) level, name FROM emp ORDER BY level, id DESC;
SELECT level AS id, count(*) FROM emp GROUP BY id, 1 ORDER BY id, 2 LIMIT 3 OFFSET 1;
SELECT n, k FROM generate_series(10, 1, -4) n, (VALUES (1), (2.5)) v (k) ORDER BY 1, 2;
WITH RECURSIVE s (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM s WHERE n < 5) SELECT sum(n) FROM s;
SELECT id, hired < '2021-06-15 00:00:01'::timestamp, hired = seen, rate = 0.25 FROM emp ORDER BY 1;
SELECT e FROM jsonb_array_elements_text('["a", 1, [2]]') AS t (e) ORDER BY e COLLATE "C";
SELECT "X", x FROM (SELECT 1 "X", 2 X) AS "a;b" /* ; /* ; */ */ WHERE $$;$$ <> E'\\';';
"""

CHANGES = """
CREATE VIEW paid AS WITH known AS (SELECT * FROM emp WHERE pay > 0) SELECT id, pay FROM known;
CREATE VIEW total (n, amount) AS SELECT count(*), sum(pay) FROM paid;
CREATE TEMPORARY TABLE before AS SELECT * FROM total;
UPDATE emp SET pay = pay * 1.111, name = upper(name) WHERE level = 2;
SELECT * FROM total UNION ALL SELECT * FROM before ORDER BY 2;
DELETE FROM emp WHERE pay > 1000;
SELECT * FROM total;
UPDATE emp e SET (name, level) = (d.code, DEFAULT) FROM dept d WHERE d.id = e.dept AND d.id > 1;
DELETE FROM dept USING emp WHERE emp.dept = dept.id AND emp.level = 2;
SELECT id, name, pay, level FROM emp ORDER BY id;
SELECT * FROM dept ORDER BY id;
CREATE TEMP TABLE dept (LIKE dept INCLUDING DEFAULTS, share numeric(3,1) DEFAULT 1.25);
CREATE TEMP VIEW shares AS SELECT count(*), sum(share) FROM dept;
SELECT * FROM shares;
INSERT INTO dept VALUES (7, 'a');
INSERT INTO dept VALUES (8.5, 9, DEFAULT, 2), ((SELECT max(id) FROM dept), 'b', 'c', NULL);
WITH n AS (SELECT id FROM public.dept)
INSERT INTO dept (id, name, share) SELECT id, 'n', '0.06' FROM n;
UPDATE dept SET share = share / 3 WHERE id > 7;
SELECT * FROM dept ORDER BY id, name;
SELECT * FROM shares;
DROP TABLE dept CASCADE;
SELECT id INTO copied FROM dept;
TRUNCATE dept;
INSERT INTO dept SELECT id + 10, 'new' FROM copied;
COPY dept (name, id) FROM stdin;
tab\\there\t20
\\101;\t21
\\.
SELECT * FROM dept ORDER BY id;
DROP VIEW paid, total;
"""


def lines_of(text):
    return [row for row in csv.reader(io.StringIO(text)) if any(row)]


@pytest.fixture
def staff(local):
    local.write("schema.sql", SCHEMA)
    return local


def refusal(project, script, *flags):
    project.write("q.sql", script)
    return flows.refusal(
        project, "convert", "q.sql", "--to", "pig", "--schema", "schema.sql", *flags
    )


def test_types_are_those_of_postgresql(staff, database):
    expressions = [x.strip() for x in EXPRESSIONS.split(";")]
    query = f"SELECT {', '.join(f'{x} AS c{i}' for i, x in enumerate(expressions))} FROM emp"
    described = database.sql(f"{SCHEMA} {query} \\gdesc")
    spellings = {" without time zone": "", " with time zone": "tz", "character": "char"}
    for long, short in spellings.items():
        described = described.replace(long, short)
    staff.write("q.sql", query)
    shown = flows.flow(staff, "explain", "q.sql", "--schema", "schema.sql").stdout
    ours = re.search(r"show \(c0 (.*)\)  \[", shown)[1]
    assert dict(zip(expressions, re.split(r", c\d+ ", ours), strict=True)) == {
        x: line.split("|")[1] for x, line in zip(expressions, described.splitlines(), strict=True)
    }


@pytest.mark.parametrize("statements", [QUERIES, CHANGES], ids=["queries", "changes"])
def test_answers_are_those_of_postgresql(local, database, statements):
    script = SCHEMA + ROWS + statements
    expected = lines_of(database.sql("\\pset format csv\n\\pset tuples_only off\n" + script))
    local.write("q.sql", script)
    assert lines_of(flows.run_text(local, "q.sql")) == expected
    saved = flows.convert(local, "q.sql", "xlm")
    assert lines_of(flows.run_text(local, saved)) == expected


def test_copy_reads_and_writes_csv_with_variables(local):
    local.write("in put.csv", "b;a\nx;1\n;2\ny;3\n")
    local.write(
        "q.sql",
        """
        \\set least 2
        CREATE TEMP TABLE t (a int, b text, c text DEFAULT :'note');
        \\copy t (b, a) from 'in put.csv' with (format csv, header, delimiter ';')
        CREATE TEMP VIEW v AS SELECT * FROM :"table" WHERE a >= :least;
        \\copy (SELECT a::text, b, c FROM v ORDER BY a DESC) to out.csv csv
        """,
    )
    flows.run_text(local, "q.sql", "--param", "note=it's; :least", "--param", "table=t")
    assert local.lines("out.csv") == ["3,y,it's; :least", "2,,it's; :least"]


def test_a_table_that_is_made_and_filled_is_one_write(staff):
    inserts = "".join(f"INSERT INTO t VALUES ({i});\n" for i in range(12000))
    staff.write("q.sql", f"CREATE TABLE t (a int); {inserts} SELECT sum(a) FROM t;")
    shown = flows.flow(staff, "explain", "q.sql").stdout
    assert len(re.findall(r"^\S", shown, re.MULTILINE)) == 4
    assert flows.rows(staff, "q.sql") == [(str(sum(range(12000))),)]


def test_a_long_chain_of_unions_is_read(local):
    chain = " UNION ALL ".join(f"SELECT {i} n" for i in range(200))
    local.write("q.sql", f"SELECT sum(n) FROM ({chain}) numbers")
    assert flows.flow(local, "explain", "q.sql").stdout.count("union all") == 199


def test_a_view_of_an_earlier_file_is_read_as_of_its_use(local):
    local.write("a.sql", "CREATE TABLE t AS SELECT 1 a; CREATE VIEW v AS SELECT sum(a) FROM t;")
    local.write("b.sql", "INSERT INTO t VALUES (2); SELECT * FROM v;")
    assert flows.rows(local, ["a.sql", "b.sql"]) == [("3",)]


def test_a_dump_serves_as_a_schema(local):
    local.write(
        "schema.sql",
        """
        SELECT pg_catalog.set_config('search_path', '', false);
        CREATE FUNCTION f() RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT 1; END;
        CREATE TABLE sales.t (id integer NOT NULL, token uuid, n character varying(3));
        ALTER TABLE ONLY sales.t ALTER COLUMN id SET DEFAULT nextval('s'::regclass);
        ALTER TABLE ONLY sales.t ADD CONSTRAINT k PRIMARY KEY (id);
        """,
    )
    local.write("q.sql", "SELECT id, n FROM sales.t GROUP BY id")
    shown = flows.flow(local, "explain", "q.sql", "--schema", "schema.sql")
    assert "show (id integer, n varchar(3))" in shown.stdout
    assert shown.stderr == ""
    assert 'the column "token" of "t" cannot be used' in refusal(local, "SELECT * FROM sales.t")


ERRORS = {
    "SELECT 1;\nSELECT 'é', FROM emp": "2:13: syntax error",
    "SELECT nmae FROM emp": '1:8: there is no column "nmae"; did you mean "name"?',
    'SELECT A FROM (SELECT 1 "A") t': 'write "A", in double quotes',
    "SELECT * FROM orders": '1:15: the table "orders" is not known; give --schema, --input or --db',
    "SELECT id FROM emp, dept": 'several tables have a column "id"',
    "SELECT name, count(*) FROM emp": '"name" must appear in GROUP BY',
    "SELECT name + 1 FROM emp": "1:13: operator does not exist: text + integer",
    "SELECT 1 FROM emp WHERE name = dept": "operator does not exist: text = integer",
    "SELECT 1 FROM emp WHERE dept": "WHERE needs a boolean",
    "SELECT round(rate, 1) FROM emp": "function round(real, integer) does not exist",
    "SELECT sum(name) FROM emp": "function sum(text) does not exist",
    "SELECT hired::int FROM emp": "cannot cast type date to integer",
    "SELECT 1 FROM emp WHERE dept = 'x'": 'invalid input syntax for type integer: "x"',
    "SELECT 2147483647 + 1": "integer out of range",
    "SELECT name FROM emp UNION SELECT id FROM dept": "UNION types text and integer",
    "SELECT grouping(id) FROM emp GROUP BY dept": "must be a key of GROUP BY",
    "INSERT INTO dept (id) SELECT name FROM emp": "of type integer, but this is of type text",
    "INSERT INTO dept (id) VALUES (1, 2)": "INSERT has 2 values for 1 column",
    "INSERT INTO dept VALUES (1, 'much too long')": "1:29: the value is too long",
    "CREATE TABLE t AS SELECT 1 a, 2 a": 'two columns are called "a"',
    "CREATE TABLE t (a int); CREATE TABLE t (a int)": "exists already",
    "DROP TABLE emp; SELECT * FROM emp": '"emp" has been dropped',
    "CREATE VIEW v AS TABLE emp; DROP TABLE emp": 'the view "v" reads "emp"',
    "SELECT :day": "1:8: the variable day has no value; give --param day=VALUE",
    "SELECT :long, nmae FROM emp": "1:15: there is no column",
    "SELECT 1 /* ": "1:10: this comment has no end",
    "SELECT " + "(" * 5000 + "1" + ")" * 5000: "nested too deeply",
}


def test_errors_say_where_and_why(staff):
    for script, message in ERRORS.items():
        said = refusal(staff, script, "--param", "long=1 + 2 + 3 + 4")
        assert message in said
        assert "the statement" not in said


BEYOND = {
    "SELECT tidy(name) FROM emp": "the function tidy is not known",
    "SELECT name::uuid FROM emp": "the type uuid",
    "SELECT array_agg(id) FROM emp": "arrays",
    "WITH RECURSIVE r AS (SELECT 1 n UNION SELECT n * 2 FROM r) TABLE r": "recursive",
    "SELECT * FROM dept d, LATERAL (SELECT pay FROM emp WHERE dept = d.id) e": "LATERAL",
    "INSERT INTO dept VALUES (1, 'a') ON CONFLICT DO NOTHING": "ON CONFLICT",
    "DO $$ BEGIN CREATE TABLE t (); END $$; SELECT * FROM t": "the statement DO",
    "SET TIME ZONE 'Asia/Tokyo'": "the setting timezone",
    "BEGIN; DELETE FROM emp; ROLLBACK": "the statement ROLLBACK",
    "\\i other.sql": "\\i",
}


def test_what_is_beyond_a_flow_is_kept_whole_or_refused_by_name(staff):
    for script, message in BEYOND.items():
        assert message in refusal(staff, script)
        kept = flows.flow(staff, "convert", "q.sql", "--to", "postgres", "--schema", "schema.sql")
        assert script in kept.stdout


def test_what_is_left_out_is_told(staff):
    staff.write(
        "q.sql",
        """
        BEGIN; SET work_mem = '1GB'; SET TIME ZONE 'UTC';
        CREATE TABLE t (id serial, a int CHECK (a > 0));
        CREATE INDEX ON t (a); ANALYZE t; COMMENT ON TABLE t IS 'x'; COMMIT;
        """,
    )
    notes = flows.flow(staff, "convert", "q.sql", "--to", "xlm").stderr
    for word in ["BEGIN", "SET", "sequences", "checks", "CREATE INDEX", "ANALYZE", "COMMENT"]:
        assert word in notes


SQLITE = """
PRAGMA foreign_keys=OFF;
CREATE TABLE Items (Id INTEGER PRIMARY KEY AUTOINCREMENT, [the name] TEXT, price REAL, n INT);
INSERT INTO items VALUES (1, 'Apple', 1.5, 3000000000), (2, NULL, 2.75, 0), (3, 'pear', NULL, NULL);
SELECT ID, `the name` AS Name FROM "ITEMS" ORDER BY name LIMIT -1 OFFSET 1;
SELECT id, 7 / n, CAST(price AS INTEGER), max(id, 2), (n > 0) + 1 FROM items ORDER BY n DESC;
SELECT sum(n == 0), total(price) > 4.2 AND 1 = 1, group_concat(id) FILTER (WHERE n) FROM items;
SELECT id, total(price) OVER (ORDER BY id) FROM items WHERE "the name" LIKE '%P%' ORDER BY 1;
"""


def test_answers_are_those_of_sqlite(local):
    with sqlite3.connect(":memory:") as db:
        answers = [db.execute(statement).fetchall() for statement in SQLITE.split(";")]
    local.write("q.sql", SQLITE)
    ours = flows.results(local, "q.sql", "--from", "sqlite")
    truths = {"t": "1", "f": "0"}
    assert [[[truths.get(v, v) for v in row] for row in rows] for rows in ours] == [
        [["" if v is None else str(v) for v in row] for row in rows] for rows in answers if rows
    ]


def test_sqlite_is_not_read_with_the_precedence_of_postgresql(staff):
    for script in ["SELECT 1 + 2 || 3", "SELECT 1 UNION SELECT 2 INTERSECT SELECT 2"]:
        assert "not supported for SQLite" in refusal(staff, script, "--from", "sqlite")
