"""The source option `after`."""

import json

import pytest
from harness import kill, wait_for

# Each run of `count` notes how many lines are loaded, and waits while there is a file "hold".
LOAD = """
sources:
  inbox: {file: in/*, settle: 0, every: 50ms}
  count:
    after: load
    run: [sh, -c, 'n=$(cat loaded 2>/dev/null | wc -l); echo $n >>runs;
                   while [ -e hold ]; do sleep 0.02; done; echo $n']
processors:
  pass: {from: inbox, filter: "true"}
sinks:
  load: {from: pass, file: loaded}
  report: {from: count, file: report}
"""


def deliver(p, name, count):
    p.write_lines("new", ({"n": n} for n in range(count))).rename(p.dir / "in" / name)


def load(p, topology=LOAD):
    (p.dir / "in").mkdir()
    p.topology(topology)


def test_runs_once_for_each_piece_of_new_work(project):
    load(project)
    project.run()
    deliver(project, "a", 3000)
    project.run("--no-poll")
    assert project.run()["report"]["in"] == 1
    project.run()
    assert project.lines("runs") == project.lines("report") == ["0", "3000"]


def test_reset_of_either_side_makes_it_due(local):
    load(local)
    deliver(local, "a", 2)
    local.run()
    local.etl("reset", "count", "--yes")
    local.run()
    local.etl("reset", "load", "--yes")
    local.run()
    assert local.lines("runs") == ["2", "2", "4"]


def test_a_kill_loses_no_run_and_repeats_none_that_finished(project):
    load(project)
    deliver(project, "a", 2)
    hold = project.write("hold", "")
    project.start()
    project.wait_lines("runs", 1)
    kill(project.stage("count")["pid"])
    project.wait_lines("runs", 2)
    hold.unlink()
    wait_for(lambda: project.stage("count")["last_success"])
    kill(project.supervisor.pid)
    project.supervisor.wait()
    wait_for(lambda: not project.processes())
    project.run()
    assert project.lines("runs") == ["2", "2"]
    assert project.lines("report") == ["2"]


CHAIN = """
sources:
  last: {after: [step, load], run: [sh, -c, 'echo last >>runs']}
  step: {after: load, run: [sh, -c, 'sleep 0.1; echo step $(wc -l <loaded) >>runs']}
  feed:
    run: [sh, -c, 'echo 1; while [ -e hold ]; do sleep 0.02; done; echo 2; [ ! -e broken ]']
    retries: 0
sinks:
  load: {from: feed, file: loaded}
"""


def test_a_chain_waits_for_the_whole_run_of_a_source(project):
    project.topology(CHAIN)
    hold = project.write("hold", "")
    project.start()
    project.wait_stage("load", in_=1)
    project.wait_stage("step", state="idle", waits_for="feed, which has not finished its run")
    assert "Waits for" in project.etl("status", "step").stdout
    hold.unlink()
    assert project.wait_lines("runs", 2) == ["step 2", "last"]
    project.etl("poll", "step")
    assert project.wait_lines("runs", 4)[2:] == ["step 2", "last"]
    project.etl("pause", "step")
    project.etl("poll", "feed")
    project.wait_stage("last", waits_for="step, which is due to run")
    project.etl("resume", "step")
    assert project.wait_lines("runs", 6)[4:] == ["step 4", "last"]


def test_it_waits_for_stages_on_another_host(kafka):
    kafka.topology(CHAIN)
    hold = kafka.write("hold", "")
    kafka.start("--only", "step")
    other = kafka.spawn("start", "--only", "feed,load", "--state-dir", "other")
    kafka.wait_stage("step", waits_for="feed, which has not finished its run")
    hold.unlink()
    assert kafka.wait_lines("runs", 1) == ["step 2"]
    other.terminate()
    other.wait()


def test_run_says_what_keeps_it_from_running(project):
    project.topology(CHAIN)
    broken = project.write("broken", "")
    said = project.etl("run", "--quiet", expect=1).stderr
    assert said.count("not run: it waits for feed, which has failed") == 2
    broken.unlink()
    project.etl("pause", "load")
    assert "not run: it waits for load, which has records to read" in project.etl("run").stderr
    project.etl("resume", "load")
    project.run()
    assert project.lines("runs") == ["step 6", "last"]


def test_a_run_that_fails_is_still_due(local):
    fragile = "[ ! -e broken ]']\n    retries: 1\n    backoff: {min: 1ms}"
    load(local, LOAD.replace("echo $n']", fragile))
    broken = local.write("broken", "")
    local.run(expect=1)
    broken.unlink()
    local.run()
    local.run()
    assert len(local.lines("runs")) == 3


def test_at_most_every_holds_across_a_restart_but_not_for_run(local):
    load(local, LOAD.replace("after: load", "after: load\n    at_most_every: 1h"))
    local.start()
    local.wait_lines("report", 1)
    deliver(local, "a", 1)
    local.wait_stage("load", in_=1)
    local.stop()
    local.start()
    deliver(local, "b", 1)
    local.wait_stage("load", in_=2)
    local.stop()
    local.run()
    assert local.lines("runs") == ["0", "2"]


def test_apply_changes_what_is_awaited(local):
    load(local)
    local.start()
    local.wait_lines("report", 1)
    pid = local.stage("count")["pid"]
    slow = "  slow: {run: [sh, -c, 'echo {}; until [ -e go ]; do sleep 0.02; done; echo {}']}\n"
    wider = LOAD.replace("from: inbox", "from: [inbox, slow]")
    local.topology(wider.replace("  count:", slow + "  count:"))
    local.etl("apply")
    local.wait_stage("count", pid=pid, waits_for="slow, which has not finished its run")
    local.write("go", "")
    assert local.wait_lines("report", 2) == ["0", "2"]


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("after: [lod]", "3:28: unknown stage 'lod'; did you mean 'load'?"),
        ("after: [b, b]", "3:31: 'b' is listed twice"),
        ("after: a", "3:27: stages would wait for each other in a cycle (a -> a)"),
        ("after: load", "wait for each other in a cycle (a -> load -> a)"),
        ("after: b, every: 1s", "3:30: 'every' is a schedule, and 'after' takes the place of one"),
        ("after: b, cron: '@daily'", "3:30: 'cron' is a schedule"),
        ("at_most_every: 1s", "3:20: 'at_most_every' is for 'after'"),
        ("after: []", "3:27: 'after'"),
    ],
)
def test_validate(local, source, problem):
    local.topology(
        f"sources:\n  a: {{run: 'true', {source}}}\n  b: {{run: 'true'}}\n",
        "sinks:\n  load: {from: a, file: out}\n",
    )
    assert problem in local.etl("validate", expect=2).stderr.replace(" error:", "")


def test_try_does_not_wait(local):
    load(local)
    assert local.etl("try", "count").stdout == "0\n"


def test_graph_shows_it_and_a_default_schedule_gives_way(local):
    load(local, "defaults: {every: 1h}\n" + LOAD.lstrip())
    assert "source, run, after load" in local.etl("graph").stdout
    assert '"load" -> "count" [label=after' in local.etl("graph", "--format", "dot").stdout
    assert "s_load -.->|after| s_count" in local.etl("graph", "--format", "mermaid").stdout
    assert json.loads(local.etl("graph", "--json").stdout)["stages"]["count"]["after"] == ["load"]
