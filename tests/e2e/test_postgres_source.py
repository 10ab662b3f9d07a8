"""The `postgres` source, on a real server."""

import json
import re
from decimal import Decimal
from pathlib import Path

import kit
import pytest
from cluster import PASSWORD, Database
from harness import kill, wait_for

BY_ID = "cursor: id, cursor_start: 0"

# Waits, in the middle of a result, for as long as the table `gate` is empty.
GATE = """
CREATE TABLE gate ();
CREATE FUNCTION pass_gate() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    WHILE NOT EXISTS (TABLE gate) LOOP PERFORM pg_sleep(0.02); END LOOP;
    RETURN true;
END $$;
"""


def source(project, database, query, options=""):
    project.env["DB"] = database.url
    quoted = json.dumps(query, ensure_ascii=False)
    kit.from_source(project, f'postgres: {{url: "${{DB}}", query: {quoted}}}, {options}')


def column(project, name="id"):
    return [record[name] for record in project.records("out.txt")]


def backends(database, condition="true"):
    return database.sql(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
        f" AND application_name = 'etlctl feed' AND {condition}"
    ).split()


def await_sleeper(database):
    return wait_for(lambda: backends(database, "wait_event = 'PgSleep'"), "the query to wait")[0]


def adapter(project):
    return project.stage("feed")["pid"]


def test_values_are_exact_whatever_the_servers_settings(local, database):
    for setting in (
        "DateStyle = 'German'",
        "TimeZone = 'Asia/Kolkata'",
        "IntervalStyle = 'sql_standard'",
        "extra_float_digits = -5",
        "bytea_output = 'escape'",
        "standard_conforming_strings = off",
    ):
        database.sql(f"ALTER DATABASE {database.name} SET {setting}")
    digits = "12345678901234567890.123456789012345678901"
    values = {
        "9223372036854775807": 9223372036854775807,
        digits: Decimal(digits),
        "0.1::float8 + 0.2": Decimal("0.30000000000000004"),
        "'NaN'::numeric": "NaN",
        "'-Infinity'::float8": "-Infinity",
        "true": True,
        "NULL::int": None,
        "E'é\\n\"\\x01😀'": 'é\n"\x01😀',
        "'a\\'": "a\\",
        "E'{\"a\":\\n [1, null]}'::json": {"a": [1, None]},
        "'\"text\"'::jsonb": "text",
        "ARRAY[[1, NULL], [3, 4]]": [[1, None], [3, 4]],
        "'\\x00ff'::bytea": "\\x00ff",
        "timestamptz '2026-03-29 03:00:00.25+02'": "2026-03-29T01:00:00.25+00:00",
        "timestamp '2026-01-02 03:04:05'": "2026-01-02T03:04:05",
        "date '2026-01-02'": "2026-01-02",
        "daterange('2026-01-02', NULL)": "[2026-01-02,)",
        "interval '1 day 2 hours'": "P1DT2H",
    }
    columns = ", ".join(f"{sql} AS c{n}" for n, sql in enumerate(values))
    source(local, database, f'SELECT {columns}, 1 AS query, 2 AS j, 3 AS "a ""b"""')
    (line,) = local.etl("try", "feed").stdout.splitlines()
    expected = {f"c{n}": value for n, value in enumerate(values.values())}
    assert json.loads(line, parse_float=Decimal) == {**expected, "query": 1, "j": 2, 'a "b"': 3}


def test_a_query_is_taken_as_people_write_it(local, database):
    local.env["WORD"] = "expanded"
    query = """-- it's $2; a comment
        SELECT $$it's; $2$$ AS a, $${1,2}$$::int[] AS b, $x$ $$ $x$ AS c, '${WORD}' AS d$2,
               E'\\';' AS "e;" /* /* nested; */ $3 */ ; -- done
        ;"""
    source(local, database, query)
    record = json.loads(local.etl("try", "feed").stdout)
    assert record == {"a": "it's; $2", "b": [1, 2], "c": " $$ ", "d$2": "expanded", "e;": "';"}


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("SELECT $1", "", "add 'cursor: COLUMN'"),
        ("SELECT '$1' -- $1", BY_ID, "does not use the cursor"),
        ("TABLE t WHERE id > $1::int - 9", "cursor: id", "add 'cursor_start'"),
        ("TABLE t WHERE id <> $1 AND gone IS NULL", "cursor: id", "add 'cursor_start'"),
        ("TABLE t WHERE coalesce(id, 0) = $1", "cursor: id", "add 'cursor_start'"),
        ("SELECT $1, $2", BY_ID, "no parameter but $1"),
        ("SELECT $$1", BY_ID, "the cursor is plain $1"),
        ("SELECT 1; SELECT 2", "", "must be one statement"),
        ("SELECT 'a", "", "with no end"),
        ("DELETE FROM t RETURNING *", "", "must be a SELECT"),
        ("-- nothing", "", "must be a SELECT"),
        ("SELECT 1", "deletes: true", "needs 'key'"),
    ],
)
def test_mistakes_are_found_without_a_server(local, query, options, message):
    kit.from_source(local, f'postgres: {{url: "dbname=x", query: "{query}"}}, {options}')
    assert message in local.etl("validate", expect=2).stderr


def test_a_run_that_fails_names_the_cause(local, database):
    database.sql("CREATE SEQUENCE s")
    for query, options, message in (
        ("TABLE nowhere", "", 'relation "nowhere" does not exist'),
        ("SELECT 1 AS a, 2 AS a", "", "two columns named 'a'"),
        ("SELECT 1 AS ids WHERE 1 > $1", BY_ID, "no column 'id' for 'cursor'; did you mean 'ids'"),
        ("SELECT 1 AS number", "key: id", "no column 'id' for 'key'"),
        ("SELECT 1 AS id WHERE $1 IS NULL OR 1 > $1", "cursor: id", "such as $1::bigint"),
        ("SELECT nextval('s')", "", "read-only transaction"),
        ("SELECT 1 AS id WHERE 1 > $1", "cursor: id, cursor_start: 0 OR true", "' for $1: invalid"),
    ):
        source(local, database, query, f"retries: 0, {options}")
        assert message in local.etl("run", expect=1).stderr
    local.env["DB"] = database.url_for("etl", f"not-{PASSWORD}")
    said = local.etl("run", expect=1).stderr + json.dumps(local.status())
    assert "password authentication failed" in said and PASSWORD not in said


def test_a_cursor_takes_each_row_once_and_can_be_moved(project, database):
    database.sql("CREATE TABLE t (id bigint); INSERT INTO t VALUES (9), (11), (2), (10)")
    source(project, database, "SELECT id FROM t WHERE id > $1", BY_ID)
    project.run()
    assert project.run()["feed"]["out"] == 0
    database.sql("INSERT INTO t VALUES (100)")
    project.run()
    assert column(project) == [2, 9, 10, 11, 100]
    assert project.etl("state", "get", "feed").stdout.strip() == "100"
    project.etl("state", "set", "feed", "10")
    project.run()
    project.etl("state", "forget", "feed", "--yes")
    project.run()
    assert column(project)[5:] == [11, 100, 2, 9, 10, 11, 100]


@pytest.mark.parametrize(
    "condition",
    [
        "id > $1",
        "(id + 0>$1::int8/**/AND id > $1) ORDER BY id;",
        "$1::bigint IS NULL OR id > $1",
        "CAST($1 AS bigint) IS NULL OR $1 < id",
        "id > coalesce($1, 0)",
    ],
)
def test_a_cursor_needs_no_start(local, database, condition):
    database.sql("CREATE TABLE t (id bigint)")
    source(local, database, f"SELECT id FROM t WHERE {condition}", "cursor: id")
    local.run()
    for values in ("(2), (1)", f"({2**40})", f"({2**41})"):
        database.sql(f"INSERT INTO t VALUES {values}")
        local.run()
    assert column(local) == [1, 2, 2**40, 2**41]


def test_empty_text_is_a_cursor_too(project, database):
    source(project, database, "SELECT * FROM (VALUES ('')) t (id) WHERE id > $1", "cursor: id")
    assert [project.run()["feed"]["out"] for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    ("kind", "start", "values"),
    [
        (
            "timestamptz",
            "2026-10-25T02:00:00+02:00",
            ["02:59:59+02", "02:59:59.000001+02", "02:59:59.1+02", "02:00:00+01", "02:30:00+01"],
        ),
        ('text COLLATE "und-x-icu"', "", ["1", "1.0", "10", "9", "a", "B", "it's", "Z"]),
    ],
)
def test_a_cursor_follows_the_order_of_its_type(local, database, kind, start, values):
    database.sql(f"ALTER DATABASE {database.name} SET TimeZone = 'Europe/Berlin'")
    database.sql(f"CREATE TABLE t (id int, at {kind})")
    source(local, database, "SELECT * FROM t WHERE at > $1", f'cursor: at, cursor_start: "{start}"')
    rows = [f"({n}, $${start[:11]}{value}$$)" for n, value in enumerate(values)]
    for part in (rows[:2], rows[2:]):
        database.sql(f"INSERT INTO t VALUES {', '.join(reversed(part))}")
        local.run()
    local.run()
    assert column(local) == list(range(len(values)))
    if kind == "timestamptz":
        assert column(local, "at") == sorted(column(local, "at"))


def test_a_limit_with_ties_goes_on_in_the_next_run(local, database):
    database.sql("CREATE TABLE t AS SELECT id, id / 3 AS tick FROM generate_series(0, 6) id")
    local.write("q.sql", "SELECT * FROM t WHERE tick > $1 ORDER BY 2 FETCH FIRST 2 ROWS WITH TIES;")
    source(local, database, "${file:q.sql}", "cursor: tick, cursor_start: -1")
    assert [local.run()["feed"]["out"] for _ in range(4)] == [3, 3, 1, 0]


def test_an_overlap_catches_a_row_that_commits_late(local, database):
    database.sql("CREATE TABLE t (id int, at timestamptz); INSERT INTO t VALUES (1, now())")
    local.env["DB"] = database.url
    local.topology("""
        sources:
          feed:
            postgres:
              url: ${DB}
              query: SELECT * FROM t WHERE at > $1::timestamptz - interval '10 minutes'
            cursor: at
            cursor_start: -infinity
            key: id
        processors:
          fresh: {from: feed, key_filter: changed}
        sinks:
          store: {from: fresh, file: out.txt}
        """)
    local.run()
    database.sql("INSERT INTO t SELECT 2, at - interval '1 minute' FROM t")
    local.run()
    assert column(local) == [1, 2]


def test_kills_and_a_server_restart_lose_and_repeat_nothing(project, own_database):
    database, count = own_database, 9000
    database.sql(f"""{GATE}
        CREATE TABLE t AS SELECT id, id / 7 AS tick FROM generate_series(1, {count}) id;
        CREATE INDEX ON t (tick);
        CREATE TABLE stops AS VALUES (3000), (6000);
        ALTER DATABASE postgres SET enable_sort = off""")
    query = """SELECT * FROM t WHERE tick > $1
        AND CASE WHEN id IN (TABLE stops) THEN pass_gate() ELSE true END ORDER BY tick"""
    source(project, database, query, "cursor: tick, cursor_start: -1")
    project.start()
    project.wait_lines("out.txt", 2000)
    first = await_sleeper(database)
    database.sql("DELETE FROM stops WHERE column1 = 3000")
    kill(adapter(project))
    wait_for(lambda: first not in backends(database), "the server to drop the killed query")
    project.wait_lines("out.txt", 5000)
    await_sleeper(database)
    database.server.kill()
    project.wait_log("cannot connect to PostgreSQL")
    database.server.start()
    database.sql("INSERT INTO gate DEFAULT VALUES")
    wait_for(lambda: count in column(project), "the last row")
    project.stop()
    assert sorted(column(project)) == list(range(1, count + 1))
    assert PASSWORD not in project.log()


def test_deletes_and_their_limit(project, database):
    database.sql("""CREATE TABLE t AS
        SELECT id, jsonb_build_object('shop', 'a') AS meta, '' AS note FROM generate_series(1, 6) id
        """)
    options = "key: [id, meta.shop], deletes: true, max_record: 1KiB, retries: 0"
    source(project, database, "TABLE t", options)
    project.run()
    database.sql("DELETE FROM t WHERE id = 2; UPDATE t SET note = repeat('x', 2000) WHERE id = 3")
    project.run(expect=4)
    deleted = [record for record in project.records("out.txt") if "_deleted" in record]
    assert deleted == [{"id": 2, "meta": {"shop": "a"}, "_deleted": True}]
    database.sql("DELETE FROM t")
    assert "5 of 5 keys have vanished" in project.etl("run", expect=1).stderr


@pytest.mark.parametrize(("encoding", "names"), [("LATIN1", ["a", "é"]), ("SQL_ASCII", ["a"])])
def test_databases_that_are_not_utf8(local, database, encoding, names):
    other = Database(database.server, f"{database.name}_other")
    database.sql(f"CREATE DATABASE {other.name} ENCODING {encoding} TEMPLATE template0")
    other.sql("CREATE TABLE t (id, name) AS VALUES (1, 'a'), (2, chr(127))")
    other.sql("UPDATE t SET name = E'\\351' WHERE id = 2")
    source(local, other, "SELECT * FROM t WHERE id > $1", BY_ID)
    local.run(expect=0 if "é" in names else 4)
    local.run()
    assert column(local, "name") == names
    reasons = [letter["reason"] for letter in local.dead("feed")]
    assert len(reasons) == 2 - len(names) and all("not UTF-8" in reason for reason in reasons)


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def test_memory_is_bounded_on_a_large_result_and_a_huge_row(local, database):
    count = 10000
    query = f"""SELECT id, repeat('x', CASE id WHEN {count} THEN 100000000 ELSE 10000 END)
        FROM generate_series(1, {count}) id WHERE id > $1"""
    local.env["DB"] = database.url
    local.env["ASAN_OPTIONS"] += ":quarantine_size_mb=1"
    own = f'postgres: {{url: "${{DB}}", query: {json.dumps(query)}}}'
    local.topology(f"sources:\n  feed: {{{own}, {BY_ID}}}\n")
    local.start()
    local.wait_stage("feed", out=count - 1, dead=1)
    assert peak_mib(adapter(local)) < 90
    assert "max_record" in local.dead("feed")[0]["reason"]
    assert local.etl("state", "get", "feed").stdout.strip() == str(count)


def test_a_pause_holds_the_server_back(local, database):
    database.sql(GATE)
    query = "SELECT generate_series(1, 5000) AS id, repeat('x', 10000) WHERE pass_gate()"
    local.env["DB"] = database.url
    local.topology(f'sources:\n  feed: {{postgres: {{url: "${{DB}}", query: "{query}"}}}}\n')
    local.start()
    await_sleeper(database)
    local.etl("pause", "feed")
    database.sql("INSERT INTO gate DEFAULT VALUES")
    wait_for(lambda: backends(database, "wait_event = 'ClientWrite'"), "the server to be held")
    assert local.stage("feed")["out"] == 0
    local.etl("resume", "feed")
    local.wait_stage("feed", out=5000)


def test_a_timeout_a_repair_and_a_stop_cancel_the_query(local, database):
    # With this the server does not notice by itself that its client has gone.
    database.sql(f"ALTER DATABASE {database.name} SET client_connection_check_interval = '1h'")
    query = "SELECT 1 AS id, pg_sleep(3600) WHERE 1 > $1"
    source(local, database, query, f"{BY_ID}, timeout: 500ms, retries: 0")
    assert "timed out after 500ms" in local.etl("run", expect=1).stderr
    wait_for(lambda: not backends(database), "the query to end")
    source(local, database, query, BY_ID)
    local.start()
    first = await_sleeper(database)
    local.etl("state", "set", "feed", "--", "-1")
    wait_for(lambda: first not in backends(database), "the query to end")
    await_sleeper(database)
    local.stop()
    wait_for(lambda: not backends(database), "the query to end")


def test_a_schedule_polls_and_a_stop_can_let_the_run_finish(local, database):
    database.sql(f"{GATE} CREATE TABLE t AS SELECT 1 AS id; INSERT INTO gate DEFAULT VALUES")
    query = "SELECT id FROM t WHERE id > $1 AND CASE WHEN id > $1 THEN pass_gate() END"
    source(local, database, query, f"{BY_ID}, every: 100ms, on_stop: finish")
    local.start()
    local.wait_lines("out.txt", 1)
    database.sql("DELETE FROM gate; INSERT INTO t VALUES (2)")
    await_sleeper(database)
    stopping = local.spawn("stop")
    local.wait_log("stopping")
    database.sql("INSERT INTO gate DEFAULT VALUES")
    assert stopping.wait() == 0
    assert local.tail("feed") == ['{"id":1}', '{"id":2}']
