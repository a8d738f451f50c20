"""Sampling with a depth comparison, in terms of a gather. That holds only for a sampler that filters, on one level."""

from __future__ import annotations

from ..ir import Builder, Op, Param, Terms, Type, Value, ops
from ..ir.types import F32, U32, Texture, vector
from ..rules import Definition
from .overloads import by_role

FILTERED_COMPARISONS = "filtered_comparisons"
"""The switch by which the host vouches for that."""


def comparison_by_gather(op: Op, arg_types: tuple[Type, ...]) -> Definition | None:
    """The bilinear filter in two dimensions. In a cube it is the mean, since no shader knows the weights there."""
    if op.name not in ("textureSampleCompare", "textureSampleCompareLevel"):
        return None
    params = tuple(Param(type, "") for type in arg_types)
    args: dict[str, Value] = by_role(op, arg_types, params)
    builder, texture, offset = Builder(Terms()), args["texture"], args.pop("offset", None)
    binary, filled = builder.binary, builder.terms.filled

    def gathered(coords: Value) -> list[Value]:
        four = builder.builtin("textureGatherCompare", vector(F32, 4), *(args | {"coords": coords}).values())
        return [builder.index(four, lane) for lane in range(4)]

    assert isinstance(texture.type, Texture)
    if texture.type.dimension == "cube":
        x, y, z, w = gathered(args["coords"])
        total = binary(ops.ADD, binary(ops.ADD, binary(ops.ADD, x, y), z), w)
        return Definition(params, (binary(ops.MUL, total, filled(F32, 0.25)),))

    size = builder.convert(builder.builtin("textureDimensions", vector(U32, 2), texture), F32)
    place = binary(ops.SUB, binary(ops.MUL, args["coords"], size), filled(size.type, 0.5))
    place = binary(ops.ADD, place, builder.convert(offset, F32)) if offset else place
    x, y, z, w = gathered(binary(ops.DIV, binary(ops.ADD, builder.builtin("floor", size.type, place), 1), size))
    across, down = (builder.index(builder.builtin("fract", size.type, place), lane) for lane in range(2))
    rows = builder.builtin("mix", F32, w, z, across), builder.builtin("mix", F32, x, y, across)
    return Definition(params, (builder.builtin("mix", F32, *rows, down),))
