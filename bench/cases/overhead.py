"""What etlctl costs for each record, seen with a module that does no work."""

from collections.abc import Iterator

from harness import OUTPUT, RECORD_BYTES, Bench, Command, Comparison, Side, record

RECORDS = 500_000


def comparisons(bench: Bench) -> Iterator[Comparison]:
    source = bench.write_lines("input", map(record, range(RECORDS)))
    module = bench.build / "bench/programs/echo"
    driver = Command([bench.build / "bench/programs/lockstep", module], source, OUTPUT)
    yield Comparison(
        title=f"A trivial C module, {RECORDS:,} records of {RECORD_BYTES} bytes",
        records=RECORDS,
        expected=source,
        subject=bench.through_stage("etlctl, embedded, durable", source, {"run": [str(module)]}),
        peer=Side("lock-step, no storage", lambda _: driver),
        target=3,
    )
