"""Tables, encodings, gzip and `origin`."""

import gzip
import random

import pytest
from harness import kill, wait_for
from kit import chain, from_source, numbers

TABLE = 'id,name,note\n1,Zoë,"a,b;c"\n2,"Al ""X""","two\nlines"\n3,5" disk,\n'
RECORDS = [
    {"id": "1", "name": "Zoë", "note": "a,b;c"},
    {"id": "2", "name": 'Al "X"', "note": "two\nlines"},
    {"id": "3", "name": '5" disk', "note": ""},
]


def delimited(delimiter):
    return TABLE.replace(",", delimiter).replace(f"a{delimiter}b", "a,b")


def each_row(end):
    return TABLE.replace("\n", end).replace(f"two{end}", "two\n")


SAVED = {
    "clean": TABLE.encode(),
    "bom": TABLE.encode("utf-8-sig"),
    "crlf": TABLE.replace("\n", "\r\n").encode(),
    "cr": TABLE.replace("\n", "\r").encode(),
    "utf-16": delimited("\t").encode("utf-16"),
    "utf-16le": TABLE.encode("utf-16-le"),
    "utf-16be": TABLE.encode("utf-16-be"),
    "windows": delimited(";").encode("cp1252"),
    "pipes": delimited("|").encode(),
    "sep": ("sep=^\n" + delimited("^")).encode(),
    "blank": ("\n" + each_row("\n\n,,\n")).encode(),
    "title": ("Stock,,\nMade:,today,\n,,\n" + TABLE).encode(),
    "title-with-comma": ("Stock, May 2026\n\n" + TABLE).encode(),
    "preamble": ("Account,123\nPeriod,May\n\n" + TABLE).encode(),
    "trailing": each_row(",,\n").encode(),
    "spaced-names": TABLE.replace("id,", " id ,").encode(),
    "padded": delimited(", ").encode(),
    "unended": TABLE.rstrip().encode(),
    "ctrl-z": TABLE.encode() + b"\x1a",
    "gzip": gzip.compress(TABLE[:20].encode()) + gzip.compress(TABLE[20:].encode()),
}


def letters(project):
    return [letter["reason"].rsplit("/", 1)[-1] for letter in project.dead("feed")]


def test_a_table_as_people_save_it_gives_the_same_records(local):
    for name, content in SAVED.items():
        local.write(f"in/{name}.csv", content)
    from_source(local, "file: in/*, origin: at, settle: 0")
    local.run()
    found = {}
    for record in local.records("out.txt"):
        found.setdefault(record.pop("at")["file"], []).append(record)
    assert found == {f"in/{name}.csv": RECORDS for name in SAVED}


@pytest.mark.parametrize("name", ["utf-16", "windows", "title", "gzip"])
def test_a_table_that_grows_goes_on_as_it_began(local, name):
    content = SAVED[name]
    from_source(local, "file: in.csv, settle: 1h, every: 10ms")
    local.write("in.csv", content[:-11])
    local.start()
    local.wait_lines("out.txt", 1)
    local.stop()
    with open(local.dir / "in.csv", "ab") as file:
        file.write(content[-11:])
    local.run()
    assert local.records("out.txt") == RECORDS


def test_a_bad_row_is_a_dead_letter_and_the_rest_goes_on(local):
    local.write(
        "in.csv", b'a,b\n1\n2,x\n3,"open\n4,"x"\n5,"x"y\n6,x,y\n\xef\xbb\xbfa,b\n7,"open\n8,x\n'
    )
    from_source(local, "file: in.csv, settle: 0")
    local.run(expect=4)
    assert local.records("out.txt") == [{"a": a, "b": "x"} for a in "248"]
    assert [reason.split(":")[0] for reason in letters(local)] == [
        f"in.csv, line {line}" for line in (2, 4, 6, 7, 8, 9)
    ]


@pytest.mark.parametrize(
    ("content", "option", "value", "record"),
    [
        (b"a,b;c\n1,2;3\n", "delimiter", "';'", {"a,b": "1,2", "c": "3"}),
        (b"1,x\n", "header", "false", {"column_1": "1", "column_2": "x"}),
        (b"1,x\n", "header", "[n, s]", {"n": "1", "s": "x"}),
        (b"t,u\na,b,c\nx,y,z\n", "header", "2", {"a": "x", "b": "y", "c": "z"}),
        (b"a\nb\nc\nx|y|z\n", "header", "4", None),
        (b"# a,b\nc,d\nx,y\n", "header", "2", {"c": "x", "d": "y"}),
        (b"t,u,v\n1,2,3\n\na,b,c,d\n", "header", "4", None),
        (b"2026-01-31,x\n2026-02-01,y\n", "header", "1", {"2026-01-31": "2026-02-01", "x": "y"}),
        (b"a\nx, y\nz, w\n", "header", "3", None),
        ("город,b\nРига,x\n".encode("cp1251"), "encoding", "cp1251", {"город": "Рига", "b": "x"}),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(local, content, option, value, record):
    local.write("in.csv", content)
    from_source(local, "file: in.csv, settle: 0, retries: 0")
    assert f"csv: {{{option}:" in local.run(expect=1)["feed"]["error"]
    from_source(local, f"file: in.csv, settle: 0, csv: {{{option}: {value}}}")
    local.run()
    assert local.records("out.txt") == ([record] if record else [])


def test_values_that_look_like_structure_mislead_nobody(local):
    body = "x,y,z\n" * 60_000
    tables = {
        "IBAN;DE1\nBank;B\nSum;1;EUR\n\na;b;c;d\n1;2;3;4\n": [
            dict(zip("abcd", "1234", strict=True))
        ],
        "sum\n1,5\n2,7\n3\n": [{"sum": value} for value in ("1,5", "2,7", "3")],
        "tags\na|b\nc|d\ne\nf\n": [{"tags": value} for value in ("a|b", "c|d", "e", "f")],
        "Name:,Mail:\nAl,a\nBo,b\n": [{"Name:": "Al", "Mail:": "a"}, {"Name:": "Bo", "Mail:": "b"}],
        "day;sum, EUR\nMon;1,5\n": [{"day": "Mon", "sum, EUR": "1,5"}],
        f'id,body\n1,"{body}"\n': [{"id": "1", "body": body}],
    }
    for n, table in enumerate(tables):
        local.write(f"in/{n}.csv", table)
    from_source(local, "file: in/*")
    local.run()
    assert local.records("out.txt") == [record for some in tables.values() for record in some]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_is_read_exactly_once_through_kills(local, pack):
    rows = "".join(f'{n};"é\r\n{n}"\r\n' for n in numbers(150_000))
    local.write("in.csv", pack(f"Title\r\nn;s\r\n{rows}".encode("utf-16")))
    from_source(local, "file: in.csv, every: 1h")
    local.start()
    for count in (1, 40_000, 80_000):
        pid = wait_for(lambda: (s := local.stage("feed"))["out"] >= count and s["pid"])  # noqa: B023
        kill(pid)
    local.stop()
    local.run()
    assert local.records("out.txt") == [{"n": n, "s": f"é\n{n}"} for n in numbers(150_000)]


def test_try_takes_a_table(local):
    chain(local, [], "pipe: cat", command="")
    assert (
        local.etl("try", "work", "--format", "csv", stdin="a;b\nx;y\n").stdout
        == '{"a":"x","b":"y"}\n'
    )


def test_a_program_may_print_a_table_whose_names_are_empty_or_repeated(local):
    local.write("table", ",a,a,a_2\n1,2,3,4\n")
    from_source(local, "run: cat table, format: csv")
    local.run()
    assert local.records("out.txt") == [{"column_1": "1", "a": "2", "a_2": "3", "a_2_2": "4"}]


def test_json_and_lines_may_be_utf16(local):
    local.write("in/a.json", '[{"a": "😁"}]'.encode("utf-16-be"))
    local.write("in/b.log", "é\r\n".encode("utf-16"))
    from_source(local, "file: in/*")
    local.run()
    assert local.lines("out.txt") == ['{"a": "😁"}', "é"]


def test_origin_is_added_to_any_record(local):
    local.write("in.txt", '{"id": 1.10}\n\n{}\ntext\n[1]\n{"at": 1}\n')
    from_source(local, "file: in.txt, origin: at")
    local.run(expect=4)
    assert local.lines("out.txt") == [
        f'{{{start}"at":{{"file":"in.txt","line":{line}}}}}'
        for start, line in [
            ('"id": 1.10,', 1),
            ("", 3),
            ('"record":"text",', 4),
            ('"record":[1],', 5),
        ]
    ]
    assert "line 6: it already has" in letters(local)[0]


def test_gzip_that_is_cut_short_goes_on_and_damaged_gzip_gives_nothing(project):
    lines = [f"{n} {random.Random(n).random()}" for n in numbers(20000)]
    packed = gzip.compress("".join(f"{line}\n" for line in lines).encode())
    from_source(project, "file: in.gz, settle: 0, retries: 0")
    project.write("in.gz", packed[:-8] + bytes(8))
    assert "damaged" in project.run(expect=1)["feed"]["error"]
    assert project.lines("out.txt") == []
    project.write("in.gz", packed[: len(packed) // 2])
    assert "ends early" in project.run(expect=1)["feed"]["error"]
    assert project.lines("out.txt")
    project.write("in.gz", packed)
    project.run()
    assert project.lines("out.txt") == lines
