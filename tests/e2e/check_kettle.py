"""Transformations that Kettle itself has saved, from the folder that ETL_TEST_KETTLE names.

Each must convert to every language. One whose inputs exist must run, and give the same rows through
its translations; and if NAME.expected.txt lies beside NAME.ktr, it must write just that.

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
        result = local.etl("flow", "convert", samples / name, "--to", language)
        assert result.stdout and "black box" not in result.stderr
        assert "not understood" not in result.stderr


@pytest.mark.parametrize("name", SAMPLES)
def test_runs(local, samples, name):
    steps = local.etl("flow", "explain", samples / name).stdout
    if not all((local.dir / x).exists() for x in re.findall(r": read the file (.*?) \(", steps)):
        pytest.skip("its input is not in the folder")
    local.etl("flow", "run", samples / name)
    expected = (samples / name).with_suffix(".expected.txt")
    if expected.exists():
        (written,) = re.findall(r": overwrite the file (.*?) \(", steps)
        assert (local.dir / written).read_bytes() == expected.read_bytes()
    local.etl("flow", "check", samples / name, "--via", "xlm,kettle")


@pytest.mark.parametrize("case", CASES)
def test_a_case_gives_its_rows_through_kettle(local, case):
    local.write("t.ktr", CASES[case][0])
    local.etl("flow", "check", "t.ktr", "--via", "xlm,kettle")
