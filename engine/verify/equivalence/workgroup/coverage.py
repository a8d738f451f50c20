"""Finds the workgroup variables whose first value no invocation reads, because some invocation has replaced it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from ....interpreter.ports import global_port
from ....ir import Global, Loop, Op, Type, ops
from ....ir.types import Array, Atomic, Buffer, child_count
from ....recursion import recursive
from ....semantics.algebra import Datum
from ....semantics.meanings import Meaning
from ....semantics.symbolic import Sym
from ..executor import Executor, Exits
from ..oracle import Oracle
from ..problem import Problem, Side
from ..state import Path, Pointer, Slot, State
from ..symbolic_values import Unproved
from ..writes import SYNCHRONISE
from .cells import Cell, CellOperations, Column
from .lanes import LaneInputs, LaneValues, Table, lanes_in, variable_key
from .unrolling import Unroller

_MOST_ROUNDS = 8192


def written_first(side: Side) -> set[Global]:
    """The variables of which an invocation reads only what it has stored, or what any has before a barrier.

    It takes for granted that all invocations reach the same barriers. An index out of range touches nothing. The solver
    is not asked, so a variable is left out in case of doubt.
    """
    # Few loops with a barrier need unrolling, and a long one would use up all the steps.
    first = _written_first(side, past_barriers=False)
    if not side.loops or first.issuperset(side.workgroup_variables):
        return first
    return first | _written_first(side, past_barriers=True)


def _written_first(side: Side, past_barriers: bool) -> set[Global]:
    typed = [v for v in side.workgroup_variables if not isinstance(v.store, Buffer)]
    variables = {variable_key(global_port(v)): v for v in typed}
    try:
        values = LaneValues(side.function)
    except Unproved:
        return {v for v in variables.values() if v not in side.usage.read}
    inputs = LaneInputs(values, Oracle(values, 0))
    coverage = _Coverage(values, inputs.start, set(variables))
    problem = Problem(side, side)
    inputs.in_bytes = problem.in_bytes
    operations = _Operations(inputs, problem, coverage)
    with suppress(Unproved, _Decided):
        if variables:
            _Guide(operations, coverage, past_barriers).execute(side)
        coverage.unseen |= coverage.open
    return {v for key, v in variables.items() if key in coverage.unseen or v not in side.usage.read}


class _Decided(Exception):
    """The rest of the shader does not matter."""


class _Coverage:
    def __init__(self, values: LaneValues, start: Path, keys: set[str]) -> None:
        self.values = values
        self.start = start
        self.open = keys
        """The variables that are neither known to be filled, nor may have been read too early."""
        self.unseen: set[str] = set()
        self._stores: dict[Column, dict[tuple[Table, Path], None]] = defaultdict(dict)
        """Since the last barrier that is always reached."""
        self._filled: dict[Path, dict[Column, set[int]]] = defaultdict(lambda: defaultdict(set))
        """By the path of a barrier: the elements that are stored before it."""

    def store(self, cell: Cell, value: Sym, path: Path) -> None:
        if cell.column.slot.key in self.open and (table := self.values.table(cell.element)):
            stores = self._stores[cell.column]
            stores[table, path] = None
            # A store in both arms of a branch is one before it.
            while path.parent and path.condition is not None:
                if (table, path.parent.under(self.values.not_(path.condition))) not in stores:
                    break
                path = path.parent
                stores[table, path] = None

    def load(self, cell: Cell, path: Path) -> Sym:
        key = cell.column.slot.key
        if key in self.open and not self._is_stored(cell, path):
            self.open.remove(key)
            self._stop_if_decided()
        unknown: Sym = self.values.fresh(cell.type)
        return unknown

    def _is_stored(self, cell: Cell, path: Path) -> bool:
        values, column = self.values, cell.column
        filled = [self._filled[where][column] for where in path.prefixes() if where in self._filled]
        if not (table := values.table(cell.element)):
            return len(set().union(*filled)) == column.length
        lanes = [lane for lane in lanes_in(values.may(path)) if not any(table[lane] in some for some in filled)]
        for stored, where in self._stores[column] if lanes else ():
            sure = values.must(where, path)
            lanes = [lane for lane in lanes if stored[lane] != table[lane] or not sure >> lane & 1]
        return not lanes

    def barrier(self, path: Path) -> None:
        filled = self._filled[path]
        for column, stores in self._stores.items():
            for table, where in stores:
                filled[column].update(table[lane] for lane in lanes_in(self.values.must(where, path)))
        if path is self.start:
            self._stores.clear()
            counts: dict[Slot, int] = defaultdict(int)
            for column, elements in filled.items():
                counts[column.slot] += len(elements)
            whole = {slot.key for slot, count in counts.items() if count == _scalars(slot.type)} & self.open
            self.unseen |= whole
            self.open -= whole
        self._stop_if_decided()

    def _stop_if_decided(self) -> None:
        if not self.open:
            raise _Decided


@recursive
def _scalars(type: Type) -> int:
    if isinstance(type, Atomic) or type.lanes == 1:
        return 1
    count = child_count(type) or 0
    return (
        count * _scalars(type.element) if isinstance(type, Array) else sum(map(_scalars, map(type.child, range(count))))
    )


class _Operations(CellOperations):
    @cached_property
    def racing(self) -> set[Slot]:
        variables = self.problem.before.usage.globals
        return {self.fixed(v).slot for v in variables if v.space == "storage" and v.type.is_writable}

    def _otherwise(self, op: Op, types: tuple[Type, ...], type: Type) -> Meaning:
        if op is ops.UNDEFINED:
            return lambda: self.values.fresh(type)
        is_store = op.name == "atomicStore" and types[0].space == "workgroup"
        return self._store if is_store else super()._otherwise(op, types, type)

    def _variable(self, variable: Global) -> Slot:
        slot = super()._variable(variable)
        if variable.starts_undefined and variable.space == "private":
            slot.initial = self.values.fresh(slot.type)
        return slot

    def _workgroup_atomic(self, op: Op, type: Type, args: Sequence[Datum]) -> Datum:
        self._load(args[0])
        return self.values.fresh(type) if type.size else None

    def _read(self, type: Type, pointer: Pointer) -> Datum:
        """Others may race, so two loads of one place in a writable buffer or texture need not agree."""
        return self.values.fresh(type) if pointer.slot in self.racing else super()._read(type, pointer)

    def _opaque(self, op: Op, type: Type, args: Sequence[Datum], writable: bool) -> Datum:
        result = super()._opaque(op, type, args, writable)
        return self.values.fresh(type) if writable and type.size else result


class _Guide(Unroller):
    """Any other loop is run once, from a state of which nothing is known: stores of earlier rounds only add to it."""

    def __init__(self, operations: CellOperations, coverage: _Coverage, past_barriers: bool) -> None:
        super().__init__(operations)
        self.past_barriers = past_barriers
        self.coverage = coverage

    def loop(self, executor: Executor, loop: Loop, state: State) -> Exits:
        matters = any(slot.key in self.coverage.open for slot in executor.changed_by(loop, state))
        matters &= self.past_barriers or SYNCHRONISE not in executor.usage.written(loop.blocks)
        if matters and (rounds := self.rounds(state, self.preview(executor, loop, state), _MOST_ROUNDS)):
            return self.unrolled(executor, loop, state, rounds)
        return super().loop(executor, loop, state)
