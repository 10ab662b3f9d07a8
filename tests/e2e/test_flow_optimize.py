"""`etlctl flow --optimize`: what moves, what does not, and that the rows stay the same.

ETL_TEST_SEEDS=N tries N random flows in place of 12.
"""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from flows import flow, parse, results, run_text, stored
from kettle import condition, dummy, step, transformation
from kettle_cases import keep
from random_flows import write_flow

SCHEMA = """
CREATE TABLE orders (id int, region text, amount numeric, qty int, note text);
CREATE TABLE regions (region text, boss text);
"""
ORDERS = """id,region,amount,qty,note
1,EU,1.0,2,a
2,EU,1.00,0,
3,US,7,5,""
4,,2,1,"x,y"
5,ASIA,,,b
"""
FLAGS = ("--schema", "schema.sql", "--input", "orders=orders.csv", "--input", "regions=regions.csv")
SALES = "CREATE TABLE sales AS SELECT id, region, qty, note FROM orders;"
REPORT = "SELECT id, qty FROM sales WHERE region = 'EU';"
LOAD = "x = LOAD 'in.txt' USING PigStorage(',') AS (k:int, t:chararray);\n"
PIG_REPORT = (
    "y = LOAD 'mid' USING PigStorage(',') AS (k:int, t:chararray);\n"
    "z = FILTER y BY k > 1;\nDUMP z;\n"
)


@pytest.fixture
def shop(local):
    local.write("schema.sql", SCHEMA)
    local.write("orders.csv", ORDERS)
    local.write("regions.csv", "region,boss\nEU,Ann\nUS,\nMARS,Bob\n,Cy\n")
    local.write("in.txt", "1,a\n2,\n3,c\n")
    return local


def write_parts(project, texts):
    names = [f"p{i}.{'pig' if 'LOAD' in text else 'sql'}" for i, text in enumerate(texts)]
    for name, text in zip(names, texts, strict=True):
        project.write(name, text)
    return names


def explain(project, files, *flags):
    return json.loads(flow(project, "explain", files, *flags, "--optimize", "--format=json").stdout)


def told(project, files, *flags):
    return "\n".join(c["description"] for c in explain(project, files, *flags)["changes"])


def assert_same_rows(project, files, *flags):
    """Leaves the stores of the optimized run."""
    seen = []
    for extra in ((), ("--optimize",)):
        for folder in [*project.dir.glob("s[0-9]"), *project.dir.glob("mid")]:
            shutil.rmtree(folder)
        seen.append([sorted(table) for table in parse(run_text(project, files, *flags, *extra))])
    assert seen[0] == seen[1]


def changes(project, *texts, flags=()):
    """What is told of a flow, whose rows must stay the same."""
    files = write_parts(project, texts)
    assert_same_rows(project, files, *FLAGS, *flags)
    return told(project, files, *FLAGS, *flags)


def over(inner, condition):
    return f"SELECT * FROM ({inner}) q WHERE {condition};"


JOIN = "SELECT o.id, o.region, o.qty, r.boss FROM orders o {} JOIN regions r ON o.region = r.region"
SHARED = "CREATE TEMP TABLE t AS SELECT id, region, qty FROM orders;"
EU = "region = 'EU'"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (over("SELECT lower(region) AS r, id FROM orders", "r = 'eu'"), "r = 'eu' of p0.sql:1"),
        (
            over("SELECT region FROM regions UNION ALL SELECT region FROM orders", EU),
            "moves to the table orders",
        ),
        (over("SELECT region, sum(qty) FROM orders GROUP BY 1", EU), "moves to the table orders"),
        (over("SELECT amount FROM orders GROUP BY 1", "amount > 1"), "moves to the table orders"),
        (
            over("SELECT region, rank() OVER (PARTITION BY region ORDER BY id) FROM orders", EU),
            "moves to the table orders",
        ),
        (
            over("SELECT region FROM orders EXCEPT SELECT region FROM regions", "region < 'F'"),
            "moves to the table regions",
        ),
        (over(JOIN.format("LEFT"), EU), "a copy of the filter region = 'EU' of p0.sql:1 moves to"),
        (over(JOIN.format("FULL"), "boss > 'A'"), "no longer keeps left rows without a match"),
        (JOIN.format("LEFT") + " AND r.boss = 'Ann';", "moves to the table regions"),
        ("SELECT id FROM orders o, regions r WHERE o.region = r.region;", "becomes a key"),
        (
            f"{SHARED} SELECT * FROM t WHERE {EU} AND id > 1; SELECT * FROM t WHERE {EU};",
            "the filter region = 'EU' of p0.sql:1 moves to the table orders",
        ),
        (
            f"{SHARED} SELECT * FROM t WHERE {EU}; SELECT * FROM t WHERE id = 3;",
            "any of the 2 readers of t wants moves to the table orders",
        ),
        (f"{SHARED} SELECT id FROM t;", "the step t no longer gives region, qty"),
        (f"{SHARED} SELECT boss FROM regions;", "the step t is dropped"),
        ("SELECT id, note FROM orders;", "the table orders is read without region, amount, qty"),
        (f"{SALES} {REPORT} DROP TABLE sales;", "the table sales is not written"),
    ],
)
def test_rule(shop, script, said):
    assert said in changes(shop, script)


@pytest.mark.parametrize(
    "script",
    [
        over("SELECT * FROM orders ORDER BY id LIMIT 2", "id > 1"),
        over("SELECT id, row_number() OVER (ORDER BY id) FROM orders", "id > 1"),
        over("SELECT id, count(*) OVER (PARTITION BY region) FROM orders", "id > 1"),
        over("SELECT region, max(id) AS id FROM orders GROUP BY 1", "id > 1"),
        over("SELECT amount, count(*) FROM orders GROUP BY 1", "amount::text = '1.00'"),
        over("SELECT id, random() < 2 FROM orders", "id > 1"),
        over(JOIN.format("LEFT"), "boss IS NULL"),
        over(JOIN.format("INNER"), "6 / id < 3"),
        over(JOIN.format("INNER"), "id * 700000000 > 0"),
        JOIN.format("LEFT") + " AND o.id = 1;",
        f"{SHARED} SELECT * FROM t WHERE {EU}; SELECT count(*) FROM t;",
        f"{SHARED} SELECT * FROM t WHERE {EU} AND id < (SELECT max(id) FROM t);",
        f"CREATE VIEW v AS SELECT * FROM orders; SELECT * FROM v WHERE {EU};",
        f"{SALES} {REPORT}",
    ],
)
def test_barrier(shop, script):
    assert " moves " not in changes(shop, script)


def test_a_guard_stays_beside_what_it_guards(shop):
    files = write_parts(shop, [over(JOIN.format("INNER"), "qty <> 0 AND 6 / qty > 1")])
    nodes = explain(shop, files, *FLAGS)["nodes"]
    assert [n["description"] for n in nodes if n["operation"] == "filter"] == [
        "filter qty <> 0",
        "filter (qty <> 0) and ((6 / qty) > 1)",
    ]


def test_a_store_that_guards_leaves_a_fence(shop):
    guard = SALES.replace(";", " WHERE id IN (SELECT 1 FROM regions);")
    assert "is not written" in changes(shop, guard, "SELECT id FROM sales WHERE 6 / qty > 1;")
    done = flow(shop, "convert", ["p0.sql", "p1.sql"], *FLAGS, "--optimize", "--to", "postgres")
    assert "AS MATERIALIZED" in done.stdout


def test_a_filter_crosses_into_the_producer(shop):
    report = (
        "s = LOAD 'sales' AS (id:int, region:chararray, qty:int, note:chararray);\n"
        "e = FILTER s BY region == 'EU';\nn = FOREACH e GENERATE id, qty;\nDUMP n;\n"
    )
    said = changes(shop, SALES, report, flags=("--connect", "sales=sales"))
    assert "the filter region = 'EU' of p1.pig:2 moves to the table orders" in said
    assert "the table orders is read without amount, note" in said
    done = flow(shop, "run", ["p0.sql", "p1.pig"], *FLAGS, "--connect", "sales=sales", "--optimize")
    assert "the table sales is not written" in done.stderr


def test_a_filter_of_kettle_ends_in_the_database(local):
    with closing(sqlite3.connect(local.dir / "shop.db")) as db:
        db.executescript("CREATE TABLE t (k int, n int); INSERT INTO t VALUES (1, 5), (2, 6);")
    table = step("in", "TableInput", sql="SELECT * FROM t")
    local.write("t.ktr", transformation(table, keep(condition("k", ">", 1)), dummy("out")))
    flags = ("--db", "shop.db", "--optimize")
    assert results(local, "t.ktr", *flags) == [[("2", "6")]]
    flow(local, "convert", "t.ktr", *flags, "--to", "hybrid", "-o", "cut")
    (query,) = (local.dir / "cut").glob("*.sql")
    assert "> 1" in query.read_text()


def test_a_filter_stays_out_of_an_engine_that_lacks_it(shop):
    store = LOAD + "STORE x INTO 'mid' USING PigStorage(',');"
    report = "CREATE TABLE mid (k int, t text); SELECT * FROM mid WHERE k > 1 AND t ~ '\\mc';"
    said = changes(shop, store, report, flags=("--connect", "mid=mid"))
    assert [line for line in said.splitlines() if " moves to " in line] == [
        "the filter k > 1 of p1.sql:1 moves to the file in.txt"
    ]


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        ("", []),
        (":blocking", ["2", "3"]),
        (":control=5m", ["2", "3"]),
        (":checkpoint", ["1,a", "2,", "3,c"]),
    ],
)
def test_what_a_connector_stores(shop, kind, lines):
    report = PIG_REPORT.replace("DUMP z", "n = FOREACH z GENERATE k, 1;\nDUMP n")
    store = LOAD + "STORE x INTO 'mid' USING PigStorage(',');"
    changes(shop, store, report, flags=("--connect", f"mid=mid{kind}"))
    assert stored(shop, "mid") == lines


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        (
            [
                LOAD + "e = FOREACH x GENERATE k, REPLACE(t, 'c', '') AS t;\n"
                "STORE e INTO 'mid' USING PigStorage(',');",
                PIG_REPORT,
            ],
            "Pig's layout may change the values of t",
        ),
        (
            [
                LOAD + "STORE x INTO 'mid' USING PigStorage(',');",
                PIG_REPORT.replace("FILTER y BY k > 1", "RANK y"),
            ],
            "the order of its rows is used",
        ),
        (
            [
                "CREATE TABLE sales (id int PRIMARY KEY, region text, qty int);"
                "INSERT INTO sales SELECT id, region, qty FROM orders;",
                REPORT,
            ],
            "its columns check the rows",
        ),
        ([SALES, REPORT, "DELETE FROM sales;"], "it is written more than once"),
        ([SALES, "CREATE VIEW v AS SELECT * FROM sales;" + REPORT], "a view may use it"),
    ],
)
def test_a_store_is_kept(shop, parts, reason):
    said = changes(shop, *parts)
    assert f"is kept whole, since {reason}" in said
    assert "moves to the file in.txt" not in said
    assert "moves to the table orders" not in said


def test_nothing_passes_a_stream(shop):
    script = "s = STREAM x THROUGH `cat` AS (k:int, t:chararray);\nSTORE s INTO 'mid';"
    said = changes(shop, LOAD + script, PIG_REPORT.replace(" USING PigStorage(',')", ""))
    assert "the file mid is not written" in said
    assert "in.txt" not in said


def test_a_part_with_a_black_box_is_kept_whole(shop):
    box = f"{SHARED} SELECT id FROM t WHERE {EU};\nCALL tidy();\n"
    files = write_parts(shop, [SALES, REPORT, box])
    plan = explain(shop, files, *FLAGS)
    assert "a part with a black box may use it" in str(plan["changes"])
    before, after = (
        [n["description"] for n in p["nodes"] if (n["place"] or "").startswith("p2")]
        for p in (plan["before"], plan)
    )
    assert before
    assert before == after


def test_explain_shows_before_and_after(shop):
    files = write_parts(shop, [SALES, REPORT])
    text = flow(shop, "explain", files, *FLAGS, "--optimize").stdout
    before, rest = text.split("\nChanges:\n")
    said, after = rest.split("\nAfter:\n")
    assert "create the table sales" in before
    assert "the table sales" not in after
    assert "  the filter region = 'EU' of p1.sql:1 moves to the table orders\n" in said
    dot = flow(shop, "explain", files, *FLAGS, "--optimize", "--format", "dot").stdout
    assert "cluster_before" in dot
    assert "cluster_after" in dot
    assert dot.count("create the table sales") == 1


def test_an_optimized_flow_can_be_saved(shop):
    files = write_parts(shop, [SALES, REPORT])
    flow(shop, "convert", files, *FLAGS, "--optimize", "--to", "xlm", "-o", "all.xlm")
    assert results(shop, "all.xlm") == [[("1", "2"), ("2", "0")]]


def test_random_flows_keep_their_rows(local):
    seeds = range(int(os.environ.get("ETL_TEST_SEEDS", "12")))
    crossed = 0
    for seed in seeds:
        print("seed", seed)
        files, flags = write_flow(local, seed)
        assert_same_rows(local, files, *flags)
        said = told(local, files, *flags)
        crossed += " moves to " in said or " moves into " in said
    assert crossed > len(seeds) / 2
