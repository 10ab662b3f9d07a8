"""The embedded engine frees old output, and never what a stage has yet to read."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from harness import ETLCTL, QUICK, wait_for
from kit import append, chain, numbers, sink_module, stream_module

DAY = 24 * 3600
EMPTY_SEGMENT = 16
STORE = "store: {from: feed, file: out.txt}"
LATE = "late: {from: feed, file: late.txt}"


def fan_out(project, *sinks, source=""):
    project.topology(
        QUICK,
        f"sources: {{feed: {{file: in.txt, {source}}}}}\n",
        f"sinks: {{{', '.join(sinks)}}}\n",
    )


def segments(project, stage="feed"):
    """The size of each, by its first offset."""
    sizes = {}
    for path in project.dir.glob(f".etl/*/stages/{stage}/topics/_out/*.log"):
        with contextlib.suppress(FileNotFoundError):
            sizes[int(path.stem)] = path.stat().st_size
    return sizes


def let_days_pass(project, days):
    for path in project.dir.glob(".etl/*/stages/*/topics/*/*.log"):
        then = path.stat().st_mtime - days * DAY
        os.utime(path, (then, then))


def open_deleted_files(project):
    names = []
    for pid in project.processes():
        for link in Path(f"/proc/{pid}/fd").glob("*"):
            with contextlib.suppress(OSError):
                names.append(os.readlink(link))
    return [name for name in names if name.endswith(".log (deleted)")]


def test_run_frees_what_is_older_than_a_week_but_no_dead_letter(local):
    stream_module(local, 'if record == "2": sys.exit(1)')
    chain(local, numbers(3), "retries: 0, retention: forever")
    local.run(expect=4)
    let_days_pass(local, 6)
    local.run()
    assert local.tail("feed") == numbers(3)

    let_days_pass(local, 2)
    local.run()
    assert segments(local) == {3: EMPTY_SEGMENT}
    assert local.tail("feed") == []
    assert local.tail("work") == ["1", "3"]
    assert [letter["record"] for letter in local.dead("work")] == ["2"]
    assert local.stage("work")["lag"] == 0

    append(local, "in.txt", "4\n")
    local.run()
    assert local.tail("feed") == ["4"]
    assert local.lines("out.txt") == ["1", "3", "4"]


def test_an_idle_topology_gives_the_space_back(local):
    local.write_lines("in.txt", numbers(3))
    fan_out(local, STORE, source="retention: 200ms")
    local.start()
    wait_for(lambda: segments(local) == {3: EMPTY_SEGMENT}, "the records to expire")
    assert open_deleted_files(local) == []
    assert local.lines("out.txt") == numbers(3)


def test_a_topic_that_is_never_idle_is_freed_under_its_readers(local):
    local.write("in.txt", "")
    fan_out(local, STORE, source="retention: 300ms, every: 10ms")
    local.start()
    written = []

    def trickle():
        written.append(str(len(written)))
        append(local, "in.txt", f"{written[-1]}\n")
        local.tail("feed")
        return len(written) > 20 and min(segments(local), default=0) > 20

    wait_for(trickle, "the first segments to go")
    assert local.wait_lines("out.txt", len(written)) == written
    assert [stage["restarts"] for stage in local.status()["stages"].values()] == [0, 0]


def test_records_wait_for_a_reader_that_is_down_or_has_never_run(local):
    local.write_lines("in.txt", numbers(3))
    fan_out(local, STORE)
    local.run()
    let_days_pass(local, 8)
    sink_module(local, 'if not os.path.exists("up"): sys.exit(75)')
    fan_out(local, STORE, "late: {from: feed, run: exec python3 module.py, retries: 0}")
    for _ in range(2):
        local.run(expect=1)
        assert local.tail("feed") == numbers(3)

    local.write("up", "")
    local.start()
    assert local.wait_lines("out.txt", 6) == numbers(3) * 2
    local.stop()
    local.run()
    assert segments(local) == {3: EMPTY_SEGMENT}


def test_a_reader_that_comes_back_to_a_gap_fails_and_skips_nothing(local):
    local.write_lines("in.txt", numbers(1))
    fan_out(local, STORE, LATE)
    local.run()
    fan_out(local, STORE)
    append(local, "in.txt", "2\n")
    local.run()
    let_days_pass(local, 8)
    append(local, "in.txt", "3\n")
    local.run()

    fan_out(local, STORE, LATE)
    error = local.run(expect=1)["late"]["error"]
    assert "no longer holds record 1: it expired" in error and "etlctl replay late" in error
    assert local.lines("late.txt") == ["1"]
    fan_out(local, STORE, LATE.replace("{", "{id: anew, "))
    local.run()
    assert local.lines("late.txt") == ["1", "3"]


def test_a_slow_tail_says_what_expired_and_goes_on(local):
    local.write("in.txt", "first\n")
    fan_out(local, STORE)
    local.run()
    with subprocess.Popen(
        [ETLCTL, "tail", "feed", "-f"],
        cwd=local.dir,
        env=local.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as tail:
        try:
            assert tail.stdout.readline() == "first\n"
            wait_for(lambda: " S " in Path(f"/proc/{tail.pid}/stat").read_text(), "tail to wait")
            tail.send_signal(signal.SIGSTOP)
            for text in ("missed\nmissed\n", "last\n"):
                let_days_pass(local, 8)
                append(local, "in.txt", text)
                local.run()
            tail.send_signal(signal.SIGCONT)
            assert "2 records expired" in tail.stdout.readline()
            assert tail.stdout.readline() == "last\n"
        finally:
            tail.kill()
