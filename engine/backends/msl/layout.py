"""How to declare a struct so that Metal lays it out as WGSL does.

The two agree on everything but `vec3`, which is as large as `vec4` in Metal, and the `@align` and `@size` attributes.
Metal's `bool` is smaller, but the host never sees one, so a struct with one need only be no larger than WGSL's.
"""

from __future__ import annotations

from typing import NamedTuple

from ...ir import Module
from ...ir.types import BOOL, Struct, Type, innermost, nested_types, round_up


class StructLayout(NamedTuple):
    packed: frozenset[int]
    """The members that need a packed vector type, because the next one starts in their fourth lane."""
    padding: dict[int, int]
    """The bytes to declare after a member, where Metal's own alignment would not leave that gap."""
    align: int
    """Metal's, which may be less than WGSL's."""


def is_packable(type: Type) -> bool:
    return type.lanes == 3 and type.scalar is not BOOL


def struct_layouts(module: Module) -> dict[Type, StructLayout]:
    """For each struct that is kept in a buffer or in workgroup memory. Any other is declared as it stands."""
    layouts: dict[Type, StructLayout] = {}
    for type in nested_types(*[variable.store for variable in module.globals if variable.space != "private"]):
        if isinstance(type, Struct):
            layouts[type] = _layout(type, layouts)
    return layouts


def _layout(struct: Struct, inner: dict[Type, StructLayout]) -> StructLayout:
    next_offsets = [*(member.offset for member in struct.members[1:]), struct.size]
    packed, ends, aligns = set(), [], []
    for index, (member, next_offset) in enumerate(zip(struct.members, next_offsets, strict=True)):
        size, align = member.type.size, _alignment(member.type, inner)
        if is_packable(member.type) and member.offset + align > next_offset:
            packed.add(index)
            align = member.type.child().size
        elif is_packable(member.type):
            size = align
        ends.append(member.offset + size)
        aligns.append(align)
    next_aligns = [*aligns[1:], max(aligns)]
    padding = {
        index: next_offset - end
        for index, (end, next_align, next_offset) in enumerate(zip(ends, next_aligns, next_offsets, strict=True))
        if round_up(end, next_align) != next_offset
    }
    return StructLayout(frozenset(packed), padding, max(aligns))


def _alignment(type: Type, layouts: dict[Type, StructLayout]) -> int:
    type = innermost(type)
    return layouts[type].align if isinstance(type, Struct) else type.align
