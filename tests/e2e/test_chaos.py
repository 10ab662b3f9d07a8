"""Short runs of `make chaos`, and proof that its checker can fail."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, brokers


def chaos(folder, *arguments):
    done = subprocess.run(
        ["env", f"TMPDIR={folder}", sys.executable, "-B", ROOT / "tests/chaos/run.py"]
        + ["--build", BUILD, *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
    )
    assert not done.stderr, done.stderr
    return done


def test_faults_change_nothing_on_embedded(tmp_path):
    done = chaos(tmp_path, "--engine", "embedded", "--seed", 3, "--trials", 2, "--faults", 15)
    assert done.returncode == 0, done.stdout
    assert "embedded: 30 faults" in done.stdout


def test_faults_change_nothing_on_kafka(tmp_path):
    arguments = ["--brokers", brokers(), "--seed", 1, "--trials", 1, "--faults", 12]
    done = chaos(tmp_path, "--engine", "kafka", *arguments)
    assert done.returncode == 0, done.stdout
    assert "1  zombie host" in done.stdout


# Timing decides which stage a kill catches. A key filter that reads twice shows only in its counts.
@pytest.mark.parametrize(
    ("how", "verdict"),
    [("lose", "loss: "), ("double", r"(duplicates: |wrong counts: (new|changed)\d+ has in )")],
    ids=["lose", "double"],
)
def test_commits_that_are_not_atomic_are_caught(tmp_path, how, verdict):
    done = chaos(tmp_path, "--engine", "embedded", "--broken", how, "--seed", 1, "--faults", 30)
    assert done.returncode == 1, done.stdout
    assert re.search(f"\n  {verdict}", done.stdout), done.stdout
    seed, kept = re.search(r"seed (\d+):[^\n]*FAILED.*\nkept: ([^\n]+)", done.stdout, re.S).groups()
    assert (Path(kept) / "faults.log").exists()
    assert re.search(rf"\nreplay: .* --seed {seed} .* --broken {how}\n", done.stdout)
