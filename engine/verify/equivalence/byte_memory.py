"""Memory as bytes, for a variable that has no type, or another on each side.

It is an array of words that is indexed by the address in bytes. A pointer into it has one step: its address. Addresses
wrap round, so an index that is out of range could name any word, and each one is needed to be in range.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...ir import ops
from ...ir.types import U32, Array, Atomic, Type, child_count, child_offset, is_wide, vector
from ...recursion import recursive
from ...semantics.algebra import Datum
from ...semantics.meanings import meaning
from ...semantics.meanings.numeric import convert
from ...semantics.symbolic import Sym
from .symbolic_values import Elements, Step, Unproved, Values

WORD = U32.size
BYTES = Array(U32, None)
"""The type of such a variable."""
BYTES.stride = 1

_MOST_SCALARS = 4096
"""Of a value that is stored whole, or loaded from shared memory."""
_HALF = 0xFFFF
_PAIR = vector(U32, 2)


class ByteMemory:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.u32 = values.u32

    def child(self, type: Type, address: Sym, step: Step) -> Sym:
        """The address of a part of the `type` that is here."""
        if isinstance(step, int):
            return self.values.plus(address, child_offset(type, step))
        moved: Sym = self.u32.add(address, self.u32.mul(step, self.u32.const(child_offset(type, 1))))
        return moved

    def scalars(self, type: Type, address: Sym) -> Iterator[tuple[Type, Sym, tuple[Step, ...]]]:
        """The type and address of each, and the steps to it within a value. Padding has none."""
        if type.size > _MOST_SCALARS * WORD:
            raise Unproved(f"proofs do not cover a whole {type} in memory that is compared as bytes")
        pending: list[tuple[Type, Sym, tuple[Step, ...]]] = [(type, address, ())]
        while pending:
            type, address, steps = pending.pop()
            if not type.is_composite:
                yield type.element if isinstance(type, Atomic) else type, address, steps
            for k in reversed(range(child_count(type) or 0)):
                step = self.u32.const(k) if isinstance(type, Array) else k
                pending.append((type.child(k), self.child(type, address, k), (*steps, step)))

    def place(self, scalar: Type, address: Sym) -> tuple[Sym, ...]:
        """The address of its word, and for half a word also where in that it starts."""
        if scalar.size >= WORD:
            return (address,)
        within = self.u32.and_(address, self.u32.const(WORD - 1))
        return self.u32.sub(address, within), within

    def places(self, scalar: Type, address: Sym) -> list[tuple[Sym, ...]]:
        """One for each word that it touches."""
        return [self.place(scalar, self.values.plus(address, start)) for start in range(0, scalar.size, WORD)]

    def _cast(self, value: Datum, source: Type, result: Type) -> Datum:
        return meaning(self.values, ops.BITCAST, (source,), result)(value)

    def _shift(self, within: Sym) -> Sym:
        bits: Sym = self.u32.mul(within, self.u32.const(8))
        return bits

    @recursive
    def load(self, type: Type, words: Elements, address: Sym) -> Datum:
        if isinstance(type, Array):
            return self.values.derived(type, self._element, words, address)
        if type.is_composite:
            return tuple(
                [self.load(type.child(k), words, self.child(type, address, k)) for k in range(child_count(type) or 0)]
            )
        scalar = type.element if isinstance(type, Atomic) else type
        if is_wide(scalar):
            return self._cast(self.load(_PAIR, words, address), _PAIR, scalar)
        at, *within = self.place(scalar, address)
        bits, kind = self.values.part(BYTES, words, at), self.values.of(scalar.name)
        if within:
            bits = self.u32.shr(bits, self._shift(*within))
        return kind.from_bits(bits) if kind.is_float else convert(self.u32, kind, bits)

    def _element(self, type: Array, words: Elements, address: Sym, index: Sym) -> Datum:
        return self.load(type.element, words, self.child(type, address, index))

    def stored(self, type: Type, words: Elements, address: Sym, value: Datum) -> Elements:
        values, u32 = self.values, self.u32
        for scalar, start, steps in self.scalars(type, address):
            part, kind = values.read(type, value, steps), values.of(scalar.name)
            if is_wide(scalar):
                words = self.stored(_PAIR, words, start, self._cast(part, scalar, _PAIR))
                continue
            bits = kind.to_bits(part) if kind.is_float else convert(kind, u32, part)
            at, *within = self.place(scalar, start)
            if within:
                shift = self._shift(*within)
                rest = u32.and_(values.part(BYTES, words, at), u32.not_(u32.shl(u32.const(_HALF), shift)))
                bits = u32.or_(rest, u32.shl(bits, shift))
            words = values.written(BYTES, words, [at], bits)
        return words
