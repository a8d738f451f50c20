"""The primitives of floats in SMT-LIB.

A float is its bit pattern, so bitcasts are free and exact, and arithmetic gives one fixed NaN. Where z3's own operation
is a far larger circuit than it need be, one is spelled out here, and the tests prove the two equal.
"""

from __future__ import annotations

import math
from functools import partial

from ...ir.types import FLOATS, SCALARS
from ...semantics.algebra import FLOAT_KINDS, INTEGER_KINDS, UNBOUNDED
from ...semantics.concrete import float_to_bits
from .query import Step
from .smt_numbers import bit_vector, integer_range, resized

_FORMATS = {scalar.name: f"{scalar.width - scalar.digits} {scalar.digits}" for scalar in FLOATS}
_DOUBLE = "(_ to_fp 11 53)"
_ARITHMETIC = {
    **{name: f"(fp.{name} RNE {{0}} {{1}})" for name in ("add", "sub", "mul", "div")},
    "fma": "(fp.fma RNE {0} {1} {2})",
    "sqrt": "(fp.sqrt RNE {0})",
    **{f"to_{kind}": f"((_ to_fp {format}) RNE {{0}})" for kind, format in _FORMATS.items()},
}
_TESTS = {"eq": "(fp.eq {0} {1})", "lt": "(fp.lt {0} {1})", "le": "(fp.leq {0} {1})", "same": "(= {0} {1})"}
WHOLE_NUMBERS = ("floor", "ceil", "trunc", "round")


def rounds(step: Step) -> bool:
    """Whether it is float arithmetic, or a conversion that involves a float."""
    if step.domain in FLOAT_KINDS:
        return step.name in (*_ARITHMETIC, *WHOLE_NUMBERS, "scale", "exponent", f"to_{step.kind}")
    return step.kind in FLOAT_KINDS


def of_float(step: Step, args: list[str]) -> str:
    name, kind, width = step.name, step.domain, SCALARS[step.domain].width
    floats = [f"((_ to_fp {_FORMATS[kind]}) {arg})" for arg in args]
    if name in _TESTS:
        return _TESTS[name].format(*floats)
    if name in _ARITHMETIC:
        return _bits(_ARITHMETIC[name].format(*floats), step.kind)
    if name in WHOLE_NUMBERS:
        return _whole_number(step, args[0])
    if name == "neg":
        return f"(bvxor {args[0]} {bit_vector(width, 2 ** (width - 1))})"
    if name == "abs":
        return f"(bvand {args[0]} {bit_vector(width, 2 ** (width - 1) - 1)})"
    if name == "to_bits":
        return resized(args[0], width, SCALARS[step.kind].width)
    if name == "from_bits":
        return f"((_ extract {width - 1} 0) {args[0]})"
    return (_truncated if _truncates(step) else _through_double)(step, floats[0], args)


def of_integer(step: Step, number: str) -> str:
    """The nearest float: the highest bit that is set moves to the top, and those that do not fit are rounded."""
    if step.domain == UNBOUNDED:  # Its width need not be a power of two.
        return _bits(f"((_ to_fp {_FORMATS[step.kind]}) RNE {number})", step.kind)
    source, result = SCALARS[step.domain], SCALARS[step.kind]
    wide = max(source.width, result.width)
    word, dropped = partial(bit_vector, wide), wide - result.digits
    is_negative = f"(bvslt {number} {bit_vector(source.width, 0)})" if source.is_signed else "false"
    lets = [f"(m {resized(f'(ite {is_negative} (bvneg {number}) {number})', source.width, wide)})"]
    shifts = [1 << bit for bit in reversed(range(wide.bit_length() - 1))]
    for n in shifts:
        lets.append(f"(z{n} (bvcomp ((_ extract {wide - 1} {wide - n}) m) {bit_vector(n, 0)}))")
        lets.append(f"(m (ite (= z{n} #b1) (bvshl m {word(n)}) m))")
    zeros = resized(f"(concat {' '.join(f'z{n}' for n in shifts)})", len(shifts), wide)
    # The leading bit adds 1 to the exponent, and so does a carry out of the significand.
    exponent = f"(bvshl (bvsub {word(result.exponent_bias + wide - 2)} {zeros}) {word(result.digits - 1)})"
    may_be_even_tie = f"(= (bvand m {word(3 * 2 ** (dropped - 1) - 1)}) {word(0)})"
    carry = f"(ite {may_be_even_tie} {word(0)} (bvand (bvlshr m {word(dropped - 1)}) {word(1)}))"
    lets.append(f"(size (ite (= m {word(0)}) m (bvadd {exponent} (bvlshr m {word(dropped)}) {carry})))")
    infinity = word(float_to_bits(step.kind, math.inf))
    size = resized(f"(ite (bvult size {infinity}) size {infinity})", wide, result.width - 1)
    return _nested(lets, f"(concat (ite {is_negative} #b1 #b0) {size})")


def _nested(lets: list[str], body: str) -> str:
    return "".join(f"(let ({let}) " for let in lets) + body + ")" * len(lets)


def _constant(kind: str, number: float) -> str:
    return bit_vector(SCALARS[kind].width, float_to_bits(kind, number))


def _bits(float_term: str, kind: str) -> str:
    return f"(let ((r {float_term})) (ite (fp.isNaN r) {_constant(kind, math.nan)} (fp.to_ieee_bv r)))"


def _whole_number(step: Step, bits: str) -> str:
    """The bits below the point are cleared, after they have carried into the others if it moves away from zero."""
    type, constant = SCALARS[step.kind], partial(_constant, step.kind)
    word, point = partial(bit_vector, type.width), type.digits - 1
    zero, is_negative = word(0), f"(bvslt {bits} {word(0)})"
    lets = [f"(size (bvand {bits} {word(2 ** (type.width - 1) - 1)}))"]
    below = zero
    for places in range(1, point + 1):
        exponent = bit_vector(type.width - type.digits, type.exponent_bias + point - places)
        below = f"(ite (= ((_ extract {type.width - 2} {point}) {bits}) {exponent}) {word(2**places - 1)} {below})"
    lets.append(f"(below {below})")
    if step.name == "round":
        is_even = f"(= (bvand size (bvnot below) (bvor (bvshl below {word(1)}) {word(1)})) {zero})"
        added = f"(bvadd (bvlshr below {word(1)}) (ite {is_even} {zero} (bvand below {word(1)})))"
        is_one = f"(bvugt size {constant(0.5)})"
    else:
        grows = {"floor": is_negative, "ceil": f"(not {is_negative})", "trunc": "false"}[step.name]
        added, is_one = f"(ite {grows} below {zero})", f"(and {grows} (distinct size {zero}))"
    small = f"(bvor (bvxor {bits} size) (ite {is_one} {constant(1.0)} {zero}))"
    result = f"(ite (bvult size {constant(1.0)}) {small} (bvand (bvadd {bits} {added}) (bvnot below)))"
    return _nested(lets, f"(ite (bvugt size {constant(math.inf)}) {constant(math.nan)} {result})")


def _truncates(step: Step) -> bool:
    return step.domain in FLOAT_KINDS and step.kind in INTEGER_KINDS and step.name == f"to_{step.kind}"


def _truncated(step: Step, x: str, args: list[str]) -> str:
    """A float as an integer, by one shift of its significand."""
    source, result, bits = SCALARS[step.domain], SCALARS[step.kind], args[0]
    low, high = (f"((_ to_fp {_FORMATS[step.domain]}) RTZ (to_real {end}))" for end in integer_range(step.kind))
    width, digits, wide = source.width, source.digits, max(source.width, result.width)
    significand = f"(concat #b1 ((_ extract {digits - 2} 0) {bits}) {bit_vector(wide - digits, 0)})"
    exponent = resized(f"((_ extract {width - 2} {digits - 1}) {bits})", width - digits, wide)
    size = f"(bvlshr {significand} (bvsub {bit_vector(wide, source.exponent_bias + wide - 1)} {exponent}))"
    size = resized(size, wide, result.width)
    signed = f"(ite (fp.isNegative {x}) (bvneg {size}) {size})"
    return f"(ite (fp.leq {low} {x} {high}) {signed} {bit_vector(result.width, 0)})"


def _through_double(step: Step, x: str, args: list[str]) -> str:
    """`exponent` and `scale`, which are simplest on a double since it holds a subnormal as a normal."""
    assert SCALARS[step.domain].width < 64
    double = f"({_DOUBLE} RNE {x})"
    ordinary, bits = f"(fp.isNormal {double})", f"(fp.to_ieee_bv {double})"
    if step.name == "exponent":
        return f"(ite {ordinary} (bvsub ((_ zero_extend 21) ((_ extract 62 52) {bits})) (_ bv1022 32)) (_ bv0 32))"
    limit, n = "(_ bv400 32)", args[1]
    n = f"(ite (bvsgt {n} {limit}) {limit} (ite (bvslt {n} (bvneg {limit})) (bvneg {limit}) {n}))"
    scaled = f"({_DOUBLE} (bvadd {bits} (concat ((_ extract 11 0) {n}) (_ bv0 52))))"
    return _bits(f"(ite {ordinary} ((_ to_fp {_FORMATS[step.kind]}) RNE {scaled}) {x})", step.kind)
