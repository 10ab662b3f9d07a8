"""Transformations that Kettle itself has saved, from the folder that ETL_TEST_KETTLE names.

Each must convert to every language, save that SQLite has no regular expressions. One whose inputs
exist must run, and give the same rows through its translations; and if NAME.expected.txt lies
beside NAME.ktr, it must write just that, with the line ends that its step asks for: version control
changes those of a stored file.

The cases of test_flow_kettle.py go through their translations here too.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from test_flow_kettle import CASES

FOLDER = os.environ.get("ETL_TEST_KETTLE")
SAMPLES = sorted(path.name for path in Path(FOLDER).glob("*.ktr")) if FOLDER else []


@pytest.fixture
def samples(local):
    """A copy, since a transformation may write beside itself."""
    shutil.copytree(str(FOLDER), local.dir / "samples", copy_function=shutil.copyfile)
    (local.dir / "samples").chmod(0o755)
    return local.dir / "samples"


def test_there_are_samples():
    assert SAMPLES, "set ETL_TEST_KETTLE to a folder of .ktr files"


@pytest.mark.parametrize("name", SAMPLES)
def test_converts(local, samples, name):
    for language in ("xlm", "kettle", "postgres", "sqlite", "pig"):
        result = local.etl("flow", "convert", samples / name, "--to", language, expect=None)
        if "SQLite has no regular expressions" in result.stderr:
            continue
        assert result.returncode == 0, result.stderr
        assert result.stdout and "black box" not in result.stderr
        assert "not understood" not in result.stderr


@pytest.mark.parametrize("name", SAMPLES)
def test_runs(local, samples, name):
    steps = local.etl("flow", "explain", samples / name).stdout
    inputs = re.findall(r": read the file (.*?) \(", steps)
    if missing := [x for x in inputs if not (local.dir / x).exists()]:
        said = local.etl("flow", "run", samples / name, expect=1).stderr
        assert any(x.rpartition("/")[2] in said for x in missing)
        return
    local.etl("flow", "run", samples / name)
    expected = (samples / name).with_suffix(".expected.txt")
    if expected.exists():
        (written,) = re.findall(r": overwrite the file (.*?) \(", steps)
        lines = expected.read_bytes().splitlines()
        end = b"\r\n" if "<format>DOS</format>" in (samples / name).read_text() else b"\n"
        assert (local.dir / written).read_bytes() == b"".join(line + end for line in lines)
    # Some generate a million equal rows, of which a hundred show as much.
    few = re.sub(rb"<limit>\d{4,}</limit>", b"<limit>100</limit>", (samples / name).read_bytes())
    (samples / name).write_bytes(few)
    local.etl("flow", "check", samples / name, "--via", "xlm,kettle,postgres,pig")


@pytest.mark.parametrize("case", CASES)
def test_a_case_gives_its_rows_through_kettle(local, case):
    local.write("t.ktr", CASES[case][0])
    local.etl("flow", "check", "t.ktr", "--via", "xlm,kettle")
