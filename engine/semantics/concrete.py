"""The primitives on Python numbers.

An integer is an int within the range of its kind, and a float is a Python float that its kind can hold exactly.
These functions agree bit for bit with their spelling for the solver in `verify/solver/smt.py`, down to the NaN that
arithmetic gives, so that a solver's model can be replayed here.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache
from struct import Struct

from ..ir.types import ABSTRACT_FLOAT, SCALARS, Scalar
from .algebra import FLOAT_KINDS, TRANSCENDENTAL, UNBOUNDED, WIDEST, Algebra, Datum, Primitive

_LAYOUTS = {16: Struct("<e"), 32: Struct("<f"), 64: Struct("<d")}
_FORMATS = {kind: _LAYOUTS[SCALARS[kind].width] for kind in FLOAT_KINDS}
_DOUBLE = ABSTRACT_FLOAT.name


def rounding(kind: str) -> Callable[[float], float]:
    """The function that rounds a double to the nearest float of this kind."""
    pack, unpack = _FORMATS[kind].pack, _FORMATS[kind].unpack

    def nearest(x: float) -> float:
        try:
            return unpack(pack(x))[0] if x == x else math.nan
        except OverflowError:
            return math.copysign(math.inf, x)

    return nearest


def float_to_bits(kind: str, x: float) -> int:
    layout = _FORMATS[kind]
    if x == x or layout.size == 8:
        return int.from_bytes(layout.pack(x), "little")
    # `struct` loses or quiets the payload of a NaN, and a bitcast must keep it.
    wide, fraction, sign = float_to_bits(_DOUBLE, x), SCALARS[kind].digits - 1, layout.size * 8 - 1
    payload = (wide & (2**52 - 1)) >> (52 - fraction)
    return (wide >> 63) << sign | float_to_bits(kind, math.inf) | payload


def float_from_bits(kind: str, bits: int) -> float:
    layout = _FORMATS[kind]
    bits &= 256**layout.size - 1
    x: float = layout.unpack(bits.to_bytes(layout.size, "little"))[0]
    if x == x or layout.size == 8:
        return x
    fraction, sign = SCALARS[kind].digits - 1, layout.size * 8 - 1
    payload = (bits & (2**fraction - 1)) << (52 - fraction)
    return float_from_bits(_DOUBLE, (bits >> sign) << 63 | 0x7FF << 52 | payload)


def _to_odd(numerator: int, denominator: int = 1) -> float:
    """A ratio as a double that rounds to a narrower float as the ratio itself does. The denominator is a power of 2."""
    excess = max(abs(numerator).bit_length() - 53, 0)
    kept, dropped = divmod(abs(numerator), 1 << excess)
    return math.copysign(math.ldexp(kept | (dropped != 0), excess - denominator.bit_length() + 1), numerator)


def _fused(a: float, b: float, c: float) -> float:
    product = a * b  # Exact: two f32 significands fit in a double.
    if not math.isfinite(product + c) or product + c == 0:
        return product + c
    (p, q), (r, s) = product.as_integer_ratio(), c.as_integer_ratio()
    return _to_odd(p * s + r * q, q * s)


def _fused_doubles(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b) and math.isfinite(c)):
        return c if math.isfinite(a) and math.isfinite(b) else a * b + c
    (p, q), (r, s), (t, u) = a.as_integer_ratio(), b.as_integer_ratio(), c.as_integer_ratio()
    numerator = p * r * u + t * q * s
    try:
        return numerator / (q * s * u) if numerator else a * b + c
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _whole(rounded: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(rounded(x), x) if math.isfinite(x) else x if x == x else math.nan


def _scale(x: float, n: int) -> float:
    try:
        return math.ldexp(x, n)
    except OverflowError:
        return math.copysign(math.inf, x)


def _power(x: float, y: float) -> float:
    # WGSL's pow is exp2(y * log2(x)), which is narrower than C's.
    if not x >= 0 or y != y or (y == 0 and x in (0, math.inf)) or (x == 1 and math.isinf(y)):
        return math.nan
    return math.inf if x == 0 and y < 0 else math.pow(x, y)


_REAL_FUNCTIONS: dict[str, Callable[..., float]] = {
    "log": lambda x: math.log(x) if x else -math.inf,
    "log2": lambda x: math.log2(x) if x else -math.inf,
    "atanh": lambda x: x * math.inf if abs(x) == 1 else math.atanh(x),
    "inverseSqrt": lambda x: _divide(1.0, math.sqrt(x)),
    "pow": _power,
}


def _real_function(name: str, nearest: Callable[[float], float]) -> Primitive:
    function = _REAL_FUNCTIONS.get(name) or getattr(math, name)

    def total(*operands: float) -> float:
        try:
            return nearest(function(*operands))
        except ValueError:
            return math.nan
        except OverflowError:
            return math.copysign(math.inf, operands[0]) if name == "sinh" else math.inf

    return total


def _wrapping(target: Scalar) -> Callable[[int], int]:
    low, mask = target.lowest, target.mask
    return lambda n: ((n - low) & mask) + low


def _from_integer(target: Scalar) -> Primitive:
    if target.is_integer:
        return _wrapping(target)
    nearest = rounding(target.name)
    huge = 1 << (target.exponent_bias + 1)  # An unbounded integer may be too large even for a double.
    return float if target.width == 64 else lambda n: nearest(_to_odd(max(-huge, min(n, huge))))


def _from_float(target: Scalar) -> Primitive:
    low, high = target.lowest, target.highest
    return rounding(target.name) if target.is_float else lambda x: int(x) if low <= x <= high else 0


def _conversions(to: Callable[[Scalar], Primitive]) -> dict[str, Primitive]:
    return {f"to_{name}": to(target) for name, target in SCALARS.items() if target.kind != "bool"}


def _quotient(a: int, b: int) -> int:
    if b == 0:  # As in SMT-LIB. No meaning depends on it.
        return 1 if a < 0 else -1
    return abs(a) // abs(b) if (a < 0) == (b < 0) else -(abs(a) // abs(b))


def _integer_primitives(kind: str) -> dict[str, Primitive]:
    wrap = int if kind == UNBOUNDED else _wrapping(SCALARS[kind])
    # Overflow of an abstract integer is an error, which constant evaluation finds in the unwrapped result.
    fit = int if kind == UNBOUNDED or SCALARS[kind].abstract else wrap
    return {
        "const": wrap,
        "same": operator.eq,
        "add": lambda a, b: fit(a + b),
        "sub": lambda a, b: fit(a - b),
        "mul": lambda a, b: fit(a * b),
        "neg": lambda a: wrap(-a),
        "div": lambda a, b: fit(_quotient(a, b)),
        "rem": lambda a, b: a - b * _quotient(a, b),
        "not_": lambda a: wrap(~a),
        "shl": lambda a, count: fit(a << min(count, WIDEST)),
        "shr": operator.rshift,
        "log2": lambda a: max(a, 1).bit_length() - 1,
        f"to_{UNBOUNDED}": int,
        **_conversions(_from_integer),
    }


def _float_primitives(kind: str) -> dict[str, Primitive]:
    # Rounding to double first is harmless for + - * / and sqrt: it has more than twice the digits.
    nearest, fused = rounding(kind), _fused if SCALARS[kind].width < 64 else _fused_doubles
    return {
        "const": nearest,
        "same": lambda a, b: (a != a and b != b) or (a == b and math.copysign(1, a) == math.copysign(1, b)),
        "add": lambda a, b: nearest(a + b),
        "sub": lambda a, b: nearest(a - b),
        "mul": lambda a, b: nearest(a * b),
        "div": lambda a, b: nearest(_divide(a, b)),
        "fma": lambda a, b, c: nearest(fused(a, b, c)),
        "neg": operator.neg,
        "abs": abs,
        "floor": _whole(math.floor),
        "ceil": _whole(math.ceil),
        "trunc": _whole(math.trunc),
        "round": _whole(round),
        "scale": lambda a, n: nearest(_scale(a, n)),
        "exponent": lambda a: math.frexp(a)[1],
        **_conversions(_from_float),
        "to_bits": lambda a: float_to_bits(kind, a),
        "from_bits": lambda bits: float_from_bits(kind, bits),
        **{name: _real_function(name, nearest) for name in ("sqrt", *TRANSCENDENTAL)},
    }


_SHARED: dict[str, Primitive] = {
    "select": lambda condition, yes, no: yes if condition else no,
    "eq": operator.eq,
    "lt": operator.lt,
    "le": operator.le,
    "and_": operator.and_,
    "or_": operator.or_,
    "xor": operator.xor,
}


@cache
def _primitives(kind: str) -> dict[str, Primitive]:
    if kind == "bool":
        return {**_SHARED, "const": bool, "same": operator.eq, "not_": operator.not_}
    return {**_SHARED, **(_float_primitives if kind in FLOAT_KINDS else _integer_primitives)(kind)}


class Concrete(Algebra):
    """Computes as a shader does when it runs: infinities and NaNs are values like any other."""

    def primitive(self, name: str, kind: str) -> Primitive:
        return _primitives(kind)[name]


CONCRETE = Concrete()


def to_bits(kind: str, value: bool | int | float) -> int:
    """The bit pattern of a scalar of a concrete type."""
    return float_to_bits(kind, value) if kind in FLOAT_KINDS else int(value) & SCALARS[kind].mask


def from_bits(kind: str, bits: int) -> bool | int | float:
    """The scalar of a concrete type that has this bit pattern."""
    return float_from_bits(kind, bits) if kind in FLOAT_KINDS else CONCRETE.of(kind).const(bits)


def scalar_text(kind: str, value: Datum) -> str:
    """The shortest text that stands for this very value."""
    if kind == "bool":
        return str(value).lower()
    if kind not in FLOAT_KINDS or not math.isfinite(value):
        return str(value)
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    short = next(candidate for candidate in candidates if CONCRETE.of(kind).const(candidate) == value)
    return repr(value if value.is_integer() and abs(value) < 1e10 else short)
