"""Runs the benchmarks, each against a peer, and checks what both sides wrote.

A benchmark is a file in cases/ with a function `rows(bench)`; see cases/workers.py.
The exit status is 1 if a case fails or a target is missed.
"""

import argparse
import importlib
import os
import platform
import re
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from harness import Bench
from processes import BenchmarkError
from records import SIZES
from report import Row, describe, markdown

HERE = Path(__file__).resolve().parent
CASES = sorted(path.stem for path in (HERE / "cases").glob("*.py"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", metavar="DIR")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs of each side")
    parser.add_argument(
        "--scale", type=float, default=1, metavar="X", help="shrinks the work, to try a case out"
    )
    parser.add_argument("--size", type=int, choices=SIZES, help="only records of this many bytes")
    parser.add_argument("--brokers", metavar="HOST:PORT", help="use these, and start no broker")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}; there are {', '.join(CASES)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not 0 < arguments.scale < 100:
        parser.error("--scale must be above 0 and below 100")
    return arguments


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores,"
        f" {os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') / 2**30:.0f} GiB,"
        f" Linux {platform.release()}, load {os.getloadavg()[0]:.2f}"
    )


def run_case(name: str, arguments: argparse.Namespace) -> Iterator[Row]:
    build = arguments.build.resolve()
    sizes = [arguments.size] if arguments.size else SIZES
    # Not in /tmp, which may be memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build) as scratch:
        bench = Bench(
            build, Path(scratch), arguments.repeats, arguments.scale, sizes, arguments.brokers
        )
        yield from importlib.import_module(f"cases.{name}").rows(bench)


def main() -> int:
    arguments = parse_arguments()
    # So that servers are stopped and scratch files deleted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    machine = describe_machine()
    rows: list[Row] = []
    failed: list[str] = []
    for name in arguments.cases or CASES:
        print(f"== {name}", flush=True)
        began = time.monotonic()
        try:
            for row in run_case(name, arguments):
                print(describe(row), flush=True)
                rows.append(row)
        except Exception as error:
            why = error if isinstance(error, BenchmarkError) else traceback.format_exc()
            print(f"{name}: {why}", file=sys.stderr)
            failed.append(name)
        print(f"{name} took {time.monotonic() - began:.0f} s\n", flush=True)
    print(f"{markdown(rows)}\n\n{machine}.")
    print(f"Medians and ranges of {arguments.repeats} runs. A ratio is etlctl's over the peer's.")
    if arguments.scale != 1:
        print(f"The work was scaled by {arguments.scale:g}, so these are not the usual figures.")
    if failed:
        print(f"FAILED, so rows are missing: {', '.join(failed)}")
    return 1 if failed or any(row.missed for row in rows) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
