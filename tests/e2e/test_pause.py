"""pause and resume, and repairs of a stage that its supervisor does not have up."""

import pytest
from harness import wait_for
from kit import append, chain, from_source, json_module, numbers, stream_module

STAGES = ["feed", "work", "store"]


def add(project, first, last):
    append(project, "in.txt", "".join(f"{n}\n" for n in range(first, last + 1)))


@pytest.mark.parametrize("stage", STAGES)
def test_a_paused_stage_takes_nothing_even_after_a_restart_and_loses_nothing(project, stage):
    stream_module(project)
    chain(project, numbers(3), source="every: 20ms")
    project.start()
    project.wait_stage("store", out=3)
    assert "is paused" in project.etl("pause", stage).stdout
    assert "already" in project.etl("pause", stage).stdout
    project.wait_stage(stage, state="paused")
    add(project, 4, 6)
    project.stop()
    project.start()
    for earlier in STAGES[: STAGES.index(stage)]:
        project.wait_stage(earlier, out=6)
    assert project.wait_stage(stage, state="paused")["out"] == 3
    assert "is resumed" in project.etl("resume", stage).stdout
    assert project.wait_lines("out.txt", 6) == numbers(6)
    assert project.stage(stage)["state"] != "paused"
    assert "was not paused" in project.etl("resume", stage).stdout


def test_a_stopped_topology_can_be_paused_and_a_run_leaves_the_stage_out(project):
    stream_module(project)
    chain(project, numbers(3))
    project.etl("pause", "work")
    did = project.run()
    assert (did["feed"]["out"], did["work"]["in"]) == (3, 0)
    assert "once it is resumed" in project.etl("replay", "work").stdout
    assert "when it next runs" in project.etl("resume", "work").stdout
    project.run()
    assert project.lines("out.txt") == numbers(3)


def test_pausing_in_mid_stream_loses_and_repeats_nothing(project):
    stream_module(project, "time.sleep(0.0002)")
    chain(project, numbers(3000), "workers: 2")
    project.start()
    for _ in range(3):
        project.etl("pause", "work")
        project.etl("resume", "work")
    assert project.wait_lines("out.txt", 3000) == numbers(3000)


def with_a_letter(project):
    json_module(project, 'reply(reject="bad")')
    chain(project, ["1"], "protocol: json")
    project.run(expect=4)


def test_a_stage_that_only_leaves_out_can_be_repaired(project):
    with_a_letter(project)
    project.start("--only", "feed")
    assert "when the stage next runs" in project.etl("dlq", "retry", "work").stdout
    assert project.dead("work") == []
    assert project.stage("work")["state"] == "stopped"


def test_a_stage_whose_adapter_keeps_dying_can_be_paused(project):
    chain(project, numbers(3), "key_filter: new", command=None)
    (project.dir / "out.txt").mkdir()
    project.supervisor = project.spawn("start")
    project.wait_log("starting again")
    assert "is paused" in project.etl("pause", "store").stdout
    (project.dir / "out.txt").rmdir()
    project.wait_stage("store", state="paused")
    project.etl("resume", "store")
    wait_for(lambda: project.lines("out.txt") == numbers(3))


def test_a_source_that_never_rests_is_paused_and_resumed(local):
    from_source(local, "run: 'while echo y; do :; done'")
    local.start()
    local.wait_lines("out.txt", 1)
    assert "was not paused" in local.etl("resume", "feed").stdout
    local.etl("pause", "feed")
    local.wait_stage("feed", state="paused")
