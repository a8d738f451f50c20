"""Has a vertex shader fetch its own attributes, since Metal's fetch checks no bounds and needs a descriptor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...ir import Builder, Function, Global, Module, Param, Term, Value, ops
from ...ir.types import BOOL, F16, F32, I32, U32, Member, Scalar, Struct, array, vector
from ...ir.walk import rewrite
from ...options.vertex_buffers import Attribute, Format, Layout
from ...transforms.added_uniforms import VERTEX_BUFFER_PREFIX, added_uniform
from ...transforms.editing import TermBuilder, builtin_input, count_of
from ...transforms.entry_point_io import substitute_inputs
from ...transforms.lanes import bitcast, joined, lanes_of
from ...transforms.manager import DataMap, Transform
from ...verify.contract import Contract
from ..text import Spelled

_NARROW_LOADS = {
    size: Spelled(f"msl.load_{type}", f"uint(reinterpret_cast<const device {type}*>(&{{0}})[{{1}}])", ops.READS)
    for size, type in ((1, "uchar"), (2, "ushort"))
}
"""`(word, index)`: one part of it, by the part's size. A buffer may end within the word."""
_SCALARS = {"uint": U32, "sint": I32}
_UNPACKING = {
    ("uint", 8): "unpack4xU8",
    ("sint", 8): "unpack4xI8",
    ("unorm", 8): "unpack4x8unorm",
    ("snorm", 8): "unpack4x8snorm",
    ("unorm", 16): "unpack2x16unorm",
    ("snorm", 16): "unpack2x16snorm",
    ("float", 16): "unpack2x16float",
}


def is_vertex_buffer(variable: Global) -> bool:
    """No other storage buffer lacks a binding."""
    return variable.space == "storage" and not variable.binding


def _as_ordinary_loads(module: Module) -> None:
    """For `verify`, which does not know that the added sizes are those of the buffers, and so needs a clamp."""
    builder, sizes = TermBuilder(module.terms), {op: size for size, op in _NARROW_LOADS.items()}

    def change(term: Term) -> Value | None:
        if term.op in sizes:
            (word, index), bits = term.args, 8 * sizes[term.op]
            start = builder.binary(ops.MUL, index, bits)
            return builder.builtin("extractBits", U32, builder.load(word), start, builder.terms.u32(bits))
        if term.op is ops.ACCESS and isinstance(buffer := term.args[0], Global) and is_vertex_buffer(buffer):
            last = builder.binary(ops.SUB, count_of(builder, buffer), 1)
            return builder.index(buffer, builder.builtin("min", U32, term.args[1], last))
        return None

    rewrite(module, change=change)


class PullVertices(Transform):
    """Replaces each `@location` input of a vertex shader by loads from a read-only buffer, one for each layout.

    An element that is not wholly within its buffer reads as zero bytes. The buffer's size is an added uniform.
    """

    capabilities = frozenset({"native_operations"})
    contract = Contract(
        "nothing",
        portable=_as_ordinary_loads,
        reason="the fetches that it adds are what the vertex buffer layouts mean",
    )

    def __init__(self, layouts: Sequence[Layout]) -> None:
        self.layouts = layouts

    def apply(self, module: Module, data: DataMap) -> None:
        buffers = [
            Global(f"{VERTEX_BUFFER_PREFIX}{layout.number}", "storage", array(U32, None), "read")
            for layout in self.layouts
        ]
        used: set[Global] = set()
        for entry in module.entry_points:
            if entry.stage == "vertex":
                used.update(self._pull(module, data, entry, buffers))
        module.globals += [buffer for buffer in buffers if buffer in used]

    def _pull(self, module: Module, data: DataMap, entry: Function, buffers: list[Global]) -> Iterator[Global]:
        members = {param: _members(param) for param in entry.params}
        builder, entry.params = Builder(module.terms, span=entry.span), []
        values: dict[object, Value] = {}
        wanted: dict[int, Member] = {}
        for member in (member for each in members.values() for member in each):
            assert member.io
            if member.io.location is None:
                values[member.io] = param = Param(member.type, member.name, member.span, member.io)
                entry.params.append(param)
            else:
                wanted[member.io.location] = member
        for layout, buffer in zip(self.layouts, buffers, strict=True):
            if attributes := [each for each in layout.attributes if each.location in wanted]:
                index = builtin_input(builder, entry, f"{layout.step}_index", U32)
                size = added_uniform(module, data, f"vertex_buffer_{layout.number}_bytes", U32)
                for attribute, words in _fetch(builder, buffer, size, index, layout.stride, attributes).items():
                    member = wanted.pop(attribute.location)
                    _check_type(module, member, attribute.format)
                    values[member.io] = _converted(builder, attribute.format, words, member)
                yield buffer
        for location, member in wanted.items():
            raise module.source.error(f"`vertex_buffers` has no attribute for @location({location})", member.span)

        def rebuilt(param: Param) -> Value:
            parts = [values[member.io] for member in members[param]]
            return builder.construct(param.type, *parts) if isinstance(param.type, Struct) else parts[0]

        substitute_inputs(module, entry, {param: rebuilt(param) for param in members}, {})
        entry.body[:0] = builder.block


def _members(param: Param) -> Sequence[Member]:
    if isinstance(param.type, Struct):
        return param.type.members
    return [Member(param.name or "", param.type, io=param.io, span=param.span)]


def _check_type(module: Module, member: Member, format: Format) -> None:
    scalar = _SCALARS.get(format.kind, F32)
    if scalar is not (F32 if member.type.scalar is F16 else member.type.scalar):
        message = f"'{member.name}' is {member.type.name}, but its vertex format {format.name} gives {scalar.name}"
        raise module.source.error(message, member.span)


def _fetch(
    builder: Builder, buffer: Global, size: Value, index: Value, stride: int, attributes: list[Attribute]
) -> dict[Attribute, list[Value]]:
    """The words of each attribute. All its loads are in one branch, so none is shared with what lies outside."""
    terms, end = builder.terms, max(each.offset + each.format.size for each in attributes)
    fits = builder.binary(ops.GE, size, end)
    if stride:
        last = builder.binary(ops.DIV, builder.binary(ops.SUB, size, end), stride)
        fits = builder.op(ops.AND, BOOL, fits, builder.binary(ops.LE, index, last))
    held = {}
    for each in attributes:
        count = each.format.size // 4
        held[each] = builder.var(f"attribute_{each.location}", vector(U32, count) if count > 1 else U32)
    with builder.inside(builder.if_(fits).then):
        start = builder.binary(ops.MUL, index, stride // 4)
        for (_, offset, format), variable in held.items():
            steps = range(offset // 4, (offset + format.size + 3) // 4)
            places = [builder.index(buffer, builder.binary(ops.ADD, start, step)) for step in steps]
            if narrow := _NARROW_LOADS.get(format.size):
                words = [builder.op(narrow, U32, places[0], terms.u32(offset % 4 // format.size))]
            else:
                words = list(map(builder.load, places))
            builder.store(variable, joined(builder, words))
    return {each: lanes_of(builder, builder.load(variable)) for each, variable in held.items()}


def _converted(builder: Builder, format: Format, words: list[Value], member: Member) -> Value:
    """Lanes that the format lacks are those of (0, 0, 0, 1)."""
    scalar = _SCALARS.get(format.kind, F32)
    lanes = [lane for word in words for lane in _unpacked(builder, format, scalar, word)][: format.lanes]
    if format.name.endswith("bgra"):
        lanes[:3] = lanes[2::-1]
    lanes += [builder.terms.filled(scalar, number) for number in (0, 0, 0, 1)[len(lanes) :]]
    assert member.type.scalar
    value = builder.convert(joined(builder, lanes[: member.type.lanes]), member.type.scalar)
    value.name = value.name or member.name
    return value


def _unpacked(builder: Builder, format: Format, scalar: Scalar, word: Value) -> list[Value]:
    terms = builder.terms
    if function := _UNPACKING.get((format.kind, format.bits)):
        return lanes_of(builder, builder.builtin(function, vector(scalar, 32 // format.bits), word))
    if format.bits == 32:
        return [bitcast(builder, word, scalar)]
    is_signed, lanes = format.kind.startswith("s"), []
    word = builder.convert(word, I32 if is_signed else U32)
    for start in range(0, 32, format.bits):
        bits = min(format.bits, 32 - start)
        lane = builder.builtin("extractBits", word.type, word, terms.u32(start), terms.u32(bits))
        if scalar is F32:
            lane = builder.binary(ops.DIV, builder.convert(lane, F32), (1 << bits - is_signed) - 1)
            lane = builder.builtin("max", F32, lane, terms.filled(F32, -1)) if is_signed else lane
        lanes.append(lane)
    return lanes
