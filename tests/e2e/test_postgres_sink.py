"""The `postgres` sink: what becomes of fields, of bad rows and of a server that will not serve."""

import json

import kit
import pytest
from harness import wait_for
from postgres import PASSWORD, load_into

BOTH_WAYS = pytest.mark.parametrize("options", ["", "upsert: id"], ids=["copy", "upsert"])


@BOTH_WAYS
def test_values_arrive_as_they_were_written(local, database, options):
    database.sql("""
        CREATE TABLE t (id int PRIMARY KEY, s text, n numeric, b bool, j jsonb, k json, a text[],
                        m int[], js jsonb[], d date, made text DEFAULT 'default',
                        twice int GENERATED ALWAYS AS (id * 2) STORED,
                        serial int GENERATED ALWAYS AS IDENTITY)""")
    text = 'tab\t line\n\\.\n back\\N "é" 😀\r'
    full = {
        "id": 1,
        "s": text,
        "n": 10**40 + 1,
        "b": True,
        "j": {"a": [text, None]},
        "k": text,
        "a": [text, None, "NULL", "", "{,}"],
        "m": [[1, 2], [3, 4]],
        "js": [{"a": "\\"}, "s"],
        "d": "2026-01-31",
        "made": None,
        "serial": 70,
    }
    nested = {"id": 3, "s": {"a": 1}, "n": "", "d": "", "b": "no", "a": "{x}", "serial": 9}
    load_into(local, database, [{**full, "twice": 0}, {"id": 2, "stray": 1}, nested], options)
    assert "no column for the field 'stray'" in local.etl("run").stderr
    empty = {**dict.fromkeys(full), "made": "default"}
    assert database.rows("SELECT * FROM t ORDER BY id") == [
        {**full, "twice": 2},
        {**empty, "id": 2, "twice": 4, "serial": 1},
        {**empty, "id": 3, "twice": 6, "serial": 9, "s": '{"a": 1}', "b": False, "a": ["x"]},
    ]


@pytest.mark.parametrize("options", ["", 'upsert: "a\\"; --"'], ids=["copy", "upsert"])
@pytest.mark.parametrize("name", ["My Schema.x'; DROP y", '"My Schema"."x\'; DROP y"'])
def test_odd_names_and_mapped_columns(local, database, name, options):
    table = '"My Schema"."x\'; DROP y"'
    database.sql(f"""
        CREATE SCHEMA "My Schema";
        CREATE TABLE {table} ("a""; --" int UNIQUE, "select" text, id serial, raw jsonb, n int)""")
    record = {"id": 7, "meta": {"tags": ["first"]}, "n": 5}
    columns = """columns: {'a"; --': id, select: meta.tags.0, raw: .}"""
    load_into(local, database, [record], f"{columns}, {options}", table=json.dumps(name))
    local.run()
    assert database.rows(f"SELECT * FROM {table}") == [
        {'a"; --': 7, "select": "first", "id": 1, "raw": record, "n": 5}
    ]


@BOTH_WAYS
def test_each_bad_row_is_a_dead_letter_and_the_rest_land(local, database, options):
    database.sql("""
        CREATE TABLE parent (id int PRIMARY KEY);
        CREATE TABLE t (id int PRIMARY KEY, s varchar(3), n int CHECK (n > 0), j jsonb,
                        p int REFERENCES parent DEFERRABLE INITIALLY DEFERRED)""")
    bad = [
        ('{"id": -1, "n": "many"}', "invalid input syntax for type integer"),
        ('{"id": -2, "s": "long"}', "too long"),
        ('{"id": -3, "n": 0}', "SQLSTATE 23514"),
        ('{"id": -4, "p": 1}', "SQLSTATE 23503"),
        ('{"id": -5, "s": "\\u00001"}', "SQLSTATE 22"),
        ('{"id": -6, "j": ["\\u0000"]}', "SQLSTATE 22"),
        ('{"id": null}', "id"),
        ('{"other": 1}', "column"),
        ("[1]", "not a JSON object"),
        ('{"id": ', "not a JSON object"),
    ]
    records = []
    for index, (record, _) in enumerate(bad):
        records += [record, *({"id": index * 100 + n} for n in range(index * 10))]
    load_into(local, database, records, options, source="format: lines")
    local.run(expect=None)
    letters = local.dead("store")
    assert [letter["record"] for letter in letters] == [record for record, _ in bad]
    for letter, (_, reason) in zip(letters, bad, strict=True):
        assert reason in letter["reason"]
    assert database.count("t") == len(records) - len(bad)


def test_upserts_and_deletes_keep_their_order(project, database):
    database.sql("CREATE TABLE t (id int, part text, a int, b int, PRIMARY KEY (id, part))")
    records, wanted = [], {}
    for n in range(3000):
        key = n * n % 101
        change = [{"a": n}, {"b": n}, {"a": n, "b": None}, {"_deleted": True}, {}][n * n % 13 % 5]
        records.append({"id": f"0{key}" if n % 3 else key, "k": key, "part": "p", **change})
        if "_deleted" in change:
            wanted.pop(key, None)
        else:
            wanted.setdefault(key, {"id": key, "a": None, "b": None}).update(change)
    options = "upsert: [id, part], delete_when: _deleted"
    load_into(project, database, records, options, source="key: k")
    project.run()
    assert 0 < len(wanted) < 51
    assert database.rows("SELECT id, a, b FROM t ORDER BY id") == [
        wanted[key] for key in sorted(wanted)
    ]


def test_a_cascade_takes_no_row_that_came_after_it(local, database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t ON DELETE CASCADE)")
    root, leaf = {"id": 1, "up": None}, {"id": 2, "up": 1}
    records = [root, {"id": 1, "gone": True}, root, leaf]
    load_into(local, database, records, "upsert: id, delete_when: gone")
    local.run()
    assert database.rows("SELECT * FROM t ORDER BY id") == [root, leaf]


@pytest.mark.parametrize(
    ("kind", "value"),
    [("pair", {"x": 1, "y": "a,b"}), ("pair[]", [{"x": 1, "y": None}]), ("list", ["s", {"a": 1}])],
)
def test_values_of_defined_types_go_in_as_the_source_gives_them(local, database, kind, value):
    database.sql(f"""
        CREATE TYPE pair AS (x int, y text); CREATE DOMAIN list AS jsonb[];
        CREATE TABLE t (v {kind})""")
    load_into(local, database, [{"v": value}])
    local.run()
    assert database.rows("TABLE t") == [{"v": value}]


def test_a_deletion_may_be_spelled_as_csv_has_it(local, database):
    database.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(0, 8)")
    marks = [True, "TRUE", "t", 1, False, "false", "", 0, None]
    records = [{"id": n, "gone": mark} for n, mark in enumerate(marks)]
    load_into(local, database, records, "upsert: id, delete_when: gone")
    local.run()
    assert database.sql("SELECT id FROM t ORDER BY id").split() == list("45678")


def test_a_view_takes_rows(local, database):
    database.sql("CREATE TABLE u (id int, n int DEFAULT 4); CREATE VIEW t AS SELECT * FROM u")
    load_into(local, database, [{"id": 1}, {"id": 1, "n": 2}])
    local.run()
    assert database.sql("SELECT * FROM u ORDER BY n") == "1|2\n1|4"


def test_it_waits_for_what_is_missing_and_follows_the_table(local, database):
    user = f"u{database.name}"
    database.sql(f"CREATE USER {user} PASSWORD 'x'; REVOKE CREATE ON SCHEMA public FROM public")
    url = database.url_for(user, "x")
    load_into(local, database, [{"id": 1}], "upsert: id", source="every: 20ms", url=url)
    local.start()
    for complaint, remedy in [
        ("there is no table t", "CREATE TABLE t (id int)"),
        ("grant CREATE on the schema", f"GRANT CREATE ON SCHEMA public TO {user}"),
        ("no primary key or unique index", "ALTER TABLE t ADD PRIMARY KEY (id)"),
        ("permission denied for table t", f"GRANT ALL ON t TO {user}"),
    ]:
        wait_for(lambda c=complaint: c in (local.stage("store")["last_error"] or ""), complaint)
        local.wait_stage("store", state="failing")
        database.sql(remedy)
    local.wait_stage("store", state="running", out=1, dead=0)
    database.sql("ALTER TABLE t ADD added text")
    kit.append(local, "in.txt", '{"id": 2, "added": "yes"}\n')
    local.wait_stage("store", out=2)
    assert database.sql("SELECT * FROM t ORDER BY id") == "1|\n2|yes"


def test_skip_finds_the_row_that_a_trigger_refuses(local, database):
    database.sql("""
        CREATE TABLE t (id int);
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''not 40''; END';
        CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW WHEN (new.id = 40) EXECUTE FUNCTION f()""")
    load_into(local, database, [{"id": n} for n in range(100)])
    local.start()
    local.wait_stage("store", state="failing", out=40, dead=0)
    local.etl("skip", "store")
    local.wait_stage("store", out=99, dead=1)
    assert json.loads(local.dead("store")[0]["record"]) == {"id": 40}


def test_a_stop_cancels_a_load_that_waits(local, database):
    database.sql("CREATE TABLE t (id int)")
    load_into(local, database, [{"id": 1}], stage="stop_timeout: 50ms")
    waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    with database.holding("LOCK t"):
        local.start()
        wait_for(lambda: database.count(waiting) == 1, "the sink to wait")
        local.stop()
        wait_for(lambda: database.count(waiting) == 0, "the statement to end", patience=30)
    local.run()
    assert database.count("t") == 1


def test_a_timeout_ends_a_load_that_waits_and_blames_no_row(local, database):
    database.sql("CREATE TABLE t (id int)")
    load_into(local, database, [{"id": 1}], stage="timeout: 200ms, retries: 0")
    with database.holding("LOCK t"):
        assert "within the timeout of 200ms" in local.etl("run", expect=1).stderr
    load_into(local, database, [{"id": 1}])
    local.run()
    assert database.count("t") == 1


def test_a_wrong_password_fails_the_run_and_is_not_shown(local, database):
    load_into(local, database, [{"id": 1}], url=database.url.replace(PASSWORD, "hunter22"))
    said = local.etl("run", expect=1)
    assert "password authentication failed" in said.stderr
    assert "hunter22" not in said.stdout + said.stderr + json.dumps(local.status())
    assert local.dead("store") == []


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("table: t", "needs both 'url' and 'table'"),
        ("url: 'postgresql:///d', table: t, delete_when: gone", "add 'upsert: [COLUMNS]'"),
        ("url: 'postgresql:///d', table: t, columns: [a]", "{COLUMN: PATH}"),
        ("url: '${URL}', table: t", "%40 for @"),
        ("url: 'postgresql://me:a@localhost/secret@127.0.0.1/d', table: t", "%2F for /"),
    ],
)
def test_wrong_options_are_refused(local, options, complaint):
    local.env["URL"] = "postgresql://me:top@secret@127.0.0.1/d"
    kit.into_sink(local, [], f"postgres: {{{options}}}", command=None)
    said = local.etl("validate", expect=2).stderr
    assert complaint in said
    assert "secret" not in said
