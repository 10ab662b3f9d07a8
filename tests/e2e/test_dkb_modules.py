"""Stand-ins for the habits of the ATLAS DKB's modules, which must run as they are."""

import json

from harness import is_alive
from kit import chain, from_source, into_sink, numbers, script

PYTHON_STAGE = """
import fcntl
if fcntl.fcntl(0, fcntl.F_GETFL) & os.O_NONBLOCK:
    sys.exit("stdin is non-blocking")
for line in sys.stdin:
    try:
        record = json.loads(line)
    except ValueError:
        record = {}
    if record.get("raise"):
        raise RuntimeError("no such dataset")
    for n in range(record.get("copies", 0)):
        sys.stdout.write(json.dumps([n, len(line)]) + "\\n")
    sys.stdout.write("\\0")
sys.stdout.write("\\0")
"""


def test_a_python_stage_that_never_flushes_and_ends_with_one_more_eop(project):
    script(project, PYTHON_STAGE)
    large = json.dumps({"copies": 60, "pad": "x" * 600_000})
    chain(project, [{"copies": 1}, "unparsable", {}, {"raise": True}, large])
    result = project.etl("run", "--json", expect=4)
    did = json.loads(result.stdout)["stages"]["work"]
    assert (did["out"], did["dropped"], did["dead"]) == (61, 2, 1)
    assert project.records("out.txt")[1:] == [[n, len(large) + 1] for n in range(60)]
    assert "RuntimeError: no such dataset" in project.dead("work")[0]["stderr"]
    assert "owed" not in result.stderr


def test_a_php_stage_with_its_own_eom_that_writes_no_eop_for_a_rejected_input(project):
    project.write(
        "stage.php",
        r"""
        <?php
        while (($record = stream_get_line(STDIN, 0, "\x1e")) !== false) {
            if ($record !== "7") {
                echo "first $record\nsecond $record\x1e\0";
            }
        }
        """,
    )
    options = r'eom: "\x1e", timeout: 2s, retries: 0, in_flight: 4'
    chain(project, numbers(12), options, command="php stage.php")
    project.run(expect=4)
    good = [n for n in numbers(12) if n != "7"]
    assert project.lines("out.txt") == [f"{word} {n}" for n in good for word in ("first", "second")]
    assert [letter["record"] for letter in project.dead("work")] == ["7"]


def test_a_script_with_no_valid_first_line_runs_in_the_shell(local):
    local.write("old.sh", '#/bin/sh\necho "got $1"\n').chmod(0o755)
    from_source(local, "run: [./old.sh, this]")
    local.run()
    assert local.lines("out.txt") == ["got this"]


def test_a_sink_may_acknowledge_while_its_child_still_uploads(project):
    script(
        project,
        """
        import subprocess
        for batch in batches():
            subprocess.Popen(["sh", "-c", f"sleep 1; echo {len(batch)} >> uploaded"])
            put("\\x06")
        """,
    )
    into_sink(project, numbers(3))
    project.run()
    assert project.lines("uploaded") == ["3"]


def test_a_sink_that_spins_at_end_of_file_is_killed(project):
    script(
        project,
        """
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        note("pid", os.getpid())
        while True:
            if sys.stdin.readline() == "\\0\\n":
                put("\\x06")
            time.sleep(0.001)
        """,
    )
    into_sink(project, numbers(3), "stop_timeout: 200ms")
    assert project.run()["store"]["out"] == 3
    assert not is_alive(project.lines("pid")[0])


def test_a_sink_may_have_no_eom(local):
    script(local, 'note("got", repr(sys.stdin.readline())); put("\\x06"); sys.stdin.read()')
    into_sink(local, numbers(3), "eom: ''")
    local.run()
    assert local.lines("got") == [repr("123\0\n")]


def test_log_lines_keep_their_level(local):
    text = (
        "2020-01-31 12:00:00 (WARN) late\n(==) and more\n(ERROR) has \0 in it\n"
        "(DEBUG) detail\nerror count is 0\n"
    )
    script(local, f"sys.stderr.write({text!r})")
    from_source(local, "run: python3 module.py")
    assert [line.split(" ", 1)[1] for line in local.etl("run").stderr.splitlines()] == [
        "WARN  [feed] 2020-01-31 12:00:00 (WARN) late",
        "WARN  [feed] (==) and more",
        "ERROR [feed] (ERROR) has \\x00 in it",
        "DEBUG [feed] (DEBUG) detail",
        "INFO  [feed] error count is 0",
    ]


def test_a_source_with_one_long_array_and_its_own_offset_loses_nothing_when_it_fails(project):
    script(
        project,
        """
        first = once("offset")
        ids = range(0, 1000) if first else range(1000, 1010)
        text = json.dumps([{"id": n, "pad": "x" * 300} for n in ids])
        put(text[:-1] + ', {"id": 1000, "pa' if first else text)
        sys.exit(first)
        """,
    )
    from_source(project, "run: python3 module.py, format: json")
    project.run()
    assert [record["id"] for record in project.records("out.txt")] == list(range(1010))
