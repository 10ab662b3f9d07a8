"""Sources that run a program: formats, schedules, cursors and deletes."""

import json
import time

import pytest
from harness import kill, wait_for
from kit import from_source, numbers, script

RUN = "run: exec python3 module.py"
RECORDS = [{"id": 1, "tags": ["a b", "é"]}, {"id": 2, "tags": []}]


@pytest.mark.parametrize(
    "text",
    [
        "".join(json.dumps(record) + "\n" for record in RECORDS),
        "\ufeff" + "\r\n\r\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
        "".join(json.dumps(record, indent=2) for record in RECORDS),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent="\t").replace("\n", "\r\n"),
    ],
    ids=["lines", "windows", "pretty", "array", "pretty array"],
)
def test_json_in_any_layout_gives_a_record_a_line(local, text):
    local.write("data", text.encode())
    from_source(local, "run: cat data, format: json, key: id")
    local.run()
    assert local.records("out.txt") == RECORDS and local.keys("feed") == ["1", "2"]


def test_a_broken_json_line_is_a_dead_letter_with_its_line(local):
    local.write("data", '{"a":1}\n{"a":\n{"a":3}\n[INFO] done\n{"a":5}\n')
    from_source(local, "run: cat data, format: json")
    local.run(expect=4)
    assert local.lines("out.txt") == ['{"a":1}', '{"a":3}', '{"a":5}']
    first, second = local.dead("feed")
    assert first["record"] == '{"a":' and "line 2" in first["reason"]
    assert second["record"] == "[INFO] done" and "line 4" in second["reason"]


def test_a_run_that_fails_keeps_its_complete_records_and_is_tried_again(project):
    from_source(project, "run: 'printf \"whole\\nhalf\"; exit 3', retries: 2")
    did = project.run(expect=1)["feed"]
    assert did["failed"] and did["error"] == "the module exited with status 3"
    assert project.lines("out.txt") == ["whole"] * 3


def test_a_source_is_failing_until_a_run_succeeds(local):
    from_source(local, "run: cat data, every: 1h")
    local.start()
    local.wait_stage("feed", state="failing")
    local.write("made", "1\n").rename(local.dir / "data")
    local.wait_stage("feed", state="idle", out=1)


def test_a_run_has_a_timeout(local):
    from_source(local, "run: 'echo 1; sleep 1000', timeout: 1s, retries: 0")
    assert "timed out" in local.run(expect=1)["feed"]["error"]
    assert local.lines("out.txt") == ["1"]


def test_runs_follow_the_schedule_and_never_overlap(project):
    from_source(project, "run: 'mkdir busy && sleep 0.1 && rmdir busy && echo 1', every: 10ms")
    project.start()
    project.wait_lines("out.txt", 5)
    assert project.stage("feed")["restarts"] == 0


@pytest.mark.parametrize("schedule", ["every: 1h", "cron: '0 0 1 1 *'"])
def test_a_restart_does_not_poll_early_but_poll_and_run_do(project, schedule):
    from_source(project, f"run: echo 1, {schedule}")
    project.run()
    project.start()
    assert project.wait_stage("feed", state="idle")["out"] == 1
    project.etl("poll", "feed")
    project.wait_stage("feed", state="idle", out=2)
    project.stop()
    assert project.run("--no-poll")["feed"]["out"] == 0
    assert project.run()["feed"]["out"] == 1


def test_missed_runs_are_made_up_once(local):
    from_source(local, "run: date +%s.%N, every: 500ms")
    local.run()
    wait_for(lambda: time.time() > local.records("out.txt")[0] + 2)
    started = time.time()
    local.start()
    local.wait_lines("out.txt", 4)
    assert local.records("out.txt")[3] >= started + 0.99


@pytest.mark.early
def test_cron_waits_for_its_time_in_its_zone(local):
    """Kathmandu is 5:45 ahead, so this minute there is no minute of UTC's next quarter hour."""
    due = (int(time.time()) + 5) // 60 * 60 + 60
    there = time.gmtime(due + 5 * 3600 + 45 * 60)
    schedule = f"cron: '{there.tm_min} {there.tm_hour} * * *', timezone: Asia/Kathmandu"
    from_source(local, f"run: date +%s, {schedule}")
    local.start()
    assert int(local.wait_lines("out.txt", 1)[0]) >= due


def test_without_a_schedule_there_is_one_run_for_each_start(project):
    from_source(project, "run: echo 1")
    project.start()
    kill(project.wait_stage("feed", state="idle", out=1, last_error=None)["pid"])
    assert project.wait_stage("feed", state="idle", restarts=1)["out"] == 1
    project.stop()
    project.start()
    project.wait_stage("feed", out=2)


def test_an_endless_source_publishes_as_it_goes_and_keeps_its_last_words(project):
    script(
        project,
        """
        signal.signal(signal.SIGTERM, lambda *_: (put("2\\n3\\n4\\nhalf"), sys.exit()))
        put("1\\n")
        time.sleep(1000)
        """,
    )
    from_source(project, RUN)
    project.start()
    project.wait_lines("out.txt", 1)
    project.stop()
    assert project.tail("feed") == numbers(4)


def test_on_stop_finish_lets_the_run_end(local):
    script(local, 'put("1\\n"); await_file("go"); put("2\\n")')
    from_source(local, f"{RUN}, on_stop: finish, stop_timeout: 0")
    local.start()
    local.wait_lines("out.txt", 1)
    stop = local.spawn("stop")
    local.wait_stage("store", state="stopped")
    local.write("go", "")
    assert stop.wait() == 0
    assert local.tail("feed") == ["1", "2"]


SINCE_CURSOR = """
note("cursors", os.environ.get("ETL_CURSOR"))
for n, row in enumerate(json.load(open("rows.json"))):
    if row["at"] > int(os.environ.get("ETL_CURSOR", 0)):
        put(json.dumps(row) + "\\n")
        if row.get("then") and once("happened"):
            exec(row["then"])
"""


def with_rows(project, rows, options=""):
    script(project, SINCE_CURSOR)
    project.write("rows.json", json.dumps(rows))
    from_source(project, f"{RUN}, format: json, cursor: at, {options}")


def test_a_cursor_begins_at_cursor_start_and_compares_numbers_as_numbers(project):
    rows = [{"at": at} for at in (5, 9, 10, 2**63 + 1, 2**63 + 2)]
    with_rows(project, rows[:4], "cursor_start: 5")
    project.run()
    with_rows(project, rows, "cursor_start: 5")
    project.run()
    project.run()
    assert project.records("out.txt") == rows[1:]
    assert project.records("cursors") == [5, 2**63 + 1, 2**63 + 2]


def test_a_source_that_dies_among_records_of_one_value_loses_and_repeats_none(project):
    rows = [{"at": 1}, {"at": 2, "n": 1}, {"at": 2, "then": "os._exit(1)"}, {"at": 2}, {"at": 3}]
    with_rows(project, rows)
    project.run()
    assert project.records("out.txt") == rows
    assert project.lines("cursors") == ["None", "1"]


def test_a_stop_does_not_commit_an_open_value_even_if_the_source_exits_0(project):
    wait = "signal.signal(15, lambda *_: sys.exit(0)); note('waiting', ''); time.sleep(1000)"
    rows = [{"at": 1}, {"at": 2, "then": wait}, {"at": 2}]
    with_rows(project, rows)
    project.start()
    wait_for((project.dir / "waiting").exists)
    project.stop()
    project.run()
    assert project.records("out.txt") == rows


def test_a_cursor_that_falls_fails_the_run(local):
    with_rows(local, [{"at": 1}, {"at": 3}, {"at": 2}], "retries: 0")
    assert "fell from 3 to 2" in local.run(expect=1)["feed"]["error"]
    assert local.records("out.txt") == [{"at": 1}]


def listing(project, ids, options="", tail=""):
    project.write_lines("rows", [{"m": {"a": n, "b": "x"}, "v": 0} for n in ids])
    from_source(project, f"run: 'cat rows{tail}', key: [m.a, m.b], deletes: true, {options}")


def deleted(project):
    return [record for record in project.records("out.txt") if "_deleted" in record]


def test_deletes_tells_of_each_vanished_key_once(project):
    listing(project, range(9000))
    project.run()
    listing(project, [n for n in range(9001) if n not in (7, 8999)])
    project.run()
    project.run()
    assert deleted(project) == [{"m": {"a": n, "b": "x"}, "_deleted": True} for n in (7, 8999)]


def test_a_run_that_fails_or_loses_too_much_deletes_nothing(local):
    listing(local, range(10))
    local.run()
    listing(local, range(9), "retries: 0", tail="; false")
    local.run(expect=1)
    listing(local, [*range(4), *range(100, 200)], "retries: 0")
    assert "6 of 10 keys" in local.run(expect=1)["feed"]["error"]
    assert deleted(local) == []
    listing(local, [*range(4), *range(100, 200)], "max_deletes: 6")
    local.run()
    assert len(deleted(local)) == 6


def test_max_record_is_the_length_of_the_record_alone(project):
    project.write_lines("data", ['{"id":"12345678901"}', '{"id":"123456789012"}'])
    from_source(project, "run: cat data, key: id, max_record: 20")
    did = project.run(expect=4)["feed"]
    assert (did["out"], did["dead"]) == (1, 1)


def test_a_record_that_is_too_long_moves_the_cursor(local):
    with_rows(local, [{"at": 1}, {"at": 2, "pad": "x" * 1000}], "max_record: 100")
    local.run(expect=4)
    assert local.run()["feed"]["in"] == 0
