"""One topology on several hosts, each of which is a state directory."""

import collections
import json
import shutil
import signal

import pytest
from harness import QUICK, Project, kill, wait_for
from kit import append, json_module, numbers, script, stream_module


@pytest.fixture
def other(kafka):
    """A second host for the topology of `kafka`, in the same folder."""
    host = Project(kafka.dir, "kafka")
    host.env["ETL_STATE_DIR"] = str(kafka.dir / "other")
    yield host
    host.close()


def cluster(partitions):
    return f"kafka: {{partitions: {partitions}, properties: {{session.timeout.ms: 3000}}}}\n"


def holders(host, stage):
    return {name: n for name, n in host.stage(stage)["hosts"].items() if n}


COUNTS = """
note("hosts-" + os.environ["ETL_TEST_MARK"], "") if once(f"began-{os.getpid()}") else None
count = (request["state"] or 0) + 1
reply(out=[{"value": [value["k"], count]}], state=count)
"""

COUNTING = """
sources: {feed: {file: in.txt, key: k, every: 20ms}}
processors:
  work: {from: feed, run: exec python3 module.py, protocol: json, state: true}
sinks: {store: {from: work, file: out.txt}}
"""


def feed(project, first, count):
    append(project, "in.txt", "".join(f'{{"k": {n % 101}}}\n' for n in range(first, first + count)))


def assert_counted(project, total):
    got = collections.defaultdict(list)
    for key, count in project.records("out.txt"):
        got[key].append(count)
    assert got == {k: list(range(1, len(range(k, total, 101)) + 1)) for k in range(101)}


def test_a_second_host_joins_partway_through_and_each_record_counts_once(kafka, other):
    json_module(kafka, f'if value.get("hold"): await_file("go")\n{COUNTS}')
    kafka.topology(QUICK, cluster(4), COUNTING)
    feed(kafka, 0, 30_000)
    append(kafka, "in.txt", f'{{"k": {30_000 % 101}, "hold": true}}\n')
    feed(kafka, 30_001, 69_999)
    kafka.start()
    wait_for(lambda: kafka.stage("work")["out"] > 0)
    other.start()
    wait_for(lambda: list(holders(kafka, "work").values()) == [2, 2])
    assert kafka.stage("work")["out"] < 100_000
    kafka.write("go", "")
    for host in (kafka, other):
        host.wait_stage("work", in_=100_000, out=100_000, lag=0)
        host.wait_stage("store", out=100_000)
    assert (kafka.dir / f"hosts-{other.name}").exists()
    assert_counted(kafka, 100_000)
    status = other.status()
    first = kafka.status()["host"]
    assert status["hosts"] == {first: ["feed", "work", "store"], status["host"]: ["work"]}
    assert f"{first}: feed, work (2 shards), store" in other.etl("status").stdout


def test_state_follows_partitions_when_a_host_dies_and_a_zombie_cannot_commit(kafka, other):
    json_module(kafka, COUNTS)
    kafka.topology(QUICK, cluster(4), COUNTING)
    feed(kafka, 0, 2000)
    kafka.start()
    other.start("--only", "work")
    wait_for(lambda: len(holders(kafka, "work")) == 2)
    assert other.stage("feed")["state"] == "stopped"
    feed(kafka, 2000, 2000)
    zombie = other.stage("work")["pid"]
    kill(zombie, signal.SIGSTOP)
    feed(kafka, 4000, 2000)
    kafka.wait_stage("store", out=6000)
    kill(zombie, signal.SIGCONT)
    wait_for(lambda: len(holders(kafka, "work")) == 2)
    feed(kafka, 6000, 2000)
    other.supervisor.kill()
    kafka.wait_stage("work", lag=0, in_=8000)
    kafka.wait_stage("store", lag=0)
    assert_counted(kafka, 8000)


def test_a_host_that_lost_its_state_directory_restores_it(kafka):
    json_module(kafka, COUNTS)
    kafka.topology(cluster(3), COUNTING)
    feed(kafka, 0, 500)
    kafka.run()
    shutil.rmtree(kafka.dir / ".etl")
    assert kafka.stage("work")["in"] == 500
    feed(kafka, 500, 300)
    assert {stage["in"] for stage in kafka.run().values()} == {300}
    assert_counted(kafka, 800)


def test_a_source_runs_on_one_host_and_fails_over_with_its_schedule_and_cursor(kafka, other):
    script(kafka, """put(json.dumps({"n": int(os.environ["ETL_CURSOR"]) + 1}) + "\\n")""")
    source = "run: python3 module.py, every: 1h, cursor: n, cursor_start: 0"
    kafka.topology(cluster(1), f"sources: {{feed: {{{source}}}}}")
    kafka.start()
    kafka.wait_stage("feed", state="idle", out=1)
    other.start()
    hosts = {host.status()["host"]: host for host in (kafka, other)}
    [name] = wait_for(lambda: len(kafka.stage("feed")["hosts"]) == 2 and holders(kafka, "feed"))
    active = hosts.pop(name)
    [(spare_name, spare)] = hosts.items()
    spare.wait_stage("feed", state="standby")
    assert f"the host {spare_name} has no work" in active.etl("status").stderr
    spare.etl("poll", "feed")
    active.wait_stage("feed", state="idle", out=2)
    active.supervisor.kill()
    assert spare.wait_stage("feed", state="idle")["out"] == 2
    spare.etl("poll", "feed")
    spare.wait_stage("feed", out=3)
    assert spare.tail("feed") == ['{"n": 1}', '{"n": 2}', '{"n": 3}']


def test_file_stages_stay_with_their_host_until_they_are_adopted(kafka, other):
    kafka.write("in.txt", "1\n")
    kafka.topology("sources: {feed: {file: in.txt}}\nsinks: {store: {from: feed, file: out.txt}}")
    kafka.run()
    append(kafka, "in.txt", "2\n")
    assert "--adopt" in other.etl("run").stderr
    other.start()
    assert other.stage("store")["state"] == "standby"
    other.stop()
    assert kafka.lines("out.txt") == ["1"]
    other.run("--adopt")
    append(kafka, "in.txt", "3\n")
    kafka.run()
    assert kafka.lines("out.txt") == ["1", "2"]


def test_only_runs_a_part_and_refuses_an_unknown_stage(project):
    stream_module(project)
    project.write_lines("in.txt", numbers(3))
    project.topology(COUNTING.replace("key: k, ", "").replace(", protocol: json, state: true", ""))
    assert "did you mean 'work'" in project.etl("start", "--only", "feed,wrk", expect=2).stderr
    project.start("--only", "feed,work")
    project.wait_stage("work", out=3)
    assert project.stage("store")["state"] == "stopped" and project.lines("out.txt") == []


@pytest.mark.parametrize(("left", "right"), [(1, 1), (3, 3), (2, 5)])
def test_stateful_stages_give_the_same_results_with_any_partition_counts(kafka, left, right):
    json_module(kafka, COUNTS)
    rows = [{"k": n % 101, "g": n % 7} for n in range(1000)]
    kafka.write_lines("a.txt", rows[:400])
    kafka.write_lines("b.txt", rows[400:])
    kafka.topology(
        f"""
        sources:
          a: {{file: a.txt, key: k, partitions: {left}}}
          b: {{file: b.txt, key: k, partitions: {right}}}
          bare: {{file: a.txt, partitions: {right}}}
        processors:
          work: {{from: [a, b], run: python3 module.py, protocol: json, state: true}}
          keys: {{from: [a, b], key_filter: new}}
          groups: {{from: [a, b], key_filter: {{by: g}}}}
          again: {{from: [a, b], pipe: cat, key: g, partitions: 4}}
          rekeyed: {{from: again, key_filter: new}}
          whole: {{from: [bare, b], key_filter: {{by: [k, g]}}}}
        sinks: {{store: {{from: work, file: out.txt}}}}
        """
    )
    did = kafka.run()
    assert_counted(kafka, 1000)
    distinct = len({json.dumps(row) for row in rows})
    passed = [did[name]["out"] for name in ("keys", "groups", "rekeyed", "whole")]
    assert passed == [101, 7, 7, distinct]


def test_open_windows_follow_their_stage_to_another_host(kafka, other):
    query = "SELECT count(*) AS n, sum(k) AS s FROM TUMBLE(feed, k, INTERVAL '1 second')"
    kafka.topology(
        cluster(4),
        "sources: {feed: {file: in.txt, every: 20ms}}\n",
        f"processors: {{work: {{from: feed, sql: {json.dumps(query)}}}}}\n",
    )
    kafka.write_lines("in.txt", ({"k": k} for k in range(1500)))
    other.start("--only", "work")
    kafka.start("--only", "feed")
    kafka.wait_stage("work", in_=1500, out=1)
    other.supervisor.kill()
    kafka.stop()
    append(kafka, "in.txt", "".join(f'{{"k": {k}}}\n' for k in range(1500, 2001)))
    kafka.start()
    kafka.wait_stage("work", in_=2001, out=2)
    sums = sorted((row["n"], row["s"]) for row in map(json.loads, kafka.tail("work")))
    assert sums == [(1000, sum(range(1000))), (1000, sum(range(1000, 2000)))]
