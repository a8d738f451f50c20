"""A loop loses its counter of rounds only if it is sure to end."""

import pytest

from retint.engine.ir.walk import instructions
from tests.engine.kernels import kernel, lowered


def is_counted(loop, declarations=""):
    module = lowered(kernel(loop.replace("{}", "{ output[0]++; }"), declarations))
    return any(inst.name == "rounds" for function in module.functions for inst in instructions(function.body))


@pytest.mark.parametrize(
    "loop",
    [
        "for (var i = 0; i < 10; i++) {}",
        "for (var i = a; i < b; i++) {}",
        "for (var i = s; i > t; i--) {}",
        "for (var i = 0u; i <= 100u; i += 7u) {}",
        "for (var i = 0u; i < (a & 255u); i += 3u) {}",
        "for (var i = 0u; i < 100u; i += (a & 3u) + 1u) {}",
        "for (var i = s; i >= 0; i += -2) {}",
        "for (var i = a; i > 0u; i >>= 1u) {}",
        "for (var i = a; i != 0u; i /= 10u) {}",
        "for (var i = 1u; i < 1024u; i <<= 1u) {}",
        "for (var i = 1u; i < 1024u; i *= 2u) {}",
        "for (var i = a; i < b; i++) { if c > i { continue; } output[0]++; }",
        "var i = a; while i < b { output[0]++; i++; }",
        "var i = 0u; loop { output[0]++; continuing { i++; break if i >= 9u; } }",
    ],
)
def test_a_loop_that_must_end_is_not_counted(loop):
    assert not is_counted(loop)


@pytest.mark.parametrize(
    "loop",
    [
        "for (var i = 0u; i <= 0xffffffffu; i++) {}",
        "for (var i = a; i >= 0u; i--) {}",
        "for (var i = 0u; i < b; i += a) {}",
        "for (var i = 0u; i < 100u; i += a & 3u) {}",
        "for (var i = 0u; i != b; i += 2u) {}",
        "for (var i = 0u; i < b; i += 3u) {}",
        "for (var i = 0u; i < 0xffffffffu; i += 2u) { if i == a { break; } }",
        "for (var i = a; i > 0u; i -= 2u) { if i == b { break; } }",
        "for (var i = s; i != 0; i >>= 1u) {}",
        "for (var i = a; i > 0u; i >>= 32u * (b & 1u)) {}",
        "for (var i = a; i < 1024u; i <<= 1u) {}",
        "for (var i = 1u; i < b; i *= 2u) {}",
        "for (var i = a; i > 0u; i /= b) {}",
        "for (var i = 0u; i < 10u; i = 5u - i) {}",
        "for (var i = 0u; i < 10u; i++) { if i == a { i = 0u; } }",
        "for (var i = 0u; i < 10u; i++) { reset(&i); }",
        "for (var i = 0u; i < 10u; i++) { for (var k = 0u; k < a; k++) { i = 0u; } }",
        "for (var i = 0u; i < 10u || a > 0u; i++) {}",
        "var i = 0u; while i < 10u { if a > 0u { continue; } i++; }",
        "var i = 0u; while i < 10u { if a > 0u { i++; } }",
        "var i = 0u; loop { if a > 0u { continue; } if i >= 10u { break; } continuing { i++; } }",
        "for (var i = 0.0; i < 1e30; i += 1.0) {}",
    ],
)
def test_a_loop_that_may_not_end_is_counted(loop):
    assert is_counted(loop, "fn reset(p: ptr<function, u32>) { *p = 0u; }")
