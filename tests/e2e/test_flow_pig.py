"""Reading Pig Latin. The expected outputs of the scripts in pig/ are recorded from Apache Pig."""

import json

import flows
import pig_scripts
import pytest

LOAD = "A = LOAD 'a.tsv' AS (k:chararray, n:int);\n"


def script(project, text, data="x\t1\ny\t2\nx\t3\n"):
    project.write("a.tsv", data)
    project.write("s.pig", LOAD + text)
    return "s.pig"


def as_sql(project, text):
    return flows.flow(project, "convert", script(project, text), "--to", "postgres").stdout


@pytest.mark.parametrize("name", pig_scripts.NAMES)
def test_a_script_stores_what_apache_pig_does(local, name):
    flows.run_text(local, pig_scripts.install(local, name))
    assert pig_scripts.outputs(local) == pig_scripts.record_of(name).read_text()


@pytest.mark.parametrize("name", pig_scripts.NAMES)
def test_the_translations_of_a_script_agree(local, name):
    assert "same" in flows.check(local, pig_scripts.install(local, name))


def test_a_group_and_its_foreach_are_one_aggregation(local):
    sql = as_sql(
        local,
        """G = GROUP A BY k;
        many = FILTER G BY COUNT(A) > 1;
        sums = FOREACH many { big = FILTER A BY n > 1; d = DISTINCT A.n;
            GENERATE group, SUM(big.n) AS total, COUNT(d) AS kinds; };
        DUMP sums;""",
    )
    assert sql.count("GROUP BY") == 1
    assert "HAVING" in sql and "FILTER (WHERE" in sql and "count(DISTINCT" in sql
    assert "json" not in sql and "OVER" not in sql


def test_the_first_of_each_group_is_a_window(local):
    sql = as_sql(
        local,
        """best = FOREACH (GROUP A BY k) { s = ORDER A BY n DESC; l = LIMIT s 1; GENERATE l; };
        flat = FOREACH best GENERATE FLATTEN(l);
        DUMP flat;""",
    )
    assert "row_number() OVER (PARTITION BY" in sql and "json" not in sql


def test_an_untyped_field_that_is_only_summed_is_a_number(local):
    sql = as_sql(
        local, "B = LOAD 'b' AS (k, v); C = FOREACH (GROUP B BY k) GENERATE SUM(B.v); DUMP C;"
    )
    assert "v double precision" in sql


def test_parameters_come_before_defaults_and_after_declarations(local):
    name = script(
        local,
        """%default LEAST 9
        %declare KEY 'x'
        %declare TODAY `date`
        B = FILTER A BY n >= $LEAST AND k == '${KEY}';
        C = FOREACH B GENERATE n, '$TODAY \\$KEY';
        DUMP C;""",
    )
    given = ["--param", "LEAST=2", "--param", "KEY=y"]
    assert flows.rows(local, name, *given, "--param", "TODAY=now") == [("3", "now $KEY")]
    assert "comes from a shell command" in flows.refusal(local, "run", name, *given)


def test_a_limit_may_be_a_scalar(local):
    name = script(
        local,
        """c = FOREACH (GROUP A ALL) GENERATE COUNT(A) AS n;
        B = LIMIT (ORDER A BY n DESC) c.n - 1;
        DUMP B;""",
    )
    assert flows.rows(local, name) == [("x", "3"), ("y", "2")]


def test_rows_without_a_schema_are_dumped_field_by_field(local):
    name = script(local, "U = LOAD 'a.tsv'; B = FILTER U BY $1 > 2; DUMP B;", data="x\t3\ta,b\t\n")
    assert flows.rows(local, name) == [("x", "3", "a,b", "")]


def test_a_quotient_of_floats_is_a_float(local):
    name = script(local, "B = FOREACH A GENERATE (float)n / 3; DUMP B;", data="x\t1\n")
    assert flows.rows(local, name) == [("0.33333334",)]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("DUMP A; SET job.name 'late';", "are left out"),
        ("B = ORDER A BY n PARALLEL 2; C = LIMIT B 1; DUMP C;", "are left out"),
        ("B = FOREACH A GENERATE REGEX_EXTRACT(k, '(.*?) (.*)', 2); DUMP B;", "lazy only in part"),
        ("B = A;", "no STORE and no DUMP"),
    ],
)
def test_notes(local, text, note):
    assert note in flows.flow(local, "convert", script(local, text), "--to", "postgres").stderr


def test_store_needs_rmf_to_replace(local):
    flows.run_text(local, script(local, "STORE A INTO 'out';"))
    assert "out" in flows.refusal(local, "run", "s.pig")
    flows.run_text(local, script(local, "rmf out;\nSTORE A INTO 'out';", data="z\t9\n"))
    assert flows.stored(local, "out") == ["z\t9"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("B = FILTER A BY kk == 'x';", "s.pig:2:17: there is no field kk"),
        ("B = FILTER A BY n = 1;", "s.pig:2:19: Pig compares with =="),
        ("B = FILTER Z BY n > 1;", "s.pig:2:12: there is no alias Z"),
        ("B = FILTER A BY k > 1;", "chararray and int do not go together"),
        ("B = FILTER A BY n > $MOST;", "s.pig:2:21: the parameter MOST has no value"),
        ("B = FILTER A BY k MATCHES '(';", "not a valid regular expression"),
        ("B = FOREACH A GENERATE $2;", "there is no field $2"),
        ("B = FOREACH A GENERATE SUM(n);", "GROUP the rows first"),
        ("B = FOREACH A GENERATE k + k;", "join text with CONCAT"),
        ("B = FOREACH A GENERATE 3000000000;", "write L after it"),
        ("B = A; C = JOIN A BY k, B BY k; D = FOREACH C GENERATE n;", "write A::n or B::n"),
        ("B = JOIN A BY k, A BY k;", "A is here twice"),
        ("B = FILTER A BY n > 1\nDUMP B;", "s.pig:3:1: expected ';', not 'DUMP'"),
        ("B = FILTER A BY k == 'x;", "no closing quote"),
        ("B = FILTER A BY " + "(" * 5000, "nested too deeply"),
        ("DEFINE m(a) RETURNS b { $b = m($a); }; B = m(A);", "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_an_error_has_its_place_and_cause(local, text, message):
    assert message in flows.refusal(local, "convert", script(local, text), "--to", "pig")


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("REGISTER u.jar;\nB = FOREACH A GENERATE com.x.Tidy(k);", "3:24: the function com.x.Tidy"),
        ("B = LOAD 'b' USING AvroStorage();", "2:20: the storage function AvroStorage"),
        ("B = LOAD 'b' USING PigStorage(',', '-tagFile');", "-tagFile"),
        ("B = CUBE A BY CUBE(k, n);", "2:1: CUBE"),
        ("B = FILTER A BY k MATCHES 'a*+';", "the regular expression"),
        ("SET pig.datetime.default.tz 'Asia/Tokyo';\nB = A;", "pig.datetime.default.tz"),
        ("IMPORT 'more.pig';\nB = tidy(A);", "2:1: IMPORT"),
    ],
)
def test_a_black_box_is_kept_for_pig_and_refused_elsewhere(local, text, what):
    name = script(local, f"{text}\nC = LIMIT B 1;\nDUMP C;\n")
    kept = flows.flow(local, "convert", name, "--to", "pig").stdout
    assert kept == (local.dir / name).read_text()
    assert what in flows.refusal(local, "convert", name, "--to", "postgres")


def test_the_dictionary_opens_a_black_box(local):
    rules = {"com.x.Twice(text)": "$1 || $1", "bag com.x.Span(whole)": "max($1) - min($1)"}
    local.write("rules.json", json.dumps({"version": 1, "pig": {"read": rules}}))
    name = script(
        local,
        """DEFINE Span com.x.Span();
        B = FOREACH (GROUP A BY k) GENERATE com.x.Twice(group), Span(A.n);
        DUMP B;""",
    )
    rows = flows.rows(local, name, "--dictionary", "rules.json")
    assert sorted(rows) == [("xx", "2"), ("yy", "0")]
