"""A full disk pauses the work, and costs no record."""

import os
import random
import sqlite3
import time
from base64 import b64encode
from contextlib import closing

from faulty import mount
from harness import QUICK, wait_for
from kit import append, chain, from_source, numbers, script, stream_module

MIB = 2**20
PAUSED = "is nearly full"


def wide(count):
    """Random, or a topic would compress them."""
    chance = random.Random(1)
    return [f"{number} {b64encode(chance.randbytes(744)).decode()}" for number in numbers(count)]


def occupy(project, size):
    """Another program's file on the disk."""
    path = project.dir / ".etl/other"
    path.touch()
    os.truncate(path, size)


def assert_nothing_blamed(project):
    stages = project.status()["stages"].values()
    assert {(stage["dead"], stage["dropped"]) for stage in stages} == {(0, 0)}


def test_a_source_pauses_while_the_rest_drains_and_resumes_by_itself(local):
    mount(local, ".etl", capacity=400 * MIB)
    occupy(local, 295 * MIB)
    records = wide(40_000)
    chain(local, records, "key_filter: new", command=None)
    local.start()
    local.wait_log(PAUSED)
    assert PAUSED in local.wait_stage("feed", state="failing")["last_error"]
    wait_for(lambda: 0 < local.stage("feed")["out"] == local.stage("store")["out"], "the drain")
    assert local.stage("feed")["out"] < len(records)

    occupy(local, 0)
    local.wait_stage("store", out=len(records))
    assert local.lines("out.txt") == records
    assert local.wait_stage("feed", state="idle")["restarts"] == 0
    assert "the disk has room again" in local.log()


def test_a_pause_does_not_time_a_source_out(local):
    mount(local, ".etl", capacity=400 * MIB)
    script(local, 'put("1\\n"); await_file("more"); put("2\\n"); await_file("end"); put("3\\n")')
    from_source(local, "run: exec python3 module.py, timeout: 4s")
    local.start()
    local.wait_lines("out.txt", 1)
    too_late = time.monotonic() + 4.5
    occupy(local, 350 * MIB)
    local.write("more", "")
    local.wait_log(PAUSED)
    local.write("end", "")
    wait_for(lambda: time.monotonic() > too_late)
    occupy(local, 0)
    assert local.wait_lines("out.txt", 3) == numbers(3)
    assert "timed out" not in local.log()


def test_run_ends_and_the_next_one_goes_on(local):
    mount(local, ".etl", capacity=400 * MIB)
    occupy(local, 295 * MIB)
    records = wide(40_000)
    local.write_lines("in.txt", records)
    from_source(local, "file: in.txt")
    stages = local.run(expect=1)
    assert PAUSED in stages["feed"]["error"]
    assert 0 < stages["store"]["out"] == stages["feed"]["out"] < len(records)
    local.run("--no-poll")

    occupy(local, 0)
    local.run()
    assert local.lines("out.txt") == records


def test_retention_lets_more_through_than_the_disk_holds(local):
    mount(local, ".etl", capacity=32 * MIB)
    records = wide(35_000)
    defaults = "defaults: {retention: 1ms, backoff: {min: 5ms, max: 100ms}}\n"
    chain(local, records, "pipe: cat", command=None, defaults=defaults)
    local.start()
    local.wait_stage("store", out=len(records))
    assert local.lines("out.txt") == records


def test_a_disk_that_fills_all_at_once_blames_nothing(local):
    full = local.dir / "full"
    mount(local, ".etl", full_while=full)
    records = wide(3000)
    stream_module(local, 'if int(record.split()[0]) == 1500 and once("filled"): note("full", "")')
    chain(local, records, "retries: 0")
    local.run(expect=1)
    assert full.exists()
    local.run(expect=1)
    local.supervisor = local.spawn("start")
    local.wait_log("No space left on device")
    wait_for(lambda: "No space left" in (local.stage("work")["last_error"] or ""), "the reason")

    full.unlink()
    local.wait_stage("store", out=len(records))
    assert local.lines("out.txt") == records
    assert_nothing_blamed(local)


def test_keys_of_format_1_stay_in_their_rows_until_there_is_room_to_move_them(local):
    def ask(sql, rows=((),)):
        [path] = local.dir.glob(".etl/*/stages/work/stage.db")
        with closing(sqlite3.connect(path)) as db, db:
            return [db.execute(sql, row).fetchone() for row in rows][0]

    chain(local, [], "key_filter: new", source="key: id", command=None)
    local.run()
    ask("INSERT INTO state VALUES(0, 2, ?, zeroblob(500))", ([b"%d" % n] for n in range(12_000)))
    mount(local, ".etl", capacity=24 * MIB)
    occupy(local, 9 * MIB)
    append(local, "in.txt", '{"id":1}\n{"id":"a"}\n')
    local.run()
    assert ask("PRAGMA user_version") == (1,)

    mount(local, ".etl", capacity=400 * MIB)
    append(local, "in.txt", '{"id":"b"}\n{"id":"a"}\n{"id":2}\n')
    local.run()
    assert ask("PRAGMA user_version") == (2,)
    assert local.lines("out.txt") == ['{"id":"a"}', '{"id":"b"}']


def test_a_file_sink_waits_for_room_on_its_own_disk(project):
    full = project.dir / "full"
    mount(project, "out", full_while=full)
    project.write_lines("in.txt", ["first"])
    project.topology(
        QUICK,
        """
        sources: {feed: {file: in.txt, every: 20ms}}
        sinks: {store: {from: feed, file: out/all.txt, on_error: dead_letter}}
        """,
    )
    project.start()
    project.wait_lines("out/all.txt", 1)
    full.touch()
    append(project, "in.txt", "".join(f"{record}\n" for record in wide(50)))
    project.wait_log("all.txt: No space left on device")

    full.unlink()
    project.wait_stage("store", out=51)
    assert project.lines("out/all.txt") == ["first", *wide(50)]
    assert_nothing_blamed(project)
