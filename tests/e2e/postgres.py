"""PostgreSQL for tests.

The fixture `database` is an empty database on a server that the tests of one process share.
`own_database` is one on a server of its own, which the test may stop or kill.
"""

import pytest
from cluster import PASSWORD, USER, Database, Server, program
from harness import QUICK

__all__ = ["PASSWORD", "USER", "Database", "load_into", "program"]


def load_into(project, database, records, options="", **parts):
    """in.txt, then the sink `store`, into the table t. `parts` may change the rest."""
    parts = {"url": database.url, "table": "t", "source": "", "stage": "", "head": "", **parts}
    project.write_lines("in.txt", records)
    project.env["DATABASE_URL"] = parts["url"]
    project.topology(
        parts["head"],
        QUICK,
        f"""
        sources:
          feed: {{file: in.txt, {parts["source"]}}}
        sinks:
          store: {{
            from: feed,
            postgres: {{url: "${{DATABASE_URL}}", table: {parts["table"]}, {options}}},
            {parts["stage"]}
            }}
        """,
    )


@pytest.fixture(scope="session")
def postgres_server():
    server = Server()
    yield server
    server.close()


@pytest.fixture
def database(postgres_server):
    return postgres_server.create_database()


@pytest.fixture
def own_database():
    server = Server()
    yield Database(server, "postgres")
    server.close()
