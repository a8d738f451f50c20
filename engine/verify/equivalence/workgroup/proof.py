"""Proves that a workgroup leaves the same buffers and textures on both sides, whatever it keeps in its own memory.

Each lane must do to them what it did, but for the stores that `exchange.py` pairs.
"""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from ....ir import ops
from ....semantics.algebra import Datum
from ....semantics.symbolic import Sym
from ..assumptions import of_proofs
from ..byte_memory import BYTES
from ..footprints import Footprint, could_race
from ..problem import Problem
from ..state import Path, Slot, State
from ..symbolic_values import Unproved
from .exchange import Exchange
from .lanes import LaneInputs, workgroup_size
from .ordering import MayRace
from .recurrences import LoopPair, Recurrence
from .runs import MOST_ROUNDS, CountedLoop, Limits, Run
from .sameness import Sameness
from .terms import Terms
from .tiles import Tiling

_SHORT_LOOPS = "in an invocation where only the second shader runs a loop, it counts at most to 2^30"
_LIMITS = (Limits(17, 257), Limits(MOST_ROUNDS, MOST_ROUNDS), Limits(0, 257))
"""Each is tried, since a loop and its tiled counterpart must both be unrolled, or neither."""


def is_about_workgroups(problem: Problem) -> bool:
    """Whether this proof has anything to add to the one that pairs invocations."""
    sides = problem.sides
    sizes = [workgroup_size(side.function) for side in sides]
    return (
        not problem.transformed
        and any(side.workgroup_variables for side in sides)
        and all(side.function.stage == "compute" and not problem.is_bare(side) for side in sides)
        and sizes[0] is not None
        and sizes[0] == sizes[1]
        and not any(side.function.subgroup_size for side in sides)
    )


class WorkgroupProof:
    def __init__(self, problem: Problem, patience: int) -> None:
        self.problem = problem
        self.values = Terms(problem.before.function)
        self.oracle = self.values.oracle(patience)
        self.inputs = LaneInputs(self.values, self.oracle)
        self.sameness = Sameness(self.values, self.oracle, self.inputs.start, problem.over_reals)
        self._has_indexes = False
        self._loops_end: list[bool] = []
        """For each pair of loops: whether the second is sure to end if the first does."""

    def assumptions(self) -> tuple[str, ...]:
        usual = of_proofs(self.problem, self._has_indexes, bool(self._loops_end))
        return (*usual, *([] if all(self._loops_end) else [_SHORT_LOOPS]))

    def run(self) -> None:
        """Raises `Unproved` unless it succeeds."""
        if any(inst.op in ops.TEXEL_ATOMICS for side in self.problem.sides for inst in side.instructions):
            raise Unproved("proofs of a whole workgroup do not cover atomics on textures")
        failures: list[Unproved] = []
        tried: list[Limits] = []
        counted: set[CountedLoop] = set()
        for limits in _LIMITS:
            if any(all(limits.allow(loop) == old.allow(loop) for loop in counted) for old in tried):
                continue
            first, second = (Run(self.problem, side, self.inputs, limits) for side in self.problem.sides)
            try:
                return self._attempt(first, second)
            except Unproved as failure:
                failures.append(failure)
            tried.append(limits)
            counted |= first.counted | second.counted
        raise next((failure for failure in failures if isinstance(failure, MayRace)), failures[0])

    def _attempt(self, first: Run, second: Run) -> None:
        before = first.finish()
        self._has_indexes = any(need.operands for need, _, _ in first.needs)
        unpaired = list(first.loops)
        second.on_loop = partial(self._pair, unpaired)
        after = second.finish()
        if unpaired:
            raise Unproved("a loop of the first side has no counterpart", unpaired[0].loop.span, first_side=True)
        granted: dict[Sym, list[Path]] = defaultdict(list)
        for need, path, _ in first.needs:
            granted[need.holds].append(path)
        for need, path, inst in second.needs:
            is_granted = any(map(path.implies, granted[need.holds]))
            if need.is_binding(strict=False) and not is_granted and not self.oracle.prove(need.holds, path):
                raise Unproved(f"it was not proved that {need.what}", inst)
        exchanged = self._exchanged(first, second)
        self._compare(first, second, before, after, exchanged)
        self._demand_no_new_race(first, second, exchanged)

    def _pair(self, unpaired: list[Recurrence], loop: Recurrence) -> dict[Slot, Datum]:
        if not unpaired:
            raise Unproved("a loop of the second side has no counterpart", loop.loop.span)
        first = unpaired.pop(0)
        if not (first.is_plain and loop.is_plain):
            self._loops_end.append(True)
            return LoopPair(self.sameness, first, loop).in_step()
        tiling = Tiling(self.sameness, first, loop)
        final = tiling.prove()
        self._loops_end.append(tiling.second_ends())
        return final

    def _exchanged(self, first: Run, second: Run) -> set[Slot]:
        """Proves that those buffers end up the same to which the lanes store in each other's place."""
        loaded = {access.slot for run in (first, second) for access, _, _ in run.accesses if not access.writes}
        slots = [slot for slot in dict.fromkeys(store.slot for store in first.stores) if slot not in loaded]
        exchanges = [Exchange(self.sameness, slot, first.stores, second.stores) for slot in slots]
        exchanges = [exchange for exchange in exchanges if exchange.is_needed]
        for exchange in exchanges:
            exchange.prove()
        return {exchange.slot for exchange in exchanges}

    def _compare(self, first: Run, second: Run, before: State, after: State, exchanged: set[Slot]) -> None:
        values, inputs = self.values, self.inputs
        stores = [access for run in (first, second) for access, _, _ in run.accesses if access.writes]
        for slot, steps, _, _, path in dict.fromkeys(stores):
            if slot.type.size and slot not in exchanged:
                whole = steps[:1] if slot.type is BYTES else steps  # Half a word is compared by its word.
                wanted, found = (values.read(slot.type, end[slot], whole) for end in (before, after))
                self._same(slot, wanted, found, path)
        for slot in (*inputs.histories.values(), inputs.history, inputs.strayed):
            self._same(slot, before[slot], after[slot], inputs.start)
        if len(first.atomics) > 1 or inputs.beside_atomics:
            raise Unproved("proofs of a whole workgroup do not cover atomics with barriers between them")

    def _same(self, slot: Slot, wanted: Datum, found: Datum, path: Path) -> None:
        for pair in zip(self.values.probe(wanted), self.values.probe(found), strict=True):
            if not self.sameness.holds(*pair, path):
                raise Unproved.about(slot.name)

    def _demand_no_new_race(self, first: Run, second: Run, exchanged: set[Slot]) -> None:
        """The first side's stores to a buffer lie between two barriers, so no other lane reaches where they do.

        A lane may then load, at any time, where it stores or loads between those two.
        """
        times: dict[Slot, set[int]] = defaultdict(set)
        for access, time, _ in first.accesses:
            times[access.slot] |= {time} if access.writes else set()
        if crowded := [slot for slot in times if len(times[slot]) > 1]:
            raise Unproved(f"the first side stores to '{crowded[0].name}' on both sides of a barrier")
        footprint = Footprint(self.oracle, [access for access, time, _ in first.accesses if time in times[access.slot]])
        late = [one for one in first.accesses if times[one[0].slot] and one[1] > max(times[one[0].slot])]
        written = {access.slot for run in (first, second) for access, _, _ in run.accesses if access.writes}
        for access, _, inst in [*late, *second.accesses]:
            if access.slot in written - exchanged and not footprint.covers(access):
                raise could_race(access, inst)
