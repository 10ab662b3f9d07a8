"""The time from the record that closes a window to the last of that window's results.

Records go over TCP at a fixed pace. A time counts from when the record was due, so a side that
holds up the sender gains nothing.
"""

import collections
import contextlib
import json
import re
import select
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from auctions import (
    COLUMNS,
    LATENESS_MS,
    WINDOW_EVENTS,
    WINDOW_MS,
    Input,
    Queries,
    flink_job,
    flink_socket,
    sql_stage,
)
from flink import Cluster
from harness import OUTPUT, Bench, write_topology
from processes import PATIENCE, BenchmarkError, Process, serving, wait_until

PACE = WINDOW_EVENTS  # a second
TICK = 0.005
# Flink's defaults would add 200 and 100 ms.
FOR_LATENCY = [
    ["set", "pipeline.auto-watermark-interval", "5ms"],
    ["set", "execution.buffer-timeout.interval", "5ms"],
]

Result = tuple[int, tuple[str, ...]]  # a window's start, and the other columns


@dataclass(frozen=True)
class Schedule:
    ticks: Mapping[int, Mapping[str, bytes]]  # what each input gets then
    closings: Mapping[int, float]  # for each window that closes, the seconds until then


def schedule(source: Input) -> Schedule:
    ticks: dict[int, dict[str, bytearray]] = collections.defaultdict(dict)
    passed: dict[int, dict[str, int]] = collections.defaultdict(dict)
    for table, path in source.files.items():
        for line in path.read_bytes().splitlines(keepends=True):
            record = json.loads(line)
            tick = record["n"] // round(PACE * TICK)
            ticks[tick].setdefault(table, bytearray()).extend(line)
            closed = ((record["ts"] - LATENESS_MS) // WINDOW_MS - 1) * WINDOW_MS
            passed[closed].setdefault(table, tick)
    return Schedule(
        {
            tick: {table: bytes(data) for table, data in parts.items()}
            for tick, parts in sorted(ticks.items())
        },
        {start: max(by.values()) * TICK for start, by in passed.items() if len(by) == len(COLUMNS)},
    )


class Watch:
    """Notes when each part of a growing file is first seen."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = path.stat().st_size if path.exists() else 0
        self.parts: list[tuple[float, bytes]] = []
        self.lines = 0

    def look(self) -> None:
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self.size)
            if data := file.read():
                self.parts.append((time.monotonic(), data))
                self.size += len(data)
                self.lines += data.count(b"\n")

    def until(self, condition: Callable[[], bool], side: Process) -> None:
        def is_over() -> bool:
            self.look()
            return condition()

        wait_until(is_over, side, step=0.001)
        self.look()

    def timed_lines(self) -> Iterator[tuple[float, str]]:
        rest = b""
        for when, data in self.parts:
            *lines, rest = (rest + data).split(b"\n")
            yield from ((when, line.decode()) for line in lines)


def feed(plan: Schedule, lines: Mapping[str, socket.socket], watch: Watch, side: Process) -> float:
    """Gives the time at which it began."""
    began = time.monotonic()

    def send() -> None:
        for tick, parts in plan.ticks.items():
            time.sleep(max(began + tick * TICK - time.monotonic(), 0))
            for table, data in parts.items():
                lines[table].sendall(data)

    for line in lines.values():
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        line.settimeout(PATIENCE)
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        watch.until(sending.done, side)
        sending.result()
    return began


@dataclass(frozen=True)
class Closings:
    results: collections.Counter[Result]
    delays: list[float]  # in ms, for each window in turn


def closings(plan: Schedule, began: float, timed: list[tuple[float, list[str]]]) -> Closings:
    results: collections.Counter[Result] = collections.Counter()
    delays = {}
    for when, (text, *others) in timed:
        start = round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)
        if start in plan.closings:
            results[start, tuple(others)] += 1
            delays[start] = (when - began - plan.closings[start]) * 1000
    if min(delays.values(), default=0) <= 0:
        raise BenchmarkError("no window gave results, or one did before it had closed")
    return Closings(results, [delays[start] for start in sorted(delays)])


def of_flink(bench: Bench, cluster: Cluster, plan: Schedule, queries: Queries) -> Closings:
    """It prints results as they come; its file sink would hold them until a checkpoint."""
    watch = Watch(cluster.log)
    with bench.folder() as folder, ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as stack:
        servers = {
            table: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for table in COLUMNS
        }
        tables = [flink_socket(table, each.getsockname()[1]) for table, each in servers.items()]
        cluster.submit(folder, [flink_job([*FOR_LATENCY, *tables], queries, "")])
        lines = {}
        for table, server in servers.items():
            wait_until(partial(is_readable, server), cluster.process)
            lines[table] = stack.enter_context(server.accept()[0])
        began = feed(plan, lines, watch, cluster.process)
        stack.close()
        answer = pool.submit(cluster.answer)
        watch.until(answer.done, cluster.process)
        answer.result()
    printed = ((when, re.search(r"> \+I\[(.*)\]$", line)) for when, line in watch.timed_lines())
    return closings(plan, began, [(when, row[1].split(", ")) for when, row in printed if row])


def is_readable(server: socket.socket) -> bool:
    return bool(select.select([server], [], [], 0)[0])


def of_etlctl(bench: Bench, plan: Schedule, queries: Queries, expected: Closings) -> Closings:
    """Results count once they are in the file of a sink."""
    topology = {
        "sources": {table: {"listen": 0} for table in COLUMNS},
        "processors": {"work": sql_stage(queries)},
        "sinks": {"output": {"from": [f"work.{name}" for name in queries], "file": OUTPUT}},
    }
    with bench.folder() as folder, contextlib.ExitStack() as stack:

        def ports() -> dict[str, str]:
            log = (folder / "log").read_text()
            found = re.findall(rf"({'|'.join(COLUMNS)})\b.*listening on port (\d+)", log)
            return dict(found) if " is running: " in log else {}

        write_topology(folder, topology)
        supervisor = stack.enter_context(serving([bench.etlctl, "start"], folder))
        wait_until(lambda: len(ports()) == len(COLUMNS), supervisor)
        lines = {
            table: stack.enter_context(socket.create_connection(("127.0.0.1", int(port))))
            for table, port in ports().items()
        }
        watch = Watch(folder / OUTPUT)
        began = feed(plan, lines, watch, supervisor)
        count = expected.results.total()
        watch.until(lambda: watch.lines >= count, supervisor)
    timed = [(when, [*map(str, json.loads(line).values())]) for when, line in watch.timed_lines()]
    found = closings(plan, began, timed)
    if found.results != expected.results:
        raise BenchmarkError("etlctl and Flink gave different results for the paced input")
    return found
