from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.programs.comparison import ORACLE, ROUTES, Route, disagreements, report
from tests.programs.statements import generate

seeds = st.integers(0, 2**32)
# `report` shrinks a program by its syntax, which finds far smaller ones than shrinking its seed would.
batches = st.lists(seeds, min_size=8, max_size=8, unique=True).map(lambda chosen: list(map(generate, chosen)))


@pytest.mark.parametrize("route", ROUTES, ids=str)
@settings(max_examples=2, phases=[Phase.generate])
@given(programs=batches, seed=seeds)
def test_programs_give_what_the_interpreter_does(route, programs, seed):
    for _, culprits in disagreements(programs, [route], seed):
        pytest.fail(report(route, culprits, seed))


class ConfusesMinAndMax(Route):
    def results(self, programs, seed):
        return ORACLE.results([replace(each, tree=str(each.tree).replace("max(", "min(")) for each in programs], seed)


def test_a_planted_fault_is_found_and_cut_down():
    route, culprits = next(disagreements([generate(seed) for seed in range(30)], [ConfusesMinAndMax("spirv")], 0))
    _, program = report(route, culprits, 0).split("\n", 1)
    assert "max(" in program
    assert len(program) < len(str(culprits[0].tree)) / 2
