import pytest
from harness import Project
from postgres import database, own_database, postgres_server  # noqa: F401


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.twin)])
def project(request, tmp_path):
    """A project on each engine in turn."""
    made = Project(tmp_path, request.param)
    yield made
    made.close()


@pytest.fixture
def local(tmp_path):
    """A project on the embedded engine, for what no engine has a part in."""
    made = Project(tmp_path, "embedded")
    yield made
    made.close()


@pytest.fixture
def kafka(tmp_path):
    made = Project(tmp_path, "kafka")
    yield made
    made.close()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("early") is None)
