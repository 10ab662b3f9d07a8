"""Queries on a windowed join of bids to auctions, beside Apache Flink."""

import dataclasses
import os
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import closing
import flink
from auctions import (
    JOIN,
    THIRTY,
    WINDOW_EVENTS,
    Input,
    Queries,
    digest,
    flink_file,
    flink_job,
    generate,
    sql_stage,
)
from harness import Bench, write_topology
from processes import BenchmarkError, output_of
from report import Figure, Row, at_least, at_most
from trial import Rate, figure

EVENTS = 3_000_000
EVENTS_FOR_30_JOBS = 400_000
WARM_UP_EVENTS = 400_000
FEW_EVENTS = 200
PACED_WINDOWS = 18


@dataclass(frozen=True)
class Run:
    seconds: float
    compiling: float
    results: dict[str, tuple[int, int]]


Side = Callable[[Input], Run]


def digests(queries: Queries, files: Callable[[str], Iterable[Path]]) -> dict[str, tuple[int, int]]:
    return {name: digest(files(name)) for name in queries}


def etlctl(bench: Bench, queries: Queries, source: Input) -> Run:
    topology = {
        "sources": {table: {"file": str(path)} for table, path in source.files.items()},
        "processors": {"work": sql_stage(queries)},
        "sinks": {name: {"from": f"work.{name}", "file": f"{name}.jsonl"} for name in queries},
    }
    with bench.folder() as folder:
        write_topology(folder, topology)
        # What an earlier run left unwritten must not be charged to this one.
        os.sync()
        began = time.perf_counter()
        output_of([bench.etlctl, "run", "--final", "--quiet"], cwd=folder)
        seconds = time.perf_counter() - began
        return Run(seconds, 0, digests(queries, lambda name: folder.glob(f"{name}.jsonl")))


def on_flink(bench: Bench, cluster: flink.Cluster, jobs: list[Queries], source: Input) -> Run:
    tables = [flink_file(table, path) for table, path in source.files.items()]
    with bench.folder() as folder:
        os.sync()
        outcome = cluster.run(
            folder, [flink_job(tables, job, f"{folder.as_uri()}/") for job in jobs]
        )
        if outcome.joins != len(jobs):
            raise BenchmarkError(f"Flink planned {outcome.joins} joins, and not one for each job")
        queries = {name: text for job in jobs for name, text in job.items()}
        results = digests(queries, lambda name: folder.glob(f"{name}/part-*"))
        return Run(outcome.seconds, outcome.compiling, results)


def rates(bench: Bench, source: Input, ours: Side, theirs: Side, peer: str) -> list[Figure]:
    """A side's time is less that of a run on a few records, which is its start and its end."""
    few = generate(bench, FEW_EVENTS)
    runs = bench.take_turns(partial(ours, source), partial(theirs, source))
    short_runs = bench.take_turns(partial(ours, few), partial(theirs, few))
    overheads = [statistics.median(run.seconds for run in side) for side in short_runs]
    if any(run.results != runs[0][0].results for side in runs for run in side):
        raise BenchmarkError(f"etlctl and {peer} gave different results")
    if not all(lines for lines, _ in runs[0][0].results.values()):
        raise BenchmarkError("a query gave no results; use a larger --scale")

    def rate(run: Run, overhead: float) -> Rate:
        if run.seconds <= overhead:
            raise BenchmarkError(
                f"a run took {run.seconds:.2f} s, and one on a few records {overhead:.2f} s;"
                " use a larger --scale"
            )
        return Rate((source.records - few.records) / (run.seconds - overhead), run.compiling)

    return [
        figure(name, [rate(run, overhead) for run in side])
        for name, side, overhead in zip(("etlctl", peer), runs, overheads, strict=True)
    ]


def in_one_job(bench: Bench, cluster: flink.Cluster) -> Iterator[Row]:
    source, warm_up = (generate(bench, bench.scaled(each)) for each in (EVENTS, WARM_UP_EVENTS))
    for work, queries, peer, times in (
        ("one windowed join", JOIN, "Flink", 1),
        ("30 queries on one join", THIRTY, "Flink, one statement set", 4),
    ):
        on_cluster = partial(on_flink, bench, cluster, [queries])
        on_cluster(warm_up)
        ours, theirs = rates(bench, source, partial(etlctl, bench, queries), on_cluster, peer)
        yield Row(work, None, ours, theirs, at_least(times))


def in_30_jobs(bench: Bench) -> Row:
    """It runs once, since Flink takes over a minute."""
    with flink.cluster(bench, len(THIRTY)) as cluster:
        jobs: list[Queries] = [{name: text} for name, text in THIRTY.items()]
        source = generate(bench, bench.scaled(EVENTS_FOR_30_JOBS))
        on_flink(bench, cluster, jobs[::10], source)
        ours, theirs = rates(
            dataclasses.replace(bench, repeats=1),
            source,
            partial(etlctl, bench, THIRTY),
            partial(on_flink, bench, cluster, jobs),
            "Flink, a job for each",
        )
    return Row("30 queries on one join", None, ours, theirs, at_least(4))


def latencies(bench: Bench, cluster: flink.Cluster) -> Iterator[Row]:
    windows = max(bench.scaled(PACED_WINDOWS), 3)
    plan = closing.schedule(generate(bench, round((windows + 0.5) * WINDOW_EVENTS)))
    third = windows // 3
    for what, queries in ("1 query", dict([*THIRTY.items()][:1])), ("30 queries", THIRTY):
        theirs = closing.of_flink(bench, cluster, plan, queries)
        delays = closing.of_etlctl(bench, plan, queries, theirs).delays
        work = f"from a window's close to its last result, {what}"
        peer = Figure("Flink, not committed", theirs.delays[third:], "ms")
        yield Row(work, None, Figure("etlctl", delays[third:], "ms"), peer, None)
        late = Figure("late in the run", delays[-third:], "ms")
        yield Row(work, None, late, Figure("early", delays[:third], "ms"), at_most(1.25))


def rows(bench: Bench) -> Iterator[Row]:
    with flink.cluster(bench) as cluster:
        yield from in_one_job(bench, cluster)
        yield from latencies(bench, cluster)
    yield in_30_jobs(bench)
