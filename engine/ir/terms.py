"""The table that makes equal terms and constants one object."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..diagnostics import Span
from ..recursion import recursive
from .ops import Op
from .types import BOOL, U32, Array, Matrix, Scalar, Struct, Type, Vector
from .values import Const, Data, Term, Value


def zero_data(type: Type) -> Data:
    if isinstance(type, Scalar):
        return 0.0 if type.is_float else False if type.kind == "bool" else 0
    if isinstance(type, (Vector, Matrix)):
        return (zero_data(type.element),) * type.count
    return None


def child_data(type: Type, data: Data, index: int) -> Data:
    """One part of a constant of `type`."""
    return zero_data(type.child(index)) if data is None else data[index]


class Terms:
    """Each module has one. It also holds terms that are no longer used."""

    __slots__ = ("_aggregates", "_by_args", "_constants", "_made", "_words", "back_edges")

    def __init__(self) -> None:
        self._made: list[Term] = []
        self._by_args: dict[tuple[Value, ...], Term] = {}
        """The last with those arguments. Few share them, and no key has to be built."""
        self._words: dict[int, Const] = {}
        self._constants: dict[tuple[Type, object], Const] = {}
        self._aggregates: dict[tuple[Type, int], tuple[Data, Const]] = {}
        """By the identity of the data, which is held so that no other takes it."""
        self.back_edges: list[list[Any]] = []
        """The lists by which an analysis has made values refer to themselves."""

    def release(self) -> None:
        """Cuts every cycle among the terms, which must not be used again."""
        for term in self._made:
            term.origins.clear()
        for edges in self.back_edges:
            edges.clear()
        self._by_args.clear()
        self._made.clear()

    def __iter__(self) -> Iterator[Term]:
        """Every term made so far, each after its arguments."""
        return iter(self._made.copy())

    def term(self, op: Op, type: Type, args: tuple[Value, ...], origin: Span | Term | None = None) -> Term:
        """`origin` is where it is written, or the term that it is made for, whose positions it then has."""
        found = last = self._by_args.get(args)
        while found is not None and (found.op is not op or found.type is not type):
            found = found.sibling
        if found is None:
            found = self._by_args[args] = Term(op, type, args, last)
            self._made.append(found)
        if origin and origin is not found:
            found.origins.append(origin)
        return found

    def const(self, type: Type, data: Data) -> Const:
        if type.scalar is None and data is not None:
            return self._aggregate(type, data)
        # Python takes 0.0 and -0.0 for one key, and no NaN for another. So they, and vectors, go by their text.
        is_plain = isinstance(data, float) and (data < 0 or data > 0)
        key = (type, data if isinstance(data, int) else (data,) if is_plain else repr(data))
        found = self._constants.get(key)
        if found is None:
            found = self._constants[key] = Const(type, data)
        return found

    @recursive
    def _aggregate(self, type: Type, data: Data) -> Const:
        """Looks at each array or struct once, however often it is asked for or is part of another."""
        seen = self._aggregates.get((type, id(data)))
        if seen is None:
            parts: object
            if isinstance(type, Struct) or isinstance(type.child(), (Array, Struct)):
                parts = tuple([self.const(type.child(index), part) for index, part in enumerate(data)])
            else:
                parts = repr(data)
            found = self._constants.setdefault((type, parts), Const(type, data))
            seen = self._aggregates[type, id(data)] = data, found
        return seen[1]

    def largest_aggregate(self) -> int:
        """The size of the largest array or struct constant made so far, zero values aside."""
        return max([type.size for type, _ in self._aggregates], default=0)

    def zero(self, type: Type) -> Const:
        return self.const(type, zero_data(type))

    def u32(self, number: int) -> Const:
        return self._words.get(number) or self._words.setdefault(number, self.const(U32, number))

    def boolean(self, truth: bool) -> Const:
        return self.const(BOOL, truth)

    def filled(self, type: Type, number: Data) -> Const:
        """A scalar or vector with `number` in every lane."""
        lane = zero_data(type.scalar or type).__class__(number)
        return self.const(type, (lane,) * type.lanes if type.lanes > 1 else lane)
