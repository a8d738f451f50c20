"""One lane of a vector term, or one member of a struct, as a term of its own."""

from __future__ import annotations

from ..ir import Const, Term, Terms, Value, ops
from ..ir.terms import child_data
from ..ir.types import child_count

_LANE_BY_LANE = frozenset(
    {*ops.UNARY.values(), *ops.BINARY.values(), ops.CONVERT, ops.BITCAST}
    | {
        ops.BUILTINS[name]
        for name in (
            *("min", "max", "clamp", "select", "abs", "sign", "extractBits", "insertBits", "countOneBits"),
            *("countLeadingZeros", "countTrailingZeros", "firstLeadingBit", "firstTrailingBit"),
        )
    }
)


def part(terms: Terms, whole: Value, index: int) -> Value:
    """Looks through constructors, swizzles and operations that work lane by lane."""
    type = whole.type.child(index)
    if 0 <= index < (child_count(whole.type) or 0):
        if isinstance(whole, Const):
            return terms.const(type, child_data(whole.type, whole.data, index))
        if isinstance(whole, Term):
            op, args, lanes = whole.op, whole.args, whole.type.lanes
            if op is ops.SPLAT:
                return args[0]
            if isinstance(op, ops.Swizzle):
                return part(terms, args[0], op.lanes[index])
            if op is ops.CONSTRUCT:
                return _constructed(terms, args, index) if lanes else args[index]
            # The depth is capped because shared operands are visited once for each use.
            by_lane = op in _LANE_BY_LANE and args[0].type.lanes == lanes > 1 and whole.depth <= 8
            if by_lane and all(arg.type.lanes for arg in args):
                return terms.term(op, type, tuple([_lane(terms, arg, index) for arg in args]))
    return terms.term(ops.INDEX, type, (whole, terms.u32(index)))


def _lane(terms: Terms, value: Value, index: int) -> Value:
    return value if value.type.lanes == 1 else part(terms, value, index)


def _constructed(terms: Terms, args: tuple[Value, ...], index: int) -> Value:
    for arg in args:
        if index < arg.type.lanes:
            break
        index -= arg.type.lanes
    return _lane(terms, arg, index)
