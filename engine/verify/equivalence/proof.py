"""One attempt to prove, by symbolic execution, that a function does only what another may do."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...interpreter.ports import arguments, global_port, is_shared, launch_sizes, results
from ...ir import Inst, Override, ops
from ...ir.types import Pointer, Type, child_count, child_offset, round_up
from ...semantics.algebra import Datum
from ...semantics.symbolic import Sym
from .byte_memory import WORD
from .compiled import CompiledFollower
from .executor import Executor, Guide
from .footprints import Footprint, could_race
from .guarded import GuardedOperations
from .guides import Follower, Recorder
from .inputs import Inputs
from .normal_forms import NormalFloats, NormalValues
from .operations import Operations
from .oracle import Oracle
from .problem import Problem, Side
from .real_values import RealValues
from .reassociation import ReassociatedValues
from .rounding import float_constants
from .state import Access, Path, Slot, State
from .symbolic_values import Unproved, Values, form_of

_SMALL_BUFFER = 64
_FEW_WORKGROUPS = 32


class ProofAttempt:
    """`as_compiled` matches terms and statements as it would a compiler's, whatever the two sides mean."""

    def __init__(self, problem: Problem, unroll: bool, patience: int, as_compiled: bool = False) -> None:
        self.problem = problem
        self.unroll = unroll
        as_compiled = as_compiled or problem.is_compiled
        plainest = NormalFloats if problem.transformed else Values
        algebra = ReassociatedValues if problem.is_folded else NormalValues if as_compiled else plainest
        strict = problem.is_compiled or problem.guarded
        constants = float_constants(value for side in problem.sides for value in side.values)
        self.values = RealValues(strict, constants, problem.is_compiled) if problem.over_reals else algebra(strict)
        self.oracle = Oracle(self.values, patience)
        # A transform may run before workgroup memory has been given its zeros, or where it never will be.
        zeroed = bool(problem.before.function.stage) and not (problem.transformed or problem.before.module.is_partial)
        self.inputs = Inputs(self.values, self.oracle, zeroed)
        self.inputs.in_bytes = problem.in_bytes
        survivors = {inst.span for inst in problem.after.instructions if inst.op is ops.LOOP}
        self.recorder = Recorder(self.oracle, survivors if problem.transformed else None, problem.is_compiled)
        self.follower = (
            CompiledFollower(self.oracle, self.recorder, problem.idle_loops)
            if as_compiled
            else Follower(self.oracle, self.recorder)
        )

    def run(self) -> None:
        """Raises `Unproved` unless it succeeds."""
        problem, inputs = self.problem, self.inputs
        self._demand_counterparts()
        self._demand_no_longer_buffers()
        shared, unseen = self._shared_memory()
        first, second = (
            GuardedOperations(inputs, shared, unseen, problem, side)
            if problem.is_compiled
            else Operations(inputs, shared, unseen, problem)
            for side in problem.sides
        )
        self._demand_same_sizes(first, second)
        before, wanted = self._execute(problem.before, first, self.recorder)
        if isinstance(self.values, RealValues):
            self.values.start_second_side()
        after, found = self._execute(problem.after, second, self.follower)
        self.follower.all_loops_paired()
        if before and after:
            if wanted.keys() != found.keys() or any(form_of(wanted[key]) != form_of(found[key]) for key in wanted):
                raise Unproved("the two sides have different outputs")
            path = after.path.under_all(before.path.beyond(after.path))
            # The caller of a function that is no entry point goes on, and may pass its result to a derivative.
            kept = path.under(self.values.not_(before[inputs.discarded])) if problem.before.function.stage else path
            # A store that nothing reads may go, though it may be out of range.
            if problem.transformed:
                after.slots[inputs.strayed] = self.values.any([before[inputs.strayed], after[inputs.strayed]])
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
        self._demand_no_new_race(dict(self.follower.accesses), Footprint(self.oracle, self.recorder.accesses).covers)

    def has_indexes(self) -> bool:
        """Whether the first side has an index that is not plainly in range."""
        return any(
            need.operands or need.in_bytes for granted in self.recorder.granted.values() for need in granted.values()
        )

    def has_reassociated(self) -> bool:
        return isinstance(self.values, ReassociatedValues) and self.values.has_reassociated

    def _demand_counterparts(self) -> None:
        """Invocations talk through a workgroup variable, which a private one would only seem to stand for."""
        problem = self.problem
        if problem.transformed or not problem.before.function.stage:
            return
        for side, other in (problem.sides, problem.sides[::-1]):
            theirs = {port.key for port in other.ports}
            for variable in side.workgroup_variables:
                if variable in side.usage.read and global_port(variable).key not in theirs:
                    message = f"the workgroup variable '{variable.name}' has no counterpart"
                    raise Unproved(message, variable.span, side is problem.before)

    def _demand_no_longer_buffers(self) -> None:
        """Compiled code must do with the storage that its source asks for, so it may not declare more."""
        problem = self.problem
        if not problem.is_compiled or problem.before.module.is_partial:
            return
        asked = {port.key: problem.before.least_size(port) for port in problem.before.ports}
        for port in problem.after.ports:
            if port.type.space == "storage" and port.key in asked and port.key in problem.in_bytes:
                size = _without_last_padding(port.type.store)
                if size > round_up(max(asked[port.key], problem.sizes.get(port.key, 0)), WORD):
                    raise Unproved(f"only the compiled side needs '{port.name}' to have {size} bytes")

    def _shared_memory(self) -> tuple[list[Slot], list[Slot]]:
        """What other invocations see at a barrier, and the rest of what they may change there."""
        shared: dict[Slot, None] = {}
        unseen: dict[Slot, None] = {}
        for port in (port for side in self.problem.sides for port in side.ports if is_shared(port.type)):
            slot = self.inputs.slot(port, port.type.space or "handle")
            slots = unseen if port.key in self.problem.unseen_workgroup_memory else shared
            slots |= dict.fromkeys([*([slot] if isinstance(port.type, Pointer) else []), self.inputs.contents(slot)])
        return list(shared), list(unseen)

    def _demand_same_sizes(self, *operations: Operations) -> None:
        """Of workgroups and subgroups, and of the arrays whose length an override gives."""
        sizes: list[list[Sym]] = []
        lengths: dict[str, Sym] = {}
        u32 = self.values.u32.const
        for side, mine in zip(self.problem.sides, operations, strict=True):
            sizes.append([self.values.unsigned(mine.fixed(size)) for size in launch_sizes(side.function)])
            for variable in side.usage.globals:
                count = variable.store.count
                if isinstance(count, Override) or (count and variable.space == "workgroup" and self.problem.overrides):
                    length = self.values.unsigned(mine.fixed(count)) if isinstance(count, Override) else u32(count)
                    if lengths.setdefault(global_port(variable).key, length) is not length:
                        raise Unproved(f"'{variable.name}' has different lengths on the two sides")
        if sizes[0] != sizes[1]:
            raise Unproved(
                "the workgroup sizes differ" if sizes[0][:3] != sizes[1][:3] else "the subgroup sizes differ"
            )
        self.inputs.set_workgroup_size(sizes[0][:3])

    def _demand_no_new_race(self, accesses: dict[Access, Inst], is_covered: Callable[[Access], bool]) -> None:
        written = {access.slot for access in accesses if access.writes} | self.inputs.beside_atomics
        for access, inst in accesses.items():
            # The caller of a function that is no entry point may write anything.
            may_race = access.slot in written or not self.problem.after.function.stage
            if may_race and not is_covered(access):
                raise could_race(access, inst)

    def _execute(self, side: Side, operations: Operations, guide: Guide) -> tuple[State | None, dict[str, Datum]]:
        function = side.function
        executor = Executor(operations, side.usage, guide, self.unroll)
        end, result = executor.call(function, arguments(function, self.inputs.argument), State(self.inputs.start))
        return end, {port.key: value for port, value in results(function, result)}

    def _observed(self) -> Iterator[Slot]:
        inputs, entry_point = self.inputs, self.problem.before.function.stage
        yield from (inputs.discarded, inputs.history, inputs.strayed)
        for slot in inputs.slots.values():
            if not (entry_point and slot.space == "workgroup"):
                yield from [inputs.histories[slot]] if slot in inputs.histories else []
                yield slot

    def _same(self, name: str, wanted: Datum, found: Datum, path: Path) -> None:
        try:
            self.oracle.adopt(wanted, found, path, final=True)
        except Unproved:
            failure = Unproved.about(name, self.follower.first_doubt, self.oracle.gave_up)
            self._look_in_range(wanted, found, path)
            raise failure from None

    def _look_in_range(self, wanted: Datum, found: Datum, path: Path) -> None:
        """Asks again for a refutation that can be replayed: a small dispatch, and no index out of range."""
        values = self.values
        if self.oracle.gave_up:
            return
        given = [values.u32.le(length, values.u32.const(_SMALL_BUFFER)) for length in self.inputs.lengths]
        given += [values.u32.lt(lane, values.u32.const(_FEW_WORKGROUPS)) for lane in self.inputs.workgroup_id()]
        needs = [(where, holds) for (where, _), granted in self.recorder.granted.items() for holds in granted]
        needs += [(where, need.holds) for need, where, _ in self.follower.needs]
        given += [values.implies(values.all(where.conditions()), holds) for where, holds in needs]
        self.oracle.whole(values.same(tuple(values.probe(wanted)), tuple(values.probe(found))), path, given)


def _without_last_padding(type: Type) -> int:
    """Where its last scalar ends, with one element in a run-time array."""
    start = 0
    while type.is_composite:
        last = (child_count(type) or 1) - 1
        start, type = start + child_offset(type, last), type.child(last)
    return start + type.size
