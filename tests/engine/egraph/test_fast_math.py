"""Where `@fast_math` rules apply, and what they must leave alone."""

import re

import numpy as np
import pytest

import retint
from tests.support import run

RULES = """
@fast_math rule factored<T: shapes<f32>>(a: T, b: T, c: T) { a * b + a * c => a * (b + c) }
@fast_math rule reciprocal(x: f32, const c: f32) { x / c => x * (1 / c) }
@fast_math rule scaled(x: f32, const a: f32, const b: f32) { x * a / b => x * (a / b) }
@fast_math rule cancelled(x: f32, y: f32) { (x + y) - y => x }
@fast_math rule magnitude(x: f32) { sqrt(x * x) => x when x >= 0 }
@fast_math rule logarithms<T: f32 | vec2f>(a: T, b: T) { log(a) + log(b) => log(a * b) }
@fast_math rule gathered(x: f32, y: f32, z: f32) { (x + y) + z => x + (y + z) }
"""
COMPUTE = """
@group(0) @binding(0) var<storage, read_write> data: array<f32, 8>;
@compute @workgroup_size(1) fn main() {
    let a = data[0]; let b = data[1]; let c = data[2];
    %s
}
"""


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "fast.rules"
    path.write_text(RULES)
    return {"rules": [path], "fast_math": True}


def wgsl(source, options):
    return retint.compile(source, "wgsl", **options).code


def test_rules_apply_only_with_the_option(options):
    source = COMPUTE % "data[3] = a * b + a * c; data[4] = a / 5;"
    assert "a * (data[1] + data[2])" in wgsl(source, options) and "a * 0.2" in wgsl(source, options)
    assert wgsl(source, options | {"fast_math": False}) == wgsl(source, {})
    assert run(source, "spirv", {"data": np.arange(2, 10, dtype="f4")}, **options)["data"][3] == 14


def test_a_build_keeps_the_two_apart(options, tmp_path):
    for fast_math, cached in ((False, False), (True, False), (True, True)):
        job = retint.Job("fifth", COMPUTE % "data[3] = a / 5;", "wgsl", options | {"fast_math": fast_math})
        [built] = retint.compile_many([job], workers=1, cache=retint.Cache(tmp_path))
        assert ("0.2" in built.outputs["wgsl"].code, bool(built.cached)) == (fast_math, cached)


def test_a_product_that_is_needed_anyway_is_not_factored_out(options):
    source = COMPUTE % "data[3] = a * b + a * c; data[4] = a * b; data[5] = a * c;"
    assert wgsl(source, options) == wgsl(source, {})


def test_a_condition_is_shown_by_ranges(options):
    code = wgsl(COMPUTE % "let m = abs(a); data[3] = sqrt(m * m); data[4] = sqrt(b * b);", options)
    assert code.count("sqrt") == 1 and "sqrt(b * b)" in code


def test_a_rule_is_never_used_backwards(options):
    """For negative numbers, only the logarithm of the product is defined."""
    source = COMPUTE % "let x = log(a); let y = log(b); data[3] = select(log(a * b), x + y, a > 0); data[4] = x * y;"
    assert run(source, "spirv", {"data": np.full(8, -1, "f4")}, **options)["data"][3] == 0
    lanes = """let v = vec2(a, c); let w = vec2(b, c); let x = log(v); let y = log(w);
        data[3] = log(v * w).x + (x + y).y; data[4] = x.y * y.y;"""
    assert run(COMPUTE % lanes, "spirv", {"data": np.float32([-1, -1, 1] + [5] * 5)}, **options)["data"][3] == 0


def test_constants_that_round_in_two_ways_are_no_error(options):
    source = COMPUTE % "data[3] = a + 1e8 + 3 + 3 + -1e8; data[4] = a / 5;"
    assert "a * 0.2" in wgsl(source, options)


def test_guards_are_made_for_the_rewritten_code(options):
    """The test and the index are one real number, but only one of them is rewritten."""
    source = COMPUTE % "let s = a + b; data[4] = s; if u32(a) < 8 { data[u32(s - b) + 1] = c; data[u32(s - c)] = c; }"
    output = retint.compile(source, "spirv", verify=True, **options)
    claims = {(claim.kind, claim.steps == ("FastMath",), claim.model) for claim in output.certificate.claims}
    assert claims == {("equivalent", True, "real"), ("equivalent", False, "exact"), ("safe", False, "exact")}
    assert (output.certificate.status, output.certificate.model) == ("proved", "real")


def test_it_refuses_a_module_that_has_lost_guards(options):
    module = retint.pipeline("spirv").run(retint.parse(COMPUTE % "data[3] = a;")).module
    [fast_math] = [one for one in retint.pipeline("spirv", **options).transforms if one.name == "FastMath"]
    with pytest.raises(retint.CompileError, match="before Saturate"):
        fast_math.run(module)


VERTEX = """
struct Out { @location(0) colour: f32, @builtin(position) @invariant position: vec4f }
struct Pair { first: f32, second: f32 }
var<private> kept: f32;
fn put(p: ptr<function, f32>, x: f32) { *p = x / 101; }
fn fifth(x: f32) -> f32 { return x / 102; }
fn keep(x: f32) { if x / 103 > 1 { return; } kept = 1; }
fn pair(x: f32) -> Pair { return Pair(x / 104, x / 201); }
fn shade(x: f32) -> f32 { return x / 202; }
@vertex fn main(@location(0) x: f32, @location(1) i: u32) -> Out {
    var out: Out;
    var through: f32;
    var other: f32;
    var table: array<f32, 4>;
    put(&through, x / 105);
    keep(x / 106);
    table[u32(x / 107)] = x / 108;
    var count = 0.0;
    loop { count += 1; continuing { break if count > x / 109; } }
    switch i32(x / 110) { case 1 { out.position.w = 1; } default {} }
    if x > 0 && fifth(x) / 111 > 1 { out.position.z = 2; }
    if x / 203 > 1 { other = shade(x / 204); }
    let both = pair(x);
    let common_part = x / 112;
    out.position.x = through + kept + table[i] + count + both.first + common_part;
    out.colour = both.second + other + common_part / 205;
    return out;
}
"""


def test_constants_are_not_gathered_into_one_that_underflows(options):
    assert "0.0f" not in wgsl(COMPUTE % "data[3] = a * 1e-15 / 1e35;", options)


def test_nothing_that_reaches_an_invariant_output_changes(options):
    def divisors(source):
        return sorted(map(int, re.findall(r"/ (\d+)", wgsl(source, options))))

    assert divisors(VERTEX) == list(range(101, 113))
    assert divisors(VERTEX.replace("@invariant", "")) == []


def test_explain_tells_what_changed_and_what_did_not(options):
    text = str(retint.explain(COMPUTE % "data[3] = a * b + a * c; data[4] = sqrt(b * b);", "wgsl", **options))
    assert "a * (b + c)\n  by factored" in text and "magnitude: nothing shows that `b >= 0.0`" in text
    invariant = "@vertex fn main(@location(0) x: f32) -> @builtin(position) @invariant vec4f { return vec4f(x / 3); }"
    assert "reaches an `@invariant` output" in str(retint.explain(invariant, "wgsl", **options))
    assert "that option is off" in str(retint.explain(invariant, "wgsl", rules=options["rules"]))
