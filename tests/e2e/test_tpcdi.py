"""topologies/tpcdi, under kills, leaves its tables as a loop over the feed in PostgreSQL does.

ETL_TEST_THOROUGH=1 asks for every placement on both engines, with more kills and with crashes of
PostgreSQL. ETL_TEST_SEED gives the choices of an earlier run.
"""

import collections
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

import pytest
from harness import ROOT, kill, wait_for
from transcript import Reader

TPCDI = ROOT / "topologies/tpcdi"
THOROUGH = os.environ.get("ETL_TEST_THOROUGH") == "1"
KILLS = 9 if THOROUGH else 2
ACCOUNTS = 4000
FRAGMENTS = 32
CACHE = 128 * 1024

# It shares no code with the topology, and has its own tables in the schema `reference`.
SEQUENTIAL_RUN = """
DO $$
DECLARE
    f text[];
BEGIN
    FOR f IN SELECT string_to_array(line, '|', '') FROM feed ORDER BY n LOOP
        IF f[1] = 'ACCOUNT' THEN
            BEGIN
                UPDATE dim_account SET
                    sk_account_id = coalesce(f[3]::bigint, sk_account_id),
                    sk_broker_id = coalesce(f[4]::bigint, sk_broker_id),
                    sk_customer_id = coalesce(f[5]::bigint, sk_customer_id),
                    description = coalesce(f[6], description)
                WHERE account_id = f[2]::bigint;
                IF NOT FOUND THEN
                    INSERT INTO dim_account
                    VALUES (f[2]::bigint, f[3]::bigint, f[4]::bigint, f[5]::bigint, f[6]);
                END IF;
            EXCEPTION WHEN check_violation OR not_null_violation THEN
                INSERT INTO refused VALUES (f);
            END;
        ELSE
            INSERT INTO dim_trade
            SELECT f[1]::bigint, f[2]::timestamp, f[3], f[4], f[5]::boolean, f[6], f[7]::integer,
                f[8]::numeric, f[9]::bigint, f[10], f[11]::numeric, f[12]::numeric, f[13]::numeric,
                f[14]::numeric, status, type, sk_security_id, sk_company_id, sk_account_id,
                sk_broker_id, sk_customer_id
            FROM status_type, trade_type, dim_security, dim_account
            WHERE status_id = f[3] AND type_id = f[4] AND symbol = f[6]
                AND account_id = f[9]::bigint;
            IF NOT FOUND THEN
                INSERT INTO refused VALUES (f);
            END IF;
        END IF;
    END LOOP;
END $$"""

# With these only PostgreSQL knows what a change does, and one that is written twice shows.
RULES = """
ALTER TABLE dim_account ADD revision integer DEFAULT 0, ADD CHECK (sk_broker_id < 4990) NOT VALID;
CREATE FUNCTION revise() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN NEW.revision = OLD.revision + 1; RETURN NEW; END';
CREATE TRIGGER revise BEFORE UPDATE ON dim_account FOR EACH ROW EXECUTE FUNCTION revise();
"""

# In place of the one feed, two with no order between them.
TWO_INPUTS = {
    "sources:\n": "sources:\n  changes: {file: changes/*.txt, every: 1s, partitions: 1}\n",
    "processors:\n": (
        "processors:\n"
        "  parse_changes: {from: changes, run: python3 parse.py, protocol: json, key: account_id}\n"
    ),
    "from: parse\n": "from: [parse, parse_changes]\n",
    "update_when: is_change": "updates: parse_changes",
}


def generate(what, **options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    return subprocess.check_output(
        [sys.executable, "-S", TPCDI / "generate.py", what, *flags], encoding="utf-8"
    )


def install(project, database, edits):
    ignore = shutil.ignore_patterns(".etl", "feed")
    shutil.copytree(TPCDI, project.dir, dirs_exist_ok=True, ignore=ignore)
    head = f"name: {project.name}\ndefaults: {{backoff: {{min: 5ms, max: 50ms}}}}\n"
    head += "kafka: {partitions: 4}\n" if project.engine == "kafka" else ""
    text = (TPCDI / "topology.yaml").read_text()
    for old, new in {"name: tpcdi\n": head, **edits, "every: 1s": "every: 50ms"}.items():
        assert old in text
        text = text.replace(old, new)
    project.write("topology.yaml", text)
    project.env = {name: value for name, value in project.env.items() if "TPCDI_" not in name}
    project.env["TPCDI_URL"] = database.url


def is_change(line):
    return line.startswith("ACCOUNT|")


class Trial:
    """One feed, given in batches to a topology that is struck again and again."""

    def __init__(self, project, database, placement, two_inputs=False, batch_size=2000):
        self.project, self.database, self.two_inputs = project, database, two_inputs
        self.seed = int(os.environ.get("ETL_TEST_SEED", random.randrange(2**32)))
        print(f"ETL_TEST_SEED={self.seed}")
        self.chance = random.Random(self.seed)
        self.longest_pause = 0.08 if project.engine == "kafka" else 0.02
        self.batch_size = batch_size
        self.lines = []
        self.batches = itertools.count(1)
        install(project, database, TWO_INPUTS if two_inputs else {})
        project.env.update(
            TPCDI_PLACEMENT=placement, TPCDI_CACHE=str(CACHE), TPCDI_FRAGMENTS=str(FRAGMENTS)
        )
        tables = (TPCDI / "schema.sql").read_text()
        tables += generate("tables", accounts=ACCOUNTS, seed=self.seed)
        database.sql(f"{tables} CREATE SCHEMA reference; SET search_path = reference;\n{tables}")

    def opening(self, batch):
        """A change and a trade that come too early, then the account, and trades as it changes."""
        account = ACCOUNTS + batch
        trade = f"|2026-01-05 09:30:00|PNDG|TLB|1|NNHL|10|9.99|{account}|Femi Eze||||"
        return [
            f"ACCOUNT|{account}||9||",
            f"{batch}1{trade}",
            f"ACCOUNT|{account}|{account}|1|1|",
            f"{batch}2{trade}",
            f"ACCOUNT|{account}||2||",
            f"ACCOUNT|{account}|||3|",
            f"{batch}3{trade}",
        ]

    def feed(self):
        """The share of changes shifts, to give `auto` something to decide."""
        batch = next(self.batches)
        options = {"lines": self.batch_size, "changes": self.chance.choice((10, 50, 95))}
        text = generate("feed", accounts=ACCOUNTS, seed=self.seed, batch=batch, **options)
        lines = text.splitlines()
        if self.two_inputs:
            self.deliver("changes", batch, filter(is_change, lines))
            self.deliver("feed", batch, itertools.filterfalse(is_change, lines))
        else:
            place = self.chance.randrange(len(lines))
            lines[place:place] = self.opening(batch)
            self.deliver("feed", batch, lines)
        self.lines += lines

    def deliver(self, folder, batch, lines):
        written = self.project.write_lines(f"{folder}/next", lines)
        written.rename(written.with_name(f"{batch:04}.txt"))

    def warm_up(self):
        """Returns once new trades have come all the way, so every stage is up and has a cache."""
        known = len(self.lines)
        self.feed()
        first = next(line for line in self.lines[known:] if re.match(r"\d{10}", line))
        query = f"dim_trade WHERE id >= {first.split('|')[0]}"
        wait_for(lambda: self.database.count(query), "new trades to be loaded")

    def await_parsing(self):
        def is_parsed():
            stages = self.project.status()["stages"]
            parsed = sum(each["out"] for name, each in stages.items() if name.startswith("parse"))
            return parsed == len(self.lines)

        wait_for(is_parsed, "the feed to be parsed")

    def strike(self, how):
        """Lets the account lookup loose on a backlog, and kills. True if it had yet to finish.

        It is frozen between the moment that was chosen and its death, to see how far it has come.
        """
        self.warm_up()
        pids = {name: each["pid"] for name, each in self.project.status()["stages"].items()}
        lookup = pids.pop("with_account")
        kill(lookup, signal.SIGSTOP)
        self.feed()
        self.await_parsing()
        kill(lookup, signal.SIGCONT)
        time.sleep(self.longest_pause * self.chance.random())
        kill(lookup, signal.SIGSTOP)
        unfinished = self.project.stage("with_account")["in"] < len(self.lines)
        self.longest_pause *= 1.5 if unfinished else 0.4
        if how == "adapters":
            kill(lookup)
            kill(pids[self.chance.choice(sorted(pids))])
        elif how == "supervisor":
            kill(self.project.supervisor.pid)
            kill(lookup)
            assert self.project.supervisor.wait() == -signal.SIGKILL
            wait_for(lambda: not self.project.processes(), "all to die with the supervisor")
            self.project.start()
        else:
            kill(lookup, signal.SIGCONT)
            self.database.server.kill()
            self.database.server.start()
        return unfinished

    def run(self):
        """A strike that came too late does not count, and is repeated sooner."""
        ways = ["adapters", "supervisor", "postgres"] if THOROUGH else ["adapters", "supervisor"]
        self.project.start()
        for how in itertools.islice(itertools.cycle(ways), KILLS):
            assert any(self.strike(how) for _ in range(12)), "no kill came in mid-run"
        self.warm_up()
        self.project.stop()
        self.project.run(expect=(0, 4))
        self.run_sequentially()

    def assert_the_cache_was_used_and_too_small(self):
        shown = json.loads(self.project.etl("placement", "with_account", "--json").stdout)
        assert sum(each["bytes"] for each in shown["fragments"]) > CACHE

    def run_sequentially(self):
        lines = "\n".join(self.lines)
        self.database.sql(
            "SET search_path = reference;"
            "CREATE TABLE feed (n serial, line text); CREATE TABLE refused (fields text[]);"
            f"COPY feed (line) FROM STDIN;\n{lines}\n\\.\n{SEQUENTIAL_RUN}"
        )

    def assert_same(self, table, columns="*"):
        ours, theirs = (f"SELECT {columns} FROM {s}.{table}" for s in ("public", "reference"))
        surplus = self.database.rows(f"{ours} EXCEPT ALL {theirs} ORDER BY 1")
        missing = self.database.rows(f"{theirs} EXCEPT ALL {ours} ORDER BY 1")
        assert surplus[:3] == missing[:3] == [], f"{len(surplus)} more, {len(missing)} missing"

    def assert_only_the_refused_are_dead(self):
        """A row that was loaded twice would be a dead letter of the sink."""
        stages = self.project.status()["stages"]
        dead = {name: each["dead"] for name, each in stages.items()}
        refused = self.database.count("reference.refused")
        assert dead == dict.fromkeys(stages, 0) | {"with_account": refused}


@pytest.fixture
def warehouse(request):
    return request.getfixturevalue("own_database" if THOROUGH else "database")


def cases(*usual):
    """Engines with placements: these, or if thorough, all."""
    every = itertools.product(("embedded", "kafka"), ("copy", "move", "auto"))
    chosen = [
        pytest.param(engine, placement, marks=[pytest.mark.twin] if engine == "kafka" else [])
        for engine, placement in (every if THOROUGH else usual)
    ]
    return pytest.mark.parametrize(("project", "placement"), chosen, indirect=["project"])


def assert_as_in_one_sequence(trial):
    trial.assert_same("dim_account")
    trial.assert_same("dim_trade")
    trial.assert_only_the_refused_are_dead()


@cases(("embedded", "move"), ("kafka", "auto"))
def test_kills_change_no_row(project, warehouse, placement):
    trial = Trial(project, warehouse, placement)
    trial.run()
    assert_as_in_one_sequence(trial)
    # What `auto` loads depends on the speed of the machine.
    if placement != "auto":
        trial.assert_the_cache_was_used_and_too_small()


@cases(("embedded", "copy"))
def test_a_trigger_sees_each_change_once(project, warehouse, placement):
    """Its batches are small, since a trade that follows a change has to wait for the server."""
    trial = Trial(project, warehouse, placement, batch_size=300)
    warehouse.sql(f"{RULES} SET search_path = reference; {RULES}")
    trial.run()
    assert_as_in_one_sequence(trial)


def histories(first_rows, lines):
    """Each account's broker and customer, at first and after each of its changes."""
    found = {
        row["account_id"]: [(row["sk_broker_id"], row["sk_customer_id"])] for row in first_rows
    }
    for line in filter(is_change, lines):
        _, account, _, broker, customer, _ = line.split("|")
        versions = found[int(account)]
        versions.append((int(broker), int(customer or versions[-1][1])))
    return found


@cases(("embedded", "auto"))
def test_with_two_inputs_no_account_goes_back_in_time(project, warehouse, placement):
    trial = Trial(project, warehouse, placement, two_inputs=True)
    first_rows = warehouse.rows("TABLE dim_account")
    trial.run()
    trial.assert_same("dim_account")
    trial.assert_same("dim_trade", "id, account_id, sk_account_id, sk_security_id, status, type")
    trial.assert_only_the_refused_are_dead()

    history = histories(first_rows, trial.lines)
    reached = collections.Counter()
    columns = "id, account_id, sk_broker_id, sk_customer_id"
    for trade in warehouse.rows(f"SELECT {columns} FROM dim_trade ORDER BY id"):
        account, seen = trade["account_id"], (trade["sk_broker_id"], trade["sk_customer_id"])
        still_possible = history[account][reached[account] :]
        assert seen in still_possible, f"{trade} is not from {still_possible}"
        reached[account] += still_possible.index(seen)
    assert any(reached.values()), "no trade saw a change"


def test_the_readme_as_printed(local, database):
    install(local, database, {})
    local.env["PATH"] += f"{os.pathsep}{Path(database.psql()[0]).parent}"
    blocks = re.findall(r"^```console\n(.*?)^```", (TPCDI / "README.md").read_text(), re.S | re.M)
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)
    assert steps
    for command, shown in steps:
        Reader(local, "tpcdi").type(command, shown)

    local.write_lines("feed/003.txt", ["1|2|3", "ACCOUNT|seven||1||"])
    local.run(expect=4)
    short, unnumbered = (letter["reason"] for letter in local.dead("parse"))
    assert "a trade has 14 fields, and this line has 3" in short
    assert "the account is a number, not 'seven'" in unnumbered
