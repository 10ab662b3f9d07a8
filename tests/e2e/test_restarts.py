"""Taking stages down and up again, for apply and restart, whatever state they are in."""

import contextlib
import json
import signal
import socket

import pytest
from harness import PATIENCE, is_alive, kill, wait_for
from kit import numbers, stream_module
from layout import COPY, LONG, Layout, edit, processes


def start_hung(project, stop_timeout="100ms"):
    """Gives a layout whose `work` has a record, never answers, and ignores SIGTERM."""
    stream_module(
        project,
        'signal.signal(signal.SIGTERM, signal.SIG_IGN); note("hung", 1); await_file("go")',
    )
    layout = Layout(project, run="exec python3 module.py", stop_timeout=stop_timeout).start()
    project.wait_lines("hung", 1)
    layout.processors["work"] = {"from": "feed", **COPY}
    return layout


def test_apply_replaces_a_hung_module_in_a_suspended_adapter(local):
    layout = start_hung(local)
    old = processes(local, "work")["work"]
    kill(old[0], signal.SIGSTOP)
    layout.apply()
    assert not any(map(is_alive, old))
    layout.check()


@pytest.mark.early
def test_apply_kills_an_adapter_whose_commit_hangs(kafka):
    kafka.preload("hang")
    layout = Layout(kafka)
    layout.processors = layout.sinks = {}
    layout.sources["feed"]["stop_timeout"] = 0
    layout.start()
    kafka.wait_stage("feed", out=3)
    trap = kafka.write("rd_kafka_send_offsets_to_transaction", "")
    layout.feed()
    wait_for(lambda: not trap.exists(), "a commit to hang")
    layout.sources["feed"]["retries"] = 9
    layout.apply()
    assert "killing the adapter" in kafka.log()
    kafka.wait_stage("feed", out=6)
    assert kafka.tail("feed") == numbers(6)


def test_apply_ends_a_run_that_would_never_finish(local):
    layout = Layout(local)
    layout.sources["feed"] = {
        "run": "trap 'exit 0' TERM; seq 3; sleep 1000 & wait",
        "on_stop": "finish",
        "stop_timeout": "100ms",
    }
    layout.start()
    local.wait_lines("out.txt", 3)
    layout.sources["feed"] = {"run": "seq 4 6"}
    layout.apply()
    layout.check()
    assert "killing the adapter" not in local.log()


def test_apply_cures_stages_that_are_failing_or_in_backoff(local):
    layout = Layout(local, run="exit 75", backoff=LONG)
    layout.sinks["store"] |= {"file": "in.txt/a/out.txt", "backoff": LONG}
    layout.write()
    local.supervisor = local.spawn("start")
    local.wait_stage("store", state="failing", pid=None)
    wait_for(lambda: local.stage("work")["last_error"], "the module to fail")
    layout.processors["work"] = {"from": "feed", **COPY}
    layout.sinks["store"]["file"] = "out.txt"
    assert layout.apply()["restarted"] == ["work", "store"]
    layout.check()
    local.etl("status")


def test_applies_wait_their_turn(local):
    layout = start_hung(local, stop_timeout="1h")
    layout.write()
    applies = [local.spawn("apply")]
    local.wait_log("restarted  work")
    layout.sinks["more"] = {"from": "work", "file": "more.txt"}
    layout.write()
    applies += [local.spawn("apply") for _ in range(3)]
    local.wait_log("waiting for an earlier change")
    applies.pop(0).terminate()
    local.write("go", "")
    assert [apply.wait(PATIENCE) for apply in applies] == [0, 0, 0]
    layout.check("out.txt", "more.txt")
    assert local.log().count("added      more") == 1


def test_stop_during_an_apply(local):
    layout = start_hung(local, stop_timeout="1h")
    layout.write()
    apply = local.spawn("apply")
    local.wait_log("restarted  work")
    stop = local.spawn("stop")
    assert apply.wait(PATIENCE) == 1
    assert "etlctl: the topology is stopping" in local.log()
    local.write("go", "")
    assert (stop.wait(PATIENCE), local.supervisor.wait(PATIENCE)) == (0, 0)
    local.run()
    assert local.lines("out.txt") == numbers(3)


def test_apply_needs_a_topology_that_was_started(local):
    layout = Layout(local)
    layout.sources["feed"] = {"run": "touch began; until [ -e go ]; do sleep 0.05; done"}
    layout.write()
    for command in (["apply"], ["restart", "work"]):
        assert "is not running" in local.etl(*command, expect=1).stderr
    run = local.spawn("run")
    wait_for((local.dir / "began").exists, "the run to begin")
    assert "the next run reads the file" in local.etl("apply", expect=1).stderr
    run.send_signal(signal.SIGHUP)
    local.write("go", "")
    assert run.wait(PATIENCE) == 0


def test_restart_reads_the_env_file_again_and_ends_a_backoff(project):
    project.write("settings", "PROGRAM=./absent\n")
    options = {"env_file": "settings", "retries": 0, "backoff": LONG}
    layout = Layout(project, run="exec $PROGRAM", protocol="line", **options).start()
    project.wait_stage("work", state="failing")
    others = processes(project, "feed", "store")
    project.write("settings", "PROGRAM=cat\n")
    project.etl("restart", "work")
    layout.check()
    project.wait_stage("work", state="running")
    assert processes(project, "feed", "store") == others
    assert "did you mean 'work'" in project.etl("restart", "wrok", expect=2).stderr


@contextlib.contextmanager
def hold(project, *stages):
    with (
        socket.socket(socket.AF_UNIX) as line,
        contextlib.chdir(project.dir / ".etl" / project.name),
    ):
        line.settimeout(PATIENCE)
        line.connect("control")
        line.sendall(json.dumps({"op": "hold", "stages": stages}).encode() + b"\n")
        with line.makefile() as messages:
            reply = next(m for m in map(json.loads, messages) if m["op"] == "reply")
        assert reply["reply"] == {}
        yield


def test_a_held_stage_stays_down_until_the_last_holder_leaves(local):
    layout = Layout(local).start()
    with hold(local, "work", "elsewhere"):
        with hold(local, "work"):
            layout.feed()
        layout.sinks["store"]["retries"] = 9
        layout.apply()
        work = local.stage("work")
        assert (work["state"], work["pid"]) == ("stopped", None)
    layout.check()
    assert local.stage("work")["restarts"] == 0


def test_apply_gives_the_reason_when_the_brokers_do_not_answer(local):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        local.env["ETL_BROKERS"] = address = f"127.0.0.1:{silent.getsockname()[1]}"
        local.topology("sources: {feed: {run: seq 3}}")
        local.supervisor = local.spawn("start")
        wait_for((local.dir / ".etl" / local.name / "control").exists, "the supervisor")
        edit(local, "seq 3", "seq 4")
        failure = local.etl("apply", expect=1).stderr
        assert "the change is made, but feed cannot start" in failure
        assert address in failure
        local.stop()


def test_a_run_counts_what_a_stage_did_before_a_restart(local):
    layout = Layout(local)
    layout.sources["feed"] = {"run": "seq 3; until [ -e go ]; do sleep 0.05; done"}
    layout.processors["work"] = {"from": "feed", "key": "absent", **COPY}
    layout.write()
    run = local.spawn("run")
    local.wait_stage("work", dead=3)
    local.etl("restart", "work")
    local.write("go", "")
    assert run.wait(PATIENCE) == 4
    assert "work has 3 new dead letters" in local.log()
