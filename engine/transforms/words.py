"""Declares memory as plain words, for untyped buffers and for layouts that a target cannot write down."""

from __future__ import annotations

from collections.abc import Callable

from ..ir import Builder, Const, Global, Module, Term, Type, Value, ops
from ..ir.types import (
    F16,
    U32,
    VOID,
    Array,
    Atomic,
    Buffer,
    Pointer,
    array,
    atomic,
    nested_types,
    round_up,
    vector,
    with_scalar,
)
from ..ir.walk import instructions, root_of
from .added_uniforms import AddedLayouts
from .byte_access import Address, ByteAccess
from .editing import arithmetic, count_of, part
from .manager import DataMap, Transform
from .pointer_parameters import DirectVariableAccess

_HALVES = vector(F16, 2)
_IN_VECTORS = ("uniform", "immediate")


class DecomposeToWords(Transform):
    """Retypes each untyped buffer, and each other variable that is `wanted`, as an array of words.

    That is `array<vec4u, N>` for uniform and immediate data, and otherwise `array<u32>`.
    """

    requires = (DirectVariableAccess,)
    keeps_meaning = False

    def __init__(self, wanted: Callable[[Global], bool] = lambda variable: False) -> None:
        self.wanted = wanted

    def apply(self, module: Module, data: DataMap) -> None:
        chosen = [each for each in module.globals if isinstance(each.store, Buffer) or self.wanted(each)]
        if not chosen:
            return
        halved = {
            root_of(inst.args[0])
            for function in module.functions
            for inst in instructions(function.body)
            if inst.op is ops.STORE and _holds_halves(inst.args[1].type)
        }
        words = {variable: _retyped(variable, variable in halved) for variable in chosen}
        _Words(module, words).run()
        layouts = data.ensure(AddedLayouts).of
        layouts.update({new: layouts[old] for old, new in words.items() if old in layouts})
        module.globals = [words.get(variable, variable) for variable in module.globals]


def _holds_halves(type: Type) -> bool:
    return any(inner is F16 for inner in nested_types(type))


def _retyped(variable: Global, stores_halves: bool) -> Global:
    """Two invocations may write the two halves of one word at once, so such words are atomic."""
    assert isinstance(variable.type, Pointer)
    store = variable.store
    word = vector(U32, 4) if variable.space in _IN_VECTORS else atomic(U32) if stores_halves else U32
    fixed = not any(isinstance(inner, Array | Buffer) and inner.count is None for inner in nested_types(store))
    words = array(word, round_up(store.size, word.size) // word.size if fixed else None)
    return Global(variable.name or "", variable.space, words, variable.type.access, variable.span, variable.binding)


class _Words(ByteAccess):
    def __init__(self, module: Module, words: dict[Global, Global]) -> None:
        super().__init__(module, words)
        self.words = words

    def load_place(self, builder: Builder, place: Value, type: Type) -> Value:
        """A component at a run-time index is picked from its vector, if that is one read anyway."""
        if isinstance(place, Term) and place.op is ops.ACCESS and not isinstance(place.args[1], Const):
            whole, index = place.args
            assert isinstance(whole.type, Pointer)
            if whole.type.space in _IN_VECTORS and whole.type.store.lanes > 2 and type is not F16:
                return builder.index(self.load_place(builder, whole, whole.type.store), index)
        return super().load_place(builder, place, type)

    def size(self, builder: Builder, variable: Global) -> Value:
        words = self.words[variable]
        return arithmetic(builder, ops.MUL, count_of(builder, words), words.store.child().size)

    def load(self, builder: Builder, address: Address, type: Type) -> Value:
        assert type.scalar
        if type.scalar is F16:
            halves = [self._load_half(builder, address.plus(2 * lane)) for lane in range(type.lanes)]
            return halves[0] if type is F16 else builder.construct(type, *halves)
        words = self.words[address.variable]
        if words.store.child().lanes == 4 and address.alignment == 16:
            # Alignment keeps a vector within one element.
            first = address.constant % 16 // 4
            bits = builder.load(builder.index(words, _unit(builder, address, 16)))
            if type.lanes < 4:
                bits = builder.swizzle(bits, tuple(range(first, first + type.lanes)))
        else:
            lanes = [self._load_word(builder, address.plus(4 * lane)) for lane in range(type.lanes)]
            bits = lanes[0] if type.lanes == 1 else builder.construct(with_scalar(type, U32), *lanes)
        return _bitcast(builder, bits, type)

    def store(self, builder: Builder, address: Address, value: Value) -> None:
        type = value.type
        assert type.scalar
        for lane in range(type.lanes):
            scalar = value if type.lanes == 1 else part(builder, value, lane)
            target = address.plus(lane * type.scalar.size)
            place = self._word(builder, target)
            if type.scalar is F16:
                shift = builder.binary(ops.MUL, _position(builder, target, 4, 2), 16)
                bits = _bitcast(builder, builder.construct(_HALVES, scalar, builder.terms.zero(F16)), U32)
                others = builder.op(ops.COMPLEMENT, U32, builder.binary(ops.SHL, builder.terms.u32(0xFFFF), shift))
                builder.builtin("atomicAnd", U32, place, others)
                builder.builtin("atomicOr", U32, place, builder.binary(ops.SHL, bits, shift))
            elif _is_atomic(place):
                builder.builtin("atomicStore", VOID, place, _bitcast(builder, scalar, U32))
            else:
                builder.store(place, _bitcast(builder, scalar, U32))

    def _word(self, builder: Builder, address: Address) -> Value:
        """A pointer to the word that holds this address."""
        words = self.words[address.variable]
        size = words.store.child().size
        place = builder.index(words, _unit(builder, address, size))
        return place if size == 4 else builder.index(place, _position(builder, address, 16, 4))

    def _load_word(self, builder: Builder, address: Address) -> Value:
        place = self._word(builder, address)
        return builder.builtin("atomicLoad", U32, place) if _is_atomic(place) else builder.load(place)

    def _load_half(self, builder: Builder, address: Address) -> Value:
        halves = _bitcast(builder, self._load_word(builder, address), _HALVES)
        return builder.index(halves, _position(builder, address, 4, 2))


def _is_atomic(place: Value) -> bool:
    return isinstance(place.type, Pointer) and isinstance(place.type.store, Atomic)


def _bitcast(builder: Builder, value: Value, type: Type) -> Value:
    return value if value.type is type else builder.op(ops.BITCAST, type, value)


def _unit(builder: Builder, address: Address, size: int) -> Value:
    """Which unit of `size` bytes the address is in."""
    if address.offset is None:
        return builder.terms.u32(address.constant // size)
    if address.alignment < size:
        return builder.binary(ops.SHR, address.bytes(builder), size.bit_length() - 1)
    return arithmetic(builder, ops.ADD, _divided(builder, address.offset, size), address.constant // size)


def _divided(builder: Builder, offset: Value, size: int) -> Value:
    """An address's offset in units of `size`. It is a sum of distances, each of which is a multiple of that."""
    if isinstance(offset, Term) and offset.op is ops.ADD:
        return builder.binary(ops.ADD, *(_divided(builder, distance, size) for distance in offset.args))
    if isinstance(offset, Term) and offset.op is ops.MUL and isinstance(stride := offset.args[1], Const):
        return arithmetic(builder, ops.MUL, offset.args[0], stride.data // size)
    return builder.binary(ops.SHR, offset, size.bit_length() - 1)


def _position(builder: Builder, address: Address, size: int, piece: int) -> Value:
    """Which piece of `piece` bytes the address is in, within its unit of `size` bytes."""
    if address.alignment >= size:
        return builder.terms.u32(address.constant % size // piece)
    return builder.binary(ops.AND, _unit(builder, address, piece), size // piece - 1)
