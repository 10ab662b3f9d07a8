"""The time of a whole `etlctl flow convert`, for each query of TPC-H and TPC-DS."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import PEERS, Bench
from processes import ENVIRONMENT, ROOT, Argv, BenchmarkError
from report import Figure, Row, at_most, digits

SUITES = {"TPC-H": ("h", "0.002"), "TPC-DS": ("ds", "0.01")}
# A name, the extension that is read, and the language and extension that are written.
WAYS = [
    ("SQL to PostgreSQL", "sql", "postgres", "postgres"),
    ("SQL to SQLite", "sql", "sqlite", "sqlite"),
    ("SQL to Pig", "sql", "pig", "pig"),
    ("SQL to Kettle", "sql", "kettle", "ktr"),
    ("Pig to SQL", "pig", "postgres", "from_pig"),
    ("Kettle to SQL", "ktr", "postgres", "from_kettle"),
]
PAPER, AIM = 500, 10


def output_of(argv: Argv) -> str:
    return subprocess.check_output(argv, text=True).strip()


def milliseconds(argv: Argv) -> float | None:
    """None if the query is refused."""
    began = time.perf_counter()
    status = subprocess.call(argv, env=ENVIRONMENT, stderr=subprocess.DEVNULL)
    if status < 0:
        raise BenchmarkError(f"signal {-status} ended {' '.join(map(str, argv))}")
    return (time.perf_counter() - began) * 1000 if status == 0 else None


def translate(bench: Bench, query: Path) -> dict[str, float]:
    """The median time of each way that the query can go."""
    made = {"sql": query}
    times = {}
    for way, source, language, extension in WAYS:
        if source not in made:
            continue
        output = bench.scratch / f"{query.stem}.{extension}"
        argv: Argv = [bench.etlctl, "flow", "convert", made[source], "--to", language, "-o", output]
        if source != "pig":
            argv = [*argv, "--schema", query.with_name("schema.sql")]
        runs = [each for _ in range(bench.repeats) if (each := milliseconds(argv)) is not None]
        if runs:
            made[extension], times[way] = output, statistics.median(runs)
    return times


def print_each(times: dict[str, dict[str, float]]) -> None:
    print(f"{'ms':4}{''.join(f'{way:>19}' for way, *_ in WAYS)}")
    for name, own in times.items():
        cells = (digits(own[way]) if way in own else "refused" for way, *_ in WAYS)
        print(f"{name:4}{''.join(f'{cell:>19}' for cell in cells)}")


def rows(bench: Bench) -> Iterator[Row]:
    python = output_of([ROOT / "scripts/tpc"])
    for title, suite in SUITES.items():
        queries = sorted(Path(output_of([ROOT / "scripts/tpc", *suite])).glob("q*.sql"))
        queries = queries[: bench.scaled(len(queries))]
        times = {query.stem: translate(bench, query) for query in queries}
        print_each(times)
        for way, *_ in WAYS:
            each = [own[way] for own in times.values() if way in own]
            if not each:
                raise BenchmarkError(f"no query of {title} went from {way}")
            work = f"{title}, {way}; {len(each)} queries"
            yield Row(work, None, Figure("etlctl", each, "ms"), None, at_most(AIM))
        slowest = max(each for own in times.values() for each in own.values())
        figure = Figure("etlctl", [slowest], "ms")
        yield Row(f"{title}, the slowest translation", None, figure, None, at_most(PAPER))

        ours = Figure("etlctl", [own["SQL to SQLite"] for own in times.values() if own], "ms")
        peer: Argv = [python, PEERS / "transpile.py"]
        warm = [float(line) for line in output_of([*peer, *queries]).split()]
        cold = []
        for query in queries[:: max(len(queries) // 8, 1)]:
            began = time.perf_counter()
            output_of([*peer, query])
            cold.append((time.perf_counter() - began) * 1000)
        for name, values in (("sqlglot, a process", cold), ("sqlglot, once loaded", warm)):
            yield Row(f"{title}, SQL to SQLite", None, ours, Figure(name, values, "ms"), None)
