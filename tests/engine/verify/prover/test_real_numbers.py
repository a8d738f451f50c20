"""`@fast_math` rules are proved over the real numbers."""

import re

import pytest

import retint

RIGHT = """
a * b + a * c => a * (b + c)
x / c => x * (1 / c)
x / 255 => x * (1.0 / 255.0)
x / 10 => x * 0.1
x + 0 => x
x * 0 => 0
x - x => 0
x / x => 1
(a + b) + c => a + (b + c)
a / b / c => a / (b * c)
a * b + c => fma(a, b, c)
pow(x, 2) => x * x
pow(x, 0.5) => sqrt(x)
pow(x, -1.5) => inverseSqrt(x) / x
pow(x, a) * pow(x, b) => pow(x, a + b)
pow(2, x) => exp2(x)
exp(a) * exp(b) => exp(a + b)
exp(x) => exp2(x * 1.442695041)
log(a) + log(b) => log(a * b)
exp2(a * log2(x)) => pow(x, a)
sqrt(x) * sqrt(x) => x
sqrt(x * x) => abs(x)
1 / sqrt(x) => inverseSqrt(x)
length(v) < x => dot(v, v) < x * x when x >= 0
v / length(v) => normalize(v)
length(v * x) => length(v) * abs(x)
(m * n) * v => m * (n * v)
a + (b - a) * x => mix(a, b, x)
a * x * x + b * x + c => (a * x + b) * x + c
select(b, a, a < b) => min(a, b)
clamp(x, a, b) => max(min(x, b), a) when a <= b
!(a < b) => a >= b
sin(x) / cos(x) => tan(x)
2 * sin(x) * cos(x) => sin(2 * x)
radians(degrees(x)) => x
floor(x + 1) => floor(x) + 1
select(0, a / b * b, b != 0) => select(0, a, b != 0)
"""
DIFFERENT = """
a * b + a * c => a * (b - c)
sqrt(x * x) => x
exp(a * b) => exp(a) * exp(b)
pow(x, 2) => select(x * x, 1, x == 0)
length(v) < x => dot(v, v) < x * x
(m * n) * v => n * (m * v)
a / b < c => a < c * b
x / 3 => x * 0.333
max(min(x, b), a) => clamp(x, a, b)
sin(2 * x) => 2 * sin(x)
f32(i + 1) => f32(i) + 1
i32(x + 1) => i32(x) + 1
i * 2 / 2 => i
v / (v - v.x) => v
select(0, a / b * b, b != 0) => a
b != 0 && a / b * b == a => true
"""
UNDEFINED = """
x * x => pow(x, 2)
x * 1 => x * x / x
sqrt(a * b) => sqrt(a) * sqrt(b)
log(a * b) => log(a) + log(b)
pow(x, a) => exp2(a * log2(x))
v * 0 => normalize(v) * 0
"""
MEANINGLESS = """
bitcast<u32>(a * b + a * c) => bitcast<u32>(a * (b + c))
quantizeToF16(x) => x
ldexp(x + 0, i) => ldexp(x, i)
sqrt(-1 - x * x) => 3
"""
TYPES = {"v": "vec3f", "m": "mat3x3f", "n": "mat3x3f", "i": "i32"}


def rule(body, name="r", attribute="@fast_math"):
    names = dict.fromkeys(re.findall(r"\b[a-z]\b", body))
    parameters = ", ".join(f"{one}: {TYPES.get(one, 'f32')}" for one in names)
    return f"{attribute} rule {name}({parameters}) {{ {body} }}\n"


def lines(text):
    return text.strip().splitlines()


@pytest.fixture(scope="module")
def proofs():
    bodies = [body for text in (RIGHT, DIFFERENT, UNDEFINED, MEANINGLESS) for body in lines(text)]
    found = retint.prove("".join(rule(body, f"r{at}") for at, body in enumerate(bodies)), jobs=1)
    return dict(zip(bodies, found, strict=True))


def test_everyday_optimisations_are_proved(proofs):
    assert [body for body in lines(RIGHT) if (proofs[body].verdict, proofs[body].model) != ("proved", "real")] == []
    assert str(proofs["x + 0 => x"]).endswith("proved over the real numbers")


def test_near_misses_are_refuted(proofs):
    for body in lines(DIFFERENT):
        results = proofs[body].counterexample.results
        assert "undefined" not in results.values() and results["left side"] != results["right side"], body
    found = proofs["sqrt(x * x) => x"].counterexample
    assert (found.inputs, found.results) == ({"x": "-1.0"}, {"left side": "1.0", "right side": "-1.0"})


def test_the_right_side_must_be_defined_wherever_the_left_is(proofs):
    for body in lines(UNDEFINED):
        results = proofs[body].counterexample.results
        assert "undefined" in results["right side"] and "undefined" not in results["left side"], body


def test_what_has_no_real_meaning_is_not_proved(proofs):
    assert {proofs[body].verdict for body in lines(MEANINGLESS)} == {"unknown"}


def test_a_refuted_rule_is_told_if_it_holds_over_the_reals():
    rounded, wrong = retint.prove(rule("x - x => 0", "a", "") + rule("x - x => 1", "b", ""), jobs=1)
    assert (rounded.verdict, rounded.model) == (wrong.verdict, wrong.model) == ("refuted", "exact")
    assert "@fast_math" in rounded.notes[0] and not wrong.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@fast_math(1) rule r(x: f32) { x + 0 => x }", "takes no value"),
        ("@tolerance rule r(x: f32) { x + 0 => x }", "takes a decimal number"),
        ("@fast_math @tolerance(0.1) rule r(x: f32) { x + 0 => x }", "not both"),
        ("@fast_math bound r(x: f32) { x - x => high: 0.0 }", "must hold exactly"),
        ("@fast_math polyfill r(x: f32) { dpdx(x) => dpdxFine(x) }", "not 'dpdx"),
        ("@fast_math rule r(x: f32) { i32(x - x) => toSignedInRange(x * 0) }", "has a precondition"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(retint.CompileError, match=message):
        retint.prove(text)
