"""The file source on logs that grow and rotate, and its bookmarks."""

import gzip
import os
import shutil
import sqlite3
import struct
import time
from contextlib import closing

import pytest
from kit import append, from_source, numbers

LEFT_AT, VERIFIED_AT = 48, 80  # in a bookmark


def create(folder):
    (folder / "app.log").rename(folder / "app.log.1")
    (folder / "app.log").touch()


def copytruncate(folder):
    shutil.copy(folder / "app.log", folder / "app.log.1")
    os.truncate(folder / "app.log", 0)


def compress(folder, name="app.log.2.gz"):
    (folder / name).write_bytes(gzip.compress((folder / "app.log.1").read_bytes()))
    (folder / "app.log.1").unlink()


def change_bookmarks(project, change):
    """Gives how many there are."""
    path = project.dir / ".etl" / project.name / "stages/feed/stage.db"
    with closing(sqlite3.connect(path)) as db, db:
        rows = db.execute("SELECT key, value FROM state WHERE space = 3").fetchall()
        for key, value in rows:
            db.execute("UPDATE state SET value = ? WHERE key = ?", (change(value), key))
    return len(rows)


def set_time(project, at, seconds):
    packed = struct.pack("<q", int(seconds * 1000))
    return change_bookmarks(project, lambda b: b[:at] + packed + b[at + 8 :])


@pytest.mark.parametrize("pattern", ["app.log", "app.log*"])
@pytest.mark.parametrize("rotate", [create, copytruncate])
def test_a_rotation_loses_and_repeats_nothing(local, pattern, rotate):
    local.write("app.log", "1\n")
    from_source(local, f"file: '{pattern}'")
    local.run()
    append(local, "app.log", "2\n")
    rotate(local.dir)
    append(local, "app.log", "3\n4\n5\n")
    local.run()
    append(local, "app.log.1", "6\n")
    local.run()
    append(local, "app.log.1", "7\n")
    compress(local.dir)
    local.run()
    append(local, "app.log", "8\n")
    rotate(local.dir)
    compress(local.dir, "app.log.1.gz")
    local.run()
    local.run()
    assert sorted(local.lines("out.txt")) == numbers(8)


def test_a_rotated_log_is_finished_before_the_new_one(local):
    local.write("app.log", "1\n")
    from_source(local, "file: 'app.log*'")
    local.run()
    append(local, "app.log", "2\n")
    create(local.dir)
    append(local, "app.log", "3\n")
    local.run()
    assert local.lines("out.txt") == numbers(3)


def test_a_copy_that_is_still_empty_is_not_taken_for_a_new_file(local):
    local.write("app.log", "1\n")
    from_source(local, "file: 'app.log*'")
    local.run()
    (local.dir / "app.log").unlink()
    local.write("app.log.1.gz", "")
    local.run()
    local.write("app.log.1.gz", gzip.compress(b"1\n2\n"))
    local.run()
    assert local.lines("out.txt") == numbers(2)


def test_a_log_that_was_cut_and_has_grown_again_is_not_taken_for_intact(local):
    """The copy is read first here, as it is when the cut comes in the middle of a run."""
    local.write("app.log", "1\n")
    from_source(local, "file: 'app.log*'")
    local.run()
    append(local, "app.log", "2\n")
    shutil.copy(local.dir / "app.log", local.dir / "app.log.1")
    local.write("app.log", "3\n4\n")
    for pattern in ("app.log.*", "app.log*"):
        from_source(local, f"file: '{pattern}'")
        local.run()
    assert local.lines("out.txt") == numbers(4)


def test_a_file_like_one_that_is_gone_is_new_unless_its_name_is_a_rotation(local):
    from_source(local, "file: in/*")
    for name in ("in/day-1", "in/day-2"):
        local.write(name, "same\n")
        local.run()
        (local.dir / name).unlink()
    assert local.lines("out.txt") == ["same", "same"]


def test_a_large_file_that_grows_is_mostly_compared_at_its_ends(local):
    lines = [f"{n:0999}" for n in range(30_000)]
    local.write_lines("in.txt", lines)
    local.topology("sources: {feed: {file: in.txt}}")
    local.run()

    def overwrite(offset, verified):
        with open(local.dir / "in.txt", "r+b") as file:
            file.seek(offset)
            file.write(b"x")
        append(local, "in.txt", "more\n")
        set_time(local, VERIFIED_AT, verified)
        local.run()
        return local.stage("feed")["out"]

    assert overwrite(15_000_000, time.time()) == 30_001
    assert overwrite(0, time.time()) == 30_001 + 30_002
    assert overwrite(16_000_000, 1) == 30_001 + 30_002 + 30_003


def test_a_bookmark_is_pruned_only_when_its_file_has_long_been_gone(local):
    for name in ("gone", "kept", "renamed", "unmounted"):
        local.write(f"in/{name}/a.log", f"{name}\n")
    from_source(local, "file: in/*/*.log")
    local.run()
    folder = local.dir / "in"
    shutil.rmtree(folder / "gone")
    (folder / "renamed/a.log").rename(folder / "renamed/a.done")
    (folder / "unmounted").rename(local.dir / "away")
    (folder / "unmounted").symlink_to("/proc/self/fdinfo")
    local.run()
    assert set_time(local, LEFT_AT, 1) == 4
    local.run()
    (folder / "kept/a.log").rename(local.dir / "a.log")
    local.run()
    assert change_bookmarks(local, lambda b: b) == 3
    (folder / "unmounted").unlink()
    (local.dir / "away").rename(folder / "unmounted")
    (local.dir / "a.log").rename(folder / "kept/a.log")
    (folder / "renamed/a.done").rename(folder / "renamed/a.log")
    local.run()
    assert len(local.lines("out.txt")) == 4


@pytest.mark.parametrize(("content", "new"), [("1\n2\n", ["2"]), ("3\n4\n", ["3", "4"])])
def test_a_bookmark_of_version_1_still_holds(local, content, new):
    local.write("in.txt", "1\n")
    from_source(local, "file: in.txt")
    local.run()
    # For so short a file, the fields that both versions have are the same.
    assert change_bookmarks(local, lambda b: struct.pack("<I", 1) + b[4:LEFT_AT]) == 1
    local.write("in.txt", content)
    local.run()
    assert local.lines("out.txt") == ["1", *new]
