"""Each mistake in a rule file gets a message at the right place, which `«` marks here."""

import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retint.engine.diagnostics import CompileError
from retint.rules.library import files_for, parse_rules

FINE = "rule fine(x: u32) { x + 0 => x }"

MISTAKES = [
    ("rule r(x: u32) { x + 0 «x }", "expected '=>'"),
    ("rule r(x: u32) { x + 1 «^ 2 => x }", "mixing '+' and '^'"),
    ("rule r<«T>(x: T) { -x => x }", "needs a set of types"),
    ('rule r(x: u32) { x + 0 => «"x" }', "a string is no value"),
    ('«assume "why" rule r(x: u32) { x + 0 => x }', "belongs just before the '{'"),
    ('rule r(x: u32) «assume "why" for hlsl { x + 0 => x }', "belongs just before the '{'"),
    ('rule r(x: u32) { x + 0 => x «assume "why" }', "belongs just before the '{'"),
    (f"«enable f16; {FINE}", "needs no 'enable'"),
    ("rule r(value: u32) { value + 0 => «valeu }", "did you mean 'value'"),
    ("rule r<T: «flaots>(x: T) { -x => x }", "did you mean 'floats'"),
    ("rule r(x: «floats) { -x => x }", "is a set of types"),
    ("rule «r<T: floats & integers>(x: T) { -x => x }", "set of types is empty"),
    ("rule r(x: «column<f32>) { -x => x }", "takes a matrix type"),
    ("rule r(x: u32) { «-x => x }", "no overload matches '-u32'"),
    ("rule r(x: u32) { x + 0 => «i32(x) }", "the right side is 'i32'"),
    ("rule r<T: integers>(x: T) { x + 0 => «-x }", "with T = u32"),
    ("rule r(x: u32) { x + 0 => x when «x }", "must be a bool"),
    ("rule r(x: u32) { x + 0 => x / «0 }", "zero"),
    ("rule r(x: u32) { «x => x + 0 }", "must be an operation"),
    ("rule r(x: u32, «y: u32) { x + 0 => y }", "'y' is not on the left side"),
    ("rule r(x: u32) { «keep(x + 0) => x }", "belongs on the right side"),
    ("rule r<T: shapes<f32>>(x: i32) { «T(f32(x)) => 0 }", "a different operation with T = vec2<f32>"),
    (f"{FINE} rule «fine(x: i32) {{ x + 0 => x }}", "declared twice"),
    ("rule r(x: u32) { let «x = 1; x + 0 => x }", "declared twice"),
    ("polyfill r(x: i32) { abs(x) => «abs(-x) }", "brings back its own left side"),
    ("polyfill r(x: u32) { x * 3 => «3 * (x + 0) }", "brings back its own left side"),
    ("rule r(x: u32) for «hsl { x + 0 => x }", "did you mean 'hlsl'"),
    ("rule «r(m: mat2x2f, v: vec2f) for msl { m * v => hlsl.mul(v, m) }", "exists only in hlsl"),
    ("rule r(m: mat2x2f, v: vec2f) { m * v => «hlsl.mull(v, m) }", "did you mean 'hlsl.mul'"),
    ("rule r(m: mat2x2f, v: vec2f) { m * v => «hlsl.mul(v) }", "no overload of 'hlsl.mul' takes (vec2<f32>)"),
    ("rule r(x: u32) if «saturated { x + 0 => x }", "did you mean 'saturate'"),
    ('rule r(x: u32) if extract_bits == «"all" { x + 0 => x }', '"none", "clamp" or "full"'),
    ("rule r(x: u32) if «shader_model { x + 0 => x }", "is not a bool"),
    ('switch s = "a" | «"a";', "two or more different strings"),
    ("«@cost(1) rule r(x: u32) { x + 0 => x }", "no attribute of this declaration"),
    ("«@cost(-1) native hlsl.f(x: u32) { x }", "takes a whole number"),
    ('«@spelling("{0.__class__}") native hlsl.f(x: u32) { x }', "may hold only {type}, {0}"),
    ('«@spelling("OpNot {0} {scope}") native spirv.f(x: u32) { ~x }', "may hold only"),
    ('«@spelling("~{0u}") native hlsl.f(x: u32) { ~x }', "may hold only"),
    ("native hlsl.f(x: u32) -> f32 { «x }", "must have the type 'f32'"),
    ("native «hlsl.f(x: u32) { hlsl.f(x) }", "calls itself"),
    ("fn «f(x: u32) -> u32 { return f(x) + f(x); }", "calls itself"),
    ("fn «min(x: u32) { return x; }", "is built in"),
    ("rule r(x: f32) { -x => «clamped_for(x) }", "leave the types of 'clamped_for' open"),
    ("rule r(x: f32) { -x => «result(x, x) }", "needs a left side that gives a struct"),
    ("rule r(x: f32) { modf(x) => «result(x) }", "fract, whole"),
    ("rule r(x: f32) { «dpdx(-x) => -dpdx(x) }", "must be distinct parameters"),
    ("polyfill r(x: f32) { «dpdx(dpdy(-x)) => x }", "must be distinct parameters"),
    ("polyfill r(x: u32) { «subgroupShuffle(subgroupAdd(x), x) => x }", "must be distinct parameters"),
    ("polyfill r(x: f32) { -x => opaque(«x) }", "takes i32, u32"),
    ("rule r(x: f32) { «-dpdx(x) => dpdx(-x) }", "can only be the root"),
    ("rule «r(x: f32) { dpdx(x) => dpdxFine(x) }", "only a polyfill"),
    ("polyfill r(x: f32) { dpdx(x) => dpdxFine(x) when «x > 0 }", "can have no condition"),
    ("rule r(x: f32) { x * 0 => «dpdx(x) }", "the left side has none"),
    ("rule r(p: ptr<function, u32>) { «*p + 0 => 0 }", "cannot read through a pointer"),
    ("rule r(a: array<u32>, i: u32) { «a[i] => 0 }", "no value has the type 'array<u32>'"),
    ("rule r(p: ptr<storage, array<u32>>, i: u32) { «p[i] => 0 }", "cannot replace this load"),
    ("bound b(m: mat2x2f) { «m + m => low: 0 }", "only scalars and vectors"),
    ("bound b(x: f32) { -x => «bits: 0 }", "gives low, high or nan"),
    ("fact f(a: u32, b: u32) { a < b, b < 8 => a < 7, «a < 8 }", "one condition for its conclusion"),
    ("fact f(a: bool) { «a => a }", "must be an operation"),
    ("fact f(a: u32, «c: u32) { a < 8 => a < c }", "not on the left side"),
    ("fact f(a: u32) { a < 8 => «a + 1 }", "must be a bool"),
    ("fact f(a: u32) { a < 8 => «high: 7 }", "such as 'high(a)'"),
    ("fact f(x: f32) { x < 8 => «high(x + x): 0 }", "an operation on integer parameters"),
    ("fact f(a: u32) { a < 8 => a < 9 when «low(a) > 0 }", "only for its limits"),
    ("fact f(x: f32) { «dpdx(x) < 0 => x == x }", "has effects"),
    ("bound b(x: u32) { x & 1 => «top: 1 }", "low, high or bits"),
    ("bound b(x: u32) { x & 1 => high: «x }", "low(x), high(x) or bits(x)"),
    ("bound b(x: u32) { x & 1 => high: 1 when «high(x) }", "expected a comparison"),
]


@pytest.mark.parametrize(("marked", "words"), MISTAKES)
def test_mistake(marked, words):
    with pytest.raises(CompileError) as raised:
        parse_rules("\n" + marked.replace("«", ""), "mine.rules")
    [found] = raised.value.diagnostics
    assert words in " ".join([found.message, *(note.message for note in found.notes)])
    assert (found.file, found.line, found.column) == ("mine.rules", 2, marked.index("«") + 1)


def test_each_declaration_gets_its_own_error():
    with pytest.raises(CompileError) as raised:
        parse_rules(f"rule a(x: u32) {{ -x => x }}\n{FINE}\nrule b(x: u32) {{ x + 0 => y }}")
    assert [found.line for found in raised.value.diagnostics] == [1, 3]


def test_keep_lets_a_polyfill_mention_its_left_side():
    assert parse_rules("polyfill r(x: i32) { abs(x) => keep(abs(-x)) }")


def test_functions_that_double_at_each_level_meet_a_limit():
    levels = [f"fn f{n + 1}(x: u32) -> u32 {{ return f{n}(x) ^ f{n}(~x); }}" for n in range(20)]
    with pytest.raises(CompileError, match="takes more than"):
        parse_rules("\n".join(["fn f0(x: u32) -> u32 { return x; }", *levels]))


def test_a_bound_whose_lets_double_at_each_level_meets_a_limit():
    lets = "".join(f"let a{n + 1} = a{n} + a{n};" for n in range(40))
    with pytest.raises(CompileError, match="have more than"):
        parse_rules(f"bound b(x: u32) {{ let a0 = 0; {lets} x + 1 => low: a40 }}")


@pytest.mark.parametrize(
    "text", ["bound b(x: u32) { x + 1 => low: 0x# }", "rule r(x: u32) if shader_model > # { x + 0 => x }"]
)
def test_a_number_of_thousands_of_digits_is_refused(text):
    with pytest.raises(CompileError, match=r"at most 1000 digits|compared with a version"):
        parse_rules(text.replace("#", "1" * 5000))


@settings(max_examples=300)
@given(st.data())
def test_a_changed_declaration_is_accepted_or_refused_and_nothing_else(data):
    file = data.draw(st.sampled_from([file for file in files_for(None) if file.declarations]))
    declaration = data.draw(st.sampled_from(file.declarations))
    tokens = re.findall(
        r'"[^"]*"|[\w.]+|=>|->|[<>=!]=|&&|\|\||\S', file.source.text[declaration.start : declaration.end]
    )
    others = [*tokens, "", "each", "keep", "result", "sum", "lowest", "mat2x2f", "sampler", "1e39", "&", "*"]
    tokens[data.draw(st.integers(0, len(tokens) - 1))] = data.draw(st.sampled_from(others))
    with contextlib.suppress(CompileError):
        for rule in parse_rules(" ".join(tokens)):
            assert rule.instances()


def test_a_semicolon_may_follow_a_declaration_as_in_wgsl():
    assert [rule.name for rule in parse_rules(f"{FINE};")] == ["fine"]


@pytest.mark.parametrize("word", ["or", "when", "assume", "rule", "polyfill", "native", "bound", "fact"])
def test_the_languages_own_words_may_be_names(word):
    [rule] = parse_rules(f'rule {word}(x: u32) assume "why" {{ let {word} = x | 1; {word} & x => x when {word} > 0 }}')
    assert rule.name == word
