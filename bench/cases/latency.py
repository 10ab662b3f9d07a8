"""One record through three idle stages, from a line written here to that line read here.

On Kafka a producer writes the first topic and a read_committed consumer reads the last. Embedded, a
`listen` source stands for the producer and `etlctl tail -f` for the consumer.
"""

import contextlib
import math
import os
import random
import re
import select
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from broker import keyed, new_space
from contenders import Contender, Job, chain, etlctl, streams
from harness import Bench, write_topology
from processes import PATIENCE, Argv, BenchmarkError, running, serving, wait_until
from records import orders
from report import Figure, Row, at_most

STAGES = 3
WARM_RECORDS = 50_000
WARM_PINGS = 3
PINGS = 35  # of each size, in each run
# Seconds of quiet before a record. They span a whole commit interval of Kafka Streams, so that
# records do not fall into step with it.
QUIET = 0.02, 0.12


@dataclass(frozen=True)
class Ends:
    send: Callable[[list[str]], object]
    output: int

    def round_trip(self, records: list[str]) -> float:
        began = time.perf_counter()
        self.send(records)
        self.expect(records)
        return time.perf_counter() - began

    def expect(self, records: list[str]) -> None:
        rest = memoryview("".join(f"{record}\n" for record in records).encode())
        while rest:
            if not select.select([self.output], [], [], PATIENCE)[0]:
                raise BenchmarkError(f"a record did not arrive within {PATIENCE} s")
            data = os.read(self.output, 1 << 16)
            if not data or data != rest[: len(data)]:
                raise BenchmarkError("what arrived is not what was sent")
            rest = rest[len(data) :]


@contextlib.contextmanager
def reading(argv: Argv, **options: object) -> Iterator[int]:
    with running(argv, stdout=subprocess.PIPE, **options) as reader:
        assert reader.stdout
        yield reader.stdout.fileno()


@contextlib.contextmanager
def on_kafka(bench: Bench, contender: Contender) -> Iterator[Ends]:
    with new_space(bench) as space, bench.folder() as folder:
        job = Job(space, folder, space.create("input"), space.create("output"))
        consume = ["kcat", "-Cqu", "-b", space.brokers, "-t", job.sink, "-o", "beginning"]
        with (
            contender(job),
            running(space.tool("send", job.source), stdin=subprocess.PIPE) as producer,
            reading([*consume, "-X", "isolation.level=read_committed"]) as output,
        ):

            def send(records: list[str]) -> None:
                assert producer.stdin
                producer.stdin.write("".join(f"{keyed(each)}\n" for each in records).encode())
                producer.stdin.flush()

            yield Ends(send, output)


@contextlib.contextmanager
def embedded(bench: Bench, stages: list[dict[str, list[str]]]) -> Iterator[Ends]:
    with bench.folder() as folder:
        write_topology(folder, {"sources": {"input": {"listen": 0}}, "processors": chain(stages)})

        def ports() -> list[str]:
            return re.findall(r"listening on port (\d+)", (folder / "log").read_text())

        with serving([bench.etlctl, "start"], folder) as supervisor:
            wait_until(ports, supervisor)
            tail: Argv = [bench.etlctl, "tail", f"step{STAGES}", "--from-start", "-f"]
            with (
                socket.create_connection(("127.0.0.1", int(ports()[0]))) as line,
                reading(tail, cwd=folder) as output,
            ):
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                yield Ends(lambda each: line.sendall("\n".join([*each, ""]).encode()), output)


def ping(bench: Bench, side: Callable[[], AbstractContextManager[Ends]]) -> dict[int, list[float]]:
    """Milliseconds, for each size."""
    with side() as ends:

        def when_idle(record: str) -> float:
            time.sleep(random.uniform(*QUIET))
            return ends.round_trip([record]) * 1000

        ends.round_trip(list(orders(range(bench.scaled(WARM_RECORDS)))))
        for record in orders(range(WARM_PINGS)):
            when_idle(record)
        numbers = range(bench.scaled(PINGS))
        return {size: list(map(when_idle, orders(numbers, size))) for size in bench.sizes}


def percentile(name: str, runs: list[dict[int, list[float]]], size: int, share: float) -> Figure:
    """Of the records of all runs together, by nearest rank."""
    times = sorted(each for run in runs for each in run[size])
    return Figure(name, [times[math.ceil(share * len(times)) - 1]], "ms")


def rows(bench: Bench) -> Iterator[Row]:
    stages = [{"run": [bench.program("echo")]}] * STAGES
    kafka, local, peer = bench.take_turns(
        partial(ping, bench, partial(on_kafka, bench, etlctl(*stages))),
        partial(ping, bench, partial(embedded, bench, stages)),
        partial(ping, bench, partial(on_kafka, bench, streams(*["echo"] * STAGES))),
    )
    for engine, ours, sooner in (("Kafka", kafka, 3), ("embedded", local, 30)):
        for name, share in (("median", 0.5), ("99th percentile", 0.99)):
            for size in bench.sizes:
                yield Row(
                    f"one record through three idle stages, {name}; {engine}",
                    size,
                    percentile("etlctl", ours, size, share),
                    percentile("Kafka Streams", peer, size, share),
                    at_most(1 / sooner),
                )
