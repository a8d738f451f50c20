"""What a rule's calls mean when they reach beyond their arguments: to memory, textures or other invocations.

An atomic means what it does to its cell. The rest are functions of which only the specification's identities are known.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from ...ir import Op, Type, ops
from ...ir.types import F16, F32, U32, Atomic, Pointer, with_scalar
from ...semantics.algebra import Datum, Scalars, map_scalars, scalars_of
from ...semantics.expansions import COMBINING, IDEMPOTENT, expansion, extent_at_level
from ...semantics.meanings import Meaning, defined_meaning, meaning
from ...semantics.meanings.numeric import convert, maximum
from ...semantics.symbolic import Sym, Symbolic, subterms
from ...semantics.uninterpreted import texture_arguments, unknown_value

_SCANS = {"subgroupInclusiveAdd": ops.ADD, "subgroupInclusiveMul": ops.MUL}
_RELATIVE_SHUFFLES = {"subgroupShuffleDown": ops.ADD, "subgroupShuffleUp": ops.SUB, "subgroupShuffleXor": ops.XOR}
_DIMENSIONS = ops.BUILTINS["textureDimensions"]
_SAME_AS = {"subgroupBroadcast": "subgroupShuffle"}


@dataclass(frozen=True)
class Access:
    """One atomic step. Other invocations may run between two steps, so each finds contents of its own."""

    pointer: Sym
    old: Sym
    new: Sym


class Effects:
    """The calls that one side of a rule makes."""

    def __init__(self, algebra: Symbolic, varying: Collection[Sym], contents: Callable[[int, str], Sym]) -> None:
        """`varying` are the variables that differ between invocations. `contents(k, kind)` is what access k finds."""
        self.algebra = algebra
        self.contents = contents
        self.accesses: list[Access] = []
        self.events: list[tuple[str, list[Sym]]] = []
        """Barriers and writes to textures, in order, with their operands."""
        self.calls: dict[Sym, str] = {}
        """Each result of which nothing is known, and the function that gave it."""
        self._varying = varying

    def lookup(self, op: Op, arg_types: tuple[Type, ...], type: Type) -> Meaning:
        return meaning(self.algebra, op, arg_types, type, self._beyond)

    def _beyond(self, op: Op, arg_types: tuple[Type, ...], type: Type) -> Meaning:
        if definition := expansion(op, type, arg_types):
            return defined_meaning(self.algebra, self.lookup, definition)
        if op.traits & ops.ATOMIC:
            pointer = arg_types[0]
            assert isinstance(pointer, Pointer) and isinstance(pointer.store, Atomic)
            return partial(self._atomic, op.name, self.algebra.of(pointer.store.element.name))
        if op.traits & ops.SUBGROUP and type.scalar is F16:
            return partial(self._on_halves, op, arg_types, type)
        if op is _DIMENSIONS and len(arg_types) == 2:
            return partial(self._size_of_level, arg_types[:1], type)
        return self._unknown_function(op, arg_types, type)

    def _unknown_function(self, op: Op, arg_types: tuple[Type, ...], type: Type) -> Meaning:
        if op.name in _SCANS:
            before = self.lookup(ops.BUILTINS[op.name.replace("Inclusive", "Exclusive")], arg_types, type)
            return lambda e: self.lookup(_SCANS[op.name], (type, type), type)(before(e), e)
        if op.effects == ops.CONVERGENT and op.traits & ops.LANEWISE:
            return lambda e, *rest: map_scalars(lambda lane: self._across(op.name, lane, *rest), e)
        return partial(self._call, op, arg_types, type)

    def _on_halves(self, op: Op, arg_types: tuple[Type, ...], type: Type, e: Datum, *rest: Datum) -> Datum:
        """A subgroup operation on f16 may be done in f32, since WGSL allows better accuracy."""
        wide = with_scalar(type, F32)
        widened = self.lookup(ops.CONVERT, (type,), wide)(e)
        result = self.lookup(op, (wide, *arg_types[1:]), wide)(widened, *rest)
        return map_scalars(
            lambda own, other: self.algebra.either(op.name, (own,), own, lambda: other),
            self._unknown_function(op, arg_types, type)(e, *rest),
            self.lookup(ops.CONVERT, (wide,), type)(result),
        )

    def _size_of_level(self, texture_type: tuple[Type, ...], type: Type, texture: Sym, level: Sym) -> Datum:
        whole = self._call(_DIMENSIONS, texture_type, type, texture)
        if self.algebra.known(level) == 0:
            return whole
        u32, level = self.algebra.of("u32"), self.algebra.unsigned(level)
        is_absent = u32.le(self._call(ops.BUILTINS["textureNumLevels"], texture_type, U32, texture), level)

        def extent(first: Sym) -> Datum:
            usual = extent_at_level(u32, first, level)
            free = self.algebra.unspecified(_DIMENSIONS.name, (first, level), usual, lambda: is_absent)
            return maximum(u32, free, u32.const(1))

        return map_scalars(extent, whole)

    def _atomic(self, name: str, s: Scalars, pointer: Sym, *operands: Sym) -> Datum:
        old = self.contents(len(self.accesses), s.kind)
        result: Datum = old
        if name == "atomicCompareExchangeWeak":
            expected, value = operands
            exchanged = self.algebra.either(name, (old,), s.eq(old, expected), lambda: self.algebra.false)
            new, result = s.select(exchanged, value, old), (old, exchanged)
        elif op := COMBINING.get(name.removeprefix("atomic")):
            new = self.lookup(op, (s.type, s.type), s.type)(old, *operands)
        elif name == "atomicLoad":
            new = old
        else:
            assert name == "atomicExchange", name
            [new] = operands
        self.accesses.append(Access(pointer, old, new))
        return result

    def _unknown(self, name: str, label: str, operands: list[Sym], kind: str) -> Sym:
        result = self.algebra.uninterpreted(label, operands, kind)
        self.calls[result] = name
        return result

    def _with_neighbour(self, operands: list[Sym]) -> list[Sym]:
        """The operands here and in some other invocation: that they agree here alone does not make two calls equal."""
        others = {term: self.algebra.variable(f"{term.payload} elsewhere", term.kind) for term in self._varying}
        # A call may give something else there although its operands are the same, as `subgroupElect` does.
        results = {*self.calls, *(access.old for access in self.accesses)}
        for term in filter(results.__contains__, subterms(operands)):
            others[term] = self.algebra.variable(f"result {term.order} elsewhere", term.kind)
        return [*operands, *(self.algebra.substitute(operand, others) for operand in operands)]

    def _across(self, name: str, lane: Sym, *rest: Sym) -> Datum:
        """One lane of a derivative or a subgroup operation."""
        if name in ("dpdx", "dpdy"):
            fine = partial(self._across, f"{name}Fine", lane)
            return self.algebra.either(name, (lane,), self._across(f"{name}Coarse", lane), fine)
        # Apart from these two, the result has the same bits whether integers are signed or not.
        first = lane
        if name not in ("subgroupMin", "subgroupMax"):
            first = self.algebra.of("i64").to_u64(lane) if lane.kind == "i64" else self.algebra.unsigned(lane)
        operands = self._with_neighbour([first, *map(self.algebra.unsigned, rest)])
        if name in IDEMPOTENT and operands[0] is operands[1]:
            return lane
        if name in ("subgroupBroadcast", "quadBroadcast"):
            self.algebra.require(name, lambda: self.algebra.same(operands[1], operands[3]))  # One source for all.
        result = self._unknown(name, _SAME_AS.get(name, name), operands, first.kind)
        if name in _RELATIVE_SHUFFLES:
            # Only a choice, since it is indeterminate for an operand that is not uniform, or with which the id wraps.
            own_id = self._call(ops.SUBGROUP_INVOCATION_ID, (), U32)
            source = self.lookup(_RELATIVE_SHUFFLES[name], (U32, U32), U32)(own_id, *rest)
            result = self.algebra.either(name, operands, result, lambda: self._across("subgroupShuffle", first, source))
        return convert(self.algebra.of(first.kind), self.algebra.of(lane.kind), result)

    def _call(self, op: Op, arg_types: tuple[Type, ...], type: Type, *args: Datum) -> Datum:
        # A view's type decides where it starts and how it is laid out, and no operand shows that.
        label = f"{op.name} {type}" if op.traits & ops.BUFFER else op.name
        if op.traits & ops.TEXTURE:
            by_role = texture_arguments(self.algebra, op, arg_types, args)
            if "bias" in by_role:
                by_role["bias"] = self._clamped_bias(by_role["bias"])
            label, args = f"{label}({', '.join(by_role)})", tuple(by_role.values())
        operands = scalars_of(args)
        if op.effects & (ops.WRITES | ops.SYNCHRONISES):
            self.events.append((label, operands))
        elif op.effects & ops.READS:
            label += f" after {len(self.events)} events"
        if op.effects & ops.CONVERGENT:
            operands = self._with_neighbour(operands)
        value = unknown_value(lambda part, kind: self._unknown(op.name, part, operands, kind), label, type)
        u32 = self.algebra.of("u32")
        return map_scalars(lambda size: maximum(u32, size, u32.const(1)), value) if op.traits & ops.SIZE else value

    def _clamped_bias(self, bias: Sym) -> Datum:
        f32 = self.algebra.of("f32")
        low, high = f32.const(-16.0), f32.const(15.99)
        return f32.select(f32.lt(low, bias), f32.select(f32.lt(bias, high), bias, high), low)
