"""Flows written as Pig Latin, and Pig's files. check_pig_tpc.py runs the same on Apache Pig."""

import json

import flows
import pytest
from pig_queries import QUERIES, SCHEMA, TABLES


def translate(project, text, *flags, name="query.sql"):
    project.write("schema.sql", SCHEMA)
    project.write(name, text)
    return flows.flow(project, "convert", name, "--schema", "schema.sql", "--to", "pig", *flags)


def copied(project, data, load, store=""):
    """The lines that a script stores of what it loads."""
    (project.dir / "in").write_bytes(data)
    project.write("copy.pig", f"a = LOAD 'in' {load};\nSTORE a INTO 'out' {store};\n")
    flows.flow(project, "run", "copy.pig")
    return flows.stored(project, "out")


@pytest.mark.parametrize("name", QUERIES)
def test_round_trip(local, database, name):
    inputs = []
    for table, rows in TABLES.items():
        local.write(f"{table}.csv", rows)
        inputs += ["--input", f"{table}={table}.csv"]
    local.write("schema.sql", SCHEMA)
    local.write("query.sql", QUERIES[name])
    flags = ["--schema", "schema.sql", "--db", database.url, *inputs]
    flows.check(local, "query.sql", *flags, via="pig")


def test_an_aggregation_is_a_group_and_one_foreach(local):
    script = translate(local, "SELECT n, sum(x) / count(*) AS mean FROM t GROUP BY n").stdout
    assert script.endswith(
        "t_grouped = GROUP t BY n;\n"
        "result = FOREACH t_grouped GENERATE "
        "group AS n, SUM(t.x) / (double)COUNT_STAR(t) AS mean;\n"
        "DUMP result;\n"
    )


def test_only_a_key_that_may_be_null_needs_a_flag_to_sort(local):
    script = translate(local, "SELECT id FROM t ORDER BY n, id DESC, x DESC NULLS LAST").stdout
    assert "BY no_n, n, id DESC, x DESC;" in script


def test_only_a_quotient_by_zero_is_null_of_itself(local):
    done = translate(local, "SELECT id / nullif(n, 0), id % nullif(n, 0), id / 2 FROM t")
    assert "id / n AS" in done.stdout and "id % (n == 0 ? null : n) AS" in done.stdout
    assert "division by zero" not in done.stderr
    assert "division by zero" in translate(local, "SELECT id / n FROM t").stderr


def test_a_row_from_nothing_reads_no_file_here(local):
    script = translate(local, "SELECT 7").stdout
    assert script.startswith("%default ANY_FILE ")
    local.write("seven.pig", script)
    assert flows.rows(local, "seven.pig", "--param", "ANY_FILE=missing") == [("7",)]


def test_text_stays_text(local):
    script = translate(local, 'SELECT E\'$x \\\'; DUMP t; \\\\\\n\' AS "a;b", id AS "all" FROM t')
    assert r"'\$x \'; DUMP t; \\\n' AS a_b, id AS all_;" in script.stdout


def test_a_table_is_stored_as_a_folder(local):
    done = translate(local, 'CREATE TABLE best AS SELECT day, id AS "my id" FROM t')
    assert "STORE best INTO 'best.csv'" in done.stdout
    assert "ToString(day, 'yyyy-MM-dd') AS day" in done.stdout
    assert 'the header of best.csv has my_id for "my id"' in done.stderr


def test_a_script_keeps_its_statements(local):
    script = """SET job.name 'big orders';
SET default_parallel 4;

a = LOAD 'a' USING PigStorage(',') AS (id:int, total:double);
b = LOAD 'b' AS (key:int, name:chararray);
big = FILTER a BY total > 10.0;
both = JOIN big BY id, b BY key USING 'replicated' PARALLEL 2;
"""
    rest = "named = FOREACH both GENERATE name, total;\nSTORE named INTO 'out';\n"
    done = translate(local, script + rest, name="script.pig")
    assert done.stdout.startswith(script)
    assert done.stderr == ""


def test_counting_words(local):
    local.write("in", "a b, a\n\n(b) a\n")
    local.write(
        "count.pig",
        """lines = LOAD 'in' USING TextLoader() AS (line:chararray);
        words = FOREACH lines GENERATE FLATTEN(TOKENIZE(line)) AS word;
        counts = FOREACH (GROUP words BY word) GENERATE group, COUNT(words);
        DUMP counts;""",
    )
    script = flows.convert(local, flows.convert(local, "count.pig", "xlm"), "pig")
    assert "FLATTEN(TOKENIZE(line))" in (local.dir / script).read_text()
    assert sorted(flows.rows(local, script)) == [("a", "3"), ("b", "2")]


def test_the_dictionary_changes_functions_and_operators(local):
    rules = {"write": {"upper(text)": "my.Shout($1)"}, "operators": {"dump": "DESCRIBE $1;"}}
    local.write("mine.json", json.dumps({"version": 1, "pig": rules}))
    script = translate(local, "SELECT upper(s) FROM t", "--dictionary", "mine.json").stdout
    assert script.endswith("GENERATE my.Shout(s) AS upper;\nDESCRIBE result;\n")


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT s LIKE code FROM t", "only a constant"),
        ("SELECT seen - seen FROM t", "cannot be translated to Pig Latin"),
        ("SELECT to_char(day, 'Month') FROM t", 'at "Month"'),
        ("INSERT INTO u SELECT * FROM u", "Pig cannot store into u.csv"),
        ("SELECT " + "nullif(" * 30 + "n" + ", 1)" * 30 + " FROM t", "too long in Pig Latin"),
    ],
    ids=["pattern", "interval", "format", "own input", "doubling"],
)
def test_refusals(local, sql, reason):
    local.write("schema.sql", SCHEMA)
    local.write("more.sql", sql)
    said = flows.refusal(local, "convert", "more.sql", "--schema", "schema.sql", "--to", "pig")
    assert reason in said
    assert "more.sql:1:" in said


# What these expect is what Apache Pig 0.18 stores.


def test_numbers_in_files(local):
    data = b" 12 \t1.9\t1e3\t12L\t0x10\t2147483648\t1.5d\t1e7\t0.00001\t0.00000001\tTRUE\tyes\n"
    schema = (
        "a:int, b:int, c:int, d:long, e:int, f:int, g:double, h:double, i:float, j:bigdecimal, "
        "k:boolean, l:boolean"
    )
    assert copied(local, data, f"AS ({schema})", "USING PigStorage(',')") == [
        "12,1,1000,12,,,1.5,1.0E7,1.0E-5,1E-8,true,"
    ]


def test_rows_of_any_length_and_ending(local):
    lines = copied(local, b"a\r\nb\tc\td\re\t\n\n", "AS (x:chararray, y:chararray)")
    assert lines == ["a\t", "b\tc", "e\t", "\t"]


def test_times_in_files(local):
    data = b"2020\n2020-1-2\n2020-01-02 03:04:05.123456\n2020-02-30\n"
    assert copied(local, data, "AS (t:datetime)") == [
        "2020-01-01T00:00:00.000Z",
        "2020-01-02T00:00:00.000Z",
        "2020-01-02T03:04:05.123Z",
        "",
    ]


def test_tuples_bags_and_maps_in_files(local):
    data = b"(1,,2.5)\t{(a,1),(,)}\t[k#1]\nx\t{(a,1)\t[k]\n"
    schema = "a:tuple(x:int, y:chararray, z:double), b:bag{(p:chararray, q:int)}, m:map[int]"
    assert copied(local, data, f"AS ({schema})") == ["(1,,2.5)\t{(a,1),(,)}\t[k#1]", "\t\t"]


def test_quotes_in_csv(local):
    using = "USING org.apache.pig.piggybank.storage.CSVExcelStorage(',', 'YES_MULTILINE')"
    data = b'"",b""c,"x"y\n"a,""","two\nlines",""""\n'
    lines = copied(local, data, f"{using} AS (a:chararray, b:chararray, c:chararray)", using)
    assert lines == [',"b""c",xy', '"a,""","two', 'lines",""""']


def test_folders_globs_and_lists(local):
    for path in ["d/1", "d/_SUCCESS", "d/.crc", "d/deep/2", "x3", "y4", "z5"]:
        (local.dir / path).parent.mkdir(exist_ok=True, parents=True)
        local.write(path, f"{path}\n")
    local.write("all.pig", "a = LOAD 'd,{x,y}*' USING TextLoader() AS (line:chararray); DUMP a;")
    assert sorted(flows.rows(local, "all.pig")) == [("d/1",), ("d/deep/2",), ("x3",), ("y4",)]
