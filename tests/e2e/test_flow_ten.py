"""Ten flows give the rows of their parts however they are run. check_hybrid.py has more."""

import pytest
from harness import ETLCTL, Project
from ten_flows import FLOWS
from ten_runs import Shop, assigning

ORDERS = 200


@pytest.fixture(scope="module")
def shop(postgres_server, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"), "embedded")
    yield Shop(ETLCTL, postgres_server.create_database(), project.dir, ORDERS, env=project.env)
    project.close()


@pytest.mark.parametrize("flow", FLOWS, ids=lambda flow: flow.name)
def test_the_rows_are_those_of_the_parts(shop, flow):
    wanted = shop.part_by_part(flow)
    assert all(len(lines) > 1 for lines in wanted.values())
    assert shop.composed(flow) == wanted
    assert shop.composed(flow, "--optimize") == wanted
    assert shop.hybrid(flow, "--optimize", "--assign", "auto") == wanted


@pytest.mark.parametrize(
    ("name", "engines"),
    [("visitors", "sqlite kettle pig"), ("closing", "pig postgres kettle etlctl")],
)
def test_parts_run_on_other_engines(shop, name, engines):
    (flow,) = (flow for flow in FLOWS if flow.name == name)
    assert shop.hybrid(flow, *assigning(flow, engines.split())) == shop.part_by_part(flow)


def test_a_check_leaves_out_the_store_that_is_dropped(shop):
    flow = FLOWS[0]
    shop.reset(flow)
    done = shop.etl("check", flow, "--optimize", "--via", "xlm")
    reference, optimized, saved = done.stdout.splitlines()
    assert reference.endswith("in 2 outputs")
    assert optimized.startswith("optimized") and optimized.endswith(": same")
    assert saved.endswith(": same")
    assert "all_orders.csv" in done.stderr
