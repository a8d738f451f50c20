"""Floats in the formulas of bounds: their places in the order of their type, and `down` and `up` of one operation."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..ir.types import SCALARS
from .algebra import FLOAT_KINDS, UNBOUNDED, Algebra, Datum, Scalars
from .concrete import CONCRETE, float_to_bits
from .meanings.numeric import convert, is_nan
from .symbolic import BITS_KINDS

_PLACES_OFF = {
    "div": {"f32": 6, "f16": 6},
    "inverseSqrt": {"f32": 5, "f16": 5},
    "sqrt": {"f32": 16, "f16": 16},
    **{name: {"f32": 640, "f16": 104} for name in ("exp", "exp2")},
}
"""How far WGSL lets a result be from the nearest float. Below a power of two, one of its units is two places."""


def place_of(algebra: Algebra, scalar: Datum, kind: str) -> Datum:
    """An integer's value, or a float's `ordinal`."""
    s, z = algebra.of(kind), algebra.of(UNBOUNDED)
    if not s.is_float:
        return convert(s, z, scalar)
    size = place_of(algebra, s.to_bits(s.abs(scalar)), BITS_KINDS[kind])
    return z.select(s.lt(scalar, s.const(0.0)), z.neg(size), size)


def _float_at(s: Scalars, place: Datum) -> Datum:
    z = s.of(UNBOUNDED)
    is_negative, infinity = z.lt(place, z.const(0)), z.const(float_to_bits(s.kind, math.inf))
    size = z.select(is_negative, z.neg(place), place)
    number = s.from_bits(convert(z, s.of(BITS_KINDS[s.kind]), z.select(z.lt(size, infinity), size, infinity)))
    return s.select(is_negative, s.neg(number), number)


def _results(s: Scalars, name: str, operands: Sequence[Datum]) -> list[Datum]:
    """The result in each form that the operation's meaning allows."""
    other = [s.div(s.const(1.0), s.inverseSqrt(*operands))] if name == "sqrt" else []
    return [getattr(s, name)(*operands), *other]


def limit_of(algebra: Algebra, is_upper: bool, name: str, source: str, kind: str, places: Sequence[Datum]) -> Datum:
    """A place that the primitive `name`, from the kind `source` to `kind`, passes on no device. NaN counts as 0.

    A proof knows only that it is the nearest float's place or one further out, so no proof rests on the margins.
    """
    s, z = algebra.of(source if source in FLOAT_KINDS else UNBOUNDED), algebra.of(UNBOUNDED)
    operands = [_float_at(s, place) for place in places] if s.is_float else places
    result = algebra.of(kind)
    ends = [
        z.select(is_nan(result, one), z.const(0), place_of(algebra, one, kind)) for one in _results(s, name, operands)
    ]
    nearest = z.select(z.lt(ends[0], ends[-1]), *((ends[-1], ends[0]) if is_upper else (ends[0], ends[-1])))
    known = [algebra.known(operand) for operand in operands]
    outwards = 1 if is_upper else -1
    if any(one is None for one in known):
        u32, always = algebra.of("u32"), algebra.of("bool").const(True)
        margin = algebra.unspecified(f"margin {outwards} {name} {kind}", operands, u32.const(0), lambda: always)
        return (z.add if is_upper else z.sub)(nearest, convert(u32, z, margin))
    furthest = (outwards * _on_a_device(outwards, name, s.kind, kind, way) for way in (known, _flushed(name, s, known)))
    return z.const(outwards * max(outwards * (algebra.known(nearest) or 0), *furthest))


def _flushed(name: str, s: Scalars, operands: Sequence[Datum]) -> list[Datum]:
    """The operands as a device without subnormals has them. Its quotient is a product with a reciprocal."""
    if not s.is_float:
        return list(operands)
    tiny = s.type.least_normal
    flushed = [math.copysign(0, one) if abs(one) < tiny else one for one in operands]
    return [flushed[0], flushed[1] * math.inf] if name == "div" and abs(flushed[1]) > 1 / tiny else flushed


def _on_a_device(outwards: int, name: str, source: str, kind: str, operands: Sequence[Datum]) -> int:
    """Allows for either way of rounding, a flushed result and the operation's accuracy, but for no change of sign."""
    result = CONCRETE.primitive(name, source)(*operands)
    if result != result:
        return 0
    place: int = place_of(CONCRETE, result, kind)
    if name in _PLACES_OFF:
        moved = place + outwards * _PLACES_OFF[name][kind]
        is_zero = not operands[0] and name in ("div", "sqrt")
        place = 0 if is_zero or moved * math.copysign(1, result) < 0 else moved
    elif all(abs(operand) < math.inf for operand in operands):
        place += outwards * (outwards * _shortfall(name, operands, result) > 0)
    infinity = float_to_bits(kind, math.inf)
    is_flushed = 0 < -outwards * place < float_to_bits(kind, SCALARS[kind].least_normal)
    return 0 if is_flushed else max(-infinity, min(place, infinity))


def _shortfall(name: str, operands: Sequence[Datum], result: float) -> float:
    """It has the sign of the exact result less the rounded one. A double holds any product of two f32 exactly."""
    first, last = operands[0], operands[-1]
    if name.startswith("to_"):
        return float((first > result) - (first < result))
    parts = {"add": (first, last), "sub": (first, -last), "mul": (first * last,)}.get(name, (result,))
    return math.fsum([*parts, -result])
