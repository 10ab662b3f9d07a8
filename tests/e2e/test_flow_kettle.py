"""Kettle transformations are read with Kettle's meaning.

The expected rows follow from Kettle's source. In them, | ends a row and nothing stands for null.
"""

import csv
import re

import pytest
from kettle import (
    calculation,
    combined,
    condition,
    declared,
    dummy,
    fields,
    grid,
    group,
    select,
    sort,
    step,
    transformation,
)
from kettle_cases import CASES, PEOPLE, RIGHT, RUNS, calculator, keep


def run(local, text, *args, expect=0):
    local.write("t.ktr", text)
    return local.etl("flow", "run", "t.ktr", *args, expect=expect)


def shown(local, text, *args):
    return "|".join(run(local, text, *args).stdout.splitlines())


@pytest.mark.parametrize("case", CASES)
def test_steps(local, case):
    text, rows = CASES[case]
    assert shown(local, text) == rows


@pytest.mark.parametrize(
    ("text", "types"),
    [
        (transformation(RUNS, group("k", "MAX n", "COUNT_ANY")), "DataGrid GroupBy Dummy"),
        (
            transformation(RUNS, select("k"), step("u", "Unique")),
            "DataGrid Unique SelectValues Dummy",
        ),
        (
            transformation(
                RUNS | {"distribute": False},
                keep(condition("n", ">", 2)),
                step("both", "Append", head_name="filter", tail_name="in"),
                hops=["in>filter>both", "in>both"],
            ),
            "DataGrid FilterRows BlockingStep Append Dummy",
        ),
    ],
    ids=["group", "unique", "append"],
)
def test_steps_that_follow_the_order_of_rows_come_back_from_xlm(local, text, types):
    rows = shown(local, text)
    local.etl("flow", "convert", "t.ktr", "--to", "xlm", "-o", "t.xlm")
    again = local.etl("flow", "convert", "t.xlm", "--to", "kettle").stdout
    assert re.findall(r"</name>\s*<type>(\w+)</type>\s*<description", again) == types.split()
    assert shown(local, again) == rows


@pytest.mark.parametrize("last", [dummy("d"), step("box", "ScriptValueMod")])
def test_a_password_that_goes_into_xlm_is_remarked_on(local, last):
    for password, is_secret in [("Encrypted 2be9", True), ("Encrypted ", False), ("${P}", False)]:
        connection = {"name": "db", "type": "POSTGRESQL", "password": password}
        output = step("out", "TableOutput", table="t", connection="db")
        local.write("t.ktr", transformation(RUNS, output, last, connection=connection))
        notes = local.etl("flow", "convert", "t.ktr", "--to", "xlm").stderr
        assert ("password" in notes) == is_secret


def test_masks_and_pieces_of_text_go_to_pig(local):
    local.write("t.ktr", CASES["joined and split"][0])
    assert "same" in local.etl("flow", "check", "t.ktr", "--via", "pig").stdout


# Each is a calculation with its fields, and its result as text.
CALCULATIONS = """
    ADD3 i j i=11  SUBTRACT t u=-90000500  MULTIPLY s j=  SQUARE x=6.25  SQUARE_ROOT i=3
    PERCENT_1 j i=-42  PERCENT_2 b i=2.18085  PERCENT_3 x i=-2.675  COMBINATION_1 i j i=-14
    COMBINATION_2 i j=8  ROUND_1 x=-2.0  ROUND_STD_1 x=-3.0  ROUND_2 b two=2.35
    ROUND_2 x zero=-2.0  ROUND_STD_2 b two=2.35  ROUND_CUSTOM_1 x six=-2.0
    ROUND_CUSTOM_2 b two six=2.34  CEIL x=-2.0  FLOOR b=2.0  ABS j=3  REMAINDER x two=-0.5
    ADD_DAYS t x=2024-12-28T23  ADD_HOURS t i=2024-12-31T06  ADD_MINUTES t j=2024-12-30T22
    ADD_SECONDS t j=2024-12-30T22  REMOVE_TIME_FROM_DATE t=2024-12-30T00  YEAR_OF_DATE t=2024
    YEAR_OF_DATE_ISO8601 t=2025  WEEK_OF_YEAR_ISO8601 t=1  QUARTER_OF_DATE t=4  MONTH_OF_DATE u=1
    DAY_OF_YEAR t=365  DAY_OF_MONTH t=30  HOUR_OF_DAY t=23  MINUTE_OF_HOUR u=0
    SECOND_OF_MINUTE u=0  DATE_DIFF t u=-1  DATE_DIFF_HR u t=25  DATE_DIFF_MN u t=1500
    DATE_DIFF_SEC t u=-90000  DATE_DIFF_MSEC u t=90000500  UPPER_CASE s=IT'S7  LOWER_CASE i=7
    REMOVE_DIGITS s=It's  ESCAPE_SQL s=It''s7  USE_CDATA s=<![CDATA[It's7]]>
"""


def test_calculations(local):
    source = grid(
        "i:Integer j:Integer x:Number b:BigNumber s t:Date u:Date",
        (7, -3, -2.5, 2.345, "It's7", "2024/12/30 23:00:00.000", "2025/01/01 00:00:00.500"),
    )
    cases = [x.split("=") for x in re.split(r"\s{2,}", CALCULATIONS.strip())]
    constants = [
        calculation(name, "CONSTANT", value, kind="Integer", remove=True)
        for name, value in {"zero": 0, "two": 2, "six": 6}.items()
    ]
    made = [
        calculation(
            call,
            *call.split(),
            kind="String",
            conversion_mask="yyyy-MM-dd'T'HH" * ("T2" in result or "T0" in result),
        )
        for call, result in cases
    ]
    text = transformation(source, calculator(*constants, *made), select(*dict(cases)))
    names, results = csv.reader(run(local, text).stdout.splitlines())
    assert dict(zip(names, results, strict=True)) == dict(cases)


def to_files(local, *steps, hops, targets, **parts):
    """Gives what reaches each target, of the field id, as in "135"."""
    outputs = [
        step(
            name,
            "TextFileOutput",
            header=False,
            format="UNIX",
            file={"name": name, "extention": "txt"},
            fields=fields({"name": "id", "format": "0"}),
        )
        for name in targets.split()
    ]
    run(local, transformation(*steps, *outputs, hops=hops, **parts))
    return ["".join(local.lines(f"{name}.txt")) for name in targets.split()]


CONDITIONS = [
    (condition("n", "=", 2), "34"),
    (condition("n", "=", None), "2"),
    (condition("n", "<>", 2), "125"),
    (condition("n", "<", 5), "34"),
    (condition("n", ">", None), "1345"),
    (condition(None, "=", 2, negated=True), ""),
    (condition("n", ">=", "2.4", kind="Number"), "15"),
    (condition("id", ">", rightvalue="n"), "234"),
    (condition("n", "<=", rightvalue="id"), "34"),
    (condition("name", "IS NULL", negated=True), "1235"),
    (condition("name", "REGEXP", "(?i)b.", kind="String"), ""),
    (condition("name", "REGEXP", r"[A-Z]\w+|ann", kind="String"), "235"),
    (condition("name", "LIKE", "?o%", kind="String"), "13"),
    (condition("name", "CONTAINS", "_", kind="String"), ""),
    (condition("name", "STARTS WITH", "b", kind="String"), "1"),
    (condition("name", "ENDS WITH", "nn", kind="String"), "25"),
    (condition("n", "IN LIST", "9;5", kind="String"), "15"),
    (
        combined(
            condition("id", "=", 1),
            condition("id", "=", 3, operator="OR"),
            condition("n", ">", 2, operator="AND NOT"),
        ),
        "3",
    ),
    (
        combined(condition("n", "=", 2), condition("id", ">", 3, operator="XOR"), negated=True),
        "124",
    ),
]


def test_each_row_is_true_or_false(local):
    steps, hops, expected = [PEOPLE | {"distribute": False}], [], []
    for i, (test, ids) in enumerate(CONDITIONS):
        steps.append(keep(test, f"f{i}", send_true_to=f"yes{i}", send_false_to=f"no{i}"))
        hops += [f"in>f{i}>yes{i}", f"f{i}>no{i}"]
        expected += [ids, "".join(x for x in "12345" if x not in ids)]
    targets = " ".join(f"yes{i} no{i}" for i in range(len(CONDITIONS)))
    assert to_files(local, *steps, hops=hops, targets=targets) == expected


@pytest.mark.parametrize(
    ("cases", "contains", "expected"),
    [
        ([("bob", "a"), ("ann", "a"), ("bob", "b")], False, ["15", "1", "234"]),
        ([("ob", "a"), ("b", "b"), (None, "b"), ("A", "b")], True, ["13", "24", "5"]),
    ],
)
def test_switch(local, cases, contains, expected):
    switch = step(
        "s",
        "SwitchCase",
        fieldname="name",
        use_contains=contains,
        case_value_type="String",
        default_target_step="other",
        cases={"case": [{"value": value, "target_step": to} for value, to in cases]},
    )
    hops = ["in>s>a", "s>b", "s>other"]
    assert to_files(local, PEOPLE, switch, hops=hops, targets="a b other") == expected


@pytest.mark.parametrize(("distribute", "ids"), [(True, ["135", "24"]), (False, ["12345"] * 2)])
def test_rows_are_dealt_out_or_copied(local, distribute, ids):
    source = PEOPLE | {"distribute": distribute}
    assert to_files(local, source, hops=["in>a", "in>b"], targets="a b") == ids


def test_unique_sends_repeated_rows_along_the_hop_for_errors(local):
    unique = step("u", "Unique", fields=fields("n"), reject_duplicate_row=True)
    errors = {"error": {"source_step": "u", "target_step": "bad", "is_enabled": True}}
    assert to_files(
        local,
        PEOPLE,
        unique,
        hops=["in>u>good", "u>bad"],
        targets="good bad",
        step_error_handling=errors,
    ) == ["1235", "4"]


def test_variables_and_a_file_beside_the_transformation(local):
    local.write("jobs/b.csv", "id;name\n2;x\n1;y\n3;z\n")
    source = step(
        "in",
        "CsvInput",
        filename="${Internal.Entry.Current.Directory}/%%WHICH%%.csv",
        separator="$[3b]",
        header=True,
        fields=fields(*declared("id:Integer name")),
    )
    variable = step("v", "GetVariable", fields=fields({"name": "v", "variable": "${NOTE}"}))
    defaults = [
        {"name": "WHICH", "default_value": "a"},
        {"name": "NOTE", "default_value": "<${WHICH}>"},
    ]
    text = transformation(source, variable, info={"parameters": {"parameter": defaults}})
    local.write("jobs/t.ktr", text)
    result = local.etl("flow", "run", "jobs/t.ktr", "--param", "WHICH=b")
    assert result.stdout.splitlines() == ["id,name,v", "2,x,<b>", "1,y,<b>", "3,z,<b>"]


def table_flow(local, *steps):
    local.write(
        "schema.sql",
        "CREATE TABLE t (k text, n integer); CREATE TABLE totals (key text, total bigint);",
    )
    local.write("t.csv", 'k,n\nb,1\n"",2\na,4\n,8\nb,16\n')
    return transformation(
        step("in", "TableInput", sql="select k, n from t order by n desc"), *steps
    )


def test_a_table_keeps_the_order_of_its_query_and_empty_text_is_null(local):
    text = table_flow(local, sort("k"), group("k", "FIRST n", "SUM n"))
    rows = shown(local, text, "--schema", "schema.sql", "--input", "t=t.csv")
    assert rows == "k,a0,a1|,8,10|a,4,4|b,16,17"


def test_sorted_groups_become_plain_sql(local):
    columns = fields(
        {"column_name": "KEY", "stream_name": "k"}, {"column_name": "total", "stream_name": "a0"}
    )
    output = step("out", "TableOutput", table="TOTALS", specify_fields=True, fields=columns)
    local.write("t.ktr", table_flow(local, sort("k"), group("k", "SUM n"), output))
    result = local.etl("flow", "convert", "t.ktr", "--schema", "schema.sql", "--to", "postgres")
    assert "INSERT INTO totals" in result.stdout and "GROUP BY" in result.stdout
    assert "OVER" not in result.stdout and "ORDER BY" not in result.stdout


def test_the_dictionary_adds_a_calculation(local):
    local.write("d.json", '{"version": 1, "kettle": {"read": {"SOUNDEX(text)": "left($1, 1)"}}}')
    text = transformation(grid("s", "xyz"), calculator(calculation("c", "SOUNDEX", "s")))
    assert shown(local, text, "--dictionary", "d.json") == "s,c|xyz,x"


def test_an_unknown_option_is_remarked_on_if_it_is_set(local):
    text = transformation(PEOPLE, sort("id", shuffle=True, quiet=False))
    notes = run(local, text).stderr.splitlines()
    assert len(notes) == 1 and "<shuffle> of the step 'sort' is not understood" in notes[0]


@pytest.mark.parametrize(
    ("box", "why"),
    [
        (step("box", "ScriptValueMod", jsScripts="x = 1"), "(ScriptValueMod)"),
        (sort("id", name="box", copies=2), "several copies"),
        (step("box", "Sequence", valuename="n", use_database=True), "<use_database>"),
        (step("box", "Sequence", valuename="n", start_at="${FIRST}"), "--param FIRST="),
        (calculator(calculation("c", "MD5", "name")) | {"name": "box"}, "MD5(text)"),
        (keep(condition("name", "REGEXP", r"\p{IsGreek}", kind="String"), "box"), r"has '\p'"),
    ],
)
def test_a_black_box_is_kept_or_refused(local, box, why):
    text = transformation(PEOPLE, box, select("made_by_the_box"))
    line = 1 + text[: text.index("<step><name>box")].count("\n")
    refusal = run(local, text, expect=(1, 2)).stderr
    assert f"t.ktr:{line}:" in refusal and "the step 'box'" in refusal and why in refusal
    assert local.etl("flow", "convert", "t.ktr", "--to", "kettle").stdout == text


ENDLESS = {"parameters": {"parameter": {"name": "A", "default_value": "${A}${A}"}}}
MISTAKES = {
    "did you mean 'name'?": transformation(PEOPLE, sort("nmae")),
    "no step has that name": transformation(PEOPLE, hops=["in>out"]),
    "two steps are named": transformation(PEOPLE, dummy("IN"), hops=[]),
    "form a loop": transformation(PEOPLE, dummy("a"), dummy("b"), hops=["in>a>b>a"]),
    "is no Integer": transformation(grid("n:Integer", "many")),
    "same fields": transformation(PEOPLE, RIGHT, dummy("d"), hops=["in>d", "right>d"]),
    "no valid regular expression": transformation(
        PEOPLE, keep(condition("name", "REGEXP", "(", kind="String"))
    ),
    "has no hop to it": transformation(
        PEOPLE, keep(condition("n", "=", 1), send_true_to="x"), dummy("y")
    ),
    "has no end": transformation(step("in", "RowGenerator", limit="${A}"), info=ENDLESS),
    "the .ktr files that the job runs": "<job/>",
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_refused_by_place(local, message):
    local.write("t.ktr", MISTAKES[message])
    refusal = local.etl("flow", "explain", "t.ktr", expect=(1, 2)).stderr
    assert message in refusal and refusal.startswith("etlctl: t.ktr:")


def test_a_table_is_loaded_in_postgresql(local, database):
    database.sql(
        "CREATE TABLE t (id serial, name varchar(9), n numeric(5)); INSERT INTO t VALUES (9)"
    )
    source = grid("name n:Integer", ("a", 7), ("b", None))
    local.write(
        "load.ktr", transformation(source, step("out", "TableOutput", table="t", truncate=True))
    )
    local.etl("flow", "run", "load.ktr", "--db", database.url)
    text = transformation(
        step("in", "TableInput", sql="SELECT id, n FROM t ORDER BY name", limit=1),
        calculator(
            calculation("two", "CONSTANT", 2, kind="Integer", remove=True),
            calculation("half", "DIVIDE", "n", "two"),
        ),
    )
    assert shown(local, text, "--db", database.url) == "id,n,half|1,7,3"
