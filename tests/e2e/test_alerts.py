"""What the `alert` command is told, and that it can do no harm."""

import os
from pathlib import Path

import pytest
from harness import QUICK, is_alive, wait_for
from kit import append, chain, from_source, json_module, numbers

ALERT = QUICK + "alert: cat >> alerts.jsonl\n"
FLAKY = "run: 'test -e well && echo 1', every: 50ms, retries: 0"


def events(project, count):
    project.wait_lines("alerts.jsonl", count)
    return [(alert["event"], alert["stage"]) for alert in project.records("alerts.jsonl")]


def rejecting(project, count, defaults=ALERT):
    json_module(project, 'reply(reject=f"no {value}")')
    chain(project, numbers(count), "protocol: json", "every: 50ms", defaults)


def test_failing_and_recovered_do_not_flood(project):
    from_source(project, FLAKY, ALERT)
    project.start()
    assert events(project, 1) == [("failing", "feed")]
    alert = project.records("alerts.jsonl")[0]
    assert alert.pop("time").endswith("Z")
    assert alert == {
        "event": "failing",
        "topology": project.name,
        "stage": "feed",
        "host": os.uname().nodename,
        "message": "feed is failing: the module exited with status 1",
        "reason": "the module exited with status 1",
        "fatal": False,
        "last_success": None,
    }
    well = project.write("well", "")
    assert events(project, 2)[1] == ("recovered", "feed")
    for flap in range(2, 12):
        well.unlink()
        wait_for(lambda n=flap: project.log().count("failing: the run") >= n, "it to fail")
        well.touch()
        wait_for(lambda n=flap: project.log().count("working again") >= n, "it to work")
    project.stop()
    # Gaps of 10, 20, 40 and 80 seconds leave room for no more than these.
    assert len(events(project, 2)) <= 10


def test_a_restart_is_no_recovery(local):
    options = "retries: 0, backoff: {min: 1h, max: 1h}"
    from_source(local, f"run: 'mkdir once && exit 1; exec sleep 1000', {options}", ALERT)
    local.start()
    events(local, 1)
    local.etl("restart", "feed")
    local.wait_stage("feed", state="running")
    local.stop()
    assert events(local, 1) == [("failing", "feed")]


def test_dead_letters_are_grouped_and_all_counted(project):
    rejecting(project, 1)
    project.start()
    assert events(project, 1) == [("dead_letter", "work")]
    for number in range(2, 22, 2):
        append(project, "in.txt", f"{number}\n{number + 1}\n")
        project.wait_stage("work", dead=number + 1)
    project.stop()
    alerts = project.records("alerts.jsonl")
    assert (alerts[0]["count"], sum(alert["count"] for alert in alerts)) == (1, 21)
    assert len(alerts) <= 6
    assert alerts[-1]["reason"].endswith("no 21")


def test_a_run_tells_of_its_own_dead_letters_before_it_ends(local):
    rejecting(local, 2, QUICK + "alert: [sh, -c, 'sleep 0.2; cat >> alerts.jsonl']\n")
    local.run(expect=4)
    local.run()
    assert sum(alert["count"] for alert in local.records("alerts.jsonl")) == 2


@pytest.mark.parametrize("command", ["run", "start"])
def test_the_failure_that_stops_a_topology_is_told(local, command):
    from_source(local, "run: exit 3, retries: 0, on_error: stop", ALERT)
    local.etl(command, expect=1)
    assert events(local, 0) == [("failing", "feed")]


def test_stale_and_recovered(local):
    from_source(local, "run: 'until [ -e go ]; do sleep 0.05; done', stale_after: 200ms", ALERT)
    local.start()
    assert events(local, 1) == [("stale", "feed")]
    assert local.stage("feed")["stale"]
    local.write("go", "")
    assert events(local, 2)[1] == ("recovered", "feed")
    assert local.records("alerts.jsonl")[1]["from"] == "stale"


def test_a_paused_stage_is_not_stale(local):
    local.write("in.txt", "")
    local.topology(
        ALERT,
        """
        sources: {feed: {file: in.txt}}
        sinks:
          paused: {from: feed, file: paused.txt, stale_after: 1ms}
          starved: {from: feed, file: starved.txt, stale_after: 500ms}
        """,
    )
    local.etl("pause", "paused")
    local.start()
    events(local, 1)
    local.etl("restart", "paused")
    local.stop()
    assert events(local, 1) == [("stale", "starved")]


def test_apply_adds_an_alert_with_values_hidden(local):
    local.env["SECRET"] = "hunter22"
    local.write("in.txt", "")
    stages = """
        sources: {feed: {file: in.txt}}
        sinks: {store: {from: feed, file: 'in.txt/${SECRET}/out'}}
        """
    local.topology(QUICK, stages)
    local.supervisor = local.spawn("start")
    local.wait_stage("store", state="failing")
    local.topology(ALERT, stages)
    assert "the alert command" in local.etl("apply").stdout
    assert events(local, 1) == [("failing", "store")]
    assert "${SECRET}" in local.records("alerts.jsonl")[0]["message"]
    assert "hunter22" not in local.lines("alerts.jsonl")[0]


@pytest.mark.parametrize(
    ("command", "logged"),
    [
        ("'echo oops >&2; exit 7'", ["oops", "exited with status 7"]),
        ("[./absent]", ["./absent does not exist"]),
    ],
)
def test_a_failing_command_is_only_logged(local, command, logged):
    rejecting(local, 1, f"{QUICK}alert: {command}\n")
    log = local.etl("run", expect=4).stderr
    for text in logged:
        assert f"the alert command, for 'dead_letter': {text}" in log


def test_a_hung_command_holds_nothing_up_and_dies_with_the_supervisor(local):
    rejecting(local, 1, f"{QUICK}alert: 'sleep 1000 & echo $! >> pids; wait'\n")
    local.start()
    pid = local.wait_lines("pids", 1)[0]
    append(local, "in.txt", "2\n")
    local.wait_stage("work", dead=2)
    local.supervisor.kill()
    wait_for(lambda: not is_alive(pid), "the command to die")


def test_a_run_does_not_wait_long_for_a_hung_command(local):
    rejecting(local, 1, f"{QUICK}alert: sleep 1000\n")
    assert "alerts not delivered: 1" in local.etl("run", expect=4).stderr


def test_a_supervisor_with_nothing_to_tell_sleeps(local):
    from_source(local, "run: seq 3, stale_after: 1h", ALERT)
    local.start()
    local.wait_stage("store", in_=3)
    status = Path(f"/proc/{local.supervisor.pid}/status")
    seen = []

    def has_slept():
        seen.append(status.read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0])
        return len(seen) > 90 and len(set(seen[-90:])) == 1

    wait_for(has_slept, "seconds with no waking")
