"""Metal's texture types, and the calls of their member functions."""

from __future__ import annotations

from functools import cache

from ...ir import Const, Node, Op, Type, ops
from ...ir.types import F32, I32, READ_WRITE, U64, Texture
from ...semantics.overloads import argument_roles
from ..text.templates import Template

_QUERIES = {
    "textureNumLayers": "get_array_size",
    "textureNumLevels": "get_num_mip_levels",
    "textureNumSamples": "get_num_samples",
}
# For each function: Metal's, and its arguments, of which a call has some. `lod` is the options of a sample.
_SAMPLE = "sampler coords array_index depth_ref lod offset component"
_METHODS = {
    **dict.fromkeys(
        ("textureSample", "textureSampleBias", "textureSampleGrad", "textureSampleLevel"), ("sample", _SAMPLE)
    ),
    **dict.fromkeys(("textureSampleCompare", "textureSampleCompareLevel"), ("sample_compare", _SAMPLE)),
    "textureGather": ("gather", _SAMPLE),
    "textureGatherCompare": ("gather_compare", _SAMPLE),
    "textureLoad": ("read", "coords array_index level sample_index"),
    "textureStore": ("write", "value coords array_index"),
    **{
        op.name: (
            "atomic_exchange" if what == "Exchange" else f"atomic_fetch_{what.lower()}",
            "coords array_index value",
        )
        for op, what in ops.TEXEL_ATOMICS.items()
    },
    **{name: (method, "") for name, method in _QUERIES.items()},
}
_EXTENTS = {"1d": ["width"], "3d": ["width", "height", "depth"]}

TEXTURE_OPS = frozenset(ops.BUILTINS[name] for name in (*_METHODS, "textureDimensions"))


def texture_type(texture: Texture, scalar: str) -> str:
    shape = texture.dimension + "_ms" * texture.multisampled + "_array" * texture.arrayed
    access = f", access::{texture.access.replace('atomic', 'read_write')}" if texture.format else ""
    return f"{'depth' if texture.depth else 'texture'}{shape}<{scalar}{access}>"


def texture_call(call: Node) -> Template:
    first = call.args[0]
    return _template(call.op, call.argument_types(), first.data if isinstance(first, Const) else None)


@cache
def _template(op: Op, types: tuple[Type, ...], gathered_channel: int | None) -> Template:
    roles = argument_roles(op, types)
    texture = types[roles.index("texture")]
    assert isinstance(texture, Texture)
    operands = enumerate(zip(roles, types, strict=True))
    args = {role: _operand(role, index, type, "sampler" in roles) for index, (role, type) in operands}
    receiver = args["texture"]
    if texture.dimension == "1d":
        # It has one level, which Metal takes only as a constant.
        args.pop("level", None)

    if op.name == "textureDimensions":
        extents = _EXTENTS.get(texture.dimension, ["width", "height"])
        sizes = ", ".join([f"{receiver}.get_{extent}({args.get('level', '')})" for extent in extents])
        return Template(sizes if len(extents) == 1 else f"{{type}}({sizes})")

    if op.name == "textureSampleCompareLevel":
        args["lod"] = "level(0.0f)"
    elif "ddx" in args:
        args["lod"] = f"gradient{texture.dimension}({args['ddx']}, {args['ddy']})"
    elif option := next((role for role in ("bias", "level") if role in args), None):
        args["lod"] = f"{option}({args[option]})"
    if gathered_channel is not None:
        args["component"] = f"component::{'xyzw'[gathered_channel]}"
        if texture.dimension == "2d":
            args.setdefault("offset", "int2(0)")

    method, order = _METHODS[op.name]
    is_atomic = op in ops.TEXEL_ATOMICS
    if is_atomic and texture.sampled is U64:
        method = method.replace("_fetch", "")
    call = f"{receiver}.{method}({', '.join([args[role] for role in order.split() if role in args])})"
    if is_atomic:
        call = call if texture.sampled is U64 else f"{{r0}} = {call}.x"
    if is_atomic or (method == "write" and texture.access in READ_WRITE):
        # Without the fences, an earlier read may see the write, and a later one may miss it.
        call = f"{receiver}.fence(); {call}; {receiver}.fence()"
    return Template(call)


def _operand(role: str, index: int, type: Type, is_sampled: bool) -> str:
    """Metal takes no signed integer but an offset. A sample's level is a float, which it clamps from both sides."""
    if is_sampled and role == "level" and type is not F32:
        return f"float({{{index}}})"
    if role == "value" and type.lanes == 1:
        return f"{{scalar}}4({{{index}}})"
    if type.scalar is I32 and role not in ("offset", "value"):
        return f"uint{type.lanes if type.lanes > 1 else ''}({{{index}}})"
    return f"{{{index}}}"
