"""TPC-H through every language, on 12,000 line items. check_tpc.py has more, and TPC-DS."""

import pytest
from tpc_suites import Suite

pytestmark = pytest.mark.xdist_group("tpc")

# Other values for the benchmark's parameters, where its own select nothing from so few rows.
PARAMETERS = {
    7: ("FRANCE", "PERU"),
    11: ("GERMANY", "PERU"),
    17: ("MED BOX", "LG BOX"),
    19: ("Brand#34", "Brand#43"),
    20: ("CANADA", "IRAQ"),
    21: ("SAUDI ARABIA", "PERU"),
}


@pytest.fixture(scope="module")
def tpch(postgres_server):
    return Suite(postgres_server, "h", "0.002")


@pytest.mark.parametrize("number", range(1, 23))
def test_tpch(local, tpch, number):
    query = tpch.query(number).replace(*PARAMETERS.get(number, ("", "")))
    assert tpch.check(local, query), "the answer is empty"
