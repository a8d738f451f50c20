"""Each way of sparing egglog work is taken where it is safe, and not where a rule would then be missed."""

import pytest

import retint
from retint.engine.egraph import graph
from tests.engine.egraph.test_saturation import rewritten
from tests.engine.kernels import kernel, operations

PRODUCT = """
native product(x: u32, y: u32) { x * y }
polyfill no_star(x: u32, y: u32) { x * y => product(x, y) }
"""
VECTORS = """
var<private> pair: vec2u;
fn fill() { pair = vec2(input[0], input[1]); }
fn pick(v: vec3u) -> u32 { return v[input[3] & 1u] ^ v.z; }
"""


def ban(parameters, left, when=""):
    """A polyfill that gives the native operation `mark`."""
    plain = parameters.replace("const ", "")
    names = ", ".join(one.partition(":")[0] for one in plain.split(", "))
    return f"native mark({plain}) {{ {left} }} polyfill marked({parameters}) {{ {left} => mark({names}) {when} }}"


def left_of(expression, rules=""):
    """The operations that remain. `p` is a vector whose lanes are unknown."""
    return operations(rewritten(rules, f"fill(); let p = pair; output[0] = {expression};", declarations=VECTORS))


def loads(monkeypatch, body):
    """The operations that egglog is given, each time that it is given anything."""
    given, load = [], graph.EGraph._load

    def noting(self, egglog):
        given.append({label.signature.op.name for _, label, _ in self.loader.nodes})
        load(self, egglog)

    monkeypatch.setattr(graph.EGraph, "_load", noting)
    return given, retint.compile(kernel(body, VECTORS), "glsl").code


@pytest.mark.uncompiled
def test_a_folded_constant_that_no_rule_wants_needs_no_second_run(monkeypatch):
    given, code = loads(monkeypatch, "output[0] = (a + 1u) + 2u;")
    assert "+ 3u;" in code
    assert len(given) == 1


@pytest.mark.parametrize(
    ("rules", "expression"),
    [
        (ban("x: u32", "x + 3u"), "(a + 1u) + 2u"),
        (ban("x: u32", "3u + x"), "(a + 1u) + 2u"),
        (ban("x: u32, y: u32", "~(x + 3u) ^ y"), "~((a + 1u) + 2u) ^ b"),
        (ban("x: u32, const k: u32", "x ^ k"), "a ^ bitcast<u32>(f32(b * 0u) + 2.0)"),
    ],
    ids=["operand", "other order", "three deep", "const parameter"],
)
def test_a_ban_sees_a_folded_constant(rules, expression):
    assert left_of(expression, rules)["mark"] == 1


def test_values_that_differ_only_until_a_constant_is_folded_are_equal():
    assert left_of("((a + 1u) + 2u) ^ ((a + 2u) + 1u)", ban("x: u32", "x ^ x"))["mark"] == 1


@pytest.mark.uncompiled
def test_a_term_is_not_loaded_for_an_operand_that_only_becomes_native(monkeypatch):
    given, code = loads(monkeypatch, "output[0] = (a >> b) - c;")
    assert "& 31u" in code
    assert "shr" in given[0]
    assert "sub" not in given[0]


@pytest.mark.parametrize(
    ("rules", "expression"),
    [
        (PRODUCT + ban("x: u32, y: u32, z: u32", "product(x, y) ^ z"), "(a * b) ^ c"),
        (PRODUCT + ban("x: u32, y: u32, z: u32", "~product(x, y) ^ z"), "~(a * b) ^ c"),
        (ban("x: u32, y: u32, z: u32", "(x & y) ^ z"), "((a & b) * 1u) ^ c"),
        (ban("x: u32, y: u32, z: u32", "~(x & y) ^ z"), "~((a & b) * 1u) ^ c"),
    ],
    ids=["native", "native, two deep", "simpler", "simpler, two deep"],
)
def test_a_ban_sees_what_a_part_becomes(rules, expression):
    assert left_of(expression, rules)["mark"] == 1


@pytest.mark.uncompiled
def test_a_vector_is_not_loaded_only_to_be_written_out(monkeypatch):
    given, _ = loads(monkeypatch, "fill(); output[0] = pick(vec3(pair, c)) >> b;")
    assert "shr" in given[0]
    assert "construct" not in given[0]


def test_a_vector_is_written_out_for_a_rule_on_a_lane():
    assert "splat" not in left_of("dot(vec3(a, vec2(b)), vec3(n, b, c)) * 2u")


def test_a_vector_is_written_out_for_a_rule_on_the_whole():
    rules = """
        @cost(0) native wrapped(v: vec2u) { v.xyx }
        rule repeated(v: vec2u, z: u32) { vec3(v.x, v.y, z) => wrapped(v) when z <= v.x && v.x <= z }"""
    assert left_of("pick(vec3(p, p.x))", rules)["wrapped"] == 1


def test_a_vector_is_written_out_for_a_rule_above_it():
    assert left_of("vec3(p, c).z")["construct"] == 1


def test_a_ban_holds_for_a_vector_that_leads_nowhere_else():
    assert left_of("pick(vec3(p, c))", ban("v: vec2u, z: u32", "vec3(v, z)"))["mark"] == 1


def test_a_condition_sees_a_constant_that_is_folded_within_a_parameter():
    two = "u32(f32(c - c) + 2.0)"
    assert left_of(f"((a & 7u) + {two}) * b", ban("x: u32, y: u32", "x * y", "when x < 16u"))["mark"] == 1
    assert "max" not in left_of(f"a / ((b & 1u) + {two})")


def test_a_ban_sees_that_two_values_become_the_same_native_operation():
    rules = """
        native doubled(x: u32) { x + x }
        polyfill no_product(x: u32) { x * 2u => doubled(x) }
        polyfill no_sum(x: u32) { x + x => doubled(x) }"""
    assert left_of("(a * 2u) ^ (a + a)", rules + ban("x: u32", "x ^ x"))["mark"] == 1


@pytest.mark.parametrize("expression", ["(b / a + c) - 4u", "(b + c) - 4u"])
def test_a_ban_may_look_deeper_than_the_rule_that_makes_its_root(expression):
    rules = "polyfill no_minus(x: u32, y: u32) { x - y => x + (~y + 1u) }"
    assert left_of(expression, rules + ban("x: u32, y: u32, const k: u32", "(x + y) + k"))["mark"] == 1


def test_a_ban_may_look_deeper_than_a_built_in_rule():
    rules = ban("x: f32, y: f32, const k: f32", "(x + y) * k")
    assert left_of("bitcast<u32>((f32(a) + f32(b)) / 2.0)", rules)["mark"] == 1


def test_a_ban_sees_the_constant_that_a_native_operation_folds_to():
    rules = "native raised(x: u32) { x + 3u } polyfill no_sum(x: u32) { (x ^ x) + 3u => raised(0u) }"
    assert left_of("b * ((a ^ a) + 3u)", rules + ban("x: u32", "x * 3u"))["mark"] == 1
