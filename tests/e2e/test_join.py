"""The built-in processor `join`."""

import json
import random
import time
from collections import defaultdict
from itertools import zip_longest

from harness import QUICK, brokers, kill, wait_for
from kit import append


def join(p, options, names="ab", source="key: k", top=""):
    """A file source for each name, and the stage `j`."""
    for name in names:
        (p.dir / f"{name}.jsonl").touch()
    feeds = "".join(f"  {n}: {{file: {n}.jsonl, every: 50ms, {source}}}\n" for n in names)
    stage = f"processors:\n  j: {{from: [{', '.join(names)}], {options}}}\n"
    p.topology(QUICK, top, f"sources:\n{feeds}", stage)


def add(p, name, records):
    append(p, f"{name}.jsonl", "".join(f"{json.dumps(record)}\n" for record in records))


def rows(p, output="j"):
    return [json.loads(line) for line in p.tail(output)]


def by_key(found):
    grouped = defaultdict(list)
    for row in found:
        grouped[next(iter(row.values()))["k"]].append(row)
    return grouped


def check_pairs(p, inputs):
    """Every record is in one row, with those that came as often after their key's first."""
    sides = {name: by_key({name: r} for r in records) for name, records in inputs.items()}
    whole, partial = [], []
    for key in {key for side in sides.values() for key in side}:
        for parts in zip_longest(*(side[key] for side in sides.values()), fillvalue={}):
            row = {name: record for part in parts for name, record in part.items()}
            (whole if all(parts) else partial).append(row)
    assert whole
    assert partial
    assert by_key(rows(p)) == by_key(whole)
    assert by_key(rows(p, "j.unmatched")) == by_key(partial)


def made_up(count, seed, keys):
    chance = random.Random(seed)
    return [{"k": chance.choice([0, chance.randrange(keys)]), "n": n} for n in range(count)]


def wait_until(moment):
    wait_for(lambda: time.time() > moment, "time to pass")


def test_every_record_is_in_one_row_under_kills(project):
    join(project, "join: 1h", "abc", top="kafka: {partitions: 4}\n")
    inputs = {name: made_up(6000, name, 1500) for name in "abc"}
    project.start()
    for part in range(3):
        before = project.stage("j")["in"]
        for name, records in inputs.items():
            add(project, name, records[part * 2000 : (part + 1) * 2000])
        if part < 2:
            busy = wait_for(lambda n=before: (s := project.stage("j"))["in"] > n and s["pid"])
            kill(busy)
    project.wait_stage("j", in_=18000, dropped=0)
    project.stop()
    project.run("--final")
    check_pairs(project, inputs)
    assert project.etl("state", "count", "j").stdout == "0\n"


def test_what_waits_is_migrated_with_its_key(local):
    join(local, "join: 1h", top="kafka: {partitions: 4}\n")
    inputs = {name: made_up(60, name, 20) for name in "ab"}
    add(local, "a", inputs["a"])
    local.run()
    local.etl("migrate", "--brokers", brokers())
    add(local, "b", inputs["b"])
    local.run("--final")
    check_pairs(local, inputs)


def test_records_expire_while_the_inputs_are_idle(project):
    join(project, "join: {within: 100ms}", top="kafka: {partitions: 4}\n")
    add(project, "a", [{"k": k} for k in range(5000)])
    project.start()
    project.wait_stage("j", out=5000)
    assert sorted(row["a"]["k"] for row in rows(project, "j.unmatched")) == list(range(5000))


def test_a_backlog_is_judged_by_when_it_was_stored(local):
    """The join reads all of it long after. Key 0 has more stale records than one step takes."""
    local.topology("""
        sources:
          feed: {file: in.jsonl, key: k}
        processors:
          r: {from: feed, route: {a: n IS NOT NULL}}
          j: {from: [r.a, r.rest], join: 1s}
        """)
    local.etl("pause", "j")
    stale = [{"k": 0, "n": n, "pad": "x" * 200} for n in range(4000)]
    fresh = {"k": 0, "n": -1}
    for records in ([*stale, {"k": 1, "n": 0}], [fresh, {"k": 0}, {"k": 1}]):
        add(local, "in", records)
        local.run()
        wait_until(time.time() + 1)
    local.etl("resume", "j")
    local.run()
    assert rows(local) == [{"r.a": fresh, "r.rest": {"k": 0}}]
    assert by_key(rows(local, "j.unmatched")) == {
        0: [{"r.a": record} for record in stale],
        1: [{"r.a": {"k": 1, "n": 0}}, {"r.rest": {"k": 1}}],
    }


def test_state_and_replay(local):
    join(local, "join: forever")
    add(local, "a", [{"k": 1, "n": 1}, {"k": 1, "n": 2}, {"k": 2, "n": 1}, {"k": 2, "n": 2}])
    local.run()
    assert json.loads(local.etl("state", "get", "j", "1").stdout)["a"]["waiting"] == 2
    since = int(time.time()) + 1
    wait_until(since)
    add(local, "a", [{"k": 1, "n": 3}, {"k": 1, "n": 4}, {"k": 3}])
    local.run()
    local.etl("replay", "j", "--since", time.strftime("%FT%TZ", time.gmtime(since)))
    local.etl("state", "forget", "j", "2")
    add(local, "b", [{"k": 1}, {"k": 2}])
    local.run("--final")
    assert rows(local) == [{"a": {"k": 1, "n": 1}, "b": {"k": 1}}]
    assert by_key(rows(local, "j.unmatched")) == {
        1: [{"a": {"k": 1, "n": n}} for n in (2, 3, 4)],
        2: [{"b": {"k": 2}}],
        3: [{"a": {"k": 3}}],
    }
    add(local, "a", [{"k": 5}, {"k": 5}])
    local.run()
    assert local.etl("state", "forget", "j", "--yes").stdout == "j forgot 1 key\n"


def test_by_and_a_dead_letter_that_is_tried_again(local):
    join(local, "join: {within: 1h, by: k}", source="")
    add(local, "a", [{"k": 7}, {"k": 8}])
    add(local, "b", [{"of": {"id": "7"}}])
    local.run(expect=4)
    assert "key field 'k' is missing" in local.dead("j")[0]["reason"]
    join(local, "join: {within: 1h, by: {a: k, b: of.id}}, key: b.of", source="")
    local.etl("dlq", "retry", "j")
    local.run("--final")
    assert local.tail("j") == ['{"a":{"k": 7},"b":{"of": {"id": "7"}}}']
    assert (local.keys("j"), local.keys("j.unmatched")) == (['{"id":"7"}'], ["8"])


def test_text_is_a_string_and_a_renamed_input_keeps_its_records(local):
    def write(name):
        local.topology(f"""
            sources:
              feed: {{file: in.jsonl, key: k}}
            processors:
              {name}: {{id: words, from: feed, run: sed -u 's/.*/say "hi"/', protocol: line}}
              j: {{from: [{name}, b], join: 1h}}
              b: {{from: feed.dead, key_filter: {{by: stage}}}}
            """)

    write("words")
    local.write_lines("in.jsonl", [{"k": "feed"}])
    local.run()
    write("renamed")
    append(local, "in.jsonl", "{}\n")
    local.run(expect=4)
    [row] = rows(local)
    assert (row["renamed"], row["b"]["record"]) == ('say "hi"', "{}")


def test_try_with_tagged_records(local):
    join(local, "join: 1ms")
    lines = '{"b": {"k": 1}}\n{"a": {"k": 2}}\n{"a": {"k": 1}}\n'
    tried = local.etl("try", "j", "--tagged", stdin=lines).stdout.splitlines()
    assert sorted(tried) == ['{"a":{"k": 1},"b":{"k": 1}}', '{"a":{"k": 2}}']
    wrong = local.etl("try", "j", "--tagged", stdin='{"c": 1}\n', expect=1).stderr
    assert "line 1: 'j' does not read 'c'; it reads a, b" in wrong


def test_mistakes(local):
    local.topology("""
        sources:
          a: {run: "true", key: k}
          b: {run: "true"}
        processors:
          one: {from: a, join: 1h}
          keyless: {from: [a, b], join: 1h}
          endless: {from: [a, b], join: {by: k}}
          astray: {from: [a, b], join: {within: 1h, by: {a: k, c: k}}}
          uneven: {from: [a, b], join: {within: 1h, by: {a: k, b: [k, l]}}}
          stuck: {from: [a, b], join: {within: 1h, by: k}, on_error: retry}
        """)
    said = local.etl("validate", expect=2).stderr
    for problem in (
        ":6:15: a join needs two inputs",
        ":7:23: the records of 'b' have no key",
        ":8:33: a join must know how long",
        ":9:49: 'by' has no field for 'b'",
        ":9:56: the stage does not read 'c'",
        ":10:59: keys of 1 and of 2 fields never match",
        "'on_error' of this kind of stage is dead_letter or drop",
    ):
        assert problem in said
