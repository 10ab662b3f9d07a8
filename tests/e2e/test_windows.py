"""The `sql` stage: when windows close, what is late, and what survives."""

import json
import random
import sqlite3
from collections import Counter
from datetime import datetime

import pytest
from harness import kill, wait_for
from kit import append

FIVE = "INTERVAL '5 seconds'"
COUNT = f"SELECT window_start AS w, count(*) AS n FROM TUMBLE(a, ts, {FIVE})"
PAIRS = (
    f"SELECT window_start AS w, count(*) AS n FROM TUMBLE(a, ts, {FIVE}) "
    f"JOIN TUMBLE(b, ts, {FIVE}) ON a.k = b.k"
)


def build(project, sql, inputs="a", source="", more=""):
    """A file NAME.jsonl for each input, and the stage `q`."""
    for name in inputs:
        (project.dir / f"{name}.jsonl").touch()
    sources = "".join(f"  {n}: {{file: {n}.jsonl, format: lines, {source}}}\n" for n in inputs)
    project.topology(
        f"kafka: {{partitions: 4}}\nsources:\n{sources}",
        f"processors:\n  q: {{from: [{', '.join(inputs)}], sql: {json.dumps(sql)}, {more}}}\n",
    )


def add(project, name, *records):
    """A number stands for a record with that time."""
    whole = ({"ts": r, "k": 1} if isinstance(r, int) else r for r in records)
    lines = (r if isinstance(r, str) else json.dumps(r) for r in whole)
    append(project, f"{name}.jsonl", "".join(f"{line}\n" for line in lines))


def rows(project, output="q"):
    return [json.loads(line) for line in project.tail(output)]


def millis(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def counts(project, output="q"):
    return sorted((millis(row["w"]), row["n"]) for row in rows(project, output))


def next_second():
    before = datetime.now().astimezone()
    now = wait_for(lambda: (now := datetime.now().astimezone()).second != before.second and now)
    return now.isoformat(timespec="seconds")


def stored_keys(project):
    """The first byte of each entry that the operator has in the stage's database."""
    path = project.dir / ".etl" / project.name / "stages/q/stage.db"
    with sqlite3.connect(f"file:{path}?mode=ro", uri=True) as db:
        return Counter(key[:1] for (key,) in db.execute("SELECT key FROM state WHERE space = 3"))


def test_a_run_keeps_open_windows_and_a_final_one_closes_them(project):
    build(project, COUNT)
    add(project, "a", 1000, 4999, 5000)
    stage = project.run()["q"]
    assert (stage["in"], stage["out"], stage["dropped"]) == (3, 1, 0)
    assert rows(project) == [{"w": "1970-01-01T00:00:00Z", "n": 2}]
    add(project, "a", 9999)
    project.run("--final")
    assert counts(project) == [(0, 2), (5000, 2)]
    assert stored_keys(project) == {b"s": 1}
    add(project, "a", 9999, 10000)
    project.run("--final", expect=4)
    assert counts(project) == [(0, 2), (5000, 2), (10000, 1)]
    assert [letter["record"] for letter in project.dead("q")] == ['{"ts": 9999, "k": 1}']


@pytest.mark.parametrize(
    ("options", "first", "dead", "dropped"),
    [
        ({}, 1, 2, 0),
        ({"lateness": "2s"}, 2, 1, 0),
        ({"lateness": "2001ms"}, 3, 0, 0),
        ({"late": "drop"}, 1, 0, 2),
    ],
)
def test_lateness(local, options, first, dead, dropped):
    build(local, {"query": COUNT, **options})
    add(local, "a", 1000, 6999, 2000, 7000, 3000)
    stage = local.run("--final", expect=4 if dead else 0)["q"]
    assert counts(local) == [(0, first), (5000, 2)]
    assert (stage["dead"], stage["dropped"]) == (dead, dropped)
    assert all("late" in letter["reason"] for letter in local.dead("q"))


def test_the_forms_of_a_time(local):
    build(local, COUNT.replace("ts", "at.when"))
    good = [-1, "1970-01-01T02:00:01+02:00", 2000.5, "3000", 4e3, "1970-01-01 00:00:04.9999"]
    bad = [None, "soon", True, {}, 10**18, ""]
    add(local, "a", *({"at": {"when": time}} for time in good + bad), {}, "no JSON")
    local.run("--final", expect=4)
    assert counts(local) == [(-5000, 1), (0, 5)]
    reasons = [letter["reason"] for letter in local.dead("q")]
    assert ["'at.when'" in reason for reason in reasons] == [True] * 7 + [False]
    assert "not JSON" in reasons[-1]


@pytest.mark.parametrize(("slide", "size"), [(2000, 10000), (4000, 6000), (7000, 3000)])
def test_sliding_windows_across_runs(local, slide, size):
    lengths = f"INTERVAL '{slide} ms', INTERVAL '{size} ms'"
    sql = f"SELECT window_start AS w, count(*) AS n FROM HOP(a, ts, {lengths})"
    build(local, {"query": sql, "lateness": "3s"})
    chance = random.Random(slide)
    times = [n * 40 + n // 500 * 60000 - chance.randrange(3000) for n in range(1500)]
    for part in range(0, 1500, 400):
        add(local, "a", *times[part : part + 400])
        local.run()
    local.run("--final")
    starts = range(-10 * slide, max(times) + 1, slide)
    expected = Counter(w for w in starts for time in times if w <= time < w + size)
    assert counts(local) == sorted(expected.items())


def test_a_record_counts_in_those_of_its_windows_that_are_open(local):
    build(local, COUNT.replace("TUMBLE", "HOP").replace(FIVE, f"{FIVE}, INTERVAL '10 seconds'"))
    add(local, "a", 6000, 10000, 7000)
    local.run("--final")
    assert counts(local) == [(0, 1), (5000, 3), (10000, 1)]


def test_the_slowest_input_holds_the_windows(project):
    build(project, PAIRS, "ab")
    add(project, "a", 1000, 6000, 11000, 2000)
    assert "open until b reaches 1970-01-01T00:00:05Z" in project.etl("run").stderr
    assert rows(project) == []
    add(project, "b", 1000, 7000)
    project.run()
    assert counts(project) == [(0, 2)]


def test_a_silent_input_stops_holding_them(project):
    build(project, {"query": PAIRS, "idle": "2s"}, "ab", "every: 50ms")
    add(project, "b", 1000)
    project.run()
    project.start()
    add(project, "a", 1000, 2000, 6000)
    assert wait_for(lambda: counts(project)) == [(0, 2)]
    project.wait_log("b is idle")
    add(project, "b", 7000)
    project.wait_stage("q", in_=5, dead=0)
    assert counts(project) == [(0, 2)]


def test_partitions_without_records_hold_nothing_after_a_source(kafka):
    build(kafka, {"query": COUNT, "idle": "never"}, source="every: 50ms, key: k")
    kafka.start()
    add(kafka, "a", 1000, 2000, 6000)
    assert wait_for(lambda: counts(kafka)) == [(0, 2)]


def test_a_run_allows_for_a_stage_that_mixes_partitions(kafka):
    """Such a stage gives one partition's whole backlog, and then the next one's."""
    kafka.write_lines("in.jsonl", ({"ts": n, "j": j} for n in (0, 5000) * 2 for j in range(20)))
    kafka.topology(f"""
        kafka: {{partitions: 4}}
        sources: {{feed: {{file: in.jsonl, partitions: 1}}}}
        processors:
          a: {{from: feed, filter: ts >= 0, key: j}}
          q: {{from: a, sql: "{COUNT}"}}
    """)
    kafka.run()
    assert counts(kafka) == [(0, 40)]


def test_processing_time_closes_windows_with_no_more_input(project):
    sql = (
        "SELECT window_start AS w, window_end AS e, count(*) AS n, max(proctime()) AS last "
        "FROM TUMBLE(a, proctime(), INTERVAL '200 ms')"
    )
    build(project, sql, source="every: 50ms")
    project.start()
    add(project, "a", {}, {}, {})
    wait_for(lambda: sum(n for _, n in counts(project)) == 3)
    for row in rows(project):
        assert millis(row["e"]) - millis(row["w"]) == 200
        assert millis(row["last"]) < millis(row["e"])


def test_queries_fail_apart_and_a_retry_doubles_nothing(local):
    queries = {"all": "SELECT n FROM a", "some": "SELECT 6 / n AS x FROM a"}
    build(local, {"queries": queries}, source="key: n")
    add(local, "a", {"n": 2}, {"n": 0}, {"n": 3})
    local.run(expect=4)
    [letter] = local.dead("q")
    assert (letter["record"], letter["key"], letter["queries"]) == ('{"n": 0}', "0", ["some"])
    assert letter["reason"] == "some: division by zero"
    build(local, {"queries": queries | {"some": "SELECT n AS x FROM a"}}, source="key: n")
    local.etl("dlq", "retry", "q")
    local.run()
    assert rows(local, "q.all") == [{"n": 2}, {"n": 0}, {"n": 3}]
    assert rows(local, "q.some") == [{"x": 3}, {"x": 2}, {"x": 0}]
    assert local.keys("q.some") == ["2", "3", "0"]


def test_a_retry_does_not_put_a_record_twice_into_windows_that_are_shared(local):
    build(local, {"queries": {"good": COUNT, "typo": COUNT.replace("ts", "tz")}})
    add(local, "a", 1000)
    local.run(expect=4)
    build(local, {"queries": {"good": COUNT, "typo": COUNT}})
    local.etl("dlq", "retry", "q")
    local.run("--final", expect=(0, 4))
    assert counts(local, "q.good") == counts(local, "q.typo") == [(0, 1)]
    assert "shares its windows with good" in local.dead("q")[0]["reason"]


def test_a_record_that_is_kept_by_one_of_two_times_cannot_be_retried(local):
    build(local, f"SELECT x.k FROM TUMBLE(a, ts, {FIVE}) x, TUMBLE(a, paid, {FIVE}) y")
    add(local, "a", {"ts": 1}, {"paid": 1})
    local.run(expect=4)
    assert [letter.get("broken") for letter in local.dead("q")] == [True, True]


def test_a_letter_outlasts_a_retry_without_its_query_or_input(local):
    queries = {"all": "SELECT n FROM a", "some": "SELECT 6 / n AS x FROM a"}
    build(local, {"queries": queries})
    add(local, "a", {"n": 0})
    local.run(expect=4)
    for name, reason in (("a", "has the queries"), ("b", "reads its input")):
        build(local, {"queries": {"all": f"SELECT n FROM {name}"}}, name)
        local.etl("dlq", "retry", "q")
        local.run(expect=(0, 4))
        [letter] = local.dead("q")
        assert reason in letter["reason"]
        assert letter["queries"] == ["some"]


def test_no_record_is_late_for_windows_of_processing_time_that_have_gaps(local):
    lengths = "INTERVAL '36000 days', INTERVAL '35000 days'"
    build(local, f"SELECT count(*) AS n FROM HOP(a, proctime(), {lengths})")
    for _ in range(2):
        add(local, "a", {})
        local.run("--final")
    assert rows(local) == [{"n": 1}] * 2


def test_on_error(local):
    build(local, "SELECT 6 / n AS x FROM a", more="on_error: drop")
    add(local, "a", {"n": 0}, {"n": 3})
    stage = local.run()["q"]
    assert (stage["out"], stage["dropped"], stage["dead"]) == (1, 1, 0)
    build(local, "SELECT 6 / n AS x FROM a", more="on_error: retry")
    assert "dead_letter or drop" in local.etl("validate", expect=2).stderr


def test_a_record_that_fails_in_a_window_is_left_out_of_it(project):
    window = f"FROM TUMBLE(a, ts, {FIVE})"
    queries = {
        "total": f"SELECT count(*) AS n, sum(60 / k) AS s {window}",
        "all": f"SELECT count(*) AS n {window}",
        "group": f"SELECT k, 1 / (count(*) - 1) AS x {window} GROUP BY k HAVING k = 0",
    }
    build(project, {"queries": queries})
    bad = {"ts": 2, "k": 0, "note": "kept whole"}
    add(project, "a", *[{"ts": 1, "k": 2}] * 9000, bad, *[{"ts": 3, "k": 3}] * 9000)
    project.run()
    project.run("--final", expect=4)
    assert rows(project, "q.total") == [{"n": 18000, "s": 9000 * 50}]
    assert rows(project, "q.all") == [{"n": 18001}]
    record, group = project.dead("q")
    assert (json.loads(record["record"]), record["from"]) == (bad, "a")
    assert record["reason"] == "total: division by zero, in the window from 1970-01-01T00:00:00Z"
    assert group["queries"] == ["group"]
    assert "cannot be retried" in project.etl("dlq", "retry", "q").stderr


def test_many_windows_wait_for_an_input_that_comes_later(local):
    build(local, PAIRS, "ab")
    add(local, "a", *range(0, 12000 * 5000, 5000))
    local.run()
    add(local, "b", *range(0, 12000 * 5000, 5000))
    local.run("--final")
    assert counts(local) == [(w, 1) for w in range(0, 12000 * 5000, 5000)]
    assert stored_keys(local) == {b"s": 1}


def test_a_result_larger_than_a_commit_is_emitted_once_under_kills(project):
    sql = (
        f"SELECT a.n AS x, b.n AS y, repeat('.', 900) AS pad "
        f"FROM TUMBLE(a, ts, {FIVE}), TUMBLE(b, ts, {FIVE})"
    )
    build(project, sql, "ab", more="backoff: {min: 5ms, max: 5ms}")
    for name in "ab":
        add(project, name, *({"ts": 0, "n": n} for n in range(200)))
    project.run()
    for name in "ab":
        add(project, name, 5000)
    project.start()
    pid = project.stage("q")["pid"]
    wait_for(lambda: stored_keys(project)[b"o"] or project.stage("q")["out"])
    kill(pid)
    stage = wait_for(lambda: (s := project.stage("q"))["out"] and s["pid"] not in (pid, None) and s)
    kill(stage["pid"])
    project.wait_stage("q", out=40000)
    project.stop()
    project.run()
    pairs = Counter((row["x"], row["y"]) for row in rows(project))
    assert len(pairs) == pairs.total() == 40000
    assert not stored_keys(project)[b"o"]


def test_a_changed_query_keeps_the_open_windows_if_they_are_the_same(local):
    build(local, COUNT)
    add(local, "a", {"ts": 1, "price": 7})
    local.run()
    build(local, COUNT.replace("count(*)", "sum(price)"))
    add(local, "a", {"ts": 2, "price": 1}, {"ts": 5000, "price": 2})
    local.run()
    assert counts(local) == [(0, 8)]
    build(local, COUNT.replace("5 seconds", "1 minute"))
    assert "open windows are dropped" in local.etl("run").stderr
    assert stored_keys(local) == {b"s": 1}
    local.etl("replay", "q")
    local.run("--final")
    assert counts(local) == [(0, 3), (0, 8)]


def test_a_replay_gives_whole_windows_again_and_no_record_twice(local):
    build(local, COUNT)
    add(local, "a", 1000, 6000)
    local.run()
    since = next_second()
    add(local, "a", 7000, 11000, 16000)
    local.run()
    local.etl("replay", "q", "--since", since)
    local.run("--final")
    assert counts(local) == [(0, 1), (5000, 2), (10000, 1), (10000, 1), (15000, 1)]


def test_a_replay_leaves_out_what_the_partition_that_was_ahead_had_begun(kafka):
    kafka.topology(
        "kafka: {partitions: 4}\n"
        "sources:\n"
        "  raw: {file: a.jsonl, format: lines, key: p}\n"
        "  b: {file: b.jsonl, format: lines}\n"
        "processors:\n"
        "  a: {from: raw, filter: k = 1}\n"
        f"  q: {{from: [a, b], sql: {json.dumps(PAIRS)}}}\n"
    )

    def feed(ahead, behind):
        add(kafka, "a", *({"ts": ts, "k": 1, "p": 0} for ts in ahead))
        add(kafka, "a", *({"ts": ts, "k": 1, "p": 1} for ts in behind))

    add(kafka, "b")
    feed([11000], [1000])
    kafka.run()
    since = next_second()
    feed([12000, 21000], [2000, 22000])
    add(kafka, "b", 1000, 10000, 20000)
    kafka.run("--final")
    kafka.etl("replay", "q", "--since", since)
    kafka.run("--final")
    assert counts(kafka) == [(0, 2), (10000, 2), (20000, 2), (20000, 2)]


def test_open_windows_migrate_to_kafka(local, kafka):
    build(local, PAIRS, "ab")
    add(local, "a", 1000, 2000)
    local.run()
    local.etl("migrate", "--brokers", kafka.env["ETL_BROKERS"])
    add(local, "b", 3000)
    local.run("--final")
    assert counts(local) == [(0, 2)]


MISTAKES = [
    ("SELECT count(*) FROM a", "an aggregate needs a window"),
    ("SELECT a.k FROM a JOIN b ON a.k = b.k", "a join needs a window"),
    ("SELECT k FROM a ORDER BY k", "ORDER BY needs a window"),
    ("SELECT k FROM a WHERE k IN (SELECT k FROM b)", "a subquery on an input needs a window"),
    ("SELECT 1 AS x", "reads nothing"),
    ("SELECT k FROM c", "no table"),
    (f"SELECT a.k FROM TUMBLE(a, ts, {FIVE}), b", "all need it"),
    (f"SELECT a.k FROM TUMBLE(a, ts, {FIVE}), TUMBLE(b, ts, INTERVAL '1s')", "the same window"),
    (f"SELECT a.k FROM TUMBLE(a, ts, {FIVE}), TUMBLE(b, proctime(), {FIVE})", "or for none"),
    ("SELECT k FROM TUMBLE(a, ts, INTERVAL '1 month')", "in days"),
    ("SELECT k FROM TUMBLE(a, ts, INTERVAL '0s')", "whole milliseconds"),
    ("SELECT k FROM TUMBLE(a, ts, 5)", "length of time"),
    (f"SELECT k FROM TUMBLE(a, 'ts', {FIVE})", "without quotes"),
    (f"SELECT k FROM HOP(a, ts, {FIVE})", "slide, size"),
    ("SELECT k FROM HOP(a, ts, INTERVAL '1ms', INTERVAL '1h')", "10000 windows"),
]


def test_validate_reports_each_query_that_cannot_run_on_streams(local):
    local.topology(
        "sources: {a: {file: a}, b: {file: b}}\n"
        "processors:\n  q:\n    from: [a, b]\n    sql:\n      queries:\n"
        + "".join(f"        q{n}: {sql}\n" for n, (sql, _) in enumerate(MISTAKES))
    )
    lines = local.etl("validate", expect=2).stderr.splitlines()
    for n, (_, message) in enumerate(MISTAKES):
        [line] = [line for line in lines if line.startswith(f"topology.yaml:{n + 8}:")]
        assert message in line
