"""Ad-hoc queries and `join` under load and kills. It takes minutes: `make check-churn`."""

import os
import random
import signal
import time

import test_join
from harness import PATIENCE, QUICK, kill, wait_for
from test_hosts import cluster, holders, other  # noqa: F401
from test_queries import (
    SOURCES,
    STANDING,
    Market,
    add,
    churn,
    made_stages,
    pids,
    results,
    states,
    takings,
    topics,
)


def test_a_hundred_queries_leave_a_standing_one_exact(project):
    churn(project, queries=100, bids=100)


def test_random_kills_leave_every_query_exact(project):
    """Of commands, adapters and the supervisor, while queries come and go."""
    chance = random.Random(os.environ.get("ETL_TEST_SEED", "1"))
    market = Market(project)
    project.topology(QUICK, "kafka: {partitions: 4}\n", SOURCES, STANDING)
    project.start()
    add(project, "guest", "SELECT n FROM bids")
    add(project, "apart", takings(50), "--from-start")
    for n in range(30):
        market.tick()
        passing = [name for name in states(project) if name[0] == "q"]
        words = ["add", f"q{n}", takings(n), *["--from-start"] * (n % 2)]
        command = project.spawn("query", *(["rm", passing[0]] if passing[2:] else words))
        time.sleep(chance.random() ** 2 * (0.1 if project.engine == "embedded" else 1))
        victim = chance.choice(["command", "adapters", "supervisor"])
        if victim == "command":
            command.kill()
        elif victim == "adapters":
            for pid in filter(None, pids(project).values()):
                kill(pid)
        else:
            project.supervisor.kill()
            project.supervisor.wait()
        command.wait(PATIENCE)
        if victim == "supervisor":
            wait_for(lambda: not project.processes())
            project.start()
        if command.returncode >= 0 and not passing[2:]:
            assert (f"q{n}" in states(project)) == (command.returncode == 0), project.log()
    market.tick()
    project.stop()
    project.run("--final")

    def in_order(name):
        return sorted(results(project, name), key=lambda row: (row["second"], row["kind"]))

    assert in_order("hot") == market.takings(0)
    assert in_order("apart") == market.takings(50)
    assert sorted(row["n"] for row in results(project, "guest")) == list(range(len(market.bids)))
    for name in states(project).keys() - {"hot"}:
        if name[0] == "q":
            n = int(name[1:])
            rows = in_order(name)
            assert rows == market.takings(n, 0 if n % 2 else min(rows[0]["second"], n + 1)), name
        project.etl("query", "rm", name)
    assert made_stages(project) == []
    assert list(project.dir.glob(".etl/*/logs/_query*")) == []
    if project.engine == "kafka":
        assert f"{project.name}._" not in topics()


def test_a_join_on_two_hosts_outlasts_a_kill_and_a_zombie(kafka, other):  # noqa: F811
    test_join.join(kafka, "join: 1h", "abc", top=cluster(4))
    inputs = {name: test_join.made_up(6000, name, 1500) for name in "abc"}
    kafka.start()
    other.start("--only", "j")
    for part, number in enumerate([signal.SIGKILL, signal.SIGSTOP]):
        wait_for(lambda: list(holders(kafka, "j").values()) == [2, 2])
        victim = wait_for(lambda: other.stage("j")["pid"])
        for name, records in inputs.items():
            test_join.add(kafka, name, records[part * 3000 : (part + 1) * 3000])
        wait_for(lambda done=part * 9000: kafka.stage("j")["in"] > done)
        kill(victim, number)
        kafka.wait_stage("j", in_=(part + 1) * 9000)
    kill(victim, signal.SIGCONT)
    other.stop()
    kafka.stop()
    kafka.run("--final")
    test_join.check_pairs(kafka, inputs)
