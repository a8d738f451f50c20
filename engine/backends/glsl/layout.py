"""Brings the std140 and std430 layouts into line with WGSL's, by members that are only padding."""

from __future__ import annotations

from collections.abc import Callable
from weakref import WeakKeyDictionary

from ...ir import Global, Module, Type
from ...ir.types import F16, U32, Array, Struct, array, nested_types, round_up, runtime_tail, vector
from ...recursion import recursive
from ...transforms.retried_atomics import has_float_atomics
from ...transforms.std140 import fits_std140
from ...transforms.words import UNIFORM_SPACES, DecomposeToWords

_std430_alignments: WeakKeyDictionary[Struct, int] = WeakKeyDictionary()
_depths: WeakKeyDictionary[Struct, int] = WeakKeyDictionary()

WEBGL_NESTING = 4
"""How deep structs may nest in WebGL. A block counts as one."""


@recursive
def struct_depth(type: Type) -> int:
    """Where each array within an array is held in a struct."""
    if isinstance(type, Struct):
        if type not in _depths:
            _depths[type] = 1 + max(struct_depth(member.type) for member in type.members)
        return _depths[type]
    return struct_depth(type.element) + isinstance(type.element, Array) if isinstance(type, Array) else 0


def _structs_in(module: Module, spaces: tuple[str, ...]) -> set[Struct]:
    stores = [variable.store for variable in module.globals if variable.space in spaces]
    return {type for type in nested_types(*stores) if isinstance(type, Struct)}


@recursive
def _alignment(type: Type, is_std140: bool) -> int:
    """GLSL's, which knows nothing of `@align`."""
    if is_std140 and not type.lanes:
        return max(_alignment(type, False), 16)
    if isinstance(type, Struct):
        if type not in _std430_alignments:
            _std430_alignments[type] = max(_alignment(member.type, is_std140) for member in type.members)
        return _std430_alignments[type]
    return _alignment(type.element, is_std140) if isinstance(type, Array) else type.align


def _gaps(struct: Struct, is_std140: bool) -> list[range]:
    """The bytes to fill before each member, and after the last."""
    gaps, end = [], 0
    for member in struct.members:
        falls_right = round_up(end, _alignment(member.type, is_std140)) == member.offset
        gaps.append(range(0) if falls_right else range(end, member.offset))
        end = round_up(member.offset + member.type.size, 16 if is_std140 and not member.type.lanes else 1)
    falls_right = round_up(end, _alignment(struct, is_std140)) >= struct.size or bool(runtime_tail(struct))
    return [*gaps, range(0) if falls_right else range(end, struct.size)]


class Padding:
    """The padding members of each struct that is in a buffer. One in both kinds of buffer is padded for std430."""

    def __init__(self, module: Module) -> None:
        self._in_storage = _structs_in(module, ("storage",))
        self._in_uniform = _structs_in(module, UNIFORM_SPACES)

    def of(self, struct: Struct) -> list[list[Type]]:
        """The types of those before each member, and after the last."""
        if struct not in self._in_storage and struct not in self._in_uniform:
            return [[]] * (struct.count + 1)
        return [self._filling(struct, gap) for gap in _gaps(struct, struct not in self._in_storage)]

    def _filling(self, struct: Struct, gap: range) -> list[Type]:
        """No filler may be more aligned than the struct, and in std140 an array of scalars is not dense."""
        bulk = vector(U32, 4) if struct.align >= 16 else None if struct in self._in_uniform else U32
        fillers: list[Type] = []
        offset = gap.start
        while offset < gap.stop:
            room = gap.stop - offset
            if bulk and offset % bulk.size == 0 and room >= 2 * bulk.size and struct.align >= 4:
                fillers.append(array(bulk, room // bulk.size))
            else:
                fillers.append(U32 if offset % 4 == 0 and room >= 4 and struct.align >= 4 else F16)
            offset += fillers[-1].size
        return fillers


class FitUniformBlocks(DecomposeToWords):
    """Reads a uniform buffer as `array<vec4u, N>` if no std140 block has its layout.

    Untyped buffers become words too, and so does memory with an `atomic<f32>`.
    """

    def __init__(self, is_webgl: bool) -> None:
        super().__init__()
        self.is_webgl = is_webgl

    def wanted_in(self, module: Module) -> Callable[[Global], bool]:
        in_storage = _structs_in(module, ("storage",))

        def misfits(variable: Global) -> bool:
            if variable.space not in UNIFORM_SPACES:
                return has_float_atomics(module, variable)
            if self.is_webgl and struct_depth(variable.store) >= WEBGL_NESTING:
                return True
            shared = [type for type in nested_types(variable.store) if isinstance(type, Struct) and type in in_storage]
            return not fits_std140(variable.store) or any(_gaps(each, True) != _gaps(each, False) for each in shared)

        return misfits
