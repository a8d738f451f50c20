import re
from pathlib import Path

import pytest

from retint.engine.verify.prover.accuracy import REORDERED, WIDENED
from retint.engine.verify.prover.attempts import prove_rules
from retint.engine.verify.solver.pool import Solver
from retint.rules.library import parse_rules


@pytest.fixture(scope="module")
def prove():
    with Solver(effort=0.2) as solver:
        yield lambda text: prove_rules(parse_rules(text), solver)[-1]


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("rules").glob("*.rules")), ids=lambda path: path.stem)
def test_verdicts_of_whole_files(prove, path):
    text = path.read_text()
    proof = prove(text)
    assert proof.verdict == re.search(r"// expect: (\w+)", text)[1]
    assert bool(proof.counterexample) == (proof.verdict == "refuted")


DIVIDE = "native hlsl.q<T: unsigned>(a: T, b: T) { a / b when b != 0 }"
SHIFT = "native hlsl.up<T: unsigned>(a: T, n: T) { a << n when n < 32 else arbitrary }"
NEAREST = "native hlsl.near(x: f32) { round(x) or floor(x + 0.5) }"
ATOMIC = "polyfill r<P: atomics>(p: P, v: scalar<P>)"
EXCHANGE = """
    native hlsl.swap<P: atomics>(p: P, a: scalar<P>, b: scalar<P>) { atomicCompareExchangeWeak(p, a, b) }
    polyfill r<P: atomics>(p: P, a: scalar<P>, b: scalar<P>) for hlsl"""
SAMPLE = "polyfill r(t: texture_2d<f32>, s: sampler, c: vec2f, l: f32)"
DEPTH = "polyfill r(t: texture_depth_2d, s: sampler, c: vec2f, l: i32)"
LOAD = "polyfill r(t: texture_2d<u32>, c: vec2i, l: i32)"
STORE = "polyfill r(t: texture_storage_2d<r32uint, write>, c: vec2i, v: vec4u)"
SIZE = "polyfill r(t: texture_3d<f32>, l: u32) { textureDimensions(t, l) =>"
SWAP = "atomicCompareExchangeWeak(p, a, b)"
VIEW = "rule r(p: ptr<storage, buffer>, o: u32)"
ARRAY = "rule r(p: ptr<storage, array<u32>>, i: u32, j: i32)"

DOWN, BY_ID = "subgroupShuffleDown(x, d)", "subgroupShuffle(x, subgroup_invocation_id() + d)"

CASES = {
    "proved": [
        f"polyfill r(x: i32, d: u32) {{ {DOWN} => {BY_ID} }}",
        f"polyfill r(x: i32, d: u32) {{ {DOWN} => i32(subgroupShuffleDown(u32(x), d)) }}",
        "polyfill r(x: vec2h) { subgroupAdd(x) => vec2h(subgroupAdd(vec2f(x))) }",
        f"{SIZE} max(textureDimensions(t) >> l, 1) }}",
        "polyfill r<P: atomics>(p: P, v: scalar<P>) { atomicStore(p, v) => atomicExchange(p, v) }",
        "rule r(a: u32) { a / 3 / 5 => a / 15 }",
        "rule r(a: i32, b: i32) { a % b => a - a / b * b when b != 0 }",
        "rule r(a: u32, b: u32, c: u32) { a * (b + c) => a * b + a * c }",
        "rule r<T: unsigned>(x: T, const d: T) { x % d => x & (d - 1) when countOneBits(d) == 1 }",
        "rule r<T: floats>(x: T) { x * 1 => x }",
        "rule r(x: f32) { x + -0.0f => x }",
        "rule r(x: f32, y: f32) { sin(x + y) => sin(y + x) }",
        "rule r(x: u32) { bitcast<u32>(bitcast<f32>(x)) => x }",
        "rule r(m: mat2x3f, v: vec2f) { m * v => m[0] * v.x + m[1] * v.y }",
        "rule r(v: vec3f, i: u32) { v[i] => select(v.z, v.xy[i], i < 2) when i < 3 }",
        # Several results are allowed.
        "polyfill r(x: f32, a: f32, b: f32) { clamp(x, a, b) => min(max(x, a), b) }",
        "polyfill r(a: f32, b: f32) { max(a, b) => select(a, b, a < b) }",
        "polyfill r(v: vec3f) { length(v) => 1 / inverseSqrt(dot(v, v)) }",
        "rule r(x: f32) { u32(x) + 1 => u32(max(x, 0)) + 1 }",
        "polyfill r(x: f32) { tan(x) => sin(x) / cos(x) }",
        "polyfill r(x: f32) { i32(x) => select(7, keep(i32(x)), x == x) }",
        "polyfill r(v: vec4f, i: u32) { v[i] => keep(v[min(i, 3)]) }",
        f"{DIVIDE} polyfill r<T: unsigned>(a: T, b: T) for hlsl {{ a / b => hlsl.q(a, max(b, 1)) }}",
        f"{DIVIDE} rule r(a: u32) for hlsl {{ hlsl.q(a, a) => 1 }}",
        f"{SHIFT} polyfill r(a: u32, n: u32) for hlsl {{ a << n => select(0, hlsl.up(a, n), n < 32) when n < 32 }}",
        f"{SHIFT} rule r(a: u32, n: u32) for hlsl {{ select(0, a << n, n < 32) => select(0, hlsl.up(a, n), n < 32) }}",
        f"{ATOMIC} {{ atomicSub(p, v) => atomicAdd(p, ~v + 1) }}",
        f"{EXCHANGE} {{ atomicCompareExchangeWeak(p, a, b) => hlsl.swap(p, a, b) }}",
        f"{EXCHANGE} {{ hlsl.swap(p, a, b) => {SWAP} }}",
        f"""{EXCHANGE} {{
            let it = hlsl.swap(p, a, b);
            {SWAP} => result(it.old_value, it.exchanged && it.old_value == a) }}""",
        "polyfill r(x: u32, id: u32) { subgroupBroadcast(x, id) => subgroupShuffle(x, id) }",
        "polyfill r(x: u32, const id: u32) { subgroupShuffle(x, id) => subgroupBroadcast(x, id) }",
        "polyfill r(a: f32, b: f32, t: f32) { mix(a, b, t) => a + t * (b - a) }",
        "polyfill r(x: f32) { quantizeToF16(x) => f32(f16(x)) }",
        "polyfill r(x: f32) { bitcast<u32>(x * 1) => bitcast<u32>(x) }",
        "@tolerance(1e-2) rule r(x: f32) { tanh(x) => keep(tanh(x)) }",
        "bound r(a: u32, n: u32) { a >> n => high: high(a) >> (low(n) - 1) when high(n) < 32 }",
        "polyfill r<P: atomics>(p: P) { atomicLoad(p) => atomicOr(p, 0) }",
        "polyfill r(x: vec2f) { fwidthFine(x) => abs(dpdyFine(x)) + abs(dpdxFine(x)) }",
        "polyfill r(x: vec2f) { dpdx(x) => vec2(dpdxFine(x.x), dpdxFine(x.y)) }",
        "polyfill r(x: i32) { subgroupInclusiveAdd(x) => i32(subgroupExclusiveAdd(u32(x))) + x }",
        "polyfill r(t: texture_2d<f32>) { textureDimensions(t) => textureDimensions(t, 0) }",
        f"{STORE} {{ textureStore(t, c, v) => textureStore(t, vec2u(c), v) }}",
        f"{LOAD} {{ textureLoad(t, c, l) => textureLoad(t, vec2u(c), u32(l)) }}",
        f"{DEPTH} {{ textureSampleLevel(t, s, c, l) => textureSampleLevel(t, s, c, u32(max(l, 0))) }}",
        "bound r<T: unsigned>(a: T, b: T) { a & b => high: min(high(a), high(b)), bits: bits(a) & bits(b) }",
        "bound r(a: u32, b: u32) { a * b => high: high(a) * high(b) }",
        f"bound r(a: u32) {{ f32(a) => high: up(f32({2**1100:#x})) }}",
        f"{VIEW} {{ *bufferView<u32>(p, o) * 2 => *bufferView<u32>(p, o) << 1 }}",
        f"{ARRAY} {{ p[i] * 2 + p[j] => (p[i] << 1) + p[j] }}",
        "bound r(a: u32, b: u32) { a / b => high: high(a) / low(b) }",
        "bound r(a: u32, b: u32) { a | b => high: (2 << log2(max(high(a), high(b)))) - 1 }",
    ],
    "refuted": [
        "rule r(x: f32) { x + 0.0 => x }",
        "rule r(x: f32) { x - x => 0 }",
        "rule r(a: f32, b: f32) { !(a < b) => a >= b }",
        "rule r(a: f32, b: f32, c: f32) { a * b + c => fma(a, b, c) }",
        "rule r(x: f32) { sin(x) => cos(x) }",
        "rule r(x: i32) { i32(f32(x)) => x }",
        "rule r<T: integers>(x: T) { min(x, 0) => 0 }",
        "rule r(a: vec3u, b: vec3u) { min(a, b) => a when a.xy <= b.xy }",
        "polyfill r(x: f32, a: f32, b: f32) { min(max(x, a), b) => clamp(x, a, b) }",
        "polyfill r(x: f32, a: f32, b: f32) { clamp(x, a, b) => max(x, a) }",
        "polyfill r(x: f32) { i32(x) => select(7, keep(i32(x)), x < 100) }",
        f"{DIVIDE} polyfill r(a: u32, b: u32) for hlsl {{ a / b => select(a, hlsl.q(a, b), b != 0) }}",
        f"{SHIFT} polyfill r(a: u32, n: u32) for hlsl {{ a << n => hlsl.up(a, n) }}",
        f"{NEAREST} polyfill r(x: f32) for hlsl {{ round(x) => hlsl.near(x) }}",
        f"{ATOMIC} {{ atomicSub(p, v) => atomicAdd(p, v) }}",
        f"{ATOMIC} {{ atomicAdd(p, v) => atomicExchange(p, atomicLoad(p) + v) }}",
        f"{ATOMIC} {{ atomicSub(p, v) => atomicAdd(p, 1) * 0 + atomicAdd(p, ~v) - 1 }}",
        f"{EXCHANGE} {{ atomicCompareExchangeWeak(p, a, b) => result(hlsl.swap(p, a, b).old_value, false) }}",
        # Each of these steps is allowed, but a loop that retries would never end.
        f"{EXCHANGE} {{ {SWAP} => result(atomicLoad(p), false) }}",
        f"{EXCHANGE} {{ hlsl.swap(p, a, b) => result(atomicOr(p, 0), false) }}",
        f"""{EXCHANGE} {{
            let it = hlsl.swap(p, a, select(b, a, b == 77));
            {SWAP} => result(it.old_value, it.exchanged && b != 77) }}""",
        "polyfill r(x: u32, id: u32) { subgroupShuffle(x, id) => subgroupBroadcast(x, id) }",
        f"{EXCHANGE} {{ hlsl.swap(p, a, b) => result({SWAP}.old_value, false) }}",
        # The flag and the memory hang on one choice, and so do the lanes of a splat.
        f"{EXCHANGE} {{ let it = {SWAP}; hlsl.swap(p, a, b) => result(it.old_value, it.old_value == a) }}",
        "polyfill r(x: f32) { vec2(i32(x)) => select(vec2(1, 2), vec2(keep(i32(x))), x == x) }",
        "polyfill r(x: f32) { f32(f16(x)) => quantizeToF16(x) when abs(x) > 1 && abs(x) < 2 }",
        "polyfill r(x: f32) for spirv { i32(x) => select(keep(i32(x)), toSignedInRange(x), abs(x) < 9) }",
        # Devices differ in the NaN that they give.
        "bound r(a: f32, b: f32) { bitcast<u32>(a * b) => high: 0xff800000 }",
        # Only the formula of the root may be reordered, and nothing may be added, cancelled or multiplied out.
        "polyfill r(a: f32, b: f32, c: f32) { a + b + c => keep(a + (b + c)) }",
        "polyfill r(a: vec2f, b: vec2f, c: vec2f) { dot(a * b, c) => keep(dot(a, b * c)) }",
        "polyfill r(a: vec2f, b: vec2f) { dot(a, b) => keep(dot(a, b)) + a.x - a.x }",
        "polyfill r(a: vec2f, b: vec2f) { dot(a, b) => keep(dot(a, b)) * a.x / a.x }",
        "polyfill r(a: vec2f, b: vec2f) { distance(a, b) => sqrt(dot(a, a) - dot(a, b) - dot(a, b) + dot(b, b)) }",
        "polyfill r(i: vec2f, n: vec2f) { reflect(i, n) => i + 2 * dot(i, n) * n }",
        "polyfill r(a: f32, b: f32) { a / b => keep(a * (1 / b)) }",
        "polyfill r(x: f32) { tanh(x) => f32(tanh(f16(x))) }",
        f"{SIZE} textureDimensions(t) >> l }}",
        f"{SIZE} textureDimensions(t) }}",
        "polyfill r<P: atomics>(p: P, v: scalar<P>) { atomicStore(p, v) => atomicAdd(p, v) }",
        "polyfill r<P: atomics>(p: P, v: scalar<P>) { atomicStore(p, v) => v }",
        "polyfill r(x: f16) { tanh(x) => f16(sinh(f32(x))) }",
        "polyfill r(x: f32) { sin(f16(x)) => f16(sin(x)) }",
        "polyfill r(x: f32) { fwidthFine(x) => dpdxFine(x) + dpdyFine(x) }",
        f"{STORE} {{ textureStore(t, c, v) => textureStore(t, vec2u(c.yx), v) }}",
        "bound r(a: u32, b: u32) { a + b => low: low(a) + low(b) }",
        "bound r(a: u32, b: u32) { a / b => high: high(a) / max(high(b), 1) }",
        "bound r(a: i32, n: u32) { a >> n => bits: bits(a) }",
        "@tolerance(1e-3) polyfill r(x: f32) { sin(x) => x }",
        "@tolerance(1e-12) polyfill r(x: f64) { sqrt(x) => f64(f32(keep(sqrt(x)))) when x < 1000 }",
        "@tolerance(1e-3) polyfill r(x: f32) { sinh(x) => select(keep(sinh(x)), 0, x > 20) }",
        'rule r(x: u32) assume "it looks right" { x + 1 => x | 1 }',
    ],
    "tested": [
        "@tolerance(1e-12) polyfill r(x: f64) { x / 3 => x * (1.0 / 3) }",
        "@tolerance(1e-4) polyfill r(x: f32) { log(x) => log2(x) * 0.6931472 }",
        "@tolerance(1e-2) polyfill r(x: f32) { tanh(x) => keep(tanh(x)) * 1.001 }",
    ],
    "unknown": [
        f"polyfill r(x: i32, d: u32) {{ subgroupShuffleUp(x, d) => {BY_ID} }}",
        "polyfill r(x: i32, i: u32) { subgroupShuffle(x, i) => subgroupShuffleDown(x, i - subgroup_invocation_id()) }",
        "polyfill r(x: i32, i: u32) { subgroupShuffle(x, i) => subgroupShuffleXor(x, i ^ subgroup_invocation_id()) }",
        f"{SAMPLE} {{ textureSampleLevel(t, s, c, l) => textureSampleGrad(t, s, c, vec2(l), vec2(l)) }}",
        "polyfill r(x: f32) { subgroupAdd(x) => f32(subgroupAdd(f16(x))) }",
        "polyfill r(x: f16) { subgroupAdd(x) => f16(subgroupMax(f32(x))) }",
        # Equal here is not equal in the neighbouring invocation.
        "polyfill r(x: f32) { dpdx(x) => select(dpdxCoarse(x), dpdxCoarse(1f), x == 1) }",
        """polyfill r(x: u32) {
            let first = subgroupElect();
            subgroupAdd(x) => keep(select(subgroupAdd(x), subgroupAdd(select(0, x, first)), first)) }""",
        # A NaN would pass this test, and `u32(x)` would then be taken for an index that needs no guard.
        "polyfill r(x: f32) { u32(x) < 4 => keep(u32(max(x, 0)) < 4) }",
        # A negative level is the first, and as a u32 it is the last.
        f"{DEPTH} {{ textureSampleLevel(t, s, c, l) => textureSampleLevel(t, s, c, u32(l)) }}",
        f"{LOAD} {{ textureLoad(t, c, l) => keep(textureLoad(t, c, l) | (textureLoad(t, c + 1, l) & 0)) }}",
        f"{ARRAY} {{ p[0] + i => p[0] + i + (p[i] & 0) }}",
        f"{VIEW} {{ bufferLength(p) + o => bufferLength(p) + o + (*bufferView<u32>(p, o) & 0) }}",
        f"{VIEW} {{ arrayLength(bufferView<array<u32>>(p, o)) => arrayLength(bufferView<array<vec4u>>(p, o)) }}",
        "rule r(x: u32) { x + 1 => x when x < 2 && x > 5 }",
        "@tolerance(1e-3) polyfill r(x: f32) { sin(x) => 9 when x * 3 == 12345.678 }",
        # True of sines, of which the prover knows nothing.
        "rule r(x: f32) { sin(x) > 2 => false }",
    ],
    "assumed": [
        'polyfill r(x: f32) assume "closer than pow" { pow(x, 2) => x * x }',
        'rule r(x: f32) assume "sines are small" { sin(x) > 2 => false }',
    ],
}


@pytest.mark.parametrize(("verdict", "text"), [(verdict, text) for verdict, texts in CASES.items() for text in texts])
def test_verdicts(prove, verdict, text):
    proof = prove(text)
    assert proof.verdict == verdict, proof


HALVES = "<T: shapes<f16>, W = like<T, f32>>"
UNARY = "tanh sin exp2 log inverseSqrt sqrt asinh acos fract degrees abs floor saturate"
ALLOWED = {
    (): ["(x: f16) { asinh(x) => log(x + sqrt(x * x + 1)) }"],
    (REORDERED,): [
        "(i: vec2f, n: vec2f) { reflect(i, n) => i + (-2.0 * dot(i, n)) * n }",
        "<T: floats & vectors>(i: T, n: T) { reflect(i, n) => i - dot(n, i) * (n + n) }",
        "(a: vec4f, b: vec4f) { dot(a, b) => dot(a.xy, b.xy) + dot(a.zw, b.zw) }",
        "(a: vec3f, b: vec3f) { dot(a, b) => fma(a.x, b.x, fma(a.y, b.y, a.z * b.z)) }",
        "(a: vec3f, b: vec3f) { cross(a, b) => -keep(cross(b, a)) }",
        "(a: vec3f, b: vec3f) { distance(a, b) => length(b - a) }",
        "(v: vec3f) { normalize(v) => v * inverseSqrt(dot(v, v)) }",
        "(v: vec3f, w: vec3f) { reflect(v, normalize(w)) => v - normalize(w) * dot(v, normalize(w)) * 2 }",
        "(a: f32, b: f32, t: f32) { mix(a, b, t) => fma(t, b - a, a) }",
        "(a: f32, b: f32, x: f32) { let t = saturate((x - a) / (b - a)); smoothstep(a, b, x) => t * (3 - t * 2) * t }",
        "(x: f32) { tanh(x) => (exp(x) - exp(-x)) / (exp(x) + exp(-x)) }",
        "(m: mat3x3f, v: vec3f) { m * v => m[2] * v.z + m[1] * v.y + m[0] * v.x }",
        "(m: mat3x3f) { determinant(m) => dot(m[0], cross(m[1], m[2])) }",
    ],
    (WIDENED,): [
        *(f"{HALVES}(x: T) {{ {name}(x) => T({name}(W(x))) }}" for name in UNARY.split()),
        *(f"{HALVES}(x: T, y: T) {{ {name}(x, y) => T({name}(W(x), W(y))) }}" for name in ("pow", "atan2", "min")),
        f"{HALVES}(x: T, y: T) {{ x / y => T(W(x) / W(y)) }}",
        "(a: vec3h, b: vec3h) { distance(a, b) => f16(length(vec3f(a - b))) }",
        "(a: f16, b: f16, x: f16) { smoothstep(a, b, x) => f16(smoothstep(f32(a), f32(b), f32(x))) }",
    ],
    (REORDERED, WIDENED): ["(a: vec3h, b: vec3h) { dot(a, b) => f16(dot(vec3f(a.zyx), vec3f(b.zyx))) }"],
}


@pytest.mark.parametrize(("notes", "text"), [(notes, text) for notes, texts in ALLOWED.items() for text in texts])
def test_what_the_accuracy_of_an_operation_allows_needs_no_solver(notes, text):
    with Solver(seconds=0) as solver:
        [proof] = prove_rules(parse_rules(f"polyfill r{text}"), solver)
    assert (proof.verdict, proof.notes) == ("proved", notes)


def test_a_counterexample_is_small_and_shows_its_working(prove):
    proof = prove("rule r<T: signed>(x: T) { let half = x >> 1; x / 2 * 2 => half + half }")
    assert str(proof).split("\n") == [
        "<rules>:1: r: refuted: the sides differ, with T = i32",
        "  for   x = -1",
        "  where half = x >> 1 = -1",
        "        x / 2 = 0",
        "  so    left side = 0",
        "        right side = -2",
    ]


def test_a_counterexample_shows_more_than_the_sign_of_zero_if_it_can(prove):
    results = prove("rule r(a: f32, b: f32) { a % b => (a - trunc(a / b)) * b }").counterexample.results
    assert float(results["left side"]) != float(results["right side"])


def test_a_counterexample_meets_the_condition_in_every_lane(prove):
    inputs = prove("rule r(v: vec2u) { v + 1 => v when v > vec2(4u, 6u) }").counterexample.inputs
    assert inputs == {"v": "(5, 7)"}


@pytest.mark.parametrize("type", ["u32", "vec3i"])
def test_a_counterexample_to_a_bound_lies_within_all_that_is_known(prove, type):
    text = f"bound r(a: {type}, b: {type}) {{ a + b => low: low(a) + low(b), high: high(a) + high(b) }}"
    inputs = prove(text).counterexample.inputs
    for name in "ab":
        for lane in inputs[name].strip("()").split(","):
            assert int(inputs[f"low({name})"]) <= int(lane) <= int(inputs[f"high({name})"])


def test_an_undefined_right_side_names_the_operation(prove):
    proof = prove(f"{DIVIDE} polyfill r(a: u32, b: u32) for hlsl {{ a / b => hlsl.q(a, b) }}")
    assert "the precondition of hlsl.q does not hold" in proof.counterexample.complaint
    assert proof.counterexample.inputs["b"] == "0"


def test_a_condition_that_never_holds_is_reported(prove):
    assert prove("rule r(x: u32) { x + 1 => x when x < 0 }").reason == "its condition can never hold"
    partly = prove("rule r<T: scalars & integers>(x: T) { abs(x) => 0 - x when x < 0 }")
    assert (partly.verdict, partly.notes) == ("proved", ("its condition can never hold with T = u32",))


@pytest.mark.parametrize(
    "text",
    ["rule r(a: f32, b: f32, c: f32) { fma(a, b, c) => a * b + c }", "rule r(x: f16) { sin(x) => f16(sin(f32(x))) }"],
)
def test_a_rule_that_is_right_in_one_direction_only_gets_a_note(prove, text):
    proof = prove(text)
    assert proof.verdict == "proved"
    assert "should be a polyfill" in proof.notes[-1]


def test_running_out_of_time_is_never_a_pass():
    with Solver(seconds=0) as solver:
        [proof] = prove_rules(parse_rules("rule r(a: u32) { a / 3 / 5 => a / 15 }"), solver)
    assert (proof.verdict, proof.reason, proof.repeatable) == ("unknown", "the solver ran out of time", False)
