"""Many flows as topologies, and one under kills at random moments: `make check-hybrid`."""

import random
import shutil
import time

import flows
import pytest
from harness import ETLCTL, ROOT
from ten_flows import FLOWS
from ten_runs import Shop
from test_flow_topology import TOPOLOGY, Hybrid, convert, run


def test_it_resumes_exactly_after_random_kills(local):
    hybrid = Hybrid(local, 3000)
    began = time.monotonic()
    hybrid.check()
    span = time.monotonic() - began
    for round_number in range(30):
        hybrid.grow(300)
        supervisor = local.spawn(("run", "start")[round_number % 2], TOPOLOGY)
        time.sleep(random.uniform(0, span * 0.8))
        hybrid.kill_all(supervisor)
        if round_number % 6 == 5:
            hybrid.check()


@pytest.mark.parametrize("script", sorted(p.name for p in (ROOT / "tests/e2e/pig").glob("*.pig")))
def test_a_sample_of_pig(local, script):
    shutil.copytree(ROOT / "tests/e2e/pig", local.dir, dirs_exist_ok=True)
    given = {*local.dir.rglob("*")}

    def take_stored():
        parts = {*local.dir.rglob("part-*")} - given
        found = {part: sorted(part.read_bytes().split(b"\n")) for part in parts}
        for part in parts:
            shutil.rmtree(part.parent)
        return found

    flows.run_text(local, script)
    expected = take_stored()
    convert(local, script)
    run(local)
    assert expected and take_stored() == expected


@pytest.mark.parametrize("flow", FLOWS, ids=lambda flow: flow.name)
def test_one_of_the_ten(local, database, flow):
    shop = Shop(ETLCTL, database, local.dir, 200, env=local.env)
    wanted = shop.composed(flow)
    for flags in ((), ("--optimize",)):
        shop.reset(flow)
        shop.etl("convert", flow, *flags, "--to", "topology", "-o", "made")
        for _ in range(2):
            shop.call(ETLCTL, "run", TOPOLOGY)
            assert shop.results(flow) == wanted
