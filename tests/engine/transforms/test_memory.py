"""DirectVariableAccess, PreservePadding and DecomposeToWords."""

import numpy as np
import pytest

import retint
from tests.support import run

OUTPUT = "@group(0) @binding(1) var<storage, read_write> output: array<u32>;"
TARGETS = ["spirv", "glsl", "hlsl"]


def outputs(source, target, count, **resources):
    return run(source, target, {"output": [0] * count, **resources})["output"].tolist()


@pytest.mark.parametrize("target", TARGETS)
def test_pointers_reach_their_variables_through_calls(target):
    source = f"""{OUTPUT}
        struct Pair {{ a: array<u32, 2>, b: array<u32, 2> }}
        var<private> pairs: array<Pair, 2>;
        var<private> other: Pair;
        fn bump(p: ptr<private, u32>, by: u32) {{ *p += by; }}
        fn both(p: ptr<private, Pair>, i: u32) {{ bump(&p.a[i], 1); bump(&p.b[1 - i], 10); }}
        fn first(written: ptr<function, u32>, ignored: ptr<function, u32>) {{ *written = 5; }}
        fn second(ignored: ptr<function, u32>, written: ptr<function, u32>) {{ *written += 1; }}
        @compute @workgroup_size(1) fn main() {{
            var i = output[0] + 1;
            let chosen = &pairs[i];
            i = 0;
            both(chosen, i);
            both(&other, 1);
            both(&other, 1);
            first(&i, &i);
            second(&i, &i);
            output[0] = pairs[1].a[0] + pairs[1].b[1];
            output[1] = other.a[1] + other.b[0];
            output[2] = i;
        }}
    """
    assert outputs(source, target, 3) == [11, 22, 6]


def test_one_copy_serves_every_index():
    source = """
        var<workgroup> cells: array<u32, 4>;
        fn clear(p: ptr<workgroup, u32>) { *p = 0; }
        fn caller(i: u32) { clear(&cells[0]); clear(&cells[3]); clear(&cells[i]); }
    """
    module = retint.DirectVariableAccess().run(retint.parse(source)).module
    assert [function.name for function in module.functions] == ["clear_cells", "caller"]


@pytest.mark.parametrize("target", TARGETS)
def test_a_store_leaves_padding_alone(target):
    source = """
        struct Item { @size(8) a: u32, b: mat2x3f }
        @group(0) @binding(1) var<storage, read_write> output: array<Item, 6>;
        @compute @workgroup_size(1) fn main() { var items: array<Item, 6>; items[5].b[1].z = 1; output = items; }
    """
    words = run(source, target, {"output": np.full((6, 12), 9, "f4")})["output"].tolist()
    assert words == [[0, 9, 9, 9, 0, 0, 0, 9, 0, 0, last, 9] for last in (0, 0, 0, 0, 0, 1)]


VIEWS = f"""{OUTPUT}
    struct Tail {{ head: vec2u, rest: array<vec3u> }}
    @group(0) @binding(0) var<storage> bytes: buffer;
    @group(0) @binding(2) var<uniform> fixed: buffer<96>;
    fn length_of(p: ptr<uniform, buffer>) -> u32 {{ return bufferLength(p); }}
    fn shortened(p: ptr<uniform, buffer<32>>) -> u32 {{ return length_of(p) + *bufferView<u32>(p, output[0] + 64); }}
    @compute @workgroup_size(1) fn main() {{ let zero = output[0]; output[0] = EXPRESSION; }}
"""


@pytest.mark.parametrize("target", ["spirv", "glsl"])
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("bufferLength(&bytes)", 96),
        ("bufferView<vec2u>(&fixed, zero + 27).y", 7),
        ("*bufferView<u32>(&bytes, zero + 1000)", 23),
        ("arrayLength(&bufferView<Tail>(&bytes, zero + 16).rest)", 4),
        ("bufferView<Tail>(&fixed, zero + 16).rest[zero + 9].z", 22),
        ("arrayLength(bufferArrayView<array<vec2u>>(&bytes, 8, zero + 30))", 3),
        ("arrayLength(bufferArrayView<array<u32>>(&bytes, 80, zero + 1000))", 4),
        ("array(*bufferView<array<u32, 9>>(&fixed, 4))[zero][8]", 9),
        ("shortened(&fixed)", 32 + 7),
    ],
)
def test_views_of_untyped_buffers(target, expression, expected):
    words = list(range(24))
    assert outputs(VIEWS.replace("EXPRESSION", expression), target, 1, bytes=words, fixed=words) == [expected]


def test_invocations_may_write_the_two_halves_of_one_word():
    source = """
        enable f16;
        @group(0) @binding(1) var<storage, read_write> output: buffer;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) {
            *bufferView<f16>(&output, 2 * i) = *bufferView<f16>(&output, 6) + f16(i);
        }
    """
    assert run(source, "spirv", {"output": np.full(4, 5, "f2")})["output"].tolist() == [5, 6, 7, 5]
