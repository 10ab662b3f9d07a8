"""What measuring costs, seen where a record costs least."""

import dataclasses
import shutil
from collections.abc import Iterator

from harness import Bench, Comparison, record

RECORDS = 500_000


def comparisons(bench: Bench) -> Iterator[Comparison]:
    source = bench.write_lines("input", map(record, range(RECORDS)))
    stage = {"run": [str(bench.build / "bench/programs/echo")]}
    # etlctl starts the adapter that is beside it.
    unmetered = dataclasses.replace(bench, build=bench.scratch / "unmetered")
    unmetered.build.mkdir()
    shutil.copy(bench.build / "etlctl", unmetered.build)
    shutil.copy(bench.build / "bench/programs/unmetered", unmetered.build / "etl-adapter")
    yield Comparison(
        title=f"Measuring, with a trivial C module and {RECORDS:,} records",
        records=RECORDS,
        expected=source,
        subject=bench.through_stage("as it is", source, stage),
        peer=unmetered.through_stage("built without the meter", source, stage),
        target=0.98,
        fewest_repeats=61,
    )
