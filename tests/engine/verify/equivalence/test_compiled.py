"""Our own SPIR-V is proved equivalent to its source, and SPIR-V that is wrong in one place never is."""

import struct
from unittest import mock

import pytest

import retint
from retint.engine.spirv.grammar import EXTENDED, OPCODES
from retint.engine.verify.equivalence import check
from retint.engine.verify.equivalence.oracle import Oracle
from tests.engine.verify.equivalence.mutants import proof_alone
from tests.support.binaries import assemble, from_glsl, optimised

HEADER = """
enable subgroups;
struct Sizes { n: u32, step: i32, scale: f32, width: u32 }
@group(0) @binding(0) var<storage, read> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
@group(0) @binding(2) var<uniform> u: Sizes;
@group(0) @binding(3) var picture: texture_2d_array<f32>;
@group(0) @binding(4) var smooth_: sampler;
@group(0) @binding(5) var canvas: texture_storage_2d<r32uint, read_write>;
@group(0) @binding(6) var<storage, read_write> raw: buffer;
var<workgroup> tile: array<u32, 8>;
var<workgroup> other: array<u32, 8>;
var<workgroup> large: array<array<u32, 50>, 3>;
var<workgroup> count: atomic<u32>;
"""
ENDS = "each loop of the first shader ends within 4,000,000,000 rounds"


def compute(body, before=""):
    return (
        f"{HEADER}{before}\n@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{\n{body}\n}}"
    )


def fragment(body, inputs="@location(0) uv: vec2f", output="@location(0) vec4f"):
    return f"{HEADER}@fragment fn main({inputs}) -> {output} {{\n{body}\n}}"


SHADERS = {
    "guards that stay": compute("var v = array(1u, 2u, 3u); v[a[0]] = 7; out[a[i]] = v[u.step] + vec2(4u, 5u)[a[1]];"),
    "guards that go": compute(
        "if i < arrayLength(&out) { out[i] = array(1u, 2u, 3u, 4u)[i] + a[i % arrayLength(&a)]; }"
    ),
    "the source's own limits go": compute(
        "let k = a[0]; if k < 9 { out[i] = min(k, 20u) * 3 + k % 16 + select(k, 1, k > 30); }"
    ),
    "a branch goes": compute("if i > 9 { for (var k = 0u; k < u.n; k++) { out[k] = 1; } } else { out[i] = 2; }"),
    "unsigned division": compute("out[i] = a[0] / a[1] + a[2] % u.n + (a[3] << a[4]) + (a[5] >> u.n);"),
    "signed division": compute("let x = i32(a[0]); out[i] = u32(x / u.step + x % i32(a[1]) + x % 5);"),
    "conversions": compute("out[i] = u32(u.scale) + u32(i32(u.scale / 2)) + u32(saturate(u.scale) * 255 + 0.5);"),
    "polyfills": compute(
        "out[i] = countLeadingZeros(a[0]) ^ extractBits(a[1], a[2], a[3]) ^ pack4xU8(vec4(a[4], 1, 2, 3));"
    ),
    "float polyfills": fragment(
        "return vec4(clamp(uv.x, uv.y, u.scale), smoothstep(uv.y, u.scale, uv.x), uv.x * 1, uv.x + -uv.y);"
    ),
    "zeroing": compute("tile[a[i] % 4 * 2] = i; workgroupBarrier(); out[i] = tile[i + 1];"),
    "zeroing by a loop": compute("large[a[0]][i] = 5; workgroupBarrier(); out[i] = large[1][a[1]];"),
    "zeroing by an odd step": compute("out[i] = large[a[0]][a[1]];").replace("size(4)", "size(25)"),
    "zeroing of the source's own": compute(
        "atomicStore(&count, 0); workgroupBarrier(); out[i] = atomicAdd(&count, 1) + tile[i];"
    ),
    "written before read": compute(
        "for (var k = i; k < 8; k += 4) { other[k] = a[k]; tile[k] = k; } workgroupBarrier(); out[i] = tile[other[i]];"
    ),
    "uniform loads": compute("out[i] = workgroupUniformLoad(&count) + workgroupUniformLoad(&tile[3]);"),
    "an exchange": compute(
        "loop { let old = atomicLoad(&count);"
        "if atomicCompareExchangeWeak(&count, old, old * 3 + i).exchanged { break; } }"
    ),
    "a counter of rounds": compute("var x = a[0]; var n = 0u; while x != 1 { x = a[x]; n += 3; } out[i] = n;"),
    "a tightened limit": compute("var s = 0u; for (var k = i; k < u.n; k += 4) { s += a[k]; } out[i] = s;"),
    "a tightened signed limit": compute("var s = 0u; for (var k = 9; k >= u.step; k--) { s += a[k]; } out[i] = s;"),
    "a counter that wraps": compute("for (var k = 2u; k < 3u; k--) { out[i * 3 + k] = k; }"),
    "a copied loop": compute("var s = 0u; for (var k = 0u; k < 16; k++) { s += a[u.n + k]; } out[i] = s;"),
    "counters that start alike": compute(
        "var x = 0u; var y = 0u; for (var k = 0u; k < u.n; k++) { y += a[k]; x ^= y; } out[i] = x * y;"
    ),
    "early returns": compute(
        "out[i] = find(a[i]);",
        "fn find(x: u32) -> u32 { var seen = false; if x > 3 { if a[1] == 2 { return 5; } seen = true; }"
        "for (var k = 0u; k < x; k++) { switch a[k] { case 7: { return k; } default: {} } } return u32(seen); }",
    ),
    "pointer parameters": compute(
        "var v = array(1u, 2u); add(&v[a[0]]); put(&out[i], v[1]);",
        "fn add(p: ptr<function, u32>) { *p += 3; } fn put(p: ptr<storage, u32, read_write>, x: u32) { *p = x; }",
    ),
    "texels": compute("textureStore(canvas, vec2(i, u.n), vec4u(textureLoad(picture, vec2(u.step), a[0], a[1])));"),
    "the size of a level": compute("out[i] = textureDimensions(picture, a[0]).x + textureLoad(canvas, vec2(i, 0)).x;"),
    "views": compute("(*bufferArrayView<array<u32>>(&raw, a[0], a[1]))[a[2]] = 1;"),
    "shuffles": compute("out[i] = subgroupShuffle(i, u.step) + subgroupShuffleUp(a[i], 1);"),
    "discard": fragment(
        "if uv.x < 0 { discard; } out[0] = 1; return textureSampleBias(picture, smooth_, uv, u.step, uv.y);"
    ),
    "samples and depth": fragment(
        "return p.x + f32(s);", "@builtin(position) p: vec4f, @builtin(sample_index) s: u32", "@builtin(frag_depth) f32"
    ),
    "a vertex": HEADER + "struct Out { @builtin(position) p: vec4f, @location(0) @interpolate(flat, either) n: u32 }"
    "@vertex fn main(@builtin(vertex_index) v: u32) -> Out {"
    "if v == 0 { return Out(); } return Out(vec4(u.scale), a[v]); }",
}


def compiled(source, **options):
    return retint.compile(source, target="spirv", **options).code


def is_proved(source, binary, **keywords):
    """By the first attempt alone, which is the one that real shaders need."""
    with mock.patch.object(check, "Search") as search, mock.patch.object(check, "_attempts", side_effect=lambda _: []):
        search().quickly.return_value = None
        search().thoroughly.return_value = mock.Mock(message="", assumptions=())
        return retint.equivalent(source, binary, **keywords).verdict == "equivalent"


@pytest.mark.parametrize("name", SHADERS)
def test_our_output_is_proved(name):
    source = SHADERS[name]
    output = retint.compile(source, target="spirv")
    assert is_proved(source, optimised(output.code, "--strip-debug"), bindings=output.bindings)
    assert is_proved(source, compiled(source, optimise=False, spirv_version="1.6"))


@pytest.mark.parametrize(
    "name", ["guards that go", "signed division", "zeroing by an odd step", "a tightened limit", "texels"]
)
def test_it_needs_no_solver(name):
    with mock.patch.object(Oracle, "_solve", side_effect=AssertionError):
        assert is_proved(SHADERS[name], compiled(SHADERS[name]))


@pytest.mark.parametrize("name", ["guards that stay", "counters that start alike", "zeroing", "discard"])
def test_it_is_proved_after_spirv_opt(name):
    binary = compiled(SHADERS[name])
    assert is_proved(SHADERS[name], optimised(binary, "-O"))


def test_two_binaries_are_compared_without_guards():
    unguarded = compiled(SHADERS["guards that stay"], robustness=False)
    guarded = compiled(SHADERS["guards that stay"])
    assert is_proved(unguarded, guarded)
    assert not is_proved(guarded, unguarded)


def test_only_a_bounded_loop_needs_the_assumption_that_it_ends():
    def assumes(name):
        return ENDS in retint.equivalent(SHADERS[name], compiled(SHADERS[name])).assumptions

    assert assumes("a counter of rounds")
    assert assumes("a tightened limit")
    assert not assumes("a copied loop")


@pytest.mark.parametrize(
    ("name", "device"), [("guards that stay", "robust_buffer_access"), ("texels", "robust_image_access2")]
)
def test_a_guard_is_left_only_to_a_device_that_is_named(name, device):
    source, binary = SHADERS[name], compiled(SHADERS[name], device=device)
    assert (
        "no index of the first shader is out of range" in retint.equivalent(source, binary, device=device).assumptions
    )
    assert not is_proved(source, binary)
    assert not is_proved(source, compiled(source, robustness=False), device="robust_buffer_access,robust_image_access")


def test_the_device_may_zero_memory():
    assert is_proved(SHADERS["zeroing"], compiled(SHADERS["zeroing"], device="zero_initialize_workgroup_memory"))


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("guards that stay", "buffer_guards"),
        ("views", "buffer_guards"),
        ("texels", "texture_guards"),
        ("the size of a level", "texture_guards"),
        ("shuffles", "robustness"),
        ("unsigned division", "division_guards"),
        ("signed division", "division_guards"),
        ("conversions", "conversion_guards"),
        ("zeroing", "workgroup_init"),
        ("zeroing by a loop", "workgroup_init"),
    ],
)
def test_code_without_a_guard_is_not_cleared(name, option):
    assert proof_alone(SHADERS[name], compiled(SHADERS[name], **{option: False})).verdict != "equivalent"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a tightened limit", "k < u.n", "k < min(u.n, 0xfffffffbu)"),
        ("a counter of rounds", "x != 1", "x != 1 && n < 3000000000"),
        ("a counter that wraps", "k < 3u", "k != 0"),
        ("written before read", "k < 8", "k < 7"),
        ("zeroing", "tile[a[i] % 4 * 2]", "tile[i + 4] = 0; tile[i] = 1; workgroupBarrier(); tile[a[i] % 4 * 2]"),
        ("zeroing", "workgroupBarrier();", ""),
        ("early returns", "{ return 5; }", "{}"),
        ("discard", "if uv.x < 0 { discard; } out[0] = 1;", "out[0] = 1; if uv.x < 0 { discard; }"),
    ],
)
def test_the_output_of_another_source_is_not_cleared(name, old, new):
    assert not is_proved(SHADERS[name], compiled(SHADERS[name].replace(old, new)))


def test_a_limit_stays_where_the_loop_has_another_way_out():
    source = compute("var s = 0u; for (var k = i; k < %s; k += 4) { s++; if s == a[0] { break; } } out[i] = s;")
    assert not is_proved(source % "u.n", compiled(source % "min(u.n, 0xfffffffcu)"))


SWAPS = {"OpIAdd": "OpISub", "OpIMul": "OpIAdd", "OpULessThan": "OpULessThanEqual", "OpIEqual": "OpINotEqual"}


def mutants(binary):
    """Each has a wrong opcode, lacks a clamp or a barrier, or stores nothing where it should."""
    words, at = list(struct.unpack(f"<{len(binary) // 4}I", binary)), 5
    swaps = {OPCODES[old]: OPCODES[new] for old, new in SWAPS.items()}
    while at < len(words):
        opcode, inst = words[at] & 0xFFFF, words[at : at + (words[at] >> 16)]
        changed = None
        if opcode in swaps:
            changed = [inst[0] - opcode + swaps[opcode], *inst[1:]]
        elif opcode == OPCODES["OpExtInst"] and inst[4] == EXTENDED["UMin"]:
            changed = [4 << 16 | OPCODES["OpCopyObject"], *inst[1:3], inst[5]]
        elif opcode in (OPCODES["OpControlBarrier"], OPCODES["OpStore"]):
            changed = []
        if changed is not None:
            wrong = [*words[:at], *changed, *words[at + len(inst) :]]
            yield at, struct.pack(f"<{len(wrong)}I", *wrong)
        at += len(inst)


@pytest.mark.in_turns
@pytest.mark.parametrize(
    "name",
    [
        "guards that stay",
        "zeroing",
        "zeroing by a loop",
        "zeroing by an odd step",
        "written before read",
        "counters that start alike",
        "texels",
    ],
)
def test_no_mutant_is_cleared(name):
    wrong = dict(mutants(compiled(SHADERS[name])))
    assert len(wrong) >= 4
    assert not [at for at, binary in wrong.items() if is_proved(SHADERS[name], binary)]


@pytest.mark.parametrize(
    ("operation", "is_zero"), [("OpISub %u32 %one %one", True), ("OpISub %u32 %undefined %undefined", False)]
)
def test_each_use_of_an_undefined_value_may_differ(operation, is_zero):
    binary = assemble(f"""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %out
        OpExecutionMode %main OriginUpperLeft
        OpDecorate %out Location 0
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %u32 = OpTypeInt 32 0
        %pointer = OpTypePointer Output %u32
        %out = OpVariable %pointer Output
        %one = OpConstant %u32 1
        %main = OpFunction %void None %signature
        %start = OpLabel
        %undefined = OpUndef %u32
        %result = {operation}
        OpStore %out %result
        OpReturn
        OpFunctionEnd
    """)
    assert is_proved("@fragment fn main() -> @location(0) u32 { return 0; }", binary) == is_zero


def test_the_second_side_may_give_zero_for_what_the_first_leaves_undefined():
    text = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 colour; void main() { colour.rgb = uv.xyx; }"
    binary = from_glsl(text, "fragment")
    assert retint.equivalent(binary, retint.compile(binary, target="wgsl").code).verdict == "equivalent"


def test_a_point_size_that_only_the_first_binary_is_sure_to_store_is_assumed():
    text = "void main() { gl_Position = vec4(1); %s }"
    stores = ("", "gl_PointSize = 1;", "if (gl_VertexIndex > 0) gl_PointSize = 1;")
    never, always, sometimes = (from_glsl(text % store, "vertex") for store in stores)
    assumption = "a point has a size of 1 wherever the second shader stores none"

    assert assumption in retint.equivalent(always, sometimes).assumptions
    assert assumption in retint.equivalent(always, never).assumptions
    assert assumption not in retint.equivalent(never, always).assumptions
