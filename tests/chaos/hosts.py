"""A host: a state directory, the supervisor that runs on it, and that one's descendants."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 120


class Failure(Exception):
    """The programs under test broke a promise."""


def wait_for(condition, problem, pause=time.sleep, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise Failure(f"{problem} after {patience} s")
        pause(0.03)
    return value


@dataclass(frozen=True)
class Process:
    pid: int
    role: str  # supervisor, adapter, module, or child for what a module has started
    stage: str
    mark: bytes

    def send(self, number):
        """Whether it hit. The descriptor keeps the signal from a later owner of the id."""
        with contextlib.suppress(OSError), open(os.pidfd_open(self.pid), "rb", 0) as handle:
            if self.mark in environment_of(self.pid):
                signal.pidfd_send_signal(handle.fileno(), number)
                return True
        return False


def environment_of(pid):
    """Empty once the process has died."""
    with open(f"/proc/{pid}/environ", "rb") as file:
        return file.read().split(b"\0")


class Host:
    def __init__(self, name, folder, etlctl, env):
        self.name = name
        self.folder = folder / "disk"
        self.etlctl = etlctl
        self.state_dir = self.folder / name
        self.log = folder / f"{name}.log"
        self.full_flag = folder / f"{name}.full"
        self.env = {
            **env,
            "ETL_STATE_DIR": str(self.state_dir),
            "FAULTS_ROOT": str(self.folder),
            "FAULTS_FULL_WHILE": str(self.full_flag),
        }
        self.supervisor = None
        self.only = []
        self.is_leaving = False
        self.is_busy = False  # a fault has the whole host in hand
        self.mark = f"CHAOS_HOST={self.state_dir}".encode()

    def start(self):
        only = ["--only", ",".join(self.only)] if self.only else []
        with open(self.log, "ab") as log:
            self.supervisor = subprocess.Popen(
                [self.etlctl, "start", *only],
                cwd=self.folder,
                env={**self.env, "CHAOS_HOST": str(self.state_dir)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def has_logged(self, pattern, offset=0):
        return re.search(pattern, self.log.read_bytes()[offset:].decode(errors="replace"))

    def is_up(self):
        return self.has_logged(" is running: ")

    def identify(self, pid):
        environment = environment_of(pid)
        if self.mark not in environment:
            return None
        if self.supervisor and pid == self.supervisor.pid:
            return Process(pid, "supervisor", "", self.mark)
        # The leak checker of a sanitized adapter looks like one, and killing it hangs the adapter.
        leads = os.getpgid(pid) == pid
        for entry in environment:
            if entry.startswith(b"ETL_STAGE="):
                role = "module" if leads else "child"
                return Process(pid, role, entry.partition(b"=")[2].decode(), self.mark)
        program, stage, *_ = Path(f"/proc/{pid}/cmdline").read_text().split("\0") + [""]
        role = "adapter" if leads and "etl-adapter" in program else "child"
        return Process(pid, role, stage, self.mark)

    def processes(self):
        found = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                found.append(self.identify(int(name)))
        return sorted(filter(None, found), key=lambda process: process.stage)

    def bury(self):
        """Follows the supervisor's end, however that came."""
        self.supervisor.wait()
        self.supervisor = None
        self.is_leaving = False
        try:
            wait_for(lambda: not self.processes(), "some are left", patience=30)
        except Failure as failure:
            raise Failure(f"stray processes: {failure}: {self.processes()}") from None

    def crash(self):
        self.supervisor.kill()
        self.bury()

    def leave(self):
        self.is_leaving = True
        self.supervisor.terminate()

    def watch(self):
        if not self.supervisor or (status := self.supervisor.poll()) is None:
            return
        if status != 0 or not self.is_leaving:
            raise Failure(f"exit: the supervisor of {self.name} ended with status {status}")
        self.bury()

    def ask(self, *arguments, accept=(0,)):
        """Gives the JSON value on each line that a command prints."""
        done = subprocess.run(
            [self.etlctl, *arguments, "--json"],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        if done.returncode not in accept or (done.returncode and not done.stdout):
            raise Failure(f"command: etlctl {' '.join(arguments)}: {done.stderr.strip()}")
        return [json.loads(line) for line in done.stdout.splitlines()]

    def clear_away(self):
        if self.supervisor:
            self.supervisor.kill()
            self.supervisor.wait()
        for process in self.processes():
            process.send(signal.SIGKILL)
