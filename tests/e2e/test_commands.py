"""The command line: output, exit statuses and the state directory."""

import json
import re
import signal
import socket
import stat
import subprocess

import pytest
from harness import ETLCTL, brokers, is_alive, wait_for
from kit import append, chain, from_source, numbers, stream_module


def test_help_and_version(local):
    assert re.fullmatch(r"etlctl \d+\.\d+\.\d+\n", local.etl("--version").stdout)
    assert "validate" in local.etl("--help").stdout
    assert "--from-start" in local.etl("tail", "--help").stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Usage"),
        (["strat"], "did you mean 'start'"),
        (["run", "--quite"], "did you mean --quiet"),
        (["run", "--brokers"], "needs a value"),
        (["run", "topology"], ".yaml"),
        (["run", "absent.yaml"], "absent.yaml"),
        (["tail"], "STAGE"),
        (["tail", "fed"], "did you mean 'feed'"),
        (["tail", "store"], "is a sink"),
        (["tail", "feed", "-n", "few"], "number"),
        (["status", "fed"], "did you mean 'feed'"),
        (["logs", "fed"], "did you mean 'feed'"),
        (["logs", "--level", "loud"], "debug, info, warn or error"),
        (["logs", "--since", "lunch"], "duration"),
        (["logs", "-n", "-1"], "number"),
        (["top", "--interval", "0"], "duration"),
        (["graph", "--format", "png"], "text, dot or mermaid"),
        (["dlq", "show", "feed"], "list, retry or drop"),
        (["poll", "store"], "only sources"),
    ],
)
def test_bad_usage_exits_2_and_says_why(local, args, message):
    from_source(local, "run: echo 1")
    result = local.etl(*args, expect=2)
    assert message in result.stderr and result.stdout == ""


def test_status_through_a_life(project):
    stream_module(project, 'if record == "2": record = ""')
    chain(project, numbers(3))
    status = json.loads(project.etl("status", "--json", expect=3).stdout)
    assert (status["running"], status["pid"], status["engine"]) == (False, None, project.engine)
    assert not (project.dir / ".etl").exists()
    project.start()
    stage = project.wait_stage("work", in_=3, lag=0)
    assert is_alive(stage.pop("pid")) and all(map(is_alive, stage.pop("module_pids")))
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", stage.pop("last_success"))
    counts = {"in": 3, "out": 2, "dropped": 1, "dead": 0, "lag": 0, "restarts": 0}
    assert stage.items() >= {**counts, "state": "running", "last_error": None}.items()
    assert project.status()["pid"] == project.supervisor.pid
    assert re.search(r"work +running +3 +2 +1 +0 +0 +0", project.etl("status").stdout)
    project.stop()
    assert project.stage("work").items() >= {**counts, "state": "stopped", "pid": None}.items()


def test_detach_returns_when_all_is_up_and_stop_when_all_is_down(project):
    stream_module(project)
    chain(project, numbers(3))
    project.etl("start", "--detach")
    assert {s["state"] for s in project.status()["stages"].values()} <= {"running", "idle"}
    for command in (["start"], ["start", "--detach"], ["run"]):
        assert "already running" in project.etl(*command, expect=75).stderr
    project.etl("stop")
    assert project.processes() == []
    assert "not running" in project.etl("stop").stderr
    assert "is running" in (project.dir / ".etl" / project.name / "log").read_text()


def test_detach_fails_with_the_reason(local):
    local.write("in the way", "")
    local.topology(
        "sources: {feed: {run: seq 3}}\n", "sinks: {s: {from: feed, file: in the way/a/b}}"
    )
    assert "in the way" in local.etl("start", "--detach", expect=1).stderr
    assert local.processes() == []
    from_source(local, "run: ./absent")
    assert "./absent does not exist" in local.etl("start", "--detach", expect=2).stderr


def test_a_broker_that_does_not_answer_is_named(local):
    from_source(local, "run: echo 1")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert address in local.etl("run", "--brokers", address, expect=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly(local, number):
    stream_module(local)
    chain(local, numbers(3))
    local.start()
    local.supervisor.send_signal(number)
    assert local.supervisor.wait() == 0 and local.processes() == []


def test_stop_works_when_the_file_has_since_been_spoiled(local):
    from_source(local, "run: echo 1")
    local.start()
    append(local, "topology.yaml", "nonsense: 1\n")
    local.stop()
    assert local.processes() == []


def test_tail(project):
    project.write_lines("in.txt", numbers(25))
    from_source(project, "file: in.txt, every: 20ms")
    assert project.etl("tail", "feed").stdout == ""
    project.start()
    project.wait_stage("feed", out=25)
    assert project.etl("tail", "feed").stdout.split() == numbers(25)[-10:]
    assert project.etl("tail", "feed", "-n2").stdout.split() == ["24", "25"]
    assert project.etl("tail", "-n", "2", "--from-start", "feed").stdout.split() == ["1", "2"]
    with subprocess.Popen(
        [ETLCTL, "tail", "feed", "-f", "-n", "1"],
        cwd=project.dir,
        env=project.env,
        stdout=subprocess.PIPE,
        text=True,
    ) as follower:
        assert follower.stdout.readline() == "25\n"
        append(project, "in.txt", "26\n")
        assert follower.stdout.readline() == "26\n"
        follower.stdout.close()
        wait_for(lambda: follower.poll() is not None, "tail to see that its reader has gone")


def test_output_that_cannot_be_written_is_a_failure(local):
    from_source(local, "run: seq 3")
    local.run()
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [ETLCTL, "tail", "feed"],
            cwd=local.dir,
            stdout=full,
            stderr=subprocess.PIPE,
            check=False,
        )
    assert result.returncode == 1 and b"No space left" in result.stderr


def test_the_state_directory_is_private_and_may_be_deep(local):
    deep = local.dir / ("long-name/" * 30)
    local.env["ETL_STATE_DIR"] = str(deep)
    from_source(local, "run: echo 1")
    local.start()
    assert local.status()["running"]
    assert stat.S_IMODE(deep.stat().st_mode) == 0o700
    assert stat.S_IMODE((deep / "control").stat().st_mode) == 0o600
    local.etl("status", "--state-dir", "elsewhere", expect=3)


def test_a_state_directory_remembers_its_brokers(local):
    from_source(local, "run: echo 1")
    local.run("--brokers", brokers())
    assert local.status()["engine"] == "kafka"
    assert local.tail("feed") == ["1"]


def test_a_state_directory_refuses_another_engine_topology_or_format(local):
    from_source(local, "run: echo 1")
    local.run()
    assert "etlctl migrate" in local.etl("run", "--brokers", brokers(), expect=2).stderr
    state = local.dir / ".etl" / local.name
    local.write("other.yaml", "name: other\nsources: {feed: {run: echo 1}}")
    assert local.name in local.etl("run", "other.yaml", "--state-dir", state, expect=2).stderr
    record = json.loads((state / "etl.json").read_text())
    (state / "etl.json").write_text(json.dumps({**record, "format": 99}))
    assert "newer etlctl" in local.etl("run", expect=1).stderr


def test_a_stage_can_be_renamed_through_its_id(project):
    project.write("in.txt", "1\n")
    from_source(project, "file: in.txt")
    project.run()
    project.topology("sources: {lines: {file: in.txt, id: feed}}")
    assert "'store' is stored" in project.etl("run").stderr
    assert project.tail("lines") == ["1"]


def test_a_new_stage_begins_where_start_at_says(project):
    project.write("in.txt", "1\n")
    source = "sources: {feed: {file: in.txt}}\n"
    project.topology(source)
    project.run()
    project.topology(
        source,
        """
        sinks:
          early: {from: feed, file: early.txt}
          late: {from: feed, file: late.txt, start_at: latest}
        """,
    )
    project.run()
    append(project, "in.txt", "2\n")
    project.run()
    assert (project.lines("early.txt"), project.lines("late.txt")) == (["1", "2"], ["2"])


def test_expanded_values_are_not_stored_printed_or_put_in_arguments(project):
    secret = "hunter2-do-not-show"
    project.env["TOKEN"] = secret
    project.topology(
        """
        sources:
          feed: {run: 'echo ${#T}', env: {T: "${TOKEN}"}}
          broken: {run: ["./${TOKEN}"], retries: 0}
        """
    )
    project.start()
    project.wait_stage("feed", out=1)
    assert "${TOKEN}" in project.wait_stage("broken", state="failing")["last_error"]
    for pid in project.processes():
        with open(f"/proc/{pid}/cmdline") as arguments:
            assert secret not in arguments.read()
    del project.env["TOKEN"]
    assert project.tail("feed") == [str(len(secret))]
    project.stop()
    for path in project.dir.rglob("*"):
        assert not path.is_file() or secret.encode() not in path.read_bytes(), path
    assert "TOKEN is not set" in project.etl("run", expect=2).stderr


def test_kcat_reads_a_topic_as_plain_keys_and_values(kafka):
    kafka.write("in.txt", '{"id": 82}\n{"id": "x y"}\n')
    from_source(kafka, "file: in.txt, key: id")
    kafka.run()
    command = ["kcat", "-C", "-e", "-q", "-b", brokers(), "-t", f"{kafka.name}.feed"]
    result = subprocess.run([*command, "-f", "%k|%h|%s\n"], capture_output=True, check=True)
    assert result.stdout == b'82||{"id": 82}\nx y||{"id": "x y"}\n'


def test_a_topology_s_ending_may_be_in_capitals(local):
    local.write("T.YAML", "name: t\nsources: {feed: {run: echo}}\n")
    local.etl("validate", "T.YAML")
