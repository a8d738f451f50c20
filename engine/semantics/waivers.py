"""Lets an approximate rule fire on a float that may be NaN, as most may: only finite inputs count for it."""

from __future__ import annotations

from ..ir import Const, Param, Term, Terms, Value, ops
from ..ir.types import is_whole
from ..ir.walk import values_in
from ..rules import Native

_OPPOSITE = {ops.LT: ops.GE, ops.LE: ops.GT, ops.GT: ops.LE, ops.GE: ops.LT}
_KEEPING_NAN = (ops.NEG, ops.BUILTINS["abs"], ops.SPLAT, ops.INDEX)


def _is_nan_only_for_an_input(value: Value) -> bool:
    while isinstance(value, Term) and value.op in _KEEPING_NAN:
        value = value.args[0]
    return isinstance(value, Param | Const)


def unless_nan(terms: Terms, condition: Value, right: Value) -> Value | None:
    """`condition` with `!(a > b)` beside each `a <= b`. None if the right side may need it whole to be defined."""
    for part in values_in([right]):
        if isinstance(part, Term) and isinstance(part.op, Native):
            definition = part.op.definition(part.type, part.argument_types())
            if definition.precondition and definition.outside == "undefined":
                return None

    def weakened(value: Value) -> Value:
        if not isinstance(value, Term):
            return value
        if value.op is ops.AND or value.op is ops.OR:
            return terms.term(value.op, value.type, tuple(map(weakened, value.args)))
        if (
            value.op in _OPPOSITE
            and not is_whole(value.args[0].type)
            and all(map(_is_nan_only_for_an_input, value.args))
        ):
            opposite = terms.term(_OPPOSITE[value.op], value.type, value.args)
            return terms.term(ops.OR, value.type, (value, terms.term(ops.NOT, value.type, (opposite,))))
        return value

    return weakened(condition)
