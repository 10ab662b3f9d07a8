"""SQL as Pig Latin on Apache Pig, against PostgreSQL. `make check-pig` runs this."""

import csv
import io
import os
import re
import select
import signal
import subprocess

import flows
import pytest
from harness import ROOT
from pig_queries import QUERIES, SCHEMA, TABLES
from tpc_suites import Suite, cells_of

PATIENCE = 120  # seconds for a script


class Pig:
    """Runs scripts in a JVM that stays for the next, unless one hangs."""

    jvm = None

    def run(self, script):
        self.jvm = self.jvm or subprocess.Popen(
            [ROOT / "scripts/pig", "run"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        print(script, file=self.jvm.stdin, flush=True)
        if not select.select([self.jvm.stdout], [], [], PATIENCE)[0]:
            self.stop()
            pytest.fail("Pig did not finish")
        verdict = self.jvm.stdout.readline()
        log = script.with_name(f"{script.name}.log").read_text()
        assert verdict.startswith("ok "), re.findall("^ERROR.*|^Caused by.*", log, re.MULTILINE)

    def stop(self):
        if self.jvm:
            os.killpg(self.jvm.pid, signal.SIGTERM)
            self.jvm.communicate()
            self.jvm = None


@pytest.fixture(scope="module")
def pig():
    subprocess.run([ROOT / "scripts/pig", "jars"], check=True, stdout=subprocess.DEVNULL)
    running = Pig()
    yield running
    running.stop()


def both_answers(project, pig, database, query):
    """The rows that Pig gives and those that PostgreSQL does, each in their order."""
    project.write("query.sql", query)
    script = project.dir / flows.convert(project, "query.sql", "pig", "--schema", "schema.sql")
    # What DUMP shows does not tell where a field ends.
    store = r"STORE \1 INTO 'answer';"
    script.write_text(re.sub(r"^DUMP (\w+);$", store, script.read_text(), flags=re.MULTILINE))
    pig.run(script)
    truths = {"true": "t", "false": "f"}
    lines = flows.stored(project, "answer")
    given = [[truths.get(value, value) for value in line.split("\t")] for line in lines]
    text = database.sql(f"\\pset format csv\n\\pset null <null>\n{query}")
    wanted = [
        [value.replace("<null>", "") for value in row] for row in csv.reader(io.StringIO(text))
    ]
    return ([cells_of(row) for row in rows] for rows in (given, wanted))


@pytest.fixture(scope="module")
def odd_rows(postgres_server):
    database = postgres_server.create_database()
    copies = (f"COPY {name} FROM STDIN CSV HEADER;\n{rows}\\.\n" for name, rows in TABLES.items())
    database.sql(SCHEMA + "".join(copies))
    return database


@pytest.fixture(scope="module")
def suite(postgres_server, request):
    return Suite(postgres_server, request.param, {"h": "0.002", "ds": "0.01"}[request.param])


@pytest.mark.parametrize("name", QUERIES)
def test_odd_rows(local, pig, odd_rows, name):
    local.write("schema.sql", SCHEMA)
    for table, rows in TABLES.items():
        local.write(f"{table}.csv", rows)
    given, wanted = both_answers(local, pig, odd_rows, QUERIES[name])
    assert given == wanted


@pytest.mark.parametrize(
    ("suite", "number"),
    [("h", n) for n in range(1, 23)] + [("ds", n) for n in range(1, 100)],
    indirect=["suite"],
)
def test_tpc(local, pig, suite, number):
    for table in [*suite.folder.glob("*.csv"), suite.folder / "schema.sql"]:
        (local.dir / table.name).symlink_to(table)
    given, wanted = both_answers(local, pig, suite.database, suite.query(number))
    assert sorted(given) == sorted(wanted)
