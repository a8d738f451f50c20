"""Buffers with another type on each side. Each pair is one shader with `«before‖after»` where the two differ."""

import re

import pytest

import retint

from .mutants import proof_alone, replays


def shader(type, body, space="storage, read_write", more=""):
    binding = "" if space == "workgroup" else "@group(0) @binding(0)"
    return f"""enable f16;
    struct Cell {{ scale: f32, parts: array<u32, 4> }}
    struct Padded {{ a: vec3u, b: vec2i }}
    struct Tail {{ count: atomic<i32>, @align(16) items: array<vec2u> }}
    struct Wrapper {{ inner: array<Cell> }}
    {binding} var<{space}> b: {type};
    @group(0) @binding(1) var<storage, read_write> out: array<u32, 8>;
    @group(0) @binding(2) var<uniform> n: vec4u;
    {more}
    @compute @workgroup_size(1) fn main() {{ {body} }}"""


def sides(text):
    return [re.sub("«(.*?)‖(.*?)»", side, text, flags=re.DOTALL) for side in (r"\1", r"\2")]


CELLS, WORDS = "«array<Cell>‖array<u32>»", "«arrayLength(&b)‖(arrayLength(&b) * 4 / 20)»"
# In each, `⟨right|wrong⟩` marks a change that makes it differ.
PAIRS = {
    "wrapper": shader("«array<Cell>‖Wrapper»", "b«‖.inner»[n.x].parts[«1‖⟨1|2⟩»] = arrayLength(&b«‖.inner»);"),
    "struct as words": shader(
        CELLS,
        f"let i = min(n.x, {WORDS} - 1); «b[i].parts[n.y & 3] += 1;‖b[((i * 20 + (n.y & 3) * 4 + ⟨4|0⟩) >> 2)] += 1;»",
    ),
    "length from bytes": shader("«Tail‖array<u32>»", "out[0] = «arrayLength(&b.items)‖(arrayLength(&b) - ⟨4|3⟩) / 2»;"),
    "padding is kept": shader(
        "«Padded‖array<u32, 8>»",
        "«b = Padded(n.xyz, vec2(-1));‖b[0] = n.x; b[1] = n.y; b[2] = n.z; ⟨|b[3] = 0;⟩ b[4] = ~0u; b[5] = ~0u;»",
    ),
    "floats as bits": shader(
        "«vec2f‖vec2u»",
        "«b = vec2(b.y, b.x * b.y);‖b = vec2(b.y, bitcast<u32>(bitcast<f32>(b.x) ⟨*|+⟩ bitcast<f32>(b.y)));»",
    ),
    "matrix in a uniform": shader(
        "«mat3x2f‖array<vec4u, 2>»",
        "let c = n.x % 3; out[0] = «bitcast<u32>(b[c].y)‖b[c * 8 / 16][c * 8 % 16 / 4 + ⟨1|0⟩]»;",
        "uniform",
    ),
    "whole array": shader(
        "«array<vec2u, 4>‖array<u32, 8>»",
        "«let copy = b; out[0] = copy[n.x & 3].y;‖out[0] = b[(n.x & 3) * ⟨2|1⟩ + 1];»",
        "storage",
    ),
    "halves of a word": shader("«array<f16, 2>‖u32»", "«b[0] = 1; b[1] = b[0] * 2;‖b = ⟨0x40003c00|0x3c004000⟩;»"),
    "half at any index": shader(
        "«array<f16, 8>‖array<vec2h, 4>»", "let i = n.x & 7; «b[i] += 1;‖b[i / 2][⟨i & 1|0⟩] += 1;»"
    ),
    "atomic of another sign": shader(
        "«Tail‖array<atomic<u32>, 6>»",
        "out[0] = «u32(atomicAdd(&b.count, -2))‖atomicAdd(&b[⟨0|1⟩], ~1u)»;",
    ),
    "workgroup memory": shader(
        "«array<vec2u, 4>‖array<u32, 8>»",
        "«b[n.x & 3].y‖b[(n.x & 3) * 2 + ⟨1|0⟩]» = 5; out[0] = «b[0].y‖b[1]»;",
        "workgroup",
    ),
    "view": shader(
        "«buffer<64>‖array<u32, 16>»",
        "«bufferView<array<vec2u>>(&b, 16 + (n.y & 7))[n.x & 3].y‖b[(n.x & 3) * 2 + ⟨5|6⟩]» = 7;",
    ),
    "length of a view": shader(
        "buffer",
        "out[0] = «arrayLength(bufferView<array<vec4u>>(&b, 0))‖bufferLength(&b) / ⟨16|8⟩»;",
    ),
    "view through a smaller parameter": shader(
        "buffer<64>",
        "out[0] = «sized(&b)‖⟨4|16⟩»;",
        more="""fn any(p: ptr<storage, buffer, read_write>) -> u32 { return arrayLength(bufferView<array<u32>>(p, 0)); }
        fn sized(p: ptr<storage, buffer<16>, read_write>) -> u32 { return any(p); }""",
    ),
}
NOT_PROVED = {
    "an index runs on into the next element": shader(
        "«array<u32, 8>‖array<vec4u, 2>»", "out[0] = «b[n.x & 7]‖b[0][n.x & 7]»;"
    ),
    "an index wraps round": shader("«array<u32>‖array<i32>»", "out[0] = u32(b[n.x «‖+ 0x40000000»]);"),
    "a word is written back": shader("«vec2u‖array<u32, 2>»", "b[0] = 1; «‖b[1] = b[1];»"),
    "the other half is written back": shader("«array<f16, 2>‖u32»", "«b[0] = 1;‖b = (b & 0xffff0000) | 0x3c00;»"),
    "a comparison of another sign": shader("«atomic<i32>‖atomic<u32>»", "atomicMax(&b, 1);"),
    "a plain load of what an atomic changes": shader(
        "«atomic<u32>‖Mixed»",
        "«atomicAdd(&b, 1u); out[0] = 0;‖let old = b.x; atomicAdd(&b.a, 1u); out[0] = b.x - old;»",
        more="struct Mixed { a: atomic<u32>, x: u32 }",
    ),
    "a view escapes a short buffer": shader(
        "«buffer‖array<u32>»",
        "«let v = bufferView<array<vec4u>>(&b, 0); v[min(n.x, arrayLength(v) - 1)].x‖b[n.x * 4]» = 7;",
    ),
}


def variant(text, number):
    return sides(re.sub(r"⟨(.*?)\|(.*?)⟩", rf"\{number}", text))


@pytest.mark.parametrize("name", PAIRS)
def test_the_same_bytes_are_equivalent(name):
    result = retint.equivalent(*variant(PAIRS[name], 1))
    assert result.verdict == "equivalent", result


@pytest.mark.parametrize("name", PAIRS)
def test_other_bytes_are_different(name):
    before, after = variant(PAIRS[name], 2)
    assert proof_alone(before, after).verdict == "unknown"
    result = retint.equivalent(before, after)
    assert result.verdict == "different" and replays(before, after, result.counterexample)


@pytest.mark.parametrize("name", NOT_PROVED)
def test_addresses_alone_prove_nothing(name):
    assert proof_alone(*sides(NOT_PROVED[name])).verdict == "unknown"


@pytest.mark.parametrize(
    ("space", "members", "body"),
    [
        ("storage", "«@align(16)‖» a: u32", "out[0] = bufferView<S>(&b, n.x & 31).a;"),
        ("storage", "«‖@size(48)» a: u32", "out[0] = bufferView<S>(&b, n.x).a;"),
        ("workgroup", "«@size(16)‖» a: u32, c: u32", "*bufferView<u32>(&b, 4) = 5; out[0] = bufferView<S>(&b, 0).c;"),
    ],
)
def test_the_same_text_may_view_other_bytes(space, members, body):
    before, after = sides(shader("buffer<64>", body, space, f"struct S {{ {members} }}"))
    assert proof_alone(before, after).verdict == "unknown"
    assert retint.equivalent(before, before.replace("S", "Renamed")).verdict == "equivalent"


def test_a_buffer_whose_size_is_an_override_is_tried():
    text = "override n = «16u‖32u»; fn f(p: ptr<workgroup, buffer<n>>) -> u32 { return bufferLength(p); }"
    assert retint.equivalent(*sides(text)).verdict != "equivalent"


def test_a_larger_type_is_assumed_to_fit():
    before, after = sides(shader("«vec3u‖vec4u»", "out[0] = b.x;", "uniform"))
    assumption = "each buffer is large enough for the types of both shaders"
    assert assumption in retint.equivalent(before, after).assumptions
    assert assumption not in retint.equivalent(after, before).assumptions
