"""Explicit layouts keep their bytes: each case is compared with lavapipe running the binary itself."""

import itertools
import random

import numpy as np
import pytest

import retint
from tests.support import TARGETS, tint
from tests.support.binaries import ORIGINAL, assemble, from_glsl, from_hlsl, run_binaries, storage, uniform

WORDS = 4096
SOURCE = np.arange(1, WORDS + 1, dtype=np.float32)
PACKINGS = ("std140", "std430", "scalar")


def assert_same(binary, resources, targets=TARGETS):
    expected = run_binaries([binary], ORIGINAL, resources)
    assert any(not np.array_equal(expected[slot], resource.data) for slot, resource in resources.items())
    for target in targets:
        found = run_binaries([binary], target, resources)
        for slot, resource in resources.items():
            if resource.is_writable:
                np.testing.assert_array_equal(found[slot], expected[slot], f"{target}, binding {slot}")


def buffers():
    """A uniform to read, a buffer to write, and one with the number 1 for an index that no compiler knows."""
    ones = storage(np.ones(4, np.int32), is_writable=False)
    return {(0, 0): uniform(SOURCE), (0, 1): storage(-SOURCE), (0, 2): ones}


class Blocks:
    """Random structs, and the ways into them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.structs = {}

    def member(self, depth):
        shapes = ["float", "float", "vec2", "vec3", "vec3", "vec4", "mat2", "mat3x2", "mat2x3", "mat3", "mat4x3"]
        name = self.struct(depth - 1) if depth and self.random.random() < 0.3 else self.random.choice(shapes)
        return name, self.random.choice([(), (), (), (2,), (3,), (2, 2)][: 6 if depth == 2 else 4])

    def struct(self, depth):
        members = [self.member(depth) for _ in range(self.random.randint(1, 3) + 2 * (depth == 2))]
        self.structs[name := f"S{len(self.structs)}"] = members
        return name

    def path(self, name, counts=()):
        """It may stop at any depth, and each index may be one that is only known at run time."""
        if self.random.random() < 0.2:
            return ""
        index = self.random.choice(["[0]", "[1]", "[one]"])
        if counts:
            return index + self.path(name, counts[1:])
        if name in self.structs:
            number = self.random.randrange(len(self.structs[name]))
            return f".m{number}{self.path(*self.structs[name][number])}"
        return "" if name == "float" else index + self.path("vec" if name.startswith("mat") else "float")

    def members(self, name):
        return " ".join(
            f"{type} m{number}{''.join(f'[{count}]' for count in counts)};"
            for number, (type, counts) in enumerate(self.structs[name])
        )

    def shader(self, source, target):
        top = self.struct(2)
        structs = "\n".join(f"struct {name} {{ {self.members(name)} }};" for name in self.structs)
        paths = [f".m{number}{self.path(*member)}" for number, member in enumerate(self.structs[top]) for _ in range(2)]
        return f"""
            #extension GL_EXT_scalar_block_layout : require
            {structs}
            layout({source}, binding = 0) uniform Source {{ {self.members(top)} }} source;
            layout({target}, binding = 1) buffer Target {{ {self.members(top)} }} target;
            layout(binding = 2) readonly buffer Ones {{ int one; }};
            void main() {{ {" ".join(f"target{path} = source{path};" for path in paths)} }}"""


LAYOUTS = [f"{packing}, {order}" for packing, order in itertools.product(PACKINGS, ("row_major", "column_major"))]


@pytest.mark.parametrize("seed", range(len(LAYOUTS)))
def test_random_blocks(seed):
    text = Blocks(seed).shader(LAYOUTS[seed % 6], LAYOUTS[(seed + 3 + seed // 6) % 6])
    version = "vulkan1.2" if seed % 2 else "vulkan1.0"  # OpCopyLogical, and BufferBlock
    assert_same(from_glsl(text, "compute", "--target-env", version), buffers(), [TARGETS[seed % 5]])


DIRECTX = """
struct Light { float3 colour; float2 cone; };
struct Data {
    float first; float3 packed; float weights[3]; float after_array; float2x2 small; float after_matrix;
    Light light; float after_struct; row_major float3x2 rows; float4 last;
};
[[vk::binding(0)]] ConstantBuffer<Data> source;
[[vk::binding(1)]] RWStructuredBuffer<Data> target;
[[vk::binding(2)]] StructuredBuffer<int> ones;
[numthreads(1, 1, 1)] void main() {
    int one = ones[0];
    target[one] = source;
    target[0].packed[one] = source.weights[one + 1] + source.packed[one];
    target[0].weights[one] = source.small[one][0] + source.rows[one + 1][one];
    target[0].rows[one] = source.light.cone;
}"""


@pytest.mark.parametrize(
    ("flags", "targets"), [(["-fvk-use-dx-layout"], TARGETS), (["-fvk-use-scalar-layout"], ["wgsl"]), ([], ["wgsl"])]
)
def test_dxc_packings(flags, targets):
    assert_same(from_hlsl(DIRECTX, "compute", *flags), buffers(), targets)


def test_reflection_has_the_offsets_of_the_pieces():
    reflection = retint.reflect(from_hlsl(DIRECTX))
    fields = reflection.dtype("source").fields
    assert [fields[name][1] for name in ("first", "packed_x", "packed_z", "weights")] == [0, 4, 12, 16]


def test_decorations_for_reflection_mean_nothing():
    plain, decorated = (from_hlsl(DIRECTX, "compute", *flags) for flags in ([], ["-fspv-reflect"]))
    assert retint.compile(plain, "wgsl").code == retint.compile(decorated, "wgsl").code


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_uniform_block_needs_no_language_extension(packing):
    binary = from_glsl(
        f"#extension GL_EXT_scalar_block_layout : require\nlayout({packing}) uniform;"
        + """
        struct Small { float x; };
        layout(binding = 0) uniform Source { float a[3]; mat2 b; Small c; float d; layout(row_major) mat3x2 e; };
        layout(binding = 1) buffer Target { float sum; int i; };
        void main() { sum = a[i] + b[i].x + c.x + d + e[i].y; }"""
    )
    assert not retint.check(retint.compile(binary, "wgsl").code, features="none")


def test_long_arrays_are_copied_by_loops():
    text = """
        layout(std140, binding = 0) uniform Source { vec2 source[40]; };
        layout(std140, binding = 1) buffer Target { vec2 target[40]; };
        void main() { target = source; }"""
    binary = from_glsl(text, "compute", "--target-env", "vulkan1.2")
    assert len(retint.compile(binary, "wgsl").code) < 2000
    assert_same(binary, buffers(), ["spirv"])


def test_run_time_arrays_keep_their_stride_and_length():
    binary = from_glsl("""
        #extension GL_EXT_scalar_block_layout : require
        struct Particle { vec2 place; vec3 speed; };
        layout(scalar, binding = 1) buffer Target { float count; Particle particles[]; };
        void main() { count = particles.length(); particles[int(count) - 1].speed = particles[3].speed.zxy; }""")
    assert_same(binary, {(0, 1): storage(SOURCE[:101])}, ["wgsl", "hlsl", "glsl"])


def test_push_constants_start_anywhere_and_may_hold_arrays():
    text = """
        layout({}) {} Push {{ layout(offset = 20) float a; vec3 b[2]; layout(row_major) mat2x3 c; float d[3]; }};
        layout(binding = 1) buffer Target {{ vec3 sums[2]; }};
        void main() {{ int one = int(-sums[0].x); sums[0] = a + b[one]; sums[1] = c[one] + d[one + 1]; }}"""
    resources = {(0, 0): storage(SOURCE), (0, 1): storage(-SOURCE[:8])}
    expected = run_binaries([from_glsl(text.format("binding = 0", "buffer"))], ORIGINAL, resources)[0, 1]
    code = retint.compile(from_glsl(text.format("push_constant", "uniform")), "wgsl").code
    tint(code)
    found = retint.run(code, {"Push": SOURCE[:32], "Target": -SOURCE[:8]}).buffers["Target"]
    np.testing.assert_array_equal(np.frombuffer(found, np.float32), expected)


def test_integers_that_are_used_atomically():
    binary = from_glsl("""
        layout(local_size_x = 8) in;
        struct Bin { uint count; int most; float weight; };
        layout(binding = 0) buffer Counts { uint plain; uvec4 lanes; Bin copy; Bin bins[]; };
        shared Bin local[2];
        void add(uint i) { atomicAdd(local[i % 2].count, i); atomicMax(bins[i % 3].most, int(i)); }
        void main() {
            uint i = gl_LocalInvocationIndex;
            if (i < 2) local[i] = Bin(100, 1, 0.5);
            barrier();
            add(i);
            atomicAdd(lanes.y, 2);
            barrier();
            if (i == 0) { plain = lanes.z + local[0].count; copy = local[1]; bins[3] = copy; }
        }""")
    assert_same(binary, {(0, 0): storage(np.zeros(32, np.uint32))}, ["wgsl", "spirv", "hlsl"])


MEMORY = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %floats ArrayStride 8
OpDecorate %Pair Block
OpMemberDecorate %Pair 0 Offset 24
OpMemberDecorate %Pair 1 Offset 4
OpDecorate %source DescriptorSet 0
OpDecorate %source Binding 0
OpDecorate %target DescriptorSet 0
OpDecorate %target Binding 1
%void = OpTypeVoid
%action = OpTypeFunction %void
%float = OpTypeFloat 32
%int = OpTypeInt 32 1
%two = OpConstant %int 2
%floats = OpTypeArray %float %two
%Pair = OpTypeStruct %float %floats
%in_buffer = OpTypePointer StorageBuffer %Pair
%in_private = OpTypePointer Private %Pair
%source = OpVariable %in_buffer StorageBuffer
%target = OpVariable %in_buffer StorageBuffer
%between = OpVariable %in_private Private
%main = OpFunction %void None %action
%start = OpLabel
OpCopyMemory %between %source Aligned 4
%same = OpCopyObject %in_buffer %target
OpCopyMemory %same %between
OpReturn
OpFunctionEnd
"""


def test_one_type_in_two_spaces_with_its_members_out_of_order():
    assert_same(assemble(MEMORY), {(0, 0): storage(SOURCE[:8]), (0, 1): storage(-SOURCE[:8])}, ["wgsl"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Offset 24", "Offset 12", "overlaps another"),
        ("Offset 24", "Offset 26", "not aligned"),
        ("OpDecorate %floats ArrayStride 8", "", "has no stride"),
        ("OpMemberDecorate %Pair 1 Offset 4", "", "has no offset"),
        ("Aligned 4", "Volatile", "memory operand Volatile"),
        ("%target Binding 1", "%target Binding 0", "which are one resource"),
    ],
)
def test_faults(old, new, message):
    with pytest.raises(retint.CompileError, match=message):
        retint.parse(assemble(MEMORY.replace(old, new)))


def test_a_uniform_array_stays_whole_at_any_multiple_of_16():
    binary = from_glsl("""
        layout(binding = 0) uniform Source { vec4 first[4]; vec4 gap; mat4 second[2]; };
        layout(binding = 1) buffer Target { vec4 sum; int i; };
        void main() { sum = first[i] + second[i][0]; }""")
    assert list(retint.reflect(binary).structs["Source"].members) == ["first", "gap", "second"]
