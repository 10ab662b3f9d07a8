"""Helpers for the tests of `etlctl flow`. Each takes a Project, such as the fixture `local`.

`files` is the name of a file in the project, or a list of them. `flags` are further arguments.
"""

import csv
import io

EXTENSIONS = {"xlm": "xlm", "postgres": "sql", "sqlite": "sql", "pig": "pig", "kettle": "ktr"}


def flow(project, action, files, *flags, expect=0):
    """Gives the finished process."""
    names = files if isinstance(files, (list, tuple)) else [files]
    return project.etl("flow", action, *names, *flags, expect=expect)


def parse(text):
    """Each printed result as a list of rows, the header first. NULL and empty text are both ''.

    An empty line ends a result, so one whose only column has a NULL needs `run_text`.
    """
    tables = [[]]
    for row in csv.reader(io.StringIO(text)):
        if row:
            tables[-1].append(tuple(row))
        else:
            tables.append([])
    return [table for table in tables if table]


def run_text(project, files, *flags):
    return flow(project, "run", files, *flags).stdout


def results(project, files, *flags):
    """Runs a flow, and gives the rows of each result without its header."""
    return [table[1:] for table in parse(run_text(project, files, *flags))]


def rows(project, files, *flags):
    """The rows of a flow's one result, as tuples of text."""
    (only,) = results(project, files, *flags)
    return only


def query(project, sql, *flags):
    """The rows of the one result of a script."""
    project.write("query.sql", sql)
    return rows(project, "query.sql", *flags)


def convert(project, files, language, *flags):
    """Writes the translation into the project, and gives the name of its file."""
    name = f"as_{language}.{EXTENSIONS[language]}"
    flow(project, "convert", files, "--to", language, "-o", name, *flags)
    return name


def check(project, files, *flags, via=None):
    """Asserts that the translations agree; those in `via` may not refuse. Gives the report."""
    return flow(project, "check", files, *flags, *(("--via", via) if via else ())).stdout


def refusal(project, action, files, *flags):
    """What an action that must fail says."""
    return flow(project, action, files, *flags, expect=1).stderr


def stored(project, folder):
    """The lines of all files in a folder that Pig's STORE has written."""
    parts = sorted((project.dir / folder).glob("part-*"))
    return [line for part in parts for line in part.read_text().splitlines()]
