"""apply, SIGHUP and restart."""

import contextlib
import fcntl
import json
import os
import pty
import signal
import socket
import subprocess
import termios

import pytest
from harness import ETLCTL, PATIENCE, QUICK, ROOT, is_alive, kill, wait_for
from kit import append, numbers, script, stream_module

COPY = {"run": ["cat"], "protocol": "line"}
FEED = {"file": "in.txt", "every": "50ms"}
LONG = {"min": "1h", "max": "1h"}


class Layout:
    """A topology to edit. It begins as in.txt, then `work`, then out.txt."""

    def __init__(self, project, count=3, **work):
        self.project = project
        self.count = 0
        self.top = ""
        self.sources = {"feed": dict(FEED)}
        self.processors = {"work": {"from": "feed", **(work or COPY)}}
        self.sinks = {"store": {"from": "work", "file": "out.txt"}}
        self.feed(count)

    def feed(self, more=3):
        append(self.project, "in.txt", "".join(f"{self.count + n + 1}\n" for n in range(more)))
        self.count += more

    def write(self):
        parts = {"sources": self.sources, "processors": self.processors, "sinks": self.sinks}
        lines = (f"{name}: {json.dumps(stages)}\n" for name, stages in parts.items())
        self.project.topology(QUICK, self.top, *lines)

    def start(self, *args):
        self.write()
        self.project.start(*args)
        return self

    def apply(self, *args):
        self.write()
        return json.loads(self.project.etl("apply", "--json", *args).stdout)

    def check(self, *files):
        """Feeds more, and waits until every record is in each file, once."""
        self.feed()
        for name in files or ["out.txt"]:
            assert self.project.wait_lines(name, self.count) == numbers(self.count)


def processes(project, *names):
    stages = project.status()["stages"]
    return {name: [stages[name]["pid"], *stages[name]["module_pids"]] for name in names or stages}


def edit(project, old, new):
    text = (project.dir / "topology.yaml").read_text()
    assert old in text
    project.write("topology.yaml", text.replace(old, new))


@pytest.mark.early
def test_a_hundred_applies_under_load(project):
    script(
        project,
        """
        n = int(os.environ.get("ETL_CURSOR", 0))
        while not os.path.exists("enough"):
            put("".join(f'{{"n": {n + i}}}\\n' for i in range(1, 11)))
            n += 10
            time.sleep(0.02)
        note(sys.argv[1], n)
        """,
    )
    layout = Layout(project)
    layout.sources = {
        name: {"run": ["python3", "module.py", f"{name}.total"], "cursor": "n"}
        for name in ("feed", "restless")
    }
    layout.processors["changing"] = {"from": "feed", **COPY}
    layout.sinks["changed"] = {"from": "changing", "file": "changed.txt"}
    layout.sinks["polled"] = {"from": "restless", "file": "polled.txt"}
    layout.start()
    project.wait_lines("out.txt", 1)
    untouched = processes(project, "feed", "work", "store", "polled")
    assert [len(pids) for pids in untouched.values()] == [2, 2, 1, 1]

    def toggle(stages, name, stage):
        if not stages.pop(name, None):
            stages[name] = stage

    done = {"added": 0, "removed": 0, "restarted": 0}
    for turn in range(100):
        if turn % 4 == 0:
            layout.processors["changing"] |= {"env": {"TURN": turn}, "workers": 1 + turn % 3}
        elif turn % 4 == 1:
            toggle(layout.processors, "extra", {"from": "work", **COPY})
            toggle(layout.sinks, "extra_out", {"from": "extra", "file": "extra.txt"})
        elif turn % 4 == 2:
            layout.sinks["changed"]["retries"] = turn + 10
        elif turn % 8 == 3:
            layout.sources["restless"]["retries"] = turn + 10
        else:
            layout.sinks.pop(f"brief{turn - 8}", None)
            layout.sinks[f"brief{turn}"] = {"from": "feed", "file": f"brief{turn}.txt"}
        plan = layout.apply()
        assert set(untouched) <= set(plan["unchanged"])
        for action in done:
            done[action] += len(plan[action])
    assert done == {"added": 38, "removed": 35, "restarted": 63}
    assert processes(project, *untouched) == untouched

    project.write("enough", "")
    for source, files in {
        "feed": ["out.txt", "changed.txt", "extra.txt", "brief95.txt"],
        "restless": ["polled.txt"],
    }.items():
        total = int(project.wait_lines(f"{source}.total", 1)[0])
        for name in files:
            project.wait_lines(name, total)
            assert [record["n"] for record in project.records(name)] == list(range(1, total + 1))
    for path in project.dir.glob("brief*.txt"):
        lines = project.lines(path.name)
        assert lines == project.lines("out.txt")[: len(lines)]
    assert {stage["restarts"] for stage in project.status()["stages"].values()} == {0}


def test_a_dry_run_names_options_and_no_values(local):
    layout = Layout(local)
    layout.sinks["old"] = {"from": "feed", "file": "old.txt"}
    layout.start().check()
    before = processes(local)
    layout.processors["work"] |= {"env": {"KEY": "hunter2"}, "workers": 2}
    layout.sinks["new"] = layout.sinks.pop("old")
    layout.sinks["store"]["stale_after"] = "1h"
    layout.write()
    result = local.etl("apply", "--dry-run")
    assert result.stdout.splitlines() == [
        "added      new",
        "removed    old",
        "restarted  work (env, workers)",
        "unchanged  feed",
        "unchanged  store (stale_after needs no restart)",
    ]
    assert "give it 'id: old'" in result.stderr
    assert "hunter2" not in result.stderr + json.dumps(layout.apply("--dry-run"))
    assert processes(local) == before


def test_readers_of_a_changed_stage_keep_their_processes(project):
    layout = Layout(project).start()
    layout.check()
    before = processes(project, "work", "store")
    layout.sources["feed"] |= {"retention": "1d", "max_record": "1MiB", "partitions": 1}
    layout.processors["work"]["stale_after"] = "1h"
    assert layout.apply()["restarted"] == ["feed"]
    layout.check()
    assert processes(project, "work", "store") == before


def test_a_reader_restarts_if_its_dead_letters_need_more_room(local):
    layout = Layout(local).start()
    layout.sources["feed"]["max_record"] = "64MiB"
    assert layout.apply()["changed"] == {"feed": ["max_record"], "work": ["max_record"]}


def test_added_stages_begin_where_start_at_says(project):
    layout = Layout(project).start()
    layout.check()
    layout.sinks["all"] = {"from": "work", "file": "all.txt"}
    layout.sinks["late"] = {"from": "work", "file": "late.txt", "start_at": "latest"}
    assert layout.apply()["added"] == ["all", "late"]
    layout.check("all.txt")
    assert project.wait_lines("late.txt", 3) == ["7", "8", "9"]


def test_retention_waits_for_a_reader_that_was_added(local):
    stream_module(local, 'await_file("go")')
    layout = Layout(local, count=0)
    layout.sources["feed"]["retention"] = "100ms"
    layout.start()
    layout.processors["slow"] = {"from": "feed", "run": "exec python3 module.py"}
    assert layout.apply()["restarted"] == []
    layout.check()
    folder = local.dir / ".etl" / local.name / "stages/feed/topics/_out"
    first = min(folder.glob("*.log"))
    # A source with the same retention and no reader shows when that has had its turn.
    layout.sources["unread"] = dict(layout.sources["feed"])
    layout.apply()
    local.wait_stage("unread", out=3)
    wait_for(lambda: not local.tail("unread"), "records to expire")
    assert first.exists()
    del layout.processors["slow"]
    local.write("go", "")
    layout.apply()
    wait_for(lambda: not first.exists(), "a removed reader to hold nothing back")


def test_a_renamed_stage_keeps_its_state_and_position(project):
    layout = Layout(project, key_filter="new").start()
    layout.check()
    layout.processors = {"fresh": {**layout.processors["work"], "id": "work"}}
    layout.sinks["store"]["from"] = "fresh"
    plan = layout.apply()
    assert (plan["renamed"], plan["removed"], plan["warnings"]) == ({"fresh": "work"}, [], [])
    append(project, "in.txt", "1\n2\n")
    layout.check()
    project.wait_stage("fresh", in_=11, out=9)


def test_changed_kafka_properties_restart_every_stage(kafka):
    layout = Layout(kafka).start()
    layout.check()
    before = processes(kafka)
    layout.sources["feed"] |= {"topic": f"{kafka.name}.other", "retention": "1d"}
    warnings = "\n".join(layout.apply("--dry-run")["warnings"])
    assert "feed: a topic that exists keeps its settings" in warnings
    assert "work loses an input" in warnings
    layout.sources["feed"] = FEED
    layout.top = "kafka: {properties: {compression.type: gzip}}\n"
    layout.write()
    result = kafka.etl("apply")
    assert result.stdout.count("(kafka.properties)") == 3
    assert "on this host only" in result.stderr
    assert not any(is_alive(pid) for pids in before.values() for pid in pids)
    layout.check()


def test_a_source_without_a_schedule_does_not_run_again(local):
    layout = Layout(local)
    layout.sources["feed"] = {"run": "echo run >> runs; seq 3"}
    layout.start()
    local.wait_stage("feed", state="idle", out=3)
    layout.sources["feed"]["retries"] = 9
    assert layout.apply()["restarted"] == ["feed"]
    assert local.stage("feed")["state"] == "idle"
    local.etl("restart", "feed")
    local.stop()
    assert local.lines("runs") == ["run"]


def test_a_bad_file_changes_nothing_and_commands_go_on_working(local):
    layout = Layout(local).start()
    layout.check()
    before = processes(local)
    for old, new, problem in [
        ('"protocol"', '"protocl"', "4:55: unknown option 'protocl'"),
        ('["cat"]', '["./absent"]', "4:46: ./absent does not exist"),
        ('["cat"]', '["${UNSET_ONE}"]', "4:47: UNSET_ONE is not set"),
        ("sinks: {", "sinks: {{ [", "5:"),
        (f"name: {local.name}", "name: other", "1:1: 'name' cannot change"),
        (f"name: {local.name}", "]", "1:"),
        ("sinks:", "state_dir: other\nsinks:", "5:1: 'state_dir' cannot change"),
        ("sinks:", "kafka: {brokers: '127.0.0.1:1'}\nsinks:", "5:1: the engine cannot change"),
    ]:
        edit(local, old, new)
        assert f"topology.yaml:{problem}" in local.etl("apply", expect=2).stderr
        refusals = local.log().count("was not applied")
        local.supervisor.send_signal(signal.SIGHUP)
        wait_for(lambda known=refusals: local.log().count("was not applied") > known, "a refusal")
        assert f"{local.dir}/topology.yaml:{problem}" in local.log()
        assert "not applied" in local.etl("status").stderr
        assert processes(local) == before
        layout.write()
    assert local.etl("status").stderr == ""
    (local.dir / "topology.yaml").unlink()
    layout.check()
    assert local.tail("work") == numbers(layout.count)
    local.stop()


def test_a_broken_file_still_leads_to_its_own_state_dir(local):
    layout = Layout(local)
    layout.top = "state_dir: kept\n"
    layout.start()
    append(local, "topology.yaml", '"\n')
    local.etl("restart", "work")
    local.stop()


def test_a_file_that_stands_for_several_topologies_finds_only_the_one_named(local):
    layout = Layout(local)
    layout.write()
    edit(local, f"name: {local.name}", "name: ${WHICH}")
    local.env["WHICH"] = "one"
    local.start()
    append(local, "topology.yaml", "# edited\n")
    local.env["WHICH"] = "two"
    assert "two is not running" in local.etl("stop").stderr
    local.env["WHICH"] = "one"
    local.stop()


def test_sighup_applies_the_file(local):
    layout = Layout(local).start()
    layout.sinks["more"] = {"from": "work", "file": "more.txt"}
    layout.write()
    local.supervisor.send_signal(signal.SIGHUP)
    layout.check("out.txt", "more.txt")
    assert "added      more" in local.log()


@pytest.mark.parametrize("shell", [False, True])
def test_a_closing_terminal_applies_nothing(local, shell):
    layout = Layout(local)
    layout.write()
    ours, theirs = pty.openpty()
    command = [ETLCTL, "start"]
    if shell:
        command = ["bash", "-mc", "trap 'kill -HUP $!' HUP; \"$@\" & wait", "bash", *command]
    with open(local.dir / "stderr.txt", "ab") as log:
        leader = subprocess.Popen(
            command,
            cwd=local.dir,
            env=local.env,
            stdin=theirs,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),  # noqa: PLW1509
        )
    os.close(theirs)
    local.wait_log(" is running: ")
    layout.sinks["more"] = {"from": "work", "file": "more.txt"}
    layout.write()
    os.close(ours)
    local.wait_log("the terminal has closed")
    layout.check()
    assert "applying" not in local.log()
    kill(local.status()["pid"], signal.SIGHUP)
    layout.check("more.txt")
    local.stop()
    leader.wait(PATIENCE)


def test_variables_are_the_supervisors_and_stay_hidden(local):
    local.env["WORD"] = "as-started"
    local.write("token", "first-secret")
    layout = Layout(local)
    layout.sources["say"] = {"run": ["echo", "${WORD}"]}
    layout.sources["bad"] = {"run": ["sh", "-c", "true", "${file:token}"]}
    layout.start()
    local.env["WORD"] = "as-applied"
    local.write("token", "second-secret")
    result = local.etl("apply")
    assert "restarted  bad (run)" in result.stdout
    assert "unchanged  say" in result.stdout
    assert "${WORD} is taken from the environment that the topology was started in" in result.stderr
    layout.sinks["blocked"] = {"from": "say", "file": "token/${file:token}/out"}
    layout.write()
    failure = local.etl("apply", expect=1).stderr
    assert "the change is made, but blocked cannot start" in failure
    assert "${file:token}" in failure
    assert "-secret" not in result.stdout + result.stderr + failure + local.log()


def test_only_holds_through_apply(local):
    layout = Layout(local).start("--only", "feed,work")
    layout.processors = {"renamed": {**layout.processors["work"], "id": "work"}}
    layout.sinks = {"store": {"from": "renamed", "run": "./on-another-host"}}
    plan = layout.apply()
    assert [plan[action] for action in ("added", "removed", "restarted")] == [[], [], ["renamed"]]
    assert local.stage("store")["state"] == "stopped"
    assert "does not run on this host" in local.etl("restart", "store", expect=1).stderr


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
    source = ROOT / "tests/e2e/hang.c"
    build = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", "hang.so", source, "-ldl"]
    subprocess.run(build, cwd=kafka.dir, check=True)
    kafka.env["LD_PRELOAD"] = str(kafka.dir / "hang.so")
    kafka.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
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
