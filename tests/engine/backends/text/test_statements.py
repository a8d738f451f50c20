"""The output reads like the source."""

import re

import pytest

import retint
from tests.support import run, validate

BUFFER = "@group(0) @binding(0) var<storage, read_write> data: array<u32, 8>;"


def shader(body, declarations=""):
    return f"{BUFFER} {declarations} @compute @workgroup_size(1) fn main() {{ {body} }}"


def printed(body, declarations="", target="hlsl"):
    code = validate(shader(body, declarations), target, loop_bounding=False, robustness=False).code
    return re.sub(r"\s+", " ", code)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for (var i = 0u; i < data[0]; i++) { data[1] += i; }", "for (uint i = 0u; i < data.Load(0u); i++) {"),
        ("var n = data[0]; while n > 3 { n -= 3; } data[0] = n;", "while (n > 3u) { n -= 3u; }"),
        ("var n = data[0]; loop { n *= 3; continuing { break if n > 9; } } data[0] = n;", "do { n *= 3u; } while ("),
        ("if data[0] == 1 { data[1] = 1; } else if data[2] == 1 { data[1] = 2; }", "} else if (data.Load(8u) == 1u) {"),
        ("let once = data[0] + data[1]; data[2] = once * data[3];", "(data.Load(0u) + data.Load(4u)) * data.Load(12u)"),
        ("let twice = data[0] + data[1]; data[2] = twice; data[3] = twice;", "uint twice = "),
        ("let before = data[0]; data[0] = 7; data[1] = before;", "uint before = data.Load(0u); data.Store(0u, 7u);"),
        ("var v = vec2(data[0], 1); if v.x > 0 { v *= data[1]; } data[0] = v.x + v.y;", "v *= data.Load(4u);"),
    ],
)
def test_form(body, expected):
    assert expected in printed(body)


def test_a_call_stays_out_of_an_operand_that_may_be_skipped():
    declarations = "fn counted() -> u32 { data[7]++; return 5; }"
    source = shader(
        "data[0] = select(1u, counted(), data[1] == 9); data[2] = u32(data[1] == 9) & counted();", declarations
    )

    assert list(run(source, "hlsl", {"data": [0] * 8})["data"]) == [1, 0, 0, 0, 0, 0, 0, 2]


def test_a_load_stays_out_of_a_loop_that_changes_it():
    source = shader("var x = data[0]; let first = x; for (var i = 0u; i < 3; i++) { data[i] = first + i; x += 10; }")

    assert list(run(source, "hlsl", {"data": [4] * 8})["data"][:3]) == [4, 5, 6]


@pytest.mark.parametrize("shader_model", ["5.1", "6.6"])
def test_continue_in_a_switch_runs_a_continuing_that_uses_names_of_the_body(shader_model):
    source = shader("""
        var i = 0u;
        loop {
            let seen = data[i];
            var extra = seen * 2;
            switch seen { case 1: { extra = 100; continue; } default: {} }
            data[i] = 0;
            continuing { data[7] += seen + extra; i++; break if i == 3; }
        }""")

    data = run(source, "hlsl", {"data": [2, 1, 3, 9, 0, 0, 0, 0]}, shader_model=shader_model)["data"]

    assert list(data) == [0, 1, 0, 9, 0, 0, 0, 6 + 101 + 9]


def test_comparisons_in_arguments_are_not_read_as_a_template_list():
    printed("data[0] = u32(all(vec2(data[1] < data[2], data[3] > data[4])));", target="wgsl")


def test_a_long_chain_of_calls_is_cut_where_the_target_would_give_up():
    lets = " ".join(f"let v{k + 1} = next(v{k});" for k in range(300))
    printed(f"let v0 = data[0]; {lets} data[0] = v300;", "fn next(x: u32) -> u32 { return x * 3; }")


def test_names_that_the_target_cannot_have_are_changed():
    source = (
        "struct float4 { float4: u32, Δ: u32 } @compute @workgroup_size(1) fn line() { var mul = float4(); mul.Δ++; }"
    )

    assert retint.compile(source, target="hlsl").entry_points == {"line": "line_1"}
    validate(source, "hlsl")
