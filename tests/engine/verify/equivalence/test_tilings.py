"""Tiling through workgroup memory is proved, and its usual mistakes are not."""

import pytest

import retint
from retint.engine.verify.equivalence import Problem, Side
from retint.engine.verify.equivalence.symbolic_values import Unproved
from retint.engine.verify.equivalence.workgroup import WorkgroupProof
from tests.engine.verify.equivalence.mutants import replays
from tests.engine.verify.equivalence.tilings import PAIRS, ROW, Pair


def prove(before, after):
    """Without trials, which would hide a false proof."""
    modules = map(retint.parse, (before, after))
    WorkgroupProof(Problem(*(Side(module, module.entry_points[0]) for module in modules)), patience=24).run()


@pytest.mark.in_turns
@pytest.mark.parametrize("name", PAIRS)
def test_a_tiling_is_proved(name):
    pair = PAIRS[name]
    prove(*pair.sides())
    if pair.both_ways:
        prove(*pair.sides()[::-1])
    else:
        with pytest.raises(Unproved):
            prove(*pair.sides()[::-1])


@pytest.mark.in_turns
@pytest.mark.parametrize(("name", "twin"), [(name, k) for name in PAIRS for k in range(len(PAIRS[name].wrong))])
def test_its_wrong_twin_is_not(name, twin):
    with pytest.raises(Unproved):
        prove(*PAIRS[name].sides(twin))


@pytest.mark.in_turns
@pytest.mark.parametrize(
    ("name", "twin", "message"),
    [
        ("stencil with a halo", 0, "out[63] is"),
        ("convolution", 0, "out[252] is"),
        ("product of whole tiles", 0, "only after is there a data race"),
        ("product of whole tiles", 1, "out[0] is"),
    ],
)
def test_a_wrong_twin_is_shown_even_if_that_takes_a_second_tile(name, twin, message):
    sides = PAIRS[name].sides(twin)
    result = retint.equivalent(*sides)
    assert result.verdict == "different" and result.reason.startswith(message), result
    assert replays(*sides, result.counterexample)


def test_what_is_assumed_of_loops_is_said():
    result = retint.equivalent(*PAIRS["product with a short last tile"].sides())
    assert (result.verdict, result.race) == ("equivalent", None)
    assert "each loop of the first shader ends" in str(result) and "only the second shader runs a loop" in str(result)


LOOP = "var x = 0.0; for (var i = 0u; i < size.n; i++) { %s } "
TRAPS = {
    "stores that a barrier orders": (
        "if l == 0 { out[0] = 1; } storageBarrier(); if l == 1 { out[0] = 2; } s[l] = 0;",
        "if l == 1 { out[0] = 2; } storageBarrier(); if l == 0 { out[0] = 1; } s[l] = 0;",
    ),
    "a load of what another stored": (
        "out[l] = 1; storageBarrier(); s[l] = out[63 - l]; sums[l] = u32(s[l]);",
        "s[l] = out[63 - l]; storageBarrier(); out[l] = 1; sums[l] = u32(select(s[l], 1, 63 - l == l));",
    ),
    "a load that a barrier kept from a store": (
        "s[l] = out[63 - l]; storageBarrier(); out[l] = s[l];",
        "s[l] = out[63 - l]; out[l] = s[l];",
    ),
    "a store that changes nothing": ("if l == 0 { out[0] = s[0]; }", "out[0] = select(out[0], s[0], l == 0);"),
    "another's atomic": (
        "out[g.x] = f32(atomicAdd(&total, 1u));",
        "s[l] = f32(atomicAdd(&total, 1u)); WAIT; out[g.x] = s[0];",
    ),
    "atomics that a barrier orders": (
        "atomicStore(&total, l); storageBarrier(); atomicMax(&total, 64u); s[l] = 0;",
        "atomicStore(&total, l); atomicMax(&total, 64u); s[l] = 0;",
    ),
    "a barrier on some inputs": ("out[g.x] = b[0];", "s[l] = b[l]; if size.n != 77 { WAIT; } out[g.x] = s[0];"),
    "a barrier in some rounds": (
        LOOP % "x += a[i * 64];" + "out[g.x] = x;",
        LOOP % "s[l] = a[i * 64 + l]; WAIT; x += s[0]; if i != 77 { WAIT; }" + "out[g.x] = x;",
    ),
    "a barrier in a loop of no rounds": (
        LOOP % "x += a[i];" + "out[g.x] = x + b[0];",
        "s[l] = b[l];" + LOOP % "WAIT; x += a[i];" + "out[g.x] = x + s[0];",
    ),
    "a tile of the round before": (
        LOOP % "x += b[0];" + "out[g.x] = x;",
        "s[l] = b[l];" + LOOP % "WAIT; x += s[0]; WAIT; s[l] = a[l];" + "out[g.x] = x;",
    ),
    "another's sum": (
        LOOP % "x += a[i + l];" + "out[g.x] = x;",
        LOOP % "x += a[i + l];" + "s[l] = x; WAIT; out[g.x] = s[0];",
    ),
    "a factor that the first round hides": (
        LOOP % "x = x * a[l] + b[i];" + "out[g.x] = x;",
        LOOP % "x = x * a[l] + b[i];" + "s[l] = x; WAIT; out[g.x] = s[0];",
    ),
    "no end where nothing is stored": (
        "if g.x > 99 { return; }" + LOOP % "x += a[i];" + "out[g.x] = x;",
        LOOP.replace("size.n", "size.n || g.x > 99") % "x += a[i];" + "if g.x <= 99 { out[g.x] = x + s[0]; }",
    ),
    "padding of a sum that may be -0": (
        "var x = b[0]; if g.x < size.n { x += a[g.x]; } out[g.x] = x;",
        "if g.x < size.n { s[l] = a[g.x]; } out[g.x] = b[0] + s[l];",
    ),
    "a store past the tile": ("out[g.x] = a[g.x];", "s[l] = a[g.x]; WAIT; out[g.x] = s[l]; WAIT; s[l + 1] = 0;"),
    "one vector shared out": (
        "out[g.x] = 1;",
        "var<workgroup> v: array<vec2f, 32>; --- if l < 32 { v[l].x = 1; } else { v[l - 32].y = 1; } out[g.x] = 1;",
    ),
    "stores of one invocation that may meet": (
        "out[l * 2] = a[0]; out[l * 2 + size.n] = a[1]; s[l] = 0;",
        "out[l * 2] = a[0]; out[(l ^ 1) * 2 + size.n] = a[1]; s[l] = 0;",
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_what_only_looks_like_a_tiling_is_not_proved(name):
    sides = [side if "---" in side else ROW + side for side in TRAPS[name]]
    with pytest.raises(Unproved):
        prove(*Pair("64", *sides, []).sides())


def test_halves_may_be_stored_through_a_view():
    raw = "@group(1) @binding(0) var<storage, read_write> raw: buffer;"
    store = "(*bufferView<array<f16>>(&raw, 0))[l] = f16(%s);"
    pair = Pair("64", f"{raw} --- {store % 'a[63 - l]'}", f"{raw} {ROW} s[l] = a[l]; WAIT; {store % 's[63 - l]'}", [])
    before, after = (f"enable f16; {side}" for side in pair.sides())

    prove(before, after)
    with pytest.raises(Unproved):
        prove(before, after.replace("s[63 - l]", "s[l]"))


def test_a_size_may_be_an_override_that_is_given_a_value():
    before = "override N = 64u; --- out[g.x] = a[w.x * N + N - 1 - l];"
    after = "override N = 64u; var<workgroup> s: array<f32, N>; --- s[l] = a[g.x]; WAIT; out[g.x] = s[N - 1 - l];"
    assert retint.equivalent(*Pair("N", before, after, []).sides(), overrides={"N": 32}).verdict == "equivalent"
