"""Starts and stops what is measured, and reads its memory."""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PATIENCE = 300
# PYTHONUNBUFFERED would make a plain Python script write each line by itself.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith("ETL_") and name != "PYTHONUNBUFFERED"
} | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": f"{ROOT}/bench:{ROOT}/modules/python"}

Argv = Sequence[str | Path]
Process = subprocess.Popen[bytes]


class BenchmarkError(Exception):
    """A side failed or gave the wrong output, so its figure means nothing."""


def output_of(argv: Argv, **options: Any) -> str:
    options = {"env": ENVIRONMENT, **options}
    result = subprocess.run(argv, capture_output=True, text=True, check=False, **options)
    if result.returncode != 0:
        command = " ".join(map(str, argv))
        said = (result.stderr or result.stdout)[-2000:]
        raise BenchmarkError(f"{command} exited with status {result.returncode}\n{said}")
    return str(result.stdout)


def kill(process: Process) -> None:
    """Returns when its descendants have ended too, so that none writes to what is deleted next."""
    handles: list[int] = []
    for pid in family(process.pid):
        with contextlib.suppress(ProcessLookupError):
            handles.append(os.pidfd_open(pid))
    os.killpg(process.pid, signal.SIGKILL)
    for handle in handles:
        select.select([handle], [], [], PATIENCE)
        os.close(handle)


@contextlib.contextmanager
def running(argv: Argv, **options: Any) -> Iterator[Process]:
    """Kills the process and its group at the end. What etlctl has started dies with it."""
    with subprocess.Popen(argv, env=ENVIRONMENT, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill(process)


@contextlib.contextmanager
def serving(argv: Argv, folder: Path, **options: Any) -> Iterator[Process]:
    """As `running`, in a folder and with a log there, whose end is shown if the benchmark fails."""
    path = folder / "log"
    with (
        path.open("wb") as log,
        running(
            argv, cwd=folder, stderr=log, **{"stdin": subprocess.DEVNULL, "stdout": log, **options}
        ) as process,
    ):
        try:
            yield process
        except BenchmarkError as error:
            said = path.read_text(errors="replace")[-2000:]
            raise BenchmarkError(f"{error}\nThe log of {argv[0]} ends:\n{said}") from None


def wait_until(condition: Callable[[], object], process: Process, step: float = 0.05) -> None:
    """Fails if the process, which is to bring the condition about, ends first."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if process.poll() is not None:
            raise BenchmarkError(f"it exited early, with status {process.returncode}")
        if time.monotonic() > deadline:
            raise BenchmarkError(f"it did not get there within {PATIENCE} s")
        time.sleep(step)


def family(pid: int) -> list[int]:
    """The process and all its descendants."""
    children: list[int] = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                children += map(int, (task / "children").read_text().split())
    return [pid, *(member for child in children for member in family(child))]


def pss_mb(*pids: int) -> float:
    """The proportional set size of these processes together, in millions of bytes."""
    kib = 0
    for pid in pids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
            kib += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return kib * 1024 / 1e6


def cpu_ticks(stat: str) -> int:
    """User and system time, from the text of a process's or a thread's stat file."""
    return sum(map(int, stat.rpartition(")")[2].split()[11:13]))
