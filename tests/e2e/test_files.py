"""The file source and the file sink."""

import os
import resource
import shutil
import subprocess

import pytest
from harness import ETLCTL
from kit import append, chain, from_source, json_module, numbers


def test_later_runs_take_only_what_is_new(project):
    project.write("in/b.log", "2\n")
    project.write("in/a.log", "1\n")
    from_source(project, "file: in/*.log")
    project.run()
    append(project, "in/a.log", "3\n")
    project.write("in/c.log", "4\n")
    (project.dir / "in/b.log").rename(project.dir / "in/renamed.log")
    project.run()
    os.utime(project.dir / "in/a.log")
    project.run()
    assert project.lines("out.txt") == numbers(4)


@pytest.mark.parametrize("content", ["1\nX\n3\n", "1\nX\n3\n4\n", "X\n"])
def test_a_file_that_was_rewritten_is_read_again(local, content):
    local.write("in.txt", "1\n2\n3\n")
    from_source(local, "file: in.txt")
    local.run()
    local.write("in.txt", content)
    local.run()
    assert local.lines("out.txt") == numbers(3) + content.split()


def test_a_last_line_with_no_end_waits_until_the_file_is_quiet(local):
    local.write("in.txt", b"1\nfirst half")
    from_source(local, "file: in.txt, settle: 1h")
    local.start()
    local.wait_lines("out.txt", 1)
    local.stop()
    append(local, "in.txt", ", second half\nlast")
    from_source(local, "file: in.txt, settle: 200ms")
    local.run()
    local.run()
    assert local.lines("out.txt") == ["1", "first half, second half", "last"]


def test_a_json_array_resumes_in_the_middle(local):
    local.write("in.json", b'[{"a": 1},\n {"a": 2}, {"a"')
    from_source(local, "file: in.json, settle: 0, retries: 0")
    assert "in.json, line 2" in local.run(expect=1)["feed"]["error"]
    append(local, "in.json", ": 3}]")
    local.run()
    assert local.records("out.txt") == [{"a": n} for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("content", "cause"), [("1\n".encode("utf-32"), "UTF-32"), (b"PK\3\4\n", ".xlsx")]
)
def test_a_file_that_cannot_be_read_says_why_and_holds_up_no_other(local, content, cause):
    local.write("in/a", content)
    local.write("in/b", "good\n")
    from_source(local, "file: in/*")
    assert cause in local.run(expect=1)["feed"]["error"]
    assert local.lines("out.txt") == ["good"]
    (local.dir / "in/a").rename(local.dir / "in/.bad")
    local.run()


def test_the_topology_may_be_in_a_folder_whose_name_looks_like_a_pattern(local):
    from_source(local, "file: '*.in'")
    local.write("data [2026]/a.in", "1\n")
    shutil.move(local.dir / "topology.yaml", local.dir / "data [2026]")
    local.run("data [2026]/topology.yaml")
    assert local.lines("data [2026]/out.txt") == ["1"]


def test_the_sink_keeps_what_others_wrote_and_survives_rotation(project):
    project.write("in.txt", "1\n")
    project.write("out.txt", b"theirs")
    from_source(project, "file: in.txt, every: 20ms")
    project.start()
    project.wait_stage("store", out=1)
    append(project, "out.txt", "theirs too\n")
    (project.dir / "out.txt").rename(project.dir / "out.txt.1")
    append(project, "in.txt", "2\n")
    project.wait_stage("store", out=2)
    assert project.lines("out.txt") == ["2"]
    os.truncate(project.dir / "out.txt", 0)
    append(project, "in.txt", "3\n")
    project.wait_stage("store", out=3)
    assert project.lines("out.txt.1") == ["theirs", "1", "theirs too"]
    assert project.lines("out.txt") == ["3"]


@pytest.mark.parametrize("meanwhile", ["nothing", "appended", "rotated", "deleted"])
def test_an_append_whose_commit_was_lost_is_not_repeated(local, meanwhile):
    local.write("in.txt", "1\n")
    from_source(local, "file: in.txt")
    local.run()
    stage = local.dir / ".etl" / local.name / "stages/store"
    saved = {path: path.read_bytes() for path in stage.glob("stage.db*")}
    append(local, "in.txt", "2\n")
    local.run()
    for path in stage.glob("stage.db*"):
        path.unlink()
    for path, content in saved.items():
        path.write_bytes(content)
    assert local.stage("store")["lag"] == 1
    if meanwhile == "appended":
        append(local, "out.txt", "theirs\n")
    elif meanwhile == "rotated":
        (local.dir / "out.txt").rename(local.dir / "old.txt")
    elif meanwhile == "deleted":
        (local.dir / "out.txt").unlink()
    append(local, "in.txt", "3\n")
    local.run()
    expected = {"nothing": ["1", "2", "3"], "appended": ["1", "2", "theirs", "3"]}
    assert local.lines("out.txt") == expected.get(meanwhile, ["3"])


@pytest.mark.parametrize("rotated", [False, True])
def test_a_write_that_is_cut_short_is_taken_back_and_done_again(local, rotated):
    limit = (4 << 20) + 512
    theirs = "x" * (limit - 10_001)
    local.write_lines("in.txt", numbers(5000))
    local.write_lines("out.txt", [theirs])
    from_source(local, "file: in.txt", defaults="defaults: {retries: 0}\n")
    result = subprocess.run(
        [ETLCTL, "run"],
        cwd=local.dir,
        env=local.env,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1 and "out.txt: File too large" in result.stderr
    assert (local.dir / "out.txt").stat().st_size == limit
    if rotated:
        (local.dir / "out.txt").rename(local.dir / "old.txt")
    local.run()
    assert local.lines("old.txt") + local.lines("out.txt") == [theirs, *numbers(5000)]


def test_the_sink_can_write_to_stdout(local):
    local.topology(
        "sources: {feed: {run: seq 3}}\n", "sinks: {show: {from: feed, file: /dev/stdout}}"
    )
    assert local.etl("run", "--quiet").stdout == "1\n2\n3\n"


def test_the_sink_writes_all_of_a_new_topic_whose_offsets_begin_again(kafka):
    for topic, lines in (("a", 5), ("b", 4)):
        from_source(kafka, f"run: seq {lines}, topic: {kafka.name}-{topic}")
        kafka.run()
    assert kafka.lines("out.txt") == numbers(5) + numbers(4)


def test_the_sink_puts_json_of_several_lines_on_one(local):
    json_module(local, 'reply(out=[{"text": json.dumps({"a": [value]}, indent=1)}])')
    chain(local, ["1"], "protocol: json")
    local.run()
    assert local.lines("out.txt") == ['{"a":[1]}']


def test_a_fifo_that_nobody_reads_is_a_failure_and_no_hang(local):
    os.mkfifo(local.dir / "out.txt")
    from_source(local, "run: seq 3")
    assert "out.txt" in local.run(expect=1)["store"]["error"]
