"""Const-expressions and override-expressions: the ordinary meanings, in an algebra where overflow is an error."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import inf, isfinite

from ..ir import ops
from ..ir.ops import Op
from ..ir.types import ABSTRACT_FLOAT, ABSTRACT_INT, F16, F32, I32, SCALARS, Array, Scalar, Struct, Type, with_scalar
from ..recursion import recursive
from .algebra import (
    TRANSCENDENTAL,
    WIDEST,
    Datum,
    Primitive,
    map_scalars,
)
from .arguments import ARGUMENT_CHECKS, EvaluationError, known_lanes
from .concrete import CONCRETE, Concrete, rounding
from .meanings import meaning
from .overloads import is_templated, resolve

__all__ = ["EvaluationError", "check_arguments", "constant_evaluator", "convert_constant", "evaluate_constant"]

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "shl": "<<"}
_MAY_LEAVE_THE_FINITE = frozenset({*_SYMBOLS, *TRANSCENDENTAL, "sqrt", "scale", "from_bits"})


def _unrepresentable(name: str, operands: Sequence[Datum], kind: str) -> EvaluationError:
    if name in _SYMBOLS:
        text = f"{operands[0]} {_SYMBOLS[name]} {operands[1]}"
    elif name == "from_bits":
        text = f"the bit pattern {operands[0]:#x}, an infinity or NaN,"
    else:
        text = f"{'ldexp' if name == 'scale' else name}({', '.join(map(str, operands))})"
    return EvaluationError(f"{text} cannot be represented as '{kind}'")


def _finite(name: str, kind: str, plain: Primitive) -> Primitive:
    def checked(*operands: Datum) -> Datum:
        result = plain(*operands)
        if not isfinite(result):
            raise _unrepresentable(name, operands, kind)
        return result

    return checked


def _exact(name: str, kind: str, plain: Primitive, unbounded: Callable[[int, int], int]) -> Primitive:
    low, high = SCALARS[kind].lowest, SCALARS[kind].highest

    def checked(a: int, b: int) -> Datum:
        if not low <= unbounded(a, b) <= high:
            raise _unrepresentable(name, (a, b), kind)
        return plain(a, b)

    return checked


def _within(type: Scalar, plain: Primitive) -> Primitive:
    def checked(value: float) -> Datum:
        if not type.lowest <= value <= type.highest:
            raise EvaluationError(f"the value {value} cannot be represented as '{type}'")
        return plain(value)

    return checked


def _in_f16_range(wide: Primitive) -> Primitive:
    nearest = rounding("f16")
    return lambda a, b: nearest(exact) if abs(exact := wide(a, b)) <= F16.highest else inf


class _Checked(Concrete):
    def primitive(self, name: str, kind: str) -> Primitive:
        plain, source, target = super().primitive(name, kind), SCALARS[kind], SCALARS.get(name.removeprefix("to_"))
        if target and (target.is_float or source is ABSTRACT_INT):
            return _within(target, plain)
        if source is F16 and name in _SYMBOLS:
            # A result just past the largest f16 may round down or overflow. Chrome refuses it, and so do we.
            return _finite(name, kind, _in_f16_range(CONCRETE.primitive(name, ABSTRACT_FLOAT.name)))
        if source.is_float:
            return _finite(name, kind, plain) if name in _MAY_LEAVE_THE_FINITE else plain
        if name == "shl":
            return _exact(name, kind, plain, lambda a, count: a << min(count, WIDEST))
        return _exact(name, kind, plain, plain) if source.abstract and name in _SYMBOLS else plain


_CHECKED = _Checked()


class _Wrapping(_Checked):
    """For built-in functions, whose own shifts may drop bits."""

    def primitive(self, name: str, kind: str) -> Primitive:
        return Concrete.primitive(self, name, kind) if name == "shl" else super().primitive(name, kind)


_WRAPPING = _Wrapping()


def check_arguments(op: Op, param_types: Sequence[Type], args: Sequence[Datum | None]) -> None:
    """Raise the error that the constant arguments of a call give, if any. The others are None."""
    check = ARGUMENT_CHECKS.get(op.name)
    if check:
        return check(param_types, args)
    # A buffer view's limits do not depend on the type that it views, so any will do.
    template = param_types[0] if is_templated(op) else None
    overload = resolve(op, tuple(param_types), False, template)
    for index, low, high in overload.limits if overload else ():
        for value in known_lanes(args[index]):
            if overload and not low <= value <= high:
                message = f"the '{overload.roles[index]}' of {op} must be from {low} to {high}, not {value}"
                raise EvaluationError(message, index)
    return None


def _quotient_fits(types: Sequence[Type], args: Sequence[Datum]) -> None:
    scalar = types[0].scalar
    if scalar and scalar.is_integer:
        count = max(type.lanes for type in types)
        lhs, rhs = (arg if isinstance(arg, tuple) else (arg,) * count for arg in args)
        if (scalar.lowest, -1) in zip(lhs, rhs, strict=True):
            raise _unrepresentable("div", (scalar.lowest, -1), scalar.name)


def _remainder_of_halves(param_types: tuple[Type, ...], result_type: Type) -> Callable[..., Datum]:
    """Worked out in f32, as Chrome does, so that a quotient too large for f16 is no error."""
    wide = with_scalar(result_type, F32)
    compute = constant_evaluator(ops.REM, tuple(with_scalar(type, F32) for type in param_types), wide)
    return lambda lhs, rhs: convert_constant(compute(lhs, rhs), wide, result_type)


def _abstract_bits(number: int) -> Datum:
    """The specification allows only what fits a u32. Chrome also takes what fits an i32, and shaders rely on it."""
    source = _CHECKED.of(ABSTRACT_INT.name)
    return source.to_u32(number) if number >= 0 else source.of("i32").to_u32(source.to_i32(number))


@lru_cache(maxsize=2048)
def constant_evaluator(op: Op, param_types: tuple[Type, ...], result_type: Type) -> Callable[..., Datum]:
    """`evaluate_constant`, prepared for one overload."""
    if op is ops.REM and result_type.scalar is F16:
        return _remainder_of_halves(param_types, result_type)
    if op is ops.BITCAST and param_types[0].scalar is ABSTRACT_INT:
        return partial(map_scalars, _abstract_bits)
    compute = meaning(_CHECKED if op is ops.SHL else _WRAPPING, op, param_types, result_type)
    check = ARGUMENT_CHECKS.get(op.name)
    if check is None:
        return compute

    def checked(*args: Datum) -> Datum:
        check(param_types, args)
        if op is ops.DIV or op is ops.REM:
            _quotient_fits(param_types, args)
        return compute(*args)

    return checked


def evaluate_constant(op: Op, param_types: Sequence[Type], result_type: Type, args: Sequence[Datum]) -> Datum:
    """The value of a pure operation on constants that already have the parameters' types. Raises EvaluationError."""
    return constant_evaluator(op, tuple(param_types), result_type)(*args)


def convert_constant(value: Datum, from_type: Type, to_type: Type) -> Datum:
    """An automatic conversion or a value conversion, of composites too. Raises EvaluationError."""
    if from_type is to_type or value is None:
        return value
    if from_type is ABSTRACT_INT and isinstance(to_type, Scalar) and to_type.is_integer and 0 <= value <= I32.highest:
        return value  # Nearly every literal.
    if isinstance(from_type, (Array, Struct)):
        return _convert_parts(value, from_type, to_type, {})
    return constant_evaluator(ops.CONVERT, (from_type,), to_type)(value)


@recursive
def _convert_parts(value: Datum, from_type: Type, to_type: Type, done: dict[tuple[int, Type], Datum]) -> Datum:
    """A part that stands in many places is converted once, and stays one object."""
    key = (id(value), to_type)
    if key not in done:
        parts = []
        for index, part in enumerate(value):
            old, new = from_type.child(index), to_type.child(index)
            is_leaf = part is None or old.scalar
            parts.append(convert_constant(part, old, new) if is_leaf else _convert_parts(part, old, new, done))
        done[key] = tuple(parts)
    return done[key]
