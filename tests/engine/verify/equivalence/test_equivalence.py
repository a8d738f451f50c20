"""Each pair is one shader with `«before‖after»` where the two sides differ."""

import re
from pathlib import Path

import pytest

import retint

BUFFERS = """
@group(0) @binding(0) var<storage, read> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
@group(0) @binding(2) var<storage, read> f: array<f32>;
@group(0) @binding(3) var<storage, read_write> total: atomic<u32>;
@group(0) @binding(4) var picture: texture_2d<f32>;
@group(0) @binding(5) var smooth_: sampler;
@group(0) @binding(6) var canvas: texture_storage_2d<r32uint, read_write>;
var<workgroup> tile: array<u32, 4>;
"""


def compute(body, before="", size=4):
    return f"{before}\n@compute @workgroup_size({size}) fn main(@builtin(local_invocation_index) i: u32) {{\n{body}\n}}"


def fragment(body):
    return f"@fragment fn main(@location(0) uv: vec2f) -> @location(0) vec4f {{\n{body}\n}}"


def sample_layer(arguments):
    layers = "@group(0) @binding(7) var layers: texture_2d_array<f32>;"
    return layers + fragment(f"return textureSampleLevel(layers, smooth_, uv, {arguments});")


def sides(text):
    return [BUFFERS + re.sub("«(.*?)‖(.*?)»", side, text, flags=re.DOTALL) for side in (r"\1", r"\2")]


EQUIVALENT = {
    "separate stores swap": compute("«out[0] = 1; out[1] = 2;‖out[1] = 2; out[0] = 1;»"),
    "dead store": compute("«out[i] = 7;‖» out[i] = a[0];"),
    "forwarded store": compute("out[i] = a[0]; out[i + 4] = «out[i]‖a[0]»;"),
    "index within the workgroup": compute("out[«min(i, 3u)‖i»] = 1;"),
    "fact of an early exit": compute("if a[0] >= 8 { return; } out[«a[0] % 8‖a[0]»] = 1;"),
    "division by zero": compute("out[0] = «a[0] / a[1]‖select(a[0] / max(a[1], 1u), a[0], a[1] == 0)»;"),
    "call inlined": compute(
        "var v = 0u; «put(&v, a[0]);‖v = a[0] + 1;» out[0] = v;",
        "fn put(p: ptr<function, u32>, n: u32) { *p = n + 1; }",
    ),
    "switch as ifs": compute(
        "«switch a[0] { case 1, 2: { out[0] = 5; } default: { out[0] = 6; } }‖"
        "if a[0] == 1 || a[0] == 2 { out[0] = 5; } else { out[0] = 6; }»"
    ),
    "local table": compute("out[0] = «array(0u, 2u, 4u, 6u)[a[0] & 3]‖(a[0] & 3) * 2»;"),
    "loop unrolled by hand": compute(
        "«for (var k = 0u; k < 3; k++) { out[k] = a[k]; }‖out[2] = a[2]; out[0] = a[0]; out[1] = a[1];»"
    ),
    "loop with other names": compute(
        "«var s = 0u; for (var k = 0u; k < a[0]; k++) { s += a[k]; } out[0] = s;‖"
        "var n = 0u; var sum = 0u; while a[0] > n { sum = a[n] + sum; n += 1; } out[0] = sum;»"
    ),
    "counter stays positive": compute("for (var k = 0; k < i32(a[0]); k++) { out[«max(k, 0)‖k»] = 1; }"),
    "counter of a loop that tests last": compute(
        "var k = 0u; loop { out[«min(k, 9u)‖k»] = a[k]; continuing { k++; break if k >= 10 || a[k] == 0; } }"
    ),
    "nested loops that return": compute(
        "for (var y = 0u; y < a[0]; y++) { for (var x = y; x < a[1]; x++) {"
        "if a[x] == y { return; } if x == 3 { continue; } out[x] += «y * 2‖y + y»; } }"
    ),
    "work between barriers": compute(
        "tile[i] = «a[i] * 4‖a[i] << 2»; workgroupBarrier(); for (var s = 2u; s > 0; «s /= 2‖s >>= 1») {"
        "if i < s { tile[i] += tile[i + s]; } workgroupBarrier(); } out[i] = tile[0];"
    ),
    "atomic subtraction": compute("out[i] = «atomicSub(&total, a[0])‖atomicAdd(&total, 0 - a[0])»;"),
    "atomic in both branches": compute(
        "«if a[0] == 0 { atomicAdd(&total, 1u); } else { atomicAdd(&total, 2u); }‖"
        "atomicAdd(&total, select(2u, 1u, a[0] == 0));»"
    ),
    "floats commute": compute("out[0] = bitcast<u32>(«sin(f[0]) * f[1] + f[2]‖f[2] + f[1] * sin(f[0])»);"),
    "one allowed result": compute("out[0] = bitcast<u32>(«fma(f[0], f[1], f[2])‖f[0] * f[1] + f[2]»);"),
    "texture coordinates": compute("textureStore(canvas, «vec2i(i32(i), 0)‖vec2u(i, 0)», vec4u(a[0]));"),
    "width as derivatives": fragment("return vec4f(«fwidthFine(uv.x)‖abs(dpdxFine(uv.x)) + abs(dpdyFine(uv.x))»);"),
    "sample kept in a variable": fragment(
        "«return textureSample(picture, smooth_, uv);‖var c = textureSample(picture, smooth_, uv.xy); return c;»"
    ),
    "zero offset": sample_layer("«1, 0‖1u, 0, vec2i()»"),
    "layer below zero": sample_layer("«-3‖0u», 0"),
    "result after a discard": fragment("if uv.x < 0 { discard; «‖return vec4f();» } return vec4f(uv, uv);"),
    "every override": compute("out[0] = «n * 2‖n + n»;", "override n = 3u;"),
}

DIFFERENT = {
    "one input in four billion": (compute("out[0] = «0u‖u32(a[0] * 7 == 0x12345679)»;"), r"out\[0\] is 0 before and 1"),
    "wrap-around": (compute("out[0] = «(a[0] + a[1]) / 2‖a[0] / 2 + a[1] / 2 + (a[0] & a[1] & 1)»;"), r"out\[0\]"),
    "floats reassociated": (compute("out[0] = bitcast<u32>(«f[0] + f[1] + f[2]‖f[0] + (f[1] + f[2])»);"), r"out\[0\]"),
    "negative zero": (compute("out[0] = bitcast<u32>(«f[0] + 0.0‖f[0]»);"), r"out\[0\]"),
    "load past a store": (
        compute("«let v = out[a[0]]; out[1] = 5;‖out[1] = 5; let v = out[a[0]];» out[2] = v;", size=1),
        r"out\[2\]",
    ),
    "one round too many": (compute("for (var k = 0u; k «<‖<=» a[0]; k++) { out[k] = 1; }"), r"out\[\d+\]"),
    "check of an index gone": (
        compute("«if a[0] < arrayLength(&out)‖» { out[a[0]] = 1; }"),
        r"out\[\d+\] is 0 before and 1",
    ),
    "check of a local index gone": (
        compute("var t: array<u32, 4>; «if a[0] < 4‖» { t[a[0]] = 1; } out[0] = t[3];"),
        r"out\[0\] is 0 before and 1",
    ),
    "differs only past the end": (compute("out[0] = select(«0u‖1u», a[a[0]], a[0] < arrayLength(&a));"), r"out\[0\]"),
    "barrier gone": (compute("tile[i] = a[i]; «workgroupBarrier();‖» out[i] = tile[3 - i];"), "data race"),
    "store past a barrier": (
        compute("«tile[i] = 1; workgroupBarrier();‖workgroupBarrier(); tile[i] = 1;» out[i] = tile[3 - i];"),
        r"data race: invocation \(1, 0, 0\) loads tile\[2\]",
    ),
    "atomics swap": (
        compute("«atomicAdd(&total, 1u); atomicMax(&total, 2u);‖atomicMax(&total, 2u); atomicAdd(&total, 1u);»"),
        "total is 5 before and 6 after",
    ),
    "texel": (compute("textureStore(canvas, vec2u(«i, 0‖0, i»), vec4u(77));"), "texel"),
    "sample elsewhere": (fragment("return textureSampleLevel(picture, smooth_, uv.«xy‖yx», 0);"), "the result"),
    "derivative of what is equal in one lane": (
        fragment("return vec4f(select(0, dpdx(uv.«x‖y»), uv.x == uv.y));"),
        "the result",
    ),
    "discard on the edge": (fragment("if uv.x «<‖<=» 0.25 { discard; } return vec4f(1);"), "discarded only after"),
    "size of the workgroup": (compute("out[i] = 77;").replace("size(4)", "size(«4‖6»)"), r"out\[[45]\] is 0 before"),
    "default of an override": (compute("out[0] = n;", "override n = «3u‖4u»;"), "3 before and 4 after"),
}

NEVER_EQUIVALENT = {
    "a loop that may not end": compute("«‖var k = a[0]; while k != 1 { k *= 3; }» out[0] = 1;"),
    "late in a counted loop": compute("for (var k = 0u; k < 1000000; k++) { out[0] += «1u‖u32(k != 999999)»; }"),
    "a counter that wraps": compute(
        "for (var k = 1u; k < a[0]; k += 0x10000) { out[0] = «max(k, 1u) + u32(k > 9)‖k»; }"
    ),
    "a counter that turns negative": compute("for (var k = 0; k <= i32(a[0]); k++) { out[0] = u32(«max(k, 0)‖k»); }"),
    "fact of another branch": compute("if a[0] < 4 { out[0] = «a[0] & 3‖a[0]»; } out[1] = «a[0] & 3‖a[0]»;"),
    "the fused result for the plain one": compute("out[0] = bitcast<u32>(«f[0] * f[1] + f[2]‖fma(f[0], f[1], f[2])»);"),
    "a negative layer for its bits": sample_layer("«i32(a[0])‖a[0]», 0"),
    "memory across a barrier": compute("tile[0] = i; workgroupBarrier(); out[i] = «tile[0]‖i»;"),
}


@pytest.mark.parametrize("name", EQUIVALENT)
def test_proved(name):
    result = retint.equivalent(*sides(EQUIVALENT[name]))

    assert result.verdict == "equivalent", result
    assert result.counterexample is None


@pytest.mark.parametrize("name", DIFFERENT)
def test_refuted(name):
    text, message = DIFFERENT[name]

    result = retint.equivalent(*sides(text))

    assert result.verdict == "different", result
    assert re.search(message, result.counterexample.message), result


@pytest.mark.in_turns
@pytest.mark.parametrize("name", NEVER_EQUIVALENT)
def test_not_proved(name):
    assert retint.equivalent(*sides(NEVER_EQUIVALENT[name])).verdict != "equivalent"


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("pairs").glob("*.wgsl")), ids=lambda path: path.stem)
def test_pair(path, monkeypatch):
    if path.stem.startswith("hard-"):
        monkeypatch.setattr("retint.engine.verify.equivalence.refutation._TRIALS", 12)
    shared, before, after = re.split(r"(?m)^// (?:before|after)$", path.read_text())

    expected = re.search("expect: (.*)", shared)[1].split(" or ")

    assert retint.equivalent(shared + before, shared + after).verdict in expected


def test_counterexample_is_small_names_its_place_and_can_be_run():
    before, after = sides(compute("out[0] = 1;\nif a[2] «>‖>=» 1000 {\n  out[3] = 9;\n}"))

    found = retint.equivalent(before, retint.parse(after, filename="new.wgsl"), filename="old.wgsl").counterexample

    assert found.message == "out[3] is 0 before and 9 after"
    assert (found.before, found.after.file, found.after.source_line) == (None, "new.wgsl", "  out[3] = 9;")
    assert [word for word in memoryview(found.resources["a"]).cast("I") if word] == [1000]
    assert retint.run(before, found.resources).buffers["out"] != retint.run(after, found.resources).buffers["out"]


def test_unknown_says_why_and_how_far():
    result = retint.equivalent(*sides(compute("«for (var k = 0u; k < a[0]; k++) { out[0] += 1; }‖out[0] += a[0];»")))

    assert result.verdict == "unknown"
    assert re.fullmatch(
        r"a loop of the first side has no counterpart \(see <before>:\d+:\d+\); \d+ runs .*", result.reason
    )


def test_the_result_of_a_function_counts_after_a_discard():
    text = "fn cut(x: f32) -> f32 { if x > 1 { discard; return «1‖2»; } return 0; }"
    caller = "@fragment fn main(@location(0) x: f32) -> @location(0) f32 { return %s(cut(x)); }"

    assert retint.equivalent(*sides(text)).verdict == "different"
    assert retint.equivalent(*sides(text + caller % "dpdx")).verdict == "different"
    assert retint.equivalent(*sides(text + caller % "abs")).verdict == "equivalent"


def test_a_function_is_assumed_to_find_the_same_in_a_private_variable():
    text = "var<private> seed = «1u‖%s»; fn twice() -> u32 { return seed «* 2‖<< 1»; }"

    assert retint.equivalent(*sides(text % "1u")).assumptions == ()
    [assumption] = retint.equivalent(*sides(text % "2u")).assumptions
    assert "whatever its initializer" in assumption


def test_functions_are_compared_with_their_pointers_and_private_variables():
    text = """var<private> seed: u32;
        fn same(p: ptr<function, u32>) -> u32 { *p = «*p * 2‖*p << 1»; return seed; }
        fn writes(p: ptr<function, u32>) { *p = «1‖2»; }
        fn leaks() { seed = «1‖2»; }"""

    result = retint.equivalent(*sides(text))

    verdicts = {name: part.verdict for name, part in result.functions.items()}
    assert verdicts == {"same": "equivalent", "writes": "different", "leaks": "different"}
    assert result.verdict == "different"
    assert retint.equivalent(*sides(text), function="same").verdict == "equivalent"


def test_an_override_that_is_given_is_fixed():
    pair = sides(compute("out[0] = «n‖8u»;", "override n: u32;"))

    assert retint.equivalent(*pair, overrides={"n": 8}).verdict == "equivalent"
    assert retint.equivalent(*pair).counterexample.overrides["n"] != 8


def test_a_missing_entry_point_is_an_error():
    with pytest.raises(retint.CompileError, match="no entry point 'mian'; did you mean 'main'"):
        retint.equivalent(compute(""), compute(""), entry_point="mian")


_TABLES = """const A = array(1u, 5u, 9u, 20u); const B = array(0u, 1u, 2u, 3u);
var<workgroup> left: array<u32, «4‖5»>; var<workgroup> right: array<u32, «4‖5»>;"""
_BEYOND = "let k = a[0] ^ 0x12345678u; «if k == 77777 { out[i] = 0; }‖» if k < 4 «‖|| k == 77777» { out[i] = %s; }"


@pytest.mark.parametrize(
    "body",
    [
        "var s = 0u; for (var k = 0u; k «<‖<=» 4; k++) { s += (A[k] - B[k]) * a[0]; } out[i] = s;",
        _BEYOND % "A[k] - B[k]",
        "var x: array<u32, 4>; var y: array<u32, 4>; x[3] = a[1];" + _BEYOND % "x[k] - y[k]",
        "left[i] = a[i]; right[i] = 1; workgroupBarrier();" + _BEYOND % "left[k] - right[k]",
    ],
)
def test_what_the_second_side_reads_beyond_two_arrays_does_not_cancel(body):
    assert retint.equivalent(*sides(compute(body, _TABLES))).verdict != "equivalent"


_TWICE = """let k = a[0] ^ 0x12345678u; %s out[i] = 0;
«‖if k == 77777 { let old = %s; x[3] = 5; out[i] = old - x[k]; x[3] = 6; }»"""
_FIXED = "@group(0) @binding(7) var<storage, %s> %s: array<u32, 4>;"


@pytest.mark.parametrize(
    "text",
    [
        compute(_TWICE % ("var x = b;", "x[k]"), _FIXED % ("read", "b")),
        compute((_TWICE % ("var x = b;", "b[k]")).replace("old - x[k]", "old - same(x)[k]"), _FIXED % ("read", "b"))
        + "fn same(x: array<u32, 4>) -> array<u32, 4> { return x; }",
        compute(_TWICE % ("out[9] = same(x)[0]; x[3] = 6;", "x[k]"), _FIXED % ("read_write", "x"), size=1)
        + "fn same(x: array<u32, 4>) -> array<u32, 4> { return x; }",
        compute(_TWICE % ("x[3] = 6; out[1] = x[0];", "x[k]"), "var<workgroup> x: array<u32, «4‖5»>;", size=1),
    ],
    ids=["variable", "value", "buffer", "workgroup"],
)
def test_a_load_out_of_range_by_the_second_side_may_see_a_store(text):
    assert retint.equivalent(*sides(text)).verdict != "equivalent"


def test_a_barrier_between_atomics_on_a_texture_counts():
    body = """tile[i] = a[i]; workgroupBarrier();
    textureAtomicMax(counts, vec2(0), tile[i]); «textureBarrier();‖» textureAtomicAdd(counts, vec2(0), 1u);"""
    counts = "@group(0) @binding(7) var counts: texture_storage_2d<r32uint, atomic>;"
    before, after = sides(compute(body, counts))

    assert retint.equivalent(before, after.replace("4>;", "5>;"), dialect="wgpu").verdict != "equivalent"
