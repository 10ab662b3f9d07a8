"""Drives the real programs in a private folder.

ETL_TEST_BUILD names the build folder (build/ by default), and ETL_TEST_BROKERS a Kafka broker.
"""

import contextlib
import json
import os
import signal
import subprocess
import textwrap
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ETL_TEST_BUILD", ROOT / "build")).resolve()
ETLCTL = str(BUILD / "etlctl")
PATIENCE = 90

# Retries that take milliseconds, for tests that are not about how long they take.
QUICK = "defaults: {backoff: {min: 5ms, max: 100ms}}\n"


def wait_for(condition, what="the condition", patience=PATIENCE):
    """Gives the first true value of `condition()`."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.03)
    return value


def brokers():
    address = os.environ.get("ETL_TEST_BROKERS")
    assert address, "set ETL_TEST_BROKERS to the last line of `scripts/kafka start`"
    return address


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def kill(pid, number=signal.SIGKILL):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


class Project:
    """A folder with a topology, and all the processes that commands on it start."""

    def __init__(self, folder, engine):
        self.dir = Path(folder)
        self.engine = engine
        self.name = f"t{uuid.uuid4().hex[:12]}"
        self.supervisor = None
        # Some machines export PYTHONUNBUFFERED, which would hide a missing flush.
        self.env = {
            name: value
            for name, value in os.environ.items()
            if name != "PYTHONUNBUFFERED" and not name.startswith("ETL_")
        }
        self.env["ETL_TEST_MARK"] = self.name
        self.env["PATH"] = f"{BUILD}:/usr/bin:{self.env['PATH']}"
        self.env["PYTHONDONTWRITEBYTECODE"] = "1"
        for sanitizer in ("ASAN", "UBSAN"):
            self.env[f"{sanitizer}_OPTIONS"] = f"log_path={self.dir}/sanitizer"
        if engine == "kafka":
            self.env["ETL_BROKERS"] = brokers()

    def preload(self, name):
        """Builds tests/e2e/NAME.c, for every process that is started from now on."""
        library, source = self.dir / f"{name}.so", ROOT / f"tests/e2e/{name}.c"
        flags = ["-D_GNU_SOURCE", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, "-o", library, source, "-ldl"], check=True)
        self.env["LD_PRELOAD"] = str(library)
        self.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"

    def write(self, name, content):
        """Text is dedented, and a file that begins with #! is made executable."""
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
        if content.startswith(b"#!"):
            path.chmod(0o755)
        return path

    def write_lines(self, name, lines):
        """Lines that are not strings are written as JSON."""
        texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
        return self.write(name, "".join(f"{text}\n" for text in texts).encode())

    def topology(self, *parts):
        """Writes topology.yaml under a name that no other test has."""
        body = "".join(textwrap.dedent(part).lstrip("\n") for part in parts)
        self.write("topology.yaml", f"name: {self.name}\n{body}")

    def lines(self, name):
        path = self.dir / name
        return path.read_text().splitlines() if path.exists() else []

    def records(self, name):
        return [json.loads(line) for line in self.lines(name)]

    def etl(self, *args, expect=0, stdin=None, text=True):
        """`expect` is the exit status, or several, or None for any."""
        result = subprocess.run(
            [ETLCTL, *map(str, args)],
            cwd=self.dir,
            env=self.env,
            capture_output=True,
            text=text,
            timeout=3 * PATIENCE,
            check=False,
            **({"stdin": subprocess.DEVNULL} if stdin is None else {"input": stdin}),
        )
        allowed = expect if isinstance(expect, tuple) else (expect,)
        assert expect is None or result.returncode in allowed, (
            f"etlctl {args} exited {result.returncode}\n{result.stdout}\n{result.stderr[-6000:]}"
        )
        return result

    def run(self, *args, expect=0):
        """Gives what each stage did."""
        return json.loads(self.etl("run", "--json", *args, expect=expect).stdout)["stages"]

    def spawn(self, *args):
        """Starts a command and does not wait. Its stderr is added to what log() gives."""
        with open(self.dir / "stderr.txt", "ab") as log:
            return subprocess.Popen(
                [ETLCTL, *args],
                cwd=self.dir,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
            )

    def start(self, *args):
        """Returns once every stage is up."""
        before = self.log().count(" is running: ")
        self.supervisor = self.spawn("start", *args)
        wait_for(
            lambda: (
                self.log().count(" is running: ") > before or self.supervisor.poll() is not None
            ),
            "the topology to start",
        )
        assert self.supervisor.poll() is None, self.log()

    def stop(self):
        self.etl("stop")
        if self.supervisor:
            assert self.supervisor.wait(PATIENCE) == 0, self.log()
            self.supervisor = None

    def log(self):
        path = self.dir / "stderr.txt"
        return path.read_text() if path.exists() else ""

    def status(self):
        return json.loads(self.etl("status", "--json", expect=(0, 1, 3)).stdout)

    def stage(self, name):
        return self.status()["stages"][name]

    def wait_stage(self, name, **wanted):
        """Waits until the stage's status has these values; `in_` stands for `in`."""
        seen = {}

        def matches():
            seen.update(self.stage(name))
            return all(seen[field.rstrip("_")] == value for field, value in wanted.items())

        try:
            wait_for(matches, f"{name} to have {wanted}")
        except AssertionError as error:
            raise AssertionError(f"{error}; it has {seen}\n{self.log()[-4000:]}") from None
        return seen

    def wait_lines(self, name, count):
        wait_for(lambda: len(self.lines(name)) >= count, f"{count} lines in {name}")
        return self.lines(name)

    def wait_log(self, text):
        wait_for(lambda: text in self.log(), f"{text!r} in the log")

    def tail(self, stage):
        return self.etl("tail", stage, "--from-start").stdout.splitlines()

    def keys(self, stage):
        lines = self.etl("tail", stage, "--from-start", "--json").stdout.splitlines()
        return [json.loads(line)["key"] for line in lines]

    def dead(self, stage):
        lines = self.etl("dlq", "list", stage, "--json").stdout.splitlines()
        return [json.loads(line) for line in lines]

    def processes(self):
        """The ids of live processes that descend from this project's commands."""
        mark = f"ETL_TEST_MARK={self.name}".encode()
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (entry / "environ").read_bytes().split(b"\0"):
                    found.append(int(entry.name))
        return found

    def close(self):
        """Stops what runs. Fails if a process is left, or a sanitizer has reported."""
        try:
            if self.processes():
                self.etl("stop", expect=None)
            wait_for(lambda: not self.processes(), "all processes to end", patience=30)
        finally:
            for pid in self.processes():
                kill(pid)
            if self.supervisor:
                self.supervisor.wait()
        # A process that is killed while the leak check runs makes that check complain.
        reports = [path.read_text() for path in self.dir.glob("sanitizer.*")]
        faults = [report for report in reports if "ERROR: " in report or "runtime error" in report]
        assert not faults, faults[0]
