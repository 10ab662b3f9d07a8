"""The placements of a `lookup` stage beside one another, and its cache beside a prepared query.

docs/placement.md has the method. The plots are written into the build folder.
"""

import json
import shutil
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from accounts import CHECKSUM, FRAGMENTS, USED, Operation, Table, first_broker, records
from database import Database, new_database
from harness import OUTPUT, Bench, Command, Side, write_topology
from plot import Chart
from processes import BenchmarkError, output_of
from report import Figure, Row, at_least, at_most

SMALL, LARGE = Table(fragment_rows=2_000), Table(fragment_rows=20_000)
OPERATIONS = 130_000
PHASE = 130_000
CACHED_LOOKUPS = 1_000_000
QUERIES = 20_000
PLACEMENTS = ("copy", "move", "auto")
CACHE_PERCENTS = (0, 10, 30, 50, 70)
READ_PERCENTS = (1, 20, 50, 80, 100)
USUAL_CACHE_PERCENT = 30
AMPLE_CACHE = 64 << 20
UNIT = "µs/operation"


@dataclass(frozen=True)
class Workload:
    """`folder` has a topology in whose source's topic the operations wait."""

    table: Table
    count: int
    folder: Path
    expected: Path


@dataclass(frozen=True)
class Run:
    workload: Workload
    placement: str
    cache: int


@dataclass(frozen=True)
class Lab:
    bench: Bench
    database: Database

    def etlctl(self, folder: Path, *arguments: str) -> str:
        return output_of([self.bench.etlctl, *arguments], cwd=folder)

    def reset(self, table: Table) -> None:
        self.database.sql(
            f"DROP SCHEMA public CASCADE; CREATE SCHEMA public; {table.definition} CHECKPOINT"
        )

    def configure(self, folder: Path, run: Run) -> None:
        lookup = {
            "url": self.database.url,
            "table": "accounts",
            "match": {"id": "id"},
            "columns": ["broker", "customer", "name"],
            "update_when": "update",
            "fragments": FRAGMENTS,
            "placement": run.placement,
            "cache": run.cache,
        }
        topology = {
            "sources": {"input": {"file": f"{run.workload.folder}.jsonl"}},
            "processors": {"work": {"from": "input", "lookup": lookup}},
        }
        write_topology(folder, topology)

    def workload(self, name: str, table: Table, operations: Sequence[Operation]) -> Workload:
        self.bench.write_lines(f"{name}.jsonl", records(operations))
        expected = self.bench.write_lines(f"{name}.expected", table.outcome(operations))
        workload = Workload(table, len(operations), self.bench.scratch / name, expected)
        workload.folder.mkdir()
        self.reset(table)
        self.configure(workload.folder, Run(workload, "auto", 0))
        for step in (["pause", "work"], ["run"], ["resume", "work"]):
            self.etlctl(workload.folder, *step)
        return workload

    def prepare(self, run: Run, folder: Path) -> Command:
        def collect(output: Path) -> None:
            found = self.etlctl(folder, "tail", "work", "--from-start")
            output.write_text(f"{found}{self.database.sql(CHECKSUM)}\n")

        shutil.copytree(run.workload.folder, folder, dirs_exist_ok=True)
        self.configure(folder, run)
        self.reset(run.workload.table)
        return Command([self.bench.etlctl, "run", "--quiet", "--no-poll"], collect=collect)

    def seconds(self, run: Run) -> float:
        name = f"{run.placement} on {run.workload.folder.name} with a cache of {run.cache} bytes"
        return self.bench.seconds(Side(name, partial(self.prepare, run)), run.workload.expected)

    def table_bytes(self, table: Table) -> int:
        """What the whole table takes in the cache, from the fragments that are used."""
        ends = [Operation(table.fragment(n)[end], False) for n in USED for end in (0, -1)]
        workload = self.workload(f"ends-{table.fragment_rows}", table, ends)
        with self.bench.folder() as folder:
            output_of(self.prepare(Run(workload, "copy", AMPLE_CACHE), folder).argv, cwd=folder)
            catalog = json.loads(self.etlctl(folder, "placement", "work", "--json"))
        sizes: list[int] = [each["bytes"] for each in catalog["fragments"] if each["bytes"]]
        if len(sizes) != len(USED):
            raise BenchmarkError(f"the stage loaded {len(sizes)} fragments, not {len(USED)}")
        return max(sizes) * FRAGMENTS

    def start_up(self) -> float:
        one = self.workload("one", SMALL, SMALL.steady(1, read_percent=100))
        return statistics.median(self.seconds(Run(one, "copy", 0)) for _ in range(9))

    def compare(self, start_up: float, *points: tuple[Workload, int]) -> list[list[Figure]]:
        """For each workload and cache, a figure for each of PLACEMENTS."""
        runs = [Run(workload, each, cache) for workload, cache in points for each in PLACEMENTS]
        times = self.bench.take_turns(*(partial(self.seconds, run) for run in runs))
        figures = [
            Figure(run.placement, [(t - start_up) / run.workload.count * 1e6 for t in ts], UNIT)
            for run, ts in zip(runs, times, strict=True)
        ]
        if any(figure.median <= 0 for figure in figures):
            raise BenchmarkError("the work took no longer than start-up; use a larger --scale")
        return [figures[n : n + len(PLACEMENTS)] for n in range(0, len(runs), len(PLACEMENTS))]


def steady_rows(lab: Lab, start_up: float) -> Iterator[Row]:
    count, whole = lab.bench.scaled(OPERATIONS), lab.table_bytes(SMALL)
    # Lookups alone are so quick that start-up would drown as few.
    counts = {n: count * 2 if n == 100 else count for n in READ_PERCENTS}
    loads = {n: lab.workload(f"reads-{n}", SMALL, SMALL.steady(counts[n], n)) for n in counts}
    by_cache = "cache, % of the table"
    experiments = {
        "reads": ("Only lookups", by_cache, {n: (100, n) for n in CACHE_PERCENTS}),
        "writes": ("99% updates", by_cache, {n: (1, n) for n in CACHE_PERCENTS}),
        "mixed": (
            f"A cache of {USUAL_CACHE_PERCENT}% of the table",
            "lookups, % of the operations",
            {n: (n, USUAL_CACHE_PERCENT) for n in READ_PERCENTS},
        ),
    }
    points = sorted({point for _, _, axis in experiments.values() for point in axis.values()})
    found = lab.compare(start_up, *((loads[reads], whole * n // 100) for reads, n in points))
    figures = dict(zip(points, found, strict=True))
    for name, (title, label, axis) in experiments.items():
        chart = Chart(title, label, "µs for each operation", {x: figures[axis[x]] for x in axis})
        (lab.bench.build / f"placement-{name}.svg").write_text(chart.svg(), encoding="utf-8")
    for (reads, cache), (*fixed, auto) in figures.items():
        work = f"{reads}% lookups, {cache}% cached; median of {lab.bench.repeats}"
        yield Row(work, None, auto, min(fixed, key=lambda each: each.median), at_most(1.15))


def shifting_rows(lab: Lab, start_up: float) -> Iterator[Row]:
    workload = lab.workload("shifting", LARGE, list(LARGE.shifting(lab.bench.scaled(PHASE))))
    cache = lab.table_bytes(LARGE) * USUAL_CACHE_PERCENT // 100
    [[*fixed, auto]] = lab.compare(start_up, (workload, cache))
    work = f"a workload that shifts; median of {lab.bench.repeats}"
    for peer in fixed:
        yield Row(work, None, auto, peer, at_most(1))


def prepared_seconds(lab: Lab, count: int) -> float:
    accounts = [each.account for each in SMALL.steady(count, read_percent=100)]
    keys = lab.bench.write_lines("keys", map(str, accounts))
    brokers = lab.bench.write_lines("brokers", (str(first_broker(each)) for each in accounts))
    query = "SELECT broker FROM accounts WHERE id = $1"
    command = Command([lab.bench.program("prepared"), lab.database.url, query], keys, OUTPUT)
    lab.reset(SMALL)
    return lab.bench.seconds(Side("the prepared query", lambda _: command), brokers)


def cached_row(lab: Lab, start_up: float) -> Row:
    lookups, queries = lab.bench.scaled(CACHED_LOOKUPS), lab.bench.scaled(QUERIES)
    run = Run(lab.workload("cached", SMALL, SMALL.steady(lookups, 100)), "auto", AMPLE_CACHE)
    cached, prepared = lab.bench.take_turns(
        lambda: lookups / (lab.seconds(run) - start_up),
        lambda: queries / (prepared_seconds(lab, queries + 1) - prepared_seconds(lab, 1)),
    )
    return Row(
        "lookups that the cache answers",
        None,
        Figure("etlctl", cached, "records/s"),
        Figure("a prepared query for each", prepared, "records/s"),
        at_least(10),
    )


def rows(bench: Bench) -> Iterator[Row]:
    with new_database() as database:
        lab = Lab(bench, database)
        start_up = lab.start_up()
        # The differences between placements are near the noise of one run.
        patient = Lab(replace(bench, repeats=5 * bench.repeats), database)
        yield from steady_rows(patient, start_up)
        yield from shifting_rows(patient, start_up)
        yield cached_row(lab, start_up)
