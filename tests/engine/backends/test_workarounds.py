"""Each workaround that changes layout or control flow: its faulty form goes, the values stay, and that is proved."""

import re
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

import retint
from retint.engine.backends.hlsl.workgroups import SeparateWorkgroupAtomics
from retint.engine.backends.workarounds import WORKAROUNDS
from retint.engine.options.device import VENDORS
from retint.testing import assert_keeps_meaning
from tests.programs.cases import Case
from tests.support import Sampler, spirv_dis

WORDS = [1, 2, 0x80000000, 0xFFFFFFFF, 0, 3, 7, 0x7FFFFFFF]
UNIFORM = np.arange(1, 33, dtype=np.float32)


def kernel(declarations, body, size=1):
    return f"""{declarations}
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @compute @workgroup_size({size}) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"""


def definitions(assembly):
    return {id: rest.split() for id, rest in re.findall(r"(%\S+) = (.*)", assembly)}


def parameters_holding(*opcodes):
    def found(assembly):
        defined = definitions(assembly)

        def holds(type):
            opcode, *operands = defined[type]
            is_aggregate = opcode in ("OpTypeStruct", "OpTypeArray")
            return opcode in opcodes or (is_aggregate and any(map(holds, operands)))

        return [id for id, words in defined.items() if words[0] == "OpFunctionParameter" and holds(words[1])]

    return found


def wide_switches(assembly):
    cases = [[int(n) % 2**32 for n in line.split()[3::2]] for line in re.findall("OpSwitch.*", assembly)]
    return [values for values in cases if values and max(values) - min(values) >= 2**31 - 2]


def matching(pattern):
    return re.compile(pattern).findall


class Row(NamedTuple):
    source: str
    faults: Callable
    """Finds the faulty forms in the output."""
    resources: dict = {}  # noqa: RUF012


VECTORS = kernel(
    "struct U { v: vec4f, m: mat3x3f, w: array<vec4f, 2> } @group(0) @binding(1) var<uniform> u: U;",
    """for (var n = 0u; n < u32(u.v.z); n++) { data[n] += u32(u.w[n & 1].y); }
    data[4] = u32(u.v[data[5]] + u.m[1].z); data[6] = u32(u.m[2].xy.y + (u.w[1].zw * 2).x);
    let m = u.m; data[7] = u32(m[0].y);""",
)
ROWS = {
    "handle_parameters": Row(
        kernel(
            """@group(0) @binding(1) var t: texture_2d<f32>; @group(0) @binding(2) var s: sampler;
            fn tap(image: texture_2d<f32>, how: sampler) -> f32 {
                return textureSampleLevel(image, how, vec2(0), 0).x;
            }""",
            "data[0] = u32(tap(t, s));",
        ),
        parameters_holding("OpTypeImage", "OpTypeSampler"),
        {"t": np.full((1, 1, 4), 9, np.float32), "s": Sampler()},
    ),
    "matrix_arguments": Row(
        kernel(
            """struct S { k: f32, m: array<mat4x4f, 1> } @group(0) @binding(1) var<uniform> u: S;
            fn pick(m: mat4x4f, n: u32) -> f32 { return m[n].y; }
            fn both(s: S, m: mat2x2f, n: u32) -> f32 { return pick(s.m[0], n) + m[1].x + s.k; }""",
            "for (var n = 0u; n < 3; n++) { data[n] = u32(both(u, mat2x2f(1, 2, 3, 4), n)); }",
        ),
        parameters_holding("OpTypeMatrix"),
        {"u": UNIFORM},
    ),
    "uniform_components": Row(VECTORS, matching(r"OpAccessChain %_ptr_Uniform_float\b"), {"u": UNIFORM}),
    "wide_switches": Row(
        kernel(
            """fn sign_of(x: i32) -> u32 {
                switch x {
                    case -1: { if x < 0 { return 5; } else { return 6; } }
                    case 1: { return 7; }
                    default: { return 8; }
                }
            }""",
            """for (var n = 0u; n < 8; n++) {
                let x = data[n];
                switch x {
                    case 0, 0xffffffff: { if x == 0 { break; } data[n] = 11; }
                    case 3, default: { data[n] = sign_of(i32(x)); }
                    case 0x80000000: { continue; }
                    case 2: {}
                }
                data[n] += 100;
            }
            switch data[0] { case 1: { data[1]++; } case 0x7fffffff: { data[2]++; } default: {} }""",
        ),
        wide_switches,
    ),
    "workgroup_bools": Row(
        kernel(
            """struct S { on: bool, lanes: vec3<bool>, n: f32 }
            var<workgroup> flags: array<bool, 4>; var<workgroup> s: S; var<workgroup> done: bool;""",
            """flags[i] = data[i] > 1;
            if i == 0 { s = S(true, vec3(false, true, false), 2); s.lanes[data[1]] = true; done = data[0] == 1; }
            let was = workgroupUniformLoad(&done); let whole = s;
            data[i] = u32(flags[3 - i]) + 2 * u32(whole.lanes[i % 3]) + 4 * u32(was) + 8 * u32(whole.n);""",
            size=4,
        ),
        matching(r"threadgroup (?:\S*bool|S&)"),
    ),
    "half_tables": Row(
        kernel(
            """enable f16; struct S { h: vec2h, n: u32 }
            const halves = array<f16, 3>(1, 2, 3); const structs = array(S(vec2(4, 5), 6), S(vec2(7, 8), 9));
            var<private> mine = array<f16, 2>(10, 11);""",
            "data[0] = u32(halves[data[1]] + structs[data[0]].h.y + mine[data[4]]); mine[data[0]] = 1;",
        ),
        matching(r"(?m)^constant .*"),
    ),
    "bool_component_stores": Row(
        kernel(
            "var<private> p: array<vec2<bool>, 2>;",
            """var v = vec4(false); v[data[1]] = true; v[i32(data[5])] = data[0] == 1; p[data[0]][data[0]] = true;
            data[0] = dot(vec4u(v), vec4u(1, 2, 4, 8)) + 16 * u32(p[1].y) + 32 * u32(p[1].x);""",
        ),
        matching(r"(?m)^ *(v|p\.at\[.*\])\[.*\] = "),
    ),
    "workgroup_layout": Row(
        kernel(
            """enable f16; struct Cell { count: atomic<u32>, at: vec2f } struct Light { colour: vec3f, power: i32 }
            var<workgroup> cells: array<Cell, 4>; var<workgroup> lights: array<Light, 4>;
            var<workgroup> turns: array<array<mat2x4f, 2>, 2>; var<workgroup> halves: array<vec3h, 4>;""",
            """let x = f32(i + 1);
            atomicAdd(&cells[i / 2].count, i); cells[i].at = vec2(x, 2 * x); lights[i] = Light(vec3(x), -i32(i));
            turns[i / 2][i % 2] = mat2x4f(vec4(1), vec4(x)); halves[i] = vec3(1, 2, f16(i));
            workgroupBarrier();
            let j = 3 - i; let at = cells[j].at; let turn = turns[j / 2][j % 2];
            data[i] = atomicLoad(&cells[j].count) + u32(at.y + lights[j].colour.z + turn[1].w) + u32(lights[j].power);
            data[4 + i] = u32(halves[j].z);""",
            size=4,
        ),
        matching(r"groupshared (?!(?:uint[24]?|half) \w+\[\d+\];).*"),
    ),
    "fxc_struct_arrays": Row(
        kernel("struct S { a: array<u32, 4> }", "var s: S; s.a[data[0]] = 5; data[0] = s.a[data[0]] + s.a[data[1]];"),
        matching(r"s\.a\[\D.*\] = "),
    ),
    "fxc_indexed_stores": Row(
        kernel(
            "",
            """var v = vec3u(); var m = mat2x2f(); v[data[1]] = 4; m[data[0]] = vec2(1, 2); m[data[4]][data[0]] = 3;
            data[0] = v.z + u32(m[0].y + m[1].y);""",
        ),
        matching(r"\b[vm]\[\D.*\] = "),
    ),
    "fxc_default_switches": Row(
        kernel("", "switch data[0] { default: { if data[1] == 3 { break; } data[2] = 9; } }"),
        matching("switch"),
    ),
    "array_lengths": Row(
        kernel(
            "struct Tail { n: vec4u, rest: array<vec2u> } @group(0) @binding(1) var<storage> tail: Tail;",
            "data[0] = arrayLength(&data); data[1] = arrayLength(&tail.rest); data[data[3]] = tail.rest[data[6]].y;",
        ),
        matching(r"\.length\(\)"),
        {"tail": np.arange(12, dtype=np.uint32)},
    ),
    "inner_continues": Row(
        kernel(
            "",
            """for (var n = 0u; n < 4; n++) {
                switch data[4] {
                    case 9: {}
                    default: { data[5]++; switch n { case 0, 2: { continue; } default: {} } data[6]++; }
                }
                data[7]++;
            }""",
        ),
        matching(r"case 2u: \{\s*continue"),
    ),
    "uniform_swizzles": Row(VECTORS, matching(r"\bu\.(?:v|[mw]\[[^;\]]*\])[.\[]"), {"u": UNIFORM}),
}


def text_of(output):
    return output.code if isinstance(output.code, str) else spirv_dis(output.code)


def without(workaround, pipeline):
    dropped = {transform.name for transform in workaround.load()}
    steps = [step for step in pipeline.transforms if step.name not in dropped]
    for step in steps:
        if isinstance(step, retint.DirectVariableAccess) and workaround.name == "handle_parameters":
            step.handles = False
    return retint.Manager(steps)


@pytest.mark.in_turns
@pytest.mark.parametrize("workaround", WORKAROUNDS, ids=lambda workaround: workaround.name)
def test_the_faulty_form_goes_and_the_values_stay(workaround):
    row, [target] = ROWS[workaround.name], workaround.targets

    def faults(**options):
        return row.faults(text_of(retint.compile(row.source, target=target, **options)))

    for vendor in workaround.vendors:
        assert not faults(device=vendor, **workaround.settings)
    others = {"device": [vendor for vendor in VENDORS if vendor not in workaround.vendors], **workaround.settings}
    if workaround.is_always_on:
        assert not faults(**workaround.settings)
        others["pipeline"] = without(workaround, retint.pipeline(target, **others))
    assert faults(**others)

    options = {"device": VENDORS, **workaround.settings}
    assert not faults(optimise=False, **options)
    output = retint.compile(row.source, target=target, verify=True, **options)
    assert not row.faults(text_of(output))
    doubts = [claim for claim in output.certificate.claims if claim.status != "proved"]
    assert [claim.status for claim in doubts] == ["unchecked"] * (target != "spirv"), doubts

    case = Case(row.source, {"data": np.uint32(WORDS), **row.resources}, ("data",))
    assert case.run(target, **options) == case.interpret() != {"data": WORDS}


def test_the_check_of_a_separated_struct_sees_members_swapped():
    class Swapped(SeparateWorkgroupAtomics):
        def apply(self, module, data):
            super().apply(module, data)
            first, second = (each for each in module.globals if each.space == "workgroup")
            load = next(inst for inst in module.entry_points[0].body if inst.op.name == "atomicLoad")
            load.args = (second if load.args[0] is first else first,)

    source = kernel(
        "struct S { a: atomic<u32>, b: atomic<u32> } var<workgroup> s: S;",
        "atomicStore(&s.a, 1); atomicStore(&s.b, 2); data[0] = atomicLoad(&s.a);",
    )
    assert_keeps_meaning(SeparateWorkgroupAtomics(), source)
    with pytest.raises(retint.CompileError, match="changed the meaning"):
        retint.Manager([Swapped()], verify=True).run(retint.parse(source))


def test_workgroup_bools_may_have_a_kept_length():
    source = kernel(
        "override n = 2u; var<workgroup> flags: array<bool, n>;", "flags[data[5]] = true; data[0] = u32(flags[3]) + 4;"
    )
    case = Case(source, {"data": np.uint32(WORDS)}, ("data",))
    assert case.run("msl", device="amd", keep_overrides=True, constants={"n": 4})["data"][0] == 5


def test_halves_that_share_words_are_zeroed_as_whole_words():
    source = kernel(
        "enable f16; struct S { h: f16, on: bool } var<workgroup> s: S;", "data[0] = u32(s.h) + u32(s.on); s.h = 1;"
    )
    for target in ("hlsl", "msl"):
        claims = retint.compile(source, target=target, device="intel", verify=True).certificate.claims
        assert [claim.status for claim in claims if claim.kind == "safe"] == ["proved"]


@pytest.mark.in_turns
@pytest.mark.parametrize("target", ["hlsl", "msl", "glsl"])
def test_halves_beside_a_float_atomic_are_zeroed_as_whole_words(target):
    source = kernel(
        "enable f16, float32_atomic; struct S { sum: atomic<f32>, a: f16, b: f16 } var<workgroup> s: S;",
        "atomicStore(&s.sum, 5); s.a = 2; data[0] = u32(atomicLoad(&s.sum)) + u32(s.a + s.b);",
    )
    claims = retint.compile(source, target=target, verify=True).certificate.claims
    assert [claim.status for claim in claims if claim.kind == "safe"] == ["proved"]


def test_no_later_step_brings_back_a_comparison_with_zero():
    source = kernel(
        "var<workgroup> lock: atomic<u32>;",
        """switch data[4] { case 0, 0xffffffff: { data[5] += 10; } default: {} }
        for (var n = 0xfffffffdu; ; n++) { if n < 5 { break; } data[6]++; }
        atomicAdd(&lock, 7); data[7] = u32(atomicCompareExchangeWeak(&lock, 0, 1).exchanged);""",
    )
    output = retint.compile(source, target="spirv", device=VENDORS, verify=True)
    assert not re.search(r"OpIEqual.* %uint_0\b", text_of(output))
    assert output.certificate.status == "proved"
    assert Case(source, {"data": np.uint32(WORDS)}, ("data",)).run("spirv", device=VENDORS)["data"][5:] == [13, 10, 0]


def test_the_host_is_told_of_buffer_sizes():
    output = retint.compile(ROWS["array_lengths"].source, target="glsl", device="nvidia")
    sizes = {binding.name: binding.layout[0].resource for binding in output.bindings["main"] if binding.layout}
    assert sizes == {"data_size": (0, 0), "tail_size": (0, 1)}
    assert {need.name for need in output.requirements if "how many bytes are bound" in need.reason} == set(sizes)


def test_what_is_off_is_not_imported():
    modules = {path.rpartition(".")[0] for row in WORKAROUNDS if not row.is_always_on for path in row.transforms}
    script = f"""import retint, sys
for target in ("spirv", "hlsl", "msl", "glsl"): retint.compile({kernel("", "data[0]++;")!r}, target=target)
print(*sys.modules)"""
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {name for name in modules if f"retint.engine.{name}" in imported.split()} == set()
