"""init, try and test."""

import json
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, ETLCTL, PATIENCE, ROOT

LANGUAGES = ["python", "javascript", "shell", "php", "c"]


@pytest.fixture
def desk(local):
    """A project that fails the test if a command leaves a temporary folder or any state."""
    scratch = local.dir / "scratch"
    scratch.mkdir()
    local.env["TMPDIR"] = str(scratch)
    local.env["PYTHONPATH"] = str(ROOT / "modules/python")
    yield local
    assert list(scratch.iterdir()) == []
    assert not (local.dir / ".etl").exists()


def stage(desk, tests="", *, section="processors", source="", **options):
    desk.topology(
        f"sources: {{input: {{run: 'false', {source}}}}}\n",
        f"{section}: {{work: {json.dumps({'from': 'input', **options})}}}\n",
        tests,
    )


def router(desk, tests=""):
    desk.write(
        "router.py",
        """
        import etl

        def route(record, context):
            if record.get("bad"):
                raise etl.Reject("it is bad")
            if record.get("busy"):
                raise etl.Retry("it is busy", after="1h")
            context.state = (context.state or 0) + 1
            print("a log line")
            return etl.Output({**record, "seen": context.state}, to=record.get("to"))

        etl.processor(route)
        """,
    )
    options = {"protocol": "json", "state": True, "outputs": ["side"], "on_error": "retry"}
    stage(desk, tests, source="key: id", run="python3 router.py", **options)


@pytest.mark.parametrize("language", LANGUAGES)
def test_init_writes_a_project_that_runs(local, language):
    assert "cd '2 my project'" in local.etl("init", "2 my project", "--lang", language).stdout
    topology = "2 my project/topology.yaml"
    summary = json.loads(local.etl("run", topology, "--json").stdout)
    assert summary["name"] == "my-project"
    assert local.records("2 my project/out/lengths.jsonl") == [
        {"word": word, "length": len(word)} for word in ("extract", "transform", "load")
    ]
    assert local.etl("test", topology).stdout.endswith("2 passed, 0 failed\n")
    [library] = ROOT.glob(f"modules/{language}/etl.*")
    assert (local.dir / "2 my project" / library.name).read_bytes() == library.read_bytes()


def test_init_needs_nothing_but_the_programs(local):
    for program in ("etlctl", "etl-adapter"):
        shutil.copy(BUILD / program, local.dir)
    for command in ("init", "test"):
        subprocess.run(["./etlctl", command], cwd=local.dir, env=local.env, check=True)
    assert (local.dir / "measure.py").exists()


def test_init_overwrites_nothing(local):
    local.write("etl.py", "mine\n")
    assert "etl.py exists" in local.etl("init", expect=1).stderr
    assert [path.name for path in local.dir.iterdir()] == ["etl.py"]
    assert local.lines("etl.py") == ["mine"]
    assert "did you mean 'python'" in local.etl("init", "--lang", "pyton", expect=2).stderr


def test_try_shows_outputs_keys_logs_and_dead_letters(desk):
    router(desk)
    records = '{"id": 1}\n{"id": 1, "to": "side"}\n{"id": 2, "bad": 1}\n{"id": 3, "busy": 1}'
    result = desk.etl("try", "work", "--json", stdin=records, expect=4)
    assert sorted(map(json.loads, result.stdout.splitlines()), key=lambda line: line["record"]) == [
        {"output": None, "key": "1", "record": '{"id":1,"seen":1}'},
        {"output": "side", "key": "1", "record": '{"id":1,"to":"side","seen":2}'},
    ]
    assert "[work] a log line" in result.stderr
    assert 'dead letter (it is bad): {"id": 2, "bad": 1}' in result.stderr
    assert "asks to try again later: it is busy" in result.stderr


def test_try_takes_a_key_and_a_format(desk):
    router(desk)
    records = '[{"n": 1},\n {"n":\n 1}]'
    result = desk.etl("try", "work", "--key", "n", "--format", "json", stdin=records)
    assert result.stdout == '{"n":1,"seen":1}\n{"n":1,"seen":2}\n'
    result = desk.etl("try", "work", "--key", "m", stdin='{"n": 1}', expect=1)
    assert "input 1: the record's key field 'm' is missing" in result.stderr


def test_try_runs_a_built_in_stage_on_much_input(desk):
    stage(desk, key_filter="new", start_at="latest")
    lines = [f"{n % 50_000} {'x' * 100}" for n in range(100_000)]
    assert desk.etl("try", "work", stdin="\n".join(lines)).stdout.splitlines() == lines[:50_000]


def test_try_runs_a_sink_for_real(desk):
    stage(desk, section="sinks", pipe="cat >> stored.txt")
    assert desk.etl("try", "work", stdin="a\nb\n").stdout == ""
    assert desk.lines("stored.txt") == ["a", "b"]


def test_try_runs_a_source_once(desk):
    desk.topology("sources: {good: {run: seq 3, cron: '0 0 1 1 *'}, bad: {run: echo 1; exit 3}}")
    assert desk.etl("try", "good").stdout == "1\n2\n3\n"
    result = desk.etl("try", "bad", expect=1)
    assert result.stdout == "1\n"
    assert "bad does not work: the module exited with status 3" in result.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP, "closed pipe"])
def test_try_shows_an_endless_source_until_it_is_stopped(desk, ending):
    desk.topology("sources: {ticks: {run: 'while echo tick; do sleep 0.05; done'}}")
    command = [ETLCTL, "try", "ticks"]
    with subprocess.Popen(command, cwd=desk.dir, env=desk.env, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"tick\n"
        if ending == "closed pipe":
            process.stdout.close()
        else:
            process.send_signal(ending)
        assert process.wait(PATIENCE) == 1


BROKEN = {
    "never flushes": ("sed 's/$/\\x00/'", "has not answered, and sits idle: it must flush"),
    "no eop": ("cat", "has not ended its answer"),
    "too many answers": ("while read -r _; do printf '\\0\\0'; done", "when no answer was owed"),
    "exits at once": ("true", "exited with status 0"),
    "exits unanswered": ("read -r _", "without answering"),
    "answers only once": ("read -r _; printf '\\0'", "exited with status 0"),
    "cannot start": (["./absent"], "the module cannot start"),
    "always fails": ("read -r _; exit 3", "exited with status 3"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_try_says_what_is_wrong_with_a_module(desk, fault):
    command, message = BROKEN[fault]
    stage(desk, run=command, retries=1000, backoff={"min": "1h"}, on_error="retry")
    result = desk.etl("try", "work", stdin="record\n" * 20, expect=1)
    last = result.stderr.splitlines()[-1]
    assert last.startswith("etlctl: work does not work: ")
    assert message in last


def test_try_waits_for_a_slow_module_that_has_a_timeout(desk):
    stage(desk, run="while read -r x; do sleep 4; echo $x; done", protocol="line", timeout="1m")
    assert desk.etl("try", "work", stdin="slow\n").stdout == "slow\n"


def test_try_refuses_what_makes_no_sense(desk):
    router(desk)
    assert "did you mean 'work'" in desk.etl("try", "wrok", expect=2).stderr
    assert "it reads input" in desk.etl("try", "work", "--from", "x", expect=2).stderr
    assert "is a source" in desk.etl("try", "input", "--key", "x", expect=2).stderr
    assert "has no tests" in desk.etl("test", expect=2).stderr


def test_cases_compare_records_as_json_or_as_text(desk):
    stage(
        desk,
        r"""
        tests:
          work:
            - input: ['{ "b": [1.0, 1e2, true, null], "a": "\u00e9", "c": "007" }', plain text, 7]
              expect: [{a: é, b: [1, 100, True, ~], c: 007}, plain text, "7"]
            - input: ["${UNSET} $$", {big: 18446744073709551615}]
              expect: ["${UNSET} $$", '{"big": 18446744073709551615}']
            - {input: {big: 18446744073709551615}, expect: {big: 18446744073709551614}}
            - {input: {n: 1}, expect: {n: "1"}}
            - {input: ["a  b"], expect: [a b]}
            - {input: [a, a], expect: [a]}
        """,
        pipe="cat",
    )
    report = json.loads(desk.etl("test", "--json", expect=1).stdout)
    assert [case["passed"] for case in report["cases"]] == [True, True] + [False] * 4
    assert (report["passed"], report["failed"]) == (2, 4)
    assert report["cases"][-1]["differences"] == [
        {"output": None, "missing": [], "unexpected": ["a"], "reordered": False}
    ]


def test_cases_check_every_output_and_show_the_difference(desk):
    router(
        desk,
        """
        tests:
          work:
            - name: all three
              input: &all [{id: 1}, {id: 1, to: side}, {id: 2, bad: true}]
              expect: [{id: 1, seen: 1}]
              outputs: {side: [{id: 1, to: side, seen: 2}]}
              dead: [{id: 2, bad: true}]
            - name: forgets two
              input: *all
              expect: [{id: 1, seen: 5}]
            - key: n
              input: [{n: 1}, {n: 2}]
              expect: [{n: 2, seen: 1}, {n: 1, seen: 1}]
        """,
    )
    lines = [line.strip() for line in desk.etl("test", "work", expect=1).stdout.splitlines()]
    assert any(line.endswith("[work] a log line") for line in lines)
    assert [line for line in lines if not line.startswith("|")] == [
        "ok    work: all three",
        "FAIL  work: forgets two (topology.yaml:11)",
        "output (- expected, + actual):",
        '- {"id":1,"seen":5}',
        '+ {"id":1,"seen":1}',
        "output side (- expected, + actual):",
        '+ {"id":1,"to":"side","seen":2}',
        "dead letters (- expected, + actual):",
        '+ {"id":2,"bad":true}',
        "FAIL  work: case 3 (topology.yaml:14)",
        "output, in another order (- expected, + actual):",
        '- {"n":2,"seen":1}',
        '- {"n":1,"seen":1}',
        '+ {"n":1,"seen":1}',
        '+ {"n":2,"seen":1}',
        "1 passed, 2 failed",
    ]


def test_order_does_not_count_for_an_unordered_stage(desk):
    stage(desk, "tests: {work: {input: [a, b], expect: [b, a]}}", pipe="cat", ordered=False)
    assert desk.etl("test").stdout.endswith("1 passed, 0 failed\n")


def test_a_case_fails_if_its_module_cannot_run(desk):
    stage(desk, "tests: {work: {input: [a], expect: []}}", run="exit 127")
    assert "exited with status 127" in desk.etl("test", expect=1).stdout


@pytest.mark.parametrize("command", ["validate", "test"])
def test_mistakes_in_cases_have_their_places(desk, command):
    router(
        desk,
        """
        tests:
          wrok: []
          work:
            - {input: [a], expcet: [a]}
            - {input: [a]}
            - {expect: , from: other}
            - {input: [a], outputs: {sid: []}}
            - text
          input: {input: [a], expect: []}
        """,
    )
    wanted = [
        "5:3: unknown stage 'wrok'; did you mean 'work'?",
        "7:20: unknown option 'expcet'; did you mean 'expect'?",
        "8:7: the case expects nothing",
        "9:7: the case has no records",
        "9:16: 'expect' has no value",
        "9:24: 'work' does not read 'other'",
        "10:30: 'work' has no named output 'sid'",
        "11:7: 'work' must be a case",
        "12:11: 'input' does not apply to a source",
    ]
    lines = desk.etl(command, expect=2).stderr.splitlines()
    assert len(lines) == len(wanted)
    for line, start in zip(lines, wanted, strict=True):
        assert line.startswith(f"topology.yaml:{start}")


@pytest.mark.parametrize(("width", "depth", "message"), [(9, 30, "larger"), (1, 5000, "deeper")])
def test_aliases_cannot_blow_up_a_case(desk, width, depth, message):
    chain = "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * width}]\n" for n in range(depth))
    case = f"tests: {{work: {{input: *a{depth}, expect: []}}}}"
    stage(desk, f"x-0: &a0 text\n{chain}{case}", pipe="cat")
    assert message in desk.etl("validate", expect=2).stderr
