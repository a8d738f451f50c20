"""The reader makes some SPIR-V stronger than it is, which suits compiling. No verdict may rest on that."""

import re

import pytest

import retint
from tests.support import spirv_dis
from tests.support.binaries import assemble, from_glsl

HEADER = """
enable subgroups;
@group(0) @binding(0) var<storage, read_write> data: array<u32, 8>;
@group(0) @binding(1) var<storage, read_write> total: atomic<u32>;
@group(0) @binding(2) var<storage, read_write> rest: array<u32>;
@group(0) @binding(3) var canvas: texture_storage_2d<r32uint, read_write>;
var<workgroup> tile: array<u32, 4>;
var<workgroup> count: atomic<u32>;
"""


def compute(body):
    return f"{HEADER}@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"


BUFFER = compute("data[i] = i; storageBarrier(); data[4 + i] = data[3 - i];")
TILE = compute("tile[i] = i; workgroupBarrier(); data[i] = tile[3 - i];")
TWICE = compute("tile[i] = i; workgroupBarrier(); let x = tile[3 - i]; workgroupBarrier(); tile[i] = x; data[i] = x;")
IMAGE = compute(
    "textureStore(canvas, vec2(i, 0), vec4(i)); textureBarrier(); data[i] = textureLoad(canvas, vec2(3 - i, 0)).x;"
)
DEPTH = "@fragment fn main(@location(0) d: f32) -> @builtin(frag_depth) f32 { return d; }"
PAIR = "@fragment fn main(@location(0) d: f32) -> @location(0) vec2f { return vec2(0, d); }"
VULKAN = [
    ("OpCapability Shader", r'\g<0>\nOpCapability VulkanMemoryModel\nOpExtension "SPV_KHR_vulkan_memory_model"'),
    ("GLSL450\n", "Vulkan\n"),
]
NOT_PRIVATE = ("Op(Store|Load) .*", r"\g<0> NonPrivatePointer")


def constant(number):
    return r"%\w+ = OpTypeInt 32 0", rf"\g<0>\n%new = OpConstant %uint {number}"


def semantics(number):
    return [constant(number), (r"(OpControlBarrier \S+ \S+) \S+", r"\1 %new")]


def decorated(pattern, decoration):
    def change(text):
        id = re.search(pattern, text)[1]
        return text.replace("OpDecorate", f"OpDecorate {id} {decoration}\nOpDecorate", 1)

    return [change]


def changed(source, changes):
    text = spirv_dis(retint.compile(source, target="spirv", workgroup_init=False, depth_clamping=False).code)
    for change in changes:
        new = change(text) if callable(change) else re.sub(*change, text)
        assert new != text
        text = new
    return assemble(text)


WEAKER = {
    "a barrier that orders no memory": (BUFFER, semantics(0), "safe"),
    "a barrier that names memory but no order": (BUFFER, semantics(0x40), "safe"),
    "a barrier that only acquires": (TILE, semantics(0x102), "unknown"),
    "a barrier that only releases": (BUFFER, semantics(0x44), "safe"),
    "a barrier that does not wait": (TWICE, [(r"(?s)OpControlBarrier \S+(.*OpCon)", r"OpMemoryBarrier\1")], "unknown"),
    "a buffer that is not coherent": (BUFFER, [("OpDecorate .* Coherent", "")], "safe"),
    "an image that is not coherent": (IMAGE, [("OpDecorate .* Coherent", "")], "safe"),
    "private accesses": (TILE, [*VULKAN, *semantics(0x6108)], "unknown"),
    "stores that are never made available": (TILE, [*VULKAN, NOT_PRIVATE], "unknown"),
    "an atomic of one workgroup": (
        compute("atomicAdd(&total, i);"),
        [constant(2), (r"(OpAtomicIAdd \S+ \S+) \S+", r"\1 %new")],
        "safe",
    ),
    "a store to a read-only buffer": (
        TILE,
        decorated(r"(%\w+) = OpVariable \S+ StorageBuffer", "NonWritable"),
        "unknown",
    ),
    "a load of a write-only image": (IMAGE, decorated(r"(%\w+) = OpVariable \S+ UniformC", "NonReadable"), "unknown"),
    "a sum that must not wrap": (compute("data[i] += 5;"), decorated(r"(%\w+) = OpIAdd", "NoUnsignedWrap"), "unknown"),
    "a loop whose rounds must not depend on each other": (
        compute("if i == 0 { for (var n = 1; n < 8; n++) { data[n] = data[n - 1] + 1; } }"),
        [(r"(OpLoopMerge \S+ \S+) None", r"\1 DependencyInfinite")],
        "unknown",
    ),
    "a function that must have no effect": (
        compute("data[i] = 5;"),
        [(r"(OpFunction \S+) None", r"\1 Pure")],
        "unknown",
    ),
    "a sum of 16 bits": (compute("data[i] += 5;"), decorated(r"(%\w+) = OpIAdd", "RelaxedPrecision"), "safe"),
    "a broadcast for a shuffle": (
        compute("data[i] = subgroupShuffle(i, data[i]);"),
        [("OpGroupNonUniformShuffle ", "OpGroupNonUniformBroadcast ")],
        "safe",
    ),
    "a promise about the depth": (DEPTH, [(r"(OpExecutionMode \S+) DepthReplacing", r"\g<0>\n\1 DepthLess")], "safe"),
}


@pytest.mark.parametrize("name", WEAKER)
def test_a_weaker_binary_is_not_cleared(name):
    source, changes, safety = WEAKER[name]
    assert retint.equivalent(source, changed(source, [])).verdict == "equivalent"
    weaker = changed(source, changes)
    result = retint.equivalent(source, weaker)
    assert (result.verdict, result.reason[:21]) == ("unknown", "it was proved only if")
    assert retint.audit(weaker).verdict == safety


def test_robust_access_does_not_cover_a_pointer_that_is_declared_in_bounds():
    source, device = compute("rest[i] = 1;"), "robust_buffer_access"
    unguarded, guarded = (retint.compile(source, "spirv", device=names).code for names in (device, ()))

    def promised(binary):
        return assemble(spirv_dis(binary).replace("OpAccessChain", "OpInBoundsAccessChain"))

    def verdicts(binary, **device):
        return retint.audit(binary, **device).verdict, retint.equivalent(source, binary, **device).verdict

    assert verdicts(unguarded, device=device) == ("safe", "equivalent")
    assert verdicts(promised(unguarded), device=device) == ("unknown", "unknown")
    assert retint.audit(promised(unguarded)).verdict == "unsafe"
    assert verdicts(promised(guarded)) == ("safe", "equivalent")


def test_the_vulkan_memory_model_can_say_all_that_a_barrier_does():
    binary = changed(TILE, [*VULKAN, NOT_PRIVATE, *semantics(0x6108)])
    assert (retint.equivalent(TILE, binary).verdict, retint.audit(binary).verdict) == ("equivalent", "safe")


def test_a_liberty_of_both_sides_is_an_assumption():
    binary = changed(BUFFER, semantics(0x44))
    assert "each barrier both releases and acquires" in retint.equivalent(binary, binary).assumptions


def test_the_source_may_make_a_promise_about_the_depth():
    source = DEPTH.replace("frag_depth", "frag_depth, less")
    assert retint.equivalent(source, changed(source, [])).verdict == "equivalent"
    assert retint.equivalent(source.replace("less", "greater"), changed(source, [])).verdict == "unknown"


def test_a_component_without_a_variable_is_not_zero():
    shader = "layout(location = 0) in float d; layout(location = 0, component = 1) out float y; void main() { y = d; }"
    assert retint.equivalent(PAIR, from_glsl(shader, "fragment")).verdict == "unknown"


def test_a_binary_may_not_count_on_a_longer_buffer():
    source = compute("rest[3] = 1;")
    longer = source.replace("rest: array<u32>", "rest: array<u32, 4>")
    assert retint.equivalent(source, changed(longer, [])).verdict != "equivalent"


def test_wgsl_may_add_no_promise_about_the_depth():
    promising = DEPTH.replace("fn main", "@early_depth_test(less_equal) fn main")
    assert retint.equivalent(DEPTH, promising, dialect="wgpu").verdict == "unknown"
    assert retint.equivalent(promising, DEPTH, dialect="wgpu").verdict == "equivalent"


@pytest.mark.parametrize("index", ["k", "nonuniformEXT(k)"])
def test_an_index_that_is_not_marked_is_assumed_uniform(index):
    shader = f"""#extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 0) uniform sampler2D pictures[2]; layout(location = 0) out vec4 colour;
    void main() {{ int k = int(gl_FragCoord.x > 1); colour = textureLod(pictures[{index}], vec2(0), 0); }}"""
    result = retint.audit(from_glsl(shader, "fragment"))
    assert (result.verdict, any("NonUniform" in one for one in result.assumptions)) == ("safe", index == "k")


@pytest.mark.parametrize(("format", "verdict"), [("r16uint", "equivalent"), ("r32uint", "unknown")])
def test_relaxed_precision_is_enough_for_a_small_format(format, verdict):
    source = compute("textureStore(canvas, vec2(i, 0), vec4(i));").replace("r32uint, read_write", f"{format}, write")
    binary = changed(source, decorated(r"(%\w+) = OpVariable \S+ UniformC", "RelaxedPrecision"))
    assert retint.equivalent(source, binary).verdict == verdict


def test_zeroing_counts_for_nothing_if_its_barrier_may_be_skipped():
    shader = """layout(local_size_x = 4) in; layout(binding = 0) buffer Data { uint data[8]; }; shared uint tile[4];
    void main() { uint i = gl_LocalInvocationIndex; switch (0) { default: tile[3 - i] = 0; %s barrier(); }
    tile[i] = i; barrier(); data[i] = tile[3 - i]; }"""
    assert retint.equivalent(TILE, from_glsl(shader % "")).verdict == "equivalent"
    assert retint.equivalent(TILE, from_glsl(shader % "if (gl_NumWorkGroups.y == 999) break;")).verdict != "equivalent"
