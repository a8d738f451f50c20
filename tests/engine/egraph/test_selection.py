"""Saturation reaches what the rules imply, though most terms and rules never enter egglog."""

from itertools import product

import pytest

import retint
from retint.engine.egraph import feedback, graph, sites
from tests.benchmarks.workloads import KERNELS
from tests.engine.analysis.flow_programs import generate
from tests.engine.kernels import interpret, kernel


def stored(expression, target="glsl"):
    """What `expression` becomes, where `a` to `n` are inputs and `x` and `y` are floats."""
    source = kernel(f"let x = f32(a); let y = f32(b); keep_all(a, b, c, n, x, y); output[0] = {expression};")
    source += "fn keep_all(a: u32, b: u32, c: u32, n: u32, x: f32, y: f32) { output[1] = a + b + c + n + u32(x + y); }"
    code = retint.compile(source, target).code
    return code.rpartition("[0] = ")[2].partition(";")[0]


@pytest.mark.parametrize(
    ("expression", "simplest"),
    [
        ("a + c * 0u", "a"),
        ("((a + 1u) * 1u) + 2u", "a + 3u"),
        ("vec2(a, b).x", "a"),
        ("a + (b - b * 1u)", "a"),
        ("a" + " + 1u" * 20, "a + 20u"),
        ("(a + 0xffffffffu) + 1u", "a"),
        ("(a + (b & 0u)) + 4u", "a + 4u"),
        ("(a * (1u + (b & 0u))) * 4u + 0u", "a * 4u"),
        ("a * ((b - b * 1u + b - b) * 0u + 1u)", "a"),
        ("a * (((c * 0u) ^ 3u) - 2u)", "a"),
        ("(vec3(vec2(a, b), c).zy.y + n) - n", "b"),
        ("u32(i32(a * 1u) + 0) >> (b & 0u)", "a"),
        ("a / 8u * (8u + c * 0u) + (a | 0u) % 8u", "a"),
        ("bitcast<u32>(x * f32(b * 0u + 1u))", "floatBitsToUint(x)"),
        ("bitcast<u32>(x + -(y * 1.0) * 1.0)", "floatBitsToUint(x - y)"),
    ],
)
def test_rules_compose(expression, simplest):
    assert stored(expression) == simplest


def widths(total):
    return [parts for count in range(2, 5) for parts in product((1, 2, 3), repeat=count) if sum(parts) == total]


@pytest.mark.parametrize("parts", [parts for total in (2, 3, 4) for parts in widths(total)], ids=str)
def test_a_lane_of_a_vector_is_what_was_put_there(parts):
    names = iter("abcn")
    written = [f"vec{width}({', '.join(next(names) for _ in range(width))})".replace("vec1", "") for width in parts]
    for lane in range(sum(parts)):
        assert stored(f"vec{sum(parts)}({', '.join(written)})[{lane}]") == "abcn"[lane]


def test_a_cast_undoes_that_of_a_polyfill():
    code = retint.compile(kernel("output[0] = u32(min(s, t) * max(s, t));"), "hlsl").code
    assert "uint(int(" not in code


def test_a_cast_undoes_one_from_outside_its_branch():
    code = retint.compile(kernel("if a < 9u { output[0] = u32(t * i32(c) + s); }"), "hlsl").code
    assert "uint(int(" not in code


def load_everything(monkeypatch):
    monkeypatch.setattr(sites, "_may_fit", lambda *_: True)
    monkeypatch.setattr(sites.Sites, "_heads", lambda *_: None)
    monkeypatch.setattr(sites, "_may_be_constant", lambda *_: True)
    monkeypatch.setattr(sites.Sites, "_leads_nowhere", lambda *_: False)
    monkeypatch.setattr(feedback, "may_have_sequel", lambda *_: True)


@pytest.mark.parametrize("target", ["hlsl", "glsl"])
@pytest.mark.uncompiled
def test_leaving_terms_out_changes_nothing(monkeypatch, target):
    sources = [*KERNELS.values(), *map(generate, range(12))]
    loaded, saturate = [], graph.EGraph.saturate
    monkeypatch.setattr(graph.EGraph, "saturate", lambda self: (loaded.append(len(self.loader.nodes)), saturate(self)))
    usual = [retint.compile(source, target).code for source in sources]
    few = sum(loaded)
    load_everything(monkeypatch)
    assert [retint.compile(source, target).code for source in sources] == usual
    assert sum(loaded) - few > few


@pytest.mark.uncompiled
def test_a_rule_without_its_operations_is_not_run(monkeypatch):
    chosen, saturate = set(), graph.EGraph.saturate
    monkeypatch.setattr(
        graph.EGraph, "saturate", lambda self: (chosen.update(self.loader.selection.chosen), saturate(self))
    )
    source = kernel("output[0] = a / b + 0u;")
    assert interpret(retint.compile(source, "wgsl").code, [7, 2]) == interpret(source, [7, 2])
    names = {instance.rule.name for instance, _ in chosen}
    assert "plus_zero" in names
    assert not names & {"split_and_joined", "times_one"}
