"""reset: of a stage, of one that the file no longer has, and of everything."""

import itertools
import json
import shutil
import subprocess

import faulty
from harness import QUICK, Project, brokers, kill, wait_for
from kit import append, chain, from_source, json_module, numbers

COUNTS = """
if value["k"] == "bad":
    reply(reject="no good")
else:
    n = (request["state"] or 0) + 1
    reply(out=[{"value": [value["k"], n]}], state=n)
"""


def counting(project, keys, defaults=QUICK):
    json_module(project, COUNTS)
    source = "key: k, format: json, every: 20ms"
    chain(project, [{"k": key} for key in keys], "protocol: json, state: true", source, defaults)


def reset(project, *args):
    return json.loads(project.etl("reset", *args, "--yes", "--json").stdout)


def topics(project):
    listing = subprocess.check_output(["kcat", "-b", brokers(), "-L", "-J"])
    names = (topic["topic"] for topic in json.loads(listing)["topics"])
    return {name.replace(project.name, "T") for name in names if project.name in name}


def test_a_stopped_stage_becomes_as_new(project):
    counting(project, ["a", "bad", "a"])
    project.run(expect=4)
    project.etl("pause", "work")
    asked = project.etl("reset", "work", expect=2)
    assert "would delete" in asked.stdout
    assert "2 records" in asked.stdout
    assert len(project.dead("work")) == 1

    assert reset(project, "work")["records"] == 2
    assert (project.tail("work"), project.dead("work")) == ([], [])
    assert project.etl("state", "count", "work").stdout == "0\n"
    assert [project.stage("work")[count] for count in ("in", "out", "dead")] == [0, 0, 0]
    project.run(expect=4)
    assert project.records("out.txt") == [["a", 1], ["a", 2]] * 2
    assert len(project.dead("work")) == 1

    reset(project, "store")
    assert len(project.lines("out.txt")) == 4
    project.run()
    assert project.records("out.txt") == [["a", 1], ["a", 2]] * 3


def test_a_running_stage_is_reset_and_its_readers_lose_nothing(project):
    counting(project, "aa")
    project.start()
    project.wait_stage("store", in_=2, lag=0)
    project.etl("pause", "store")
    append(project, "in.txt", '{"k": "a"}\n')
    project.wait_stage("work", out=3)
    feed = project.stage("feed")["pid"]

    done = reset(project, "work")
    assert done["records"] == 2
    assert done["unread"] == [{"output": "work", "reader": "store", "records": 1}]
    project.etl("resume", "store")
    project.wait_lines("out.txt", 6)
    assert [n for _, n in project.records("out.txt")] == [1, 2, 3, 1, 2, 3]
    assert [json.loads(line)[1] for line in project.tail("work")] == [3, 1, 2, 3]
    assert project.stage("feed")["pid"] == feed

    reset(project)
    project.wait_lines("out.txt", 9)
    project.wait_stage("store", in_=3, lag=0)
    assert [n for _, n in project.records("out.txt")[6:]] == [1, 2, 3]


def test_only_a_reader_that_has_been_started_keeps_records(project):
    project.write_lines("in.txt", ["a", "b"])
    project.topology(QUICK, "sources: {feed: {file: in.txt}}\n")
    project.run()
    append(project, "topology.yaml", "sinks: {store: {from: feed, pipe: exit 75}}\n")
    assert reset(project, "feed")["records"] == 2
    project.run(expect=1)
    assert reset(project, "feed")["unread"][0]["records"] == 2
    reset(project, "store")
    assert reset(project, "feed")["records"] == 2


def test_unread_dead_letters_and_unknown_stages_are_refused(local):
    counting(local, ["bad"])
    append(local, "topology.yaml", "  letters: {from: work.dead, pipe: exit 75}\n")
    local.run(expect=1)
    refusal = local.etl("reset", "work", "--yes", expect=1).stderr
    assert "letters has yet to read 1 of the dead letters of work" in refusal
    assert "did you mean 'work'" in local.etl("reset", "wrok", "--yes", expect=2).stderr
    local.etl("reset", "../stages", "--yes", expect=2)
    assert len(local.dead("work")) == 1


def test_a_stray_goes_entirely(project):
    counting(project, "a")
    project.run()
    from_source(project, "file: in.txt")
    assert "'etlctl reset work'" in project.etl("run").stderr
    assert reset(project, "work")["ids"] == ["work"]
    assert "not in the topology" not in project.etl("run").stderr
    project.etl("reset", "work", "--yes", expect=2)
    assert project.engine == "embedded" or not any("work" in name for name in topics(project))


def test_everything_goes_but_what_is_the_users(project):
    project.env["ETL_STATE_DIR"] = str(project.dir / "shared")
    theirs = {"notes", "logs/app.log", "run/script", "stages/one/plan"}
    for name in theirs:
        project.write(f"shared/{name}", "mine")
    counting(project, "aa")
    project.start()
    project.wait_lines("out.txt", 2)
    project.stop()
    from_source(project, "file: in.txt")
    assert "feed, store, work" in project.etl("reset", expect=2).stdout

    reset(project)
    shared = project.dir / "shared"
    left = {str(path.relative_to(shared)) for path in shared.rglob("*")}
    assert left == theirs | {"logs", "run", "stages", "stages/one"}
    if project.env.pop("ETL_BROKERS", None):
        assert topics(project) == set()
    else:
        project.env["ETL_BROKERS"] = brokers()
    assert project.run()["store"]["in"] == 2


def test_other_peoples_topics_stay(kafka):
    name = kafka.name
    maker = Project(kafka.dir / "maker", "kafka")
    maker.write_lines("in.txt", ["a"])
    others = "".join(
        f"  s{i}: {{file: in.txt, topic: {name}.{t}}}\n"
        for i, t in enumerate(("old", "copy.raw", "copy.v2"))
    )
    maker.topology(f"sources:\n{others}")
    maker.run()
    copy = f"sources:\n  copy: {{consume: {name}.copy.raw, topic: chosen-{name}}}\n"
    kafka.topology(copy + f"  old: {{consume: {name}.old, topic: was-{name}}}\n")
    kafka.run()
    assert json.loads(kafka.etl("replay", "copy", "--json").stdout)["records"] == 1
    kafka.run()
    assert kafka.tail("copy") == ["a", "a"]

    kafka.topology(copy)
    done = reset(kafka)
    assert done["emptied_topics"] == [f"chosen-{name}"]
    assert sorted(done["other_topics"]) == [f"{name}.copy.v2", f"{name}.old"]
    assert topics(kafka) == {"T.old", "T.copy.raw", "T.copy.v2", "chosen-T", "was-T"}
    kafka.run()
    assert kafka.tail("copy") == ["a"]


def test_a_stage_is_reset_for_every_host_and_may_change_its_shards(kafka):
    other = Project(kafka.dir, "kafka")
    other.env["ETL_STATE_DIR"] = str(kafka.dir / "other")
    cluster = "kafka: {partitions: 2, properties: {session.timeout.ms: 2000}}\n"
    counting(kafka, numbers(10), QUICK + cluster)
    try:
        other.start()
        other.wait_stage("store", in_=10)
        refusal = kafka.etl("reset", "work", "--yes", expect=1).stderr
        assert f"work runs on the host {other.status()['host']};" in refusal
        kafka.etl("reset", "--yes", expect=1)
        other.stop()
        wait_for(lambda: not kafka.status()["hosts"], "the other host to leave its groups")
        assert "add --adopt" in kafka.etl("reset", "store", "--yes", expect=1).stderr

        reset(kafka, "work")
        assert other.etl("state", "count", "work").stdout == "0\n"
        other.start()
        other.wait_stage("store", in_=20)
        assert {n for _, n in other.records("out.txt")} == {1}

        kill(other.supervisor.pid)
        other.supervisor.wait()
        other.supervisor = None
        wait_for(lambda: not other.processes())
        text = (kafka.dir / "topology.yaml").read_text()
        text = text.replace("work: {from: feed", "work: {from: [feed, feed.dead]")
        kafka.write("topology.yaml", text)
        reset(other, "work")
        assert other.run()["store"]["in"] == 10
    finally:
        other.close()


def interrupt(project, fault, *args):
    """Whether the fault came before the end of the reset."""
    shutil.rmtree(project.dir / "ledger", ignore_errors=True)
    (project.dir / "ledger").mkdir()
    faulty.mount(project, ".etl", ledger=project.dir / "ledger", at=fault)
    result = project.etl("reset", *args, "--yes", expect=None)
    faulty.unmount(project)
    return result.returncode != 0


def test_an_interrupted_reset_leaves_a_stage_old_or_new_or_refusing(local):
    local.write_lines("in.txt", ["a", "b"])
    from_source(local, "file: in.txt")
    local.run()
    shutil.copytree(local.dir / ".etl", local.dir / "before")
    for args, stride in ((["feed"], 7), (["store"], 4), ([], 7)):
        outcomes = set()
        for call in itertools.count(1, stride):
            shutil.rmtree(local.dir / ".etl")
            shutil.copytree(local.dir / "before", local.dir / ".etl")
            local.write("out.txt", "")
            was_cut = interrupt(local, f"{call}:crash", *args)
            run = local.etl("run", expect=(0, 1))
            if run.returncode:
                assert "was interrupted" in run.stderr
                assert local.lines("out.txt") == []
                reset(local, *args)
                local.run()
            assert local.lines("out.txt") in ([], ["a", "b"])
            outcomes.add(
                "refused" if run.returncode else "new" if local.lines("out.txt") else "old"
            )
            if not was_cut:
                break
        assert outcomes == {"old", "refused", "new"}


def test_a_reset_that_dies_after_kafka_has_deleted_is_finished_by_the_next(kafka):
    kafka.write_lines("in.txt", ["a", "b"])
    from_source(kafka, "file: in.txt")
    kafka.run()
    assert interrupt(kafka, "1:crash:unlink:*intent*", "store")
    assert "T.store._state" not in topics(kafka)
    assert "was interrupted" in kafka.etl("run", expect=1).stderr
    reset(kafka, "store")
    kafka.run()
    assert kafka.lines("out.txt") == ["a", "b"] * 2
