"""The ten flows of tests/e2e/ten_flows.py through their run.sh, as written and optimized."""

import importlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from database import new_database
from harness import Bench
from processes import ENVIRONMENT, BenchmarkError
from report import Figure, Row, at_least

ORDERS = 40_000
LEAST_REPEATS = 31  # some flows gain less than one run differs from the next
UNCHANGED = "the optimizer changes nothing"
WITHOUT_JAVA = ENVIRONMENT | {"ETLCTL_ENGINES": "etlctl"}


def milliseconds(shop: Any, flow: Any, wanted: object, *flags: str) -> float:
    shop.reset(flow)
    shop.split(flow, *flags)
    os.sync()
    began = time.perf_counter()
    shop.run_script()
    elapsed = time.perf_counter() - began
    if shop.results(flow) != wanted:
        raise BenchmarkError(f"{' '.join([flow.name, *flags])} does not give the rows of its parts")
    return elapsed * 1000


def compare(bench: Bench, shop: Any, flow: Any) -> Row:
    """The row is of runs each minute, so that a ratio above 1 is a gain."""
    wanted = shop.part_by_part(flow)
    work = f"{flow.name} ({flow.parts.replace(' ', ', ')})"
    shop.reset(flow)
    sides: dict[str, list[str]] = {"as written": []}
    if shop.split(flow) != shop.split(flow, "--optimize"):
        sides["optimized"] = ["--optimize"]
    runs = (partial(milliseconds, shop, flow, wanted, *flags) for flags in sides.values())
    written, *optimized = (
        Figure(name, [60_000 / each for each in times], "runs/min")
        for name, times in zip(sides, bench.take_turns(*runs), strict=True)
    )
    if not optimized:
        return Row(f"{work}; {UNCHANGED}", None, written, None, None)
    return Row(work, None, optimized[0], written, at_least(1), is_paired=True)


def rows(bench: Bench) -> Iterator[Row]:
    bench = replace(bench, repeats=max(bench.repeats, LEAST_REPEATS))
    gains = []
    with new_database() as database:
        # new_database() has put the folder of the tests on the path.
        shop = importlib.import_module("ten_runs").Shop(
            bench.etlctl, database, bench.scratch, bench.scaled(ORDERS), env=WITHOUT_JAVA
        )
        for flow in importlib.import_module("ten_flows").FLOWS:
            row = compare(bench, shop, flow)
            gains.append(row.score if row.peer else 1)
            yield row
    best = Figure("etlctl", [max(gains)], "times as fast")
    yield Row("The flow that gains most", None, best, None, at_least(2))
