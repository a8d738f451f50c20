"""Which rules and terms reach egglog."""

import pytest

import retint
from retint.engine.egraph.graph import EGraph
from tests.engine.kernels import kernel


@pytest.fixture
def chosen(monkeypatch):
    """Compiles a body, and gives the names of the rules that ran."""
    graphs, saturate = [], EGraph.saturate
    monkeypatch.setattr(EGraph, "saturate", lambda graph: (graphs.append(graph), saturate(graph)))

    def names(body):
        retint.compile(kernel(body), "spirv")
        return {instance.rule.name for instance, _ in graphs[-1].selection.chosen}

    return names


@pytest.mark.parametrize(
    ("body", "is_tried"),
    [
        ("output[0] = a / b;", False),
        ("output[0] = a / 3;", True),
        ("output[0] = a / (b & 7);", True),
        ("if b > 0 { output[0] = a / b; }", True),
    ],
)
def test_a_condition_is_tried_only_when_something_is_known(chosen, body, is_tried):
    names = chosen(body)
    assert "guarded_quotient" in names
    assert ("plain_quotient" in names) == is_tried


def test_a_cast_undoes_that_of_a_polyfill():
    code = retint.compile(kernel("output[0] = u32(min(s, t) * max(s, t));"), "hlsl").code
    assert "uint(int(" not in code
