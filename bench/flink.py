"""Apache Flink in local mode. `python3 flink.py` fetches it and prints the folder of its jars."""

import contextlib
import os
import select
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from contenders import CACHE, wait_until_idle
from harness import PEERS, Bench
from processes import PATIENCE, BenchmarkError, Process, output_of, serving
from trial import usage_of

VERSION = "2.3.0"
CORES = len(os.sched_getaffinity(0))
SETTINGS = {
    "parallelism.default": CORES,
    "pipeline.object-reuse": "true",
    "state.backend.type": "hashmap",
    "execution.checkpointing.mode": "EXACTLY_ONCE",
    "execution.checkpointing.interval": "10s",
    "restart-strategy.type": "none",
    "table.local-time-zone": "UTC",
    # Without this, each query's filter is pushed into a join of its own.
    "table.optimizer.reuse-optimize-block-with-digest-enabled": "true",
    "rest.bind-address": "127.0.0.1",
    "rest.bind-port": 0,
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
}

# The words of each line of a job; see peers/flink/Flink.java.
Script = Sequence[Sequence[str]]


def jars() -> Path:
    folder = CACHE / f"flink-{VERSION}"
    if not folder.exists():
        if not shutil.which("mvn"):
            raise BenchmarkError("Flink is fetched with Maven; install the package maven")
        print(f"Fetching Flink {VERSION} from Maven Central into {folder}", file=sys.stderr)
        draft = folder.with_name(f"{folder.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={draft}"]
        output_of(["mvn", "-B", "-f", PEERS / "flink/pom.xml", f"-Dflink.version={VERSION}", *goal])
        draft.rename(folder)
    return folder


@dataclass(frozen=True)
class Outcome:
    seconds: float  # from the jobs' submission, so without the JVM's start and the planning
    joins: int
    compiling: float  # the JIT's share of the CPU time


@dataclass(frozen=True)
class Cluster:
    process: Process
    log: Path  # its stderr

    def submit(self, folder: Path, jobs: Sequence[Script]) -> None:
        scripts = [folder / f"job{number}.sql" for number in range(len(jobs))]
        for script, lines in zip(scripts, jobs, strict=True):
            texts = ("\t".join(" ".join(word.split()) for word in line) for line in lines)
            script.write_text("\n".join(texts))
        assert self.process.stdin
        self.process.stdin.write("\t".join(map(str, scripts)).encode() + b"\n")

    def answer(self) -> list[bytes]:
        assert self.process.stdout
        has_answered = select.select([self.process.stdout], [], [], PATIENCE)[0]
        if not has_answered or not (line := self.process.stdout.readline()):
            raise BenchmarkError("Flink did not finish its jobs")
        return line.split()

    def run(self, folder: Path, jobs: Sequence[Script]) -> Outcome:
        before = usage_of(self.process.pid)
        self.submit(folder, jobs)
        seconds, joins = self.answer()
        after = usage_of(self.process.pid)
        wait_until_idle(self.process)
        compiling = (after.compiling - before.compiling) / (after.whole - before.whole)
        return Outcome(float(seconds), int(joins), compiling)


@contextlib.contextmanager
def cluster(bench: Bench, jobs: int = 1) -> Iterator[Cluster]:
    """Has room for so many jobs at once."""
    class_path, classes = f"{jars()}/*", bench.build / "bench/classes"
    output_of(["javac", "-cp", class_path, "-d", classes, PEERS / "flink/Flink.java"])
    with bench.folder() as folder:
        settings = {
            **SETTINGS,
            "execution.checkpointing.dir": (folder / "checkpoints").as_uri(),
            "taskmanager.numberOfTaskSlots": jobs * CORES,
            "taskmanager.memory.managed.size": f"{2 * CORES}g",
            "taskmanager.memory.network.min": "256m",
            "taskmanager.memory.network.max": "256m",
        }
        argv = [
            *("java", "-cp", f"{classes}:{class_path}", f"-Djava.io.tmpdir={folder}"),
            # It is faster at this than the default collector.
            *("-XX:+UseParallelGC", "-Xms4g"),
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
            "Flink",
            *(f"{name}={value}" for name, value in settings.items()),
        ]
        pipe = subprocess.PIPE
        with serving(argv, folder, stdin=pipe, stdout=pipe, bufsize=0) as process:
            yield Cluster(process, folder / "log")


if __name__ == "__main__":
    print(jars())
