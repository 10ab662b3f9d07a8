"""What ten times the records, keys or stages costs, on the embedded engine.

Memory is the PSS of all of a topology's processes. The larger jobs of keys run only once.
"""

import filecmp
import json
import os
import random
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from harness import OUTPUT, Bench, write_topology
from processes import ENVIRONMENT, BenchmarkError, family, output_of, pss_mb, serving, wait_until
from records import SIZES, orders
from report import Figure, Row, at_most

GROWTH = 10
RECORDS = 500_000
KEYS = 1_000_000
STAGES = 20
STAGE_RECORDS = 100
OPEN_FILES = 1024
SAMPLE_SECONDS = 0.1

# By the name of what was measured, and its unit.
Costs = dict[tuple[str, str], float]


def compare(
    work: str, size: int | None, counts: Sequence[int], runs: Sequence[list[Costs]]
) -> Iterator[Row]:
    for name, unit in runs[0][0]:
        small, large = (
            Figure(f"{count:,}", [costs[name, unit] for costs in each], unit)
            for count, each in zip(counts, runs, strict=True)
        )
        yield Row(f"ten times the {work}: {name}", size, large, small, at_most(GROWTH))


def check_output(folder: Path, expected: Path) -> None:
    filecmp.clear_cache()
    if not filecmp.cmp(folder / OUTPUT, expected, shallow=False):
        raise BenchmarkError("etlctl did not write the expected output")


def run_whole(bench: Bench, folder: Path, expected: Path) -> tuple[float, float]:
    """The seconds of `etlctl run`, and the most memory that a sample found."""
    os.sync()
    began = sampled = time.perf_counter()
    peak = 0.0
    with serving([bench.etlctl, "run"], folder) as process:
        while process.poll() is None:
            if time.perf_counter() >= sampled:
                peak = max(peak, pss_mb(*family(process.pid)))
                sampled = time.perf_counter() + SAMPLE_SECONDS
            time.sleep(0.005)
        seconds = time.perf_counter() - began
        if process.returncode != 0:
            raise BenchmarkError(f"etlctl exited with status {process.returncode}")
    check_output(folder, expected)
    return seconds, peak


def pass_records(bench: Bench, source: Path) -> Costs:
    with bench.folder() as folder:
        bench.through_stage("etlctl", source, {"run": [bench.program("echo")]}).prepare(folder)
        seconds, peak = run_whole(bench, folder, source)
    return {("time", "s"): seconds, ("memory", "MB"): peak}


def of_records(bench: Bench) -> Iterator[Row]:
    counts = bench.scaled(RECORDS), bench.scaled(RECORDS) * GROWTH
    sources = [bench.write_lines(f"{count} records", orders(range(count))) for count in counts]
    runs = bench.take_turns(*(partial(pass_records, bench, source) for source in sources))
    for source in sources:
        source.unlink()
    yield from compare("records", SIZES[0], counts, runs)


def count_dropped(bench: Bench, folder: Path) -> int:
    """The exit status of `status` only says that the topology is stopped."""
    argv = [str(bench.etlctl), "status", "--json"]
    result = subprocess.run(argv, cwd=folder, env=ENVIRONMENT, capture_output=True, check=False)
    return int(json.loads(result.stdout)["stages"]["fresh"]["dropped"])


def filter_twice(
    bench: Bench, count: int, key_of: Callable[[int], int], repeats: int
) -> list[Costs]:
    source = bench.write_lines("keys", (f'{{"id":"{key_of(n):032x}"}}' for n in range(count)))
    topology = {
        "sources": {"input": {"run": ["cat", str(source)], "format": "lines", "key": "id"}},
        "processors": {"fresh": {"from": "input", "key_filter": "new"}},
        "sinks": {"output": {"from": "fresh", "file": OUTPUT}},
    }
    runs: list[Costs] = []
    for _ in range(repeats):
        with bench.folder() as folder:
            write_topology(folder, topology)
            load, poll = (run_whole(bench, folder, source) for _ in range(2))
            dropped = count_dropped(bench, folder)
        if dropped != count:
            raise BenchmarkError("the second poll did not reach the filter")
        times = {("first load", "s"): load[0], ("second poll", "s"): poll[0]}
        runs.append({**times, ("memory", "MB"): max(load[1], poll[1])})
    return runs


def of_keys(bench: Bench, order: str, key_of: Callable[[int], int]) -> Iterator[Row]:
    count = bench.scaled(KEYS)
    small = filter_twice(bench, count, key_of, bench.repeats)
    large = filter_twice(bench, count * GROWTH, key_of, 1)
    yield from compare(f"keys, {order}", None, (count, count * GROWTH), (small, large))


def write_chain(folder: Path, source: Path, count: int, ttl: str) -> None:
    filters = {
        f"s{n}": {"from": f"s{n - 1}", "key_filter": {"ttl": ttl}} for n in range(1, count - 1)
    }
    ends = {
        "sources": {"s0": {"file": str(source), "format": "lines", "key": "id"}},
        "sinks": {"output": {"from": f"s{count - 2}", "file": OUTPUT}},
    }
    write_topology(folder, {"processors": filters, **ends})


def live_through(bench: Bench, source: Path, count: int) -> Costs:
    """`start` lasts until the records are at the sink, and `apply` changes every filter."""
    etlctl = ["sh", "-c", f'ulimit -n {OPEN_FILES} && exec "$0" "$@"', str(bench.etlctl)]
    costs: Costs = {}

    def time_command(name: str, folder: Path) -> None:
        began = time.perf_counter()
        output_of([*etlctl, name], cwd=folder)
        costs[name, "ms"] = (time.perf_counter() - began) * 1000

    with bench.folder() as folder:
        write_chain(folder, source, count, "forever")
        time_command("validate", folder)
        time_command("run", folder)
        check_output(folder, source)
    with bench.folder() as folder:
        write_chain(folder, source, count, "forever")
        output, size = folder / OUTPUT, source.stat().st_size
        began = time.perf_counter()
        with serving([*etlctl, "start"], folder) as process:
            wait_until(lambda: output.exists() and output.stat().st_size >= size, process, 0.002)
            costs["start", "ms"] = (time.perf_counter() - began) * 1000
            costs["memory", "MB"] = pss_mb(*family(process.pid))
            time_command("status", folder)
            write_chain(folder, source, count, "7d")
            time_command("apply", folder)
            time_command("stop", folder)
        check_output(folder, source)
    return costs


def of_stages(bench: Bench) -> Iterator[Row]:
    counts = bench.scaled(STAGES), bench.scaled(STAGES) * GROWTH
    source = bench.write_lines("few records", orders(range(STAGE_RECORDS)))
    runs = bench.take_turns(*(partial(live_through, bench, source, count) for count in counts))
    yield from compare("stages", None, counts, runs)


def rows(bench: Bench) -> Iterator[Row]:
    chance = random.Random(0)
    yield from of_records(bench)
    yield from of_keys(bench, "in random order", lambda _: chance.getrandbits(128))
    yield from of_keys(bench, "ascending", lambda number: number)
    yield from of_stages(bench)
