"""TPC-H and TPC-DS through every language, against PostgreSQL. `make check-tpc` runs this."""

import pytest
from tpc_suites import Suite

# These queries of TPC-DS find nothing at this scale, so that their agreement proves little.
EMPTY = {3, 4, 8, 10, 11, 13, 16, 19, 23, 24, 25, 30, 31, 32, 37, 38, 39, 41, 44, 49, 54, 58, 64}
EMPTY |= {65, 73, 74, 82, 83, 85, 88, 90, 91, 92, 93, 94, 95, 96}
# SQLite takes minutes over this one's join of eleven tables.
NOT_ON_SQLITE = {72}


@pytest.fixture(scope="module")
def tpch(postgres_server):
    return Suite(postgres_server, "h", "0.02")


@pytest.fixture(scope="module")
def tpcds(postgres_server):
    return Suite(postgres_server, "ds", "0.01")


@pytest.mark.parametrize("number", range(1, 23))
def test_tpch(local, tpch, number):
    assert tpch.check(local, tpch.query(number)), "the answer is empty"


@pytest.mark.parametrize("number", range(1, 100), ids=lambda n: f"{n}{'-empty' * (n in EMPTY)}")
def test_tpcds(local, tpcds, number):
    options = ["--via", "xlm,postgres,pig,kettle"] if number in NOT_ON_SQLITE else []
    assert tpcds.check(local, tpcds.query(number), *options) == (number not in EMPTY)
