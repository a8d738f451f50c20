"""What the instructions do, on lavapipe."""

import numpy as np
import pytest

import retint
from tests.support import naga, run, spirv_dis, validate

BUFFERS = """
@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;
"""


def kernel(body, declarations=""):
    return f"{BUFFERS} {declarations} @compute @workgroup_size(1) fn main() {{ {body} }}"


def outputs(source, given, count, **options):
    return run(source, "spirv", {"input": given, "output": [0] * count}, **options)["output"].tolist()


@pytest.mark.in_turns
@pytest.mark.parametrize("version", ["1.3", "1.5"])
@pytest.mark.parametrize("count", [3, 40])
def test_aggregates_pass_between_buffers_and_other_memory(version, count):
    source = f"""
        struct Item {{ turn: mat2x2f, tags: array<u32, 2> }}
        @group(0) @binding(0) var<storage> input: array<Item, {count}>;
        @group(0) @binding(1) var<storage, read_write> output: array<Item, {count}>;
        var<workgroup> staged: array<Item, {count}>;
        @compute @workgroup_size(1) fn main() {{ staged = input; staged[1].tags[1] += 1000; output = staged; }}
    """
    given = np.arange(6 * count, dtype="f4").view("u4").tolist()
    assert outputs(source, given, len(given), spirv_version=version) == [*given[:11], given[11] + 1000, *given[12:]]


def test_values_take_indices_that_are_not_constant():
    body = """
        const table = array(array(1u, 2u), array(3u, 4u));
        for (var i = 0u; i < 2u; i++) {
            let made = array(input[i], 10u * i);
            if i == 0u { output[4] = made[input[1]]; }
            output[i] = table[i][input[i]] + made[1u - i];
            output[2u + i] = u32(mat2x2f(5, 6, f32(i), 8)[i][input[0]]);
        }
    """
    assert outputs(kernel(body), [0, 1], 5) == [1, 5, 5, 1, 0]


@pytest.mark.parametrize("optimise", [False, True])
def test_continuing_does_not_use_what_a_continue_skipped(optimise):
    body = """
        var i = 0u;
        loop {
            let before = input[i];
            switch before { case 0u: { continue; } default: { if before == 2u { break; } output[1] += 100u; } }
            output[0] += before * 3u + 1u;
            continuing { output[1] += before * 3u + 1u; i++; break if i == 3u; }
        }
    """
    assert outputs(kernel(body), [1, 0, 2], 2, optimise=optimise) == [11, 112]


def test_blocks_that_control_never_reaches_are_valid():
    function = """
        fn pick(x: u32) -> u32 {
            loop { if x == 0u { return 5u; } else { switch x { case 1u, default: { return 6u; } } } continuing { } }
        }
    """
    assert outputs(kernel("output[0] = pick(input[0]); output[1] = pick(input[1]);", function), [0, 9], 2) == [5, 6]


def test_atomics_and_uniform_loads():
    declarations = "var<workgroup> count: atomic<i32>; var<workgroup> plain: u32;"
    body = """
        atomicStore(&count, -5);
        output[0] = u32(-atomicMax(&count, i32(input[0])));
        let missed = atomicCompareExchangeWeak(&count, 4, 9);
        let hit = atomicCompareExchangeWeak(&count, 3, 8);
        plain = u32(missed.exchanged) + 2u * u32(hit.exchanged) + 4u * u32(hit.old_value);
        output[1] = workgroupUniformLoad(&plain);
        output[2] = u32(workgroupUniformLoad(&count));
    """
    assert outputs(kernel(body, declarations), [3], 3) == [5, 14, 8]


def test_a_tie_in_a_pack_rounds_up():
    body = "output[0] = pack4x8snorm(vec4f(f32(input[0]) / -2)); output[1] = pack4x8unorm(vec4f(f32(input[0]) * 0.3));"
    assert outputs(kernel(body), [1], 2) == [0xC1C1C1C1, 0x4D4D4D4D]


def test_nothing_wasteful_is_written():
    body = "for (var i = 0u; i < 8u; i++) { output[i] = u32(length(vec2f(f32(i), 1) * f32(input[i / 2u]))); }"
    text = spirv_dis(validate(kernel(body), "spirv").code)
    assert "OpVectorTimesScalar" in text
    assert "OpSelectionMerge" not in text


def test_a_native_of_a_user_with_an_unknown_spelling_is_an_error_at_its_use(tmp_path):
    rules = tmp_path / "mine.rules"
    rules.write_text(
        '@spelling("OpNoSuchThing") native spirv.flip(x: u32) { ~x }\n'
        "polyfill flip(x: u32) for spirv { ~x => spirv.flip(x) }"
    )
    with pytest.raises(retint.CompileError, match=r"no instruction for 'spirv\.flip'") as raised:
        retint.compile(kernel("output[0] = ~input[0];"), target="spirv", rules=[rules])
    assert raised.value.diagnostics[0].line == 4


@pytest.mark.parametrize(
    ("body", "has_flag", "wanted"),
    [
        (
            "if x == 0u { return 5u; } output[3] += 1u; if x > 1u { output[3] += 2u; } else { return 6u; }",
            False,
            [5, 6, 7, 4],
        ),
        (
            "switch x { case 0u: { return 5u; } case 1u: { return 6u; } default: { output[3] += 1u; } }",
            False,
            [5, 6, 7, 1],
        ),
        (
            "switch x { case 0u, 1u: { if x == 1u { break; } return 5u; } default: { output[3] += 1u; } }",
            True,
            [5, 7, 7, 1],
        ),
        (
            """switch x {
                case 9u: {}
                default: {
                    if x < 5u { switch x { case 0u: { return 5u; } default: {} } if x == 1u { break; } }
                    output[3] += 1u;
                }
            }""",
            True,
            [5, 7, 7, 1],
        ),
        ("if x < 2u { if x == 0u { return 5u; } } output[3] += 1u;", True, [5, 7, 7, 2]),
        ("for (var i = 0u; i < x; i++) { if i == 1u { return 5u; } }", True, [7, 7, 5, 0]),
        (
            """for (var i = 0u; i < 2u; i++) {
                switch x {
                    case 0u: { return 5u; }
                    case 1u: { loop { if i == 0u { break; } return 6u; } output[3] += 1u; }
                    default: { continue; }
                }
                output[3] += 10u;
            }
            output[3] += 100u;""",
            True,
            [5, 6, 7, 111],
        ),
        (
            """var i = 0u;
            if x > 0u { loop { if i == x { return 10u + i; } continuing { i++; output[3] += 1u; } } }
            while i < 2u { i++; if x == 9u { return 1u; } }""",
            True,
            [7, 11, 12, 3],
        ),
    ],
)
@pytest.mark.parametrize("loop_bounding", [True, False])
def test_a_result_is_returned_once_and_with_a_flag_only_where_nesting_will_not_do(
    body, has_flag, wanted, loop_bounding
):
    calls = "for (var i = 0u; i < 3u; i++) { output[i] = pick(input[i]); }"
    source = kernel(calls, f"fn pick(x: u32) -> u32 {{ {body} return 7u; }}")
    options = {"optimise": False, "loop_bounding": loop_bounding}
    assert outputs(source, [0, 1, 2], 4, **options) == wanted
    assembly = spirv_dis(validate(source, "spirv", **options).code)
    assert (assembly.count("OpReturnValue"), "%returned" in assembly) == (1, has_flag)


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        ("subgroupShuffle(value, input[lane])", [11, 11, 12, 13]),
        ("subgroupShuffleUp(value, 2)", [0, 0, 10, 11]),
        ("subgroupShuffleDown(value, 3)", [13, 0, 0, 0]),
        ("subgroupShuffleXor(value, input[1] - 4)", [11, 10, 13, 12]),
        ("subgroupShuffleXor(value, 64)", [0, 0, 0, 0]),
        ("subgroupBroadcast(value, 2) + subgroupBroadcast(value, 100)", [12] * 4),
    ],
)
def test_a_shuffle_never_reads_an_inactive_invocation(call, wanted):
    source = f"""
        enable subgroups; {BUFFERS}
        fn shuffled(value: u32, lane: u32) -> u32 {{ return {call}; }}
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {{
            output[lane] = shuffled(10 + lane, lane);
        }}
    """
    assert outputs(source, [1, 5, 128, 0xFFFFFFFF], 4) == wanted


def test_a_vector_is_quantised_one_component_at_a_time():
    source = kernel("output[0] = u32(dot(quantizeToF16(vec2f(f32(input[0]), f32(input[1]))), vec2(1)));")
    assert outputs(source, [2048, 3], 1) == [2051]
    assert spirv_dis(validate(source, "spirv").code).count("OpQuantizeToF16 %float") == 2


@pytest.mark.parametrize(
    "body",
    [
        "return lit(depth, compare, uv);",
        "let s = compare; return twice(depth, s, uv) + twice(other, compare, uv);",
        "return plain(depth, filtering, uv) + lit(other, compare, uv);",
        "return plain(depth, filtering, uv) + lit(depth, compare, uv);",
    ],
)
def test_wgpu_loads_a_module_whose_functions_take_textures_and_samplers(body):
    source = f"""
        @group(0) @binding(0) var depth: texture_depth_2d;
        @group(0) @binding(1) var other: texture_depth_2d;
        @group(0) @binding(2) var compare: sampler_comparison;
        @group(0) @binding(3) var filtering: sampler;
        alias Map = texture_depth_2d;
        fn lit(t: Map, s: sampler_comparison, uv: vec2f) -> f32 {{ return textureSampleCompareLevel(t, s, uv, 0.5); }}
        fn twice(t: Map, s: sampler_comparison, uv: vec2f) -> f32 {{ return lit(t, s, uv) + lit(t, s, uv.yx); }}
        fn plain(t: Map, s: sampler, uv: vec2f) -> f32 {{ return textureSample(t, s, uv); }}
        @fragment fn main(@location(0) uv: vec2f) -> @location(0) f32 {{ {body} }}
    """
    naga(validate(source, "spirv").code)
