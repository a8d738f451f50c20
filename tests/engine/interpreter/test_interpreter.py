"""Holds the interpreter against the specification's cases and against lavapipe, which runs the source through naga."""

import re
from pathlib import Path

import numpy as np
import pytest

import retint
from tests import support

CASES = {path.stem: path.read_text() for path in sorted((Path(__file__).parents[2] / "cases").glob("*.wgsl"))}
RANDOM = np.random.default_rng(1)
OUT = "@group(0) @binding(1) var<storage, read_write> out: array<vec4<{}>>;"


def words(data):
    return np.frombuffer(data, "u4").tolist()


@pytest.mark.parametrize("name", [name for name, source in CASES.items() if "// output:" in source])
def test_case(name):
    source = CASES[name]
    given, expected = (
        [int(word, 16) for word in re.search(f"// {key}: (.*)", source)[1].split()] for key in ("input", "output")
    )
    buffers = dict.fromkeys(re.findall(r"var<(?:uniform|storage, read)> (\w+)", source), np.array(given, "u4"))

    result = retint.run(source, {**buffers, "output": bytes(4 * len(expected))}, size=(4, 2))

    assert words(result.buffers["output"]) == expected


def both(source, resources, **launch):
    """What the interpreter and lavapipe leave in each buffer."""
    theirs = support.run(source, support.REFERENCE, resources, **launch)
    mine = {
        name: retint.Sampler(value.filter, value.address, value.compare or "less")
        if isinstance(value, support.Sampler)
        else value
        for name, value in resources.items()
    }
    return retint.run(source, mine, **launch), theirs


def over_inputs(kind, result_kind, expressions, data):
    lines = "\n".join(f"out[i * {len(expressions)} + {k}] = {text};" for k, text in enumerate(expressions))
    source = f"""@group(0) @binding(0) var<storage, read> data: array<vec4<{kind}>>; {OUT.format(result_kind)}
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let i = id.x; let a = data[3 * i]; let b = data[3 * i + 1]; let c = data[3 * i + 2]; {lines} }}"""
    count = len(data) // 3
    out = np.zeros((count, len(expressions), 4), {"u32": "u4", "i32": "i4", "f32": "f4"}[result_kind])
    mine, theirs = both(source, {"data": data, "out": out}, workgroups=(count,))
    return np.frombuffer(mine.buffers["out"], out.dtype).reshape(out.shape), theirs["out"]


@pytest.mark.parametrize("kind", ["i32", "u32"])
def test_integer_operations(kind):
    edges = np.array([0, 1, 2, 7, 31, 32, 33, 2**31 - 1, 2**31, 2**32 - 1], "u4")
    data = np.where(
        RANDOM.random((96, 4)) < 0.5, RANDOM.choice(edges, (96, 4)), RANDOM.integers(0, 2**32, (96, 4), "u4")
    )
    expressions = [
        *(f"a {symbol} b" for symbol in "+-*/&|^"),
        *(f"a {symbol} (vec4u(b) & vec4u(31))" for symbol in ("<<", ">>")),
        *(f"select(a, b, a {symbol} c)" for symbol in ("<", "<=", "==", "!=", ">", ">=")),
        *(
            f"{name}(a)"
            for name in ("abs", "countOneBits", "countLeadingZeros", "countTrailingZeros", "reverseBits", "~")
        ),
        *("firstLeadingBit(a)", "firstTrailingBit(a)", "min(a, b)", "max(a, b)", "clamp(a, b, c)", "vec4(dot(a, b))"),
        "(a & vec4(0xffff)) % (b & vec4(0xff))",
        "extractBits(a, u32(b.x) & 15, u32(b.y) & 15)",
        "insertBits(a, c, u32(b.x) & 15, u32(b.y) & 15)",
    ]

    mine, theirs = over_inputs(kind, kind, expressions, data)

    assert [text for k, text in enumerate(expressions) if (mine[:, k] != theirs[:, k]).any()] == []


def test_float_operations():
    unary = """abs ceil floor round trunc fract sign saturate sin cos tan atan sinh cosh tanh exp exp2 degrees radians
        normalize"""
    expressions = [
        *(f"a {symbol} b" for symbol in "+-*/%"),
        *(f"{name}(a)" for name in unary.split()),
        *(f"{name}(abs(a))" for name in ("sqrt", "inverseSqrt", "log", "log2")),
        *(f"{name}(a, b)" for name in ("min", "max", "step", "atan2", "reflect")),
        *(f"{name}(a, b, c)" for name in ("fma", "mix", "faceForward")),
        *("pow(abs(a), b)", "smoothstep(a, a + abs(b), c)", "ldexp(a, vec4i(b))", "frexp(a).fract", "modf(a).whole"),
        *(
            "vec4(dot(a, b), length(a), distance(a, b), determinant(mat2x2(a.xy, b.xy)))",
            "vec4(cross(a.xyz, b.xyz), 0)",
        ),
        *(
            "mat3x4(a, b, c) * a.xyz",
            "vec4(a * mat3x4(a, b, c), 0)",
            "(mat2x4(a, b) * transpose(mat2x2(c.xy, c.zw)))[1]",
        ),
        *("unpack4x8snorm(pack4x8snorm(a))", "unpack4x8unorm(pack4x8unorm(a))", "vec4f(vec4i(a * 9))"),
    ]

    mine, theirs = over_inputs("f32", "f32", expressions, RANDOM.uniform(-3, 3, (48, 4)).astype("f4"))

    assert [text for k, text in enumerate(expressions) if not np.allclose(mine[:, k], theirs[:, k], 2e-3, 1e-3)] == []


def test_workgroups_barriers_atomics_and_layout():
    source = """
        struct Item { weight: vec3f, tag: u32, turn: mat2x3f }
        struct Results { largest: atomic<u32>, sums: array<u32, 6>, items: array<Item> }
        @group(0) @binding(0) var<storage, read> data: array<u32>;
        @group(0) @binding(1) var<storage, read_write> out: Results;
        var<workgroup> tile: array<u32, 8>;
        var<workgroup> odd: atomic<u32>;
        @compute @workgroup_size(4, 2)
        fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u,
                @builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {
            let number = group.y * count.x + group.x;
            tile[i] = data[number * 8 + i];
            if i == 0 { atomicStore(&odd, 0u); }
            workgroupBarrier();
            atomicAdd(&odd, tile[i] & 1);
            atomicMax(&out.largest, tile[i]);
            for (var s = 4u; s > 0; s /= 2) {
                workgroupBarrier();
                if i < s { tile[i] += tile[i + s]; }
            }
            let sum = workgroupUniformLoad(&tile[0]);
            if i == 7 {
                out.sums[number] = sum * 16 + atomicLoad(&odd);
                out.items[number] = Item(vec3f(id), arrayLength(&out.items), mat2x3f(vec3f(1, 2, 3), vec3f(group)));
            }
        }"""
    resources = {"data": RANDOM.integers(0, 1000, 48, "u4"), "out": np.zeros(8 + 12 * 6, "u4")}

    mine, theirs = both(source, resources, workgroups=(3, 2))

    assert words(mine.buffers["out"]) == theirs["out"].tolist()


def test_quads_derivatives_and_discard():
    source = f"""{OUT.format("f32")}
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            if (u32(at.x) + u32(at.y)) % 3 == 0 {{ discard; }}
            let height = at.x * at.x + 3 * at.y * at.y;
            let slopes = vec4(dpdxFine(height), dpdyFine(height), dpdxCoarse(height), fwidthFine(-height));
            out[u32(at.y) * 5 + u32(at.x)] = slopes;
            return slopes + 1;
        }}"""
    resources = {"out": np.zeros((15, 4), "f4")}
    theirs = support.run(source, "spirv", resources, size=(5, 3))

    mine = retint.run(source, resources, size=(5, 3))

    assert mine.buffers["out"] == theirs["out"].tobytes()
    assert [list(colour or [0] * 4) for colour in mine.results] == theirs["colour"].reshape(-1, 4).tolist()
    assert mine.discarded == [(x + y) % 3 == 0 for y in range(3) for x in range(5)]


def mips(*layers):
    return [RANDOM.random((*layers, n, n, 4), "f4") for n in (8, 4, 2)]


TEXTURES = {
    "2d": (
        mips(),
        [
            "textureSample(t, s, uv)",
            "textureSampleLevel(t, s, uv * 3, 1, vec2(1, -2))",
            "textureSampleGrad(t, s, uv, vec2(0.5, 0), vec2(0, 0.25))",
            "textureGather(2, t, s, uv * 2)",
            "textureLoad(t, vec2u(at.xy) / 2, 1)",
            "vec4f(vec4(textureDimensions(t, 1), textureNumLevels(t), 0))",
        ],
    ),
    "2d_array": (mips(3), ["textureSampleLevel(t, s, uv, i32(at.x) - 1, 0)", "vec4f(f32(textureNumLayers(t)))"]),
    "3d": ([RANDOM.random((4, 4, 4, 4), "f4")], ["textureSampleLevel(t, s, vec3(uv, uv.x + uv.y), 0)"]),
    "cube": (
        mips(6),
        [f"textureSampleLevel(t, s, vec3(uv * 0.7, sign(uv.x)).{axes}, 0)" for axes in ("xyz", "zxy", "yzx")],
    ),
}


@pytest.mark.parametrize("sampler", [("nearest", "mirror-repeat"), ("linear", "repeat"), ("linear", "clamp-to-edge")])
@pytest.mark.parametrize("dimension", TEXTURES)
def test_textures(dimension, sampler):
    levels, expressions = TEXTURES[dimension]
    lines = "\n".join(f"out[{k * 8} + u32(at.y) * 4 + u32(at.x)] = {text};" for k, text in enumerate(expressions))
    source = f"""{OUT.format("f32")}
        @group(0) @binding(2) var t: texture_{dimension}<f32>; @group(0) @binding(3) var s: sampler;
        @fragment fn main(@builtin(position) at: vec4f) {{ let uv = at.xy * 0.11 - 0.131; {lines} }}"""
    out = np.zeros((len(expressions), 32), "f4")

    mine, theirs = both(source, {"t": levels, "s": support.Sampler(*sampler), "out": out}, size=(4, 2))

    close = np.isclose(np.frombuffer(mine.buffers["out"], "f4").reshape(out.shape), theirs["out"], atol=0.01)
    assert [text for text, row in zip(expressions, close, strict=True) if not row.all()] == []


def test_storage_texture():
    source = """@group(0) @binding(0) var t: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(3, 2) fn main(@builtin(local_invocation_id) id: vec3u) {
            textureStore(t, id.xy, vec4(f32(id.x) * 0.6, f32(id.y) * 0.31, -1, 0.2));
        }"""

    mine, theirs = both(source, {"t": np.zeros((2, 3, 4), "u1")})

    assert np.allclose(np.array(mine.textures["t"].texels) * 255, theirs["t"].reshape(-1, 4), atol=1e-3)


def test_an_unsigned_float_format_holds_no_negative_number():
    source = """@group(0) @binding(0) var t: texture_storage_2d<rg11b10ufloat, write>;
        @group(0) @binding(1) var<uniform> colour: vec4f;
        @compute @workgroup_size(1) fn main() { textureStore(t, vec2(0), colour); }"""
    result = retint.run(source, {"t": np.zeros((1, 1, 4), "f4"), "colour": np.array([-np.inf, -2, 2, 1], "f4")})
    assert result.textures["t"][0, 0] == (0, 0, 2, 1)


def test_subgroups_meet_again_after_a_branch():
    source = f"""enable subgroups; diagnostic(off, subgroup_uniformity); {OUT.format("u32")}
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {{
            var among_odd = 0u;
            if i % 2 == 1 {{ among_odd = subgroupAdd(i); }}
            out[i] = vec4(among_odd, subgroupExclusiveAdd(i), subgroupBallot(i % 3 == 0).x, quadSwapDiagonal(i));
        }}"""

    out = np.frombuffer(retint.run(source, {"out": bytes(128)}).buffers["out"], "u4").reshape(8, 4)

    assert out.T.tolist() == [
        [0, 4, 0, 4, 0, 12, 0, 12],
        [0, 0, 1, 3, 0, 4, 9, 15],
        [9] * 4 + [4] * 4,
        [3, 2, 1, 0, 7, 6, 5, 4],
    ]


def test_functions_vertices_and_overrides():
    source = """override scale = 2.0;
        struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) number: u32 }
        fn bump(p: ptr<function, vec2i>, by: i32) -> i32 { (*p).y += by; return (*p).x; }
        @vertex fn main(@location(0) at: vec2f, @builtin(vertex_index) number: u32) -> Out {
            return Out(vec4(at * scale, 0, 1), number);
        }"""

    call = retint.run(source, function="bump", inputs={"p": (1, 2), "by": 5})
    draw = retint.run(
        source, inputs=[{"at": (1, 2)}, {"at": np.array([3, 4], "f4").tobytes()}], overrides={"scale": 10}
    )

    assert (call.results, words(call.buffers["p"])) == ([1], [1, 7])
    assert draw.results == [{"at": (10, 20, 0, 1), "number": 0}, {"at": (30, 40, 0, 1), "number": 1}]


@pytest.mark.parametrize(
    ("resources", "error", "message"),
    [
        ({}, retint.RunError, "uses 'out', which was not given"),
        ({"out": bytes(8)}, retint.RunError, "'out' needs 16 bytes, but has 8"),
        ({"out": [1, 2]}, TypeError, "'out' takes bytes or an array, not list"),
        ({"oot": b""}, ValueError, "no resource 'oot'"),
        ({(0, 1): bytes(16)}, retint.RunError, "still running after 1000 steps"),
    ],
)
def test_mistakes(resources, error, message):
    source = OUT.format("u32") + "@compute @workgroup_size(1) fn main() { while out[0].x == 0 {} }"

    with pytest.raises(error, match=message):
        retint.run(source, resources, max_steps=1000)
