"""The benchmarks' Kafka: one broker for the whole run, its topics, and the count at the sink."""

import atexit
import contextlib
import functools
import itertools
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from harness import Bench
from processes import ENVIRONMENT, ROOT, Argv, BenchmarkError, Process, output_of, running
from records import key_of

KAFKA = ROOT / "scripts/kafka"
DIGEST_BYTES = 8


@functools.cache
def start_broker(build: Path) -> str:
    folder = tempfile.mkdtemp(prefix="bench-kafka-", dir=build)
    environment = {**ENVIRONMENT, "ETL_KAFKA_DIR": folder}
    atexit.register(shutil.rmtree, folder)
    atexit.register(output_of, [KAFKA, "stop"], env=environment)
    return output_of([KAFKA, "start", "--fast"], env=environment).split()[-1]


def keyed(record: str) -> str:
    return f"{key_of(record)}\t{record}"


def feed(argv: Argv, records: Iterable[str], stdout: IO[bytes] | None = None) -> None:
    with running(argv, stdin=subprocess.PIPE, stdout=stdout) as process:
        assert process.stdin
        lines = map(keyed, records)
        with contextlib.suppress(BrokenPipeError), process.stdin:
            while some := list(itertools.islice(lines, 200)):
                process.stdin.write("\n".join([*some, ""]).encode())
        if process.wait() != 0:
            raise BenchmarkError(f"{argv[0]} {argv[1]} exited with status {process.returncode}")


@dataclass(frozen=True)
class Space:
    """The topics and groups whose names begin with `name`."""

    bench: Bench
    brokers: str
    name: str

    def tool(self, action: str, topic: str) -> Argv:
        return [self.bench.program("topic"), action, self.brokers, topic]

    def create(self, suffix: str, records: Iterable[str] | None = None) -> str:
        topic = f"{self.name}.{suffix}"
        output_of(self.tool("create", topic))
        if records is not None:
            feed(self.tool("load", topic), records)
        return topic


@contextlib.contextmanager
def new_space(bench: Bench) -> Iterator[Space]:
    brokers = bench.brokers or start_broker(bench.build)
    space = Space(bench, brokers, f"bench{uuid.uuid4().hex[:12]}")
    try:
        yield space
    finally:
        output_of(space.tool("delete", space.name))


@dataclass(frozen=True)
class Commit:
    """When a transaction reached the sink, and the count and digest of the output to its end."""

    time: float
    count: int
    digest: int


class Expected:
    """The digest of each beginning of the right output, since a side may be stopped early."""

    def __init__(self, bench: Bench, records: Iterable[str]) -> None:
        with tempfile.TemporaryFile(dir=bench.scratch) as file:
            feed([bench.program("topic"), "digest"], records, file)
            file.seek(0)
            self.digests = file.read()
        self.count = len(self.digests) // DIGEST_BYTES

    def check(self, commit: Commit) -> None:
        digest = self.digests[(commit.count - 1) * DIGEST_BYTES : commit.count * DIGEST_BYTES]
        if digest != commit.digest.to_bytes(DIGEST_BYTES, sys.byteorder):
            raise BenchmarkError(f"its first {commit.count:,} outputs are not the expected ones")


class Sink:
    def __init__(self, reader: Process, lines: IO[bytes], expected: Expected) -> None:
        self.reader, self.lines, self.expected = reader, lines, expected
        self.seen: list[Commit] = []
        self.rest = b""

    def commits(self) -> list[Commit]:
        """Those that have arrived so far, all checked."""
        if self.reader.poll() is not None:
            raise BenchmarkError("the reader of the output has failed")
        *lines, self.rest = (self.rest + self.lines.read()).split(b"\n")
        for time, count, digest in map(bytes.split, lines):
            self.seen.append(Commit(float(time), int(count), int(digest)))
            self.expected.check(self.seen[-1])
        return self.seen

    def has_all(self) -> bool:
        commits = self.commits()
        return bool(commits) and commits[-1].count == self.expected.count


@contextlib.contextmanager
def counting(space: Space, topic: str, expected: Expected) -> Iterator[Sink]:
    with (
        tempfile.NamedTemporaryFile(dir=space.bench.scratch) as file,
        open(file.name, "rb") as lines,
        running(space.tool("count", topic), stdout=file) as reader,
    ):
        yield Sink(reader, lines, expected)
