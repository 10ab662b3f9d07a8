"""Ad-hoc queries under more load, on both engines. It takes minutes: `make check-churn`."""

from test_queries import churn


def test_a_hundred_queries_leave_a_standing_one_exact(project):
    churn(project, queries=100, bids=100)
