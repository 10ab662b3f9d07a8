"""Runs the benchmarks, each against a peer, and checks what both sides wrote.

A benchmark is a file in cases/ with a function `comparisons(bench)`; see cases/workers.py.
The exit status is 1 if an output is wrong or a target is missed.
"""

import argparse
import importlib
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

from harness import Bench, BenchmarkError, compare

HERE = Path(__file__).resolve().parent
CASES = sorted(path.stem for path in (HERE / "cases").glob("*.py"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", metavar="DIR")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="runs of each side")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}; there are {', '.join(CASES)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores,"
        f" Linux {platform.release()}, load {os.getloadavg()[0]:.2f}"
    )


def run_case(name: str, build: Path, repeats: int) -> bool:
    case = importlib.import_module(f"cases.{name}")
    # Not in /tmp, which may be memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build) as scratch:
        bench = Bench(build, Path(scratch))
        try:
            met = [compare(each, repeats, bench.scratch) for each in case.comparisons(bench)]
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            return False
    return all(met)


def main() -> int:
    arguments = parse_arguments()
    print(describe_machine())
    print(f"Wall time: the median of {arguments.repeats} runs, and their range")
    build = arguments.build.resolve()
    results = [run_case(name, build, arguments.repeats) for name in arguments.cases or CASES]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
