"""The built-in processors `filter` and `route`, and the places of mistakes in SQL."""

import re

from kit import chain


def test_filter_passes_records_as_they_are(local):
    passing = ['{"id":1,   "a": {"N": 2.50}}', '{"a": {"N": 1}, "id": "\\u00e9"}']
    others = ['{"id": 2, "a": {"N": 100}}', '{"id": 3}', '{"id": 4, "a": {"N": 0}}']
    chain(local, passing + others, "filter: 10 / a.N > 1", "key: id", command=None)
    work = local.run(expect=4)["work"]
    assert (work["out"], work["dropped"], work["dead"]) == (2, 2, 1)
    assert local.lines("out.txt") == passing
    assert local.keys("work") == ["1", "é"]
    assert "division by zero" in local.dead("work")[0]["reason"]


def test_on_error_says_what_becomes_of_a_bad_record(local):
    records = ['{"n": 1}', '{"n": 0}', '{"n": 2}']
    chain(local, records, "filter: 2 / n > 0, on_error: stop", command=None)
    assert "division by zero" in local.etl("run", expect=1).stderr
    assert local.tail("work") == records[:1]
    path = local.dir / "topology.yaml"
    path.write_text(path.read_text().replace("on_error: stop", "on_error: drop"))
    assert local.run()["work"]["dropped"] == 1
    assert local.tail("work") == records[::2]


def test_the_first_condition_that_is_met_or_fails_decides(local):
    local.topology("""
        sources:
          feed: {file: in.txt}
        processors:
          r: {from: feed, route: {zebra: z, middle: 10 / n = 5, any: 10 / n > 0}}
        """)
    records = ['{"z": true, "n": 0}', '{"n": 2}', '{"n": 3}', '{"n": -1}', '{"n": 0}', "text"]
    local.write_lines("in.txt", records)
    local.run(expect=4)
    outputs = [local.tail(f"r.{name}") for name in ("zebra", "middle", "any", "rest")]
    assert outputs == [[record] for record in records[:4]]
    reasons = {letter["record"]: letter["reason"] for letter in local.dead("r")}
    assert re.match("the condition for 'middle' fails: .*division by zero", reasons['{"n": 0}'])
    assert "not JSON" in reasons["text"]
    assert "r.zebra, r.middle, r.any, r.rest" in local.etl("tail", "r", expect=2).stderr
    assert "it has r.zebra, r.middle" in local.etl("tail", "r.x", expect=2).stderr


def test_mistakes_in_a_route(local):
    local.topology("""
        sources:
          feed: {run: "true"}
        processors:
          r: {from: feed, route: {a: x, rest: x, dead: x, x > 1: b, c: }}
          s: {from: r, route: x > 1}
        """)
    said = local.etl("validate", expect=2).stderr
    for problem in (
        ":5:33: 'rest' gets what meets no condition",
        ":5:42: 'dead' is the output for dead letters",
        ":5:51: 'x > 1' cannot name an output",
        "'c' has no value; it must be an SQL condition",
        ":6:13: 'r' has only named outputs; choose among r.a, r.c, r.rest",
        ":6:23: 'route' must be a map",
    ):
        assert problem in said


STYLES = r"""name: styles
x-shared: &shared é > 1 AND wrong(a)
sources:
  feed: {run: "true"}
processors:
  r:
    from: feed
    route:
      plain: é = '€' AND
        wrong(a)
      single: 'a = ''it''''s'' AND wrong(a)'
      double: "\"\u00e9\" = 'a\tb'\n AND \
        wrong(a)"
      folded: > # a comment
        a = 1

          AND wrong(a)
      literal: |-
        a = 1 -- a comment
        AND wrong(a)
      alias: *shared
      variables: a = '${LONG}$$' AND b = ${UNSET:-1} AND wrong(a)
  s:
    from: feed
    sql:
      queries:
        q: >
          SELECT a
          FROM feed WHERE wrong(a)
"""


def test_a_mistake_in_sql_is_reported_where_it_is_written(local):
    local.env["LONG"] = "a value that is\nlonger than its name"
    lines = enumerate(STYLES.splitlines(), 1)
    places = [f"{n}:{line.index('wrong') + 1}" for n, line in lines if "wrong" in line]
    for text in (STYLES, "\ufeff" + STYLES.replace("\n", "\r\n")):
        local.write("topology.yaml", text.encode())
        said = local.etl("validate", expect=2).stderr
        assert re.findall(r"topology.yaml:(\d+:\d+): .*wrong", said) == places


def test_values_of_variables_stay_out_of_messages(local):
    chain(local, ['{"a": 1}'], 'filter: "a = ${VALUE}"', command=None)
    local.etl("status", expect=3)
    local.env["VALUE"] = "1 + Hunter2(3)"
    said = local.etl("validate", expect=2).stderr
    assert "in the value of ${VALUE}" in said
    assert "hunter" not in said.lower()
