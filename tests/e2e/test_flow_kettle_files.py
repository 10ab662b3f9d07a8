"""Text files as Kettle's steps read and write them. check_masks.py has many more masks."""

import gzip

import pytest
from text_steps import copy, csv_input, field, text_input, text_output, write_copy

AB = (field("a"), field("b"))


def refusal(local, content, source, sink=None):
    local.write("in.txt", content)
    write_copy(local, source, sink)
    return local.etl("flow", "run", "copy.ktr", expect=(1, 2)).stderr


@pytest.mark.parametrize(
    ("source", "content", "rows"),
    [
        (csv_input(*AB), 'x;"y;""z"""\r\n\r\n"1\n2";\n3', 'x|y;"z"\n1\n2|\n3|\n'),
        (csv_input(*AB, header="Y"), "b; a ;c\n1;2;3\n", "2|1\n"),
        (csv_input(*AB, header="Y"), "other;a\n1;2\n", "2|1\n"),
        (csv_input(*AB, newline_possible="Y"), "1\n2;3\n", "1\n2|3\n"),
        (csv_input(*AB, separator="::", rownum_field="n"), "1::2::3\r4::5", "1|2|1\n4|5|2\n"),
        (text_input(*AB, escapechar="\\"), 'x\\;y;"\\"\\\\"\n', 'x;y|"\\\n'),
        (text_input(*AB), "1;2\n\n  ;4\n", "1|2\n|\n|4\n"),
        (text_input(*AB, limit=1, noempty="Y"), "\n1;2\n3;4\n", "1|2\n"),
        (
            text_input(*AB, header="Y", nr_headerlines=2, footer="Y", nr_footerlines=2),
            "title\na;b\n1;2\n3;4\nsum\nend\n",
            "1|2\n3|4\n",
        ),
        (
            text_input(
                field("a", nullif="n/a", repeat="Y"), field("b", ifnull="?", trim_type="both")
            ),
            "x; y \nN/A  ;\n",
            "x|y\nx|?\n",
        ),
        (
            text_input(field("a", "Integer"), field("b"), error_ignored="Y"),
            "1;x\ntwo;y\n",
            "1|x\n|y\n",
        ),
        (
            text_input(field("a", "Integer"), error_ignored="Y", error_line_skipped="Y"),
            "1\ntwo\n3\n",
            "1\n3\n",
        ),
        (
            text_input(
                field("a", position=3, length=2),
                field("b", position=0, length=2),
                file={"type": "Fixed"},
            ),
            "äö-12x\nab\n",
            "12|äö\n|ab\n",
        ),
    ],
)
def test_layouts_are_read(local, source, content, rows):
    assert copy(local, content, source).decode() == rows


@pytest.mark.parametrize(
    ("named", "actual"),
    [
        ("", "utf-8-sig"),
        ("", "utf-16"),
        ("", "cp1252"),
        ("UTF-16BE", "utf-16-be"),
        ("IBM850", "cp850"),
    ],
)
def test_encodings_are_read(local, named, actual):
    content = "é;ü\r\n".encode(actual)
    assert copy(local, content, text_input(*AB, encoding=named)).decode() == "é|ü\n"


def test_wildcards_and_compression(local):
    for name in ("data/b.csv", "data/a.csv", "data/old/c.csv", "data/skip.csv", "data/d.txt"):
        local.write(name, f"head\n{name}\n")
    local.write("more.gz", gzip.compress(b"head\nzipped\n"))
    files = {
        "name": ["data", "absent.txt", "more.gz"],
        "filemask": [r".*\.csv", "", ""],
        "exclude_filemask": ["skip.*", "", ""],
        "include_subfolders": ["Y", "N", "N"],
    }
    rows = copy(local, "", text_input(field("a"), header="Y", file=files))
    assert rows.split() == [b"data/a.csv", b"data/b.csv", b"data/old/c.csv", b"zipped"]


@pytest.mark.parametrize(
    ("options", "written"),
    [
        ({"header": "Y", "format": "DOS"}, b'a|n\r\nx|"y|7\r\n|\r\n'),
        ({"enclosure": '"', "enclosure_fix_disabled": "N"}, b'"x|""y"|7\n|\n'),
        (
            {"enclosure": "'", "enclosure_forced": "Y", "footer": "Y", "endedLine": "end"},
            b"'x|\"y'|7\n|\n'a'|n\nend",
        ),
        ({"encoding": "UTF-16LE", "format": "CR"}, 'x|"y|7\r|\r'.encode("utf-16-le")),
    ],
)
def test_layouts_are_written(local, options, written):
    source = csv_input(field("a"), field("n", "Integer"))
    assert copy(local, 'x|"y;7\n;\n', source, text_output(**options)) == written


def test_lengths_pad_and_cut_and_appending_keeps_one_header(local):
    source = csv_input(*AB, field("n", "Integer"), field("x", "Number"))
    sink = text_output(
        field("n", length=3),
        field("x", length=5, precision=2),
        field("a", length=3),
        field("b", nullif="-"),
        header="Y",
        encoding="ISO-8859-1",
        file={"append": "Y"},
    )
    copy(local, "abcdef;é€;7;1.5\n", source, sink)
    written = copy(local, "a;;-12;-0.125\n", source, sink)
    assert written == b"n|x|a|b\n 007| 001.50|abc|\xe9?\n-012|-000.12|a  |-\n"


# What is read, how, how it is written, and what Java makes of that.
MASKS = [
    ("1.234,5", field("", "Number", decimal=",", group="."), {}, "1234.5"),
    ("2.675", field("", "Number"), {"format": "0.00"}, "2.67"),
    ("2.675", field("", "BigNumber"), {"format": "0.00"}, "2.68"),
    ("(12.5)", field("", "BigNumber", format="0.0;(0.0)"), {"format": "#.00;#-"}, "12.50-"),
    ("12.5%", field("", "Number", format="0.0%"), {"format": "#.000"}, ".125"),
    ("12345", field("", "Integer"), {"format": "##0.##E0"}, "12.345E3"),
    (
        "1234567",
        field("", "Integer"),
        {"format": "¤#,##0", "currency": "€", "group": "'"},
        "€1'234'567",
    ),
    ("1.9", field("", "Integer"), {}, "1"),
    ("yes", field("", "Boolean"), {"length": 5}, "true"),
    ("20240229", field("", "Date", format="yyyyMMdd"), {}, "2024/02/29 00:00:00.000"),
    ("5-sep-99", field("", "Date", format="d-MMM-yy"), {"format": "EEEE D"}, "Sunday 248"),
    ("12:05 AM +0100", field("", "Date", format="h:mm a Z"), {"format": "y kk'h'"}, "1969 23h"),
    ("2024-01-02 03:04:05.678901", field("", "Timestamp"), {"format": "ss.SSSSS"}, "05.67890"),
]


def test_masks(local):
    source = csv_input(*({**case[1], "name": f"f{i}"} for i, case in enumerate(MASKS)))
    sink = text_output(*(field(f"f{i}", **case[2]) for i, case in enumerate(MASKS)))
    written = copy(local, ";".join(case[0] for case in MASKS), source, sink).decode()
    assert written.rstrip("\n").split("|") == [case[3] for case in MASKS]


@pytest.mark.parametrize(
    ("content", "source", "words"),
    [
        (b"1\n2x\n", csv_input(field("n", "Integer")), "in.txt:2: in the field n: '2x' is not"),
        (b"2023-02-30", csv_input(field("d", "Date", format="yyyy-MM-dd")), "is not a date"),
        (b'1;2\n"3;4\n5;6\n', csv_input(*AB), "in.txt:2: an enclosure is never closed"),
        (b"a,b\n1,2\n", csv_input(*AB, header="Y"), "the header lacks the separator ';'"),
        (b"\xff;1\n", csv_input(*AB, encoding="UTF-8"), "in.txt:1: this is not UTF-8"),
        (b"", text_input(*AB, layout_paged="Y"), "a paged layout (<layout_paged>)"),
        (b"", text_input(*AB, filters={"filter": {"filter_string": "Iw=="}}), "filters on lines"),
        (b"", text_input(*AB, file={"name": "sftp://host/x"}), "a file that is not local"),
        (b"", csv_input(field("n", "Number", format="0.0.0")), "no format for numbers"),
        (b"", csv_input(field("d", "Date", format="YYYY")), "for the year write y"),
    ],
)
def test_what_cannot_be_read_is_named(local, content, source, words):
    assert words in refusal(local, content, source)


def test_no_option_is_dropped_in_silence(local):
    sink = text_output(file={"add_date": "Y"})
    assert "the date in the file's name" in refusal(local, b"", csv_input(*AB), sink)
    write_copy(local, csv_input(*AB, new_option="Y"))
    assert "<new_option>" in local.etl("flow", "run", "copy.ktr").stderr


def test_options_come_through_a_conversion(local):
    source = text_input(
        field("a", nullif="-"),
        field("d", "Date", format="dd.MM.yyyy HH:mm"),
        field("x", "Number", decimal=",", group="."),
        separator="$[01]",
        header="Y",
    )
    sink = text_output(field("x", format="0.00"), field("d"), field("a", nullif="?"), header="Y")
    written = copy(local, "head\n-\x0131.01.2024 10:30\x011.000,5\n", source, sink)
    assert written == b"x|d|a\n1000.50|2024/01/31 10:30:00.000|?\n"
    local.etl("flow", "convert", "copy.ktr", "--to", "kettle", "-o", "again.ktr")
    (local.dir / "out.txt").unlink()
    local.etl("flow", "run", "again.ktr")
    assert (local.dir / "out.txt").read_bytes() == written
