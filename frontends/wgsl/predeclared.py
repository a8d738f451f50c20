"""The names that WGSL declares: types, type generators, enumerants and built-in functions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Final, cast

from retint.engine.ir import Const, Override, Type, ops, types
from retint.engine.ir.types import Access, Scalar, Space

from . import binding_arrays, contents, plain_atomics
from .context import Context
from .problems import Problem, Spanned, one_of
from .symbols import Enumerant, Generator, Meaning
from .syntax import ast

ADDRESS_SPACE: Final = "address space"
ACCESS_MODE: Final = "access mode"
TEXEL_FORMAT: Final = "texel format"

_NOT_A_PART: Final = contents.BYTE | contents.OPAQUE | contents.BUFFER | contents.OVERRIDE_SIZED

_Arguments = Sequence[ast.Expression]


def space_and_access(
    cx: Context, space_node: ast.Expression, access_node: ast.Expression | None
) -> tuple[Space, Access]:
    """The address space of a variable or pointer, and its access mode, which may be left to the default."""
    space = cast(Space, cx.enumerant(space_node, ADDRESS_SPACE))
    if access_node is None:
        return space, "read_write" if space in ("function", "private", "workgroup") else "read"
    access = cast(Access, cx.enumerant(access_node, ACCESS_MODE))
    if space != "storage":
        raise Problem("an access mode may be given for the 'storage' address space only", access_node)
    if access == "write":
        raise Problem("the access mode of 'storage' must be 'read' or 'read_write'", access_node)
    return space, access


def check_store_type(cx: Context, store: Type, space: Space, access: Access, at: Spanned) -> Type:
    """Raises unless memory in that address space can hold `store`. Gives what it then holds."""
    cx.contents.refuse(store, contents.BANNED_IN_SPACE[space], f"used in the '{space}' address space", at)
    if access == "read":
        plain_atomics.check(cx, store, contents.ATOMIC, "used without the 'read_write' access mode", at)
        store = plain_atomics.plain(cx, store)
    if space == "uniform" and "uniform_buffer_standard_layout" not in cx.features.usable:
        contents.check_extended_alignment(store, at)
    return store


def check_part(cx: Context, part: Type, what: str, at: Spanned, *, may_be_unsized: bool = False) -> None:
    """Raises unless `part` can be an element of an array or a member of a structure."""
    cx.contents.refuse(part, _NOT_A_PART | (0 if may_be_unsized else contents.RUNTIME_SIZED), what, at)


def array_of(cx: Context, element: Type, count: int | Override | None, at: Spanned) -> types.Array:
    check_part(cx, element, "the element of an array", at)
    array = types.array(element, count)
    cx.contents.check_extent(array, at)
    return array


def _scalar(cx: Context, node: ast.Expression, owner: ast.Name, allowed: Sequence[Scalar]) -> Scalar:
    type = cx.type(node)
    if not isinstance(type, Scalar) or type not in allowed:
        usable = [each for each in allowed if not types.is_wide(each) or each.extension in cx.enabled]
        raise Problem(f"'{owner.text}' takes {one_of(map(repr, map(str, usable)))}, not '{type}'", node)
    return type


def _count(cx: Context, node: ast.Expression, what: str) -> int | Override:
    count = cx.integer(cx.early_value(node, what, overridable=True), what, node)
    if isinstance(count, Const):
        if count.data <= 0:
            raise Problem(f"{what} must be greater than 0, but it is {count.data}", node)
        return int(count.data)
    if isinstance(count, Override) and isinstance(ast.bare(node), ast.Name):
        return count
    # Any other override-expression makes a type that equals no other.
    unnamed = Override(count.type, f"count_{len(cx.overrides)}", (node.start, node.end), count, settable=False)
    cx.overrides.append(unnamed)
    cx.facts.uses[unnamed] = node
    return unnamed


def _vector(lanes: int, cx: Context, name: ast.Name, arguments: _Arguments) -> Type:
    return types.vector(_scalar(cx, arguments[0], name, types.CONCRETE_SCALARS), lanes)


def _matrix(columns: int, rows: int, cx: Context, name: ast.Name, arguments: _Arguments) -> Type:
    return types.matrix(_scalar(cx, arguments[0], name, types.FLOATS), columns, rows)


def _array(cx: Context, name: ast.Name, arguments: _Arguments) -> Type:
    element = cx.type(arguments[0])
    return array_of(cx, element, _count(cx, arguments[1], "the count of an array") if arguments[1:] else None, name)


def _atomic(cx: Context, name: ast.Name, arguments: _Arguments) -> Type:
    element = _scalar(cx, arguments[0], name, types.ATOMIC_SCALARS)
    if element.is_float:
        cx.require("float32_atomic", "'atomic<f32>'", arguments[0])
    return types.atomic(element)


def _buffer(cx: Context, name: ast.Name, arguments: _Arguments) -> Type:
    size = _count(cx, arguments[0], "the size of a buffer") if arguments else None
    unit = 2 if "f16" in cx.enabled else 4
    if isinstance(size, int) and size % unit:
        raise Problem(f"the size of a buffer must be a multiple of {unit}, but it is {size}", arguments[0])
    return types.buffer(size)


def _pointer(cx: Context, _: ast.Name, arguments: _Arguments) -> Type:
    space, access = space_and_access(cx, arguments[0], arguments[2] if arguments[2:] else None)
    store = check_store_type(cx, cx.type(arguments[1]), space, access, arguments[1])
    return types.pointer(space, store, access)


def _sampled_texture(cx: Context, name: ast.Name, arguments: _Arguments) -> Type:
    return types.texture(name.text, _scalar(cx, arguments[0], name, types.TEXEL_SCALARS))


def _storage_texture(cx: Context, name: ast.Name, arguments: _Arguments) -> Type:
    format = cx.enumerant(arguments[0], TEXEL_FORMAT)
    mode = arguments[1]
    if isinstance(mode, ast.Name) and mode.text == "atomic" and not mode.template and "atomic" not in cx.scope:
        cx.require("texture_atomic", "the access mode 'atomic'", mode)
        if format not in types.ATOMIC_FORMATS:
            raise Problem(f"an 'atomic' texture must be {one_of(map(repr, types.ATOMIC_FORMATS))}", arguments[0])
        return types.storage_texture(name.text, format, "atomic")
    access = cast(Access, cx.enumerant(mode, ACCESS_MODE))
    if access != "write":
        cx.require("readonly_and_readwrite_storage_textures", f"a '{access}' storage texture", arguments[1])
    return types.storage_texture(name.text, format, access)


def _enumerants(kind: str, names: str) -> dict[str, Meaning]:
    return {name: Enumerant(kind, name) for name in names.split()}


SHAPES: Final = {
    **{f"vec{rows}": (0, rows) for rows in (2, 3, 4)},
    **{f"mat{columns}x{rows}": (columns, rows) for columns in (2, 3, 4) for rows in (2, 3, 4)},
}
"""The columns and rows of each vector and matrix. A vector has no columns."""

PREDECLARED: Final[dict[str, Meaning]] = {
    **{name: op for name, op in ops.BUILTINS.items() if name != "textureAtomicExchange"},
    **{type.name: type for type in (*types.CONCRETE_SCALARS, types.SAMPLER, types.SAMPLER_COMPARISON)},
    **{
        name: Generator(partial(_matrix, columns, rows) if columns else partial(_vector, rows), 1, 1)
        for name, (columns, rows) in SHAPES.items()
    },
    **{
        name + scalar.suffix: types.matrix(scalar, columns, rows) if columns else types.vector(scalar, rows)
        for name, (columns, rows) in SHAPES.items()
        for scalar in types.CONCRETE_SCALARS
        if scalar.suffix and not types.is_wide(scalar) and (scalar.is_float or not columns)
    },
    "array": Generator(_array, 1, 2),
    "atomic": Generator(_atomic, 1, 1),
    "binding_array": Generator(binding_arrays.make, 1, 2),
    "buffer": Generator(_buffer, 0, 1),
    "ptr": Generator(_pointer, 2, 3),
    **{
        f"texture_{shape}": Generator(_sampled_texture, 1, 1)
        for shape in ("1d", "2d", "2d_array", "3d", "cube", "cube_array", "multisampled_2d")
    },
    **{f"texture_storage_{shape}": Generator(_storage_texture, 2, 2) for shape in ("1d", "2d", "2d_array", "3d")},
    **{
        f"texture_depth_{shape}": types.texture(f"texture_depth_{shape}")
        for shape in ("2d", "2d_array", "cube", "cube_array", "multisampled_2d")
    },
    "texture_external": types.texture("texture_external"),
    **_enumerants(ADDRESS_SPACE, " ".join(contents.BANNED_IN_SPACE)),
    **_enumerants(ACCESS_MODE, "read write read_write"),
    **_enumerants(TEXEL_FORMAT, f"{types.CORE_FORMATS} {types.TIER_1_FORMATS} {types.WIDE_FORMAT}"),
}

EXTENSION_OF_NAME: Final = {
    **{
        name: type.scalar.extension
        for name, type in PREDECLARED.items()
        if isinstance(type, Type) and type.scalar and type.scalar.extension
    },
    **dict.fromkeys(types.TIER_1_FORMATS.split(), "texture_formats_tier1"),
    types.WIDE_FORMAT: "int64",
    "immediate": "immediate_address_space",
    "buffer": "buffer_view",
}
"""The types and enumerants that need an extension. For a built-in function, its overload says."""

_FOREIGN_VECTORS: Final = ("float", "half", "int", "uint", "ivec", "uvec")
FOREIGN_NAMES: Final = {
    "float": "f32",
    "half": "f16",
    "double": "f64",
    "int": "i32",
    "uint": "u32",
    **{f"{name}{lanes}": f"vec{lanes}{name[0]}" for name in _FOREIGN_VECTORS for lanes in (2, 3, 4)},
    **{f"mat{size}": f"mat{size}x{size}f" for size in (2, 3, 4)},
    "barrier": "workgroupBarrier",
    "ddx": "dpdx",
    "ddy": "dpdy",
    "dFdx": "dpdx",
    "dFdy": "dpdy",
    "frac": "fract",
    "lerp": "mix",
    "rsqrt": "inverseSqrt",
    "texelFetch": "textureLoad",
}
"""WGSL's words for those of GLSL, HLSL and MSL that people bring along, where spelling alone would mislead."""
