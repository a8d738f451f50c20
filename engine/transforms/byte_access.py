"""Turns typed accesses to memory into accesses of scalars and vectors at byte offsets, in WGSL's layout."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection
from typing import Final

from mypy_extensions import mypyc_attr

from ..ir import Builder, Const, Function, Global, Inst, Module, Node, Param, Term, Type, Value, ops
from ..ir.types import (
    U32,
    VOID,
    Buffer,
    Matrix,
    Pointer,
    Struct,
    child_count,
    child_offset,
    is_large,
    runtime_tail,
    smallest_size,
)
from ..ir.walk import rewrite, root_of
from ..recursion import recursive
from .editing import TermBuilder, for_each_part, lower, part

VIEW, ARRAY_VIEW, BUFFER_LENGTH = (ops.BUILTINS[name] for name in ("bufferView", "bufferArrayView", "bufferLength"))
_UNIFORM_LOAD: Final = ops.BUILTINS["workgroupUniformLoad"]


def aligned(builder: Builder, offset: Value, type: Type) -> Value:
    """Where a view of `type` starts, when it is asked for at `offset`."""
    return builder.binary(ops.AND, builder.convert(offset, U32), -type.align & U32.mask)


def _member_name(place: Value) -> str | None:
    """That of the innermost member that the place is in."""
    while isinstance(place, Term) and place.op is ops.ACCESS:
        place, index = place.args
        struct = place.type.store
        if isinstance(struct, Struct) and isinstance(index, Const):
            return str(struct.members[index.data].name)
    return None


def _named(value: Value, name: str | None) -> Value:
    if isinstance(value, Node):
        value.name = value.name or name
    return value


class Address:
    """A place that is `offset + constant` bytes into `variable`. It is never changed.

    The constant is kept apart since it decides the shape of an access: which lanes of a unit, and which helper.
    """

    def __init__(
        self,
        variable: Global,
        offset: Value | None = None,
        constant: int = 0,
        alignment: int = 16,
        end: Value | None = None,
        element: Value | None = None,
    ) -> None:
        self.variable = variable
        self.offset = offset
        self.constant = constant
        self.alignment = alignment
        """A power of two that `offset` is a multiple of."""
        self.end = end
        """Where the view that this is in ends, if before the variable does."""
        self.element = element
        """The index, if the variable is a binding array."""

    def at(self, offset: Value | None, constant: int, alignment: int) -> Address:
        return Address(self.variable, offset, constant, alignment, self.end, self.element)

    def within(self, end: Value | None, element: Value | None) -> Address:
        return Address(self.variable, self.offset, self.constant, self.alignment, end, element)

    def buffer(self, builder: Builder, variable: Global, type: Type | None = None) -> Value:
        """`variable`, which stands for this address's own, or its element."""
        return builder.op(ops.ELEMENT, type or variable.type, variable, self.element) if self.element else variable

    def bytes(self, builder: Builder) -> Value:
        if self.offset is None:
            return builder.terms.u32(self.constant)
        return builder.binary(ops.ADD, self.offset, self.constant) if self.constant else self.offset

    def plus(self, size: int) -> Address:
        return self.at(self.offset, (self.constant + size) & U32.mask, self.alignment)

    def moved(self, builder: Builder, distance: Value, multiple_of: int) -> Address:
        offset = distance if self.offset is None else builder.binary(ops.ADD, self.offset, distance)
        return self.at(offset, self.constant, min(self.alignment, multiple_of & -multiple_of))

    def child(self, builder: Builder, type: Type, index: Value | int) -> Address:
        """The address of a part of the `type` that is here."""
        if isinstance(index, (int, Const)):
            return self.plus(child_offset(type, index if isinstance(index, int) else index.data))
        stride = child_offset(type, 1)
        return self.moved(builder, builder.binary(ops.MUL, builder.convert(index, U32), stride), stride)


@mypyc_attr(allow_interpreted_subclasses=True)
class ByteAccess:
    """Rewrites every use of `variables`, none of which may be passed to a function. A subclass reaches the bytes."""

    def __init__(self, module: Module, variables: Collection[Global]) -> None:
        self.module = module
        self.variables = variables
        self._helpers: dict[tuple[object, ...], Function] = {}

    @abstractmethod
    def load(self, builder: Builder, address: Address, type: Type) -> Value:
        """A scalar or vector."""

    @abstractmethod
    def store(self, builder: Builder, address: Address, value: Value) -> None:
        """A scalar or vector."""

    @abstractmethod
    def size(self, builder: Builder, address: Address) -> Value:
        """How many bytes the host has bound."""

    @abstractmethod
    def other(self, builder: Builder, inst: Inst, address: Address) -> Value:
        """An atomic operation, or a load or store of a subgroup matrix."""

    def load_place(self, builder: Builder, place: Value, type: Type) -> Value:
        return self._load_any(builder, self._address(builder, place), type)

    def run(self) -> None:
        if any(term.op is ops.INDEX and self._narrower_load(term) for term in self.module.terms):
            rewrite(self.module, change=self._narrower_load)
        lower(self.module, self._lower)
        self.module.functions[:0] = self._helpers.values()

    def _narrower_load(self, term: Term) -> Value | None:
        """A part of a loaded aggregate as a load of that part, so that the rest is never read."""
        if term.op is not ops.INDEX:
            return None
        whole, index = term.args
        if not isinstance(whole, Term) or whole.op is not ops.LOAD or whole.type.lanes:
            return None
        builder = TermBuilder(self.module.terms, origin=term)
        return builder.load(builder.index(whole.args[0], index)) if root_of(whole) in self.variables else None

    def _lower(self, builder: Builder, node: Node) -> Value | None:
        if not node.args or isinstance(node.type, Pointer):
            return None
        place = node.args[0]
        if not isinstance(place.type, Pointer) or root_of(place) not in self.variables:
            return None
        if node.op is ops.LOAD:
            return _named(self.load_place(builder, place, node.type), node.name or _member_name(place))
        address = self._address(builder, place)
        if node.op is ops.STORE:
            self._store_any(builder, address, node.args[1])
            return node
        if node.op is BUFFER_LENGTH:
            return self._end(builder, address)
        if node.op is ops.ARRAY_LENGTH:
            room = self._end(builder, address)
            if address.offset or address.constant:
                room = builder.binary(ops.SUB, room, address.bytes(builder))
            return builder.binary(ops.DIV, room, child_offset(place.type.store, 1))
        if node.op is _UNIFORM_LOAD:
            builder.builtin("workgroupBarrier", VOID)
            value = self._load_any(builder, address, node.type)
            builder.builtin("workgroupBarrier", VOID)
            return value
        # Any other term is the work of an earlier subclass, and already in bytes.
        return self.other(builder, node, address) if isinstance(node, Inst) else None

    def _end(self, builder: Builder, address: Address) -> Value:
        return address.end or self.size(builder, address)

    def _address(self, builder: Builder, place: Value) -> Address:
        assert isinstance(place.type, Pointer)
        store = place.type.store
        if isinstance(place, Term) and place.op is ops.ELEMENT:
            return self._address(builder, place.args[0]).within(None, place.args[1])
        if isinstance(place, Term):
            base = place.args[0]
            address = self._address(builder, base)
        else:
            assert isinstance(place, Global)
            address = Address(place)
        if isinstance(store, Buffer):
            # The variable itself, or the `CONVERT` that stands for a parameter with a smaller size.
            is_sized = isinstance(store.count, int)
            return address.within(builder.terms.u32(store.count), address.element) if is_sized else address
        if not isinstance(place, Term):
            return address
        if place.op is ops.ACCESS:
            assert isinstance(base.type, Pointer)
            return address.child(builder, base.type.store, place.args[1])
        asked = place.args[1]
        offset = aligned(builder, asked, store)
        if place.op is ARRAY_VIEW:
            end = builder.binary(ops.ADD, offset, builder.convert(place.args[2], U32))
            address = address.within(end, address.element)
        elif address.end is None and runtime_tail(store):
            # Even if the host binds too little, the array has an element, so that no clamp wraps round.
            end = builder.binary(ops.MAX, self._end(builder, address), smallest_size(store))
            address = address.within(end, address.element)
        if isinstance(asked, Const):
            return address.plus(asked.data & -store.align)
        return address.moved(builder, offset, store.align)

    @recursive
    def _load_any(self, builder: Builder, address: Address, type: Type) -> Value:
        if type.lanes:
            return self.load(builder, address, type)
        if is_large(type):
            return self._call_helper(builder, address, type, None)
        return self._load_parts(builder, address, type)

    def _load_parts(self, builder: Builder, address: Address, type: Type) -> Value:
        count = child_count(type)
        assert count is not None
        if isinstance(type, (Struct, Matrix)) or (count <= 4 and type.child().scalar):
            parts = [self._load_any(builder, address.child(builder, type, n), type.child(n)) for n in range(count)]
            if isinstance(type, Struct):
                parts = [_named(value, member.name) for value, member in zip(parts, type.members, strict=True)]
            return builder.construct(type, *parts)
        copy = builder.var("elements", type)
        with builder.counting(builder.terms.u32(0), count) as index:
            element = self._load_any(builder, address.child(builder, type, index), type.child())
            builder.store(builder.index(copy, index), element)
        return builder.load(copy)

    def _store_any(self, builder: Builder, address: Address, value: Value) -> None:
        if value.type.lanes:
            self.store(builder, address, value)
        elif is_large(value.type):
            self._call_helper(builder, address, value.type, value)
        else:
            self._store_parts(builder, address, value)

    def _store_parts(self, builder: Builder, address: Address, value: Value) -> None:
        type = value.type
        for_each_part(
            builder,
            type,
            lambda index: self._store_any(builder, address.child(builder, type, index), part(builder, value, index)),
        )

    def _call_helper(self, builder: Builder, address: Address, type: Type, stored: Value | None) -> Value:
        """Loads or stores a struct by a function, which is built for where it starts within its aligned unit."""
        variable, within = address.variable, address.constant % address.alignment
        key = (variable, type, stored is None, address.alignment, within)
        if key not in self._helpers:
            offset, inner = Param(U32, "offset"), Builder(builder.terms, span=builder.span)
            params = [offset, *([Param(U32, "element")] if address.element else [])]
            start = Address(variable, offset, within, address.alignment, None, *params[1:])
            if stored is None:
                inner.inst(ops.RETURN, VOID, self._load_parts(inner, start, type))
                helper = Function(f"load_{type}_{variable.name}", params, type, inner.block, builder.span)
            else:
                value = Param(type, "value")
                self._store_parts(inner, start, value)
                helper = Function(f"store_{type}_{variable.name}", [*params, value], VOID, inner.block, builder.span)
            self._helpers[key] = helper
        others = filter(None, [address.element and builder.convert(address.element, U32), stored])
        return builder.call(self._helpers[key], address.plus(-within).bytes(builder), *others)
