"""kill -9 of modules, adapters and the supervisor, at random moments."""

import collections
import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest
from harness import is_alive, kill, wait_for
from kit import append, chain, from_source, json_module, numbers, script, stream_module

# A kill is no fault of the record that it happens to hit.
PATIENT = "defaults: {retries: 1000, backoff: {min: 5ms, max: 20ms}}\n"


def kill_until_done(project, feed, total):
    """Feeds in.txt bit by bit, so that every stage has work in hand when it is killed."""
    seed = int(os.environ.get("ETL_TEST_SEED", random.randrange(2**32)))
    print(f"ETL_TEST_SEED={seed}")
    chance = random.Random(seed)
    kills = collections.Counter()
    project.start()
    for step, part in enumerate(feed):
        stages = project.status()["stages"].values()
        victims = {
            "module": [pid for stage in stages for pid in stage["module_pids"]],
            "adapter": [stage["pid"] for stage in stages if stage["pid"]],
            "supervisor": [project.supervisor.pid],
        }
        with open(project.dir / "in.txt", "a") as file:
            file.writelines(f"{json.dumps(record)}\n" for record in part)
        time.sleep(chance.uniform(0.01, 0.15))
        kind = "supervisor" if step % 8 == 7 else "module" if step % 4 == 0 else "adapter"
        if victims[kind]:
            kill(chance.choice(victims[kind]))
            kills[kind] += 1
        if kind == "supervisor":
            project.supervisor.wait()
            wait_for(lambda: not project.processes(), "all processes to die with the supervisor")
            project.start()
    wait_for(lambda: project.stage("store")["out"] >= total, "every record to be stored")
    project.stop()
    assert project.run()["store"]["in"] == 0
    assert len(kills) == 3, kills


def in_parts(records, count):
    size = -(-len(records) // count)
    return [records[start : start + size] for start in range(0, len(records), size)]


def test_200000_records_arrive_once_each_and_in_order(project):
    stream_module(project, "record = record[:-1] + ', \"seen\": true}'")
    project.write("in.txt", "")
    project.topology(
        PATIENT,
        """
        sources: {feed: {file: in.txt, key: id, every: 10ms}}
        processors:
          fresh: {from: feed, key_filter: new}
          work: {from: fresh, run: exec python3 module.py}
        sinks: {store: {from: work, file: out.txt}}
        """,
    )
    count = 200_000
    records = [{"id": id_} for n in range(count) for id_ in ([n, n // 2] if n % 10 == 0 else [n])]
    kill_until_done(project, in_parts(records, 48), count)
    assert project.lines("out.txt") == [f'{{"id": {n}, "seen": true}}' for n in range(count)]
    stages = project.status()["stages"]
    assert (stages["fresh"]["in"], stages["fresh"]["out"]) == (len(records), count)
    assert (stages["work"]["out"], stages["store"]["out"]) == (count, count)


@pytest.mark.parametrize("ordered", ["true", "false"])
def test_a_module_with_state_and_four_workers_counts_exactly(project, ordered):
    json_module(
        project,
        """
        count = (request["state"] or 0) + 1
        reply(out=[{"value": [request["key"], value["n"], count]}], state=count)
        """,
    )
    options = f"protocol: json, state: true, workers: 4, ordered: {ordered}"
    chain(project, [], options, source="key: k, every: 10ms", defaults=PATIENT)
    records = [{"k": f"k{n * n % 97}", "n": n} for n in range(20_000)]
    kill_until_done(project, in_parts(records, 32), len(records))
    counts = collections.Counter()
    expected = []
    for record in records:
        counts[record["k"]] += 1
        expected.append([record["k"], record["n"], counts[record["k"]]])
    got = project.records("out.txt")
    if ordered == "false":
        got.sort(key=lambda row: row[0])
        expected.sort()
    assert got == expected


def test_a_pipe_with_workers_loses_and_repeats_nothing(project):
    options = "pipe: sed p; sleep .2, workers: 2"
    chain(project, [], options, "every: 10ms", defaults=PATIENT, command=None)
    kill_until_done(project, in_parts(list(range(20_000)), 24), 40_000)
    assert project.records("out.txt") == [n for n in range(20_000) for _ in "12"]


def test_a_kill_between_the_filters_check_and_its_commit_passes_the_record_once(project):
    """While the filter is frozen the record reaches it; it is killed at each moment after that."""
    chain(project, [], "key_filter: new", "key: id, every: 10ms", PATIENT, command=None)
    project.start()
    for n in range(12):
        pid = project.wait_stage("work", state="running", out=n)["pid"]
        kill(pid, signal.SIGSTOP)
        with open(project.dir / "in.txt", "a") as file:
            file.write(f'{{"id": {n}}}\n' * 2)
        project.wait_stage("feed", out=2 * n + 2)
        kill(pid, signal.SIGCONT)
        time.sleep(n * n / 20000)
        kill(pid)
        wait_for(lambda pid=pid: project.stage("work")["pid"] not in (pid, None))
    project.wait_stage("work", in_=24)
    project.wait_stage("store", lag=0)
    assert project.records("out.txt") == [{"id": n} for n in range(12)]


@pytest.mark.parametrize("victims", ["supervisor", "adapters", "all at once"])
def test_nothing_in_a_modules_group_outlives_a_kill(project, victims):
    script(
        project,
        """
        import subprocess
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child = subprocess.Popen(["sleep", "1000"], stdin=subprocess.DEVNULL)
        note("pids", f"{os.getpid()} {child.pid}")
        os.closerange(0, 1024)
        time.sleep(1000)
        """,
    )
    from_source(project, "run: python3 module.py & wait, stop_timeout: 0")
    project.start()
    family = project.wait_lines("pids", 1)[0].split()
    (project.dir / "module.py").write_text("")
    status = project.status()
    adapters = [stage["pid"] for stage in status["stages"].values()]
    doomed = {"supervisor": [status["pid"]], "adapters": adapters}.get(
        victims, [status["pid"], *adapters]
    )
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in doomed:
            kill(pid, number)
    wait_for(lambda: not any(is_alive(pid) for pid in family + adapters), "the group to die")
    assert project.status()["running"] == (victims == "adapters")


def test_a_killed_adapter_comes_back_and_the_others_stay(project):
    stream_module(project)
    chain(project, numbers(3))
    project.start()
    project.wait_stage("store", out=3)
    before = project.status()["stages"]
    kill(before["work"]["pid"])
    stage = project.wait_stage("work", restarts=1, state="running")
    assert stage["pid"] != before["work"]["pid"] and "signal 9" in stage["last_error"]
    assert project.stage("store")["pid"] == before["store"]["pid"]


HOLDS_THE_DATABASE = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
print(database.execute("SELECT count(*) FROM state").fetchall(), flush=True)
sys.stdin.read()
"""


def test_a_commit_that_a_kill_left_unpublished_does_not_come_back(local):
    """SQLite writes a commit to its log, and then publishes it in an index that lasts while any
    process has the database open. Putting the old index back stands for a kill between the two."""

    def crash():
        local.supervisor.kill()
        wait_for(lambda: not local.processes())

    local.write("in.txt", "1\n")
    local.topology("sources: {feed: {file: in.txt, every: 1h}}")
    local.run()
    local.start()
    database = local.dir / ".etl" / local.name / "stages/feed/stage.db"
    with subprocess.Popen(
        [sys.executable, "-c", HOLDS_THE_DATABASE, database],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as reader:
        reader.stdout.readline()
        with open(f"{database}-shm", "r+b") as index:
            before = index.read()
            append(local, "in.txt", "2\n")
            local.etl("poll", "feed")
            local.wait_stage("feed", out=2)
            crash()
            os.pwrite(index.fileno(), before, 0)
        assert local.tail("feed") == ["1"]
        local.start()
        crash()
        reader.kill()
    local.run()
    assert local.tail("feed") == ["1", "2"]
