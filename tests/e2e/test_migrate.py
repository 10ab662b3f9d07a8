"""`etlctl migrate`: a topology goes on, on Kafka, from exactly where it was."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
from collections import Counter

import kit
import pytest
from harness import ETLCTL, QUICK, Project, brokers, wait_for

COUNTS = ("in", "out", "dropped", "dead", "restarts", "last_success", "last_error")
THREE = "kafka: {partitions: 3}\n"


@pytest.fixture
def neighbour(tmp_path_factory):
    """A second host of the same topology, with a folder of its own."""
    made = Project(tmp_path_factory.mktemp("neighbour"), "kafka")
    yield made
    made.close()


def copy_project(project, to):
    shutil.copytree(project.dir, to.dir, ignore=shutil.ignore_patterns(".etl"), dirs_exist_ok=True)


def home(project):
    return project.dir / ".etl" / project.name


def migrate(project, expect=0):
    result = project.etl("migrate", "--brokers", brokers(), "--json", expect=expect)
    return json.loads(result.stdout) if expect == 0 else result.stderr


def counts(project):
    stages = project.status()["stages"]
    return {name: [stage[field] for field in COUNTS] for name, stage in stages.items()}


def kill_migration(project, line, condition=lambda: True):
    """Kills a migration once it has logged `line` and `condition()` holds, and says whether it was
    still at work. Its log is a pipe that holds one line, so it gets at most two steps further."""
    log, end = os.pipe2(os.O_DIRECT)
    fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, 1)
    command = [ETLCTL, "migrate", "--brokers", brokers()]
    process = subprocess.Popen(command, cwd=project.dir, env=project.env, stderr=end)
    os.close(end)
    try:
        said = ""
        while line not in said:
            more = os.read(log, 4096)
            assert more, said
            said += more.decode()
        wait_for(condition, "the moment to kill")
    finally:
        process.kill()
        process.wait()
        os.close(log)
    return process.returncode == -signal.SIGKILL


def events(start, stop):
    return "".join(json.dumps({"id": n % 23, "n": n}) + "\n" for n in range(start, stop))


COUNTER = """
    if value["n"] % 10 == 3 and not os.path.exists("mended"):
        reply(reject="not yet")
        continue
    seen = (request["state"] or 0) + 1
    reply(out=[{"value": {**value, "seen": seen}}], state=seen)
"""


def counting(project, partitions, late=""):
    kit.json_module(project, COUNTER)
    project.topology(
        QUICK,
        f"""
        kafka: {{partitions: {partitions}}}
        sources:
          feed: {{file: in.jsonl, key: id}}
        processors:
          count: {{from: feed, run: exec python3 module.py, protocol: json, state: true}}
          first: {{from: feed, key_filter: new}}
        sinks:
          store: {{from: count, file: out.jsonl}}
          {late}
        """,
    )


def assert_counted(project, expected):
    """Each record is there once, and each key's count has gone up one by one."""
    records = project.records("out.jsonl")
    assert sorted(record["n"] for record in records) == sorted(expected)
    seen = Counter()
    for record in records:
        seen[record["id"]] += 1
        assert record["seen"] == seen[record["id"]]


@pytest.mark.parametrize("partitions", [1, 3])
def test_positions_state_and_letters_go_on(local, partitions):
    late = "late: {from: [feed, count.dead], file: late.jsonl}"
    local.write("in.jsonl", events(0, 100))
    counting(local, partitions, late)
    local.run(expect=4)
    counting(local, partitions)  # so that `late` falls behind
    kit.append(local, "in.jsonl", events(100, 200))
    local.run(expect=4)
    counting(local, partitions, late)
    local.etl("dlq", "drop", "count", "--key", "3")  # 3
    local.etl("dlq", "retry", "count", "--key", "13", "--force")  # 13
    before, letters, kept = counts(local), local.dead("count"), local.tail("count")

    report = migrate(local)
    assert report["stages"]["count"] == {
        "records": 180,
        "dead_letters": 20,
        "keys": 23,
        "shards": partitions,
    }
    shutil.rmtree(report["embedded_data"])
    assert local.status()["engine"] == "kafka"
    assert counts(local) == before
    assert local.stage("count")["lag"] == 0
    assert local.stage("late")["lag"] >= 110
    assert sorted(local.tail("count")) == sorted(kept)
    moved = local.dead("count")
    assert {letter["number"][0] for letter in moved} == set("012"[:partitions])
    for letter in letters + moved:
        del letter["number"]
    assert sorted(moved, key=str) == sorted(letters, key=str)

    # Only 183 and 193 have had no later success of their key.
    retried = json.loads(local.etl("dlq", "retry", "count", "--json").stdout)
    assert (retried["retried"], retried["held"]) == (2, 16)
    local.etl("dlq", "retry", "count", "--force")
    local.write("mended", "")
    kit.append(local, "in.jsonl", events(200, 300))
    done = local.run()
    assert (done["feed"]["out"], done["first"]["in"], done["first"]["out"]) == (100, 100, 0)
    assert_counted(local, set(range(300)) - {3})
    assert local.dead("count") == []
    assert local.stage("count")["dead"] == 0
    copied = local.records("late.jsonl")
    assert sorted(record["n"] for record in copied if "n" in record) == list(range(300))
    assert len({record["record"] for record in copied if "record" in record}) == 20
    assert len(copied) == 320


def test_another_host_takes_over_cursor_and_schedule(local, neighbour):
    kit.script(
        local,
        """
        note("runs.txt", os.environ["ETL_CURSOR"])
        print(json.dumps({"n": int(os.environ["ETL_CURSOR"]) + 1}))
        """,
    )
    local.topology(
        THREE,
        """
        sources:
          feed: {run: exec python3 module.py, format: json, cursor: n, cursor_start: "0", every: 1h}
        processors:
          work: {from: feed, pipe: cat}
        """,
    )
    local.run()
    local.run()
    migrate(local)
    copy_project(local, neighbour)
    neighbour.start()
    neighbour.wait_stage("feed", state="idle")
    neighbour.stop()
    assert neighbour.stage("work")["in"] == 2
    assert neighbour.lines("runs.txt") == ["0", "1"]
    neighbour.run()
    assert neighbour.lines("runs.txt") == ["0", "1", "2"]
    assert sorted(json.loads(line)["n"] for line in neighbour.tail("work")) == [1, 2, 3]


@pytest.mark.parametrize("partitions", [1, 3])
def test_open_records_keep_their_ids_and_settled_ones_stay_done(local, partitions):
    kit.json_module(
        local,
        """
        note("seen.txt", json.dumps([value["n"], request["id"]]))
        if value["n"] % 25 == 4 and not os.path.exists("mended"):
            reply(retry="not yet", after="1h")
        else:
            reply(out=[{"value": value}])
        """,
    )
    kit.chain(
        local,
        [{"n": n} for n in range(100)],
        "protocol: json, ordered: false",
        "format: json, key: n",
        f"{QUICK}kafka: {{partitions: {partitions}}}\n",
    )
    local.start()
    local.wait_stage("store", in_=96)
    local.stop()
    ids = dict(local.records("seen.txt"))
    migrate(local)
    local.write("mended", "")
    local.write("seen.txt", "")
    kit.append(local, "in.txt", "".join(f'{{"n": {n}}}\n' for n in range(100, 110)))
    local.run()
    again = sorted(local.records("seen.txt"))
    assert again[:4] == [[n, ids[n]] for n in (4, 29, 54, 79)]
    assert [n for n, _ in again[4:]] == list(range(100, 110))
    assert not {name for _, name in again[4:]} & set(ids.values())
    assert sorted(record["n"] for record in local.records("out.txt")) == list(range(110))


def test_append_that_no_commit_covers_is_not_repeated(local):
    local.write_lines("in.txt", kit.numbers(50))
    kit.from_source(local, "file: in.txt", THREE)
    local.run()
    stage = home(local) / "stages" / "store"
    earlier = {path: path.read_bytes() for path in stage.glob("stage.db*")}
    local.write_lines("in.txt", kit.numbers(120))
    local.run()
    for path in stage.glob("stage.db*"):
        path.unlink()
    for path, content in earlier.items():
        path.write_bytes(content)
    assert local.stage("store")["in"] == 50
    migrate(local)
    local.write_lines("in.txt", kit.numbers(130))
    local.run()
    assert sorted(local.lines("out.txt"), key=int) == kit.numbers(130)
    assert local.stage("store")["in"] == 130


def test_file_stages_stay_with_their_host(local, neighbour):
    local.write_lines("in.txt", kit.numbers(10))
    kit.from_source(local, "file: in.txt")
    local.run()
    migrate(local)
    copy_project(local, neighbour)
    assert neighbour.etl("run").stderr.count("its files are on the host") == 2
    local.write_lines("in.txt", kit.numbers(12))
    local.run()
    assert local.lines("out.txt") == kit.numbers(12)


def test_kills_during_the_move(local, neighbour):
    def records(start, stop):
        return "".join(f'{{"n":{n}}}\n' for n in range(start, stop))

    def topology(sinks):
        local.topology(
            THREE,
            """
            sources:
              feed: {file: in.jsonl, key: n}
            processors:
              first: {from: feed, key_filter: new}
            """,
            "sinks: {store: {from: first, file: out.jsonl}}\n" if sinks else "",
        )

    local.write("in.jsonl", records(0, 70_000))
    topology(True)
    local.run()
    kit.append(local, "in.jsonl", records(70_000, 130_000))
    topology(False)
    local.run()
    topology(True)
    copy_project(local, neighbour)

    def has_landed(stage):
        return neighbour.etl("tail", stage, "-n", "1").stdout

    assert kill_migration(local, "[feed] copying records")
    for command in ("run", "start", "status"):
        assert "partly migrated" in local.etl(command, expect=1).stderr
    assert "partly migrated" in neighbour.etl("run", expect=1).stderr
    assert kill_migration(local, "[feed] copying records", lambda: has_landed("feed"))
    assert kill_migration(local, "[first] copying records")
    kill_migration(local, "[first] copying state")
    local.etl("migrate")  # it remembers where to

    kit.append(local, "in.jsonl", records(129_000, 131_000))
    done = local.run()
    assert (done["first"]["in"], done["first"]["out"]) == (2000, 1000)
    assert sorted(record["n"] for record in local.records("out.jsonl")) == list(range(131_000))


def test_last_step_is_resumed(local):
    local.write_lines("in.txt", kit.numbers(10))
    kit.from_source(local, "file: in.txt")
    local.run()
    assert kill_migration(local, "[feed] copying records")
    obstacle = home(local) / "embedded"
    obstacle.touch()
    assert str(obstacle) in migrate(local, expect=1)
    assert "too late" in local.etl("migrate", "--cancel", expect=1).stderr
    # As a kill between the two renames leaves it.
    obstacle.unlink()
    obstacle.mkdir()
    (home(local) / "stages").rename(obstacle / "stages")
    assert migrate(local)["moved"]
    assert local.stage("store")["in"] == 10
    assert local.run()["store"]["in"] == 0
    assert (obstacle / "stages" / "feed" / "topics").is_dir()


def test_cancel_goes_back_to_embedded(local):
    local.write_lines("in.txt", kit.numbers(10))
    kit.from_source(local, "file: in.txt")
    local.run()
    assert kill_migration(local, "[feed] copying records")
    local.etl("migrate", "--cancel")
    local.write_lines("in.txt", kit.numbers(20))
    local.run()
    assert local.status()["engine"] == "embedded"
    assert local.lines("out.txt") == kit.numbers(20)
    assert "already holds data" in migrate(local, expect=1)


def test_refusals(local, neighbour):
    local.write_lines("in.txt", kit.numbers(10))
    kit.from_source(local, "file: in.txt")
    assert "nothing is stored" in migrate(local, expect=1)
    assert not home(local).exists()
    local.start()
    assert "is running" in migrate(local, expect=75)
    local.wait_stage("store", in_=10)
    local.stop()
    assert "--brokers" in local.etl("migrate", expect=2).stderr

    copy_project(local, neighbour)
    neighbour.run()
    assert f"{local.name}.feed already holds data" in migrate(local, expect=1)
    assert local.run()["store"]["in"] == 0
    assert local.status()["engine"] == "embedded"
    assert migrate(neighbour)["moved"] is False
    elsewhere = neighbour.etl("migrate", "--brokers", f"{brokers()},{brokers()}", expect=1)
    assert "other brokers" in elsewhere.stderr


def test_records_written_by_others_meanwhile_are_noticed(local, neighbour):
    local.write_lines("in.txt", kit.numbers(10))
    kit.from_source(local, "file: in.txt")
    local.run()
    assert kill_migration(local, "[feed] copying records")
    neighbour.topology(f"sources: {{other: {{run: echo 1, topic: {local.name}.feed}}}}")
    neighbour.run()
    assert "records that this migration did not write" in migrate(local, expect=1)
    assert (home(local) / "stages" / "feed" / "topics").is_dir()


def test_stage_that_left_the_file_is_kept(local):
    kit.chain(local, kit.numbers(10), "pipe: cat", command=None)
    local.run()
    local.topology("sources: {feed: {file: in.txt}}")
    result = local.etl("migrate", "--brokers", brokers())
    assert "the stage 'work' is stored" in result.stderr
    assert result.stdout.splitlines()[1].split() == ["feed", "10", "0", "0", "1"]
    assert (home(local) / "embedded" / "stages" / "work" / "stage.db").is_file()


def test_large_records_move_whole(local):
    lines = [letter * (15 << 20) for letter in "abc"]
    local.write_lines("in.txt", lines)
    local.topology("sources: {feed: {file: in.txt}}")
    local.run()
    local.topology("sources: {feed: {file: in.txt, max_record: 1MiB}}")
    assert "raise the topic's max.message.bytes" in migrate(local, expect=1)
    local.topology(f"sources: {{feed: {{file: in.txt, topic: {local.name}.roomy}}}}")
    migrate(local)
    assert local.tail("feed") == lines
