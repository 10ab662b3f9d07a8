"""What modules read and write."""

import base64
import json
import os

import pytest
from harness import ETLCTL
from kit import append, chain, into_sink, json_module, numbers, script, stream_module

KEYED = "format: json, key: id"


def test_a_stream_answer_has_any_number_of_outputs_which_keep_the_key(project):
    script(project, 'for line in sys.stdin: put("copy\\n" * json.loads(line)["id"] + "\\0\\n")')
    chain(project, [{"id": n} for n in range(3)], source=KEYED)
    did = project.run()["work"]
    assert (did["in"], did["out"], did["dropped"]) == (3, 3, 1)
    assert project.keys("work") == ["1", "2", "2"]


def test_record_bytes_pass_unchanged(project):
    records = b'{ "a" : 1.50, "b":18446744073709551615 }\n\xff\xfe \t caf\xe9\n  \n\\n\n'
    chain(project, [], "protocol: line", command="cat")
    project.write("in.txt", b"first\n" + records)
    project.run()
    assert (project.dir / "out.txt").read_bytes() == b"first\n" + records


def test_eop_ends_an_open_record_and_markers_can_be_anything(local):
    script(
        local,
        """
        text = ""
        while character := sys.stdin.read(1):
            text += character
            if text.endswith("<m>"):
                put(f"a{text}b{text[:-3]}<p>")
                text = ""
        """,
    )
    chain(local, ["1", "x<m>y", "2"], "eom: <m>, eop: <p>")
    local.run(expect=4)
    assert local.lines("out.txt") == ["a1", "b1", "a2", "b2"]
    assert "'eom'" in local.dead("work")[0]["reason"]


def test_input_of_several_lines_is_compacted_if_it_is_json(local):
    json_module(local, 'reply(out=[{"text": \'{\\n "a": "b c"\\n}\'}, {"text": "two\\nlines"}])')
    stream_module(local, name="second.py")
    local.write("in.txt", "1\n")
    local.topology(
        """
        sources: {feed: {file: in.txt}}
        processors:
          first: {from: feed, run: python3 module.py, protocol: json}
          second: {from: first, run: python3 second.py}
        """
    )
    local.run(expect=4)
    assert local.tail("second") == ['{"a":"b c"}']
    assert local.dead("second")[0]["record"] == "two\nlines"


def test_an_empty_line_drops_the_record(project):
    chain(project, numbers(4), "protocol: line", command="sed -u -e s/^1$// -e s/^3$//")
    assert project.run()["work"]["dropped"] == 2
    assert project.lines("out.txt") == ["2", "4"]


def test_a_pipe_takes_any_filter_and_its_outputs_have_no_key(project):
    records = [{"id": n} for n in range(2000)]
    chain(project, records, "pipe: 'grep 7', ok_exit: [0, 1]", source=KEYED, command=None)
    did = project.run()["work"]
    assert project.records("out.txt") == [r for r in records if "7" in str(r["id"])]
    assert did["out"] + did["dropped"] == 2000
    assert set(project.keys("work")) == {None}


def test_a_pipe_that_fails_without_a_word_points_to_ok_exit(local):
    chain(local, ["1"], "pipe: 'grep 7'", command=None)
    local.run(expect=4)
    assert "'ok_exit'" in local.dead("work")[0]["reason"]


def test_a_pipe_that_does_not_read_its_input_stores_nothing(local):
    into_sink(local, numbers(3), "pipe: 'true'", command=None)
    assert "before it read any input" in local.etl("run", expect=1).stderr
    assert local.stage("store")["lag"] == 3


def test_a_pipe_takes_a_backlog_in_large_batches(local):
    chain(local, numbers(60_000), "pipe: wc -l", command=None)
    local.etl("pause", "work")
    local.run(expect=None)
    local.etl("resume", "work")
    local.run()
    batches = [int(line) for line in local.lines("out.txt")]
    assert sum(batches) == 60_000
    assert max(batches) > 5000


def test_a_pipe_has_batches_of_the_size_asked_for(local):
    chain(local, numbers(25), "pipe: wc -l, batch: {records: 10, wait: 1h}", command=None)
    local.run()
    assert local.lines("out.txt") == ["10", "10", "5"]


def test_key_is_read_from_each_output(project):
    chain(
        project,
        ['{"a":{"b":82},"c":"x"}', '{"a":{"b":"8\\u0032"},"c":"x"}', '{"c":1}', "text"],
        "pipe: cat, key: [a.b, c]",
        command=None,
    )
    project.run(expect=4)
    assert project.keys("work") == ['["82","x"]'] * 2
    assert [letter["record"] for letter in project.dead("work")] == ['{"c":1}', "text"]
    assert "'a.b'" in project.dead("work")[0]["reason"]


def test_a_json_request_has_all_its_fields(project):
    json_module(project, 'reply(out=[{"value": request}])')
    chain(project, [{"id": 82, "big": 2**64 + 1}], "protocol: json", source=KEYED)
    project.run()
    [request] = project.records("out.txt")
    assert request.pop("id")
    assert request == {
        "from": "feed",
        "key": "82",
        "attempt": 1,
        "value": {"id": 82, "big": 2**64 + 1},
    }


def test_text_and_binary_records_travel_in_json_both_ways(project):
    json_module(
        project,
        """
        note("seen", line.strip())
        reply(out=[{name: request[name] for name in ("text", "base64") if name in request}])
        """,
    )
    chain(project, [], "protocol: json")
    content = 'plain "é" \\ \x01 😀\n'.encode() + b"\x80\xff\n"
    project.write("in.txt", content)
    project.run()
    first, second = project.records("seen")
    assert first["text"] == 'plain "é" \\ \x01 😀' and first["key"] is None
    assert base64.b64decode(second["base64"]) == b"\x80\xff"
    assert (project.dir / "out.txt").read_bytes() == content


def test_json_answers_may_come_in_any_order(project):
    script(
        project,
        """
        while True:
            lines = [sys.stdin.readline() or sys.exit() for _ in range(5)]
            for request in map(json.loads, reversed(lines)):
                reply(out=[{"value": request["value"]}])
        """,
    )
    chain(project, numbers(20), "protocol: json, in_flight: 5")
    project.run()
    assert project.lines("out.txt") == numbers(20)


def test_an_id_is_the_same_on_every_delivery_and_never_reused(project):
    json_module(
        project,
        """
        note("seen", json.dumps([value, request["id"], request["attempt"]]))
        if value == 2 and request["attempt"] < 3:
            sys.exit(1)
        reply()
        """,
    )
    chain(project, numbers(3), "protocol: json, in_flight: 1")
    project.run()
    append(project, "in.txt", "4\n")
    project.run()
    seen = project.records("seen")
    assert [attempt for value, _, attempt in seen if value == 2] == [1, 2, 3]
    assert len({(value, id_) for value, id_, _ in seen}) == len({id_ for _, id_, _ in seen}) == 4


def test_named_outputs_and_keys(project):
    json_module(
        project,
        """
        to = ["even", "odd", "undeclared"][2 if value == 5 else value % 2]
        reply(out=[{"value": value, "to": to, "key": f"k{value}"}, {"value": -value}])
        """,
    )
    project.write_lines("in.txt", numbers(5))
    project.topology(
        """
        sources: {feed: {file: in.txt}}
        processors:
          work: {from: feed, run: python3 module.py, protocol: json, outputs: [even, odd]}
        sinks:
          store: {from: work.odd, file: odd.txt}
        """
    )
    project.run(expect=4)
    assert project.lines("odd.txt") == ["1", "3"]
    assert project.keys("work.even") == ["k2", "k4"]
    assert project.tail("work") == ["-1", "-2", "-3", "-4"]
    assert "'undeclared'" in project.dead("work")[0]["reason"]


def test_reject_is_a_dead_letter_at_once_and_the_module_lives_on(project):
    json_module(project, 'reply(reject="no good") if value % 2 else reply(out=[{"value": value}])')
    chain(project, numbers(20), "protocol: json")
    did = project.run(expect=4)["work"]
    assert (did["out"], did["dead"], did["restarts"]) == (10, 10, 0)
    assert {(letter["reason"], letter["attempts"]) for letter in project.dead("work")} == {
        ("no good", 1)
    }


def test_retry_waits_and_uses_up_no_retries(local):
    json_module(
        local,
        """
        note("times", time.monotonic())
        if len(open("times").readlines()) < 5:
            reply(retry="busy", after="150ms")
        else:
            reply(out=[{"value": request["attempt"]}])
        """,
    )
    chain(local, ["1"], "protocol: json, retries: 0")
    local.run()
    times = local.records("times")
    assert local.lines("out.txt") == ["1"]
    assert min(b - a for a, b in zip(times, times[1:], strict=False)) > 0.14


def test_alive_restarts_the_timeout(local):
    json_module(
        local,
        """
        for _ in range(50):
            reply(alive=True)
            time.sleep(0.1)
        reply(out=[{"value": value}])
        """,
    )
    chain(local, ["1"], "protocol: json, timeout: 3s, retries: 0")
    assert local.run()["work"]["restarts"] == 0


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("put('{\"id\": NaN}\\n')", "not JSON"),
        ("put('{\"out\": []}\\n')", '"id"'),
        ('reply(out=[{"value": 0}, 7])', '{"value": ...}'),
        ('reply(out={"value": 0})', "not an array"),
        ('reply(retry="x", after="soon")', "no duration"),
        ("reply(value=1)", 'outside "out"'),
        ("reply(state=1)", "'state: true'"),
    ],
)
def test_a_malformed_json_answer_blames_its_record_and_says_why(local, answer, reason):
    json_module(
        local,
        f"""
        put("a stray print\\n")
        {answer} if value == 7 else reply(out=[{{"value": value}}])
        """,
    )
    chain(local, numbers(9), "protocol: json, retries: 0")
    assert "[work] a stray print" in local.etl("run", expect=4).stderr
    [letter] = local.dead("work")
    assert letter["record"] == "7" and reason in letter["reason"]
    assert local.lines("out.txt") == list("12345689")


def test_state_is_kept_for_each_key_and_null_deletes_it(project):
    json_module(
        project,
        """
        count = (request["state"] or 0) + 1
        reply(out=[{"value": count}], state=None if count == 3 else count)
        """,
    )
    chain(project, [{"id": key} for key in "aab"], "protocol: json, state: true", source=KEYED)
    project.run()
    append(project, "in.txt", "".join(json.dumps({"id": key}) + "\n" for key in "aab"))
    project.run()
    assert project.records("out.txt") == [1, 2, 1, 3, 1, 2]


def test_a_module_gets_its_names_folder_and_environment(local):
    local.env["OUTER"] = "from outside"
    local.write("secret.txt", "s3cret\n")
    local.write(
        "vars.env", b'\xef\xbb\xbf# note\r\nexport A=1 # one\r\nB="two\\nlines"\r\nC=file\r\n'
    )
    local.write(
        "sub/show.py", "import json, os; print(json.dumps([os.getcwd(), dict(os.environ)]))"
    )
    local.topology(
        """
        defaults: {env: {D: shared}}
        sources:
          feed:
            run: [python3, show.py]
            dir: sub
            env_file: vars.env
            env: {C: "${file:secret.txt} $$1 ${OUTER} ${UNSET:-else}"}
        """
    )
    local.run()
    folder, env = json.loads(local.tail("feed")[0])
    assert folder == str(local.dir / "sub")
    assert [env[name] for name in "ABCD"] == [
        "1",
        "two\nlines",
        "s3cret $1 from outside else",
        "shared",
    ]
    assert (env["ETL_TOPOLOGY"], env["ETL_STAGE"], env["ETL_WORKER"]) == (local.name, "feed", "0")


def test_the_environment_is_read_again_when_a_module_starts(local):
    stream_module(local, 'record = os.environ["A"] + os.environ["B"]')
    local.write("vars.env", "A=1")
    local.write("b.txt", "1")
    options = "env_file: vars.env, env: {B: '${file:b.txt}'}, idle_stop: 50ms"
    chain(local, ["x"], options, source="every: 20ms")
    local.start()
    local.wait_stage("work", out=1, state="idle", module_pids=[])
    local.write("vars.env", "A=2")
    local.write("b.txt", "2")
    append(local, "in.txt", "x\n")
    assert local.wait_lines("out.txt", 2) == ["11", "22"]
    assert local.stage("work")["restarts"] == 0


def test_a_module_does_not_inherit_the_signals_that_posix_spawn_ignores(local):
    local.topology("sources: {feed: {run: 'grep ^SigIgn /proc/self/status'}}")
    argv = [str(ETLCTL), "run", "--quiet", str(local.dir / "topology.yaml")]
    assert os.waitpid(os.posix_spawn(ETLCTL, argv, local.env), 0)[1] == 0
    assert local.tail("feed") == ["SigIgn:\t" + "0" * 16]


def test_a_module_inherits_no_descriptor_and_no_ignored_signal(project):
    project.topology("sources: {feed: {run: 'ls /proc/$$/fd; grep ^Sig[BI] /proc/self/status'}}")
    project.run()
    assert project.tail("feed") == ["0", "1", "2", "SigBlk:\t" + "0" * 16, "SigIgn:\t" + "0" * 16]
