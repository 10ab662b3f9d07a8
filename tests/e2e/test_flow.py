"""What all languages of `etlctl flow` share: files, flags, xLM, explain and the dictionary."""

import json
import re
import shutil

import pytest
from flows import convert, flow, refusal, rows, run_text
from harness import ROOT

SCRIPT = """
CREATE TABLE t (id integer, name varchar(10), amount numeric(8,2));
INSERT INTO t VALUES (1, 'é <&>', 1.5), (2, E'a\\\\b\\001', NULL), (3, '', 7);
SELECT name, (SELECT sum(amount) FROM t u WHERE u.id <= t.id) AS so_far, rank() OVER (ORDER BY id)
FROM t WHERE id NOT IN (SELECT id + 5 FROM t) ORDER BY id LIMIT 5;
"""
RESULT = [("é <&>", "1.50", "1"), ("a\\b\x01", "1.50", "2"), ("", "8.50", "3")]

UDF = """people = LOAD 'people.tsv' AS (name:chararray); -- kept, with \\ and <&>
tidy = FOREACH people GENERATE com.example.Tidy(name) AS name;
DUMP tidy;
"""


def test_a_saved_flow_runs_and_is_saved_the_same_again(local):
    local.write("a.sql", SCRIPT)
    saved = convert(local, "a.sql", "xlm")
    assert rows(local, "a.sql") == rows(local, saved) == RESULT
    assert flow(local, "convert", saved, "--to", "xlm").stdout == (local.dir / saved).read_text()


def test_a_flow_that_was_saved_in_format_1_still_runs(local):
    shutil.copy(ROOT / "tests/e2e/flow1.xlm", local.dir)
    assert rows(local, "flow1.xlm") == RESULT


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('<design version="1"', '<design version="2"', "use a later release"),
        ('opType="limit"', 'opType="limit" fast="yes"', "the attribute fast has no meaning"),
        ("<edges>", "<edges><hop/>", "<hop> has no meaning"),
        ('<column ref="', '<column ref="x', "no earlier node has a column"),
        ('opType="sort"', 'opType="shuffle"', "'shuffle' is unknown"),
        ('reads="id"', 'reads="key"', "lacks key"),
        ("</nodes>", "", "not valid XML"),
        ("<design", '<!DOCTYPE design [<!ENTITY a "b">]><design', "DOCTYPE"),
    ],
)
def test_a_damaged_saved_flow_is_refused_by_its_line(local, old, new, message):
    text = (ROOT / "tests/e2e/flow1.xlm").read_text()
    assert old in text
    local.write("a.xlm", text.replace(old, new, 1).encode())
    said = refusal(local, "run", "a.xlm")
    assert re.search(r"a\.xlm:\d+:\d+: ", said) and message in said


def test_a_black_box_comes_back_whole_and_goes_nowhere_else(local):
    local.write("udf.pig", UDF)
    saved = convert(local, "udf.pig", "xlm")
    for file in ("udf.pig", saved):
        assert flow(local, "convert", file, "--to", "pig").stdout == UDF
        for said in (
            refusal(local, "convert", file, "--to", "postgres"),
            refusal(local, "run", file),
        ):
            assert "udf.pig:2:" in said and "com.example.Tidy" in said


def test_other_files_are_translated_around_a_black_box(local):
    local.write("udf.pig", UDF)
    local.write("first.sql", "SELECT upper(name) FROM staff;")
    local.write("schema.sql", "CREATE TABLE staff (name text);")
    flags = ("--to", "pig", "--schema", "schema.sql")
    text = flow(local, "convert", ["first.sql", "udf.pig"], *flags).stdout
    assert text.endswith(UDF) and "UPPER(name)" in text


def test_the_dictionaries_of_the_manual(local):
    page = (ROOT / "docs/dictionary.md").read_text()
    in_sql, declared = re.findall(r"^```json\n(.*?)^```", page, re.S | re.M)
    local.write("udf.pig", UDF)
    local.write("people.tsv", b" ada \n")
    local.write("in_sql.json", in_sql)
    local.write("declared.json", declared)
    assert rows(local, "udf.pig", "--dictionary", "in_sql.json") == [("ADA",)]
    both = ("--dictionary", "in_sql.json", "--dictionary", "declared.json")
    for language, call in (("postgres", "cleaning.tidy(name)"), ("pig", "com.example.Tidy(name)")):
        assert call in flow(local, "convert", "udf.pig", "--to", language, *both).stdout
    assert "tidy(text)" in refusal(local, "convert", "udf.pig", "--to", "sqlite", *both)


def test_the_built_in_dictionaries_are_valid_as_anyone_s(local):
    files = sorted((ROOT / "src/flow/dictionary").glob("*.json"))
    local.write("a.sql", "SELECT upper('a');")
    assert files and rows(local, "a.sql", *(f"--dictionary={file}" for file in files)) == [("A",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"pig": {}}', '"version": 1'),
        ('{"version": 1,}', "d.json:1:15: this is not valid JSON"),
        ('{"version": 1, "hive": {}}', '"hive" is unknown'),
        ('{"version": 1, "pig": {"reed": {}}}', '"reed" is unknown'),
        ('{"version": 1, "pig": {"read": {"f": "1"}}}', "this is no call"),
        ('{"version": 1, "pig": {"read": {"f(txt)": "1"}}}', "'txt' is no type"),
        ('{"version": 1, "pig": {"read": {"f(text)": "$2"}}}', "an argument that the call lacks"),
        ('{"version": 1, "pig": {"read": {"f(text)": {"is": "1"}}}}', "a rule is a template"),
        ('{"version": 1, "functions": {"f(text)": "string"}}', "the type of the result"),
    ],
)
def test_a_mistake_in_a_dictionary_is_named(local, text, message):
    local.write("a.sql", "SELECT 1;")
    local.write("d.json", text)
    assert message in refusal(local, "explain", "a.sql", "--dictionary", "d.json")


def test_the_formats_of_explain_show_one_graph(local):
    local.write("a.sql", SCRIPT)
    graph = json.loads(flow(local, "explain", "a.sql", "--format", "json").stdout)
    dot = flow(local, "explain", "a.sql", "--format", "dot").stdout
    edges = [(edge["from"], edge["to"]) for edge in graph["edges"]]
    assert [(int(a), int(b)) for a, b in re.findall(r"n(\d+) -> n(\d+)", dot)] == edges
    assert all(a < b for a, b in edges)
    text = flow(local, "explain", "a.sql").stdout
    assert all(node["description"] in text for node in graph["nodes"])
    assert graph["nodes"][-1]["place"] == "a.sql:3:1"
    assert {"window", "limit", "aggregate"} <= {node["operation"] for node in graph["nodes"]}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
    ],
)
def test_a_file_is_read_however_it_was_saved(local, save):
    local.write("a.sql", save("-- one\nSELECT 'é\nè' AS two;\n"))
    assert run_text(local, "a.sql") == 'two\n"é\nè"\n'


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("convert a.sql", "needs --to"),
        ("convert a.sql --to hive", "--to takes xlm|"),
        ("convert a.sql --to pig --nesting none", "--nesting is for"),
        ("explain a.sql --to pig", "takes no flag --to"),
        ("run a.sql --param day", "--param takes NAME=VALUE"),
        ("walk a.sql", "flow takes convert"),
    ],
)
def test_a_mistake_on_the_command_line(local, words, message):
    assert message in local.etl("flow", *words.split(), expect=2).stderr


def test_a_file_of_the_flow_is_not_overwritten(local):
    local.write("a.sql", "SELECT 1;")
    assert "give -o another" in refusal(
        local, "convert", "a.sql", "--to", "sqlite", "-o", "./a.sql"
    )
    assert local.lines("a.sql") == ["SELECT 1;"]
    local.write("a.txt", "SELECT 1;")
    assert "give --from" in refusal(local, "run", "a.txt")
    assert rows(local, "a.txt", "--from", "postgres") == [("1",)]
