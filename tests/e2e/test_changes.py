"""What apply and SIGHUP change."""

import fcntl
import json
import os
import pty
import signal
import subprocess
import termios

import pytest
from harness import ETLCTL, PATIENCE, is_alive, kill, wait_for
from kit import append, numbers, script, stream_module
from layout import COPY, FEED, Layout, edit, processes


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


def test_a_stage_of_another_kind_goes_on_from_its_position(local):
    layout = Layout(local)
    layout.sources["pages"] = {"run": "true", "cursor": "n"}
    layout.start().check()
    layout.processors["work"] = {"from": "feed", "key_filter": "new"}
    layout.sources["pages"]["cursor"] = "time"
    plan = layout.apply()
    assert plan["changed"] == {"pages": ["cursor"], "work": ["kind"]}
    assert "pages keeps the last value" in plan["warnings"][0]
    assert "work becomes another kind" in plan["warnings"][1]
    layout.check()
