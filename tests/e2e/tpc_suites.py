"""TPC-H and TPC-DS in a real PostgreSQL. scripts/tpc has their text and rows from packages."""

import csv
import io
import subprocess
from pathlib import Path

from harness import ROOT


def cells_of(row):
    """With numbers to nine digits."""

    def cell(value):
        try:
            return f"{float(value) + 0:.9g}"
        except ValueError:
            return value

    return [cell(value) for value in row] or [""]


# Without these, PostgreSQL scans the table once for each outer row of a correlated subquery.
INDEXES = {"h": "CREATE INDEX ON lineitem (l_partkey); CREATE INDEX ON lineitem (l_orderkey);"}


def rows_of(text):
    """Sorted, and without the header or empty lines at the end, as the test's psql drops those."""
    return sorted(cells_of(row) for row in list(csv.reader(io.StringIO(text.rstrip("\n"))))[1:])


class Suite:
    def __init__(self, server, name, scale):
        command = [ROOT / "scripts/tpc", name, scale]
        self.folder = Path(subprocess.check_output(command, text=True).strip())
        self.database = server.create_database()
        loads = (f"\\copy {p.stem} FROM '{p}' CSV HEADER\n" for p in self.folder.glob("*.csv"))
        schema = (self.folder / "schema.sql").read_text()
        self.database.sql(f"{schema}{''.join(loads)}{INDEXES.get(name, '')} ANALYZE;")

    def query(self, number):
        return (self.folder / f"q{number:02}.sql").read_text()

    def check(self, project, query, *options):
        """Holds each translation to psql's answer. Gives whether that has more than NULL and 0."""
        answer = rows_of(self.database.sql(f"\\pset tuples_only off\n\\pset format csv\n{query}"))
        arguments = [project.write("query.sql", query), "--db", self.database.url]
        assert rows_of(project.etl("flow", "run", *arguments).stdout) == answer
        project.etl("flow", "check", *arguments, *options)
        return any(value not in ("", "0") for row in answer for value in row)
