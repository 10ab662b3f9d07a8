"""What measuring costs, seen where a record costs least."""

import dataclasses
import shutil
from collections.abc import Iterator

from harness import Bench
from records import SIZES, orders
from report import Row, at_least

RECORDS = 500_000
# The difference is smaller than the noise of one run.
MORE_REPEATS = 15


def rows(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(RECORDS)
    source = bench.write_lines("input", orders(range(count)))
    stage = {"run": [bench.program("echo")]}
    # etlctl starts the adapter that is beside it.
    unmetered = dataclasses.replace(bench, build=bench.scratch / "unmetered")
    unmetered.build.mkdir()
    shutil.copy(bench.etlctl, unmetered.build)
    shutil.copy(bench.program("unmetered"), unmetered.build / "etl-adapter")
    metered, bare = dataclasses.replace(bench, repeats=bench.repeats * MORE_REPEATS).whole_rates(
        count,
        source,
        bench.through_stage("etlctl", source, stage),
        unmetered.through_stage("built without the meter", source, stage),
    )
    yield Row("measuring, with the C module; embedded", SIZES[0], metered, bare, at_least(0.98))
