"""etlctl and its peers on Kafka, each as a command that works from one topic to another."""

import functools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from broker import KAFKA, Space
from harness import PEERS, write_topology
from processes import Argv, output_of

QUIX = ("quixstreams==3.28.1", "confluent-kafka==2.12.2", "orjson==3.13.0")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "etlctl"
# The defaults, batches of 16 KB and socket buffers of 64 and 128 KB, would hold Kafka Streams back.
FOR_THROUGHPUT = {
    "producer.batch.size": 262144,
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


Contender = Callable[[Job], Argv]


def chain(stages: Sequence[Mapping[str, object]]) -> dict[str, dict[str, object]]:
    """Processors named step1 and so on, of which the first reads `input`."""
    names = ["input", *(f"step{number + 1}" for number in range(len(stages)))]
    return {names[i + 1]: {"from": names[i], **stage} for i, stage in enumerate(stages)}


def etlctl(*stages: Mapping[str, object]) -> Contender:
    """The source only names the topic and is not started; `consume` would add a hop."""

    def prepare(job: Job) -> Argv:
        processors = chain([*stages[:-1], {**stages[-1], "topic": job.sink}])
        topology = {
            "name": job.space.name,
            "kafka": {"brokers": job.space.brokers},
            "sources": {"input": {"run": ["true"], "topic": job.source, "key": "id"}},
            "processors": processors,
        }
        write_topology(job.folder, topology)
        return [job.space.bench.etlctl, "start", "--only", ",".join(processors)]

    return prepare


@functools.cache
def streams_class_path(build: Path) -> str:
    jars = output_of([KAFKA, "streams"]).splitlines()[-1] + "/*"
    classes = build / "bench/classes"
    output_of(
        ["javac", "-Xlint:all", "-Werror", "-cp", jars, "-d", classes, PEERS / "Streams.java"]
    )
    return f"{classes}:{jars}"


def streams(*steps: str, tuning: Mapping[str, object] | None = None) -> Contender:
    def prepare(job: Job) -> Argv:
        settings = {
            "bootstrap.servers": job.space.brokers,
            "application.id": job.space.name,
            "state.dir": job.folder / "state",
            **(tuning or {}),
        }
        outputs = [*(job.space.create(f"step{n}") for n in range(1, len(steps))), job.sink]
        return [
            *("java", "-cp", streams_class_path(job.space.bench.build)),
            # RocksDB unpacks its library there, and a killed JVM leaves it behind.
            f"-Djava.io.tmpdir={job.folder}",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            *(f"-Dstreams.{name}={value}" for name, value in settings.items()),
            *("Streams", job.source),
            *(word for pair in zip(steps, outputs, strict=True) for word in pair),
        ]

    return prepare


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


def quix(job: Job) -> Argv:
    space = job.space
    return [quix_python(), PEERS / "quix.py", space.brokers, space.name, job.source, job.sink]
