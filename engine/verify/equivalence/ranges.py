"""Which 32-bit integers a term may be, and what each primitive makes of that. The tests try each on random operands."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

WORDS = ("u32", "i32")
_WRAP = 2**32
_HALF = 2**31


class Interval(NamedTuple):
    """The bits of `low`, `low + stride` and so on up to `high`. They may wrap round, so it has no sign.

    `stride` is a power of two, and 2^32 if there is one value.
    """

    low: int
    high: int
    stride: int

    @property
    def is_single(self) -> bool:
        return self.low == self.high

    @property
    def span(self) -> int:
        return self.high - self.low

    def seen(self, signed: bool) -> Interval:
        """With ends that are numbers of that type. If it wraps round there, only its stride is left."""
        least = -_HALF if signed else 0
        low = (self.low - least) % _WRAP + least
        if low + self.span < least + _WRAP:
            return self if low == self.low else Interval(low, low + self.span, self.stride)
        return between(least, least + _WRAP - 1, self.stride, self.low)

    def join(self, other: Interval) -> Interval:
        stride = _lowest_bit(self.stride | other.stride | (self.low - other.low))
        pairs = [(self.seen(signed), other.seen(signed)) for signed in (False, True)]
        hulls = [between(min(a.low, b.low), max(a.high, b.high), stride, self.low) for a, b in pairs]
        return min(hulls, key=lambda hull: hull.span)

    def meet(self, other: Interval) -> Interval | None:
        """None if they have no value in common."""
        coarse, fine = (self, other) if self.stride >= other.stride else (other, self)
        if (self.low - other.low) % fine.stride:
            return None
        start = self.low + (other.low - self.low) % _WRAP
        ends = [(max(self.low, low), min(self.high, low + other.span)) for low in (start - _WRAP, start)]
        pieces = [piece for low, high in ends if (piece := between(low, high, coarse.stride, coarse.low)).span >= 0]
        if len(pieces) > 1:
            return self if self.span <= other.span else other
        return pieces[0] if pieces else None

    def without(self, number: int) -> Interval | None:
        if (self.low - number) % _WRAP == 0:
            return None if self.is_single else between(self.low + 1, self.high, self.stride, self.low)
        return between(self.low, self.high - 1, self.stride, self.low) if (self.high - number) % _WRAP == 0 else self

    @property
    def bits(self) -> int:
        """Those that may be set."""
        low, high, stride = self.seen(False)
        return ((1 << high.bit_length()) - 1) & -stride | low % stride


def between(low: int, high: int, stride: int = 1, member: int = 0) -> Interval:
    """The numbers that differ from `member` by a multiple of `stride`. If there are none, its span is negative."""
    low += (member - low) % stride
    high -= (high - member) % stride
    if high - low >= _WRAP:
        low, high = low % stride, low % stride + _WRAP - stride
    return Interval(low, high, _WRAP if low == high else stride)


def single(number: int) -> Interval:
    return Interval(number, number, _WRAP)


ANY = between(0, _WRAP - 1)


def limits(signed: bool) -> tuple[int, int]:
    return (-_HALF, _HALF - 1) if signed else (0, _WRAP - 1)


def as_signed(bits: int) -> int:
    return (bits + _HALF) % _WRAP - _HALF


def _lowest_bit(number: int) -> int:
    number |= _WRAP
    return number & -number


def _hull(numbers: Iterable[int], stride: int = 1) -> Interval:
    ends = sorted(numbers)
    return between(ends[0], ends[-1], stride, ends[0])


def _add(signed: bool, a: Interval, b: Interval) -> Interval:
    return _hull((a.low + b.low, a.high + b.high), min(a.stride, b.stride))


def _negate(signed: bool, a: Interval) -> Interval:
    return Interval(-a.high, -a.low, a.stride)


def _multiply(signed: bool, a: Interval, b: Interval) -> Interval:
    # Ends near zero give the smallest products.
    xs, ys = ((low, low + one.span) for one in (a, b) for low in [as_signed(one.low)])
    stride = _lowest_bit(xs[0] * b.stride | ys[0] * a.stride | a.stride * b.stride)
    return _hull([x * y for x in xs for y in ys], stride)


def _shift_left(signed: bool, a: Interval, count: Interval) -> Interval:
    least, most, _ = count.seen(False)
    return _multiply(signed, a, between(1 << least, 1 << most, 1 << least)) if most < 32 else ANY


def _shift_right(signed: bool, a: Interval, count: Interval) -> Interval:
    a, count = a.seen(signed), count.seen(False)
    return _hull(
        [x >> min(n, 32) for x in a[:2] for n in count[:2]],
        max(a.stride >> min(count.high, 32), 1) if count.is_single else 1,
    )


def _divide(signed: bool, a: Interval, b: Interval) -> Interval:
    a, b = a.seen(signed), b.seen(signed)
    return _hull([x // y if x >= 0 else -(-x // y) for x in a[:2] for y in b[:2]]) if b.low > 0 else ANY


def _remainder(signed: bool, a: Interval, b: Interval) -> Interval:
    a, b = a.seen(signed), b.seen(signed)
    if b.low <= 0:
        return ANY if signed else between(0, a.high)
    if -b.low < a.low and a.high < b.low:
        return a
    stride = _lowest_bit(a.stride | b.stride | b.low)
    return between(min(max(a.low, 1 - b.high), 0), max(min(a.high, b.high - 1), 0), stride, a.low)


def _within(bits: int, low: int, high: int) -> Interval:
    return between(low, min(high, bits), _lowest_bit(bits))


def _and(signed: bool, a: Interval, b: Interval) -> Interval:
    return _within(a.bits & b.bits, 0, min(a.seen(False).high, b.seen(False).high))


def _or(signed: bool, a: Interval, b: Interval) -> Interval:
    a, b = a.seen(False), b.seen(False)
    return _within(a.bits | b.bits, max(a.low, b.low), a.high + b.high)


def _xor(signed: bool, a: Interval, b: Interval) -> Interval:
    return _within(a.bits | b.bits, 0, a.seen(False).high + b.seen(False).high)


RESULTS: dict[str, Callable[..., Interval]] = {
    "add": _add,
    "sub": lambda signed, a, b: _add(signed, a, _negate(signed, b)),
    "neg": _negate,
    "not_": lambda signed, a: _add(signed, _negate(signed, a), single(-1)),
    "mul": _multiply,
    "shl": _shift_left,
    "shr": _shift_right,
    "div": _divide,
    "rem": _remainder,
    "and_": _and,
    "or_": _or,
    "xor": _xor,
}
"""By primitive: the interval of its result, from whether it is signed and the intervals of its operands."""
