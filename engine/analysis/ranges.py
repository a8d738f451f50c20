"""What is known of a number, and what is known from the start: of a type, a constant or a built-in input."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Final, NamedTuple

from ..ir import Const, Data, Function, Global, Param, Term, Type, Value, ops
from ..ir.types import IO, SCALARS, U32, Array, Scalar, Struct, is_whole
from ..semantics.concrete import float_to_bits, rounding


class Range(NamedTuple):
    """Every lane has an `ordinal` from `low` to `high`, and no bit set that is not set in `bits`.

    For a float, `bits` is 1 if it may be NaN, of which `low` and `high` say nothing.
    """

    low: int
    high: int
    bits: int

    def within(self, other: Range) -> Range:
        """What both say. If nothing is left the code can never run, and `other` is ignored: it would prove anything."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        is_new = low != self.low or high != self.high or self.bits & ~other.bits
        return Range(low, high, self.bits & other.bits) if is_new and low <= high else self

    def holds(self, other: Range) -> bool:
        """Whether it is true of every value that `other` is true of."""
        return self.low <= other.low and other.high <= self.high and not other.bits & ~self.bits


TRUE: Final = Range(1, 1, 1)
_SUBGROUP_INPUTS: Final = {"subgroup_size": Range(1, 128, 255), "subgroup_invocation_id": Range(0, 127, 127)}
"""WGSL's subgroups have at least 4 invocations, but a Vulkan device may have fewer."""


def hull(ranges: Sequence[Range]) -> Range:
    """What holds for a value that lies in one of them."""
    low, high, bits = ranges[0]
    for one in ranges:
        low, high, bits = min(low, one.low), max(high, one.high), bits | one.bits
    return Range(low, high, bits)


def ordinal(scalar: Scalar, number: Data) -> int:
    """An integer that orders as `number` does: itself, 0 or 1 for a bool, and a float's bits with its sign."""
    if not scalar.is_float:
        return int(number)
    size = float_to_bits(scalar.name, abs(rounding(scalar.name)(number)))
    return -size if number < 0 else size


def _full(scalar: Scalar) -> Range:
    if scalar.is_float:
        return Range(ordinal(scalar, -math.inf), ordinal(scalar, math.inf), 1)
    return Range(int(scalar.lowest), int(scalar.highest), scalar.mask)


_FULL: Final[dict[Type, Range]] = {scalar: _full(scalar) for scalar in SCALARS.values()}


def full_range(type: Type) -> Range | None:
    """Every value of a scalar or vector; None for other types."""
    return _FULL[type.scalar] if type.lanes and type.scalar else None


def inhabited(type: Type, known: Range) -> Range:
    """`known`, or less if no number may fit it, as where `x & 12 == 9` is taken to hold."""
    full = full_range(type)
    assert full
    is_fitted = not is_whole(type) or any(not end & full.bits & ~known.bits for end in (known.low, known.high))
    return known if is_fitted else known._replace(bits=full.bits)


def _range_of(scalar: Scalar, numbers: Sequence[Data]) -> Range:
    if any(map(math.isnan, numbers)):
        return _FULL[scalar]
    ordinals = [ordinal(scalar, number) for number in numbers]
    bits = 0 if scalar.is_float else reduce(operator.or_, ordinals) & scalar.mask
    return Range(min(ordinals), max(ordinals), bits)


def constant_range(constant: Const) -> Range | None:
    """Of a scalar, or of the lanes or elements of a vector or an array of scalars."""
    type = constant.type
    if isinstance(type, Scalar) and type.is_integer:
        return Range(constant.data, constant.data, constant.data & type.mask)
    if isinstance(type, Array):
        return _range_of(type.element, constant.data or (0,)) if isinstance(type.element, Scalar) else None
    if not type.lanes or not type.scalar:
        return None
    return _range_of(type.scalar, constant.data if type.lanes > 1 else (constant.data,))


def _interface(value: Value, entries: Sequence[Function]) -> tuple[IO | None, Value]:
    """The attributes of `value` if it is an input, and the parameter or global that it comes from."""
    if isinstance(value, Param):
        return value.io, value
    if isinstance(value, Term):
        whole = value.args[0]
        if value.op is ops.LOAD and isinstance(whole, Global) and whole.space == "input":
            return whole.io, whole
        # Any other value of the struct, such as one from a buffer, may hold anything.
        is_input = isinstance(whole, Param) and any(whole in entry.params for entry in entries)
        if is_input and value.op is ops.INDEX and isinstance(whole.type, Struct) and isinstance(value.args[1], Const):
            return whole.type.members[value.args[1].data].io, whole
    return None, value


def input_range(value: Value, entries: Sequence[Function]) -> Range | None:
    """Of a built-in input, or a lane of one, that the size of a workgroup or a subgroup bounds."""
    (io, source), lanes = _interface(value, entries), slice(None)
    if io and io.builtin in _SUBGROUP_INPUTS:
        return _SUBGROUP_INPUTS[io.builtin]
    if not io and isinstance(value, Term) and value.op is ops.INDEX and isinstance(lane := value.args[1], Const):
        (io, source), lanes = _interface(value.args[0], entries), slice(lane.data, lane.data + 1)
    if not io or io.builtin != ("local_invocation_id" if lanes.stop else "local_invocation_index"):
        return None
    # A global input may belong to any entry point.
    owners = [one for one in entries if one.stage == "compute" and (isinstance(source, Global) or source in one.params)]
    sizes = [
        [size.data if isinstance(size, Const) else 0 for size in one.workgroup_size[lanes]] or [0] for one in owners
    ]
    counts, full = list(map(math.prod, sizes)), _FULL[U32]
    return full.within(Range(0, max(counts) - 1, full.bits)) if counts and all(counts) else None
