"""The ten flows, under every assignment of their parts to engines: `make check-hybrid`."""

import itertools
import re

import pytest
from ten_flows import FLOWS
from ten_runs import ENGINES, Failure, assigning
from test_flow_ten import shop  # noqa: F401

LACK = re.compile(r"status 1: .*cannot run on")


@pytest.mark.parametrize("first", ENGINES)
@pytest.mark.parametrize("flow", FLOWS, ids=lambda flow: flow.name)
def test_each_assignment_gives_the_rows_of_the_parts(shop, flow, first, capsys):  # noqa: F811
    """`first` is the engine of the first part."""
    wanted = shop.part_by_part(flow)
    legal, lacks, faults = 0, [], {}
    for others in itertools.product(ENGINES, repeat=len(flow.parts.split()) - 1):
        engines = (first, *others)
        try:
            got = shop.hybrid(flow, *assigning(flow, engines))
        except Failure as failure:
            if LACK.match(str(failure)) and not (shop.work / "hybrid").exists():
                lacks.append(str(failure).strip())
            else:
                faults[engines] = str(failure)
            continue
        legal += 1
        if got != wanted:
            faults[engines] = {name: set(got[name]) ^ set(wanted[name]) for name in wanted}
    with capsys.disabled():
        print(f"\n{flow.name}, from {first}: {legal} legal, {len(lacks)} refused", end="")
        print("".join(f"\n  {lack}" for lack in sorted(set(lacks))), end="")
    assert not faults
    assert legal > 0 or first != "etlctl"


@pytest.mark.parametrize("flow", FLOWS, ids=lambda flow: flow.name)
def test_the_engines_may_be_left_alone_or_chosen(shop, flow):  # noqa: F811
    wanted = shop.part_by_part(flow)
    for flags in ([], ["--optimize"], ["--assign", "auto"]):
        assert shop.hybrid(flow, *flags) == wanted, flags
