"""Transformations for each of Kettle's steps, with the rows that follow from its source."""

from kettle import (
    calculation,
    condition,
    declared,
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
