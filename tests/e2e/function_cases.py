"""Cases for test_sql_functions.py: an expression, and the values for each of $1, $2 and so on.

Every combination of the values is tried.
"""

# A list of words, with no line for each.
spaced = str.split

WORDS = ["", "a", "hello World", "  é日😀é ", "a,b,,c", "ÀÉ жЖ_x1y", "a\nb\n", "50%_\\", None]
BITS = ["", "a", ",", "é", "é ", "lo", None]
COUNTS = [-9, -1, 0, 1, 2, 5, 14, None]

TEXT = [
    *(
        (f"{name}($1)", WORDS)
        for name in spaced("""length char_length character_length octet_length lower upper
        initcap reverse
        ascii btrim ltrim rtrim trim""")
    ),
    *(
        (f"{name}($1, $2)", WORDS, BITS)
        for name in spaced("strpos btrim ltrim rtrim starts_with string_to_array concat")
    ),
    *((f"{name}($1, $2)", WORDS, COUNTS) for name in spaced("left right substr lpad rpad repeat")),
    ("$1 || $2", ["", "é", None], ["b", 1, 1.50, True, None]),
    ("concat_ws($1, $2, $3, 'z')", ["-", None], ["", True, None], [2, None]),
    ("format($1, $2, 'b')", ["%s and %s", "100%% %s", "%s%s%s", "%", "%z", "", None], [True, None]),
    ("position($2 IN $1)", WORDS, BITS),
    ("trim(LEADING $2 FROM $1)", WORDS, ["é ", "a"]),
    ("substring($1 FROM $2 FOR $3)", ["é日😀abc"], COUNTS, COUNTS),
    ("overlay($1 PLACING 'éé' FROM $2 FOR $3)", ["é日😀abc"], COUNTS, COUNTS),
    ("overlay($1 PLACING 'éé' FROM $2)", ["é日😀abc"], COUNTS),
    ("lpad($1, $2, $3) || rpad($1, $2, $3)", ["é日"], COUNTS, ["", "x😀y"]),
    ("replace($1, $2, $3)", WORDS, BITS, ["", "日"]),
    ("translate($1, $2, $3)", WORDS, ["", "aéa,l"], ["", "日2", "12345678"]),
    ("split_part($1, $2, $3)", ["", "a,b,,c", "aaa"], ["", ",", "aa"], COUNTS),
    ("string_to_array($1, ',', $2)", WORDS, ["", "b", None]),
    ("chr($1)", [0, 65, 127, 128, 2047, 2048, 0xD800, 0xFFFF, 0x10000, 0x10FFFD, 0x110000]),
    ("to_hex($1::bigint)", [0, 255, -1, 2**31 - 1]),
]

LIKES = ["", "%", "_", "a%", "%o%o%", "%_é_", "%\\%\\_\\\\", "H%D", "àé%", "%%_%b_", "__é_😀%"]
REGEXES = spaced(r"""
    a ^a.b$ b$ ^b \yW \mw o\M \Bx \\$ \b (l+)(x)?(o) [[:upper:]]+ \d+ [^\d,]+ \w+ \s (?i)WORLD x*
    ,|$
    [^x]+ []%] \u00e9. (a|b),\1? ^.{3}$ b\Z l{2} (?=o) (?<=l)o \W+ .*?o ( [a \q (*a) a{2,1}
    """)
SIMILAR = ["%", "a", "_", "(a|h)%", "[a-h]+_W%", "a.b", "a_b_", "%\\%%", "%^", "[^a]%", "(", "a*"]

PATTERNS = [
    *((f"$1 {op} $2", WORDS, LIKES) for op in ("LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE")),
    ("$1 LIKE $2 ESCAPE $3", ["50%_\\", "a#"], ["50#%#_\\", "a##", "%\\"], ["#", "", "ab", "é"]),
    ("$1 LIKE $2", ["a" * 200], ["%a" * 40 + "b", "\\"]),
    ("$1 SIMILAR TO $2", WORDS, SIMILAR),
    ("$1 NOT SIMILAR TO $2 ESCAPE '#'", WORDS, ["%#%%", "%\\"]),
    ("substring($1 SIMILAR $2 ESCAPE '#')", WORDS, ['%#"o%#"', '%#"l+#"o%', "h%", '#"#"#"']),
    *((f"$1 {op} $2", WORDS, ["^H", "àé", "é"]) for op in ("~", "~*", "!~", "!~*")),
    ("regexp_match($1, $2)", WORDS, REGEXES),
    ("substring($1 FROM $2)", WORDS[1:5], REGEXES),
    ("regexp_replace($1, $2, '<\\&\\1\\\\\\x>', 'g')", WORDS, REGEXES),
    (
        "regexp_replace($1, $2, '-', $3)",
        ["A\nb\n"],
        ["a.b", "^", "$", "[^x]+", "A \\n"],
        [*"ixz", "", "gn", "gp", "gw"],
    ),
    ("regexp_like($1, 'H', $2)", WORDS, ["i", "ic", "g"]),
    ("regexp_substr($1, '(.),', $2, $3, '', $4)", ["é,b,,c"], [0, 1, 3, 9], [1, 2, 4], [0, 1, 2]),
    ("regexp_substr($1, $2)", WORDS, ["l+", ""]),
    ("length(substring(repeat($1, 20000) FROM '^((?:a|bc)*)$'))", ["abc"]),
]

INSTANTS = [
    "2026-01-31T12:00:00Z",
    "2024-02-29 23:59:59.999999+00",
    "1969-12-31T23:59:59.5Z",
    "2021-01-03 00:07:08.0123-05:30",
    "2000-12-31",
    "1100-03-01T01:02:03Z",
]
SPELLINGS = [
    *INSTANTS,
    *("2026-01-31t12:00:00z", " 2026-1-5 3:04 ", "2026/01/31", "20260131", "20260131T120000Z"),
    *("2026-01-31 24:00:00", "2016-12-31T23:59:60Z", "2026-01-31 12:00:00.1234567 UTC"),
    *("2026-01-31 12:00 +0530", "0001-01-01", "9999-12-31 23:59:59", "1999-01-01 00:00:00.5"),
    *("2026-02-29", "2026-13-01", "2026-01-31 25:00", "2026-01-31 12:60", "0000-01-01", ""),
    *("2026-01-31T12:00:00+16", "2026-01-31T12:00:00Zx", "12:30", "12:30:01.25+02", "24:00", "x"),
]
SPANS = ["5 seconds", "1 hour 30 min", "-1 mon 2 days -03:00:00.25", "14 months 40 days 25:00", "0"]
SPAN_SPELLINGS = [
    *SPANS,
    *(
        "01:30:00",
        "P1D",
        "250ms",
        "PT1H30M",
        "P1Y2M3W4DT5H6M7.5S",
        "P-1.5M",
        "1.5 years",
        "1.5 mon",
    ),
    *(
        "1.5 weeks",
        "-0.25 days",
        "1 2:03:04",
        "-1-2",
        "2:03.5",
        "1:02",
        "@ 1 day 2 hours ago",
        "90",
    ),
    *(
        "1h",
        "1 DAY, 2 Hours",
        "- 5 min",
        "-1 day +02:00",
        "-1 year -2 mons 1 day",
        "3 us",
        "1 decade",
    ),
    *("", "P", "1 day 1 day", "1 fortnight", "day", "1:60", "3000000000 days", "1 2", "1 quarter"),
]
UNITS = spaced("""microseconds milliseconds second minute hour day week month
    quarter year decade century
    millennium HOURS nothing""")
FIELDS = [*UNITS, "epoch", "dow", "isodow", "doy", "isoyear", "timezone"]
ZONES = spaced("""UTC Europe/Paris America/New_York Australia/Lord_Howe Asia/Kolkata Europe/Dublin
    Etc/GMT+5 America/Argentina/Buenos_Aires Mars/Olympus Europe/Paris/x""")
AROUND_CHANGES = [
    *("2026-03-29 02:30", "2026-10-25 02:30", "2026-10-25 00:59:59", "2026-10-25 01:00"),
    *("2026-03-08 02:30", "2026-11-01 01:30", "1800-01-01", "1945-06-01", "2100-01-15"),
    *("2100-07-15", "2100-03-28 00:59", "2100-03-28 01:00", "2100-10-31 02:30"),
]
TIME_FORMATS = [
    'YYYY-MM-DD"T"HH24:MI:SS.US OF',
    "Day, FMDDth Month YY|DAY|dy|FMMonth|MON|mon",
    "HH12 HH FMHH12 AM pm MS FF1 FF5 SSSS TZ tz TZH:TZM",
    "IYYY IW ID D DDD WW W Q FMMM MMTH",
    'yyyymmdd hh24miss "at \\"Y\\"" é',
    "",
]
READINGS = [
    (
        "YYYY-MM-DD HH24:MI:SS",
        ["2026-01-31 12:00:09", "2026/1/5  3:4", "2026-02-30", "2026-x", "2026"],
    ),
    ("YYYYMMDDHH24MISS", ["20260131120009", "20261331120009"]),
    ("DD Mon YYYY", ["05 dec 2000", "5  DEC  2000", "05 Dek 2000"]),
    ("Day, Month DD, YY", ["Friday, March 4, 69", "monday, May 31, 70"]),
    (
        "MM/DD/YYYY HH12:MI AM",
        ["01/02/2026 12:30 am", "01/02/2026 01:30 PM", "01/02/2026 13:30 PM"],
    ),
    (
        'YYYY-MM-DD"T"HH24:MI:SS.MSTZH:TZM',
        ["2026-01-31T12:00:09.3-05:30", "2026-01-31T12:00:09.030+01:00"],
    ),
    ("DD/Mon/YYYY:HH24:MI:SS TZHTZM", ["10/Oct/2000:13:55:36 -0700"]),
    ("YYYY DDD SS.US", ["2024 366 01.5", "2023 366 01.5"]),
]

TIMES = [
    *(
        (f"$1::{to}", SPELLINGS)
        for to in spaced("timestamptz timestamp date timestamp(0) timestamptz(2)::text")
    ),
    ("$1::time", [x for x in SPELLINGS if x != "20260131" and "T" not in x.upper()]),
    ("$1::interval", SPAN_SPELLINGS),
    ("$1::interval::time", SPANS),
    ("$1::timestamptz::time(1)::interval", INSTANTS),
    *(
        (f"$1::{x} {op} $2::interval", INSTANTS, SPANS)
        for x in ("timestamptz", "timestamp", "date", "timestamp::time")
        for op in "+-"
    ),
    *(
        (f"$1::{x} - $2::{x}", INSTANTS, INSTANTS)
        for x in ("timestamptz", "date", "timestamp::time")
    ),
    *((f"$1::interval {op} $2::interval", SPANS, SPANS) for op in ("+", "-", "<", "=")),
    *((f"$1::interval {op} $2", SPANS, [0, 3, -7, 0.1, 2.75, 1e30]) for op in "*/"),
    ("2 * - $1::interval", SPANS),
    ("$2 + $1::date - 1", INSTANTS, [-400, 0, 1]),
    ("$1::date + time '12:30'", INSTANTS),
    ("$1::timestamptz + '1 day' - '2026-01-01'", INSTANTS),
    ("$1::date < $2::timestamptz", INSTANTS, INSTANTS),
    ("age($1::timestamptz, $2::timestamptz)", INSTANTS, INSTANTS),
    ("extract(second FROM $1::timestamptz)", INSTANTS),
    *(
        (f'pg_catalog."extract"($1, $2::{x})', FIELDS, INSTANTS[1:5])
        for x in ("timestamptz", "timestamp", "date", "timestamp::time")
    ),
    ('pg_catalog."extract"($1, $2::interval)', FIELDS, SPANS),
    ("date_part($1, $2::date)", ["hour", "epoch", "doy"], INSTANTS),
    ("date_trunc($1, $2::timestamptz)", UNITS, INSTANTS),
    ("date_trunc($1, $2::interval)", UNITS, SPANS),
    ("date_trunc('month', $1::date)", INSTANTS),
    ("date_trunc($1, $2::timestamptz, $3)", ["hour", "day"], AROUND_CHANGES, ZONES[1:5]),
    (
        "date_bin($1::interval, $2::timestamptz, '2001-01-01 00:00:01')",
        [*SPANS, "7 days"],
        INSTANTS,
    ),
    ("date_bin('1h', $1::timestamp, '2001-01-01')", INSTANTS),
    *((f"$1::{x} AT TIME ZONE $2", AROUND_CHANGES, ZONES) for x in ("timestamptz", "timestamp")),
    ("$1::timestamptz AT TIME ZONE $2::interval", INSTANTS, ["-08:00", "1 day"]),
    ("to_timestamp($1)", [0, -1.5, 1769860800.123456, 1e30]),
    ("make_date($1, $2, $3)", [0, 1900, 2000], [0, 2, 13], [1, 29]),
    ("make_timestamp(2026, 1, 31, $1, $2, $3)", [-1, 23, 24], [0, 60], [0, 59.5, 61]),
    ("make_timestamptz(2026, 7, 1, 1, 2, 3, $1)", ZONES),
    ("make_time($1, 2, 3.5)", [1, 25]),
    (
        "make_interval($1, 2, 3, 4, 5, 6, $2) + make_interval($1) + make_interval()",
        COUNTS,
        [0, -1.25],
    ),
    *(
        (f"to_char($1::{x}, $2)", INSTANTS, TIME_FORMATS)
        for x in ("timestamptz", "timestamp", "date")
    ),
    ("to_char($1::interval, 'DD HH24:MI:SS.MS')", [x for x in SPANS if "-" not in x]),
    *(
        (f"{name}($1, $2)", texts, [form])
        for form, texts in READINGS
        for name in ("to_timestamp", "to_date")
    ),
    (
        "to_char($1::numeric, $2)",
        [0, 5, -5, 0.5, -0.004, 12.345, -1234.5, 1234567],
        spaced(
            "9 999 000 9099 990.00 999.99 FM999.99 FM990.09 FM0000 9,999 FM9G999G990D00 0,000.9"
        ),
    ),
    (
        "now() > $1::timestamptz AND current_date = now()::date AND age(current_date) = '0'",
        ["2020-01-01"],
    ),
]

# Written as jsonb prints them.
DOCUMENTS = [
    {"a": {"b": [1, "é\n", None]}, "n": None, "b c": 1.5},
    [1, "a", [2], {"a": True}],
    [],
    {},
    None,
]
PATHS = ["{a,b,1}", "{a,b,-1}", '{ "b c" }', "{b c}", "{}", "{3,a}", "{a,x,y}", "{0,0}"]
PARTS = [
    "1",
    '"a"',
    "[]",
    "{}",
    "[1.0, 1]",
    "[2]",
    "[[2]]",
    '{"a": {"b": [null]}}',
    '{"a": 1}',
    "[{}]",
    "null",
]

JSON = [
    *(
        (f"$1 {op} $2", DOCUMENTS, ["a", "n", "b c", "0", 0, 1, -1, -9, 9, None])
        for op in ("->", "->>")
    ),
    *((f"$1 {op} '{path}'", DOCUMENTS) for op in ("#>", "#>>") for path in PATHS),
    ("$1 #>> ARRAY['a', 'b', $2]", DOCUMENTS, ["1", "x", None]),
    ("$1 ? $2", DOCUMENTS, ["a", "n", "1"]),
    *((f"$1 {op} $2::jsonb", DOCUMENTS, PARTS) for op in ("@>", "<@", "||")),
    ("$1::jsonb -> 'a'", ['{"a": 1, "\\u0061": 2}', "{", "1"]),
    ("jsonb_typeof($1::jsonb) || json_typeof($1::json)", [*PARTS, "false"]),
    ("jsonb_array_length($1) + json_array_length($1::json)", DOCUMENTS),
    *(
        (f"jsonb_extract_path{x}($1, $2, $3)", DOCUMENTS, ["a", "3"], ["a", "b"])
        for x in ("", "_text")
    ),
    (
        "jsonb_build_object($1, $2, 'z', json_build_array($2, 1))",
        ['k"', 1, None],
        ["é", 1.5, [1], None],
    ),
    ("to_jsonb($1)", ['a"\x01', 1, True, {"a": 1}, None]),
    ("(string_to_array($1, ','))[$2]", ["a,b,,c", None], COUNTS),
    ("array_length(string_to_array($1, ','), $2)", WORDS, [1, 2]),
    ("cardinality(string_to_array($1, ','))", WORDS),
    ("array_to_string(ARRAY[$1, NULL, 'b'], $2, $3)", ["a", ""], ["-", None], ["*", None]),
]

CASES = TEXT + PATTERNS + TIMES + JSON
