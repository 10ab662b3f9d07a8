"""The peak PSS of five stages that work off a backlog: every process of a side, but no broker.

etlctl has a file source, a key filter, two C modules and a file sink. Kafka Streams has five steps
in one JVM with a topic after each, of which the second is the key filter.
"""

import filecmp
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from broker import Expected, new_space
from contenders import chain, streams
from harness import OUTPUT, Bench, write_topology
from processes import BenchmarkError, Process, family, pss_mb, serving, wait_until
from records import orders
from report import Figure, Row, at_most
from trial import trial

RECORDS = {200: 300_000, 2048: 75_000}


def peak_until(is_done: Callable[[], bool], process: Process) -> float:
    samples: list[float] = []

    def sample() -> bool:
        samples.append(pss_mb(*family(process.pid)))
        return is_done()

    wait_until(sample, process, step=0.1)
    return max(samples)


def of_etlctl(bench: Bench, source: Path, settings: dict[str, object]) -> float:
    module = {"run": [bench.program("echo")]}
    topology = {
        "sources": {"input": {"file": str(source), "format": "lines", "key": "id"}},
        "processors": chain([{"key_filter": "new"}, module, module]),
        "sinks": {"output": {"from": "step3", "file": OUTPUT}},
    }
    with bench.folder() as folder:
        write_topology(folder, {**topology, **settings})
        output = folder / OUTPUT

        def is_done() -> bool:
            return output.exists() and output.stat().st_size >= source.stat().st_size

        with serving([bench.etlctl, "start"], folder) as process:
            peak = peak_until(is_done, process)
        if not filecmp.cmp(output, source, shallow=False):
            raise BenchmarkError("etlctl did not write the expected output")
    return peak


def of_etlctl_on_kafka(bench: Bench, source: Path) -> float:
    with new_space(bench) as space:
        return of_etlctl(bench, source, {"name": space.name, "kafka": {"brokers": space.brokers}})


def of_streams(bench: Bench, source: str, expected: Expected) -> float:
    contender = streams("echo", "key_filter", "echo", "echo", "echo")
    with trial(bench, contender, source, expected) as run:
        return peak_until(run.sink.has_all, run.process)


def rows(bench: Bench) -> Iterator[Row]:
    for size in bench.sizes:
        records = partial(orders, range(bench.scaled(RECORDS[size])), size)
        file = bench.write_lines("input", records())
        with new_space(bench) as space:
            topic = space.create("input", records())
            kafka, local, peer = bench.take_turns(
                partial(of_etlctl_on_kafka, bench, file),
                partial(of_etlctl, bench, file, {}),
                partial(of_streams, bench, topic, Expected(bench, records())),
            )
        for engine, ours, share in (("Kafka", kafka, 1 / 3), ("embedded", local, 0.1)):
            figures = Figure("etlctl", ours, "MB"), Figure("Kafka Streams", peer, "MB")
            yield Row(f"peak PSS of five busy stages; {engine}", size, *figures, at_most(share))
