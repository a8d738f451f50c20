"""One side's symbolic run for any one lane, with each load of workgroup memory replaced by what was stored."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ....interpreter.ports import is_shared
from ....ir import Inst, Loop, ops
from ....ir.types import Buffer, child_count
from ....recursion import recursive
from ....semantics.algebra import Datum
from ....semantics.symbolic import Sym
from ..executor import Executor, Exits
from ..problem import Problem, Side
from ..ranges import WORDS
from ..state import Access, Need, Path, Slot, State, joined
from ..symbolic_values import Elements, Step, Unproved
from ..writes import SYNCHRONISE
from .cells import CellOperations
from .contents import Contents
from .lanes import LaneInputs
from .recurrences import Recurrence, Variable
from .terms import ROUND, Terms
from .unrolling import Preview, Unroller

MOST_ROUNDS = 1025
"""That are begun in a loop that is unrolled."""
_LARGEST_VARIABLE = 1024


class BufferStore(NamedTuple):
    slot: Slot
    steps: tuple[Step, ...]
    scalars: list[Sym]
    path: Path


class CountedLoop(NamedTuple):
    over_tiles: bool
    """Whether it has a barrier and a counter."""
    rounds: int


class Limits(NamedTuple):
    """The most rounds that are unrolled."""

    over_tiles: int
    otherwise: int

    def allow(self, loop: CountedLoop) -> bool:
        return loop.rounds <= (self.over_tiles if loop.over_tiles else self.otherwise)


class Run(Unroller):
    values: Terms

    def __init__(self, problem: Problem, side: Side, inputs: LaneInputs, limits: Limits) -> None:
        assert isinstance(inputs.values, Terms)
        if any(isinstance(variable.store, Buffer) for variable in side.workgroup_variables):
            raise Unproved("proofs of a whole workgroup do not cover untyped buffers")
        ports = [port for port in side.ports if is_shared(port.type) and port.type.space != "workgroup"]
        buffers = [inputs.slot(port, port.type.space or "handle") for port in ports]
        self.contents = Contents(inputs.values, side.module.uniformity_checked)
        super().__init__(CellOperations(inputs, problem, self.contents, buffers))
        self.side = side
        self.limits = limits
        self.counted: set[CountedLoop] = set()
        self.on_loop: Callable[[Recurrence], dict[Slot, Datum]] = lambda recurrence: {}
        """Gives what some of its variables hold at the end."""
        self.loops: list[Recurrence] = []
        self.needs: list[tuple[Need, Path, Inst]] = []
        self.accesses: list[tuple[Access, int, Inst]] = []
        """To buffers and textures, each with the number of barriers before it."""
        self.stores: list[BufferStore] = []
        self.atomics: set[int] = set()
        """The same number for each atomic operation."""
        self._in_loop = False

    def finish(self) -> State:
        try:
            end = self.execute(self.side)
        except Unproved as failure:
            failure.first_side = self.side is self.operations.problem.before
            raise
        if end is None:
            raise Unproved("a side never returns")
        return end

    def settle(self, executor: Executor, inst: Inst, values: list[Datum], path: Path) -> list[Datum]:
        if inst.op.traits & ops.ATOMIC:
            self.atomics.add(self.operations.barriers)
        elif inst.op is ops.STORE and values[0].slot.space == "storage":
            self.stores.append(BufferStore(values[0].slot, values[0].steps, self._scalars(values[1]), path))
        return values

    def need(self, executor: Executor, inst: Inst, needs: Sequence[Need], path: Path) -> None:
        self.needs += [(need, path, inst) for need in needs]

    def access(self, inst: Inst, accesses: Sequence[Access]) -> None:
        self.accesses += [(access, self.operations.barriers, inst) for access in accesses]

    def loop(self, executor: Executor, loop: Loop, state: State) -> Exits:
        preview, waits = self.preview(executor, loop, state), SYNCHRONISE in self.side.usage.written(loop.blocks)
        if rounds := self.rounds(state, preview, MOST_ROUNDS):
            counts = (self._counter(state[slot], preview, slot, self.values.lane) for slot in preview.slots)
            counted = CountedLoop(waits and any(counts), rounds)
            self.counted.add(counted)
            if self._in_loop or self.limits.allow(counted):
                return self.unrolled(executor, loop, state, rounds)
        if self._in_loop:
            raise Unproved("proofs of a whole workgroup do not cover nested loops of unknown length", loop.span)
        self._in_loop = True
        self.operations.barriers += waits
        recurrence = self._recurrence(executor, loop, state, preview)
        self.operations.barriers += waits
        self._in_loop = False
        self.loops.append(recurrence)
        return Exits([State(state.path, state.slots | recurrence.final | self.on_loop(recurrence))])

    def _recurrence(self, executor: Executor, loop: Loop, entry: State, preview: Preview) -> Recurrence:
        values, changed = self.values, executor.changed_by(loop, entry)
        slots = [slot for slot in changed if slot.space in ("function", "private")]
        if any(slot.type.size > _LARGEST_VARIABLE for slot in slots):
            raise Unproved("proofs of a whole workgroup do not cover a long loop that changes a large array", loop.span)
        unknowns, needs = values.unknowns, len(self.needs)
        number = values.variable(f"{ROUND}{unknowns}", "u32")
        head = executor.forget(entry, [slot for slot in slots if slot in preview.slots])
        counters = {slot: closed for slot in slots if (closed := self._counter(entry[slot], preview, slot, number))}
        head.slots |= {slot: closed[0] for slot, closed in counters.items()}
        self.contents.forget(changed)
        with self.contents.any_round() as barriers:
            again, exits = executor.round(loop, State(head.path, dict(head.slots)))
        self.contents.forget(changed)
        varying = [slot for slot in slots if slot in preview.slots and slot not in counters]
        foreseen = {slot: head[slot] for slot in changed if slot not in varying}
        end = joined(values, exits.breaks)
        if (
            not (again and end)
            or exits.returns
            or any(end[slot] != head[slot] for slot in changed if slot not in slots)
            or any(again[slot] != (counters[slot][1] if slot in counters else same) for slot, same in foreseen.items())
            or not all(map(again.path.implies, barriers))
        ):
            raise Unproved("a long loop does more than count, wait and work out values of its own", loop.span)
        variables = [Variable(slot, *(self._scalars(at[slot]) for at in (entry, head, again))) for slot in varying]
        for variable in variables:
            for scalars in zip(variable.entry, variable.head, variable.after, strict=True):
                self._note_sign(*scalars)
        test = values.all(again.path.conditions(entry.path))
        found = [(need, path) for need, path, _ in self.needs[needs:]]
        recurrence = Recurrence(loop, entry.path, again.path, number, test, variables, found, unknowns)
        recurrence.leave(values, {slot: (head[slot], end[slot]) for slot in slots})
        return recurrence

    @recursive
    def _scalars(self, value: Datum) -> list[Sym]:
        if isinstance(value, Elements):
            indices = map(self.values.u32.const, range(child_count(value.type) or 0))
            value = tuple([self.values.part(value.type, value, index) for index in indices])
        return [one for part in value for one in self._scalars(part)] if isinstance(value, tuple) else [value]

    def _counter(self, entry: Datum, preview: Preview, slot: Slot, number: Sym) -> tuple[Sym, Sym] | None:
        """Its value in that round and in the next, if it seems to go up by the same in each."""
        values, u32 = self.values, self.values.u32
        if not (preview.again and slot in preview.slots and isinstance(entry, Sym) and entry.kind in WORDS):
            return None
        step = u32.sub(values.unsigned(preview.again[slot]), values.unsigned(preview.head[slot]))
        if values.depends_on_fresh(step, preview.unknowns):
            return None
        now = u32.add(values.unsigned(entry), u32.mul(number, step))
        return (now, u32.add(now, step)) if entry.kind == "u32" else (u32.to_i32(now), u32.to_i32(u32.add(now, step)))

    def _note_sign(self, entry: Sym, head: Sym, after: Sym) -> None:
        """A sum that starts at 0 is never -0, so the zeros that pad a tile leave it as it is."""
        values = self.values
        if head.kind[0] == "f" and values.is_never_minus_zero(entry):
            known = set(values.never_minus_zero)
            values.never_minus_zero.add(head)
            if not values.is_never_minus_zero(after):
                values.never_minus_zero = known
