"""A fault at the Nth write, sync or other change to the disk, and then a power cut.

These tests try a sample of N. ETL_TEST_FAULTS=all tries every N, as `make faults` does.
"""

import collections
import concurrent.futures
import json
import os
import random
import re
import shutil

import pytest
from faulty import mount
from harness import QUICK, Project, wait_for
from kit import json_module
from power_cut import PowerCut, read_calls

EVERY_N = os.environ.get("ETL_TEST_FAULTS") == "all"
SAMPLE = 6
SINK = "disk/out/all.txt"
REJECTED = (7, 33)
PARTS = ([*range(25), 3, 7], [5, *range(25, 50), 30])


def expected_lines(parts):
    totals = collections.Counter()
    for record in {record["id"]: record for part in parts for record in part}.values():
        if record["id"] not in REJECTED:
            totals[record["group"]] += record["id"]
            yield json.dumps({**record, "total": totals[record["group"]]})


class Trial:
    """Two runs on a disk with faults. Each takes its input away, so what it did must last."""

    def __init__(self, folder, faults, survival=0.5, padding=200, **settings):
        self.ledger = folder / "ledger"
        self.ledger.mkdir(parents=True)
        self.project = project = Project(folder, "embedded")
        self.chance = random.Random(faults)
        self.survival = survival
        self.parts = [
            [{"id": id_, "group": id_ % 3, "padding": "x" * padding} for id_ in ids]
            for ids in PARTS
        ]
        self.was_cut = False
        self.calls = []
        mount(project, "disk", ledger=self.ledger, at=faults, **settings)
        json_module(
            project,
            f"""
            total = (request.get("state") or 0) + value["id"]
            if value["id"] in {REJECTED}:
                reply(reject="unwanted")
            else:
                reply(out=[{{"text": json.dumps({{**value, "total": total}})}}], state=total)
            """,
        )
        project.topology(
            QUICK,
            f"""
            state_dir: disk/state
            sources: {{feed: {{file: in.txt, key: id, retention: 1ms}}}}
            processors:
              fresh: {{from: feed, key_filter: new, key: group}}
              sum: {{from: fresh, run: exec python3 -S module.py, protocol: json, state: true}}
            sinks: {{store: {{from: sum, file: {SINK}}}}}
            """,
        )

    def injected(self):
        return len(list(self.ledger.glob("spent.*")))

    def cut_power(self):
        self.calls = read_calls(self.ledger)
        root = (self.project.dir / "disk").resolve()
        PowerCut(self.ledger, self.chance, self.survival).strike(root)
        (self.ledger / "off").unlink(missing_ok=True)
        self.project.env.update(FAULTS_AT="", FAULTS_NO_SYNC="1")
        self.was_cut = True

    def run_to_the_end(self):
        """A run may fail only if it met a fault."""
        while True:
            before = self.injected()
            result = self.project.etl("run", expect=None)
            if self.injected() > before:
                wait_for(lambda: not self.project.processes(), "the processes to die")
            if (self.ledger / "off").exists():
                self.cut_power()
            if result.returncode in (0, 4):
                return
            assert self.injected() > before, result.stderr

    def check(self):
        project = self.project
        lines = list(expected_lines(self.parts))
        assert project.lines(SINK) == lines, "the sink is wrong"
        letters = [json.loads(letter["record"])["id"] for letter in project.dead("sum")]
        assert letters == list(REJECTED)
        counts = {
            name: [stage[count] for count in ("in", "out", "dropped", "dead", "lag")]
            for name, stage in project.status()["stages"].items()
        }
        assert counts == {
            "feed": [54, 54, 0, 0, 0],
            "fresh": [54, 50, 4, 0, 0],
            "sum": [50, 48, 0, 2, 0],
            "store": [48, 48, 0, 0, 0],
        }

    def play(self):
        try:
            for part in self.parts:
                self.project.write_lines("in.txt", part)
                self.run_to_the_end()
            self.project.write("in.txt", "")
            if not self.was_cut:
                self.cut_power()
                self.run_to_the_end()
            self.check()
        finally:
            self.project.close()
        return self


def count_calls(folder):
    return len(Trial(folder / "faultless", "").play().calls)


def attempt(folder, faults, **settings):
    """Gives the calls that got a fault, and what went wrong. A folder that shows that is kept."""
    trial = Trial(folder / re.sub(r"\W+", "-", faults), faults, **settings)
    problem = None
    try:
        shutil.rmtree(trial.play().project.dir)
    except AssertionError as error:
        problem = str(error)[:600]
    return [call for call in trial.calls if call.fault != "-"], problem


@pytest.mark.parametrize("kind", ["power", "eio", "crash", "enospc", "short"])
def test_a_fault_at_the_nth_call_costs_nothing(tmp_path, kind):
    seed = int(os.environ.get("ETL_TEST_SEED", random.randrange(2**32)))
    chance = random.Random(seed)
    numbers = range(1, count_calls(tmp_path) + 1)
    plans = [
        (
            f"{n}:power" if kind == "power" else f"{n}:{kind} {n + chance.randint(1, 200)}:power",
            chance.choice([0, 0.5, 0.5, 0.9]),
        )
        for n in (numbers if EVERY_N else chance.sample(numbers, SAMPLE))
    ]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count() if EVERY_N else 1) as pool:
        results = list(pool.map(lambda p: attempt(tmp_path, p[0], survival=p[1]), plans))
    struck = collections.Counter(c.name for calls, _ in results for c in calls if c.fault == kind)
    problems = [f"{calls}: {problem}" for calls, problem in results if problem]
    print(
        f"\n{kind}: {len(plans)} trials of {len(numbers)} calls, {len(problems)} wrong; "
        f"{struck.total()} faults injected: {dict(struck)}; ETL_TEST_SEED={seed}"
    )
    assert not problems, "\n".join(problems)
    assert struck


@pytest.mark.parametrize(
    ("faults", "survival"),
    [
        ("1:eio:sync:*/all.txt", 0),
        ("1:crash:sync-folder:*/topics", 0),
        ("1:power:sync:*/all.txt", 0.8),
    ],
)
def test_the_faults_that_are_easy_to_get_wrong(tmp_path, faults, survival):
    calls, problem = attempt(tmp_path, faults, survival=survival, padding=9000)
    assert len(calls) == 1
    assert not problem


def test_a_database_is_made_whole_or_not_at_all(local):
    local.write("in.txt", "1\n")
    local.topology("state_dir: disk/state\nsources: {feed: {file: in.txt}}\n")
    ledger = local.dir / "ledger"
    mount(local, "disk", ledger=ledger)

    def run_afresh(faults):
        for folder in (ledger, local.dir / "disk"):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        local.env["FAULTS_AT"] = faults
        local.etl("run", expect=(0, 1))
        return read_calls(ledger)

    writes = [call for call in run_afresh("") if call.name == "write" and call.path.endswith("/db")]
    assert writes
    for call in writes:
        run_afresh(f"{call.number}:eio:write:*/db")
        local.run()
        assert local.tail("feed") == ["1"]


@pytest.mark.parametrize("survival", [0, 0.5])
def test_the_power_cut_is_caught_if_syncs_do_nothing(tmp_path, survival):
    _, problem = attempt(tmp_path, "1000000:power", survival=survival, no_sync=1)
    assert problem
