"""What `workers` gains for a module that spends its time waiting."""

import sys
from collections.abc import Iterator

from harness import PROGRAMS, Bench, Comparison

RECORDS = 800
SLEEP_MS = 20


def comparisons(bench: Bench) -> Iterator[Comparison]:
    lines = [f"record {number}" for number in range(RECORDS)]
    source = bench.write_lines("input", lines)
    # With -S, the time that Python takes to start does not depend on what is installed.
    module = [sys.executable, "-S", str(PROGRAMS / "sleep.py"), str(SLEEP_MS / 1000)]
    yield Comparison(
        title=f"A module that sleeps {SLEEP_MS} ms a record, {RECORDS:,} records",
        records=RECORDS,
        expected=bench.write_lines("expected", map(str.upper, lines)),
        subject=bench.through_stage("8 workers", source, {"run": module, "workers": 8}),
        peer=bench.through_stage("1 worker", source, {"run": module, "workers": 1}),
        target=7,
    )
