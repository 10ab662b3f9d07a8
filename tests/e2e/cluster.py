"""A real PostgreSQL in a private folder, on loopback. The benchmarks use it too."""

import contextlib
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

PATIENCE = 90
USER = "etl"
PASSWORD = "open-sesame"

# No test cuts the power, and a killed server loses nothing that the kernel has.
FRUGAL = {"fsync": "off", "shared_buffers": "32MB", "autovacuum": "off", "jit": "off"}


def program(name):
    """Debian keeps the server's programs off the PATH."""
    folders = Path("/usr/lib/postgresql").glob("*/bin")
    newest_first = sorted(folders, key=lambda folder: -float(folder.parent.name))
    found = shutil.which(name, path=os.pathsep.join([*map(str, newest_first), os.environ["PATH"]]))
    assert found, f"{name} is missing; scripts/test installs PostgreSQL"
    return found


def free_port():
    """One below those that the kernel gives to clients, so that it stays free over a restart."""
    while True:
        port = 20000 + uuid.uuid4().int % 10000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


class Server:
    def __init__(self, settings=FRUGAL, parent=None):
        self.dir = Path(tempfile.mkdtemp(prefix="etl-postgres.", dir=parent))
        self.port = free_port()
        self.process = None
        self.settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "timezone": "UTC",
            **settings,
        }
        self.how = {"cwd": self.dir, "stdin": subprocess.DEVNULL}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.dir, nobody.pw_uid, nobody.pw_gid)
            self.how.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        (self.dir / "password").write_text(PASSWORD)
        (self.dir / "password").chmod(0o644)
        options = f"-D data -U {USER} --pwfile=password -A md5 -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [program("initdb"), *options.split()], stdout=subprocess.DEVNULL, check=True, **self.how
        )
        self.start()

    def start(self):
        """Returns once it takes connections."""
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        probe = [program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port)]

        def is_ready():
            # It refuses to start while processes of a killed one are still on their way out.
            if not self.process or self.process.poll() is not None:
                with open(self.dir / "log", "ab") as log:
                    command = [program("postgres"), "-D", "data", *options]
                    self.process = subprocess.Popen(command, stdout=log, stderr=log, **self.how)
            return subprocess.run(probe, check=False).returncode == 0

        deadline = time.monotonic() + PATIENCE
        while not is_ready():
            assert time.monotonic() < deadline, f"PostgreSQL did not start\n{self.log()[-2000:]}"
            time.sleep(0.03)

    def stop(self, how=signal.SIGINT):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(PATIENCE)
            self.process = None

    def kill(self):
        """Ends all its processes at once, so that the next start has to recover from the log."""
        self.stop(signal.SIGQUIT)

    def log(self):
        return (self.dir / "log").read_text(errors="replace")

    def close(self):
        self.kill()
        shutil.rmtree(self.dir)

    def create_database(self, options=""):
        name = f"d{uuid.uuid4().hex[:12]}"
        Database(self, "postgres").sql(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        return Database(self, name)


class Database:
    def __init__(self, server, name):
        self.server = server
        self.name = name
        self.url = self.url_for(USER, PASSWORD)

    def url_for(self, user, password):
        return f"postgresql://{user}:{password}@127.0.0.1:{self.server.port}/{self.name}"

    def psql(self):
        """The command that runs the statements on its stdin."""
        return [program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", self.url]

    def sql(self, statements):
        """Gives what they print, with | between columns."""
        result = subprocess.run(
            self.psql(),
            input=statements,
            env={**os.environ, "PGCLIENTENCODING": "UTF8"},
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.removesuffix("\n")

    def rows(self, query):
        """Gives a dict for each row."""
        return json.loads(self.sql(f"SELECT coalesce(json_agg(q), '[]') FROM ({query}) q"))

    def count(self, table):
        return int(self.sql(f"SELECT count(*) FROM {table}"))

    @contextlib.contextmanager
    def holding(self, statement):
        """Keeps a transaction open that has run the statement."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(self.psql(), text=True, **pipes) as session:
            print(f"BEGIN; {statement}; SELECT 'held';", file=session.stdin, flush=True)
            assert session.stdout.readline() == "held\n"
            yield
