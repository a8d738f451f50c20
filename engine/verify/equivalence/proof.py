"""One attempt to prove, by symbolic execution, that a function does only what another may do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...ir import Function, Inst, Loop, Module, ops
from ...ir.types import Pointer
from ...ir.walk import instructions, reachable
from ...semantics.algebra import Value
from ..interface import arguments, global_port, input_ports, results
from .executor import Executor, Guide
from .guides import Follower, Recorder
from .inputs import Inputs
from .operations import Operations
from .oracle import Oracle
from .state import Path, Slot, State
from .usage import Usage
from .values import Unproved, Values, form_of

_SMALL_BUFFER = 64


@dataclass(frozen=True)
class Side:
    module: Module
    function: Function

    @cached_property
    def functions(self) -> list[Function]:
        return reachable(self.module, [self.function])

    @cached_property
    def instructions(self) -> list[Inst]:
        return [inst for function in self.functions for inst in instructions(function.body)]

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.functions)

    @property
    def loops(self) -> int:
        return sum(isinstance(inst, Loop) for inst in self.instructions)


@dataclass(frozen=True)
class Problem:
    before: Side
    after: Side
    transformed: bool = False
    """A transform made `after` from `before`. Then positions match, and unused derivatives and loops may be gone."""
    guarded: bool = False
    """Indices have been clamped, so one that is out of range is undefined behaviour."""

    @cached_property
    def is_collective(self) -> bool:
        """Whether one invocation alone says nothing: it depends on others, or may have no counterpart."""
        sides = (self.before, self.after)
        first, second = ([getattr(extent, "data", None) for extent in side.function.workgroup_size] for side in sides)
        return first != second or any(inst.op.effects & ops.CONVERGENT for side in sides for inst in side.instructions)

    @cached_property
    def private_workgroup_memory(self) -> set[str]:
        """The workgroup variables that one side never reads. What other invocations see of them cannot matter."""
        before, after = ({global_port(found).key for found in side.usage.read} for side in (self.before, self.after))
        variables = [*self.before.usage.globals, *self.after.usage.globals]
        keys = {global_port(variable).key for variable in variables if variable.space == "workgroup"}
        return keys - (before & after) if self.before.function.stage else set()


class Proof:
    def __init__(self, problem: Problem, unroll: bool) -> None:
        self.problem = problem
        self.unroll = unroll
        self.values = Values(strict=problem.guarded)
        self.oracle = Oracle(self.values, patience=24)
        # A transform may run before workgroup memory has been given its zeros, or where it never will be.
        self.inputs = Inputs(
            self.values, self.oracle, zeroed=bool(problem.before.function.stage) and not problem.transformed
        )
        survivors = {
            (inst.span, inst.op is ops.LOOP)
            for inst in problem.after.instructions
            if inst.op is ops.LOOP or inst.op.effects & ops.CONVERGENT
        }
        self.recorder = Recorder(self.oracle, survivors if problem.transformed else None)
        self.follower = Follower(self.oracle, self.recorder)

    def run(self) -> None:
        """Raises `Unproved` unless it succeeds."""
        problem, inputs = self.problem, self.inputs
        shared = self._shared_memory()
        before, wanted = self._execute(problem.before, shared, self.recorder)
        after, found = self._execute(problem.after, shared, self.follower)
        self.follower.all_loops_paired()
        if before and after:
            if wanted.keys() != found.keys() or any(form_of(wanted[key]) != form_of(found[key]) for key in wanted):
                raise Unproved("the two sides have different outputs")
            path = after.path
            for condition in before.path.conditions(before.path.common(after.path)):
                path = path.under(condition)
            kept = path.under(self.values.not_(before[inputs.discarded]))
            for slot in self._observed():
                self._same(slot.name, before[slot], after[slot], kept if slot.space == "output" else path)
            for key in wanted:
                self._same(key, wanted[key], found[key], kept)
        elif before and not self.oracle.prove(self.values.false, before.path):
            raise Unproved("the second side never returns")
        for slot in inputs.slots.values():
            if slot in inputs.typed and slot in inputs.opaque:
                raise Unproved(f"'{slot.name}' is reached both by loads or stores and by a back end's own operations")
        self.follower.finish()

    def _shared_memory(self) -> list[Slot]:
        slots: dict[Slot, None] = {}
        for side in (self.problem.before, self.problem.after):
            ports = [(global_port(variable), variable.space) for variable in side.usage.globals]
            ports += [(port, getattr(port.type, "space", "handle")) for port in input_ports(side.function)]
            for port, space in ports:
                writable = getattr(port.type, "access", "read") != "read"
                if (
                    writable
                    and space in ("storage", "workgroup", "handle")
                    and port.key not in self.problem.private_workgroup_memory
                ):
                    slot = self.inputs.slot(port, space)
                    slots |= dict.fromkeys(
                        [*([slot] if isinstance(port.type, Pointer) else []), self.inputs.contents(slot)]
                    )
        return list(slots)

    def _execute(self, side: Side, shared: list[Slot], guide: Guide) -> tuple[State | None, dict[str, Value]]:
        function = side.function
        operations = Operations(self.inputs, shared, entry_point=bool(function.stage))
        self.inputs.set_workgroup_size([self.values.unsigned(operations.fixed(n)) for n in function.workgroup_size])
        executor = Executor(operations, side.usage, guide, self.unroll)
        end, result = executor.call(function, arguments(function, self.inputs.argument), State(self.inputs.start))
        return end, {port.key: value for port, value in results(function, result)}

    def _observed(self) -> Iterator[Slot]:
        inputs, entry_point = self.inputs, self.problem.before.function.stage
        yield from (inputs.discarded, inputs.history, inputs.strayed, *inputs.histories.values())
        for slot in inputs.slots.values():
            if not (entry_point and slot.space == "workgroup"):
                yield slot

    def _same(self, name: str, wanted: Value, found: Value, path: Path) -> None:
        try:
            self.oracle.adopt(wanted, found, path, final=True)
        except Unproved:
            why = "the solver gave up on" if self.oracle.gave_up else "no proof was found for"
            self._look_in_range(wanted, found, path)
            raise Unproved(f"{why} {name if ' ' in name else repr(name)}", self.follower.first_doubt) from None

    def _look_in_range(self, wanted: Value, found: Value, path: Path) -> None:
        """Asks again for a refutation, with short buffers and no index out of range, which can be replayed."""
        values = self.values
        if self.oracle.gave_up:
            return
        given = [values.u32.le(length, values.u32.const(_SMALL_BUFFER)) for length in self.inputs.lengths]
        needs = [(where, holds) for where, granted in self.recorder.granted.items() for holds in granted]
        needs += [(where, need.holds) for need, where, _ in self.follower.needs]
        given += [values.any([values.not_(values.all(where.conditions())), holds]) for where, holds in needs]
        self.oracle.whole(values.same(tuple(values.probe(wanted)), tuple(values.probe(found))), path, given)
