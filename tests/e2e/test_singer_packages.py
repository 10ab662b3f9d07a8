"""`protocol: singer` with packages from PyPI, as they are: tap-postgres and target-csv, built on
Meltano's SDK, and target-jsonl, built on singer-python. These versions have no telemetry."""

import csv
import json
import subprocess

import pytest
from harness import QUICK, ROOT, kill, wait_for
from postgres import PASSWORD, USER

pytestmark = pytest.mark.xdist_group("singer")

ROWS = 300
TARGETS = """
sinks:
  lines: {from: shop, run: target-jsonl --config jsonl.json, protocol: singer}
  table: {from: shop.public-orders, run: [target-csv, --config, csv.json], protocol: singer}
"""

# Passes a tap's messages on, but the first time stalls halfway through the second table.
GATE = f"""
import os, sys, time
records = 0
for line in sys.stdin:
    print(line, end="", flush=True)
    records += '"RECORD"' in line
    if records == {ROWS + ROWS // 2} and not os.path.exists("stalled"):
        open("stalled", "w").close()
        print("stalled halfway", flush=True)
        time.sleep(3600)
"""


@pytest.fixture(scope="session")
def programs():
    script = ROOT / "scripts/singer-packages"
    return subprocess.run([script], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def equip(project, programs):
    project.env["PATH"] += f":{programs}"
    project.write("jsonl.json", json.dumps({"do_timestamp_file": False}))
    # It overwrites its file, so each batch needs a name of its own.
    names = {"file_naming_scheme": "{stream_name}.{timestamp}.csv", "timestamp_format": "%s%f"}
    project.write("csv.json", json.dumps(names))


def select_tables(project, database):
    """Writes the tap's configuration, and a catalog that reads each table by its id."""
    config = {"host": "127.0.0.1", "port": database.server.port, "database": database.name}
    config |= {"user": USER, "password": PASSWORD, "filter_schemas": ["public"]}
    project.write("tap.json", json.dumps(config))
    command = ["tap-postgres", "--config", "tap.json", "--discover"]
    catalog = json.loads(subprocess.check_output(command, cwd=project.dir, env=project.env))
    for stream in catalog["streams"]:
        stream |= {"replication_method": "INCREMENTAL", "replication_key": "id"}
        for entry in stream["metadata"]:
            entry["metadata"]["selected"] = True
    project.write("catalog.json", json.dumps(catalog))


def csv_rows(project, stream):
    files = sorted(project.dir.glob(f"{stream}.*.csv"))
    return [row for file in files for row in csv.DictReader(file.read_text("utf-8").splitlines())]


def test_a_tap_resumes_after_a_kill_and_targets_get_every_record(project, database, programs):
    for table in ("customers", "orders"):
        database.sql(
            f"""
            CREATE TABLE {table} (id int PRIMARY KEY, note text);
            INSERT INTO {table} SELECT n, 'é, "' || n FROM generate_series(1, {ROWS}) n
            """
        )
    equip(project, programs)
    select_tables(project, database)
    project.write("gate.py", GATE)
    source = """
        sources:
          shop:
            run: tap-postgres --config tap.json --catalog catalog.json "$@" | python3 gate.py
            protocol: singer
        """
    project.topology(QUICK, source)
    project.start()
    project.wait_log("stalled halfway")
    project.wait_stage("shop", out=ROWS)
    kill(project.supervisor.pid)
    project.supervisor.wait()
    wait_for(lambda: not project.processes(), "the tap to be gone")

    project.topology(QUICK, source, TARGETS)
    project.run()
    rows = [{"id": n, "note": f'é, "{n}'} for n in range(1, ROWS + 1)]
    # This tap asks for ids from its bookmark on, and so gives that one row again.
    assert project.records("public-customers.jsonl") == rows + rows[-1:]
    assert project.records("public-orders.jsonl") == rows
    assert csv_rows(project, "public-orders") == [row | {"id": str(row["id"])} for row in rows]
    assert project.keys("shop.public-orders") == [str(row["id"]) for row in rows]


def test_targets_take_inferred_schemas_over_several_batches(local, programs):
    equip(local, programs)
    records = [
        {"id": 1, "price": 2, "note": None, "tags": []},
        {"id": 2, "price": 2.5, "note": "b", "tags": [{"a": 1}]},
        {"id": 3, "price": 3, "note": "c", "tags": []},
    ]
    local.write_lines("in.jsonl", records)
    local.topology(
        """
        defaults: {protocol: singer, stream: items, batch: 2}
        sources:
          feed: {file: in.jsonl}
        sinks:
          lines: {from: feed, run: target-jsonl --config jsonl.json}
          table: {from: feed, run: target-csv --config csv.json, key: id}
        """
    )
    local.run()
    assert local.records("items.jsonl") == records
    assert [(row["id"], row["price"], row["note"]) for row in csv_rows(local, "items")] == [
        ("1", "2", ""),
        ("2", "2.5", "b"),
        ("3", "3", "c"),
    ]
