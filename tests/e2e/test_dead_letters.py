"""dlq, skip and STAGE.dead."""

import base64
import json

import pytest
from harness import QUICK, wait_for
from kit import append, chain, from_source, json_module, numbers, stream_module

FAILS_UNTIL_FIXED = """
if value.get("bad") and not os.path.exists("fixed"):
    reply(reject="bad")
else:
    reply(out=[{"value": value["n"]}])
"""


def with_letters(project, records):
    json_module(project, FAILS_UNTIL_FIXED)
    chain(project, records, "protocol: json", source="key: k, every: 50ms")
    project.run(expect=4)


def act(project, *args):
    return json.loads(project.etl("dlq", *args, "--json").stdout)


@pytest.mark.parametrize("running", [False, True])
def test_retry_delivers_a_dead_letter_once(project, running):
    with_letters(project, [{"k": n, "n": n, "bad": n % 2} for n in range(6)])
    project.write("fixed", "")
    if running:
        project.start()
    assert act(project, "retry", "work", "--key", "3")["retried"] == 1
    assert [letter["key"] for letter in project.dead("work")] == ["1", "5"]
    assert act(project, "retry", "work")["retried"] == 2
    assert act(project, "retry", "work")["retried"] == 0
    if running:
        project.wait_stage("store", out=6)
        project.stop()
    project.run()
    assert sorted(project.records("out.txt")) == list(range(6))
    stage = project.stage("work")
    assert (stage["in"], stage["out"], stage["dead"]) == (6, 6, 0)
    assert len(project.tail("feed")) == 6


def test_a_retry_that_fails_is_a_dead_letter_again_with_the_same_id(project):
    with_letters(project, [{"k": 1, "n": 1, "bad": True}])
    [first] = project.dead("work")
    act(project, "retry", "work")
    project.run(expect=4)
    [second] = project.dead("work")
    assert (second["id"], second["record"]) == (first["id"], first["record"])
    assert project.stage("work")["dead"] == 1


def test_retry_holds_back_a_letter_whose_key_has_since_succeeded(project):
    with_letters(project, [{"k": "a", "n": 1, "bad": True}, {"k": "b", "n": 2}])
    append(project, "in.txt", '{"k": "a", "n": 3}\n{"k": "b", "n": 4, "bad": true}\n')
    project.run(expect=4)
    project.write("fixed", "")
    result = act(project, "retry", "work")
    assert (result["retried"], result["held"]) == (1, 1)
    project.run()
    assert project.records("out.txt") == [2, 3, 4]
    assert act(project, "retry", "work", "--force")["retried"] == 1
    project.run()
    assert project.records("out.txt") == [2, 3, 4, 1]


def test_drop_is_for_good(project):
    with_letters(project, [{"k": n, "n": n, "bad": True} for n in range(2500)])
    assert act(project, "drop", "work")["dropped"] == 2500
    project.write("fixed", "")
    assert act(project, "retry", "work")["retried"] == 0
    stage = project.stage("work")
    assert (stage["dead"], stage["dropped"]) == (0, 2500)


def test_dead_letters_are_an_output_that_stages_can_read(project):
    stream_module(project, 'if record == "2": sys.exit(1)')
    project.write_lines("in.txt", numbers(3))
    project.topology(
        QUICK,
        """
        sources: {feed: {file: in.txt}}
        processors: {work: {from: feed, run: python3 module.py}}
        sinks: {report: {from: work.dead, file: dead.jsonl}}
        """,
    )
    project.run(expect=4)
    [letter] = project.records("dead.jsonl")
    assert letter == project.dead("work")[0]
    assert {"stage", "time", "reason", "attempts", "stderr", "key", "record"} <= set(letter)


def test_a_record_that_is_not_text_is_kept_whole(local):
    json_module(
        local,
        """
        fixed = os.path.exists("fixed")
        reply(out=[{"base64": request["base64"]}]) if fixed else reply(reject="")
        """,
    )
    chain(local, [], "protocol: json")
    local.write("in.txt", b"caf\xe9\x00\x1b\n")
    local.run(expect=4)
    assert base64.b64decode(local.dead("work")[0]["record_base64"]) == b"caf\xe9\x00\x1b"
    assert b"\x1b" not in local.etl("dlq", "list", "work", text=False).stdout
    local.write("fixed", "")
    act(local, "retry", "work")
    local.run()
    assert (local.dir / "out.txt").read_bytes() == b"caf\xe9\x00\x1b\n"


def test_an_output_that_lacks_its_key_is_retried_from_its_input(local):
    stream_module(local, 'record = json.dumps({"id" if os.path.exists("fixed") else "di": record})')
    chain(local, ["1"], "key: id")
    local.run(expect=4)
    assert local.dead("work")[0]["record"] == '{"di": "1"}'
    local.write("fixed", "")
    act(local, "retry", "work")
    local.run()
    assert local.records("out.txt") == [{"id": "1"}]


def test_a_sources_letter_is_emitted_again_once_key_is_right(local):
    local.write("in.txt", '{"id": 1}\n' + "x" * 100 + "\n")
    from_source(local, "file: in.txt, key: di, max_record: 50")
    local.run(expect=4)
    from_source(local, "file: in.txt, key: id")
    result = act(local, "retry", "feed")
    assert (result["retried"], result["cut"]) == (1, 1)
    local.run("--no-poll")
    assert local.lines("out.txt") == ['{"id": 1}'] and local.keys("feed") == ["1"]


def test_skip_frees_a_stage_whose_module_hangs(project):
    stream_module(project, 'if record == "500": note("hung", ""); time.sleep(1000)')
    chain(project, numbers(1000))
    project.start()
    wait_for((project.dir / "hung").exists)
    project.etl("skip", "work")
    assert project.wait_lines("out.txt", 999) == [n for n in numbers(1000) if n != "500"]
    assert [letter["record"] for letter in project.dead("work")] == ["500"]
    assert "not stuck" in project.etl("skip", "work", expect=1).stderr


def test_skip_says_when_its_record_waits_for_an_earlier_one(local):
    json_module(local, 'reply(retry="no", after="1h") if value else (await_file("go"), reply())')
    chain(local, ["0", "1"], "protocol: json, workers: 2, in_flight: 1")
    local.start()
    local.wait_log("asks to try a record again")
    assert "once the records before it" in local.etl("skip", "work").stdout
    local.write("go", "")
    local.wait_stage("work", in_=2, dead=1)


def test_skip_works_on_a_topology_that_is_down(project):
    stream_module(project, 'if record == "2": sys.exit(1)')
    chain(project, numbers(3), "on_error: retry")
    project.run(expect=1)
    project.etl("skip", "work")
    project.run()
    assert project.lines("out.txt") == ["1", "3"]
    assert "not stuck" in project.etl("skip", "work", expect=1).stderr


def test_an_output_is_retried_to_the_output_that_it_was_for(local):
    json_module(local, 'reply(out=[{"value": {"id": 1}}, {"value": {"di": 2}, "to": "side"}])')
    chain(local, ["1"], "protocol: json, outputs: side, key: id")
    local.run(expect=4)
    chain(local, ["1"], "protocol: json, outputs: side, key: di")
    act(local, "retry", "work")
    local.run()
    assert (local.tail("work"), local.tail("work.side")) == (['{"id": 1}'], ['{"di": 2}'])


def test_text_that_is_no_record_cannot_be_retried(local):
    from_source(local, "run: echo not json, format: json")
    local.run(expect=4)
    assert act(local, "retry", "feed")["retried"] == 0


def test_skip_leaves_a_stage_alone_that_is_only_busy(local):
    stream_module(local, "time.sleep(0.05)")
    chain(local, numbers(10_000))
    local.start()
    wait_for(lambda: local.stage("work")["out"] > 0)
    assert "not stuck" in local.etl("skip", "work", expect=1).stderr


def test_retry_holds_back_a_letter_that_a_later_one_has_overtaken_in_a_retry(local):
    json_module(local, """reply() if os.path.exists(value["n"]) else reply(reject="bad")""")
    chain(local, [{"k": "a", "n": "old"}, {"k": "a", "n": "new"}], "protocol: json", "key: k")
    local.run(expect=4)
    local.write("new", "")
    assert act(local, "retry", "work")["retried"] == 2
    local.run(expect=4)
    assert act(local, "retry", "work")["held"] == 1
