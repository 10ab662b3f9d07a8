"""A local PostgreSQL with stock settings."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from typing import Protocol

from processes import ROOT


class Database(Protocol):
    """As tests/e2e/cluster.py has it."""

    url: str

    def sql(self, text: str) -> str: ...

    def psql(self) -> list[str]: ...


@contextlib.contextmanager
def new_database() -> Iterator[Database]:
    sys.path.append(str(ROOT / "tests/e2e"))
    # Not in /tmp, which may be memory; nor in the build, which the server's user may not reach.
    server = importlib.import_module("cluster").Server(settings={}, parent="/var/tmp")
    try:
        yield server.create_database()
    finally:
        server.close()
