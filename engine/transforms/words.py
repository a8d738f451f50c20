"""Declares memory as plain words, for untyped buffers and for layouts that a target cannot write down."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ..analysis.uses import instructions_of
from ..ir import Builder, Const, Global, Inst, Module, Override, Term, Type, Value, ops
from ..ir.subgroup_matrices import ACCESSES, Access
from ..ir.types import (
    ATOMIC_SCALARS,
    BOOL,
    F16,
    I32,
    U32,
    VOID,
    Atomic,
    Buffer,
    array,
    atomic,
    has_atomics,
    is_wide,
    nested_types,
    round_up,
    runtime_tail,
    vector,
    with_scalar,
)
from ..ir.walk import root_of
from ..verify.contract import Contract
from .added_uniforms import AddedLayouts
from .byte_access import Address, ByteAccess
from .editing import count_of, part
from .lanes import bitcast, joined
from .manager import DataMap, Transform
from .pointer_parameters import DirectVariableAccess
from .preserve_padding import too_costly_to_split
from .retried_atomics import on_word

_HALVES, _PAIR = vector(F16, 2), vector(U32, 2)
_EXTENDED = {atomic(scalar) for scalar in ATOMIC_SCALARS if scalar not in (I32, U32)}
UNIFORM_SPACES = ("uniform", "immediate")


class DecomposeToWords(Transform):
    """Retypes each untyped buffer, and each other variable that is `wanted`, as an array of words.

    That is `array<vec4u, N>` for uniform and immediate data, and otherwise `array<u32>`. It also takes the storage
    buffers for which `PreservePadding` would write too much code: a function can be given an offset, but no member.
    """

    requires = (DirectVariableAccess,)
    contract = Contract("results")

    def __init__(self, wanted: Callable[[Global], bool] = lambda variable: False) -> None:
        self.wanted = wanted

    def wanted_in(self, module: Module) -> Callable[[Global], bool]:
        """For a subclass whose choice depends on the module."""
        return self.wanted

    def apply(self, module: Module, data: DataMap) -> None:
        wanted = self.wanted_in(module)
        costly = {each for each in too_costly_to_split(module) if _EXTENDED.isdisjoint(nested_types(each.store))}
        if costly and any(entry.stage == "fragment" for entry in module.entry_points):
            # A retried `atomicMin` might never end in a helper invocation, whose exchanges do nothing.
            costly = {variable for variable in costly if atomic(I32) not in nested_types(variable.store)}
        chosen = [each for each in module.globals if isinstance(each.store, Buffer) or each in costly or wanted(each)]
        if chosen:
            decompose_to_words(module, data, dict.fromkeys(chosen, U32))


def decompose_to_words(module: Module, data: DataMap, units: Mapping[Global, Type]) -> None:
    """None of the variables may be passed to a function. One whose unit is not a u32 is accessed in whole units."""
    for variable in units:
        if isinstance(variable.store.count, Override) and variable.store.size != U32.size:
            message = f"this target holds '{variable.name}' as words, so its length cannot be a kept override"
            raise module.source.error(message, variable.span)
    stores = instructions_of(*module.functions) if any(variable.type.is_writable for variable in units) else ()
    stored = {(root_of(inst.args[0]), inst.args[1].type) for inst in stores if inst.op is ops.STORE}
    halved = {root for root, type in stored if root in units and F16 in nested_types(type)}
    words = {variable: _retyped(variable, variable in halved, unit) for variable, unit in units.items()}
    _Words(module, words).run()
    layouts = data.ensure(AddedLayouts).of
    layouts.update({new: layouts[old] for old, new in words.items() if old in layouts})
    module.globals = [words.get(variable, variable) for variable in module.globals]


def _retyped(variable: Global, stores_halves: bool, unit: Type) -> Global:
    """Two invocations may write the two halves of one word at once, so such words are atomic."""
    store = variable.store
    if variable.space in UNIFORM_SPACES:
        word: Type = vector(U32, 4)
    else:
        is_atomic = stores_halves or has_atomics(store)
        word = atomic(U32) if is_atomic and unit is U32 else unit
    if isinstance(store.count, Override):
        return variable.holding(array(word, store.count))
    is_open = runtime_tail(store) or (isinstance(store, Buffer) and store.count is None)
    return variable.holding(array(word, None if is_open else round_up(store.size, word.size) // word.size))


class _Words(ByteAccess):
    def __init__(self, module: Module, words: dict[Global, Global]) -> None:
        super().__init__(module, words)
        self.words = words

    def load_place(self, builder: Builder, place: Value, type: Type) -> Value:
        """A component at a run-time index is picked from its vector, if that is one read anyway."""
        if isinstance(place, Term) and place.op is ops.ACCESS and not isinstance(place.args[1], Const):
            whole, index = place.args
            if whole.type.space in UNIFORM_SPACES and whole.type.store.lanes > 2 and type is not F16:
                return builder.index(self.load_place(builder, whole, whole.type.store), index)
        return super().load_place(builder, place, type)

    def _buffer(self, builder: Builder, address: Address) -> Value:
        return address.buffer(builder, self.words[address.variable])

    def size(self, builder: Builder, address: Address) -> Value:
        words = self._buffer(builder, address)
        return builder.binary(ops.MUL, count_of(builder, words), words.type.store.child().size)

    def load(self, builder: Builder, address: Address, type: Type) -> Value:
        assert type.scalar
        if places := self._whole_units(builder, address, type):
            units = [builder.load(place) for place in places]
            bits = units[0] if len(units) == 1 else builder.construct(_made_of(type, units[0].type), *units)
            return _recast(builder, bits, type)
        if type.scalar is F16:
            return joined(builder, [self._load_half(builder, address.plus(2 * lane)) for lane in range(type.lanes)])
        if is_wide(type):
            pairs = [self.load(builder, address.plus(8 * lane), _PAIR) for lane in range(type.lanes)]
            return joined(builder, [_recast(builder, pair, type.scalar) for pair in pairs])
        words = self._buffer(builder, address)
        if words.type.store.child().lanes == 4 and address.alignment == 16:
            # Alignment keeps a vector within one element.
            first = address.constant % 16 // 4
            bits = builder.load(builder.index(words, _unit(builder, address, 16)))
            if type.lanes < 4:
                bits = builder.swizzle(bits, tuple(range(first, first + type.lanes)))
        else:
            bits = joined(builder, [self._load_word(builder, address.plus(4 * lane)) for lane in range(type.lanes)])
        return _recast(builder, bits, type)

    def store(self, builder: Builder, address: Address, value: Value) -> None:
        type = value.type
        assert type.scalar
        if places := self._whole_units(builder, address, type):
            unit = places[0].type.store
            bits = _recast(builder, value, _made_of(type, unit))
            for number, place in enumerate(places):
                lanes = tuple(range(number * unit.lanes, (number + 1) * unit.lanes))
                builder.store(place, bits if len(places) == 1 else builder.swizzle(bits, lanes))
            return
        for lane in range(type.lanes):
            scalar = value if type.lanes == 1 else part(builder, value, lane)
            target = address.plus(lane * type.scalar.size)
            place = self._word(builder, target)
            if type.scalar is F16:
                shift = builder.binary(ops.MUL, _position(builder, target, 4, 2), 16)
                bits = _recast(builder, builder.construct(_HALVES, scalar, builder.terms.zero(F16)), U32)
                others = builder.op(ops.COMPLEMENT, U32, builder.binary(ops.SHL, builder.terms.u32(0xFFFF), shift))
                builder.builtin("atomicAnd", U32, place, others)
                builder.builtin("atomicOr", U32, place, builder.binary(ops.SHL, bits, shift))
            elif is_wide(type):
                self.store(builder, target, _recast(builder, scalar, _PAIR))
            elif _is_atomic(place):
                builder.builtin("atomicStore", VOID, place, _recast(builder, scalar, U32))
            else:
                builder.store(place, _recast(builder, scalar, U32))

    def other(self, builder: Builder, inst: Inst, address: Address) -> Value:
        if inst.op in ACCESSES:
            return self._matrix_access(builder, inst, address)
        if inst.args[0].type.store.size > U32.size:
            message = f"this target holds '{address.variable.name}' as 32-bit words, so it can have no 64-bit atomic"
            raise self.module.source.error(message, inst.span)
        return on_word(builder, inst, self._word(builder, address))

    def _matrix_access(self, builder: Builder, inst: Inst, address: Address) -> Value:
        access = Access.of(inst)
        if access.unit % 4 or address.constant % 4 or address.alignment < 4:
            message = f"'{address.variable.name}' becomes words here, so its subgroup matrices cannot be in f16 scalars"
            raise self.module.source.error(f"{message}: use an array of vec2h", inst.span)
        offset, stride = (
            builder.binary(ops.MUL, builder.convert(count, U32), access.unit // 4)
            for count in (access.offset, access.stride)
        )
        offset = builder.binary(ops.ADD, _unit(builder, address, 4), offset)
        moved = access._replace(array=self._buffer(builder, address), offset=offset, stride=stride)
        return builder.inst(inst.op, inst.type, *moved.args)

    def _whole_units(self, builder: Builder, address: Address, type: Type) -> list[Value]:
        """Pointers to those that a value takes up, if the variable is made of other units than words."""
        units = self.words[address.variable]
        unit = units.store.child()
        if units.space in UNIFORM_SPACES or unit.size == U32.size or is_wide(type):
            return []
        starts = range(0, type.size, unit.size)
        return [builder.index(units, _unit(builder, address.plus(start), unit.size)) for start in starts]

    def _word(self, builder: Builder, address: Address) -> Value:
        """A pointer to the word that holds this address."""
        words = self._buffer(builder, address)
        size = words.type.store.child().size
        place = builder.index(words, _unit(builder, address, size))
        return place if size == 4 else builder.index(place, _position(builder, address, 16, 4))

    def _load_word(self, builder: Builder, address: Address) -> Value:
        place = self._word(builder, address)
        return builder.builtin("atomicLoad", U32, place) if _is_atomic(place) else builder.load(place)

    def _load_half(self, builder: Builder, address: Address) -> Value:
        halves = _recast(builder, self._load_word(builder, address), _HALVES)
        return builder.index(halves, _position(builder, address, 4, 2))


def _made_of(type: Type, unit: Type) -> Type:
    assert unit.scalar
    return with_scalar(type, unit.scalar)


def _is_atomic(place: Value) -> bool:
    return isinstance(place.type.store, Atomic)


def _recast(builder: Builder, value: Value, type: Type) -> Value:
    """A bool is 0 or 1."""
    if value.type is not type and BOOL in (type.scalar, value.type.scalar):
        return builder.op(ops.CONVERT, type, value)
    return bitcast(builder, value, type)


def _unit(builder: Builder, address: Address, size: int) -> Value:
    """Which unit of `size` bytes the address is in."""
    if address.offset is None:
        return builder.terms.u32(address.constant // size)
    if address.alignment < size:
        return builder.binary(ops.SHR, address.bytes(builder), size.bit_length() - 1)
    return builder.binary(ops.ADD, _divided(builder, address.offset, size), address.constant // size)


def _divided(builder: Builder, offset: Value, size: int) -> Value:
    """An address's offset in units of `size`. It is a sum of distances, each of which is a multiple of that."""
    if isinstance(offset, Term) and offset.op is ops.ADD:
        return builder.binary(ops.ADD, *(_divided(builder, distance, size) for distance in offset.args))
    if isinstance(offset, Term) and offset.op is ops.MUL and isinstance(stride := offset.args[1], Const):
        return builder.binary(ops.MUL, offset.args[0], stride.data // size)
    return builder.binary(ops.SHR, offset, size.bit_length() - 1)


def _position(builder: Builder, address: Address, size: int, piece: int) -> Value:
    """Which piece of `piece` bytes the address is in, within its unit of `size` bytes."""
    if address.alignment >= size:
        return builder.terms.u32(address.constant % size // piece)
    return builder.binary(ops.AND, _unit(builder, address, piece), size // piece - 1)
