"""What `workers` gains for a module that spends its time waiting."""

import sys
from collections.abc import Iterator

from harness import PROGRAMS, Bench
from report import Row, at_least

RECORDS = 800
SLEEP_MS = 20


def rows(bench: Bench) -> Iterator[Row]:
    lines = [f"record {number}" for number in range(bench.scaled(RECORDS))]
    source = bench.write_lines("input", lines)
    # With -S, the time that Python takes to start does not depend on what is installed.
    module = [sys.executable, "-S", str(PROGRAMS / "sleep.py"), str(SLEEP_MS / 1000)]
    many, one = bench.whole_rates(
        len(lines),
        bench.write_lines("expected", map(str.upper, lines)),
        bench.through_stage("8 workers", source, {"run": module, "workers": 8}),
        bench.through_stage("1 worker", source, {"run": module, "workers": 1}),
    )
    yield Row(f"a module that sleeps {SLEEP_MS} ms a record", None, many, one, at_least(7))
