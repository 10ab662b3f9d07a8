"""etlctl and its peers on Kafka, each working from one topic to another."""

import contextlib
import functools
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from broker import KAFKA, Space
from harness import PEERS, Bench, write_topology
from processes import PATIENCE, Argv, BenchmarkError, Process, cpu_ticks, output_of, serving

QUIX = ("quixstreams==3.28.1", "confluent-kafka==2.12.2", "orjson==3.13.0")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "etlctl"
# Its defaults, with batches of 16 KB, would leave Kafka Streams at half its rate or less.
FOR_THROUGHPUT = {
    "producer.batch.size": 1_000_000,
    "consumer.max.partition.fetch.bytes": 8 << 20,
    "send.buffer.bytes": -1,
    "receive.buffer.bytes": -1,
}


@dataclass(frozen=True)
class Job:
    """One run's topics and folder. `source` and `sink` exist."""

    space: Space
    folder: Path
    source: str
    sink: str


Run = AbstractContextManager[Process]
# Calling one prepares a run, and entering that starts it.
Contender = Callable[[Job], Run]


def chain(stages: Sequence[Mapping[str, object]]) -> dict[str, dict[str, object]]:
    """Processors named step1 and so on, of which the first reads `input`."""
    names = ["input", *(f"step{number + 1}" for number in range(len(stages)))]
    return {names[i + 1]: {"from": names[i], **stage} for i, stage in enumerate(stages)}


def etlctl(*stages: Mapping[str, object]) -> Contender:
    """The source only names the topic and is not started; `consume` would add a hop."""

    def prepare(job: Job) -> Run:
        processors = chain([*stages[:-1], {**stages[-1], "topic": job.sink}])
        topology = {
            "name": job.space.name,
            "kafka": {"brokers": job.space.brokers},
            "sources": {"input": {"run": ["true"], "topic": job.source, "key": "id"}},
            "processors": processors,
        }
        write_topology(job.folder, topology)
        return serving(
            [job.space.bench.etlctl, "start", "--only", ",".join(processors)], job.folder
        )

    return prepare


@functools.cache
def streams_class_path(build: Path) -> str:
    jars = output_of([KAFKA, "streams"]).splitlines()[-1] + "/*"
    classes = build / "bench/classes"
    output_of(
        ["javac", "-Xlint:all", "-Werror", "-cp", jars, "-d", classes, PEERS / "Streams.java"]
    )
    return f"{classes}:{jars}"


def jvm(build: Path, folder: Path) -> Run:
    argv = [
        *("java", "-cp", streams_class_path(build)),
        # RocksDB unpacks its library there, and a killed JVM leaves it behind.
        f"-Djava.io.tmpdir={folder}",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "Streams",
    ]
    return serving(argv, folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def application(job: Job, steps: Sequence[str], tuning: Mapping[str, object]) -> bytes:
    """The line that starts it; see peers/Streams.java."""
    settings = {
        "bootstrap.servers": job.space.brokers,
        "application.id": job.space.name,
        "state.dir": job.folder / "state",
        **tuning,
    }
    words = [*(f"{name}={value}" for name, value in settings.items()), "", job.source]
    for number, step in enumerate(steps, 1):
        words += step, job.space.create(f"step{number}") if number < len(steps) else job.sink
    return ("\t".join(words) + "\n").encode()


def streams(*steps: str) -> Contender:
    """Kafka Streams with its defaults, in a new JVM."""

    @contextlib.contextmanager
    def run(new_jvm: Run, line: bytes) -> Iterator[Process]:
        with new_jvm as process:
            assert process.stdin
            process.stdin.write(line)
            yield process

    return lambda job: run(jvm(job.space.bench.build, job.folder), application(job, steps, {}))


@contextlib.contextmanager
def lasting_streams(bench: Bench, step: str) -> Iterator[Contender]:
    """Kafka Streams set up for throughput. Each run is a new application in the same JVM."""
    with bench.folder() as folder, jvm(bench.build, folder) as process:

        @contextlib.contextmanager
        def run(line: bytes) -> Iterator[Process]:
            assert process.stdin and process.stdout
            process.stdin.write(line)
            yield process
            process.stdin.write(b"\n")
            has_answered = select.select([process.stdout], [], [], PATIENCE)[0]
            if not has_answered or not process.stdout.readline():
                raise BenchmarkError("Kafka Streams did not close")
            wait_until_idle(process)

        yield lambda job: run(application(job, [step], FOR_THROUGHPUT))


def wait_until_idle(process: Process) -> None:
    """What the JIT has yet to compile must not be charged to the side whose turn is next."""
    before = -1
    while (now := cpu_ticks(Path(f"/proc/{process.pid}/stat").read_text())) != before:
        before = now
        time.sleep(0.2)


@functools.cache
def quix_python() -> Path:
    """The interpreter that runs etlctl's module, in an environment with Quix Streams."""
    folder = CACHE / f"{QUIX[0].replace('==', '-')}-python-{sys.version.split()[0]}"
    python = folder / "bin/python"
    if not (folder / "installed").exists():
        print(f"Installing Quix Streams from PyPI into {folder}", file=sys.stderr)
        output_of([sys.executable, "-m", "venv", "--clear", folder])
        output_of([python, "-m", "pip", "install", "--quiet", *QUIX])
        (folder / "installed").touch()
    return python


def quix(job: Job) -> Run:
    space = job.space
    argv: Argv = [quix_python(), PEERS / "quix.py", space.brokers, space.name, job.source, job.sink]
    return serving(argv, job.folder)
