"""The `lookup` stage, on a real PostgreSQL."""

import json
import re
import signal

import kit
import pytest
from harness import QUICK, Project, kill, wait_for
from postgres import PASSWORD
from web import serve

PEOPLE = """
    CREATE TABLE t (id int PRIMARY KEY, name text, score int DEFAULT 5);
    INSERT INTO t SELECT n, 'p' || n, 0 FROM generate_series(1, 100) n;"""
UPDATING = {"update_when": "set", "fragments": 4, "flush_every": "1h"}
PLACEMENTS = ["copy", "move", "auto"]


def lay_out(project, database, stages, head="", every="20ms"):
    """Each stage is given as (records, options), and reads them from NAME.txt."""
    project.env["DATABASE_URL"] = database.url
    sources, processors = {}, {}
    for name, (records, options) in stages.items():
        project.write_lines(f"{name}.txt", records)
        sources[f"{name}_in"] = {"file": f"{name}.txt", "every": every}
        lookup = {"url": "${DATABASE_URL}", "table": "t", "match": {"id": "id"}, **options}
        processors[name] = {"from": f"{name}_in", "lookup": lookup}
    sections = f"sources: {json.dumps(sources)}\nprocessors: {json.dumps(processors)}\n"
    project.topology(head, QUICK, sections)


def results(project, stage):
    return [json.loads(line) for line in project.tail(stage)]


def refused(project, stage):
    return {letter["record"]: letter["reason"] for letter in project.dead(stage)}


def feed(project, stage, *records):
    """Returns once the stage has committed them."""
    kit.append(project, f"{stage}.txt", "".join(f"{json.dumps(r)}\n" for r in records))
    return project.wait_stage(stage, in_=len(project.lines(f"{stage}.txt")))


def fragments(project, stage, *flags):
    return json.loads(project.etl("placement", stage, "--json", *flags).stdout)["fragments"]


def total(project, stage, field, *flags):
    return sum(fragment[field] for fragment in fragments(project, stage, *flags))


def crash(project):
    """All are frozen first, so that none sees another end and stops in good order."""
    pids = project.processes()
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            kill(pid, number)
    wait_for(lambda: not project.processes(), "the processes to end")


def update(key, **columns):
    return {"set": True, "id": key, **columns}


def test_what_is_added_to_a_record(local, database):
    database.sql(f"""{PEOPLE}
        CREATE TABLE twice AS SELECT * FROM (VALUES (1, 'a'), (1, 'b'), (2, 'c')) v (id, name);
        CREATE VIEW typed AS SELECT 1 AS id, 12345678901234567890.50 AS sum, NULL::text AS nothing,
            '{{"a": [1]}}'::jsonb AS doc, ARRAY[1] AS list, true AS yes, DATE '2020-02-29' AS day;
        """)
    lost = [{"id": 0}, {"id": 101}, {"id": None}, {"other": 1}]
    some = [{"id": 1}, *lost, {"id": 100}]
    nested = {"match": {"id": "who.id"}, "columns": ["name"], "into": "person"}
    stages = {
        "whole": ([{"id": 7, "name": "old", "more": [1]}, *lost, "[1]", "text"], {}),
        "nested": ([{"who": {"id": 2}, "person": 1, "name": "mine"}], nested),
        "kept": (some, {"columns": ["name"], "missing": "keep"}),
        "dropped": (some, {"columns": ["name"], "missing": "drop", "cache": 0}),
        "typed": ([{"id": 1}], {"table": "typed"}),
        "twice": ([{"id": 1}, {"id": 2}], {"table": "twice", "placement": "copy"}),
        "fetched": ([{"id": 1}, {"id": 2}], {"table": "twice", "cache": 0}),
    }
    lay_out(local, database, stages)
    assert local.run(expect=4)["dropped"]["dropped"] == len(lost)
    (whole,) = local.tail("whole")
    assert json.loads(whole) == {"id": 7, "name": "p7", "more": [1], "score": 0}
    assert whole.count('"name"') == 1
    assert set(refused(local, "whole")) == {*map(json.dumps, lost), "[1]", "text"}
    assert results(local, "nested") == [
        {"who": {"id": 2}, "person": {"name": "p2"}, "name": "mine"}
    ]
    first, last = {"id": 1, "name": "p1"}, {"id": 100, "name": "p100"}
    assert results(local, "kept") == [first, *lost, last]
    assert results(local, "dropped") == [first, last]
    assert "12345678901234567890.50" in local.tail("typed")[0]
    assert results(local, "typed") == database.rows("SELECT * FROM typed")
    for stage in ("twice", "fetched"):
        assert results(local, stage) == [{"id": 2, "name": "c"}]
        assert list(refused(local, stage)) == ['{"id": 1}']


UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
HOSTILE = ["'; DROP TABLE t; --", 'a"b', "a\\b", "{x,y}", "NULL", "", " ", "a\tb\nc", "é😀", "$1"]
# For each type: the keys in the table, other spellings of the first, and keys that are in no row.
KEYS = {
    "bigint": ([7, -(2**63), 2**63 - 1], ["7", "07", 7.0], [7.5, 2**63, "seven", True, [7]]),
    "text": (["7", *HOSTILE], [7], ["07", "null", "\0", "É😀"]),
    "char(3)": (["ab"], ["ab "], ["abcd"]),
    "uuid": ([UUID], [UUID.upper()], ["a0ee", 1]),
    "numeric": ([1.5, 100], ["1.50", "15e-1"], [15, "x"]),
    "date": (["2020-02-29"], [], ["2021-02-29", "2020-03-01"]),
    "boolean": ([True], ["true"], [False, "perhaps"]),
    "mood": (["glad"], [], ["sad", "neither"]),
}


def quote(value):
    return "'" + str(value).replace("'", "''") + "'"


@pytest.mark.parametrize(
    "options", [{"placement": "copy"}, {"cache": 0}], ids=["loaded", "fetched"]
)
def test_keys_of_every_type_and_spelling(local, database, options):
    odd = '"odd ""; --"'
    statements = [
        f"""CREATE TYPE mood AS ENUM ('glad', 'sad');
        CREATE TABLE {odd} ("A b" text, "se'lect" int, "x""\\" text);
        INSERT INTO {odd} VALUES ('a', 11, 'one'), ('a1', 1, 'two'), ('a', 1, E'"\\\\\\n');"""
    ]
    options = {**options, "missing": "drop", "fragments": 3}
    pairs = [{"a": "a1", "b": 1}, {"a": "a", "b": 11}, {"a": "a1", "b": 11}, {"a": "a", "b": "1"}]
    match = {"A b": "a", "se'lect": "b"}
    composite = {**options, "table": 'odd "; --', "match": match, "columns": ['x"\\']}
    stages = {"pairs": ([*pairs, {"a": "a"}], composite)}
    for n, (kind, (stored, spellings, absent)) in enumerate(KEYS.items()):
        rows = ", ".join(f"({quote(key)}, {i})" for i, key in enumerate(stored))
        statements.append(f"CREATE TABLE k{n} (id {kind}, n int); INSERT INTO k{n} VALUES {rows};")
        records = [{"id": key} for key in (*absent, *stored, *spellings)]
        stages[f"k{n}"] = (records, {**options, "table": f"k{n}", "columns": ["n"]})
    database.sql("".join(statements))
    lay_out(local, database, stages)
    local.run()
    assert [record['x"\\'] for record in results(local, "pairs")] == ["two", "one", '"\\\n']
    for n, (kind, (stored, spellings, _)) in enumerate(KEYS.items()):
        wanted = [{"id": key, "n": i} for i, key in enumerate(stored)]
        assert results(local, f"k{n}") == wanted + [{"id": key, "n": 0} for key in spellings], kind


def test_many_misses_take_few_queries(local, database):
    database.sql(f"""
        CREATE TABLE t AS SELECT n AS id, -n AS minus FROM generate_series(1, 5000) n;
        ALTER TABLE t ADD PRIMARY KEY (id);
        ALTER DATABASE {database.name} SET log_statement = 'all'""")
    keys = [n * 7 % 5000 + 1 for n in range(5000)]
    lay_out(local, database, {"find": ([{"id": key} for key in keys], {"cache": 0})})
    before = len(database.server.log())
    local.run()
    assert 0 < len(re.findall("LOG:  (execute|statement)", database.server.log()[before:])) < 250
    assert results(local, "find") == [{"id": key, "minus": -key} for key in keys]
    assert local.stage("find")["hit_rate"] == 0
    assert total(local, "find", "cached") == 0
    assert total(local, "find", "reads") == 5000


def test_wide_rows_are_fetched_few_at_a_time(local, database):
    database.sql(f"""{PEOPLE}
        DELETE FROM t WHERE id > 1; UPDATE t SET name = repeat('x', 200000);
        ALTER DATABASE {database.name} SET log_statement = 'all'""")
    steps = [update(600, name="new"), *({"id": key} for key in range(1, 601))]
    lay_out(local, database, {"find": (steps, {**UPDATING, "cache": 0, "missing": "drop"})})
    before = len(database.server.log())
    local.run()
    assert database.server.log()[before:].count("JOIN json_to_recordset") >= 600 * 200000 / 2**24
    assert [record["name"][:3] for record in results(local, "find")] == ["xxx", "new"]


def test_the_cache_keeps_its_budget_and_its_ttl(local, database):
    database.sql(f"{PEOPLE} UPDATE t SET name = repeat('x', 10000)")
    small = {"fragments": 4, "cache": "640KiB", "placement": "copy"}
    brief = {"columns": ["score"], "ttl": "50ms", "placement": "copy"}
    lay_out(local, database, {"small": ([], small), "brief": ([{"id": 10}], brief)})
    assert "no fragments yet" in local.etl("placement", "small").stdout
    dashboard = serve(local)

    def is_cached(*numbers):
        return [f["number"] for f in fragments(local, "small") if f["cached"]] == [*numbers]

    for key, cached in [(10, [0]), (40, [0, 1]), (11, [0, 1]), (60, [0, 2]), (90, [2, 3])]:
        counts = feed(local, "small", {"id": key})
        wait_for(lambda cached=cached: is_cached(*cached), f"{cached} to be cached")
    assert (counts["hits"], counts["misses"], counts["hit_rate"]) == (1, 4, 0.2)
    assert "1 hit, 4 misses, a hit rate of 20%" in local.etl("status", "small").stdout
    assert re.search(r"^small .* 0\.200$", local.etl("status").stdout, re.M)
    samples = r'^etl_stage_cache_(\w+)\{.*stage="small"\} (.*)$'
    wanted = [("hits_total", "1"), ("misses_total", "4"), ("hit_ratio", "0.2")]
    wait_for(lambda: re.findall(samples, dashboard.get("metrics").text, re.M) == wanted, "metrics")
    assert "hits" not in local.stage("small_in")
    listed = fragments(local, "small")
    assert [f["reads"] for f in listed] == [2, 1, 1, 1]
    assert sum(f["rows"] for f in listed) == 100
    assert 400_000 < sum(f["bytes"] for f in listed if f["cached"]) <= 640 * 1024
    assert [f["from"] for f in listed] == [None, *(f["to"] + 1 for f in listed[:-1])]
    table = local.etl("placement", "small").stdout
    assert re.search(rf"^0 +\.\.{listed[0]['to']} +copy +no +\d+ +\d+KiB +2 +0 +0$", table, re.M)
    assert "4 fragments, 2 cached, 0 moved; 0 unflushed rows" in table

    local.wait_stage("brief", out=1)
    database.sql("UPDATE t SET score = 1")
    wait_for(lambda: feed(local, "brief", {"id": 10}) and results(local, "brief")[-1]["score"])
    feed(local, "small", {"id": 90})
    assert results(local, "small")[-1]["score"] == 0


def test_updates_give_what_a_sequential_run_gives(local, database):
    """`plain` is a table whose updates the stage can foresee, and `ruled` one whose it cannot."""
    statements = [
        """CREATE TABLE fired (name text);
        CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NEW.score = 13 THEN RAISE 'unlucky'; END IF;
            IF NEW.score = 14 THEN RETURN NULL; END IF;
            NEW.name = upper(NEW.name); INSERT INTO fired VALUES (TG_TABLE_NAME); RETURN NEW;
        END $$;"""
    ]
    bad = [update(1, score="many"), update(1, score=2**31), {"set": True, "name": "no key"}]
    steps = [
        *({"id": 1}, update(1, score=1), {"id": 1}),
        *(update(1, name=HOSTILE[0]), {"id": 1, "set": False}, *bad, {"id": 1}),
        *({"id": 200}, update(200, name="new"), {"id": 200}),
        *(update(2, name=None, score="08"), {"id": 2}, update(2, score=-1), {"id": 2}),
        *(update(3, score=13), update(4, score=14)),
    ]
    seen = [(1, "p1", 0), (1, "p1", 1), (1, HOSTILE[0], 1), (1, HOSTILE[0], 1), (200, "new", 5)]
    seen += [(2, None, 8), (2, None, -1)]
    stages = {}
    for placement in PLACEMENTS:
        for name in (f"plain_{placement}", f"ruled_{placement}"):
            statements.append(PEOPLE.replace(" t ", f" {name} "))
            options = {**UPDATING, "table": name, "placement": placement, "missing": "drop"}
            stages[name] = (steps, options)
        statements.append(f"""
            ALTER TABLE {name} ADD CONSTRAINT fair CHECK (score >= 0);
            CREATE TRIGGER shout BEFORE UPDATE ON {name} FOR EACH ROW EXECUTE FUNCTION shout();""")
    database.sql("".join(statements))
    lay_out(local, database, stages)
    local.run(expect=4)
    shouted = [(1, "p1", 0), (1, "P1", 1), *[(1, HOSTILE[0].upper(), 1)] * 2, (200, "new", 5)]
    shouted += [(2, None, 8)] * 2
    for name in stages:
        ruled = name.startswith("ruled")
        wanted = shouted if ruled else seen
        assert [(r["id"], r["name"], r["score"]) for r in results(local, name)] == wanted, name
        rows = database.rows(f"SELECT * FROM {name} WHERE id IN (1, 2, 200)")
        assert {row["id"]: tuple(row.values()) for row in rows} == {r[0]: r for r in wanted}, name
        letters = refused(local, name)
        if ruled:
            assert '"fair"' in letters.pop(json.dumps(update(2, score=-1)))
            assert "unlucky" in letters.pop(json.dumps(update(3, score=13)))
            assert database.count(f"fired WHERE name = '{name}'") == 3
        assert set(letters) == set(map(json.dumps, bad)), name


def test_the_servers_zone_and_keys_in_another_script(local, database):
    database.sql(f"""CREATE TABLE t (id text PRIMARY KEY, at timestamptz);
        ALTER DATABASE {database.name} SET timezone = 'Asia/Tokyo';
        ALTER DATABASE {database.name} SET log_statement = 'all'""")
    steps = [update(chr(0x4E00 + n), at="     2020-01-01 10:00") for n in range(100)]
    lay_out(local, database, {"find": ([*steps, {"id": steps[0]["id"]}], UPDATING)})
    before = len(database.server.log())
    local.run()
    assert results(local, "find")[0]["at"] == "2020-01-01T01:00:00+00:00"
    assert database.count("t") == 100
    assert 0 < database.server.log()[before:].count("WITH r AS") < 20


def test_an_update_may_rely_on_one_of_another_fragment(local, database):
    steps = [update(99, name="gone"), update(1, name="p99"), {"id": 1}]
    stages = {}
    for name in ("copied", "moved"):
        database.sql(PEOPLE.replace(" t ", f" {name} ").replace("name text", "name text UNIQUE"))
        placement = "copy" if name == "copied" else "move"
        stages[name] = (steps, {**UPDATING, "table": name, "placement": placement})
    lay_out(local, database, stages)
    local.run()
    for name in stages:
        assert results(local, name) == [{"id": 1, "name": "p99", "score": 0}]


def test_updates_from_an_input_of_their_own(local, database):
    database.sql(PEOPLE)
    local.env["DATABASE_URL"] = database.url
    local.write_lines("changes.txt", [{"id": 1, "score": n} for n in range(1, 51)])
    local.write_lines("asks.txt", [])
    local.topology("""
        sources: {asks: {file: asks.txt}, changes: {file: changes.txt}}
        processors:
          find:
            from: [asks, changes]
            lookup: {url: "${DATABASE_URL}", table: t, match: {id: who}, updates: changes}
        """)
    assert local.run()["find"]["out"] == 0
    assert database.sql("SELECT score FROM t WHERE id = 1") == "50"
    kit.append(local, "asks.txt", '{"who": 1}\n')
    local.run()
    assert results(local, "find") == [{"who": 1, "id": 1, "name": "p1", "score": 50}]


def score(database, key):
    return int(database.sql(f"SELECT score FROM t WHERE id = {key}"))


def test_when_postgres_gets_an_update(local, database):
    database.sql(PEOPLE)
    stages = {place: ([], {**UPDATING, "placement": place}) for place in ("copy", "move")}
    stages["timed"] = ([], {**UPDATING, "placement": "move", "flush_every": "50ms"})
    lay_out(local, database, stages)
    local.start()
    feed(local, "move", update(1, score=1), update(1, score=2), update(99, score=2))
    feed(local, "copy", update(2, score=1))
    feed(local, "timed", update(3, score=1))
    wait_for(lambda: score(database, 2) == score(database, 3) == 1, "copy and flush_every")
    assert score(database, 1) == 0
    wait_for(lambda: total(local, "move", "writes") == 3, "the catalog")
    listed = [(f["place"], f["unflushed"]) for f in fragments(local, "move") if f["writes"]]
    assert listed == [("move", 1), ("move", 1)]
    assert total(local, "move", "unflushed", "--flush") == 0
    assert score(database, 1) == score(database, 99) == 2
    database.sql("ALTER TABLE t ADD note text")
    feed(local, "move", update(1, score=4, note="new"), update(1, score=3))
    local.stop()
    assert database.sql("SELECT score || note FROM t WHERE id = 1") == "3new"
    assert database.count("t") == 100


def test_a_flush_after_a_kill(local, database):
    database.sql(PEOPLE)
    lay_out(local, database, {"move": ([], {**UPDATING, "placement": "move"})})
    local.start()
    feed(local, "move", update(1, score=1))
    crash(local)
    assert (score(database, 1), total(local, "move", "unflushed")) == (0, 1)
    for words in ([], ["move"]):
        assert "move would lose 1 update " in local.etl("reset", *words, expect=2).stdout
    url = local.env.pop("DATABASE_URL")
    assert "needs its 'url'" in local.etl("placement", "move", "--flush", expect=2).stderr
    local.env["DATABASE_URL"] = url
    assert total(local, "move", "unflushed", "--flush") == 0
    assert score(database, 1) == 1
    assert "lose" not in local.etl("reset", expect=2).stdout
    local.start()
    feed(local, "move", update(1, score=2))
    crash(local)
    assert json.loads(local.etl("reset", "--yes", "--json").stdout)["unflushed"] == {"move": 1}


def test_postgres_restarts(local, own_database):
    database = own_database
    database.sql(PEOPLE)
    stages = {place: ([], {**UPDATING, "placement": place}) for place in ("copy", "move")}
    lay_out(local, database, stages)
    local.start()
    keys = {"copy": 1, "move": 2}
    for stage, key in keys.items():
        feed(local, stage, update(key, score=1))
    database.server.kill()
    for stage, key in keys.items():
        records = [update(key, name="later"), {"id": key}, {"id": 99}]
        kit.append(local, f"{stage}.txt", "".join(f"{json.dumps(r)}\n" for r in records))
        wait_for(lambda stage=stage: local.stage(stage)["last_error"], "the stage to notice")
    database.server.start()
    for stage, key in keys.items():
        local.wait_stage(stage, out=2, dead=0)
        local.etl("placement", stage, "--flush")
        assert results(local, stage) == database.rows(
            f"SELECT * FROM t WHERE id IN ({key}, 99) ORDER BY id"
        )
        assert results(local, stage)[0] == {"id": key, "name": "later", "score": 1}
    assert PASSWORD not in local.log()


def test_another_host_takes_over_what_is_unflushed(kafka, database):
    database.sql(PEOPLE)
    head = "kafka: {partitions: 1, properties: {session.timeout.ms: 3000}}\n"
    stage = ([update(1, score=1), update(2, score=2)], {**UPDATING, "placement": "move"})
    # A source that is killed in a transaction would hold up readers until that times out.
    lay_out(kafka, database, {"move": stage}, head, every="1h")
    kafka.start()
    kafka.wait_stage("move", in_=2)
    other = Project(kafka.dir, "kafka")
    other.env.update(ETL_STATE_DIR=str(kafka.dir / "other"), DATABASE_URL=database.url)
    try:
        assert total(other, "move", "unflushed") == 2
        crash(kafka)
        assert score(database, 1) == 0
        other.start()
        wait_for(lambda: score(database, 1) == 1, "the other host to write back")
        assert total(other, "move", "unflushed", "--flush") == 0
        assert score(database, 2) == 2
    finally:
        other.close()


def test_mistakes_in_the_options(local, database):
    good = {"url": database.url, "table": "t", "match": {"id": "id"}}
    mistakes = [
        *(({name: None}, name) for name in good),
        ({"match": {}}, "match"),
        ({"fragments": 0}, "fragments"),
        ({"fragments": 1025}, "1024"),
        ({"cache": "lots"}, "cache"),
        ({"placement": "mvoe"}, "move"),
        ({"missing": "skip"}, "dead_letter"),
        ({"colums": ["a"]}, "columns"),
        ({"updates": "elsewhere"}, "elsewhere"),
        ({"updates": "more", "update_when": "set"}, "update_when"),
    ]
    for change, hint in mistakes:
        lookup = {name: value for name, value in {**good, **change}.items() if value is not None}
        local.topology(f"""
            sources: {{feed: {{file: a.txt}}, more: {{file: b.txt}}}}
            processors: {{find: {{from: [feed, more], lookup: {json.dumps(lookup)}}}}}
            """)
        assert hint in local.etl("validate", expect=2).stderr, change
    kit.chain(local, [], "key_filter: new", command=None)
    assert "'lookup'" in local.etl("placement", "work", expect=2).stderr


def test_mistakes_that_only_postgres_knows_blame_no_record(local, database):
    database.sql(f"{PEOPLE} CREATE TABLE loose (id int, at point)")
    mistakes = {
        "table": ({"table": "nowhere"}, "nowhere"),
        "key": ({"match": {"ident": "id"}}, "ident"),
        "column": ({"columns": ["nmae"]}, "nmae"),
        "type": ({"table": "loose", "match": {"at": "id"}}, "point"),
    }
    stages = {name: ([update(1)], options) for name, (options, _) in mistakes.items()}
    lay_out(local, database, stages)
    made = local.run(expect=1)
    for name, (_, hint) in mistakes.items():
        assert hint in made[name]["error"], name
        assert made[name]["dead"] == 0, name
