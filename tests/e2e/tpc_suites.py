"""TPC-H and TPC-DS in a real PostgreSQL. scripts/tpc has their text and rows from packages."""

import csv
import io
import subprocess
from pathlib import Path

import pytest
from harness import ROOT


def table_of(text):
    return list(csv.reader(io.StringIO(text)))[1:]


def comparable(rows):
    def cell(text):
        try:
            return f"{float(text):.9g}"
        except ValueError:
            return text

    return sorted([cell(text) for text in row] for row in rows)


class Suite:
    def __init__(self, server, name, scale):
        command = [ROOT / "scripts/tpc", name, scale]
        self.folder = Path(subprocess.check_output(command, text=True).strip())
        self.database = server.create_database()
        loads = [f"\\copy {path.stem} FROM '{path}' CSV HEADER\n" for path in self.folder.glob("*.csv")]
        self.database.sql((self.folder / "schema.sql").read_text() + "".join(loads) + "ANALYZE;")

    def query(self, number):
        return self.folder / f"q{number:02}.sql"

    def answer(self, number):
        """PostgreSQL's own, with no part of etlctl in it."""
        return table_of(self.database.sql(f"\\pset tuples_only off\n\\pset format csv\n\\i '{self.query(number)}'"))

    def check(self, project, number):
        """Compares every translation with PostgreSQL's answer. Gives whether that has any value."""
        arguments = [self.query(number), "--db", self.database.url]
        answer = self.answer(number)
        ours = table_of(project.etl("flow", "run", *arguments).stdout)
        assert comparable(ours) == comparable(answer)
        project.etl("flow", "check", *arguments)
        return any(text not in ("", "0") for row in answer for text in row)


def suite_fixture(name, scale):
    @pytest.fixture(scope="module")
    def suite(postgres_server):
        return Suite(postgres_server, name, scale)

    return suite
