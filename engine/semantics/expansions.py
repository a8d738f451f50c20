"""Operations that mean a sequence of others, so that the interpreter and the symbolic executor need know only those."""

from __future__ import annotations

from functools import lru_cache

from ..ir import Builder, Op, Param, Terms, Type, Value, ops
from ..ir.types import F16, F32, U32, VOID, vector
from ..rules import Definition, Native
from .algebra import Datum, Scalars
from .meanings.numeric import maximum


def expansion(op: Op, type: Type, arg_types: tuple[Type, ...]) -> Definition | None:
    """The pattern that the operation stands for. Its effects happen in the order of its operands."""
    if isinstance(op, Native):
        return op.definition(type, arg_types)
    return _builtin_expansion(op, type, arg_types) if op.name in _EXPANDED else None


def extent_at_level(u32: Scalars, extent: Datum, level: Datum) -> Datum:
    """WebGPU's size of a mip level that exists, along one axis, from that of level 0."""
    return maximum(u32, u32.shr(extent, u32.and_(level, u32.const(31))), u32.const(1))


COMBINING = {
    "Add": ops.ADD,
    "Mul": ops.MUL,
    "Min": ops.MIN,
    "Max": ops.MAX,
    "And": ops.AND,
    "Or": ops.OR,
    "Xor": ops.XOR,
    "All": ops.AND,
    "Any": ops.OR,
}
"""What an atomic or a subgroup operation makes of two values, by the last word of its name."""

IDEMPOTENT = frozenset(f"subgroup{name}" for name in ("Min", "Max", "And", "Or", "All", "Any", "BroadcastFirst"))
"""Of a value that all the invocations share, each gives that value."""


def broadcast_in_words(op: Op, arg_types: tuple[Type, ...]) -> Definition | None:
    """A broadcast only moves bits, so one of f16 is one of the words that hold them. None for any other operation."""
    if op.name != "subgroupBroadcast" or arg_types[0].scalar is not F16:
        return None
    terms, (value, source) = Terms(), (Param(arg_type, "") for arg_type in arg_types)
    builder, lanes = Builder(terms), value.type.lanes
    even, words = vector(F16, lanes + lanes % 2), vector(U32, 2) if lanes > 2 else U32
    padded = builder.construct(even, value, terms.zero(F16)) if lanes % 2 else value
    moved = builder.op(ops.BITCAST, even, terms.term(op, words, (builder.op(ops.BITCAST, words, padded), source)))
    return Definition((value, source), (builder.swizzle(moved, tuple(range(lanes))),))


_EXPANDED = {"atomicSub", "atomicStore", "fwidth", "fwidthCoarse", "fwidthFine", "textureSampleBaseClampToEdge"}


@lru_cache(maxsize=256)
def _builtin_expansion(op: Op, type: Type, arg_types: tuple[Type, ...]) -> Definition | None:
    terms = Terms()
    params = tuple(Param(arg_type, "") for arg_type in arg_types)

    def call(name: str, type: Type, *args: Value) -> Value:
        return terms.term(ops.BUILTINS[name], type, args)

    result: Value
    if op.name == "atomicSub":
        op, operands = (ops.NEG, params[1:]) if type is F32 else (ops.SUB, (terms.zero(type), params[1]))
        result = call("atomicAdd", type, params[0], terms.term(op, type, operands))
    elif op.name == "atomicStore":
        assert type is VOID
        result = call("atomicExchange", arg_types[1], *params)
    elif op.name.startswith("fwidth"):
        slopes = [call(op.name.replace("fwidth", axis), type, *params) for axis in ("dpdx", "dpdy")]
        result = terms.term(ops.ADD, type, tuple(call("abs", type, slope) for slope in slopes))
    else:
        texture, sampler, coords = params
        if texture.type.external:
            return None
        pair = coords.type
        size = terms.term(ops.CONVERT, pair, (call("textureDimensions", vector(U32, 2), texture, terms.u32(0)),))
        low = terms.term(ops.DIV, pair, (terms.filled(pair, 0.5), size))
        inside = call("clamp", pair, coords, low, terms.term(ops.SUB, pair, (terms.filled(pair, 1), low)))
        result = call("textureSampleLevel", type, texture, sampler, inside, terms.zero(F32))
    return Definition(params, (result,))
