import numpy as np
import pytest

import retint
from tests.support import run, tint

OUTPUT = "@group(0) @binding(0) var<storage, read_write> output: array<f32>;"


def shader(declarations, body, size="1"):
    return f"{OUTPUT} {declarations} @compute @workgroup_size({size}) fn main() {{ {body} }}"


def first_output(source, **options):
    return run(source, "spirv", {"output": np.zeros(1, "f4")}, **options)["output"][0]


@pytest.mark.parametrize(
    ("type", "given", "expected"),
    [("i32", -2.9, -2), ("u32", 7.9, 7), ("u32", -0.5, 0), ("bool", 0.25, 1), ("bool", 0, 0), ("f32", 3, 3)],
)
def test_numbers_convert_as_in_webgpu(type, given, expected):
    assert first_output(shader(f"override x: {type};", "output[0] = f32(x);"), overrides={"x": given}) == expected


@pytest.mark.parametrize("key", ["x", 12, "12"])
def test_a_name_or_an_id_is_a_key_and_defaults_follow(key):
    source = shader("@id(12) override x = 1; override y = vec2(x, x * 3).y + 1;", "output[0] = f32(y);")
    assert first_output(source, overrides={key: 5}) == 16


def test_sizes_of_arrays_and_workgroups():
    source = shader(
        """override n: u32; alias Tile = array<atomic<u32>, n * 2>; var<workgroup> tile: Tile;
           fn bump(p: ptr<workgroup, Tile>, i: u32) { atomicAdd(&p[i], 1); }""",
        "bump(&tile, u32(output[0]) + 99); workgroupBarrier(); output[0] = f32(atomicLoad(&tile[5]));",
        size="n, 2",
    )
    assert first_output(source, overrides={"n": 3}) == 6
    tint(retint.compile(source, target="wgsl", robustness=True, workgroup_init=True).code)


@pytest.mark.parametrize(
    ("declarations", "body", "values", "message"),
    [
        ("override x = 1;", "", {"y": 1}, "no override 'y': its overrides are 'x'"),
        ("@id(3) override x = 1;", "", {"x": 1, 3: 2}, "given a value twice"),
        ("override x: i32;", "_ = x;", {}, "'x' has no default"),
        ("override x: u32;", "", {"x": -1}, "cannot be represented as 'u32'"),
        ("override x: f32;", "", {"x": 1e39}, "cannot be represented as 'f32'"),
        ("override x: f32;", "", {"x": float("nan")}, "cannot be represented"),
        ("override x: f32;", "", {"x": 10**400}, "cannot be represented"),
        ("override x: f32;", "", {"x": "1"}, "is not a number"),
        ("override x = 0;", "_ = 1 / x;", {}, "division by zero"),
        ("override x = 0;", "output[0] = f32(i32(output[0]) % x);", {}, "division by zero"),
        ("override x = 32u;", "output[0] = f32(u32(output[0]) << x);", {}, "cannot shift by 32"),
        ("override x = 2.0;", "output[0] = clamp(output[0], x, 1);", {}, "greater than its 'high'"),
        ("override x = 3e38;", "output[0] = x * 2;", {}, "cannot be represented"),
        ("override x = 2;", "var v: vec2f; v[x] = 1;", {}, "index 2 is out of bounds"),
        ("override x = -1;", "output[x] = 1;", {}, "index -1 is negative"),
        ("override x = 2; var<workgroup> w: array<f32, x>;", "w[2] = 1;", {}, "index 2 is out of bounds"),
        ("override x = 0; var<workgroup> w: array<f32, x>;", "w[0] = 1;", {}, "must be greater than 0"),
        ("override x = 2; var<workgroup> w: buffer<8>;", "*bufferView<u32>(&w, x) = 1;", {}, "multiple of 4"),
        ("override x = 8; var<workgroup> w: buffer<8>;", "*bufferView<u32>(&w, x) = 1;", {}, "does not fit"),
    ],
)
def test_errors(declarations, body, values, message):
    with pytest.raises(retint.CompileError, match=message):
        retint.compile(shader(declarations, body), target="spirv", overrides=values)


def test_a_workgroup_size_must_be_positive():
    with pytest.raises(retint.CompileError, match="workgroup size must be greater than 0, not -1"):
        retint.compile(shader("override n = 1;", "", size="n - 2"), target="spirv")


@pytest.mark.parametrize(
    ("declarations", "body", "expected"),
    [
        ("override x = 0;", "let zero = x; output[0] = f32(7 / zero);", 7),
        ("override x = 0;", "output[0] = f32(x == 0 || 1 / x > 0);", 1),
        ("override x = 0; override y = 1 / x; fn unused() -> i32 { return y; }", "output[0] = 2;", 2),
        ("override x: i32;", "output[0] = 3;", 3),
    ],
)
def test_what_is_not_evaluated_is_no_error(declarations, body, expected):
    assert first_output(shader(declarations, body)) == expected


def test_an_override_of_another_entry_point_may_be_given():
    source = shader("override x: u32; @compute @workgroup_size(x) fn other() {}", "output[0] = 1;")
    assert first_output(source, entry_point="main", overrides={"x": 4}) == 1


def test_wgsl_keeps_the_overrides_without_a_value():
    source = shader("override x = 1; @id(4) override y = x + 1;", "output[0] = f32(y);")
    code = retint.compile(source, target="wgsl", overrides={"x": 5}).code
    assert "override x" not in code
    assert (first_output(code), first_output(code, overrides={4: 9})) == (6, 9)


@pytest.mark.filterwarnings("error")
def test_numpy_scalars_are_numbers():
    source = "override scale: f32; override on: bool; var<private> x = select(0, scale, on);"
    code = retint.compile(source, target="wgsl", overrides={"scale": np.float32(1.5), "on": np.True_}).code
    assert "= 1.5f;" in code
