"""`protocol: singer`, with small taps and targets. test_singer_packages.py has published ones."""

import json
import shutil
import textwrap

import kit
import pytest
from harness import QUICK, Project, brokers, kill, wait_for

TAP = """
def say(kind, **members):
    put(json.dumps({"type": kind, **members}) + "\\n")

def schema(stream, keys=(), **types):
    fields = {name: {"type": kind} for name, kind in types.items()}
    say("SCHEMA", stream=stream, schema={"properties": fields}, key_properties=keys)

def record(stream, **fields):
    say("RECORD", stream=stream, record=fields)

state = None
if "--state" in sys.argv:
    state_file = sys.argv[sys.argv.index("--state") + 1]
    state = json.load(open(state_file))
note("states.txt", json.dumps(state))
"""

# Refuses a record with "bad" until the file "mended" is there.
TARGET = """
text = sys.stdin.read()
if '"bad"' in text and not os.path.exists("mended"):
    sys.exit("cannot load that")
note(os.environ["ETL_STAGE"] + ".txt", text.rstrip("\\n"))
"""

SOURCE = "sources:\n  shop: {run: exec python3 tap.py, protocol: singer}\n"
LOAD = "run: exec python3 target.py, protocol: singer"

TWO_STREAMS = """
schema("public-users", ["id"], id="integer")
schema("Order Items", ["order", "line"], order="integer", line="integer")
start = state["next"] if state else 1
for n in range(start, start + 3):
    record("public-users", id=n)
    record("Order Items", order=n, line=1)
say("STATE", value={"next": start + 3})
"""


def scripts(project, tap=""):
    kit.script(project, TAP + textwrap.dedent(tap), "tap.py")
    kit.script(project, TARGET, "target.py")


def schemas(project, sink):
    return [message for message in project.records(f"{sink}.txt") if message["type"] == "SCHEMA"]


def loaded(project, sink):
    """The stream and record of each RECORD, which must follow a SCHEMA."""
    known, found = set(), []
    for message in project.records(f"{sink}.txt"):
        if message["type"] == "SCHEMA":
            known.add(message["stream"])
        else:
            assert message["stream"] in known
            found.append((message["stream"], message["record"]))
    return found


def test_streams_are_outputs_and_state_returns(project):
    scripts(project, TWO_STREAMS)
    sinks = f"""
        sinks:
          users: {{from: shop.public-users, file: users.jsonl}}
          load: {{from: shop, {LOAD}}}
        """
    project.topology(SOURCE, sinks)
    assert project.run()["users"]["in"] == 3
    assert project.keys("shop")[:2] == ["1", '["1","1"]']
    assert [message["type"] for message in project.records("load.txt")[:2]] == ["SCHEMA"] * 2
    assert schemas(project, "load")[0] == {
        "type": "SCHEMA",
        "stream": "public-users",
        "schema": {"properties": {"id": {"type": "integer"}}},
        "key_properties": ["id"],
    }

    project.topology(SOURCE, sinks + "  items: {from: shop.Order Items, file: items.jsonl}\n")
    project.run()
    assert project.records("states.txt") == [None, {"next": 4}]
    assert project.lines("users.jsonl") == [f'{{"id": {n}}}' for n in range(1, 7)]
    assert [item["order"] for item in project.records("items.jsonl")] == [1, 2, 3, 4, 5, 6]
    assert len(loaded(project, "load")) == 12
    assert project.stage("users")["lag"] == 0
    assert project.etl("tail", "shop.public-users", "-n", 2).stdout == '{"id": 5}\n{"id": 6}\n'


def test_records_after_the_last_state_are_not_repeated_by_a_kill(project):
    scripts(
        project,
        """
        for n in range(state or 0, 10):
            record("s", n=n)
            if n == 3:
                say("STATE", value=4)
            if n == 6 and once("first"):
                put("all is read\\n")
                await_file("never")
        """,
    )
    project.topology(QUICK, SOURCE, "sinks:\n  store: {from: shop.s, file: out.txt}\n")
    project.start()
    project.wait_log("all is read")
    project.wait_lines("out.txt", 4)
    kill(project.stage("shop")["pid"])
    project.wait_lines("out.txt", 10)
    project.stop()
    assert project.records("out.txt") == [{"n": n} for n in range(10)]
    assert project.records("states.txt") == [None, 4]


def test_a_failed_run_keeps_only_what_its_states_cover(local):
    scripts(
        local,
        """
        if not state:
            record("s", n=1)
            say("STATE", value={"n": 1})
        record("s", n=2)
        if once("first"):
            sys.exit(1)
        note("mode.txt", oct(os.stat(state_file).st_mode))
        """,
    )
    local.topology(QUICK, SOURCE)
    local.run()
    assert local.tail("shop") == ['{"n": 1}', '{"n": 2}']
    local.run()
    assert local.records("states.txt") == [None, {"n": 1}, {"n": 1}]
    assert set(local.lines("mode.txt")) == {"0o100600"}
    assert not list(local.dir.rglob("singer-state*"))


def test_a_tap_without_state_is_not_held_in_memory(local):
    scripts(
        local,
        """
        record("rare", n=1)
        for n in range(5000):
            record("s", text="x" * 8000)
        await_file("never")
        """,
    )
    local.topology(SOURCE)
    local.start()
    wait_for(lambda: local.stage("shop")["out"] > 4000, "records of a run that goes on")
    local.stop()


def test_tail_finds_a_stream_far_back(local):
    scripts(local, 'for n in range(5000): record("rare" if n < 3 else "s", n=n)')
    local.topology(SOURCE)
    local.run()
    assert local.etl("tail", "shop.rare", "-n", 2).stdout == '{"n": 1}\n{"n": 2}\n'
    assert json.loads(local.etl("tail", "shop.s", "-n", 1, "--json").stdout)["stream"] == "s"


def test_state_commands_work_on_a_tap(local):
    scripts(local, TWO_STREAMS)
    local.topology(SOURCE)
    local.run()
    assert json.loads(local.etl("state", "get", "shop").stdout) == {"next": 4}
    assert "JSON" in local.etl("state", "set", "shop", "{next", expect=(1, 2)).stderr
    local.etl("state", "set", "shop", '{"next": 50}')
    local.run()
    local.etl("state", "forget", "shop")
    local.run()
    assert local.records("states.txt") == [None, {"next": 50}, None]


@pytest.mark.parametrize(
    "command",
    [
        ["python3", "tap.py"],
        "# a comment\necho a | grep -q a\npython3 tap.py 'a | b' $(echo c | cat);\n",
        'python3 tap.py "$@" | cat # the end',
    ],
)
def test_the_state_flag_reaches_any_command(local, command):
    scripts(local, 'say("STATE", value=len(sys.argv))')
    local.topology(
        "state_dir: it's $$here\n",
        f"sources:\n  shop: {{run: {json.dumps(command)}, protocol: singer}}\n",
    )
    local.run()
    local.run()
    assert local.records("states.txt") == [None, 3 if "a | b" in command else 1]


def test_odd_lines_lose_no_record(local):
    exact = '{"id" : 12345678901234567890.10,"s":"\\u00e9"}'
    local.write_lines(
        "messages.txt",
        [
            "Starting the sync",
            "",
            {"type": "SCHEMA", "stream": "s", "schema": {}, "key_properties": "id"},
            {"type": "ACTIVATE_VERSION", "stream": "s", "version": 1},
            f'{{"record": {exact}, "stream": "s", "type": "RECORD"}}\r',
            '{"type": "RECORD", "stream": "s", "record": {"id": NaN}}',
            {"type": "RECORD", "record": {}},
            {"type": "RECORD", "stream": "s", "record": {"id": 1, "text": "x" * 100}},
            {"type": "RECORD", "stream": "s", "record": {"id": None}},
        ],
    )
    local.topology(
        """
        sources:
          shop: {run: cat messages.txt, protocol: singer, max_record: 100}
        sinks:
          store: {from: shop.S, file: out.txt}
        """
    )
    log = local.etl("run", expect=4).stderr
    assert "Starting the sync" in log
    assert "the stream 'S', which this run did not have; it had 's'" in log
    assert local.tail("shop") == [exact, '{"id": null}']
    assert local.keys("shop") == ["12345678901234567890.10", None]
    reasons = [letter["reason"] for letter in local.dead("shop")]
    assert len(reasons) == 3
    assert "line 6: the message is not valid JSON" in reasons[0]
    assert "line 7: the message has no string in 'stream'" in reasons[1]
    assert "'max_record'" in reasons[2]


@pytest.mark.parametrize(
    ("tap", "advice"),
    [
        ('say("BATCH", stream="s", manifest=[]); say("STATE", value=1)', "'batch_config'"),
        ('say("STATE", value="x" * 2000000)', "the tap's state is 2000002 bytes long"),
    ],
)
def test_what_cannot_be_kept_fails_the_run(local, tap, advice):
    scripts(local, tap)
    local.topology(QUICK, SOURCE)
    assert advice in local.etl("run", expect=1).stderr
    assert set(local.lines("states.txt")) == {"null"}


def test_a_retried_letter_keeps_its_stream_when_key_is_put_right(local):
    scripts(local, 'schema("s", ["id"], id="integer"); record("s", id=1, name="a")')
    source = "sources:\n  shop: {{run: exec python3 tap.py, protocol: singer, key: {}}}\n"
    sink = f"sinks:\n  load: {{from: shop.s, {LOAD}}}\n"
    local.topology(source.format("nmae"), sink)
    local.run(expect=4)
    local.topology(source.format("name"), sink)
    local.etl("dlq", "retry", "shop")
    local.run()
    assert local.keys("shop.s") == ["a", "a"]
    assert [schema["key_properties"] for schema in schemas(local, "load")] == [["id"]]


def test_schemas_follow_unchanged_records_and_are_inferred_for_others(local):
    scripts(
        local,
        """
        schema("a", ["id"], id="integer")
        record("a", id=1)
        schema("b", ["id"], id="integer")
        record("b", id=2)
        schema("a", ["id"], id="number")
        record("a", id=3.5)
        record("unread", id=4)
        """,
    )
    kit.json_module(local, 'reply(out=[{"value": {"from": request["from"]}}])')
    local.topology(
        SOURCE,
        f"""
        processors:
          fresh: {{from: [shop.a, shop.b], key_filter: new}}
          work: {{from: [shop.a, shop.b], run: exec python3 module.py, protocol: json}}
          piped: {{from: shop.b, pipe: cat}}
        sinks:
          kept: {{from: fresh, {LOAD}}}
          changed: {{from: [work, piped], {LOAD}}}
          named: {{from: shop.b, stream: Other, key: [id], {LOAD}}}
        """,
    )
    local.run()
    order = [
        (m["stream"], m["schema"]["properties"]["id"]["type"] if "schema" in m else m["record"])
        for m in local.records("kept.txt")
    ]
    assert order == [
        ("a", "integer"),
        ("b", "integer"),
        ("a", {"id": 1}),
        ("b", {"id": 2}),
        ("a", "number"),
        ("a", {"id": 3.5}),
    ]
    assert sorted(loaded(local, "changed"), key=lambda pair: pair[0]) == [
        ("a", {"from": "shop.a"}),
        ("a", {"from": "shop.a"}),
        ("b", {"from": "shop.b"}),
        ("piped", {"id": 2}),
    ]
    fields = {s["stream"]: list(s["schema"]["properties"]) for s in schemas(local, "changed")}
    assert fields == {"a": ["from"], "b": ["from"], "piped": ["id"]}
    assert loaded(local, "named") == [("Other", {"id": 2})]
    tried = local.etl("try", "work", stdin='{"id": 1}\n').stdout
    assert json.loads(tried) == {"from": "shop.a"}
    tried = local.etl("try", "work", "--from", "shop.b", stdin='{"id": 1}\n').stdout
    assert json.loads(tried) == {"from": "shop.b"}


def test_a_schema_is_inferred_from_the_whole_batch(local):
    scripts(local)
    records = [
        {"id": 1, "price": 1, "never": None, "tags": [], "odd": True},
        "not an object",
        {"id": 2, "price": 1.5, "tags": ["a", None], "odd": "yes", 'at "x"': {"y": [[]]}},
    ]
    kit.into_sink(local, records, "protocol: singer, key: id", command="python3 target.py")
    local.run(expect=4)
    nested = {"type": ["array", "null"], "items": {"type": ["array", "null"], "items": {}}}
    assert schemas(local, "store") == [
        {
            "type": "SCHEMA",
            "stream": "feed",
            "key_properties": ["id"],
            "schema": {
                "type": "object",
                "properties": {
                    "id": {"type": ["integer", "null"]},
                    "price": {"type": ["number", "null"]},
                    "tags": {"type": ["array", "null"], "items": {"type": ["string", "null"]}},
                    "odd": {"type": ["string", "boolean", "null"]},
                    'at "x"': {"type": ["object", "null"], "properties": {"y": nested}},
                },
            },
        }
    ]
    assert loaded(local, "store") == [("feed", records[0]), ("feed", records[2])]


def test_a_target_gets_only_objects(local):
    scripts(local)
    kit.into_sink(local, ["[1]", "text", "{}"], "protocol: singer", command="python3 target.py")
    local.run(expect=4)
    assert ["not a JSON object" in letter["reason"] for letter in local.dead("store")] == [True] * 2
    assert loaded(local, "store") == [("feed", {})]


def test_a_bad_record_is_singled_out_and_tried_again_with_its_schema(project):
    scripts(
        project,
        """
        schema("s", ["id"], id="string")
        for name in ("a", "bad", "c"):
            record("s", id=name)
        """,
    )
    sink = f"sinks:\n  load: {{from: shop, on_error: dead_letter, retries: 0, {LOAD}}}\n"
    project.topology(QUICK, SOURCE, sink)
    project.run(expect=4)
    [letter] = project.dead("load")
    assert (letter["stream"], letter["record"]) == ("s", '{"id": "bad"}')
    assert "cannot load that" in letter["stderr"]
    project.write("mended", "")
    project.etl("dlq", "retry", "load")
    project.run("--no-poll")
    assert loaded(project, "load") == [("s", {"id": name}) for name in ("a", "c", "bad")]
    assert all(schema["key_properties"] == ["id"] for schema in schemas(project, "load"))


def test_another_host_has_streams_schemas_and_state_after_a_migration(local, tmp_path_factory):
    scripts(local, TWO_STREAMS)
    local.topology(SOURCE)
    local.run()
    local.etl("migrate", "--brokers", brokers())
    local.topology(SOURCE, f"sinks:\n  load: {{from: shop.public-users, {LOAD}}}\n")
    other = Project(tmp_path_factory.mktemp("other"), "kafka")
    shutil.copytree(local.dir, other.dir, ignore=shutil.ignore_patterns(".etl"), dirs_exist_ok=True)
    try:
        other.run()
    finally:
        other.close()
    assert loaded(other, "load") == [("public-users", {"id": n}) for n in range(1, 7)]
    assert all(schema["key_properties"] == ["id"] for schema in schemas(other, "load"))


def test_graphs_show_streams_as_text(local):
    local.topology(SOURCE, """sinks:\n  a: {from: [shop.x, 'shop.<"y">'], file: out.txt}\n""")
    assert 'shop.<"y">' in local.etl("graph").stdout
    assert 'label="&#60;&#34;y&#34;&#62;"' in local.etl("graph", "--format", "dot").stdout
    assert '|"#60;#34;y#34;#62;"|' in local.etl("graph", "--format", "mermaid").stdout


def test_what_does_not_fit_is_refused(local):
    local.topology(
        """
        defaults: {protocol: json, format: json}
        sources:
          plain: {run: cat}
          shop: {run: cat, protocol: singer}
          a: {run: cat, protocol: singer, cursor: id}
          b: {run: cat | cat, protocol: singer}
          c: {run: "cat # all", protocol: singer}
          d: {run: cat, protocol: line}
        processors:
          e: {from: shop, run: cat, protocol: singer}
        sinks:
          f: {from: [shop, shop.users], file: out.txt}
          g: {from: [shop.a, shop.b, shop.b], file: out2.txt}
          h: {from: plain.users, run: cat, stream: users}
        """
    )
    problems = local.etl("validate", expect=2).stderr
    expected = [
        "'cursor' does not apply to a Singer tap",
        'write "$@"',
        'write "$@"',
        "can only be 'singer' on a source",
        "is for a tap in 'sources' or a target in 'sinks'",
        "'shop' alone reads all of its streams",
        "'shop.b' is listed twice",
        "'plain' has no output 'users'",
        "'stream' needs 'protocol: singer'",
    ]
    lines = [line for line in problems.splitlines() if "topology.yaml:" in line]
    assert len(lines) == len(expected), problems
    for line, text in zip(lines, expected, strict=True):
        assert text in line
