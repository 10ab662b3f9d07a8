"""Kettle's format masks against Java's own DecimalFormat and SimpleDateFormat."""

import random
import shutil
import subprocess

import pytest
from text_steps import copy, field, text_input, text_output

pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="needs Java 11 or later")

# Each line is what to do, a type, a mask and a text. What cannot be read gives an empty line.
ORACLE = r"""
import java.io.*;
import java.math.BigDecimal;
import java.text.*;
import java.util.*;

class Oracle {
    static final String STAMP = "yyyy-MM-dd HH:mm:ss.SSS";

    static Format format(String type, String mask, boolean lenient) {
        if (type.equals("Date")) {
            SimpleDateFormat dates = new SimpleDateFormat(mask, Locale.US);
            dates.setTimeZone(TimeZone.getTimeZone("UTC"));
            dates.setLenient(lenient);
            return dates;
        }
        DecimalFormat numbers = new DecimalFormat(mask, new DecimalFormatSymbols(Locale.US));
        numbers.setParseBigDecimal(true);
        return numbers;
    }

    static String answer(String[] c) throws ParseException {
        Format given = format(c[1], c[2], c[0].equals("lenient"));
        boolean isDate = c[1].equals("Date");
        Format plain = format(c[1], isDate ? STAMP : "0.##########", false);
        if (c[0].equals("write")) {
            Object value = plain.parseObject(c[3]);
            return given.format(c[1].equals("Number") ? Double.valueOf(c[3]) : value);
        }
        ParsePosition end = new ParsePosition(0);
        Object value = given.parseObject(c[3], end);
        return value == null || (!isDate && end.getIndex() < c[3].length())
            ? "" : plain.format(value);
    }

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        PrintStream out = new PrintStream(System.out, false, "UTF-8");
        for (String line; (line = in.readLine()) != null;)
            out.println(answer(line.split("\t")));
        out.flush();
    }
}
"""
STAMP = "yyyy-MM-dd HH:mm:ss.SSS"
NUMBER_MASKS = [
    *("#", "0", "000", "#.#", "#.##", "#.00", ".##", "0.00", "0.", "#,##0.00", "#,###"),
    *("#,####.###", "00,000.0#", "#;-#", "0.0;(0.0)", "0.00%", "#‰", "$#,##0.00", "¤0.00", "'#'0"),
    *("0.0E0", "00.###E00", "##0.##E0", "#.##E0", "0E0", "0.00;0.00-", " 000;-000", "0 o''clock"),
    *("0.0#########", "######0.0###################"),
]
DATE_MASKS = [
    *("yyyy-MM-dd", "yyyyMMdd", "dd/MM/yy", "d.M.yyyy", "yyyyMMddHHmmss", "HH:mm", "yyyy-DDD"),
    *("yyyy/MM/dd HH:mm:ss.SSS", "EEE, d MMM yyyy HH:mm:ss Z", "EEEE d MMMM y", "h:mm a"),
    *("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "K 'o''clock' a", "kk:mm:ss.S", "yyyy G z", "yyyy-MM-dd u"),
    "dd-MMM-yyyy",
]


def ask_java(local, action, kind, masks, rows):
    local.write("Oracle.java", ORACLE)
    lines = [
        f"{action}\t{kind}\t{mask}\t{text}\n"
        for row in rows
        for mask, text in zip(masks, row, strict=True)
    ]
    answers = subprocess.run(
        ["java", "Oracle.java"],
        cwd=local.dir,
        input="".join(lines),
        encoding="utf-8",
        capture_output=True,
        check=True,
    ).stdout.split("\n")
    return [answers[i : i + len(masks)] for i in range(0, len(lines), len(masks))]


def compare(local, action, kind, masks, rows):
    """Gives Java's answers, after checking ours."""
    plain = [STAMP if kind == "Date" else "0.##########"] * len(masks)
    before, after = (plain, masks) if action == "write" else (masks, plain)
    source = text_input(
        *(field(f"f{i}", kind, format=mask) for i, mask in enumerate(before)),
        separator="|",
        error_ignored="Y",
        date_format_lenient="Y" if action == "lenient" else "N",
    )
    sink = text_output(*(field(f"f{i}", format=mask) for i, mask in enumerate(after)))
    ours = copy(local, "".join("|".join(row) + "\n" for row in rows), source, sink).decode()
    theirs = ask_java(local, action, kind, masks, rows)
    wrong = [
        case
        for row, line, answers in zip(rows, ours.splitlines(), theirs, strict=True)
        for case in zip(masks, row, line.split("|"), answers, strict=True)
        if case[2] != case[3]
    ]
    assert wrong == []
    return theirs


@pytest.mark.parametrize("kind", ["Number", "BigNumber", "Integer"])
def test_numbers(local, kind):
    draw = random.Random(1)
    texts = ["0", "1", "-1", "5", "15", "999", "1000", "123456789012", "-99999"]
    if kind != "Integer":
        texts += ["0.5", "1.5", "2.5", "0.125", "0.135", "2.675", "1.005", "0.045", "0.05"]
        texts += ["-0.001", "999.995", "0.00001"]
        texts += [f"{draw.uniform(-1, 1) * 10 ** draw.randint(-3, 9):.3f}" for _ in range(200)]
    written = compare(local, "write", kind, NUMBER_MASKS, [[t] * len(NUMBER_MASKS) for t in texts])
    if kind == "BigNumber":
        compare(local, "read", kind, NUMBER_MASKS, written)


def test_dates(local):
    draw = random.Random(1)
    texts = ["2000-02-29 00:00:00.000", "1999-12-31 12:00:00.005", "1969-07-20 20:17:40.050"]
    for _ in range(100):
        day = f"{draw.randint(1900, 2100)}-{draw.randint(1, 12)}-{draw.randint(1, 28)}"
        texts.append(f"{day} {draw.randrange(24)}:{draw.randrange(60)}:7.{draw.randrange(1000)}")
    written = compare(local, "write", "Date", DATE_MASKS, [[t] * len(DATE_MASKS) for t in texts])
    odd = ["2023-02-30", "2023-13-01", "20230132", "31/04/23", "1.2.2003 x", "24:00", "13:05 PM"]
    odd += ["2023-1-5", "2023- 1- 5", "5-sep-2023", "5-September-2023", "2023-366", "soon"]
    odd += ["2023-01-05T10:00:00.000+05:30", "Thu, 5 Jan 2023 10:00:00 -0800"]
    rows = written + [[text] * len(DATE_MASKS) for text in odd]
    compare(local, "read", "Date", DATE_MASKS, rows)
    # A lenient Java takes 2023-02-30 for a yyyyMMdd with a negative month and day. We do not.
    rows = [[text.replace("-", "/") if i == 1 else text for i, text in enumerate(r)] for r in rows]
    compare(local, "lenient", "Date", DATE_MASKS, rows)
