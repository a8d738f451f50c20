"""The meaning of a formula of a `bound` or `fact`. The optimiser runs it on numbers, and the prover on symbols."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from ..ir import Param
from ..recursion import recursive
from ..rules import Formula
from .algebra import UNBOUNDED, WIDEST, Algebra, Datum, Scalars

_OPERATORS: Final[dict[str, Callable[..., Datum]]] = {
    "min": lambda z, a, b: z.select(z.lt(b, a), b, a),
    "max": lambda z, a, b: z.select(z.lt(a, b), b, a),
    ">": lambda z, a, b: z.lt(b, a),
    ">=": lambda z, a, b: z.le(b, a),
    "!=": lambda z, a, b: z.of("bool").not_(z.eq(a, b)),
    "&&": lambda z, a, b: z.of("bool").and_(a, b),
}
_PRIMITIVES: Final = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "%": "rem",
    "log2": "log2",
    "&": "and_",
    "|": "or_",
    "^": "xor",
    "<<": "shl",
    ">>": "shr",
    "<": "lt",
    "<=": "le",
    "==": "eq",
}
_DEFINED_IF: Final[dict[str, Callable[[Scalars, Datum], Datum]]] = {
    **dict.fromkeys(("/", "%"), lambda z, b: z.of("bool").not_(z.eq(b, z.const(0)))),
    **dict.fromkeys(("<<", ">>"), lambda z, n: z.of("bool").and_(z.le(z.const(0), n), z.lt(n, z.const(WIDEST)))),
    "log2": lambda z, a: z.lt(z.const(0), a),
}


@recursive
def formula_value(
    algebra: Algebra, formula: Formula, field: Callable[[str, Param], Datum], needs: list[Datum]
) -> Datum:
    """`field` gives the `low`, `high` or `bits` of a parameter. The result says nothing unless all `needs` hold."""
    z = algebra.of(UNBOUNDED)
    if isinstance(formula, int):
        return z.const(formula)
    assert isinstance(formula, tuple)
    operator, operands = formula[0], list(formula[1:])
    if isinstance(operands[0], Param):
        return field(operator, operands[0])
    args = [formula_value(algebra, operand, field, needs) for operand in operands]
    if " " in operator:
        from .float_limits import limit_of

        way, name, source, kind = operator.split()
        return limit_of(algebra, way == "up", name, source, kind, args)
    if operator in _DEFINED_IF:
        needs.append(_DEFINED_IF[operator](z, args[-1]))
        args[-1] = z.select(needs[-1], args[-1], z.const(1))
    return getattr(z, _PRIMITIVES[operator])(*args) if operator in _PRIMITIVES else _OPERATORS[operator](z, *args)
