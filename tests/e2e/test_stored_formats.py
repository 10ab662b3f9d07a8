"""What is on disk: an old state directory, torn and damaged files, and formats yet to come."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from kit import append, from_source

FORMAT_1 = Path(__file__).parent / "format1"
# By docs/formats.md: a segment's header, and a frame of one record with no key and 5 bytes.
FIRST_FRAME = 16
FRAME = 32 + 4 + 4 + 5


def counts(project):
    return {
        name: [stage[count] for count in ("in", "out", "dropped", "dead", "lag")]
        for name, stage in project.status()["stages"].items()
    }


def dead_ids(project):
    return [json.loads(letter["record"])["id"] for letter in project.dead("sum")]


def test_a_state_directory_of_format_1_is_opened_whole_and_carried_on(local):
    shutil.copytree(FORMAT_1, local.dir, dirs_exist_ok=True)
    before = local.lines("out.txt")
    assert sorted(before) == ["1 1", "10 18", "11 26", "2 2", "5 7", "6 6", "7 8", "8 15"]
    assert local.tail("sum") == before
    assert local.keys("feed") == [str(id_) for id_ in (*range(1, 13), 14, 15)]
    assert dead_ids(local) == [3]
    assert [stage["lag"] for stage in local.status()["stages"].values()] == [0, 2, 4, 4]

    local.write("mended", "")
    local.run("--no-poll")
    lines = local.lines("out.txt")
    assert lines[: len(before)] == before
    assert sorted(lines[len(before) :]) == ["12 27", "14 40", "15 42", "4 22", "9 15"]

    append(local, "catalog.jsonl", '{"seq": 15, "id": 2, "group": 2}\n')
    append(local, "catalog.jsonl", '{"seq": 16, "id": 16, "group": 1}\n')
    local.run()
    assert local.lines("out.txt") == [*lines, "16 38"]
    assert dead_ids(local) == [3]
    assert counts(local) == {
        "feed": [16, 16, 0, 0, 0],
        "fresh": [16, 15, 1, 0, 0],
        "sum": [15, 14, 0, 1, 0],
        "store": [14, 14, 0, 0, 0],
    }


def three_frames(project):
    """Gives the segment. No stage has read it."""
    project.topology("sources: {feed: {file: in.txt}}\n")
    for word in ("alpha", "bravo", "cargo"):
        append(project, "in.txt", f"{word}\n")
        project.run()
    from_source(project, "file: in.txt")
    (segment,) = project.dir.glob(".etl/*/stages/feed/topics/_out/*.log")
    assert segment.stat().st_size == FIRST_FRAME + 3 * FRAME
    return segment


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def test_a_torn_tail_is_never_read_and_is_cut_off(local):
    segment = three_frames(local)
    sound = segment.read_bytes()
    segment.write_bytes(sound + sound[-FRAME:] + sound[-FRAME:-9])
    assert local.tail("feed") == ["alpha", "bravo", "cargo"]
    local.run()
    assert segment.read_bytes() == sound
    append(local, "in.txt", "delta\n")
    local.run()
    assert local.lines("out.txt") == ["alpha", "bravo", "cargo", "delta"]


def test_damage_is_reported_with_its_place_and_never_passed_on(local):
    segment = three_frames(local)
    sound = segment.read_bytes()
    overwrite(segment, sound.index(b"bravo"), b"B")
    message = f"{segment} is damaged at byte {FIRST_FRAME + FRAME}"
    assert message in local.run(expect=1)["store"]["error"]
    assert local.lines("out.txt") in ([], ["alpha"])
    result = local.etl("tail", "feed", expect=1)
    assert result.stdout == "alpha\n"
    assert message in result.stderr

    segment.write_bytes(sound)
    local.run()
    assert local.lines("out.txt") == ["alpha", "bravo", "cargo"]


def newer_directory(segment):
    path = segment.parents[4] / "etl.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": 3}))
    return path


def newer_database(segment):
    path = segment.parents[2] / "stage.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    return path


def newer_segment(segment):
    overwrite(segment, 12, b"\3")
    return segment


@pytest.mark.parametrize("make_newer", [newer_directory, newer_database, newer_segment])
def test_a_newer_format_is_refused_and_left_as_it_is(local, make_newer):
    path = make_newer(three_frames(local))
    content = path.read_bytes()
    for command in (["run"], ["tail", "feed"]):
        assert f"{path} has format 3" in local.etl(*command, expect=1).stderr
    assert path.read_bytes() == content
    assert local.lines("out.txt") == []
