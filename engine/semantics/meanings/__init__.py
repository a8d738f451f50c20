"""What each pure operation computes, written once for every algebra."""

from __future__ import annotations

from functools import partial

from ...ir.ops import MUL, Op, Swizzle
from ...ir.types import Matrix, Type
from ...rules import Native
from ..algebra import Algebra
from . import bits, geometry, numeric
from .natives import Lookup, defined_meaning, native_meaning, prepare_patterns
from .numeric import Meaning
from .structure import TYPED, lift, primitives_of, spread

__all__ = ["Lookup", "Meaning", "NoMeaning", "defined_meaning", "lift", "meaning", "prepare_patterns"]

_LANEWISE = numeric.LANEWISE | bits.LANEWISE
_WHOLE = bits.WHOLE | geometry.WHOLE


class NoMeaning(LookupError):
    """The operation's result depends on more than its arguments: on memory, a texture or other invocations."""


def meaning(
    algebra: Algebra, op: Op, arg_types: tuple[Type, ...], result_type: Type, otherwise: Lookup | None = None
) -> Meaning:
    """An operation at exact types, as a function on the values of an algebra.

    `otherwise` gives the operations that have no meaning here, also where a native operation is defined by one.
    Without it they raise NoMeaning.
    """
    name = op.name
    if isinstance(op, Native):
        return native_meaning(algebra, partial(meaning, algebra, otherwise=otherwise), op, arg_types, result_type)
    if isinstance(op, Swizzle):
        return lambda vector: tuple([vector[lane] for lane in op.lanes])
    if name in TYPED:
        return TYPED[name](algebra, arg_types, result_type)
    if arg_types and arg_types[0].scalar:
        s = primitives_of(algebra, arg_types[0])
        product = _matrix_product(*arg_types) if op is MUL else None
        if product or name in _WHOLE:
            return partial(product or _WHOLE[name], s)
        if name in numeric.PRIMITIVE:
            return spread(getattr(s, numeric.PRIMITIVE[name]), arg_types, result_type)
        if name in _LANEWISE:
            return spread(partial(_LANEWISE[name], s), arg_types, result_type)
        if name in numeric.MEMBERWISE:
            members = [spread(partial(lane, s), arg_types, arg_types[0]) for lane in numeric.MEMBERWISE[name]]
            return lambda e: tuple([member(e) for member in members])
    if otherwise is None:
        raise NoMeaning(name)
    return otherwise(op, arg_types, result_type)


def _matrix_product(lhs: Type, rhs: Type) -> Meaning | None:
    if lhs.lanes == 1 or rhs.lanes == 1:
        return None
    if isinstance(lhs, Matrix):
        return geometry.matrix_times_matrix if isinstance(rhs, Matrix) else geometry.matrix_times_vector
    return geometry.vector_times_matrix if isinstance(rhs, Matrix) else None
