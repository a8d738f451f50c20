"""What is known of one integer or bool."""

from __future__ import annotations

from typing import NamedTuple

from ..ir import Const, Type
from ..ir.types import BOOL, I32, U32

ALL_BITS = 0xFFFFFFFF


class Range(NamedTuple):
    """It lies from `low` to `high`, and has no bit set that is not set in `bits`. A bool is 0 or 1."""

    low: int
    high: int
    bits: int


FULL: dict[Type | None, Range] = {
    U32: Range(0, ALL_BITS, ALL_BITS),
    I32: Range(-(2**31), 2**31 - 1, ALL_BITS),
    BOOL: Range(0, 1, 1),
}


def full_range(type: Type) -> Range | None:
    """Every value of a lane of `type`; None unless that is an integer or a bool."""
    return FULL.get(type.scalar)


def exactly(number: int) -> Range:
    return Range(int(number), int(number), number & ALL_BITS)


def tightened(low: int, high: int, bits: int = ALL_BITS) -> Range:
    """The range, with what its bounds say of its bits and its bits of its bounds. It is empty if `low > high`."""
    if bits < 2**31 and low < 0:
        low = 0
    if low >= 0:
        bits &= (1 << high.bit_length()) - 1
        if bits < high:
            high = bits
    return Range(low, high, bits & low if low == high else bits)


def either(*ranges: Range) -> Range:
    bits = 0
    for one in ranges:
        bits |= one.bits
    return Range(min([one.low for one in ranges]), max([one.high for one in ranges]), bits)


def constant_range(constant: Const) -> Range:
    return either(*map(exactly, constant.data)) if constant.type.lanes > 1 else exactly(constant.data)
