"""topologies/auctions gives what PostgreSQL gives on the same records.

ETL_TEST_KILLS asks for more kills, ETL_TEST_RATE for larger windows, and ETL_TEST_SEED for the
choices of an earlier run.
"""

import collections
import contextlib
import itertools
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from harness import ROOT, kill, wait_for
from transcript import Reader

AUCTIONS = ROOT / "topologies/auctions"
KILLS = int(os.environ.get("ETL_TEST_KILLS", "5"))
RATE = int(os.environ.get("ETL_TEST_RATE", "100"))
SPEED = 20

TABLES = {
    "people": "ts bigint, id bigint, name text, city text, state text",
    "auctions": "ts bigint, id bigint, seller bigint, category int, reserve bigint",
    "bids": "ts bigint, auction bigint, bidder bigint, price bigint",
}

# These see all records at once, and take other ways to the answers than the topology's queries.
REFERENCE = {
    "q0": "SELECT auction, bidder, price, ts FROM bids",
    "q1": "SELECT auction, bidder, price * 0.908 AS price, ts FROM bids",
    "q2": "SELECT auction, price FROM bids WHERE mod(auction, 123) = 0",
    "q3": """
        SELECT name, city, state, a.id FROM auctions a, people p
        WHERE (seller, a.ten, category) = (p.id, p.ten, 10) AND state ~ 'OR|ID|CA'""",
    "q5": """
        SELECT window_start, auction, bids FROM (
            SELECT window_start, auction, count(*) AS bids,
                rank() OVER (PARTITION BY window_start ORDER BY count(*) DESC)
            FROM bids, generate_series(two - interval '8 s', two, '2 s') window_start
            GROUP BY 1, 2) ranked
        WHERE rank = 1""",
    "q7": """
        SELECT ten AS window_start, auction, bidder, price FROM (
            SELECT *, rank() OVER (PARTITION BY ten ORDER BY price DESC) FROM bids) ranked
        WHERE rank = 1""",
    "q8": """
        SELECT ten AS window_start, id, name FROM people
        WHERE (id, ten) IN (SELECT seller, ten FROM auctions)""",
    "hottest_category": """
        SELECT DISTINCT ON (five) five AS window_start, category, count(*) AS bids
        FROM bids JOIN auctions USING (five) WHERE auction = id
        GROUP BY five, category ORDER BY five, 3 DESC, category""",
    "highest_price": """
        SELECT window_start, auction, price
        FROM (SELECT five AS window_start, auction, max(price) AS price FROM bids GROUP BY 1, 2) top
        JOIN auctions ON (id, five) = (auction, window_start) AND price > reserve""",
}


def generate(stream, *options, cursor=""):
    argv = [sys.executable, AUCTIONS / "generate.py", stream, *map(str, options)]
    return subprocess.check_output(argv, env={"ETL_CURSOR": str(cursor)}, text=True)


def install(project, **settings):
    ignore = shutil.ignore_patterns(".etl", "out")
    shutil.copytree(AUCTIONS, project.dir, dirs_exist_ok=True, ignore=ignore)
    head = f"name: {project.name}\ndefaults: {{backoff: {{min: 5ms, max: 20ms}}}}\n"
    head += "kafka: {partitions: 4}\n" if project.engine == "kafka" else ""
    text = (AUCTIONS / "topology.yaml").read_text()
    project.write("topology.yaml", text.replace("name: auctions\n", head))
    project.env = {name: value for name, value in project.env.items() if "AUCTIONS_" not in name}
    project.env.update({f"AUCTIONS_{name.upper()}": str(each) for name, each in settings.items()})


def load(database, events):
    """The records come from unbroken runs of the generator, and not through etlctl."""
    starts = ", ".join(
        f"date_bin('{seconds} s', timestamptz 'epoch' + ts * interval '1 ms', 'epoch') AS {name}"
        for name, seconds in {"two": 2, "five": 5, "ten": 10}.items()
    )
    for table, columns in TABLES.items():
        lines = generate(table, "--events", events, "--rate", RATE).splitlines()
        database.sql(f"""
            CREATE TABLE {table} AS SELECT *, {starts}
            FROM json_to_recordset($$[{",".join(lines)}]$$) AS records({columns});
            ANALYZE {table}""")


def tally(lines):
    """Numbers keep their digits, so 1.50 is not 1.5."""
    rows = json.loads(f"[{','.join(lines)}]", parse_float=str.encode, object_pairs_hook=tuple)
    return collections.Counter(rows)


def assert_same_as_postgres(project, database):
    for name, query in REFERENCE.items():
        rows = database.sql(f"SELECT row_to_json(q) FROM ({query}) q")
        expected = tally(rows.replace('+00:00"', 'Z"').splitlines())
        found = tally(project.lines(f"out/{name}.jsonl"))
        assert expected, f"the records give {name} nothing to do"
        missing, surplus = list(expected - found), list(found - expected)
        assert not missing[:3] + surplus[:3], f"{name}: {len(missing)} missing, {len(surplus)} more"


def test_the_generator_keeps_its_promises():
    lines = {table: generate(table, "--events", 5000).splitlines() for table in TABLES}
    assert [len(each) for each in lines.values()] == [100, 300, 4600]
    bids = [json.loads(line) for line in lines["bids"]]
    resumed = generate("bids", "--events", 5000, cursor=bids[1233]["n"])
    assert resumed.splitlines() == lines["bids"][1234:]
    times = [bid["ts"] for bid in bids]
    delays = [
        latest - ts for latest, ts in zip(itertools.accumulate(times, max), times, strict=True)
    ]
    assert 900 < max(delays) < 1000
    assert 0.45 < sum(bid["auction"] % 100 == 0 for bid in bids) / len(bids) < 0.55


def test_the_readme_as_printed(local):
    install(local)
    local.env["AUCTIONS_SPEED"] = str(SPEED)
    reader = Reader(local, "auctions")
    blocks = re.findall(
        r"^```console\n(.*?)^```", (AUCTIONS / "README.md").read_text(), re.S | re.M
    )
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)
    assert steps
    for command, shown in steps:
        reader.type(command, shown)


def last_event(project, source):
    return max(
        (json.loads(line)["n"] for line in project.etl("tail", source).stdout.splitlines()),
        default=0,
    )


def adapter(project, stage):
    """On Kafka, asking `status` would take longer than all else."""

    def find():
        for pid in project.processes():
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_text().endswith(f"etl-adapter\0{stage}\0"):
                    return pid
        return None

    return wait_for(find, f"{stage} to run")


def await_a_window(project):
    project.wait_lines("out/q5.jsonl", len(project.lines("out/q5.jsonl")) + 1)


def release_a_backlog(pid):
    """Windows close in a small share of the time, unless several are due at once."""
    kill(pid, signal.SIGSTOP)
    time.sleep(6 / SPEED)
    kill(pid, signal.SIGCONT)


def strike(project, number, chance):
    """The sources have no end and results are coming, so every kill finds open windows."""
    await_a_window(project)
    others = [*TABLES] if number % 2 else [*REFERENCE]
    stage, other = adapter(project, "nexmark"), adapter(project, chance.choice(others))
    release_a_backlog(stage)
    time.sleep(RATE * 10 ** chance.uniform(-6, -4))
    if number % 3 < 2:
        kill(stage)
        kill(other)
        return
    kill(project.supervisor.pid)
    assert project.supervisor.wait() == -signal.SIGKILL
    wait_for(lambda: not project.processes(), "all processes to die with the supervisor")
    project.start()


def test_kills_change_no_result(project, database):
    seed = int(os.environ.get("ETL_TEST_SEED", random.randrange(2**32)))
    print(f"ETL_TEST_SEED={seed}")
    chance = random.Random(seed)
    install(project, events="live", rate=RATE, speed=SPEED)
    project.start()
    for number in range(KILLS):
        strike(project, number, chance)
    await_a_window(project)
    project.stop()

    # The sources have stopped at different events. A last run takes them all to the same one.
    events = max(last_event(project, source) for source in TABLES) + 20 * RATE
    project.env["AUCTIONS_EVENTS"] = str(events)
    project.run("--final")
    assert project.stage("nexmark")["in"] == events
    load(database, events)
    assert_same_as_postgres(project, database)
