"""Types of the IR that have the very bytes of an explicit layout, and atomics where integers are used as such.

What WGSL cannot lay out in one piece comes apart: a vector into scalars, a matrix into vectors, and a struct or an
array that lends its padding to the next member into its parts. The pieces are members of the nearest struct.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from retint.engine.ir import Builder, Type, Value, types
from retint.engine.ir.types import BOOL, Array, Matrix, Scalar, Struct, Vector, child_offset
from retint.engine.recursion import recursive

from . import limits
from .binary import Instruction, Invalid
from .context import Context
from .places import Declared
from .types import Field, is_block, placed_struct
from .views import Direct, Parts, Transposed, View, scattered

Path: TypeAlias = tuple[int | None, ...]
"""The way to an integer: the number of each member, and None for any element or component."""
_FEW = 16
"""A longer array in a uniform buffer stays whole, even if that needs `uniform_buffer_standard_layout`."""
_GREATEST_ALIGN = 32
"""That of a `vec4<f64>`."""


class Layout(NamedTuple):
    fields: list[Field]
    view: Callable[[Builder, Sequence[Value]], View]
    """From a pointer to each field."""


class _Site(NamedTuple):
    """What is known of the place where a type is."""

    atomics: frozenset[Path]
    align: int = _GREATEST_ALIGN
    room: int | None = None
    """The bytes before the next thing."""
    matrix_stride: int | None = None
    is_row_major: bool = False

    def part(self, offset: int, room: int | None, paths: Iterable[Path] | None = None) -> _Site:
        """`paths` are those that lead into it, if not all do."""
        atomics = frozenset([path[1:] for path in (self.atomics if paths is None else paths)])
        return self._replace(atomics=atomics, align=min(self.align, offset & -offset or self.align), room=room)


def _direct(builder: Builder, pointers: Sequence[Value]) -> View:
    return Direct(builder, pointers[0])


def _whole(type: Type) -> Layout:
    return Layout([Field("", 0, type)], _direct)


def _is_whole(layout: Layout, type: Type) -> bool:
    return layout.view is _direct and layout.fields[0].type is type


class Layouts:
    """For one address space."""

    def __init__(self, cx: Context, space: types.Space) -> None:
        self.cx = cx
        self.is_explicit = space not in ("private", "workgroup")
        self.space = space
        self._known: dict[tuple[Declared, _Site], Layout] = {}
        self._structs: dict[tuple[str, tuple[Field, ...], int | None], Struct] = {}

    def of(self, type: Declared, atomics: frozenset[Path]) -> Layout:
        """It has one field."""
        layout = self._lay(type, _Site(atomics))
        return layout if len(layout.fields) == 1 else self._wrapped(layout, type.inst)

    def _holds(self, site: _Site, type: Type, offset: int = 0) -> bool:
        """In a uniform buffer, WGSL without its extensions gives a struct whole rows of 16 bytes."""
        align = 16 if self.space == "uniform" and isinstance(type, Struct) else type.align
        size = types.round_up(type.size, align) if isinstance(type, Struct) else type.size
        return align <= site.align and (site.room is None or offset + size <= site.room)

    def _keeps_array(self, site: _Site, count: int, stride: int) -> bool:
        if self.space == "immediate" or (site.room is not None and count * stride > site.room):
            return False
        return self.space != "uniform" or count > _FEW or (site.align >= 16 and not stride % 16)

    @recursive
    def _lay(self, type: Declared, site: _Site) -> Layout:
        if site.room is not None:
            # Most things have room enough, and then one struct of the IR serves wherever they are.
            free = self._lay(type, site._replace(room=None))
            if self._holds(site._replace(align=_GREATEST_ALIGN), free.fields[-1].type, free.fields[-1].offset):
                return free
        if (type, site) not in self._known:
            self.cx.budget.spend(len(type.parts))
            self._known[type, site] = self._new(type, site)
        return self._known[type, site]

    def _new(self, type: Declared, site: _Site) -> Layout:
        ir = type.ir
        assert ir
        if not self.is_explicit and not site.atomics:
            return _whole(ir)
        if isinstance(ir, Scalar | Vector):
            return self._numbers(ir, site)
        if isinstance(ir, Matrix):
            return self._matrix(ir, site, type.inst)
        if isinstance(ir, Struct):
            return self._struct(type, ir, site)
        assert isinstance(ir, Array)
        [stride] = self.cx.decorations(type.inst.result).get("ArrayStride", [0]) if self.is_explicit else [ir.stride]
        return self._array(ir, stride, site, partial(self._lay, type.parts[0]), type.inst)

    def _numbers(self, type: Scalar | Vector, site: _Site) -> Layout:
        if type.scalar is BOOL:
            raise Invalid("a bool has no layout in a buffer")
        if isinstance(type, Scalar):
            if not self._holds(site, type):
                raise Invalid("a member is not aligned, or overlaps another")
            return _whole(types.atomic(type) if site.atomics else type)
        if self._holds(site, type) and not site.atomics:
            return _whole(type)
        offsets = [child_offset(type, lane) for lane in range(type.count)]
        rooms = [None if site.room is None else site.room - offset for offset in offsets]
        lanes = [self._numbers(type.element, site.part(*each)) for each in zip(offsets, rooms, strict=True)]
        return _apart(type, list(zip("xyzw", offsets, lanes, strict=False)))

    def _matrix(self, type: Matrix, site: _Site, inst: Instruction) -> Layout:
        assert type.scalar
        stored = types.matrix(type.scalar, type.rows, type.count) if site.is_row_major else type
        if site.matrix_stride == stored.stride and self._holds(site, stored):
            inner = _whole(stored)
        else:
            inner = self._array(stored, site.matrix_stride or 0, site, partial(self._numbers, stored.element), inst)
        if not site.is_row_major:
            return inner
        return Layout(inner.fields, lambda builder, pointers: Transposed(inner.view(builder, pointers), type))

    def _array(
        self, type: Array | Matrix, stride: int, site: _Site, lay: Callable[[_Site], Layout], inst: Instruction
    ) -> Layout:
        if not stride:
            raise Invalid(f"'{type}' has no stride")
        count = type.count
        if isinstance(count, int) and not self._keeps_array(site, count, stride):
            _check_pieces(type, count)
            room = stride if site.room is None else min(stride, site.room - (count - 1) * stride)
            element = lay(site.part(stride, room))
            return _apart(type, [(str(index), index * stride, element) for index in range(count)])

        element = lay(site.part(stride, stride))
        first = element.fields[0]
        if len(element.fields) > 1 or first.offset or types.round_up(first.type.size, first.type.align) != stride:
            element = self._wrapped(element, inst, stride)
        stored = types.array(element.fields[0].type, count)
        if stored is type and _is_whole(element, type.element):
            return _whole(type)

        def view(builder: Builder, pointers: Sequence[Value]) -> View:
            [whole] = pointers
            return Parts(builder, type, lambda index: element.view(builder, [builder.index(whole, index)]), True, whole)

        return Layout([Field("", 0, stored)], view)

    def _struct(self, type: Declared, ir: Struct, site: _Site) -> Layout:
        decorations = [self.cx.decorations(type.inst.result, index) for index in range(ir.count)]
        if self.is_explicit and not all("Offset" in each for each in decorations):
            raise Invalid(f"a member of '{ir}' has no offset")
        offsets = [each["Offset"][0] for each in decorations] if self.is_explicit else [m.offset for m in ir.members]
        order = sorted(range(ir.count), key=offsets.__getitem__)
        ends = dict(zip(order, [*(offsets[index] for index in order[1:]), site.room], strict=True))
        paths = defaultdict(list)
        for path in site.atomics:
            paths[path[0]].append(path)
        parts = []
        for index, member in enumerate(ir.members):
            offset, end, marks = offsets[index], ends[index], decorations[index]
            if end is not None and not type.parts[index].is_value:
                raise Invalid(f"the run-time array of '{ir}' must come last")
            inner = site.part(offset, None if end is None else end - offset, paths[index])
            inner = inner._replace(matrix_stride=marks.get("MatrixStride", [None])[0], is_row_major="RowMajor" in marks)
            parts.append((member.name, offset, self._lay(type.parts[index], inner)))
        pairs = zip(parts, ir.members, strict=True)
        is_same = all(offset == member.offset and _is_whole(part, member.type) for (_, offset, part), member in pairs)
        if is_same and self._holds(site, ir) and not is_block(self.cx, type.inst):
            return _whole(ir)
        apart = _apart(ir, parts, ir.count)
        whole = self._wrapped(apart, type.inst, name=ir.name)
        return whole if self._holds(site, whole.fields[0].type) else apart

    def _wrapped(self, layout: Layout, inst: Instruction, size: int | None = None, name: str = "Element") -> Layout:
        """The fields as a struct of their own."""
        fields = tuple([field._replace(name=field.name or "value") for field in layout.fields])
        if (name, fields, size) not in self._structs:
            self._structs[name, fields, size] = placed_struct(self.cx.unique("struct", name), fields, inst, size)
        struct = self._structs[name, fields, size]
        if struct.size > limits.TYPE_BYTES:
            raise Invalid(f"'{struct}' has more than the limit of {limits.TYPE_BYTES} bytes")
        indices = range(struct.count - len(fields), struct.count)

        def view(builder: Builder, pointers: Sequence[Value]) -> View:
            return layout.view(builder, _Members(builder, pointers[0], indices))

        return Layout([Field("", 0, struct)], view)


def _check_pieces(type: Type, count: int) -> None:
    if count > limits.LOOSE_PARTS:
        raise Invalid(f"'{type}' must be laid out in more than the limit of {limits.LOOSE_PARTS} pieces")


def _apart(type: Type, parts: Sequence[tuple[str, int, Layout]], allowance: int = 0) -> Layout:
    """The fields of each part, which has a name and an offset, side by side."""
    _check_pieces(type, sum(len(part.fields) for _, _, part in parts) - allowance)
    fields: list[Field] = []
    starts = {}
    for index in sorted(range(len(parts)), key=lambda index: parts[index][1]):
        name, offset, part = parts[index]
        starts[index] = len(fields)
        fields += [Field(f"{name}_{f.name}" if f.name else name, offset + f.offset, f.type) for f in part.fields]

    def view(builder: Builder, pointers: Sequence[Value]) -> View:
        def child(index: int) -> View:
            part, start = parts[index][2], starts[index]
            return part.view(builder, pointers[start : start + len(part.fields)])

        return scattered(builder, type, child)

    return Layout(fields, view)


class _Members(Sequence[Value]):
    """Pointers to members of a struct. Each is made when it is asked for, so that a wide block costs no more."""

    def __init__(self, builder: Builder, struct: Value, indices: range) -> None:
        self._parts = builder, struct, indices

    def __len__(self) -> int:
        return len(self._parts[2])

    def __getitem__(self, index):  # type: ignore[no-untyped-def]
        builder, struct, indices = self._parts
        chosen = indices[index]
        return builder.index(struct, chosen) if isinstance(chosen, int) else _Members(builder, struct, chosen)
