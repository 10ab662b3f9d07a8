"""One suite for all of modules/. Each language has a module in libraries/ that acts on MODE:

text  gives each record back, but: `none` gives nothing, `twice` two, `newline` two lines in one,
      `print` prints as well, `slow` takes 150 ms, `fail` fails midway, `later` asks for a retry
sink  appends each batch and a line `--` to stored.txt, unless it holds `fail` or `reject`
echo  gives each JSON record back
rich  does what the record's field `do` says, with the context
"""

import json
import os
import select
import shutil
import subprocess

import pytest
from harness import PATIENCE, QUICK, ROOT

pytestmark = pytest.mark.library

FIXTURES = ROOT / "tests/e2e/libraries"
COMMANDS = {
    "python": ["python3", "module.py"],
    "javascript": ["node", "module.mjs"],
    "php": ["php", "module.php"],
    "c": ["./module"],
    "shell": ["sh", "module.sh"],
}
RICH = ["python", "javascript", "php"]
BARE = [(language, "stream") for language in COMMANDS]
MAIN = BARE + [(language, "json") for language in RICH]
LINE = [(language, "line") for language in [*RICH, "c"]]
PIPE = [(language, "pipe") for language in COMMANDS]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    for path in [*FIXTURES.glob("module.*"), *ROOT.glob("modules/*/etl.*")]:
        shutil.copy(path, folder)
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsanitize=undefined"]
    subprocess.run(["cc", *flags, "-o", "module", "module.c"], cwd=folder, check=True)
    return folder


@pytest.fixture
def bench(local, files):
    shutil.copytree(files, local.dir, dirs_exist_ok=True)
    return local


def set_up(bench, language, protocol, mode, records, *, section=None, source="", **options):
    """A topology in which the stage `module` reads the records."""
    stage = {"from": "input", "env": {"MODE": mode}, "retries": 0, **options}
    command = COMMANDS[language]
    stage |= {"pipe": command} if protocol == "pipe" else {"run": command, "protocol": protocol}
    bench.write_lines("input.txt", records)
    bench.topology(
        QUICK,
        f"sources: {{input: {{run: cat input.txt, {source}}}}}\n",
        f"{section or ('sinks' if mode == 'sink' else 'processors')}:\n",
        f"#\n  module: {json.dumps(stage)}\n",
    )


def stored(bench):
    return [line for line in bench.lines("stored.txt") if line != "--"]


def alone(bench, language, mode, *args, stdin="", **variables):
    return subprocess.run(
        [*COMMANDS[language], *args],
        cwd=bench.dir,
        env={**bench.env, "MODE": mode, **variables},
        input=stdin,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


@pytest.mark.parametrize(("language", "protocol"), MAIN + PIPE)
def test_a_processor_gives_any_number_of_outputs(bench, language, protocol):
    awkward = ["  back\\slash %s * é😀 ", '{"a": 1.50,"state":"x"}', " 42 ", "x" * 200_000]
    many = [f"record {n}" for n in range(300)]
    set_up(bench, language, protocol, "text", ["none", "twice", "print", *awkward, *many])
    log = bench.etl("run").stderr
    assert bench.tail("module") == ["twice", "twice", "print", *awkward, *many]
    assert "[module] a stray print" in log
    assert "[module] starting" in log
    assert bench.stage("module")["restarts"] == 0


@pytest.mark.parametrize(("language", "protocol"), MAIN)
def test_no_part_of_a_failed_answer_counts(bench, language, protocol):
    set_up(bench, language, protocol, "text", ["a", "b", "fail", "c"], in_flight=4)
    bench.run(expect=4)
    assert bench.tail("module") == ["a", "b", "c"]
    [letter] = bench.dead("module")
    assert letter["record"] == "fail"
    assert "it went wrong" in letter["stderr"]


@pytest.mark.parametrize("language", COMMANDS)
def test_finished_answers_are_written_before_a_failure(bench, language):
    result = alone(bench, language, "text", stdin="a\nfail\nb\n", ETL_PROTOCOL="stream")
    assert result.returncode != 0
    answers = result.stdout.split("\0")[:-1]
    assert [answer.strip() for answer in answers] == ["a"]


@pytest.mark.parametrize("language", COMMANDS)
def test_an_answer_is_not_held_back_behind_slow_records(bench, language):
    with subprocess.Popen(
        COMMANDS[language],
        cwd=bench.dir,
        env={**bench.env, "MODE": "text", "ETL_PROTOCOL": "stream"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as module:
        module.stdin.write(b"slow\n" * 40)
        assert select.select([module.stdout], [], [], PATIENCE)[0]
        first = os.read(module.stdout.fileno(), 4096)
        module.kill()
    assert 1 <= first.count(b"slow") < 40


@pytest.mark.parametrize("language", COMMANDS)
def test_passing_trouble_blames_no_record(bench, language):
    set_up(bench, language, "stream", "text", ["later"])
    assert "status 75" in bench.run(expect=1)["module"]["error"]
    assert bench.dead("module") == []


@pytest.mark.parametrize(("language", "protocol"), LINE)
def test_line_protocol(bench, language, protocol):
    set_up(bench, language, protocol, "text", ["a", "none", "b", "twice"], in_flight=1)
    assert "allows one output" in bench.etl("run", expect=1).stderr
    assert bench.tail("module") == ["a", "b"]


@pytest.mark.parametrize("language", [*RICH, "c"])
def test_an_output_cannot_forge_a_marker(bench, language):
    set_up(bench, language, "stream", "text", ["newline", "a"])
    bench.run(expect=4)
    assert bench.tail("module") == ["a"]
    assert "holds a marker" in bench.dead("module")[0]["stderr"]


@pytest.mark.parametrize("language", [*RICH, "c"])
def test_custom_markers(bench, language):
    set_up(bench, language, "stream", "text", ["newline", "twice"], eom="\x1e;", eop="<end>")
    bench.run()
    assert bench.etl("tail", "module").stdout == "a\nb\ntwice\ntwice\n"
    assert bench.stage("module")["out"] == 3


@pytest.mark.parametrize(("language", "protocol"), MAIN + LINE + PIPE)
def test_a_sink_stores_batches(bench, language, protocol):
    records = [f"{n} {'é' * 60}" for n in range(2500)]
    set_up(bench, language, protocol, "sink", records)
    assert "[module] a stray print" in bench.etl("run").stderr
    assert stored(bench) == records
    assert bench.lines("stored.txt").count("--") < 50


@pytest.mark.parametrize(("language", "protocol"), MAIN)
def test_a_sink_that_fails_acknowledges_nothing(bench, language, protocol):
    set_up(bench, language, protocol, "sink", ["a", "fail", "b"], on_error="dead_letter")
    bench.run(expect=4)
    assert sorted(stored(bench)) == ["a", "b"]
    assert [letter["record"] for letter in bench.dead("module")] == ["fail"]


@pytest.mark.parametrize("language", COMMANDS)
def test_an_empty_record_does_not_end_a_batch(bench, language):
    result = alone(bench, language, "sink", stdin="a\n\nb\n\0\n", ETL_PROTOCOL="stream")
    assert result.stdout == "\x06"
    assert bench.lines("stored.txt") == ["a", "", "b", "--"]


@pytest.mark.parametrize("language", RICH)
def test_a_json_sink_rejects_only_the_bad_record(bench, language):
    set_up(bench, language, "json", "sink", ["a", "b", "reject", "c", "d"])
    assert bench.run(expect=4)["module"]["restarts"] == 0
    assert stored(bench) == ["a", "b", "c", "d"]
    assert [(d["record"], d["reason"]) for d in bench.dead("module")] == [("reject", "no good")]


@pytest.mark.parametrize("protocol", ["stream", "json"])
@pytest.mark.parametrize("language", RICH)
def test_json_survives(bench, language, protocol):
    records = [
        {"id": 2**63 - 1, "low": -(2**63), "odd": 2**53 + 1, "text": "12345678901234567890"},
        {"empty": {}, "list": [], "0": None, "half": 0.5, "pi": 3.141592653589793},
        {"text": 'é😀\n\0"\\/ 9007199254740993'},
        [1, [2]],
        0,
        False,
    ]
    set_up(bench, language, protocol, "echo", [*map(json.dumps, records), "not JSON"])
    bench.run(expect=4)
    assert [json.loads(line) for line in bench.tail("module")] == records
    [letter] = bench.dead("module")
    assert "not JSON" in letter["reason"] + letter["stderr"]


@pytest.mark.parametrize("protocol", ["stream", "json"])
@pytest.mark.parametrize("value", ["float('nan')", "{1, 2}"])
def test_python_writes_nothing_that_is_not_json(bench, protocol, value):
    bench.write("module.py", f"import etl; etl.processor(lambda n: {{'n': n or {value}}})")
    set_up(bench, "python", protocol, "echo", [0, 1])
    bench.run(expect=4)
    assert bench.tail("module") == ['{"n":1}']


@pytest.mark.parametrize("language", RICH)
def test_the_context_and_answers_of_the_json_protocol(bench, language):
    actions = ["tell", "count", "reject", "count", "retry", "route", "forget", "count", "alive"]
    records = [{"id": "k", "do": action} for action in actions]
    options = {"state": True, "outputs": ["side"], "timeout": "4s"}
    set_up(bench, language, "json", "rich", records, source="key: id", **options)
    assert bench.run(expect=4)["module"]["restarts"] == 0
    outputs = [json.loads(line) for line in bench.tail("module")]
    assert [o["do"] for o in outputs] == [a for a in actions if a not in ("reject", "route")]
    assert outputs[0]["told"] == ["k", "input", 1, True]
    assert [o["count"] for o in outputs if "count" in o] == [1, 2, 1]
    assert bench.keys("module.side") == ["7"]
    assert [letter["reason"] for letter in bench.dead("module")] == ["no good"]
    assert (bench.dir / "retried").exists()


@pytest.mark.parametrize("language", RICH)
def test_text_keeps_its_spelling_beside_a_state(bench, language):
    records = ['{"id": 1.0,"state":{"a":1,"state":2},"value":3} ']
    set_up(bench, language, "json", "text", records, source="key: id", state=True)
    bench.run()
    assert bench.tail("module") == records


REFUSALS = [
    *[(language, "stream", "rich", {}, "need 'protocol: json'") for language in RICH],
    *[(name, "stream", "text", {"section": "sinks"}, "is a processor") for name in COMMANDS],
    ("c", "json", "text", {}, "does not speak"),
    ("shell", "json", "text", {}, "does not speak 'json'"),
    ("shell", "stream", "text", {"eom": ";"}, "the usual 'eom'"),
]


@pytest.mark.parametrize(("language", "protocol", "mode", "options", "message"), REFUSALS)
def test_a_stage_that_does_not_fit_is_refused(bench, language, protocol, mode, options, message):
    set_up(bench, language, protocol, mode, [{"do": "route"}], **options)
    assert message in bench.etl("run", expect=1).stderr
    assert bench.dead("module") == []


@pytest.mark.parametrize("language", COMMANDS)
def test_a_module_runs_alone(bench, language):
    bench.write("one.txt", b"a\n\nnone\nprint\nno line end")
    bench.write("two.txt", b"twice\n")
    result = alone(bench, language, "text", "one.txt", "two.txt")
    assert (result.returncode, result.stdout) == (0, "a\nprint\nno line end\ntwice\ntwice\n")
    assert alone(bench, language, "text", stdin="a\n").stdout == "a\n"
    result = alone(bench, language, "sink", "two.txt")
    assert (result.returncode, result.stdout, stored(bench)) == (0, "", ["twice"])
    result = alone(bench, language, "text", "absent.txt")
    assert result.returncode != 0
    assert "absent.txt" in result.stderr
