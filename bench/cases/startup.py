"""From starting a new one-stage topology to its first record at the sink. The broker is running."""

import os
import time
from collections.abc import Iterator
from functools import partial

from broker import Expected, new_space
from contenders import Contender, etlctl, streams
from harness import OUTPUT, Bench
from processes import serving, wait_until
from records import SIZES, orders
from report import Figure, Row, at_most
from trial import trial

RECORD = next(orders([0]))


def on_kafka(bench: Bench, contender: Contender, source: str) -> float:
    with trial(bench, contender, source, Expected(bench, [RECORD])) as run:
        wait_until(run.sink.has_all, run.process)
    return (run.sink.seen[0].time - run.began) * 1000


def embedded(bench: Bench) -> float:
    source = bench.write_lines("input", [RECORD])
    with bench.folder() as folder:
        bench.through_stage("etlctl", source, {"run": [bench.program("echo")]}).prepare(folder)
        output = folder / OUTPUT

        def has_arrived() -> bool:
            return output.exists() and output.read_text() == f"{RECORD}\n"

        os.sync()
        began = time.monotonic()
        with serving([bench.etlctl, "start"], folder) as process:
            wait_until(has_arrived, process, step=0.001)
            return (time.monotonic() - began) * 1000


def rows(bench: Bench) -> Iterator[Row]:
    with new_space(bench) as space:
        source = space.create("input", [RECORD])
        local, kafka, peer = bench.take_turns(
            partial(embedded, bench),
            partial(on_kafka, bench, etlctl({"run": [bench.program("echo")]}), source),
            partial(on_kafka, bench, streams("echo"), source),
        )
    for engine, ours, target in (("embedded", local, at_most(0.1)), ("Kafka", kafka, None)):
        figures = Figure("etlctl", ours, "ms"), Figure("Kafka Streams", peer, "ms")
        yield Row(f"start to first record; {engine}", SIZES[0], *figures, target)
