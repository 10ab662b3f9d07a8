"""How the files of a flow are joined: connect points, columns and connectors."""

import sqlite3

import flows
import kettle
import pytest

SALES = "north,pear,3\nnorth,plum,2\nsouth,pear,10\n,fig,1\n"
TOTALS = """
sales = LOAD 'sales.csv' USING PigStorage(',') AS (shop:chararray, item:chararray, qty:int);
shops = GROUP sales BY shop;
sums = FOREACH shops GENERATE group AS shop, SUM(sales.qty) AS items;
"""
STORE = TOTALS + "STORE sums INTO 'out/totals';"
REPORT = "SELECT shop, items * 2 AS twice FROM {} ORDER BY items;"
EXPECTED = [("", "2"), ("north", "10"), ("south", "20")]
PEOPLE = """
CREATE TABLE people (id int, name text);
INSERT INTO people VALUES (1, 'ann'), (2, ''), (3, NULL);
"""
BOTH = ["a.pig", "b.sql"]
BACK = ["a.sql", "b.pig"]


def write(project, **files):
    """A keyword such as a_pig is the file a.pig. Gives their names."""
    project.write("sales.csv", SALES)
    names = [name.replace("_", ".") for name in files]
    for name, text in zip(names, files.values(), strict=True):
        project.write(name, text)
    return names


def csv_input(path, columns, **options):
    declared = kettle.fields(*kettle.declared(columns))
    options = {"separator": ",", "enclosure": '"', "header": True, **options}
    return kettle.step("in", "CsvInput", filename=path, fields=declared, **options)


def text_output(path, columns):
    return kettle.step(
        "out",
        "TextFileOutput",
        separator=",",
        enclosure='"',
        header=True,
        format="UNIX",
        file={"name": path},
        fields=kettle.fields(*kettle.declared(columns)),
    )


@pytest.mark.parametrize("kind", ["", ":pipeline", ":blocking", ":checkpoint", ":control=5m"])
def test_each_connector_gives_the_same_rows(local, kind):
    write(local, a_pig=STORE, b_sql=REPORT.format("t"))
    flags = ("--connect", "out/totals=t" + kind)
    if kind in ("", ":pipeline"):
        flows.check(local, BOTH, *flags, via="xlm,postgres,sqlite,pig,kettle")
    shown = flows.flow(local, "explain", BOTH, *flags).stdout
    assert f"{kind[1:].split('=')[0] or 'blocking'} from store_sums" in shown
    done = flows.flow(local, "run", BOTH, *flags)
    assert flows.parse(done.stdout)[0][1:] == EXPECTED
    assert (local.dir / "out/totals").exists() == (kind != ":pipeline")
    assert ("nothing to pace" in done.stderr) == ("control" in kind)
    assert not list(local.dir.glob(".etlctl*"))


@pytest.mark.parametrize("out", ["sums", "dump_sums", "a.pig"])
def test_a_result_feeds_a_table_and_is_not_shown(local, out):
    write(local, a_pig=TOTALS + "DUMP sums;", b_sql=REPORT.format("t"))
    assert flows.rows(local, BOTH, "--connect", out + "=t") == EXPECTED


def test_a_step_gets_a_store_if_its_connector_needs_one(local):
    write(local, a_pig=STORE, b_sql="SELECT sum(qty) FROM t;")
    assert flows.rows(local, BOTH, "--connect", "sales=t:blocking") == [("16",)]
    assert (local.dir / "sales.connect.csv").read_text().startswith("shop,item,qty\n")


def test_a_table_is_named_like_a_file(local):
    write(local, a_pig=STORE, b_sql=REPORT.format("totals"))
    done = flows.flow(local, "run", BOTH)
    assert flows.parse(done.stdout)[0][1:] == EXPECTED
    assert "they have the same name" in done.stderr


def test_a_table_that_is_made_takes_no_columns_from_a_file(local):
    made = "CREATE TABLE IF NOT EXISTS totals (n int); INSERT INTO totals VALUES (7); TABLE totals;"
    write(local, a_pig=STORE, b_sql="INSERT INTO totals VALUES ('x', 1);")
    assert '"totals" is not known' in flows.refusal(local, "run", BOTH)
    write(local, b_sql=made)
    assert flows.rows(local, BOTH) == [("7",)]


def test_an_unknown_table_lists_what_could_feed_it(local):
    write(local, a_pig=STORE + "STORE sums INTO 'totals.tsv';", b_sql=REPORT.format("totals"))
    said = flows.refusal(local, "run", BOTH)
    assert "--connect OUT=totals" in said and "out/totals (a" in said and "totals.tsv (a" in said
    assert "named before it" in flows.refusal(local, "run", BOTH[::-1], "--connect", "sums=totals")


def test_a_pipeline_keeps_the_order_that_a_file_would_have(local):
    top = "SELECT * FROM (VALUES (1, 'a'), (3, 'c'), (2, 'b')) v (n, s) ORDER BY n DESC LIMIT 2;"
    write(local, a_sql=top, b_pig="x = LOAD 'in' AS (n:int, s); y = RANK x; DUMP y;")
    assert sorted(flows.rows(local, BACK)) == [("1", "3", "c"), ("2", "2", "b")]


def test_results_on_both_sides_of_a_checkpoint_are_apart(local):
    files = write(local, a_sql=PEOPLE + "SELECT 1;", b_sql="SELECT count(*) FROM people;")
    flags = ("--connect", "people=people:checkpoint")
    assert "not kept without --db" in flows.flow(local, "run", files, *flags).stderr
    assert flows.results(local, files, *flags, "--db", "x.db") == [[("1",)], [("3",)]]


def test_sql_reads_the_table_that_kettle_writes(local):
    load = kettle.transformation(
        kettle.grid("Id:Integer Name", (1, "ann")),
        kettle.step("out", "TableOutput", table="People"),
    )
    files = write(local, a_ktr=load, b_sql="SELECT name, id FROM people;")
    assert flows.rows(local, files) == [("ann", "1")]
    flows.check(local, files, via="postgres")


def test_schemas_match_only_what_nothing_else_feeds(local):
    write(local, a_sql=PEOPLE, b_pig="p = LOAD 'who' AS (name, id:long); DUMP p;")
    done = flows.flow(local, "run", BACK)
    assert sorted(flows.parse(done.stdout)[0][1:]) == [("", "2"), ("", "3"), ("ann", "1")]
    assert "their columns match" in done.stderr
    local.write("other", "bob\t8\n")
    assert flows.rows(local, BACK, "--input", "who=other") == [("bob", "8")]
    local.write("who", "eve\t9\n")
    assert flows.rows(local, BACK) == [("eve", "9")]


def test_a_declared_table_matches_unless_the_database_has_it(local):
    declared = "CREATE TABLE IF NOT EXISTS t (items numeric, shop text);"
    write(local, a_pig="rmf out;" + STORE, b_sql=declared + REPORT.format("t"))
    assert flows.rows(local, BOTH) == EXPECTED
    db = sqlite3.connect(local.dir / "x.db")
    db.executescript("CREATE TABLE t (items int, shop text); INSERT INTO t VALUES (4, 'east');")
    db.close()
    assert flows.rows(local, BOTH, "--db", "x.db") == [("east", "8")]


def test_several_matches_are_listed(local):
    twins = PEOPLE + "CREATE TABLE staff AS SELECT 4 AS id, 'sam' AS name;"
    write(local, a_sql=twins, b_pig="p = LOAD 'who' AS (id:int, name:chararray); DUMP p;")
    said = flows.refusal(local, "explain", BACK)
    assert "--connect people=who" in said and "--connect staff=who" in said
    assert flows.rows(local, BACK, "--connect", "staff=who") == [("4", "sam")]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ("AS (ID:chararray)", [("1",), ("2",), ("3",)]),
        ("AS (n:double, who:int)", [("1", ""), ("2", ""), ("3", "")]),
    ],
)
def test_columns_pair_by_name_or_else_by_position(local, schema, expected):
    write(local, a_sql=PEOPLE, b_pig=f"p = LOAD 'who' {schema}; DUMP p;")
    assert sorted(flows.rows(local, BACK, "--connect", "people=who")) == expected


@pytest.mark.parametrize(
    ("load", "connection", "said"),
    [
        ("AS (a, b, c)", "people=who", "gives (id integer, name text), where (a bytearray, b"),
        ("AS (x, id)", "people=who", "id is in another place"),
        ("AS (id:datetime, name)", "people=who", "id is of the type"),
        ("", "people=who", "list them after AS"),
        ("AS (id, name)", "folk=who", "the outputs are: people (a.sql:"),
        ("AS (id, name)", "people=whom", "the inputs are: who (b.pig:1"),
        ("USING Odd() AS (id, name)", "people=b.pig", "b.pig"),
    ],
)
def test_what_does_not_fit_is_refused(local, load, connection, said):
    write(local, a_sql=PEOPLE, b_pig=f"p = LOAD 'who' {load}; DUMP p;")
    assert said in flows.refusal(local, "explain", BACK, "--connect", connection)


@pytest.mark.parametrize("bad", ["a", "a=", "=b", "a=b:fast", "a=b:control", "a=b:control=soon"])
def test_a_malformed_connection_is_a_usage_error(local, bad):
    flows.flow(local, "explain", BOTH, "--connect", bad, expect=2)


EXCEL = "org.apache.pig.piggybank.storage.CSVExcelStorage(',', 'NO_MULTILINE', 'UNIX', '{}')"
NULLS = "q = FOREACH p GENERATE id + 1, (name IS NULL ? 'null' : name); DUMP q;"
COPY = (
    PEOPLE.replace("TABLE", "TEMP TABLE")
    + "COPY (SELECT * FROM people ORDER BY id DESC) TO 'p.csv' (FORMAT csv, HEADER);"
)


@pytest.mark.parametrize(
    "consumer",
    [
        {
            "b_pig": f"p = LOAD 'p.csv' USING {EXCEL.format('SKIP_INPUT_HEADER')} AS (id, name);"
            + NULLS
        },
        {"b_ktr": kettle.transformation(csv_input("p.csv", "n:Number who"), kettle.dummy("see"))},
    ],
    ids=["pig", "kettle"],
)
def test_a_shared_file_gives_what_the_files_give_apart(local, consumer):
    files = write(local, a_sql=COPY, **consumer)
    assert "blocking from p" in flows.flow(local, "explain", files).stdout
    # Kettle cannot tell the empty text that Pig sees from NULL.
    flows.check(local, files, via="sqlite,pig" + (",kettle" if "b_ktr" in consumer else ""))
    together = flows.rows(local, files)
    assert together == flows.rows(local, files[1]) and len(together) == 3
    assert flows.rows(local, files, "--connect", "p.csv=p.csv:pipeline") == together


def test_a_file_that_is_described_otherwise_is_read_as_text_unless_connected(local):
    write(local, a_sql=COPY, b_pig="p = LOAD 'p.csv' AS (id:int, name:chararray); DUMP p;")
    done = flows.flow(local, "run", BACK)
    assert "the delimiters differ" in done.stderr and "ann" not in done.stdout
    assert ("1", "ann") in flows.rows(local, BACK, "--connect", "p.csv=p.csv")


def test_the_files_in_a_folder_of_pig_are_its_rows(local):
    reader = csv_input(
        "out/totals/part-m-00000", "shop items:Integer", separator="\t", header=False
    )
    files = write(local, a_pig=STORE, b_ktr=kettle.transformation(reader, kettle.dummy("see")))
    flows.check(local, files, via="postgres,pig,kettle")
    assert sorted(flows.rows(local, files)) == [("", "1"), ("north", "5"), ("south", "10")]


def test_a_pipeline_is_refused_where_the_store_matters(local):
    rounded = kettle.transformation(
        kettle.grid("x:Number:0.00", "1.26"), text_output("x.csv", "x:Number:0.0")
    )
    files = write(local, a_ktr=rounded, b_sql="TABLE x;")
    assert flows.rows(local, files) == [("1.3",)]
    for language in ("pig", "kettle", "sqlite"):
        flows.convert(local, files, language)
    assert "its format" in flows.refusal(local, "run", files, "--connect", "x.csv=x:pipeline")
    files = write(local, a_sql=PEOPLE + "TABLE people;", b_sql="TABLE people;")
    assert "also read" in flows.refusal(local, "run", files, "--connect", "people=people:pipeline")


def test_a_part_with_a_black_box_is_not_rewired(local):
    boxed = "p = LOAD 'out/totals' AS (shop, n); q = FOREACH p GENERATE my.Udf(n); DUMP q;"
    files = write(local, a_pig=STORE, b_pig=boxed)
    assert boxed in flows.flow(local, "convert", files, "--to", "pig").stdout
    assert "black box" in flows.refusal(local, "explain", files, "--connect", "sales=p")


def test_a_failed_run_resumes_from_its_checkpoint(local):
    write(local, a_pig=STORE, b_sql="SELECT 1 / (items - 1) FROM totals;")
    assert "resumes" not in flows.refusal(local, "run", BOTH)
    assert not (local.dir / "out").exists()
    flags = ("--connect", "totals=totals:checkpoint")
    assert "resumes from the file out/totals" in flows.refusal(local, "run", BOTH, *flags)
    write(local, b_sql=REPORT.format("totals"))
    (local.dir / "sales.csv").unlink()
    assert flows.rows(local, BOTH, *flags) == EXPECTED
    assert not list(local.dir.glob(".etlctl*"))


def test_a_checkpoint_commits_tables(local, database):
    files = write(local, a_sql=PEOPLE, b_sql="CREATE TABLE n AS SELECT 1 / (id - 1) FROM people;")
    flags = ("--connect", "people=people:checkpoint", "--db", database.url)
    assert "resumes from the table people" in flows.refusal(local, "run", files, *flags)
    write(local, b_sql="CREATE TABLE n AS SELECT count(*) FROM people; TABLE n;")
    assert flows.rows(local, files, *flags) == [("3",)]


def test_a_saved_flow_keeps_its_connections(local):
    write(local, a_pig=STORE, b_sql=REPORT.format("t"))
    saved = flows.convert(local, BOTH, "xlm", "--connect", "totals=t:checkpoint")
    assert "checkpoint from store_sums" in flows.flow(local, "explain", saved).stdout
    assert flows.rows(local, saved) == EXPECTED
