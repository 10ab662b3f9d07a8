"""The `postgres` sink loads each row once, into tables that would take it twice."""

import contextlib
import random
import shutil
import signal

import kit
import pytest
from harness import Project, brokers, kill, wait_for
from postgres import load_into

TABLE = "CREATE TABLE t (id int CONSTRAINT lucky CHECK (id <> 13))"
ROWS = [{"id": n} for n in range(1, 41)]
SHARED = "kafka: {partitions: 3, properties: {session.timeout.ms: 3000}}\n"


def tally(database):
    return database.sql("SELECT count(*), count(DISTINCT id) FROM t")


@contextlib.contextmanager
def forgotten(project):
    """Undoes the engine's commits, as a kill just after PostgreSQL's would have prevented them."""
    state, kept = project.dir / ".etl", project.dir / "kept"
    shutil.copytree(state, kept)
    yield
    shutil.rmtree(state)
    kept.rename(state)


def run_ahead(project, database):
    """Leaves the rows in the table, and the engine unaware of that."""
    database.sql(TABLE)
    load_into(project, database, ROWS, source="key: id")
    project.etl("pause", "store")
    project.run(expect=None)
    project.etl("resume", "store")
    with forgotten(project):
        project.run(expect=None)
    assert tally(database) == "39|39"
    assert project.dead("store") == []


def test_what_only_postgres_committed_is_not_done_again(local, database):
    run_ahead(local, database)
    database.sql("ALTER TABLE t DROP CONSTRAINT lucky")
    kit.append(local, "in.txt", '{"id": 41}\n')
    local.run(expect=None)
    assert tally(database) == "40|40"
    (letter,) = local.dead("store")
    assert '"lucky"' in letter["reason"]

    local.etl("dlq", "retry", "store")
    with forgotten(local):
        local.run()
    assert tally(database) == "41|41"
    local.run()
    assert tally(database) == "41|41"
    assert local.dead("store") == []


def test_a_migration_keeps_the_position(local, database):
    run_ahead(local, database)
    kit.append(local, "topology.yaml", "kafka: {partitions: 3}\n")
    local.etl("migrate", "--brokers", brokers())
    local.env["ETL_BROKERS"] = brokers()
    kit.append(local, "in.txt", '{"id": 41}\n')
    local.run(expect=None)
    assert tally(database) == "40|40"
    assert len(local.dead("store")) == 1


def test_a_letter_may_fail_again_and_then_land(project, database):
    database.sql(TABLE)
    load_into(project, database, ROWS)
    project.start()
    project.wait_stage("store", out=39, dead=1)
    number = project.dead("store")[0]["number"]
    project.etl("dlq", "retry", "store")
    wait_for(lambda: [x for x in project.dead("store") if x["number"] != number], "a new letter")
    database.sql("ALTER TABLE t DROP CONSTRAINT lucky")
    project.etl("dlq", "retry", "store")
    project.wait_stage("store", out=40, dead=0)
    assert tally(database) == "40|40"


def test_replay_and_reset_load_again(project, database):
    database.sql("CREATE TABLE t (id int)")
    load_into(project, database, ROWS)
    project.run()
    project.etl("replay", "store")
    project.run()
    assert tally(database) == "80|40"
    project.etl("reset", "store", "--yes")
    project.run()
    assert tally(database) == "120|40"


def test_namesakes_do_not_pass_over_each_others_rows(local, database):
    database.sql("CREATE TABLE t (id int)")
    load_into(local, database, ROWS)
    local.etl("pause", "store")
    local.run(expect=None)
    local.etl("resume", "store")
    local.run("--state-dir", local.dir / "other")
    local.run()
    assert tally(database) == "80|40"


def test_a_frozen_host_loses_its_shards_and_repeats_nothing(kafka, database):
    database.sql(f"""
        CREATE TABLE t (id int);
        ALTER DATABASE {database.name} SET idle_in_transaction_session_timeout = '2s'""")
    load_into(kafka, database, ROWS, source="key: id, every: 20ms", head=SHARED)
    kafka.start()
    frozen = kafka.wait_stage("store", out=40)["pid"]
    other = Project(kafka.dir, "kafka")
    other.env.update(ETL_STATE_DIR=str(kafka.dir / "other"), DATABASE_URL=database.url)
    waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    try:
        with database.holding("LOCK etlctl_positions_v1"):
            kit.append(kafka, "in.txt", "".join(f'{{"id": {n}}}\n' for n in range(41, 81)))
            wait_for(lambda: database.count(waiting), "a load to begin")
            kill(frozen, signal.SIGSTOP)
        other.start()
        wait_for(lambda: database.count("t") >= 80, "the other host to load the rows")
        kill(frozen, signal.SIGCONT)
        kit.append(kafka, "in.txt", "".join(f'{{"id": {n}}}\n' for n in range(81, 121)))
        other.wait_stage("store", out=120)
        kafka.stop()
    finally:
        kill(frozen, signal.SIGCONT)
        other.close()
    assert tally(database) == "120|120"


@pytest.mark.early
def test_rows_land_once_through_kills_and_restarts(project, own_database):
    database = own_database
    total, blows = (1_000_000, 12) if project.engine == "embedded" else (60_000, 4)
    bad = random.randrange(total)
    # No batch begins beyond `gate`, which spreads the blows over the load on any machine.
    database.sql(f"""
        CREATE TABLE t (id int);
        CREATE TABLE gate AS SELECT 0 AS rows;
        CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            WHILE (SELECT sum(next_offset) FROM etlctl_positions_v1) >= (SELECT rows FROM gate) LOOP
                PERFORM pg_sleep(0.02);
            END LOOP;
            RETURN NULL;
        END $$;
        CREATE TRIGGER gate BEFORE INSERT ON t EXECUTE FUNCTION wait_at_gate();
        ALTER DATABASE {database.name} SET client_connection_check_interval = 100""")
    records = [f'{{"id": {n}}}' for n in range(total)]
    records.insert(bad, '{"id": "bad"}')
    head = SHARED if project.engine == "kafka" else ""
    load_into(project, database, records, source="key: id", head=head)
    project.start()
    for blow in range(blows):
        adapter = wait_for(lambda: project.stage("store")["pid"], "the adapter")
        database.sql(f"UPDATE gate SET rows = {total * (blow + 1) // (blows + 1)}")
        mark = int(total * (blow + random.random()) / (blows + 1))
        wait_for(lambda mark=mark: database.count("t") >= mark - 100, f"{mark} rows")
        if blow % 3 != 1:
            kill(adapter)
            wait_for(lambda old=adapter: project.stage("store")["pid"] != old, "its end")
        if blow % 3 != 0:
            random.choice([database.server.kill, database.server.stop])()
            database.server.start()
    database.sql(f"UPDATE gate SET rows = {2 * total}")
    project.wait_stage("store", in_=total + 1, out=total)
    assert tally(database) == f"{total}|{total}"
    assert [letter["record"] for letter in project.dead("store")] == ['{"id": "bad"}']
