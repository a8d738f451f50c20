"""Buffers as HLSL can lay them out exactly: byte-address buffers, and constant buffers of plain registers."""

from __future__ import annotations

from ...ir import Builder, Global, Inst, Module, Node, Type, Value, ops
from ...ir.types import F16, F32, I32, U32, VOID, WIDE_SCALARS, Pointer, array, atomic, buffer, pointer
from ...transforms.byte_access import BUFFER_LENGTH, VIEW, Address, ByteAccess
from ...transforms.editing import lower
from ...transforms.lanes import joined, lanes_of
from ...transforms.manager import DataMap, Transform
from ...transforms.pointer_parameters import DirectVariableAccess
from ...transforms.retried_atomics import has_float_atomics, on_word
from ...transforms.words import UNIFORM_SPACES, DecomposeToWords
from ...verify.contract import Contract
from ..text import Spelled
from .spellings import SCALARS

BUFFER_SIZE = Spelled("hlsl.buffer_size", "{0}.GetDimensions({r0})")
"""`(buffer)`: in bytes."""
ATOMIC_AT = Spelled("hlsl.atomic_at", "{0}[{1}]")
"""`(buffer, offset)`: a pointer to an atomic. The printer takes it apart, since HLSL has no such place."""

_WORDS = array(U32)
_WIDTHS = {1: "", 2: "2", 3: "3", 4: "4"}
_REINTERPRETED = {U32: "{}", I32: "asint({})", F32: "asfloat({})"}
_LOADS = {
    (scalar, lanes): Spelled(f"hlsl.load_{scalar}x{lanes}", form.format(f"{{0}}.Load{width}({{1}})"), ops.READS)
    for scalar, form in _REINTERPRETED.items()
    for lanes, width in _WIDTHS.items()
}
_STORES = {
    (scalar, lanes): Spelled(f"hlsl.store_{scalar}x{lanes}", f"{{0}}.Store{width}({{1}}, {value})", ops.WRITES)
    for scalar, value in {U32: "{2}", I32: "asuint({2})", F32: "asuint({2})"}.items()
    for lanes, width in _WIDTHS.items()
}
for _lanes, _width in _WIDTHS.items():
    for _scalar in (F16, *WIDE_SCALARS):
        _name, _store = f"{_scalar}x{_lanes}", f"{{0}}.Store<{SCALARS[_scalar]}{_width}>({{1}}, {{2}})"
        _LOADS[_scalar, _lanes] = Spelled(f"hlsl.load_{_name}", "{0}.Load<{type}>({1})", ops.READS)
        _STORES[_scalar, _lanes] = Spelled(f"hlsl.store_{_name}", _store, ops.WRITES)


def _words(variable: Value) -> Pointer:
    return pointer("storage", _WORDS, variable.type.access or "read")


def _buffer(builder: Builder, address: Address) -> Value:
    variable = address.variable
    return address.buffer(builder, variable, _words(variable)) if address.element else variable


class _ByteAddressBuffers(ByteAccess):
    def load(self, builder: Builder, address: Address, type: Type) -> Value:
        assert type.scalar
        return builder.op(_LOADS[type.scalar, type.lanes], type, _buffer(builder, address), address.bytes(builder))

    def store(self, builder: Builder, address: Address, value: Value) -> None:
        assert value.type.scalar
        op = _STORES[value.type.scalar, value.type.lanes]
        builder.inst(op, VOID, _buffer(builder, address), address.bytes(builder), value)

    def size(self, builder: Builder, address: Address) -> Value:
        return builder.op(BUFFER_SIZE, U32, _buffer(builder, address))

    def other(self, builder: Builder, inst: Inst, address: Address) -> Value:
        is_float = inst.args[0].type.store is atomic(F32)
        type = pointer("storage", atomic(U32)) if is_float else inst.args[0].type
        place = builder.op(ATOMIC_AT, type, _buffer(builder, address), address.bytes(builder))
        return on_word(builder, inst, place) if is_float else builder.inst(inst.op, inst.type, place, *inst.args[1:])


class _LengthsOnly(_ByteAddressBuffers):
    def _lower(self, builder: Builder, node: Node) -> Value | None:
        return super()._lower(builder, node) if node.op in (ops.ARRAY_LENGTH, BUFFER_LENGTH) else None


def _storage(module: Module) -> dict[Global, None]:
    return dict.fromkeys(variable for variable in module.globals if variable.space == "storage")


def _as_words(module: Module) -> None:
    """What the operations above mean, on an untyped buffer. Only `verify` uses it."""
    loads, stores = set(_LOADS.values()), set(_STORES.values())

    def lowered(builder: Builder, node: Node) -> Value | None:
        if node.op is BUFFER_SIZE:
            return builder.op(BUFFER_LENGTH, U32, *node.args)
        if node.op is not ATOMIC_AT and node.op not in loads and node.op not in stores:
            return None
        variable, offset = node.args[:2]
        type = node.type.store if node.op is ATOMIC_AT else node.type if node.op in loads else node.args[2].type
        cell = type.scalar or type
        cells = builder.op(
            VIEW, pointer("storage", array(cell), _words(variable).access), variable, module.terms.u32(0)
        )
        first = builder.binary(ops.DIV, offset, cell.size)
        places = [builder.index(cells, builder.binary(ops.ADD, first, lane)) for lane in range(type.lanes or 1)]
        if node.op is ATOMIC_AT:
            return places[0]
        if node.op in loads:
            return joined(builder, [builder.load(place) for place in places])
        for place, lane in zip(places, lanes_of(builder, node.args[2]), strict=True):
            builder.store(place, lane)
        return node

    if DecomposeMemoryAccess in module.history:
        for variable in _storage(module):
            variable.type = pointer("storage", buffer(), _words(variable).access)
    lower(module, lowered)


class CalculateArrayLength(Transform):
    """Works `arrayLength` out from the size of the buffer, as a pure term that is then shared and hoisted.

    `DecomposeMemoryAccess` does the same along its way.
    """

    requires = (DirectVariableAccess,)
    capabilities = frozenset({"native_operations"})
    contract = Contract("results", portable=_as_words)

    def apply(self, module: Module, data: DataMap) -> None:
        if buffers := _storage(module):
            _LengthsOnly(module, buffers).run()


class DecomposeMemoryAccess(Transform):
    """Makes each access to a buffer into accesses of scalars and vectors at WGSL's offsets, which skip all padding.

    Storage buffers become byte-address buffers, and uniform and immediate data arrays of `vec4u`.
    """

    requires = (DirectVariableAccess,)
    capabilities = frozenset({"native_operations"})
    contract = Contract("results", portable=_as_words)

    def apply(self, module: Module, data: DataMap) -> None:
        if DecomposeMemoryAccess in module.history:
            return
        if buffers := _storage(module):
            _ByteAddressBuffers(module, buffers).run()
            for variable in buffers:
                variable.type = _words(variable)
        words = DecomposeToWords(lambda each: each.space in UNIFORM_SPACES or has_float_atomics(module, each))
        words.apply(module, data)
