"""Topologies as flows: reading them, and moving their filters into PostgreSQL."""

import json
import textwrap

import pytest
from flows import convert, flow, rows

SCHEMA = """
CREATE TABLE orders (
    id integer PRIMARY KEY, shop text, total numeric, qty integer, weight double precision,
    rough real, code char(4), paid boolean, day date, placed timestamptz, meta jsonb, token uuid
);
"""
ORDERS = """
INSERT INTO orders SELECT i, (ARRAY['north', 'South', 'é', 'it''s: #1', NULL])[i % 5 + 1],
    CASE i WHEN 7 THEN 'NaN' WHEN 8 THEN NULL ELSE i * 7.5 END, nullif(i % 4, 3), i / 10.0,
    i / 10.0, 'a', nullif(i % 3, 2) = 1, DATE '2026-01-01' + i,
    TIMESTAMPTZ '2026-01-01Z' + i * INTERVAL '6 hours', jsonb_build_object('n', i % 2)
FROM generate_series(1, 30) AS i;
"""
SHOP = """\
# Large orders.
name: shop
sources:
  orders:
    postgres:
      url: ${DATABASE_URL}   # from the vault
      query: SELECT id, shop, total FROM orders
    every: 1m

processors:
  large:
    from: orders
    filter: total > 100
  tidy: {from: large, run: ./tidy.py}

sinks:
  out: {from: [tidy, large], file: out.jsonl}
"""


def optimized(project, text=None, flags=("--schema", "schema.sql")):
    project.write("schema.sql", SCHEMA)
    if text:
        project.write("topology.yaml", text)
    return flow(project, "convert", "topology.yaml", "--optimize", "--to", "topology", *flags)


def test_a_filter_moves_and_the_rest_of_the_text_stays(local):
    local.env["DATABASE_URL"] = "postgres://me:hunter2@db/shop"
    done = optimized(local, SHOP)
    assert done.stdout == (
        SHOP.replace("FROM orders", "FROM orders WHERE total > 100")
        .replace("  large:\n    from: orders\n    filter: total > 100\n", "")
        .replace("  orders:\n", "  orders:\n    id: large\n")
        .replace("from: large", "from: orders")
        .replace("tidy, large", "tidy, orders")
    )
    assert "the filter 'large' moves into the query of 'orders'" in done.stderr
    assert "let it drain" in done.stderr
    blind = optimized(local, flags=())
    assert blind.stdout == SHOP
    assert "give --schema, --input or --db" in blind.stderr


@pytest.mark.parametrize("text", [SHOP, SHOP[: SHOP.index("  tidy")]], ids=["module", "plain"])
def test_a_topology_comes_back_unchanged(local, text):
    local.write("schema.sql", SCHEMA)
    local.write("t.yml", text)
    flags = ("--schema", "schema.sql")
    for name in "t.yml", convert(local, "t.yml", "xlm", *flags):
        done = flow(local, "convert", name, "--to", "topology", *flags)
        assert (done.stdout, done.stderr) == (text, "")


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("every: 1m", "key: id\n    deletes: true", "with 'deletes'"),
        ("every: 1m", "topic: public", "others may read its 'topic'"),
        ("processors:", "  late: {run: ./x, after: orders}\nprocessors:", "runs after it"),
        ("[tidy, large]", "[tidy, orders]", "other stages read it too"),
        (
            "query: SELECT id, shop, total FROM orders",
            "query: &q TABLE orders\nx-q: *q\n#",
            "alias",
        ),
        ("total > 100", "total > ${LEAST}", "has a variable"),
        ("total > 100", "shop > 5 AND total > 100", "the filter 'large' stays"),
        ("total > 100", "Total > 100", "the filter 'large' stays"),
        ("filter: total > 100", "run: ./x\n  late: {from: large, filter: total > 1}", ""),
    ],
)
def test_what_must_not_move(local, old, new, why):
    text = SHOP.replace(old, new).replace("#\n    every: 1m\n", "")
    text = text.replace("TABLE orders", "SELECT total FROM orders")
    text = text.replace("[tidy, large]", "tidy") if not why else text
    done = optimized(local, text)
    assert done.stdout == text
    assert why in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("sinks:", "tests:\n  large: [{input: [{total: 1}], expect: []}]\nsinks:", "it has tests"),
        ("run: ./tidy.py", "sql: SELECT id FROM large", "'tidy' knows its input by name"),
    ],
)
def test_a_filter_that_others_need_stays(local, old, new, why):
    text = SHOP.replace(old, new)
    done = optimized(local, text)
    assert done.stdout == text.replace("FROM orders", "FROM orders WHERE total > 100")
    assert why in done.stderr


@pytest.mark.parametrize(
    "query",
    [
        "'SELECT * FROM orders;'",
        '"SELECT * FROM orders WHERE id > 2"',
        "|\n        -- all\n        SELECT o.shop, total\n        FROM orders o; -- of them",
        ">\n        SELECT shop, total FROM orders\n        WHERE id < 3 OR id > 5",
    ],
)
def test_each_style_of_yaml_is_edited_in_place(local, query):
    text = SHOP.replace("SELECT id, shop, total FROM orders", query).replace(
        "total > 100", ">\n      shop < 'it''s: #1' AND\n      lower(shop) <> 'x' AND total > 1"
    )
    done = optimized(local, text)
    assert "filter: >\n      lower(shop) <> 'x'\n" in done.stdout
    assert "COLLATE" in done.stdout
    assert done.stdout.count("\n") == text.count("\n") - 1
    local.write("topology.yaml", done.stdout)
    flow(local, "explain", "topology.yaml")


def test_no_variable_is_needed_or_shown(local):
    local.topology("""
        state_dir: ${STATE}
        sources:
          a: {file: "${SECRET}.csv"}
          b: {postgres: {url: "${SECRET}", query: "SELECT '${SECRET}' AS x"}}
          c: {run: "./c ${SECRET}", every: "${SECRET}"}
        processors:
          d: {from: [a, b, c], filter: "x = '${SECRET}'"}
        """)
    local.env["SECRET"] = "hunter2"
    for command in ["explain"], ["convert", "--to", "xlm"], ["run"]:
        done = flow(local, command[0], "topology.yaml", *command[1:], expect=(0, 1))
        assert "hunter2" not in done.stdout + done.stderr
    assert "topology.yaml:4:3: the source 'a' (file) cannot be run: its 'file' has a" in done.stderr
    graph = json.loads(flow(local, "explain", "topology.yaml", "--format", "json").stdout)
    assert len(graph["edges"]) == 3


def test_a_mistake_is_reported_at_its_place(local):
    local.topology("sinks:\n  out: {from: nowhere, file: out}\n")
    assert "topology.yaml:3:15: " in flow(local, "explain", "topology.yaml", expect=1).stderr


def test_a_flow_gives_the_records_that_its_topology_does(local):
    local.write("in.csv", 'shop,qty,note\nnorth,3,\nsouth,10,"a,b"\nnorth,1,x\n')
    local.write_lines("in.jsonl", [{"n": 7, "x": 1.5, "o": {"a": 1}}, {"n": None, "x": 2, "o": []}])
    local.topology("""
        sources:
          sales: {file: in.csv}
          points: {file: in.jsonl}
        processors:
          sold: {from: sales, filter: qty > 1}
          by: {from: sold, route: {blank: note = '', south: shop LIKE '%th'}}
          more: {from: points, sql: "SELECT *, n / 2 AS half, x * 2 AS twice FROM points"}
          keyed: {from: points, filter: x > 0, key: n}
        sinks:
          a: {from: by.blank, file: a.jsonl}
          b: {from: [by.south, by.rest], file: b.jsonl}
          c: {from: more, file: c.jsonl}
          d: {from: keyed, file: d.jsonl}
        """)
    names = [f"{name}.jsonl" for name in "abcd"]
    local.run(expect=(0, 4))
    wanted = [local.records(name) for name in names]
    assert [len(records) for records in wanted] == [1, 1, 2, 1]
    for name in names:
        (local.dir / name).unlink()
    assert "retries stay behind" in flow(local, "run", "topology.yaml").stderr
    assert [local.records(name) for name in names] == wanted
    local.write_lines("d.jsonl", [{"n": 1}])
    for language in "pig", "kettle":
        local.topology(
            "sources: {a: {file: d.jsonl}}\nsinks: {b: {from: c, file: e}}\n",
            "processors: {c: {from: a, sql: SELECT n FROM a}}\n",
        )
        done = flow(local, "convert", "topology.yaml", "--to", language)
        assert "d.jsonl becomes d.jsonl.csv" in done.stderr


def test_tables_are_read_and_written_and_later_parts_see_them(local):
    local.write("schema.sql", SCHEMA + "CREATE TABLE big (n bigint, tag text DEFAULT 'new');")
    local.write("orders.csv", "id,total\n1,500\n2,5\n3,700\n4,900\n")
    local.write("report.sql", "SELECT tag, sum(n) FROM big GROUP BY tag;")
    local.write("small.sql", "CREATE TABLE big (n bigint, tag text DEFAULT 'new');")
    local.topology("""
        sources:
          new:
            postgres: {url: "${URL}", query: "SELECT id, total FROM orders WHERE id > $1"}
            cursor: id
            cursor_start: 1
        processors:
          large: {from: new, filter: total > 100}
        sinks:
          keep: {from: large, postgres: {url: "${URL}", table: big, columns: {n: id}}}
        """)
    files = ["small.sql", "topology.yaml", "report.sql"]
    assert rows(local, files, "--input", "orders=orders.csv") == [("new", "7")]
    flow(local, "check", files, "--input", "orders=orders.csv", "--via", "sqlite")


# A source's options, its filters, and whether fewer records are to leave it.
CASES = [
    ("", ["total > 100", "paid AND qty BETWEEN 0 AND 1"], True),
    ("", ["shop >= 'a' OR shop IS NULL"], True),
    ("", ["shop IN ('é', 'it''s: #1') AND id % 2 = 0 AND NOT (qty = 1)"], True),
    ("", ["lower(shop) <> 'south'", "weight > 0.3 AND rough > 0.3 AND code <> 'a'"], True),
    ("", ["day > '2026-01-05' AND placed < '2026-01-06' AND placed > DATE '2026-01-03'"], True),
    ("", ["placed > '2026-01-03' AND meta.n = 1"], False),
    ("", ["paid AND 10 / qty > 5 AND id > 20"], True),
    (", key: qty", ["shop LIKE '%th'"], True),
    (", cursor: id", ["total < 100 AND paid"], True),
]


def test_both_topologies_give_the_same_records(local, database):
    database.sql(SCHEMA + ORDERS)
    local.env["URL"] = database.url
    sources, processors, sinks = [], [], []
    for i, (options, filters, _) in enumerate(CASES):
        query = "SELECT * FROM orders" + (" WHERE id > $1" if "cursor" in options else "")
        last = f"s{i}"
        sources.append(f'{last}: {{postgres: {{url: "${{URL}}", query: {query}}}{options}}}')
        for k, condition in enumerate(filters):
            processors.append(f"f{i}_{k}: {{from: {last}, filter: {json.dumps(condition)}}}")
            last = f"f{i}_{k}"
        sinks.append(f"o{i}: {{from: {last}, file: '${{OUT}}{i}'}}")
    sections = {"sources": sources, "processors": processors, "sinks": sinks}
    local.topology(
        "state_dir: ${OUT}state\n",
        *(
            f"{name}:\n" + textwrap.indent("\n".join(s), "  ") + "\n"
            for name, s in sections.items()
        ),
    )
    written = (local.dir / "topology.yaml").read_text()
    better = optimized(local, flags=("--db", database.url)).stdout
    assert optimized(local, better, flags=("--db", database.url)).stdout == better

    def run(text, out):
        local.write("topology.yaml", text)
        local.env["OUT"] = out
        return local.run(expect=(0, 4))

    before, after = run(written, "old"), run(better, "new")
    for i, (_, filters, shrinks) in enumerate(CASES):
        assert local.lines(f"old{i}"), filters
        assert sorted(local.lines(f"new{i}")) == sorted(local.lines(f"old{i}")), filters
        assert (after[f"s{i}"]["out"] < before[f"s{i}"]["out"]) == shrinks, filters
    for name, counts in before.items():
        assert after.get(name, {}).get("dead", 0) == counts["dead"], name

    # The new text goes on from the state of the old: one more listing, and the cursor holds.
    database.sql("UPDATE orders SET total = 1, paid = true WHERE id = 29")
    first, cursor = local.lines("old0"), local.lines("old8")
    run(better, "old")
    assert local.lines("old0") == first * 2
    run(better, "new")
    assert local.lines("new8") == local.lines("old8") == cursor
