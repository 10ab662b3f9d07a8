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

PEOPLE = grid(
    "id:Integer name n:Integer",
    (1, "bob", 5),
    (2, "Ann", None),
    (3, "Bob", 2),
    (4, None, 2),
    (5, "ann", 9),
)
RUNS = grid("k n:Integer", ("a", 1), ("a", 2), ("b", None), ("b", 4), ("a", 8), (None, 3))
LEFT = grid("k:Integer x", (None, "n"), (1, "a"), (2, "b"), (2, "c"), name="left")
RIGHT = grid("k:Integer y", (None, "N"), (2, "B"), (2, "C"), (3, "D"), name="right")


def keep(test, name="filter", **options):
    return step(name, "FilterRows", compare={"condition": test}, **options)


def calculator(*calculations):
    return step("calculate", "Calculator", calculation=list(calculations))


def retype(*changes):
    keys = ("name", "type", "conversion_mask", "decimal_symbol", "grouping_symbol")
    return step(
        "retype",
        "SelectValues",
        fields={"meta": [dict(zip(keys, x, strict=False)) for x in changes]},
    )


def on_text(kind, *entries):
    """Each entry makes a new field of s."""
    made = ({"in_stream_name": "s", "out_stream_name": f"o{i}", **x} for i, x in enumerate(entries))
    return step("text", kind, fields=fields(*made))


def merge(join_type):
    keys = {"keys_1": {"key": "k"}, "keys_2": {"key": "k"}}
    join = step("join", "MergeJoin", join_type=join_type, step1="left", step2="right", **keys)
    return transformation(LEFT, RIGHT, join, hops=["left>join", "right>join"])


def run(local, text, *args, expect=0):
    local.write("t.ktr", text)
    return local.etl("flow", "run", "t.ktr", *args, expect=expect)


def shown(local, text, *args):
    return "|".join(run(local, text, *args).stdout.splitlines())


CASES = {
    "generated rows with constants and sequences": (
        transformation(
            step("in", "RowGenerator", limit=4, fields=fields()),
            step("c", "Constant", fields=fields({"name": "c", "type": "Number", "nullif": "1.5"})),
            step("up", "Sequence", valuename="c", start_at=10, increment_by=5, max_value=20),
            step("down", "Sequence", valuename="d", start_at=0, increment_by=-1),
        ),
        "c,c_1,d|1.5,10,0|1.5,15,-1|1.5,20,-2|1.5,10,-3",
    ),
    "select, with the other fields in the order of their names": (
        transformation(
            grid("c b a z", (1, 2, 3, 4)),
            step(
                "select",
                "SelectValues",
                fields=fields(
                    {"name": "Z", "rename": "last"},
                    select_unspecified=True,
                    remove={"name": "b"},
                    meta={"name": "a", "rename": "first"},
                ),
            ),
        ),
        "last,first,c|4,3,1",
    ),
    "conversions": (
        transformation(
            grid(
                "a:Number b:BigNumber c d e f:Boolean g:Number h:Date:yyyy-MM-dd",
                (-2.5, 2.9, "1.234,5", "31/01/2024", "yes", "N", 0.125, "2024-02-09"),
            ),
            retype(
                ("a", "Integer"),
                ("b", "Integer"),
                ("c", "Number", "#,##0.0", ",", "."),
                ("d", "Date", "dd/MM/yyyy"),
                ("e", "Boolean"),
                ("f", "String"),
                ("g", "String", "0.00"),
                ("h", "String", "d MMM yy"),
            ),
            retype(("e", "Integer")) | {"name": "again"},
        ),
        "a,b,c,d,e,f,g,h|-2,2,1234.5,2024-01-31,1,N,0.12,9 Feb 24",
    ),
    "masks that SQL lacks": (
        transformation(
            grid("a b c:Integer", ("12.5%", "2024 at 03.07", 42)),
            retype(
                ("a", "Number", "0.0%"), ("b", "Date", "yyyy 'at' MM.dd"), ("c", "String", "0000")
            ),
        ),
        "a,b,c|0.125,2024-03-07 00:00:00,0042",
    ),
    "arithmetic is in the type of A": (
        transformation(
            grid("i:Integer x:Number", (7, 2.5), (-7, None)),
            calculator(
                calculation("two", "CONSTANT", "2", kind="Integer", remove=True),
                calculation("half", "DIVIDE", "i", "two"),
                calculation("ix", "MULTIPLY", "i", "x", kind="Integer"),
                calculation("xi", "MULTIPLY", "x", "i"),
                calculation("r", "ROUND_1", "x"),
                calculation("or", "NVL", "x", "i"),
                calculation("rest", "REMAINDER", "i", "two", kind="String"),
            ),
        ),
        "i,x,half,ix,xi,r,or,rest|7,2.5,3,21,17.5,3,2.5,1|-7,,-3,,,,-7,-1",
    ),
    "calculations on dates and text": (
        transformation(
            grid(
                "d:Date:yyyy-MM-dd n:Integer s", ("2024-01-31", 1, "a1"), ("2023-12-31", -2, None)
            ),
            calculator(
                calculation("m", "ADD_MONTHS", "d", "n"),
                calculation("days", "DATE_DIFF", "m", "d"),
                calculation("w", "DAY_OF_WEEK", "d"),
                calculation("size", "STRING_LEN", "s"),
                calculation("both", "ADD", "s", "n", kind="String"),
            ),
            select("m", "days", "w", "size", "both"),
        ),
        "m,days,w,size,both|2024-02-29,29,4,2,a11|2023-10-31,-61,1,0,",
    ),
    "a mapper's default is not for null": (
        transformation(
            PEOPLE,
            step(
                "map",
                "ValueMapper",
                field_to_use="name",
                target_field="to",
                non_match_default="?",
                fields=fields(
                    {"source_value": "bob", "target_value": "lost"},
                    {"source_value": "Ann", "target_value": None},
                    {"source_value": "bob", "target_value": "B"},
                ),
            ),
            select("id", "to"),
        ),
        "id,to|1,B|2,|3,?|4,|5,?",
    ),
    "nulls, set values and ranges": (
        transformation(
            PEOPLE,
            step("a", "NullIf", fields=fields({"name": "n", "value": 9})),
            step("b", "IfNull", selectFields=True, fields=fields({"name": "n", "value": 0})),
            step("c", "SetValueField", fields=fields({"name": "id", "replaceby": "n"})),
            step("d", "SetValueConstant", fields=fields({"name": "name", "value": "x"})),
            step(
                "e",
                "NumberRange",
                inputField="n",
                outputField="size",
                fallBackValue="big",
                rules={"rule": {"lower_bound": "0.0", "upper_bound": "5.0", "value": "small"}},
            ),
            select("id", "name", "size"),
        ),
        "id,name,size|5,x,big|0,x,small|2,x,small|2,x,small|0,x,small",
    ),
    "ranges that overlap give all their values": (
        transformation(
            grid("n:Number", -1, 0, 4, 5, 20, None),
            step(
                "range",
                "NumberRange",
                inputField="n",
                outputField="r",
                fallBackValue="?",
                rules={
                    "rule": [
                        {"lower_bound": "4.0", "upper_bound": "1.0E1", "value": "b"},
                        {"lower_bound": "-1.7976931348623157E308", "upper_bound": 5, "value": "a"},
                        {"lower_bound": "0.0", "upper_bound": "99.0", "value": None},
                    ]
                },
            ),
        ),
        'n,r|-1,a|0,a|4,"b,a"|5,b|20,?|,?',
    ),
    "a replacement has the mask of its field, and need not fit the others": (
        transformation(
            grid("s n:Integer d:Date:dd.MM.yyyy", (None, None, None), ("X", 1, "02.01.2024")),
            step(
                "a", "IfNull", selectFields=True, fields=fields({"name": "d", "value": "3.2.2001"})
            ),
            step("b", "IfNull", replaceAllByValue="none"),
            sort("s", case_sensitive=False),
            step("c", "NullIf", fields=fields({"name": "s", "value": "x"})),
        ),
        "s,n,d|none,,2001-02-03|,1,2024-01-02",
    ),
    "runs of whole rows, and a range with a space": (
        transformation(
            grid("k", "a", "a", "b", "b"),
            step("n", "FieldsChangeSequence", resultfieldName="i"),
            step("sample", "SampleRows", linesrange="2..3, 4"),
        ),
        "k,i|a,2|b,1",
    ),
    "replacements": (
        transformation(
            grid("s", "Cat cats a.c"),
            on_text(
                "ReplaceString",
                {"replace_string": "cat", "replace_by_string": "dog", "whole_word": "yes"},
                {"replace_string": ".", "replace_by_string": "\\$", "case_sensitive": "yes"},
                {"replace_string": r"(\w)\b", "replace_by_string": "<$1>", "use_regex": "yes"},
            ),
            select("o0", "o1", "o2"),
        ),
        "o0,o1,o2|dog cats a.c,Cat cats a$c,Ca<t> cat<s> <a>.<c>",
    ),
    "cuts": (
        transformation(
            grid("s", "abcdef"),
            on_text(
                "StringCut",
                *(
                    {"cut_from": a, "cut_to": b}
                    for a, b in [(1, 3), (4, 99), (0, -2), (-1, -4), (3, 1)]
                ),
            ),
        ),
        "s,o0,o1,o2,o3,o4|abcdef,bc,ef,ef,cde,",
    ),
    "string operations": (
        transformation(
            grid("s", " a1b "),
            on_text(
                "StringOperations",
                {"trim_type": "both", "lower_upper": "upper", "padding_type": "left"}
                | {"pad_char": "0", "pad_len": 5},
                {"trim_type": "both", "padding_type": "right", "pad_char": "0", "pad_len": 2},
                {"digits": "digits_only"},
            ),
            select("o0", "o1", "o2"),
        ),
        "o0,o1,o2|00A1B,a1b,1",
    ),
    "joined and split": (
        transformation(
            grid("a n:Integer", ("x", 7), (None, 8)),
            step(
                "concat",
                "ConcatFields",
                separator=";",
                fields=fields({"name": "a", "nullif": "-"}, {"name": "n", "format": "00"}),
                ConcatFields={"targetFieldName": "line", "removeSelectedFields": True},
            ),
            step(
                "split",
                "FieldSplitter",
                splitfield="line",
                delimiter=";",
                fields=fields(*declared("p q"), {"name": "r", "ifnull": "?"}),
            ),
        ),
        "p,q,r|x,07,?|-,08,?",
    ),
    "a sort is stable, and null is least": (
        transformation(PEOPLE, sort("-n"), select("id")),
        "id|5|1|3|4|2",
    ),
    "groups follow a sort that ignores case": (
        transformation(PEOPLE, sort("name", case_sensitive=False), group("name", "SUM id")),
        "name,a0|,4|ann,7|Bob,4",
    ),
    "groups are runs": (
        transformation(
            RUNS,
            group(
                "k", "SUM n", "AVERAGE n", "FIRST n", "FIRST_INCL_NULL n", "LAST n", "COUNT_ALL n"
            ),
        ),
        "k,a0,a1,a2,a3,a4,a5|a,3,1,1,1,2,2|b,4,4,4,,4,1|a,8,8,8,8,8,1|,3,3,3,3,3,1",
    ),
    "groups in memory are not": (
        transformation(
            RUNS,
            group("k", "CONCAT_STRING n +", "MEDIAN n", "COUNT_ANY", "MAX n", kind="MemoryGroupBy"),
            sort("k"),
        ),
        "k,a0,a1,a2,a3|,3,3,1,3|a,1+2+8,2,3,8|b,4,4,2,4",
    ),
    "groups that keep all rows": (
        transformation(
            RUNS,
            sort("k"),
            group(
                "k",
                *("CUM_SUM n", "COUNT_DISTINCT n", "LAST n"),
                all_rows=True,
                add_linenr=True,
                linenr_fieldname="line",
            ),
        ),
        "k,n,a0,a1,a2,line|,3,3,1,3,1|a,1,1,3,8,1|a,2,3,3,8,2|a,8,11,3,8,3|b,,,1,4,1|b,4,4,1,4,2",
    ),
    "no rows make no group": (transformation(grid("k"), group("", "COUNT_ANY")), "a0"),
    "unless one is asked for": (
        transformation(grid("k"), group("k", "COUNT_ANY", "MIN k", give_back_row=True)),
        "k,a0,a1|,0,",
    ),
    "unique drops only consecutive rows": (
        transformation(
            RUNS, step("u", "Unique", fields=fields("k"), count_rows=True, count_field="rows")
        ),
        "k,n,rows|a,1,2|b,,2|a,8,1|,3,1",
    ),
    "unique by hash keeps the first": (
        transformation(
            RUNS,
            select("k"),
            step("u", "UniqueRowsByHashSet"),
            step("n", "Sequence", valuename="n"),
        ),
        "k,n|a,1|b,2|,3",
    ),
    "a sort keeps the first of each": (
        transformation(PEOPLE, sort("name", case_sensitive=False, unique_rows=True), select("id")),
        "id|4|2|1",
    ),
    "numbers in runs, a sample, and the last row": (
        transformation(
            RUNS,
            step("n", "FieldsChangeSequence", fields=fields("k"), resultfieldName="i", start=0),
            step("sample", "SampleRows", linesrange="1,3..4", linenumfield="line"),
            step("last", "BlockingStep", pass_all_rows=False),
        ),
        "k,n,i,line|b,4,1,4",
    ),
    "an inner join matches null": (
        merge("INNER"),
        "k,x,k_1,y|,n,,N|2,b,2,B|2,b,2,C|2,c,2,B|2,c,2,C",
    ),
    "a full join is in the order of its keys": (
        merge("FULL OUTER"),
        "k,x,k_1,y|,n,,N|1,a,,|2,b,2,B|2,b,2,C|2,c,2,B|2,c,2,C|,,3,D",
    ),
    "the last row wins in a lookup": (
        transformation(
            LEFT,
            RIGHT,
            step(
                "look",
                "StreamLookup",
                **{"from": "right"},
                lookup={
                    "key": {"name": "k", "field": "k"},
                    "value": {"name": "y", "rename": "z", "default": "none", "type": "String"},
                },
            ),
            hops=["left>look", "right>look"],
        ),
        "k,x,z|,n,N|1,a,none|2,b,C|2,c,C",
    ),
    "a product begins with its main step": (
        transformation(
            grid("n:Integer", 1, 2, 3),
            step("twice", "RowGenerator", limit=2, fields=fields({"name": "a", "nullif": "x"})),
            step("all", "JoinRows", main="twice", compare={"condition": condition("n", "<", 3)}),
            hops=["in>all", "twice>all"],
        ),
        "a,n|x,1|x,2|x,1|x,2",
    ),
    "append": (
        transformation(
            LEFT,
            RIGHT,
            sort("-y"),
            step("both", "Append", head_name="sort", tail_name="left"),
            select("y"),
            hops=["left>both", "right>sort>both>select"],
        ),
        "y|N|D|C|B|n|a|b|c",
    ),
    "a disabled hop": (
        transformation(LEFT, RIGHT, select("y"), hops=["!left>select", "right>select"]),
        "y|N|B|C|D",
    ),
}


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
