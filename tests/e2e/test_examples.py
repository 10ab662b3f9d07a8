"""Runs every folder of examples/, in a copy. check_NAME looks at the result of examples/NAME."""

import json
import shutil
import time

import pytest
from harness import ROOT, wait_for

EXAMPLES = sorted(path.name for path in (ROOT / "examples").iterdir() if path.is_dir())


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(local, name):
    check = globals().get(f"check_{name.replace('-', '_')}")
    assert check, f"examples/{name} has no check in this file"
    assert f"({name}/topology.yaml)" in (ROOT / "examples/README.md").read_text()
    leftovers = shutil.ignore_patterns(".etl", "out")
    shutil.copytree(ROOT / "examples" / name, local.dir, ignore=leftovers, dirs_exist_ok=True)
    local.etl("validate")
    check(local)


def edit(p, name, old, new):
    text = (p.dir / name).read_text()
    assert old in text
    p.write(name, text.replace(old, new).encode())


def check_pipe(p):
    p.run()
    assert p.lines("out/errors.txt") == ["disk is slow", "disk is gone"]


def check_after(p):
    p.run()
    p.run()
    p.write("inbox/tuesday.csv", "item,amount\ntea,2\n")
    p.run()
    assert p.lines("out/report.txt") == ["3 sales", "4 sales"]


def check_stream(p):
    p.run()
    assert p.lines("out/words.txt") == ["to", "be", "or", "not"]


def check_line(p):
    assert p.run()["even_squares"]["dropped"] == 3
    assert p.lines("out/squares.txt") == ["4", "16", "36"]


def check_json(p):
    p.run(expect=4)
    assert p.keys("domains") == ["example.org", "example.com"]
    assert [json.loads(line) for line in p.tail("domains")] == [{"user": "1"}, {"user": "3"}]
    assert [letter["reason"] for letter in p.dead("domains")] == ["the address has no domain"]


def check_singer(p):
    p.run()
    p.run()
    assert p.records("out/orders.jsonl") == [{"id": n} for n in (1, 2, 3, 4)]
    assert p.lines("out/orders.csv") == ["1", "2", "3", "4"]
    assert p.lines("out/customers.csv") == ["7", "7"]


def check_markers(p):
    p.run()
    assert p.lines("out/counts.txt") == ["2 lines", "3 lines"]


def check_named_outputs(p):
    p.run()
    assert [order["id"] for order in p.records("out/usual.jsonl")] == [1, 3]
    assert [order["id"] for order in p.records("out/review.jsonl")] == [2]


def check_state(p):
    p.run()
    p.run()
    assert [row["balance"] for row in p.records("out/balances.jsonl")] == [10, 5, 7, 17, 10, 14]


def check_workers(p):
    p.run()
    rows = [line.split() for line in p.lines("out/done.txt")]
    assert [int(row[0]) for row in rows] == list(range(1, 21))
    assert len({row[-1] for row in rows}) == 4


def check_unordered(p):
    p.run()
    assert p.lines("out/done.txt") == ["waited 0 s"] * 3 + ["waited 1 s"]


def check_batch(p):
    p.run()
    assert p.lines("out/sizes.txt") == ["100", "100", "50"]


def check_rate(p):
    began = time.monotonic()
    p.run()
    assert time.monotonic() - began > 0.9
    assert p.lines("out/calls.txt") == [f"called for {n}" for n in range(1, 12)]


def check_idle_stop(p):
    p.start()
    wait_for(lambda: len(set(p.lines("out/processes.txt"))) > 1, "a second process")
    assert p.stage("heavy")["restarts"] == 0


def check_retries(p):
    work = p.run()["work"]
    assert work["dropped"] == 1
    assert work["restarts"] >= 2
    assert p.lines("out/done.txt") == ["did first", "did last"]


def check_dead_letters(p):
    p.run(expect=4)
    assert p.lines("out/results.txt") == ["0.25", "0.5"]
    [letter] = p.records("out/failures.jsonl")
    assert letter["record"] == "0"
    assert "ZeroDivisionError" in letter["stderr"]


def check_files(p):
    p.run()
    p.write_lines("inbox/c.jsonl", [{"id": 5}])
    p.run()
    assert p.records("out/all.jsonl") == [{"id": n} for n in range(1, 6)]


def check_cron(p):
    p.start()
    p.wait_stage("report", state="idle")
    p.etl("poll", "report")
    assert p.wait_lines("out/reports.txt", 1)[0].startswith("report of 2")


def check_cursor(p):
    p.run()
    p.run()
    assert p.records("out/events.jsonl") == [{"id": n} for n in range(101, 107)]


def check_deletes(p):
    p.run()
    edit(p, "catalog.jsonl", '{"id": 2, "item": "nut"}\n', "")
    p.run()
    assert p.records("out/changes.jsonl")[3:] == [{"id": 2, "_deleted": True}]


def check_on_stop(p):
    p.start()
    wait_for(lambda: p.tail("export"), "the run to begin")
    p.stop()
    assert p.tail("export") == ["begun", "finished"]


def check_endless(p):
    p.start()
    assert p.wait_lines("out/ticks.txt", 3)[:3] == ["tick 1", "tick 2", "tick 3"]
    assert p.stage("ticks")["state"] == "running"


def check_key_filter(p):
    p.run()
    edit(p, "prices.jsonl", '"price": 4', '"price": 5')
    p.run()
    assert [row["price"] for row in p.records("out/changes.jsonl")] == [3, 4, 5]


def check_split(p):
    p.run()
    assert p.keys("items") == ["bolt", "nut", "washer"]
    assert [item["count"] for item in p.records("out/items.jsonl")] == [10, 12, 3]


def check_filter(p):
    assert p.run()["wanted"]["dropped"] == 2
    assert [order["id"] for order in p.records("out/wanted.jsonl")] == [1, 4]


def check_route(p):
    p.run()
    assert p.lines("out/alarms.jsonl") == ['{"level": "error", "ms": 1200}']
    assert [event["ms"] for event in p.records("out/others.jsonl")] == [20]
    assert len(p.lines("out/slow.jsonl")) == 1


def check_join(p):
    p.etl("test")
    p.run()
    assert [row["payments"]["sum"] for row in p.records("out/paid.jsonl")] == [30]
    assert p.lines("out/unpaid.jsonl") == []
    p.run("--final")
    assert p.records("out/unpaid.jsonl") == [{"orders": {"id": 2, "item": "nut"}}]


def check_sql(p):
    p.run()
    assert [row["total"] for row in p.records("out/totals.jsonl")] == [12, 6.5]
    p.run("--final")
    assert [row["total"] for row in p.records("out/totals.jsonl")] == [12, 6.5, 7]


def check_fan_in_out(p):
    p.run()
    assert sorted(p.lines("out/names.txt")) == ["LIMA", "OSLO", "RIGA"]
    assert sorted(p.lines("out/letters.txt")) == ["L", "O", "R"]


def check_environment(p):
    p.env.pop("GREETING", None)
    p.run()
    p.env["GREETING"] = "Howdy"
    p.run()
    assert p.lines("out/greetings.txt") == [
        f"{word}, wide world, from greet" for word in ("Hello", "Howdy")
    ]


def check_tests(p):
    assert p.etl("test").stdout.endswith("3 passed, 0 failed\n")
    p.run()
    assert p.tail("check.alarms") == ['{"boiling":true}']
