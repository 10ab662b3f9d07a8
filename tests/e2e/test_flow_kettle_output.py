"""Flows as Kettle transformations: they give the same rows when they are read back, and they have
what Kettle itself needs to give those rows."""

import json
import xml.etree.ElementTree as ET

import pytest

SCHEMA = """
    CREATE TABLE items (id int NOT NULL, kind char(4), name text, price numeric(8,2), weight float8,
                        sold date, ok boolean);
    CREATE TABLE kinds (kind char(4), label text, rank int);
"""
ITEMS = """
    id,kind,name,price,weight,sold,ok
    1,a,apple pie,1.50,0.5,2024-01-31,true
    2,a,A.b%c,,2,2024-02-29,false
    3,b,,10.00,,,
    4,,pear,0.00,-1.5,2023-12-31,true
    5,c,plum,7.25,3,2024-03-01,
"""
KINDS = "kind,label,rank\na,first,1\nb,second,\n,none,3\nd,fourth,4\n"
DATA = ("--schema", "schema.sql", "--input", "items=items.csv", "--input", "kinds=kinds.csv")


@pytest.fixture
def shop(local):
    local.write("schema.sql", SCHEMA)
    local.write("items.csv", ITEMS)
    local.write("kinds.csv", KINDS)
    return local


def convert(shop, script, *more, name="flow.sql", expect=0):
    shop.write(name, script)
    return shop.etl("flow", "convert", name, "--to", "kettle", *DATA[:2], *more, expect=expect)


class Transformation:
    def __init__(self, result):
        self.root = ET.fromstring(result.stdout)
        self.steps = {step.findtext("name"): step for step in self.root.findall("step")}
        self.hops = [(hop.findtext("from"), hop.findtext("to")) for hop in self.root.iter("hop")]

    def of_type(self, kind):
        return [step for step in self.steps.values() if step.findtext("type") == kind]

    def types(self):
        return [step.findtext("type") for step in self.steps.values()]

    def tests(self):
        return [
            (c.findtext("leftvalue"), c.findtext("function"), c.findtext("value/text"))
            for step in self.of_type("FilterRows")
            for c in step.iter("condition")
            if c.find("function") is not None
        ]


QUERIES = {
    "conditions": """
        SELECT id FROM items WHERE price < 5 OR NOT (weight >= 1);
        SELECT id FROM items WHERE kind NOT IN ('a', 'b') OR ok IS NOT TRUE AND price <> weight;
        SELECT id FROM items WHERE name LIKE 'p%' OR name LIKE '_.b\\%%' OR name NOT ILIKE '%E%';
        SELECT id FROM items WHERE price <> 0 AND 10 / price > 2 OR sold > '2024-02-29';
        SELECT id, name <> '' AS named FROM items;
        SELECT id, price > 2 AS dear, ok AND weight > 0 AS both, kind IS DISTINCT FROM 'a' AS other
        FROM items;
    """,
    "values": """
        SELECT id, id / 2 AS half, -id % 3 AS rest, price * weight AS cost, round(price, 1) AS near,
               price::int AS whole, coalesce(price, id) AS some, nullif(id, 2) AS most,
               greatest(price, id, 3) AS top FROM items;
        SELECT upper(name) || '!' AS loud, length(name) AS size, substr(name, 2, 3) AS part,
               replace(name, 'p', '') AS less, lpad(id::text, 3, '0') AS code FROM items;
        SELECT sold + 1 AS next, sold + interval '1 month 2 hours' AS later,
               sold - date '2024-01-01' AS days, extract(dow FROM sold) AS weekday FROM items;
        SELECT CASE WHEN price = 0 THEN NULL WHEN weight > 1 THEN id / price ELSE price END > 1
               AS odd, CASE kind WHEN 'a' THEN name END AS named FROM items;
    """,
    "joins": """
        SELECT id, label FROM items JOIN kinds USING (kind);
        SELECT id, label FROM items LEFT JOIN kinds ON items.kind = kinds.kind AND rank = 1;
        SELECT id, label FROM items FULL JOIN kinds USING (kind);
        SELECT x.id, y.id AS other FROM items x, items y WHERE x.price < y.price;
        SELECT id FROM items WHERE price > (SELECT avg(price) FROM items);
        SELECT label FROM kinds WHERE NOT EXISTS (SELECT FROM items WHERE items.kind = kinds.kind);
    """,
    "groups": """
        SELECT kind, count(*) AS n, count(DISTINCT price) AS prices, sum(price) AS total,
               min(name) AS least FROM items GROUP BY kind;
        SELECT count(*) AS n, count(DISTINCT kind) AS kinds, max(sold) AS last FROM items
        WHERE id > 9;
        SELECT string_agg(name, '+' ORDER BY id DESC) AS names FROM items;
        SELECT kind FROM items UNION SELECT kind FROM kinds;
        SELECT kind FROM items EXCEPT SELECT kind FROM kinds;
    """,
    "order": """
        SELECT id FROM items ORDER BY price, id;
        SELECT id FROM items ORDER BY name DESC LIMIT 2 OFFSET 1;
        SELECT id, CASE WHEN ok THEN 'y' ELSE 'n' END AS flag FROM items ORDER BY sold NULLS FIRST;
        SELECT id, rank() OVER (PARTITION BY kind ORDER BY weight) AS place FROM items;
        SELECT * FROM (VALUES (1, 'one'), (2, NULL)) AS v (n, word) ORDER BY word;
    """,
}


@pytest.mark.parametrize("topic", QUERIES)
def test_the_same_rows_come_back(shop, topic):
    shop.write("flow.sql", QUERIES[topic])
    shop.etl("flow", "check", "flow.sql", "--via", "kettle", *DATA)


def test_steps_and_hops_are_as_spoon_needs_them(shop):
    t = Transformation(convert(shop, "".join(QUERIES.values())))
    assert len({name.lower() for name in t.steps}) == len(t.root.findall("step"))
    assert len(set(t.hops)) == len(t.hops)
    assert {name for hop in t.hops for name in hop} == set(t.steps)
    places = {n: (int(s.findtext("GUI/xloc")), s.findtext("GUI/yloc")) for n, s in t.steps.items()}
    assert len(set(places.values())) == len(places)
    assert all(places[a][0] < places[b][0] for a, b in t.hops)
    for name, step in t.steps.items():
        assert step.findtext("distribute") == "N"
        if step.findtext("send_true_to"):
            targets = {step.findtext("send_true_to"), step.findtext("send_false_to")}
            assert targets == {b for a, b in t.hops if a == name}
    for join in t.of_type("MergeJoin"):
        for side in "12":
            sort = t.steps[join.findtext(f"step{side}")]
            keys = [key.text for key in join.find(f"keys_{side}")]
            assert [f.findtext("name") for f in sort.find("fields")] == list(dict.fromkeys(keys))
    counters = [step.findtext("counter_name") for step in t.of_type("Sequence")]
    assert len(set(counters)) == len(counters) > 1


def test_a_plain_query_gets_plain_steps(shop):
    script = "SELECT kind, sum(price) AS total FROM items WHERE id > 1 GROUP BY kind;"
    t = Transformation(convert(shop, script))
    assert t.types() == ["TableInput", "FilterRows", "SortRows", "GroupBy", "Dummy"]
    sql = " ".join(t.of_type("TableInput")[0].findtext("sql").split())
    assert sql == (
        'SELECT "id", CAST("kind" AS text) AS "kind", '
        'CAST("price" AS numeric(38, 2)) AS "price" FROM "items"'
    )
    assert t.root.findtext("connection/password") == "${DB_PASSWORD}"


def test_nulls_are_kept_from_comparisons_and_joins(shop):
    script = "SELECT id FROM items JOIN kinds USING (kind) WHERE sold < '2024-02-01' AND id < 9;"
    assert sorted(Transformation(convert(shop, script)).tests(), key=str) == [
        ("id", "<", "9"),
        ("kind_2", "IS NOT NULL", None),
        ("sold", "<", "2024/02/01 00:00:00.000"),
        ("sold", "IS NOT NULL", None),
    ]


def test_a_stream_that_meets_itself_waits(shop):
    script = "SELECT id FROM items WHERE price > (SELECT min(price) FROM items);"
    t = Transformation(convert(shop, script))
    (product,) = t.of_type("JoinRows")
    assert t.steps[product.findtext("main")].findtext("type") == "BlockingStep"


def test_a_new_table_is_in_a_note(shop):
    result = convert(shop, 'CREATE TABLE "<Dear>" AS SELECT id, price AS "a&b" FROM items;')
    t = Transformation(result)
    assert 'CREATE TABLE "<Dear>"' in t.root.findtext("notepads/notepad/note")
    assert "makes no tables" in result.stderr
    (output,) = t.of_type("TableOutput")
    assert [f.findtext("column_name") for f in output.find("fields")] == ["id", "a&b"]


def test_pig_files_become_text_file_steps(local):
    local.write("in.tsv", "a\t1\nb\tnone\na\t3\n")
    local.write(
        "sums.pig",
        """
        r = LOAD 'in.tsv' AS (k:chararray, n:int);
        g = GROUP r BY k;
        s = FOREACH g GENERATE group, SUM(r.n);
        STORE s INTO 'sums' USING PigStorage(',');
        """,
    )
    local.etl("flow", "convert", "sums.pig", "--to", "kettle", "-o", "sums.ktr")
    local.etl("flow", "run", "sums.ktr")
    assert sorted(local.lines("sums")) == ["a,4", "b,"]


def test_the_dictionary_adds_a_calculation(shop):
    rule = {"initcap(text)": "INIT_CAP(StringOperations($1, trim_type='both'))"}
    shop.write("more.json", json.dumps({"version": 1, "kettle": {"write": rule}}))
    t = Transformation(
        convert(shop, "SELECT initcap(name) FROM items;", "--dictionary", "more.json")
    )
    assert t.root.findtext("step/calculation/calc_type") == "INIT_CAP"
    assert t.of_type("StringOperations")[0].findtext("fields/field/trim_type") == "both"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("SELECT reverse(name) FROM items;", "reverse(text) cannot be translated to Kettle"),
        ("SELECT id FROM items WHERE name LIKE name;", "must be a constant"),
        ("SELECT substr(name, 1, 0) FROM items;", "with these arguments"),
        ("SELECT interval '1 day' AS gap;", "no type for values of interval"),
        ("SELECT replace(name, '${HOME}', 'x') FROM items;", "for a variable"),
        ("SELECT E'\\001' AS c;", "control character"),
    ],
)
def test_what_kettle_lacks_is_refused(shop, script, words):
    assert words in convert(shop, script, expect=(1, 2)).stderr


def test_a_stream_is_refused(shop):
    script = "r = LOAD 'in' AS (a);\ns = STREAM r THROUGH `cat` AS (a);\nDUMP s;\n"
    stderr = convert(shop, script, name="flow.pig", expect=(1, 2)).stderr
    assert "flow.pig:2" in stderr
    assert "through a command" in stderr
