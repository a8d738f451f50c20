"""Each guard goes where the shader shows it to be needless, and stays everywhere else."""

import random

import numpy as np
import pytest

import retint
from retint.engine.analysis import knowledge
from retint.engine.ir.walk import rewrite
from tests.engine.analysis.flow_programs import generate
from tests.engine.kernels import EDGES, interpret, interpret_strictly, kernel, lowered, operations
from tests.support import TARGETS, run

# `n` stays below 10, since it bounds loops. The other inputs are hostile.
DECLARATIONS = """
@group(0) @binding(2) var<storage> data: array<u32>;
var<private> table = array(3u, 1u, 4u, 15u, 9u, 26u, 5u, 35u);
var<private> digest = 0u;
fn note(value: u32) { digest = digest * 31u + value; }
fn grow(p: ptr<function, u32>) { *p += 100u; }
fn bounded(i: u32) { note(table[i]); }
fn relayed(i: u32) { note(table[i]); }
fn relay(i: u32) { relayed(i + 1u); }
fn unbounded(i: u32) { note(table[i]); }
fn lane(v: vec2u) { note(table[v.y]); }
fn wrapped(i: u32) -> u32 { return i & 7u; }
fn limited(i: u32) -> u32 { if i < 8u { return i; } return 0u; }
fn nearly_limited(i: u32) -> u32 { if i <= 8u { return i; } return 0u; }
fn following(i: u32) -> u32 { return i + 1u; }
struct Pair { small: u32, large: u32 }
fn pair(i: u32) -> Pair { return Pair(i % 8u, i); }
fn other_lane(v: vec2u) { note(table[v.x]); }
fn fetch(i: u32) { note(data[i]); }
fn relay_fetch(i: u32) { fetch(i / 2u); }
fn fetch_below(i: u32, limit: u32) { if i < limit { note(data[i]); } }
fn fetch_anywhere(i: u32) { note(data[i]); }
fn fetch_next(i: u32) { note(data[i + 1u]); }
fn summed(i: u32, j: u32) { note(table[i + j]); }
fn summed_freely(i: u32, j: u32) { note(table[i + j]); }
var<private> position: u32;
fn fetch_position() { note(data[position]); }
var<private> moved: u32;
fn fetch_moved(i: u32) { moved += i; note(data[moved]); }
var<private> order = array(7u, 0u, 3u, 5u);
var<private> seven = 7u;
var<private> eight = 8u;
var<private> handed: vec2u;
fn take_handed() { note(table[handed.x]); }
fn relay_handed() { take_handed(); }
var<private> handed_twice: u32;
fn take_handed_twice() { note(table[handed_twice]); }
var<private> small = 2u;
fn set_small(i: u32) { small = i % 8u; }
var<private> large: vec2u;
fn set_large(i: u32) { large.y = i; }
fn relay_large(i: u32) { set_large(i); }
var<private> any_lane: vec2u;
fn set_any_lane(i: u32) { any_lane[i & 1u] = i; }
var<private> at_first = 9u;
fn reset_at_first(i: u32) { if i > 3u { at_first = 0u; } }
var<private> pointed: u32;
fn set_through(p: ptr<private, u32>, i: u32) { *p = i; }
var<private> rising: u32;
fn rise() { note(table[rising]); rising += 3u; }
"""
NEEDLESS = {
    "constant": "let i = 7; note(table[i]);",
    "mask": "note(table[a & 7u]);",
    "signed mask": "note(table[s & 7]);",
    "known bits": "note(table[(a & 4u) | (b & 3u)]);",
    "shift": "note(table[a >> 29u]);",
    "min": "note(table[min(a, 5u) + 2u]);",
    "clamp": "note(table[clamp(s, 0, 7)]);",
    "quotient": "note(table[a / 0x20000000u]);",
    "remainder": "note(table[a % 8u]);",
    "vector": "let v = vec2(a, b) & vec2(7u, 255u); note(table[v.x]);",
    "branch": "if a < 8u { note(table[a]); }",
    "else": "if a > 7u { note(0u); } else { note(table[a]); }",
    "mirrored test": "if 8u > a { note(table[a]); }",
    "negated test": "if !(a >= 8u) { note(table[a]); }",
    "equality": "if a == 3u { note(table[a]); }",
    "both ends": "if s >= 0 && s < 8 { note(table[s]); }",
    "early return": "if s < 0 || s > 7 { return; } note(table[s]);",
    "test of a sum": "if a + b < 8u { note(table[a + b]); }",
    "test of all lanes": "let v = vec2(a, b); if all(v < vec2(8u)) { note(table[v.x] + table[v.y]); }",
    "test of any lane": "let v = vec2(a, b); if any(v >= vec2(8u)) { return; } note(table[v.y]);",
    "two branches": "if a < 8u { note(table[a]); } note(1u); if a < 4u { note(table[a]); }",
    "switch": "switch a { case 1, 6: { note(table[a]); } default: {} }",
    "length": "if a < arrayLength(&data) { note(data[a]); }",
    "length by early return": "if a >= arrayLength(&data) { return; } note(data[a]);",
    "length above a constant": "if arrayLength(&data) > 4u { note(data[4]); }",
    "length through a limit": "if a < min(b, arrayLength(&data)) { note(data[a]); }",
    "assigned in branches": "var i = 1u; if a < 8u { i = a; } note(table[i]);",
    "counter": "for (var i = 0; i < 8; i++) { note(table[i]); }",
    "counter by threes": "for (var i = 1u; i < 8u; i += 3u) { note(table[i]); }",
    "falling counter": "for (var i = 7; i >= 0; i--) { note(table[i]); }",
    "halving counter": "for (var i = 4u; i > 0u; i >>= 1u) { note(table[i] + a / i); }",
    "doubling counter": "for (var i = 1u; i < 8u; i <<= 1u) { note(table[i]); }",
    "counter below the length": "for (var i = 0u; i < arrayLength(&data); i++) { note(data[i]); }",
    "counter below a bounded limit": "for (var i = 0u; i < (a & 7u); i++) { note(table[i]); }",
    "nested counters": "for (var i = 0u; i < 2u; i++) { for (var j = 0u; j < 4u; j++) { note(table[i * 4u + j]); } }",
    "continue": "for (var i = a; i < 10u; i++) { if i > 7u { continue; } note(table[i]); }",
    "break if": "var i = 0u; loop { note(table[i]); continuing { i++; break if i >= 8u; } }",
    "every caller": "bounded(a & 3u); if b < 8u { bounded(b); }",
    "the callers' callers": "relay(a & 3u); relay(6u);",
    "a lane of an argument": "lane(vec2(a, b & 7u));",
    "a result": "note(table[wrapped(a)]);",
    "a result by its returns": "note(table[limited(a)]);",
    "a member of a result": "note(table[pair(a).small]);",
    "a rewritten index": "note(table[((a & 3u) + b) - b + 1u]);",
    "a limit that is tested later": "if a < b { if b <= 8u { note(table[a]); } }",
    "a chain of orders": "if a < b && b <= c && c <= arrayLength(&data) { note(data[a]); }",
    "a signed test against the length": "if s >= 0 && s < i32(arrayLength(&data)) { note(data[s]); }",
    "a step on each path": "for (var i = 0; i < 8;) { note(table[i]); if a > 3u { i += 2; } else { i++; } }",
    "a length at every call": "if a < arrayLength(&data) { fetch(a); } if b < arrayLength(&data) { relay_fetch(b); }",
    "a limit at every call": "fetch_below(a, arrayLength(&data)); fetch_below(b, min(c, arrayLength(&data)));",
    "arguments that are never both large": "summed(a & 7u, 0u); summed(1u, b % 7u);",
    "a length and a private": "position = a; if position < arrayLength(&data) { fetch_position(); }",
    "a private that is never written": "note(table[seven]);",
    "a private table": "note(table[order[a & 3u]]);",
    "a private at every call": "handed.y = b; handed.x = a & 7u; relay_handed(); handed = vec2(a);",
    "a private that is only given small values": "set_small(a); note(table[small]);",
    "a lane that is stored": "var v = vec2(a); v.x = b & 7u; v.y = c; note(table[v.x]);",
    "an ordered difference": "if a < 8u && a >= b { note(table[a - b]); }",
    "an ordered signed difference": "if s < 8 && t >= 0 && t <= s { note(table[s - t]); }",
    "a clear bit": "if a < 8u && (a & 1u) == 0u { note(table[a + 1u]); }",
    "low bits below a limit": "if a < 8u && (a & 3u) < 2u { note(table[a + 2u]); }",
    "a multiple": "if a < 8u && a % 4u == 0u { note(table[a + 3u]); }",
    "a product's low bits": "let i = a * 4u; if i < 8u { note(table[i + 3u]); }",
    "a stride's low bits": "for (var i = (a & 1u) * 2u; i < 8u; i += 2u) { note(table[i + 1u]); }",
    "an offset in a tile": "let base = a * 8u; let i = base + (b & 3u) + 4u; note(table[i - base]);",
    "a counter that stops at a constant": "for (var i = 0u; i != 8u; i++) { note(table[i]); }",
    "a count that stops when full": """var m = 0u;
        for (var k = 0u; k < n; k++) { if a > k { note(table[m]); m++; } if m == 8u { break; } }""",
    "halving from what may be zero": "for (var i = a & 7u; i > 0u; i >>= 1u) { note(table[i]); }",
    "the one before": "if a < arrayLength(&data) && a > 0u { note(data[a - 1u]); }",
    "the last of a count": "if a <= arrayLength(&data) && a > 0u { note(data[a - 1u]); }",
    "mirrored": "if a < arrayLength(&data) { note(data[arrayLength(&data) - 1u - a]); }",
    "smaller": "if a < arrayLength(&data) { note(data[a / 2u] + data[a >> 1u] + data[a & b]); }",
    "wrapped to a limit": "if b > 0u && b <= arrayLength(&data) { note(data[a % b]); }",
    "neighbours": "let i = a >> 1u; if i + 2u < arrayLength(&data) { note(data[i] + data[i + 1u] + data[i + 2u]); }",
    "a run": "let i = a * 2u; if i < 99u && i + 2u <= arrayLength(&data) { note(data[i] + data[i + 1u]); }",
    "room left": "let m = arrayLength(&data); if m >= 2u && a < m - 2u { note(data[a] + data[a + 2u]); }",
    "pairs": "if a < arrayLength(&data) / 2u { note(data[a * 2u] + data[a * 2u + 1u]); }",
    "a grid": """let width = c & 255u; let rows = n & 255u;
        if rows * width <= arrayLength(&data) && a < rows && b < width { note(data[a * width + b]); }""",
    "odd divisor": "note(a / (b | 1u));",
    "tested divisor": "if b != 0u { note(a / b + a % b); }",
    "positive divisor": "if t > 0 { note(u32(s / t)); }",
    "divisor above a floor": "note(a / max(b, 2u));",
    "masked count": "note(a << (b & 15u));",
    "tested count": "if b < 32u { note(a >> b); }",
}
NEEDED = {
    "mask too wide": "note(table[a & 8u]);",
    "signed remainder": "note(table[s % 8]);",
    "signed shift": "note(table[s >> 29u]);",
    "signed min": "note(table[min(s, 7)]);",
    "division by zero gives the dividend": "if b == 0u || b > 0x20000000u { note(table[a / b]); }",
    "one too far": "if a <= 8u { note(table[a]); }",
    "negative": "if s < 8 { note(table[s]); }",
    "sum wraps": "if a + 2u < 8u { note(table[a]); }",
    "difference wraps": "if a < 8u { note(table[a - 1u]); }",
    "product wraps": "if a * 2u < 8u { note(table[a]); }",
    "signed test of an unsigned index": "if i32(a) < 8 { note(table[a]); }",
    "signed test against the length": "if s < i32(arrayLength(&data)) { note(data[s]); }",
    "up to the length": "if a <= arrayLength(&data) { note(data[a]); }",
    "another buffer's length": "if a < arrayLength(&output) { note(data[a]); }",
    "after the branch": "if a < 8u { note(1u); } note(table[a]);",
    "before the branch": "note(table[a]); if a >= 8u { return; } note(1u);",
    "inside and after": "if a < 8u { note(table[a]); } note(table[a]);",
    "the other arm": "if a < 4u { note(1u); } else { note(table[a]); }",
    "either test": "if a < 8u || b < 8u { note(table[a]); }",
    "not both": "if a >= 8u && b >= 8u { return; } note(table[a]);",
    "some lane": "let v = vec2(a, b); if any(v < vec2(8u)) { note(table[v.x]); }",
    "an exit that may not be taken": "if a >= 8u { if b > 2u { return; } } note(table[a]);",
    "a dead branch": "if a < 2u { if a > 5u { note(table[a]); } } note(table[a] + b / a);",
    "orders that contradict": "if a < b && b < a { note(min(a, b - 1u) + min(b, a - 1u)); } note(table[min(a, b)]);",
    "default": "switch a { case 1, 2: {} default: { note(table[a]); } }",
    "default among values": "switch a { case 1, default: { note(table[a]); } }",
    "break from a switch": "var i = 0u; switch b { default: { i = a; if c > 1u { break; } i = 1u; } } note(table[i]);",
    "stored after the test": "var i = a; if i < 8u { i += b; note(table[i]); }",
    "stored in one arm": "var i = 0u; if b > 3u { i = a; } note(table[i]);",
    "stored through a pointer": "var i = a; if i < 8u { grow(&i); note(table[i]); }",
    "one lane stored": "var v = vec2(1u); if b > 1u { v.y = a; } note(table[v.y]);",
    "stored in an earlier round": "var i = 0u; for (var k = 0u; k < n; k++) { note(table[i]); i = a; }",
    "tested before the loop": "var i = a; if i < 8u { for (var k = 0u; k < n; k++) { note(table[i]); i += 3u; } }",
    "after the loop": "var i = 0u; for (; i < 8u; i++) { note(1u); } note(table[i]);",
    "counter wraps": "for (var i = 3u; i != 0xfffffffdu; i--) { note(table[i]); }",
    "counter changed in the body": "for (var i = 0; i < 8; i++) { if i == 2 { i = -9; note(table[i]); break; } }",
    "continuing after continue": """var i = 0u;
        loop { if a >= 8u { continue; } continuing { note(table[a]); i++; break if i > 1u; } }""",
    "stored before continue": """var i = 0u;
        for (var k = 0u; k < n; k++) { note(table[i]); i = a; if b > 1u { continue; } i = 0u; }""",
    "the first round of break if": "var i = a; loop { note(table[i]); continuing { i++; break if i >= 8u; } }",
    "counters that feed each other": """var x = 5u; var y = 5u;
        for (var k = 0u; k < n; k++) { let z = x; note(100u / y + 100u / z + u32(z == 0u)); x = y; y = z / 2u; }""",
    "one caller of two": "unbounded(a & 3u); unbounded(b);",
    "the other lane of an argument": "other_lane(vec2(a, b & 7u));",
    "one return of two": "note(table[nearly_limited(a)]);",
    "a result that feeds its argument": "note(table[following(following(following(a & 3u) + 2u))]);",
    "the other member of a result": "note(table[pair(a).large]);",
    "a test of a float": "let x = f32(a); if x < 8.0 { note(table[select(99u, 0u, x < 9.0)]); }",
    "a chain that may be all equal": "if a <= b && b <= arrayLength(&data) { note(data[a]); }",
    "a length at one call of two": "if a < arrayLength(&data) { fetch_anywhere(a); fetch_anywhere(b); }",
    "one past what the caller tested": "if a < arrayLength(&data) { fetch_next(a); }",
    "arguments that are both large at one call": "summed_freely(a & 7u, 0u); summed_freely(2u, b % 7u);",
    "a private that moves after the test": "moved = a; if moved < arrayLength(&data) { fetch_moved(b); }",
    "a private that is too large": "note(table[eight - (a & 3u)]);",
    "a private at one call of two": "handed_twice = 1u; take_handed_twice(); handed_twice = a; take_handed_twice();",
    "a private that a callee's callee stores": "large.y = 1u; relay_large(a); note(table[large.y]);",
    "a private stored in an earlier round": """large.y = 1u;
        for (var k = 0u; k < n; k++) { note(table[large.y]); set_large(a); }""",
    "any lane of a private": "any_lane = vec2(0u); set_any_lane(a); note(table[any_lane.y]);",
    "the first value of a private": "reset_at_first(a); note(table[at_first]);",
    "a private stored through a pointer": "pointed = 1u; set_through(&pointed, a); note(table[pointed]);",
    "a private that each call raises": "rising = 0u; rise(); rise(); rise(); rise();",
    "the lane that is not stored": "var v = vec2(a); v.x = 1u; note(table[v.y]);",
    "a difference the wrong way round": "if a < 8u && a <= b { note(table[a - b]); }",
    "an ordered signed difference that wraps": "if s < 8 && t <= s { note(table[s - t]); }",
    "a bit that may be set": "if a < 8u && (a & 3u) <= 2u { note(table[a + 2u]); }",
    "a multiple of three": "if a < 8u && a % 3u == 0u { note(table[a + 2u]); }",
    "a stride that loses its low bits": "for (var i = 0u; i < 8u; i += 2u + i / 4u) { note(table[i + 1u]); }",
    "an offset in another tile": "note(table[(a * 8u + (b & 3u)) - c * 8u]);",
    "a counter that steps over its stop": "for (var i = 0u; i != 7u; i += 2u) { note(table[i]); if i > 9u { break; } }",
    "the one before the first": "if a < arrayLength(&data) { note(data[a - 1u]); }",
    "wrapped to zero": "if b <= arrayLength(&data) { note(data[a - a / b * b]); }",
    "neighbours that wrap": "if a + 2u < arrayLength(&data) { note(data[a] + data[a + 1u]); }",
    "a further neighbour": "let i = a >> 1u; if i + 1u < arrayLength(&data) { note(data[i + 2u]); }",
    "room that wraps": "if a < arrayLength(&data) - 6u { note(data[a + 6u]); }",
    "beyond a pair": "if a < arrayLength(&data) / 2u { note(data[a * 2u + 3u]); }",
    "a grid that wraps": "if c * 2u <= arrayLength(&data) && a < c && b < 2u { note(data[a * 2u + b]); }",
    "divisor may wrap to zero": "if b > 0u { note(a / (b + 1u)); }",
    "divisor may be minus one": "if t != 0 { note(u32(s / t)); }",
    "count of 32": "if b <= 32u { note(a << b); }",
}
# Nothing in these changes from round to round, and yet it is safe only below its test.
INVARIANT = {
    name: f"for (var k = 0u; k < 2u; k++) {{ {body} }}"
    for name, body in {
        "index": "if a < 4u { note(input[a]); }",
        "index below the length": "if a < arrayLength(&data) { note(data[a]); }",
        "constant below the length": "if arrayLength(&data) > 9u { note(data[9]); }",
        "known index": "if a == 9u && a < arrayLength(&data) { note(data[a]); }",
        "least of two": "if a < 4u { note(input[min(a, b)]); }",
        "divisor": "if b == 0u { continue; } note(a / b);",
        "greatest of two": "if a > 0u { note(100u / max(a, b)); }",
        "order without a test": "note(table[min(min(a, b), b)]);",
    }.items()
}
DATA = {"data": np.array([11, 12, 13, 14, 15], "u4")}
_chance = random.Random(0)
ROWS = [[a, _chance.choice(EDGES), _chance.choice(EDGES), _chance.randrange(5, 10)] for a in EDGES]
ROWS += [[7, 0, 2**31, 2], [1, 1, 2, 2], [6, 7, 0, 1], [2**32 - 2, 0, 0, 1]]
ROWS += [[0, 0, 0, 9], [2**31, 2**32 - 1, 2, 3], [9, 0, 2, 9], [33, 32, 0, 2], [3, 2**32 - 1, 0, 0]]


def program(body):
    case = f"fn one(a: u32, b: u32, c: u32, n: u32, s: i32, t: i32) {{ {body} }}"
    return kernel("one(a, b, c, n, s, t); output[0] = digest;", DECLARATIONS + case)


def guards(source):
    """How many operations the guards add."""
    found = operations(lowered(source, entry_point="main"))
    plain = operations(lowered(source, "wgsl", entry_point="main"))
    written = plain["min"] + plain["max"] + 2 * plain["clamp"] + plain["select"] + plain["and"]
    return max(0, found["min"] + found["max"] + found["select"] + found["and"] - written)


def assert_right_for_hostile_inputs(source, target="spirv"):
    original, optimised = retint.parse(source), lowered(source, target, entry_point="main")
    for row in ROWS:
        assert interpret_strictly(optimised, row, more=DATA) == interpret(original, row, more=DATA), row


@pytest.mark.in_turns
@pytest.mark.parametrize("name", NEEDLESS)
def test_a_needless_guard_goes(name):
    source = program(NEEDLESS[name])
    assert not guards(source)
    assert_right_for_hostile_inputs(source)


@pytest.mark.parametrize("name", NEEDED)
def test_a_needed_guard_stays(name):
    source = program(NEEDED[name])
    assert guards(source)
    assert_right_for_hostile_inputs(source)


@pytest.mark.parametrize("name", INVARIANT)
def test_what_a_test_made_safe_stays_below_it(name):
    assert_right_for_hostile_inputs(program(INVARIANT[name]))


@pytest.mark.parametrize(
    ("body", "options"),
    [("note(table[a]);", {"robustness": False}), ("note(a / b);", {})],
)
def test_the_strict_interpreter_sees_a_missing_guard(body, options):
    module = lowered(program(body), entry_point="main", **options)
    rewrite(module, change=lambda term: term.args[0] if term.op.name == "max" else None)
    with pytest.raises(retint.RunError):
        interpret_strictly(module, [8, 0], more=DATA)


@pytest.mark.uncompiled
def test_verification_sees_a_range_that_is_one_too_narrow(monkeypatch):
    source = program("if a <= 8u { note(table[a]); }")
    retint.compile(source, "spirv", entry_point="main", verify=True)
    narrowed = knowledge.narrowed
    monkeypatch.setattr(knowledge, "narrowed", lambda *given: (known := narrowed(*given))._replace(high=known.high - 1))
    with pytest.raises(retint.CompileError, match="Saturate"):
        retint.compile(source, "spirv", entry_point="main", verify=True)


@pytest.mark.parametrize(
    ("size", "parameter", "index", "is_guarded"),
    [
        ("8", "@builtin(local_invocation_index) i: u32", "i", False),
        ("9", "@builtin(local_invocation_index) i: u32", "i", True),
        ("2, 2, 2", "@builtin(local_invocation_index) i: u32", "i", False),
        ("3, 3", "@builtin(local_invocation_index) i: u32", "i", True),
        ("4, 2", "@builtin(local_invocation_id) i: vec3u", "i.y * 4u + i.x", False),
        ("4, 2", "@builtin(local_invocation_id) i: vec3u", "i.x * 4u + i.y", True),
        ("8", "@builtin(local_invocation_index) i: u32", "i ^ 5u", False),
        ("6", "@builtin(local_invocation_index) i: u32", "(i ^ 2u) + 1u", True),
        ("8", "ids: Ids", "ids.local.x", False),
        ("8", "ids: Ids", "ids.global.x", True),
    ],
)
def test_the_workgroup_size_bounds_local_ids(size, parameter, index, is_guarded):
    ids = "struct Ids { @builtin(global_invocation_id) global: vec3u, @builtin(local_invocation_id) local: vec3u }"
    source = kernel(f"output[0] = table[{index}];", DECLARATIONS + ids, size, parameter)
    for target in ("hlsl", "spirv", "glsl", "msl"):
        assert bool(operations(lowered(source, target, entry_point="main"))["min"]) == is_guarded


@pytest.mark.parametrize(
    ("expression", "kinds"),
    [
        ("table[lane / 16u] + table[(size - 1u) / 16u] + a / size", []),
        ("table[lane / 8u]", ["bounds"]),
        ("table[size / 16u]", ["bounds"]),
        ("a / (size - 1u)", ["division"]),
    ],
)
def test_a_subgroup_has_from_1_to_128_invocations(expression, kinds):
    parameters = "@builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) size: u32"
    source = "enable subgroups;" + kernel(f"output[0] = {expression};", DECLARATIONS, "64", parameters)
    for target in ("spirv", "msl"):
        assert [guard.kind for guard in retint.explain(source, target, entry_point="main").guards] == kinds
    assert not retint.compile(source, "spirv", entry_point="main", verify=True).warnings


def test_a_built_in_member_is_bounded_only_in_an_input():
    source = """enable subgroups;
        struct Ids { @builtin(subgroup_invocation_id) lane: u32 }
        @group(0) @binding(0) var<storage, read_write> saved: Ids;
        @group(0) @binding(1) var<storage, read_write> output: array<u32, 128>;
        @compute @workgroup_size(1) fn main() { let ids = saved; saved = Ids(); output[ids.lane] = ids.lane / 128; }
        @compute @workgroup_size(1) fn given(ids: Ids) { output[ids.lane] = 1; }"""
    for target in ("spirv", "msl"):
        found = run(source, target, {"saved": [640], "output": [0] * 128}, entry_point="main")["output"]
        assert found.tolist() == [0] * 127 + [5]
        assert not retint.explain(source, target, entry_point="given").guards


@pytest.mark.parametrize(("scale", "is_guarded"), [("255.0", False), ("-255.0", True), ("4294967296.0", True)])
def test_a_fraction_that_is_scaled_and_rounded_converts_as_it_is(scale, is_guarded):
    source = program(f"note(u32(saturate(f32(s) / 4.0) * {scale} + 0.5));")
    remaining = retint.explain(source, "spirv", entry_point="main").guards
    assert [guard.kind for guard in remaining] == ["conversion"] * is_guarded
    assert_right_for_hostile_inputs(source)


def test_an_index_wrapped_to_the_length_needs_no_clamp():
    source = program("note(data[a % arrayLength(&data)]);")
    assert not operations(lowered(source, entry_point="main"))["min"]
    assert_right_for_hostile_inputs(source)


def test_a_function_serves_the_largest_workgroup_that_calls_it():
    entry = "@compute @workgroup_size({0}) fn m{0}(@builtin(local_invocation_index) i: u32) {{ bounded(i); }}"
    source = "var<private> table: array<u32, 8>; fn bounded(i: u32) { table[i] = 1u; }" + "".join(
        map(entry.format, (8, 9))
    )
    assert operations(lowered(source))["min"]
    assert not operations(lowered(source, entry_point="m8"))["min"]


def test_a_library_assumes_nothing_of_its_callers():
    source = "var<private> table: array<u32, 8>; fn inner(i: u32) { table[i] = 1u; } fn outer() { inner(1u); }"
    assert operations(lowered(source, "hlsl"))["min"]


@pytest.mark.parametrize("entry", ["", "@compute @workgroup_size(1) fn main() {}"])
def test_a_function_that_nothing_calls_assumes_nothing_of_private_variables(entry):
    source = "var<private> table: array<u32, 8>; var<private> i = 1u; fn uncalled() { table[i] = 1u; }"
    assert operations(lowered(source + entry, "hlsl"))["min"]


def test_a_loop_that_only_its_bound_ends_shows_nothing():
    """A driver may delete the loop, since it has no effect and ends."""
    assert guards(program("if a >= 8u { loop { if b == 7u { return; } } } note(table[a]);"))


def test_a_value_from_a_dead_branch_proves_nothing_of_live_code():
    """No `v` is 9. In the callee `p` would be 9 and also lack its lowest bit, which makes the limit needless."""
    callees = "".join(f"fn {name}(p: u32) {{ note(min(p | (input[1] & 2u), 10u)); }}" for name in ("dead", "live"))
    assert_right_for_hostile_inputs(program("let v = a & 12u; if v == 9u { dead(v); } live(9u);") + callees)


def test_a_condition_that_shares_its_parts_is_read_once():
    doubling = "".join(f"let c{k + 1} = c{k} & c{k};" for k in range(30))
    assert not guards(program(f"let c0 = a < 8u; {doubling} if c30 {{ if c30 {{ note(table[a]); }} }}"))


@pytest.fixture(scope="module")
def all_cases():
    """One shader that runs every case on every row, its resources, and what the interpreter makes of it."""
    bodies = [*NEEDLESS.values(), *NEEDED.values(), *INVARIANT.values()]
    parameters = "a: u32, b: u32, c: u32, n: u32, s: i32, t: i32"
    functions = "".join(f"fn case{k}({parameters}) {{ {body} }}\n" for k, body in enumerate(bodies))
    calls = "".join(
        f"digest = 0u; case{k}(r.x, r.y, r.z, r.w, i32(r.x), i32(r.y)); output[id.x * {len(bodies)} + {k}] = digest;\n"
        for k in range(len(bodies))
    )
    declarations = f"{DECLARATIONS}{functions}@group(0) @binding(3) var<storage> rows: array<vec4u>;"
    source = kernel(f"let r = rows[id.x]; {calls}", declarations, "1", "@builtin(workgroup_id) id: vec3u")
    more, words = {**DATA, "rows": np.array(ROWS, "u4")}, len(ROWS) * len(bodies)
    expected = interpret(source, [1, 2, 3, 4], words, more, workgroups=len(ROWS))
    return source, {"input": [1, 2, 3, 4], "output": [0] * words, **more}, expected


@pytest.mark.in_turns
@pytest.mark.parametrize("target", TARGETS)
def test_drivers_give_the_values_of_the_source(all_cases, target):
    source, resources, expected = all_cases
    found = run(source, target, resources, workgroups=(len(ROWS),), robustness=True)["output"].tolist()
    names = [*NEEDLESS, *NEEDED, *INVARIANT] * len(ROWS)
    assert {name for name, one, other in zip(names, found, expected, strict=True) if one != other} == set()


@pytest.mark.parametrize("seed", range(40))
def test_a_random_program_keeps_its_values_and_the_guards_that_it_needs(seed):
    source, chance = generate(seed, privates=seed % 4 < 2), random.Random(seed)
    original, optimised = retint.parse(source), lowered(source, ("spirv", "glsl")[seed % 2])
    for numbers in (EDGES, EDGES[:8]) * 2:
        row, words = chance.choices(numbers, k=4), chance.choice((1, 3, 8))
        assert interpret_strictly(optimised, row, words, more=DATA) == interpret(original, row, words, DATA), row
