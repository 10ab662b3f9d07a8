"""Flows that are cut into pieces for several engines."""

import subprocess

import pytest
from flows import flow, refusal, run_text
from harness import ETLCTL, PATIENCE
from kettle import declared, fields, grid, step, transformation

SCHEMA = """
    CREATE TABLE v (id int, "A text" text, n numeric(10, 2), f float8, d date, ts timestamp(3),
                    b boolean, unused text);
"""
VALUES = (
    "id,A text,n,f,d,ts,b,unused\n"
    "1,,1.50,1e-300,2024-01-31,2024-01-31 01:02:03.456,true,SECRET\n"
    '2,"a\r\nb\tc%e ""q"", é\n",-12345.67,0.1,0001-01-01,1969-12-31 23:59:59,false,\n'
    '3," \\N x\ry",0.00,1.7976931348623157e308,,,,\n'
    '4,"",,,,,,\n'
)
SHOW = """
    SELECT id, "A text", "A text" IS NULL AS missing, n, f, d, ts, b FROM v
    WHERE id < {} ORDER BY id DESC;
    SELECT count(*) FROM v;
"""
TOTALS = """
    sales = LOAD 'sales.csv' USING PigStorage(',') AS (shop:chararray, qty:int);
    sold = FILTER sales BY qty >= 1;
    by_shop = GROUP sold BY shop;
    totals = FOREACH by_shop GENERATE group AS shop, SUM(sold.qty) AS items;
    ranked = ORDER totals BY items DESC;
    top = LIMIT ranked 2;
    DUMP top;
"""
TOP = "shop,items\nsouth,10\nnorth,5\n"
LOAD = """
    INSERT INTO log SELECT id FROM t;
    UPDATE t SET v = v + 1 WHERE id = 1;
    CREATE TABLE shares AS SELECT t.id, t.v / parts.n AS share FROM t, parts;
    SELECT id, share FROM shares ORDER BY id;
"""
TABLES = """
    CREATE TABLE t (id int, v int); CREATE TABLE log (id int); CREATE TABLE parts (n int);
    INSERT INTO t VALUES (1, 9), (2, 20); INSERT INTO parts VALUES (0);
"""


def split(project, files, *flags, folder="out"):
    return flow(project, "convert", files, "--to", "hybrid", "-o", folder, *flags)


def run(project, folder="out", expect=0, **env):
    result = subprocess.run(
        [project.dir / folder / "run.sh"],
        cwd="/",
        env={**project.env, "ETLCTL": str(ETLCTL), **env},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert result.returncode == expect, result.stderr
    return result


def totals(project):
    project.write("sales.csv", "north,3\nwest,1\nnorth,2\nsouth,10\nsouth,\n")
    return project.write("totals.pig", TOTALS).name


@pytest.mark.parametrize("engine", ["postgres", "sqlite", "pig", "kettle"])
def test_values_cross_borders_unchanged(local, database, engine):
    local.write("schema.sql", SCHEMA)
    local.write("v.csv", VALUES.encode())
    local.write("show.sql", SHOW.format(4 if engine == "kettle" else 5))
    flags = ["--schema", "schema.sql", "--input", "v=v.csv"]
    folder = "-it's $(a) `b`"
    notes = split(local, "show.sql", *flags, "--assign", f"show.sql={engine}", folder=folder).stderr
    assert ("empty text that passes through Kettle" in notes) == (engine == "kettle")
    expected = run_text(local, "show.sql", *flags)
    for way in ["real", "etlctl"] if engine == "sqlite" else ["etlctl"]:
        result = run(local, folder, ETLCTL_DB=database.url, ETLCTL_ENGINES=way)
        assert result.stdout == expected
        assert ("run by sqlite3" in result.stderr) == (way == "real")
    (piece,) = (local.dir / folder).glob("02-*[!m]")
    assert "unused" not in piece.read_text()


def test_each_step_on_another_engine(local, database):
    wishes = ["sold=kettle", "totals=sqlite", "dump_top=postgres"]
    flags = [word for wish in wishes for word in ("--assign", wish)]
    result = flow(local, "run", totals(local), *flags, "--db", database.url)
    assert result.stdout == TOP
    assert "run by psql" in result.stderr
    assert ".ktr: run by" in result.stderr
    assert "give --db" in refusal(local, "run", "totals.pig", *flags)


def test_a_failed_run_resumes(local, database):
    database.sql(TABLES)
    local.write("load.sql", LOAD)
    split(local, "load.sql", "--db", database.url, "--assign", "shares=etlctl")
    password = database.url.split(":")[2].split("@")[0]
    assert not any(password in path.read_text() for path in (local.dir / "out").iterdir())
    assert "ETLCTL_DB" in run(local, expect=2).stderr
    (local.dir / "broken").symlink_to("/bin/false")
    assert "failed" in run(local, expect=1, ETLCTL_DB=database.url, ETLCTL="./broken").stderr
    assert "not finished" in refusal(
        local, "convert", "load.sql", "--db", database.url, "--to", "hybrid", "-o", "out"
    )
    # As if it had been killed just after the commit.
    (mark,) = (local.dir / "out/work").glob("*.done")
    mark.unlink()
    (parts,) = (local.dir / "out/work").glob("*parts.csv")
    assert "division by zero" in run(local, expect=1, ETLCTL_DB=database.url).stderr
    parts.write_text("n\n2\n")
    result = run(local, ETLCTL_DB=database.url)
    assert result.stdout == "id,share\n1,5\n2,10\n"
    assert "done before" in result.stderr
    assert database.sql("SELECT count(*) FROM log").strip() == "2"
    assert not (local.dir / "out/work").exists()


def test_types_that_only_the_database_has(local, database):
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    database.sql(f"""CREATE TABLE a (u uuid, n int, unused jsonb); CREATE TABLE b (u uuid);
                     INSERT INTO a VALUES ('{key}', 1, '[]')""")
    local.write("q.sql", "INSERT INTO b SELECT u FROM a WHERE n = 1")
    flow(local, "run", "q.sql", "--db", database.url, "--assign", "q.sql=pig")
    assert database.sql("SELECT u FROM b").strip() == key


def test_tables_of_a_sqlite_file(local):
    local.write("tables.sql", TABLES.replace("(0)", "(2)"))
    local.write("load.sql", LOAD)
    flow(local, "run", "tables.sql", "--db", "shop.db")
    result = flow(local, "run", "load.sql", "--db", "shop.db", "--assign", "shares=sqlite")
    assert result.stdout == "id,share\n1,5\n2,10\n"
    local.write("count.sql", "SELECT count(*) FROM log, shares")
    assert run_text(local, "count.sql", "--db", "shop.db") == "count\n4\n"


def test_a_file_is_appended_to_once(local):
    output = step(
        "log",
        "TextFileOutput",
        separator=",",
        format="UNIX",
        header=False,
        file={"name": "log.txt", "append": True},
        fields=fields(*declared("k")),
    )
    local.write("log.ktr", transformation(grid("k", "a"), output))
    local.write(
        "totals.pig",
        """
        log = LOAD 'log.txt' AS (k:chararray);
        more = LOAD 'more.csv' AS (k:chararray);
        both = UNION log, more;
        DUMP both;
        """,
    )
    split(local, ["log.ktr", "totals.pig"])
    assert "more.csv" in run(local, expect=1, ETLCTL_ENGINES="etlctl").stderr
    (receipt,) = (local.dir / "out/work").glob("*.receipt")
    receipt.with_suffix(".done").unlink()
    local.write("more.csv", "a\n")
    assert run(local, ETLCTL_ENGINES="etlctl").stdout == "k\na\na\n"
    assert local.lines("log.txt") == ["a"]


def test_a_black_box_is_kept(local, database):
    text = "CREATE TABLE n (x int);\nDO $$ BEGIN INSERT INTO n VALUES (7); END $$;\n"
    local.write("box.sql", text)
    local.write("show.sql", "SELECT x + 1 AS y FROM n;")
    files = ["box.sql", "show.sql"]
    split(local, files, "--assign", "show.sql=sqlite", "--param", "password=sesame")
    assert "sesame" not in (local.dir / "out/run.sh").read_text()
    assert next((local.dir / "out").glob("01-*")).read_text() == text
    assert run(local, ETLCTL_DB=database.url, ETLCTL_PARAM_password="x").stdout == "y\n8\n"
    assert "black box" in refusal(local, "explain", files, "--assign", "box.sql=pig")


def test_auto_follows_the_rows(local, database):
    database.sql("CREATE TABLE big AS SELECT generate_series(1, 50000) AS id; ANALYZE big")
    local.write("sum.sql", "SELECT sum(id) FROM big WHERE id <= 100")
    files = ["sum.sql", totals(local)]
    flags = ["--db", database.url, "--assign", "auto"]
    text = flow(local, "explain", files, *flags, "--assign", "sold=pig").stdout
    assert "result runs on postgres" in text
    assert "about 50000 rows, by EXPLAIN" in text
    assert "about 5 rows, by the size of the file" in text
    assert "sold runs on pig, since it is assigned so" in text
    assert "runs on pig" not in flow(local, "explain", files, *flags).stdout
    assert run_text(local, files, *flags) == "sum\n5050\n\n" + TOP


def test_a_file_with_two_spellings_is_written(local):
    local.write("x.csv", "99\n")
    local.write("a.sql", "COPY (SELECT 1 AS a) TO 'x.csv' CSV;")
    local.write(
        "b.sql",
        "CREATE TABLE t (a int); COPY t FROM 'x.csv' CSV;"
        f"CREATE TABLE u (b int); COPY u FROM '{local.dir}/x.csv' CSV; SELECT * FROM t, u;",
    )
    assert run_text(local, ["a.sql", "b.sql"], "--optimize") == "a,b\n1,1\n"


def test_a_pattern_is_read_after_its_files_are_written(local):
    local.write("day1.csv", "1\n")
    local.write("a.sql", "CREATE TABLE t AS SELECT 2 AS a; COPY t TO 'day2.csv' CSV;")
    local.write("b.pig", "a = LOAD 'day*.csv' AS (n:int); b = ORDER a BY n; DUMP b;")
    flags = ["--assign", "a.sql=sqlite", "--assign", "b.pig=etlctl"]
    assert run_text(local, ["a.sql", "b.pig"], *flags) == "n\n1\n2\n"


def test_refusals(local):
    local.write("q.sql", "CREATE TABLE t (s text);\nSELECT s ~ 'a+' FROM t;")
    for wish, words in [
        ("result=sqlite", "q.sql:2:1: the step result cannot run on sqlite"),
        ("t=pig", "a table stays in its database"),
        ("nothing=pig", "names no step and no file"),
        ("result=hive", "postgres|sqlite|pig|kettle|etlctl"),
    ]:
        assert words in refusal(local, "explain", "q.sql", "--assign", wish)
    mine = local.write("out/run.sh", "mine")
    assert "no hybrid flow" in refusal(local, "convert", "q.sql", "--to", "hybrid", "-o", "out")
    assert mine.read_text() == "mine"
    split(local, totals(local), "--assign", "sold=sqlite", folder="again")
    notes = local.write("again/notes.txt", "mine")
    split(local, "totals.pig", "--assign", "auto", folder="again")
    assert notes.exists()
    assert len(list((local.dir / "again").glob("0*"))) == 1
    local.write("w.sql", "COPY (SELECT 1) TO 'again/work/kept.csv' CSV;")
    for folder in ["again", local.dir / "again"]:
        said = refusal(local, "convert", "w.sql", "--to", "hybrid", "-o", str(folder))
        assert "which a run removes" in said
    local.write("w.sql", "COPY (SELECT 1) TO 'kept.csv' CSV;")
    split(local, "w.sql", folder="fresh")
    mine = local.write(f"again/{min((local.dir / 'fresh').glob('0*')).name}", "mine")
    assert "move it away" in refusal(local, "convert", "w.sql", "--to", "hybrid", "-o", "again")
    assert mine.read_text() == "mine"


def test_rows_are_filtered_before_they_reach_the_engine_that_wants_them(local, database):
    local.write("sales.csv", "north,3\nwest,1\nsouth,10\n")
    local.write(
        "big.sql",
        """
        CREATE TEMP TABLE sales (shop text, qty int);
        COPY sales FROM 'sales.csv' (FORMAT csv);
        SELECT shop FROM sales WHERE qty > 7;
        """,
    )
    split(local, "big.sql", "--optimize", "--db", database.url)
    (piece,) = (local.dir / "out").glob("*.sql")
    assert "qty" not in piece.read_text()
    assert run(local, ETLCTL_DB=database.url).stdout == "shop\nsouth\n"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT word FROM words WHERE word < 'b'",
        "SELECT word FROM words WHERE greatest(word, 'b') = 'b'",
        "SELECT word FROM words WHERE word < ALL (SELECT 'b'::text)",
        "SELECT word FROM words ORDER BY word LIMIT 1",
        "SELECT min(word) AS word FROM words",
    ],
)
def test_an_order_of_text_stays_with_its_collation(local, postgres_server, query):
    url = postgres_server.create_database("LOCALE_PROVIDER icu ICU_LOCALE 'en'").url
    local.write("words.txt", "apple\nZebra\n")
    local.write("load.pig", "w = LOAD 'words.txt' AS (word:chararray);\nSTORE w INTO 'mid';\n")
    local.write("first.sql", query)
    for flags in ((), ("--optimize",), ("--assign=auto",), ("--optimize", "--assign=auto")):
        split(local, ["load.pig", "first.sql"], "--connect=mid=words:pipeline", "--db", url, *flags)
        assert run(local, ETLCTL_DB=url, ETLCTL_ENGINES="etlctl").stdout == "word\napple\n", flags
