"""Pairs that differ, or seem to, only in what invocations do to each other or in their interface."""

import json
from collections import Counter

import pytest

import retint
from retint.cli import main
from retint.engine.verify.equivalence.inputs import Inputs
from tests.engine.verify.equivalence.mutants import check, proof_alone, replays
from tests.engine.verify.equivalence.test_equivalence import compute, fragment, sides

SUBGROUPS = "enable subgroups; diagnostic(off, subgroup_uniformity); diagnostic(off, derivative_uniformity);"
TWO = "var<workgroup> s: array<u32, 4>; var<workgroup> t: array<u32, 4>;"
EXCHANGE = "tile[i] = a[i]; workgroupBarrier(); out[i] = tile[3 - i];"


def pair(text):
    return [SUBGROUPS + side for side in sides(text)]


def vertex(members):
    return f"struct O {{ {members} }} @vertex fn main(@location(0) p: vec4f) -> O {{ return O(p, p.x); }}"


def shaded(parameters):
    return f"@fragment fn main({parameters}) -> @location(0) f32 {{ return x; }}"


EQUIVALENT = {
    "variable renamed": compute("«s‖t»[i] = «a[i] * 2‖a[i] << 1»; workgroupBarrier(); out[i] = «s‖t»[3 - i];", TWO),
    "variables trade names": compute(
        "«s‖t»[i] = a[i]; «t‖s»[i] = i; workgroupBarrier(); let v = «s‖t»[0]; «‖_ = i;» out[i] = v - «t‖s»[1];", TWO
    ),
    "variables first used in another order": compute(
        "«s[i] = a[i]; t[i] = i;‖t[i] = i; s[i] = a[i];» workgroupBarrier(); out[i] = s[0] - t[1];", TWO
    ),
    "private variable renamed in a function": "var<private> «p‖q»: u32; fn main() { «p‖q» += 1; }",
    "unread variable gone": compute("«s[i] = 1;‖» " + EXCHANGE, TWO),
    "barrier doubled": compute(EXCHANGE.replace("();", "(); «workgroupBarrier();‖»")),
    "barrier added": compute("out[i] = 1; «‖workgroupBarrier();» " + EXCHANGE),
    "barrier added between atomics": compute(
        "let n = atomicAdd(&total, 1u); «‖storageBarrier();» out[i] = n + atomicAdd(&total, 1u);"
    ),
    "barrier added in a loop": compute("for (var k = 0u; k < a[0]; k++) { out[i] += k; «‖storageBarrier();» }"),
    "last barrier gone": compute(EXCHANGE + "«workgroupBarrier();‖»"),
    "stores merged": "@group(1) @binding(0) var<storage, read_write> v: array<vec2u>;"
    + compute("«v[i].x = 1; v[i].y = 2;‖v[i] = vec2(1, 2);»"),
    "store in both branches": compute("«if a[i] > 1 { out[i] = 1; } else { out[i] = 2; }‖out[i] = 2 - u32(a[i] > 1);»"),
    "subgroup calls swap": compute(
        "«let x = subgroupAdd(i); let y = subgroupMax(a[i]);‖let y = subgroupMax(a[i]); let x = subgroupAdd(i);»"
        "out[i] = x - y;"
    ),
    "subgroup call shared": compute("let x = subgroupAdd(a[i]); out[i] = x * «subgroupAdd(a[i])‖x»;"),
    "same lanes by another test": compute("if «i < 2‖!(i >= 2)» { out[i] = subgroupAdd(«a[i] * 2‖a[i] << 1»); }"),
    "subgroup call in a loop": compute("for (var k = 0u; k < i; k++) { out[i] += subgroupAdd(«k * 2‖k + k»); }"),
    "sample into a uniform branch": fragment(
        "«let c = textureSample(picture, smooth_, uv);‖»"
        "if a[0] > 1 { return «c‖textureSample(picture, smooth_, uv)»; } return vec4f();"
    ),
    "derivative past a discard": fragment(
        "«let d = dpdx(uv.x);‖» if uv.y < 0 { discard; } return vec4f(«d‖dpdx(uv.x)»);"
    ),
    "default interpolation": shaded("@location(0) «‖@interpolate(perspective, center)» x: f32"),
    "unused input gone": shaded("@location(0) x: f32«, @location(1) y: f32‖»"),
    "invariant input": shaded("@location(0) x: f32, «@invariant‖» @builtin(position) p: vec4f"),
}

DIFFERENT = {
    "renamed and changed": compute("«s‖t»[i] = a[i]; workgroupBarrier(); out[i] = «s[3 - i]‖t[i]»;", TWO),
    "workgroup becomes private": "var<«workgroup‖private»> s: array<u32, 4>;" + compute(EXCHANGE.replace("tile", "s")),
    "private becomes workgroup": "var<«private‖workgroup»> s: u32;" + compute("s += 1; out[i] = s;"),
    "barrier gone, seen only in reverse": compute(
        "tile[i] = 5; «workgroupBarrier();‖» out[i] = tile[max(i, 1) - 1]; workgroupBarrier(); out[i] += tile[0];"
    ),
    "barrier of another space": compute(EXCHANGE.replace("workgroupBarrier", "«workgroupBarrier‖storageBarrier»")),
    "call out of a branch": compute("«‖let x = subgroupAdd(1u);» if i < 2 { out[i] = «subgroupAdd(1u)‖x»; }"),
    "call past a return": compute("«let x = subgroupAdd(1u);‖» if i < 2 { return; } out[i] = «x‖subgroupAdd(1u)»;"),
    "call out of a loop": compute(
        "«‖let x = subgroupAdd(1u);» for (var k = 0u; k < i; k++) { out[i] += «subgroupAdd(1u)‖x»; }"
    ),
    "call past a break": compute(
        "var k = 0u; loop { if k == i { «out[i] = subgroupAdd(1u);‖» break; } k++; } «‖out[i] = subgroupAdd(1u);»"
    ),
    "call past a continue": compute(
        "for (var k = 0u; k < a[0]; k++) { «let x = subgroupAdd(1u);‖» if k == i { continue; }"
        "out[i] += «x‖subgroupAdd(1u)»; }"
    ),
    "operand equal in this lane only": compute("let x = subgroupAdd(«i‖0u»); if i == 0 { out[0] = x; }"),
    "derivative into a branch": fragment(
        "«let d = dpdx(uv.x);‖» if uv.y < 0.5 { return vec4f(«d‖dpdx(uv.x)»); } return vec4f();"
    ),
    "write through a pointer made in a loop": compute(
        "var x = 0u; for (var k = 0u; k < a[0]; k++) { let p = &x; *p += 1; } out[i] = «x‖0u»;"
    ),
    "uniform load of another element": compute("tile[i] = i; out[i] = workgroupUniformLoad(&tile[«0‖1»]);"),
    "a difference that needs a long buffer": compute("out[i] = a[«3000‖3001»];"),
}

INTERFACES = {
    "invariance gained": vertex("«‖@invariant» @builtin(position) p: vec4f, @location(0) u: f32"),
    "output made flat": vertex("@builtin(position) p: vec4f, @location(0) «‖@interpolate(flat)» u: f32"),
    "output moved": vertex("@builtin(position) p: vec4f, @location(«0‖1») u: f32"),
    "input made linear": shaded("@location(0) «‖@interpolate(linear)» x: f32"),
    "unused sample index": shaded("@location(0) x: f32«, @builtin(sample_index) n: u32‖»"),
    "unused sample input": shaded("@location(0) x: f32«‖, @location(1) @interpolate(linear, sample) y: f32»"),
    "depth written": "struct O { @location(0) c: f32, «‖@builtin(frag_depth) d: f32» }"
    "@fragment fn main() -> O { return O(); }",
    "override renamed": compute("out[i] = «n‖m»;", "override «n‖m» = 4u;"),
    "texture of another kind": "@group(1) @binding(0) var t: texture_«2d‖2d_array»<f32>;"
    + compute("out[i] = textureDimensions(t).x;"),
}

UNKNOWN = {
    "load added": compute("«if i == 0‖» { let v = out[0]; if i == 0 { out[0] = v + 1; } }"),
    "unchanged value stored back": compute("out[i] = 1; «‖out[(i + 1) % 4] |= 0;»"),
    "texel load added": compute("«‖_ = textureLoad(canvas, vec2u());» textureStore(canvas, vec2u(i), vec4u());"),
    "store past an atomic": compute("«out[i] = 1; atomicAdd(&total, 1u);‖atomicAdd(&total, 1u); out[i] = 1;»"),
    "subgroup call past a discard": fragment(
        "«let n = subgroupAdd(1.0);‖» if uv.x < 0 { discard; } return vec4f(«n‖subgroupAdd(1.0)»);"
    ),
    "work shared out anew": compute("let k = «i‖3 - i»; out[k] = a[k];", size=4),
    "work of a large group shared out anew": compute("let k = «i‖31 - i»; out[k] = a[k];", size=32),
    "tickets drawn in another way": compute("out[i] = «atomicAdd(&total, 1u)‖atomicAdd(&total, 1u) * 0 + i»;").replace(
        "out[i] =", "if i == 0 { atomicStore(&total, 0u); } storageBarrier(); out[i] ="
    ),
    "index out of range made good": compute("out[i] = a[«i * 99999‖min(i * 99999, arrayLength(&a) - 1)»];"),
    "derivative made coarse": fragment("return vec4f(«dpdx‖dpdxCoarse»(uv.x * uv.y));"),
}


@pytest.mark.parametrize("name", EQUIVALENT)
def test_proved(name):
    result = retint.equivalent(*pair(EQUIVALENT[name]))

    assert result.verdict == "equivalent", result


@pytest.mark.parametrize("name", DIFFERENT)
def test_refuted_by_a_run_and_never_proved(name):
    before, after = pair(DIFFERENT[name])

    result = retint.equivalent(before, after)

    assert result.verdict == "different", result
    assert replays(before, after, result.counterexample), result
    assert proof_alone(before, after).verdict == "unknown"


@pytest.mark.parametrize("name", INTERFACES)
def test_interfaces_differ(name):
    result = retint.equivalent(*pair(INTERFACES[name]))

    assert (result.verdict, result.counterexample.resources) == ("different", {}), result


@pytest.mark.in_turns
@pytest.mark.parametrize("name", UNKNOWN)
def test_neither_proved_nor_shown_by_a_run(name, monkeypatch):
    monkeypatch.setattr("retint.engine.verify.equivalence.refutation._TRIALS", 16)

    result = retint.equivalent(*pair(UNKNOWN[name]))

    assert result.verdict == "unknown", result


@pytest.mark.in_turns
@pytest.mark.parametrize(("kind", "programs"), [("workgroups", 2), ("subgroups", 5), ("quads", 5)])
def test_no_mutant_that_runs_differently_is_proved(kind, programs):
    tally = sum((check(kind, seed, 2) for seed in range(programs)), Counter())

    assert tally["differs", "different"] >= programs, tally


def test_mutants_expose_a_checker_that_forgets_who_takes_part(monkeypatch):
    monkeypatch.setattr(Inputs, "is_uniform", lambda self, term: True)

    with pytest.raises(AssertionError, match="a false proof"):
        for seed in range(40):
            check("subgroups", seed, 2)


def test_a_long_run_confirms_what_one_invocation_shows(monkeypatch):
    monkeypatch.setattr("retint.engine.verify.equivalence.refutation._STEPS", 500)
    monkeypatch.setattr("retint.engine.verify.equivalence.refutation._QUICK_WORK", 500)
    monkeypatch.setattr("retint.engine.verify.equivalence.refutation._WORK", 4000)
    text = compute("var x = 0u; for (var k = 0u; k < «21‖20»; k++) { x += a[k]; } out[i] = x;", size=32)
    before, after = pair(text)

    assert replays(before, after, retint.equivalent(before, after).counterexample)


def test_trials_come_before_the_solver(monkeypatch):
    monkeypatch.setattr("retint.engine.verify.equivalence.oracle._Shared", None)

    assert retint.equivalent(*pair(compute("out[i] = u32(a[i] «>‖>=» 77777);"))).verdict == "different"


def test_a_verdict_names_its_assumptions(tmp_path, capsys):
    def assumed(text):
        return " ".join(retint.equivalent(*pair(text)).assumptions)

    assert assumed("fn main(n: u32) -> u32 { return «n * 2‖n + n»; }") == ""
    assert "IEEE" in assumed("fn main(x: f32) -> f32 { return «x + 0.0‖x»; }")
    assert "meet again" in assumed(EQUIVALENT["subgroup calls swap"])
    assert "clamped" in assumed(compute("«if a[0] < 4‖» { tile[a[0]] = 1; } out[0] = tile[3];", size=1))
    result = retint.equivalent(*pair(EQUIVALENT["store in both branches"]))
    assert str(result).splitlines()[1:] == [
        "  assuming that the first shader has no data race",
        "  assuming that no two bindings or pointer arguments overlap",
        "  assuming that no index of the first shader is out of range",
    ]

    paths = [tmp_path / "before.wgsl", tmp_path / "after.wgsl"]
    for path, text in zip(paths, pair(EQUIVALENT["store in both branches"]), strict=True):
        path.write_text(text)
    assert main(["equiv", *map(str, paths), "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["assumptions"] == list(result.assumptions)


def test_a_barrier_that_only_some_invocations_may_reach_is_not_harmless():
    source = """
        @group(0) @binding(0) var<storage, read_write> out: array<u32, 4>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) { if i < 2 { out[i] = 1; %s } }"""
    result = retint.equivalent(source % "", source % "workgroupBarrier();", uniformity_analysis=False)
    assert result.verdict != "equivalent"
