"""The log's files, and `etlctl logs`."""

import contextlib
import json
import re
import shutil
import subprocess

from harness import ETLCTL, wait_for
from kit import append, from_source, script
from terminal import on_terminal

MIB = 1 << 20


def entries(project, *args):
    return [json.loads(line) for line in project.etl("logs", "--json", *args).stdout.splitlines()]


def texts(project, *args):
    return [entry["text"] for entry in entries(project, *args)]


@contextlib.contextmanager
def following(project, *args):
    """What it prints goes to followed.txt."""
    with open(project.dir / "followed.txt", "w") as out:
        follower = subprocess.Popen(
            [ETLCTL, *args], cwd=project.dir, env=project.env, stdout=out, stderr=out
        )
    try:
        yield follower
    finally:
        follower.kill()
        follower.wait()


def test_logs_selects_by_stage_level_count_and_time(local):
    local.write("a.sh", "#!/bin/sh\nprintf '%s\\n' 'DEBUG: a' 'WARN: b' c 'ERROR: d' >&2\n")
    local.topology("sources: {one: {run: ./a.sh}, two: {run: echo other >&2}}")
    assert local.etl("logs").stdout == ""
    local.run()
    whole = local.dir / ".etl" / local.name / "log"
    assert [line[20:] for line in local.etl("logs").stdout.splitlines()] == [
        line[20:] for line in whole.read_text().splitlines()
    ]
    assert texts(local, "one") == ["DEBUG: a", "WARN: b", "c", "ERROR: d"]
    assert texts(local, "--level", "warn") == ["WARN: b", "ERROR: d"]
    assert texts(local, "one", "-n2", "--level=info") == ["c", "ERROR: d"]
    (entry,) = entries(local, "two", "--since", "1h")
    assert entry.items() >= {"level": "info", "stage": "two", "text": "other"}.items()
    assert texts(local, "two", "--since", entry["time"]) == ["other"]
    assert texts(local, "--since", "2999-01-01T00:00:00Z") == texts(local, "-n0") == []
    assert "31" in on_terminal(local, "logs").screen.style_of("ERROR")
    from_source(local, "run: echo 1")
    assert texts(local, "two") == ["other"]


def test_a_stage_cannot_forge_a_line(local):
    forged = r"x\r2026-01-01T00:00:00Z ERROR [store] a\n9999999999999999 1 E b\netl-log 1 9\n"
    local.write("a.sh", f"#!/bin/sh\nprintf '{forged}' >&2\n")
    from_source(local, "run: ./a.sh")
    local.run()
    assert [(e["stage"], e["level"]) for e in entries(local)] == [("feed", "info")] * 3
    assert "\r" not in texts(local)[0]


def test_a_damaged_file_loses_only_the_damaged_lines(local):
    from_source(local, "run: echo said >&2")
    local.run()
    append(local, f".etl/{local.name}/logs/feed.log", "\0" * 5000 + "\n17 half a li")
    assert texts(local, "feed") == ["said"]
    local.run()
    assert texts(local, "feed") == ["said", "said"]
    local.write(f".etl/{local.name}/logs/feed.log", "etl-log 2 0\n")
    assert "newer etlctl" in local.etl("logs", expect=1).stderr


def test_a_chatty_stage_is_capped_and_pushes_out_no_other(local):
    script(
        local,
        """
        await_file("said")
        for n in range(3000):
            print(n, "x" * 6000, file=sys.stderr)
        """,
    )
    local.topology(
        """
        sources:
          quiet: {run: "echo 'ERROR: once' >&2"}
          chatty: {run: exec python3 module.py}
        """
    )
    run = local.spawn("run", "--quiet")
    local.wait_log("ERROR: once")
    local.write("said", "")
    assert run.wait() == 0
    state = local.dir / ".etl" / local.name
    assert all(b"once" not in (state / name).read_bytes() for name in ("log", "log.1"))
    assert sum(path.stat().st_size for path in state.glob("logs/*")) < 4.1 * MIB
    assert texts(local, "quiet") == texts(local, "--level", "error") == ["ERROR: once"]
    kept = [int(text.split()[0]) for text in texts(local, "chatty", "-n", "all")]
    assert len(kept) > 300 and kept == list(range(kept[0], 3000))


def test_only_a_log_with_lines_is_taken_for_an_older_versions(local):
    local.topology("sources: {a: {run: 'true'}}")
    local.run()
    state = local.dir / ".etl" / local.name
    shutil.rmtree(state / "logs", ignore_errors=True)
    (state / "log").write_text("")
    assert local.etl("logs").stderr == ""
    (state / "log").write_text("2026-01-31T12:00:00Z INFO  started\n")
    assert "an older etlctl" in local.etl("logs").stderr


def test_following_crosses_rotations_and_restarts_with_no_loss_or_repeat(local):
    local.write("say.sh", "#!/bin/sh\ncat next.txt >&2\n")
    local.topology("sources: {a: {run: ./say.sh}, b: {run: ./say.sh}}")
    with following(local, "logs", "-f", "-n", "all"):
        for turn in range(5):
            local.write_lines("next.txt", (f"{turn * 200 + n} {'x' * 6000}" for n in range(200)))
            local.run("--quiet")
            local.wait_lines("followed.txt", 400 * (turn + 1))
    seen = [line.split()[2:4] for line in local.lines("followed.txt")]
    for stage in ("[a]", "[b]"):
        assert [int(n) for name, n in seen if name == stage] == list(range(1000))
    assert len(seen) == 2000 and len(texts(local, "a", "-n", "all")) < 1000


def test_a_follower_that_falls_behind_is_told_and_ends_with_its_reader(local):
    local.write_lines("next.txt", ["x" * 6000] * 100)
    from_source(local, "run: cat next.txt >&2")
    local.run("--quiet")
    with subprocess.Popen(
        [ETLCTL, "logs", "-f"],
        cwd=local.dir,
        env=local.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as follower:
        follower.stdout.readline()
        local.write_lines("next.txt", ["y" * 6000] * 1000 + ["the end"])
        local.run("--quiet")
        told = False
        while "the end" not in (line := follower.stdout.readline()):
            assert line
            told |= "lines are left out" in line
        follower.stdout.close()
        wait_for(lambda: follower.poll() is not None, "logs to see that its reader has gone")
    assert told


def test_stderr_that_nobody_reads_does_not_stall_the_supervisor(local):
    from_source(local, "run: seq 20000 >&2; echo 1")
    with subprocess.Popen(
        [ETLCTL, "start"], cwd=local.dir, env=local.env, stderr=subprocess.PIPE, text=True
    ) as supervisor:
        try:
            wait_for(lambda: texts(local, "feed", "-n1") == ["20000"], "the last line")
            local.wait_stage("store", in_=1)
            while "[feed] 1000\n" not in (line := supervisor.stderr.readline()):
                assert line
        finally:
            supervisor.terminate()
        assert re.search(r"has the \d+ lines that are left out", supervisor.stderr.read())


def test_tail_follows_across_a_restart(project):
    project.write("in.txt", "1\n")
    from_source(project, "file: in.txt")
    with following(project, "tail", "feed", "-f", "--from-start"):
        project.run()
        project.wait_lines("followed.txt", 1)
        append(project, "in.txt", "2\n")
        project.run()
        assert project.wait_lines("followed.txt", 2) == ["1", "2"]
