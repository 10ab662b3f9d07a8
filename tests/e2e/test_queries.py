"""Ad-hoc queries: `etlctl query`, and `tail` of one."""

import json
import random
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import ETLCTL, PATIENCE, brokers, kill, wait_for
from kit import append

SOURCES = """
    sources:
      bids: {file: bids.jsonl, every: 20ms}
      lots: {file: lots.jsonl, every: 20ms}
    """
JOINED = (
    "FROM TUMBLE(bids, ts, INTERVAL '1 second') b "
    "JOIN TUMBLE(lots, ts, INTERVAL '1 second') l ON b.lot = l.id"
)


def takings(above):
    return (
        f"SELECT min(b.second) AS second, l.kind, count(*) AS n, sum(b.price) AS total {JOINED} "
        f"WHERE b.price > {above} GROUP BY l.kind ORDER BY l.kind"
    )


STANDING = f"""
    processors:
      hot:
        from: [bids, lots]
        sql: {{query: "{takings(0)}", idle: never}}
    """


class Market:
    """Writes a second of lots and bids at a time, and knows what queries should give."""

    def __init__(self, project):
        self.project = project
        self.random = random.Random(9)
        self.bids = []
        self.kinds = []
        for name in ("bids", "lots"):
            project.write(f"{name}.jsonl", "")

    def tick(self, bids=20):
        second = len(self.kinds)
        kinds = [self.random.choice("abc") for _ in range(5)]
        made = [
            {
                "n": len(self.bids) + i,
                "ts": 1000 * second + 1000 * i // bids,
                "second": second,
                "lot": self.random.randrange(6) if i else 0,
                "price": self.random.randrange(200) if i else 200,
            }
            for i in range(bids)
        ]
        self.bids += made
        self.kinds.append(kinds)
        lots = [{"ts": 1000 * second, "id": i, "kind": kind} for i, kind in enumerate(kinds)]
        for name, records in (("lots", lots), ("bids", made)):
            append(self.project, f"{name}.jsonl", "".join(json.dumps(r) + "\n" for r in records))

    def takings(self, above, first=0, last=None):
        counts, totals = Counter(), Counter()
        last = len(self.kinds) - 1 if last is None else last
        for bid in self.bids:
            if first <= bid["second"] <= last and bid["lot"] < 5 and bid["price"] > above:
                group = bid["second"], self.kinds[bid["second"]][bid["lot"]]
                counts[group] += 1
                totals[group] += bid["price"]
        return [
            {"second": second, "kind": kind, "n": n, "total": totals[second, kind]}
            for (second, kind), n in sorted(counts.items())
        ]


def add(project, name, sql, *flags):
    """Gives the stage that runs it."""
    return json.loads(project.etl("query", "add", name, sql, "--json", *flags).stdout)["stage"]


def listing(project, *flags):
    return json.loads(project.etl("query", "list", "--json", *flags).stdout)


def states(project, *flags):
    return {name: query["state"] for name, query in listing(project, *flags)["queries"].items()}


def results(project, name):
    return [json.loads(line) for line in project.tail(name)]


def expect(project, name, rows):
    wait_for(lambda: len(project.tail(name)) >= len(rows), f"{len(rows)} results of {name}")
    assert results(project, name) == rows


def numbered(first, end):
    return [{"n": n} for n in range(first, end)]


def made_stages(project):
    return [path.name for path in project.dir.glob(".etl/*/stages/_*")]


def topics():
    return subprocess.check_output(["kcat", "-L", "-b", brokers()], text=True)


def pids(project):
    return {name: stage["pid"] for name, stage in project.status()["stages"].items()}


def test_queries_come_and_go_where_the_file_has_no_sql(project):
    market = Market(project)
    project.topology(SOURCES)
    market.tick()
    project.start()
    project.wait_stage("bids", out=20)
    before = pids(project)
    project.topology(SOURCES, "sinks: {unapplied: {from: bids, file: out.jsonl}}")
    own = add(project, "new", "SELECT n FROM bids")
    assert add(project, "all", "SELECT n FROM bids", "--from-start") != own
    assert add(project, "few", "SELECT n FROM bids WHERE n < 25") == own
    market.tick()
    expect(project, "new", numbered(20, 40))
    expect(project, "few", numbered(20, 25))
    expect(project, "all", numbered(0, 40))
    assert project.etl("tail", "few", "-n", 2).stdout == '{"n":23}\n{"n":24}\n'

    follow = [ETLCTL, "tail", "new", "-f", "-n1"]
    with subprocess.Popen(follow, cwd=project.dir, env=project.env, stdout=subprocess.PIPE) as tail:
        tail.stdout.readline()
        project.etl("query", "rm", "new")
        try:
            assert tail.wait(PATIENCE) == 0
        finally:
            tail.kill()
    project.etl("tail", "new", expect=2)
    assert add(project, "new", "SELECT n FROM bids") == own
    market.tick()
    expect(project, "new", numbered(40, 60))
    assert {name: pid for name, pid in pids(project).items() if name[0] != "_"} == before

    project.etl("query", "rm", "all")
    project.stop()
    assert states(project) == {"few": "stopped", "new": "stopped"}
    for name in ("few", "new"):
        project.etl("query", "rm", name)
    assert made_stages(project) == []
    if project.engine == "kafka":
        assert f"{project.name}.bids" in topics()
        assert f"{project.name}._" not in topics()


def test_sharing_refusals_and_what_stays_hidden(local):
    Market(local)
    local.env["FLOOR"] = "31337"
    local.topology(SOURCES, STANDING.replace("b.price > 0", "b.price > ${FLOOR}"))
    assert "is not running" in local.etl("query", "add", "q", "SELECT n FROM bids", expect=1).stderr
    local.start()
    del local.env["FLOOR"]
    assert add(local, "dear", takings(31337)) == add(local, "plain", "SELECT n FROM lots") == "hot"
    assert add(local, "early", "-- no past\nSELECT n FROM bids", "--from-start") == "hot"
    assert add(local, "patient", takings(0), "--lateness", "5s") != "hot"
    shown = listing(local)
    assert shown["queries"]["dear"]["window"] == "1s"
    assert ("join", ["hot", "dear"]) in [(s["work"], s["queries"]) for s in shown["shared"]]
    for words in (["tail", "de"], ["query", "rm", "de"]):
        assert "\ndear\t" in local.etl("--complete", len(words) - 1, *words).stdout
    for words, complaint in [
        (["tail", "deer"], "did you mean 'dear'?"),
        (["tail", "hot.x"], "it has hot, hot.dead"),
        (["logs", "dear"], "name the stage that runs it, hot"),
        (["status", "dear"], "name the stage that runs it, hot"),
        (["dlq", "list", "dear"], "name the stage that runs it, hot"),
        (["query", "add", "q", "SELECT n FROM dear"], "'dear' is no table"),
    ]:
        assert complaint in local.etl(*words, expect=2).stderr
    local.etl("query", "rm", "early")
    assert "31337" not in local.etl("query", "list").stdout
    for command in (["graph"], ["graph", "--json"], ["status", "--json"], ["tail", "hot.x"]):
        said = local.etl(*command, expect=None)
        assert "_queries" not in said.stdout + said.stderr

    for words, complaint in [
        (["add", "q", "SELECT n\nFROM bids WHERE ,"], "\n  FROM bids WHERE ,\n" + " " * 18 + "^\n"),
        (["add", "q", "SELECT n FROM bidz"], "did you mean 'bids'?\n"),
        (["add", "q", "SELECT n FROM hot._queries"], "has no output '_queries'"),
        (["add", "hot", "SELECT n FROM bids"], "there is a stage named 'hot'"),
        (["add", "dear", "SELECT n FROM bids"], "there is a query named 'dear'"),
        (["add", "a/b", "SELECT n FROM bids"], "cannot name a query"),
        (["add", "q", "SELECT n FROM bids", "--for", "soon"], "--for takes a duration"),
        (["add", "q"], "query add NAME SQL"),
        (["rm", "deer"], "did you mean 'dear'?"),
        (["rm", "hot"], "belongs to the topology file"),
        (["rm", "dear", "--all"], "takes no flag --all"),
    ]:
        assert complaint in local.etl("query", *words, expect=2).stderr
    assert set(states(local)) == {"hot", "dear", "plain", "patient"}

    path = next(local.dir.glob(".etl/*/queries.json"))
    stored = json.loads(path.read_text())
    for name in (f"q{n}" for n in range(253)):
        stored["queries"][name] = stored["queries"]["plain"] | {"name": name, "stream": name}
    path.write_text(json.dumps(stored))
    assert "at most 256" in local.etl("query", "add", "q", "SELECT n FROM bids", expect=2).stderr
    path.write_text(json.dumps(stored | {"format": 2}))
    assert "newer etlctl" in local.etl("query", "list", expect=1).stderr


def test_queries_outlast_changes_of_the_file(local):
    market = Market(local)
    local.topology(SOURCES, STANDING)
    market.tick()
    local.start()
    local.wait_stage("hot", in_=25)
    add(local, "each", "SELECT n FROM bids")
    add(local, "dear", takings(100))
    market.tick()
    market.tick()
    expect(local, "dear", market.takings(100, last=1))

    local.topology(SOURCES)
    assert "the query each moves to a stage of its own" in local.etl("apply").stderr
    market.tick()
    expect(local, "each", numbered(20, 80))
    expect(local, "dear", market.takings(100, last=2))

    local.stop()
    local.topology(SOURCES.replace("lots: {", "others: {"))
    local.start()
    assert "the query dear does not run, as its input 'lots' is gone" in local.log()
    assert states(local) == {"each": "running", "dear": "no_input"}
    local.topology(SOURCES, STANDING)
    local.etl("apply")
    market.tick()
    expect(local, "each", numbered(20, 100))
    expect(local, "dear", market.takings(100, last=3))
    for name in ("each", "dear"):
        local.etl("query", "rm", name)
    assert made_stages(local) == []


def test_a_query_that_has_ended_leaves_only_what_it_stored(local):
    market = Market(local)
    local.topology(SOURCES)
    market.tick()
    local.start()
    local.wait_stage("bids", out=20)
    sql = "SELECT n FROM bids WHERE 20 / (19 - n) > 0"
    stage = add(local, "brief", sql, "--from-start", "--for", "1ms")
    wait_for(lambda: stage not in pids(local), "its stage to go")
    assert results(local, "brief") == numbered(0, 19)
    assert [letter["reason"] for letter in local.dead(stage)] == ["brief: division by zero"]
    local.etl("dlq", "drop", stage)
    assert local.dead(stage) == []
    assert states(local) == {}
    assert states(local, "--all") == {"brief": "ended"}
    add(local, "brief", "SELECT n FROM bids", "--after", "1h")
    assert states(local) == {"brief": "waiting"}
    assert stage not in made_stages(local)
    market.tick()
    local.wait_stage(made_stages(local)[0], in_=20)
    assert results(local, "brief") == []


def test_a_change_that_is_killed_is_made_or_not(local):
    market = Market(local)
    local.topology(SOURCES, STANDING)
    local.start()
    add(local, "kept", "SELECT n FROM bids")
    add(local, "doomed", "SELECT n FROM bids")
    path = next(local.dir.glob(".etl/*/queries.json"))

    # A stage that is frozen keeps each command from getting past its first steps.
    for words in (["add", "half", "SELECT n FROM bids"], ["rm", "doomed"]):
        kill(local.stage("hot")["pid"], signal.SIGSTOP)
        command = local.spawn("query", *words)
        wait_for(lambda: "phase" in path.read_text())
        for process in (command, local.supervisor):
            process.kill()
            process.wait()
        wait_for(lambda: not local.processes())
        local.start()
        assert words[1] not in states(local)
        assert "phase" not in path.read_text()
    market.tick()
    expect(local, "kept", numbered(0, 20))
    assert local.wait_stage("hot", in_=25)["out"] == 20


def live_windowed(project, market, name, above):
    assert add(project, name, takings(above)) == "hot"
    later = len(market.kinds)
    rows = wait_for(lambda: results(project, name), f"results of {name}")
    assert rows[0]["second"] <= later, name
    assert rows == market.takings(above, rows[0]["second"], rows[-1]["second"])[: len(rows)], name


def live_by_record(project, market, name, above):
    assert add(project, name, f"SELECT n FROM bids WHERE price > {above}") == "hot"
    later = len(market.bids)
    wait_for(lambda: len(market.bids) > later)
    due = {bid["n"] for bid in market.bids[later:] if bid["price"] > above}
    wait_for(lambda: due <= {row["n"] for row in results(project, name)}, f"results of {name}")
    given = [row["n"] for row in results(project, name)]
    assert len(set(given)) == len(given), name
    assert all(market.bids[n]["price"] > above for n in given), name


def churn(project, queries, bids):
    """Six users add queries, check their results and remove them, while the market trades."""
    market = Market(project)
    project.topology("kafka: {partitions: 4}\n", SOURCES, STANDING)
    project.start()
    pid = project.stage("hot")["pid"]
    closed = threading.Event()

    def trade():
        while not closed.wait(0.03):
            market.tick(bids)

    def come_and_go(n):
        (live_windowed if n % 3 else live_by_record)(project, market, f"q{n}", n + 1)
        project.etl("query", "rm", f"q{n}")

    with ThreadPoolExecutor(7) as pool:
        trading = pool.submit(trade)
        try:
            list(pool.map(come_and_go, range(queries)))
        finally:
            closed.set()
        trading.result()
    assert project.stage("hot")["pid"] == pid
    assert states(project) == {"hot": "running"}
    project.stop()
    project.run("--final")
    rows = sorted(results(project, "hot"), key=lambda row: (row["second"], row["kind"]))
    assert rows == market.takings(0)
    assert project.dead("hot") == []


def test_queries_that_come_and_go_leave_a_standing_one_exact(local):
    churn(local, queries=12, bids=20)


def test_a_query_runs_apart_if_it_would_miss_records(local):
    market = Market(local)
    local.topology(SOURCES, STANDING)
    local.start()

    # The tables are empty when the command looks, and are not when the stage hears of it.
    hot = local.stage("hot")["pid"]
    kill(hot, signal.SIGSTOP)
    command = local.spawn("query", "add", "whole", takings(9), "--from-start")
    wait_for(lambda: any(local.dir.glob(".etl/*/queries.json")))
    market.tick()
    market.tick()
    expect(local, "bids", market.bids)
    kill(hot, signal.SIGCONT)
    assert command.wait(PATIENCE) == 0
    assert "whole shares no work" in local.log()
    expect(local, "whole", market.takings(9, last=0))

    local.stop()
    local.start("--only", "bids")
    add(local, "each", "SELECT n FROM bids")
    assert states(local) == {"hot": "stopped", "whole": "running", "each": "running"}
    market.tick()
    expect(local, "each", numbered(40, 60))


def test_final_closes_nothing_below_a_paused_stage(local):
    market = Market(local)
    local.topology(SOURCES, STANDING)
    market.tick()
    local.run()
    local.etl("pause", "lots")
    assert "--final closes nothing here, as lots is paused" in local.etl("run", "--final").stderr
    assert results(local, "hot") == []
    local.etl("resume", "lots")
    local.run("--final")
    assert results(local, "hot") == market.takings(0)
