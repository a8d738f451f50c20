"""Terms for any one invocation of a workgroup, which is called a lane here.

An integer or bool that depends only on the local id is worked out for every lane, and the term stands for that table.
So equal tables are one term, and a test that goes the same way in every lane is a constant.
"""

from __future__ import annotations

import math
from itertools import repeat

from ....interpreter.dispatch import grid
from ....interpreter.ports import Port, shape
from ....ir import Const, Function, Type
from ....ir.types import U32
from ....recursion import recursive
from ....semantics.algebra import Datum
from ....semantics.concrete import CONCRETE
from ....semantics.symbolic import Sym
from ..inputs import Inputs
from ..oracle import Oracle
from ..state import Path, Slot
from ..symbolic_values import Unproved, Values

Table = tuple[int, ...]
Mask = int
"""Some of the lanes, each as a bit."""

_MOST_LANES = 1024
_SIGN = 1 << 31
_KINDS = ("bool", "u32", "i32")


def workgroup_size(function: Function) -> list[int] | None:
    """If it is fixed, and small enough for tables."""
    size = [int(extent.data) for extent in function.workgroup_size if isinstance(extent, Const)]
    return size if len(size) == 3 and math.prod(size) <= _MOST_LANES else None


class LaneValues(Values):
    def __init__(self, function: Function) -> None:
        super().__init__(strict=False)
        if (size := workgroup_size(function)) is None:
            raise Unproved(f"the workgroup size is not a constant of at most {_MOST_LANES}")
        self.size, self.count = size, math.prod(size)
        self.everyone: Mask = (1 << self.count) - 1
        self.tables: dict[Sym, Table] = {}
        self._locals: dict[tuple[str, Table], Sym] = {}
        self._masks: dict[Sym, tuple[Mask, Mask]] = {}
        self.lane = self.local("u32", tuple(range(self.count)))

    def local(self, kind: str, table: Table) -> Sym:
        """Tables that differ by a constant, or are each other's opposite, share a variable."""
        if table.count(table[0]) == len(table):
            return self.constant(kind, table[0])
        if (kind, table) not in self._locals:
            if kind == "i32":
                term = super().apply("to_i32", "u32", (self.local("u32", tuple([n & U32.mask for n in table])),))
            elif kind == "bool" and table[0]:
                term = super().apply("not_", kind, (self.local(kind, tuple([not n for n in table])),))
            elif kind == "u32" and (least := _offset(table)):
                rest = self.local(kind, tuple([(n - least) & U32.mask for n in table]))
                term = super().apply("add", kind, (rest, self.constant(kind, least)))
            else:
                term = self._variable_for(kind, table)
            self._locals[kind, table], self.tables[term] = term, table
        return self._locals[kind, table]

    def _variable_for(self, kind: str, table: Table) -> Sym:
        return self.variable(f"table {len(self._locals)}", kind)

    def table(self, term: Sym) -> Table | None:
        return (term.payload,) * self.count if term.is_constant else self.tables.get(term)

    def apply(self, name: str, domain: str, args: tuple[Sym, ...]) -> Sym:
        tabled = [arg in self.tables for arg in args if not arg.is_constant]
        if not (tabled and all(tabled) and domain in _KINDS):
            return super().apply(name, domain, args)
        key = ("table", name, domain, *args)
        if key not in self._terms:
            kind = Sym(name, domain, args, None, 0).kind
            if kind not in _KINDS:
                return super().apply(name, domain, args)
            columns = [self.tables.get(arg) or repeat(arg.payload) for arg in args]
            self._terms[key] = self.local(kind, tuple(map(CONCRETE.primitive(name, domain), *columns)))
        return self._terms[key]

    def fresh(self, type: Type, args: tuple[Sym, ...] = ()) -> Datum:
        """Each lane has its own."""
        return super().fresh(type, (*args, self.lane))

    def may(self, path: Path) -> Mask:
        """The lanes that may take the path, on some input."""
        return self._passing(path.conditions(), True)

    def must(self, path: Path, given: Path) -> Mask:
        """The lanes that take the path on every input on which they take the other."""
        return self._passing(path.beyond(given), False)

    def _passing(self, conditions: list[Sym], perhaps: bool) -> Mask:
        mask = self.everyone
        for condition in conditions:
            mask &= self.masks(condition)[perhaps]
        return mask

    @recursive
    def masks(self, condition: Sym) -> tuple[Mask, Mask]:
        """The lanes in which it must hold, and those in which it may."""
        if condition not in self._masks:
            everyone, name = self.everyone, condition.name
            must, may = 0, everyone
            if table := self.table(condition):
                must = may = sum(1 << lane for lane, holds in enumerate(table) if holds)
            elif name == "not_":
                may, must = (everyone & ~mask for mask in self.masks(condition.args[0]))
            elif name in ("and_", "or_"):
                first, second = map(self.masks, condition.args)
                must, may = (a & b if name == "and_" else a | b for a, b in zip(first, second, strict=True))
            elif name == "select":
                (sure, perhaps), yes, no = map(self.masks, condition.args)
                must = (yes[0] | ~perhaps) & (no[0] | sure) & everyone
                may = (yes[1] & perhaps) | (no[1] & ~sure)
            self._masks[condition] = must, may
        return self._masks[condition]


def _offset(table: Table) -> int:
    """The least as a signed number, or 0 if they are spread so far that taking it away would wrap round."""
    shifted = [n ^ _SIGN for n in table]
    return min(shifted) ^ _SIGN if max(shifted) - min(shifted) < _SIGN else 0


def lanes_in(mask: Mask) -> list[int]:
    return [lane for lane, bit in enumerate(reversed(f"{mask:b}")) if bit == "1"]


class LaneInputs(Inputs):
    values: LaneValues

    def __init__(self, values: LaneValues, oracle: Oracle) -> None:
        super().__init__(values, oracle, zeroed=True)
        self.set_workgroup_size([values.u32.const(extent) for extent in values.size])

    def slot(self, port: Port, space: str) -> Slot:
        """Two sides share no workgroup memory, so its names mean nothing."""
        return super().slot(port._replace(key=variable_key(port)) if space == "workgroup" else port, space)

    def _local_id(self) -> tuple[Sym, ...]:
        return tuple([self.values.local("u32", axis) for axis in zip(*grid(self.values.size), strict=True)])

    def _local_index(self) -> Sym:
        return self.values.lane

    def _global_id(self) -> tuple[Sym, ...]:
        u32, axes = self.values.u32, zip(self.workgroup_id(), self._size, self._local_id(), strict=True)
        return tuple([u32.add(u32.mul(group, size), local) for group, size, local in axes])


def variable_key(port: Port) -> str:
    return f"{port.key} {shape(port.type)}"
