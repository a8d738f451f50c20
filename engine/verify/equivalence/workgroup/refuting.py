"""Trials for a whole workgroup: for races, and with sizes that take a kernel past its first tile."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ....ir import Loop, Node, ops
from ..executor import Executor, Exits
from ..oracle import Oracle
from ..problem import Problem, Side
from ..refutation import Counterexample, Search
from ..replay import racing
from ..state import State
from ..symbolic_values import Unproved
from ..trials import Hints, hints_from
from .cells import CellOperations
from .lanes import LaneInputs
from .ordering import MayRace, Ordering
from .proof import WorkgroupProof
from .terms import Terms
from .unrolling import Unroller

_FEW_TRIALS = 4
_PAST_THE_EDGE = 3
_LONG_ARRAY = 2048
_LONGEST_LOOP, _MOST_ROUNDS = 33, 200
"""Of those that are unrolled to look for a race: in one loop, and in all."""


def find_race(side: Side, thoroughly: bool = False) -> Counterexample | None:
    """Of a compute entry point, as the interpreter has seen it. None is no proof that it has no race."""
    if side.function.stage != "compute" or not side.workgroup_variables or side.uncovered:
        return None
    search = Search(Problem(side, side), racing)
    try:
        values = Terms(side.function)
        oracle = values.oracle(patience=0)
        _Screening(side, LaneInputs(values, oracle)).execute(side)
    except Unproved as failure:
        found = _directed(search, values, oracle, failure) if isinstance(failure, MayRace) else None
        return found or (search.thoroughly() if thoroughly else search.quickly(_FEW_TRIALS))
    return None


class _Screening(Unroller):
    """Raises `Unproved` unless the shader seems free of races, which spares the trials."""

    def __init__(self, side: Side, inputs: LaneInputs) -> None:
        assert isinstance(inputs.values, Terms)
        self.ordering, self._rounds_left = Ordering(inputs.values), _MOST_ROUNDS
        super().__init__(CellOperations(inputs, Problem(side, side), self.ordering))

    def loop(self, executor: Executor, loop: Loop, state: State) -> Exits:
        changed = executor.changed_by(loop, state)
        if any(slot.space == "workgroup" for slot in changed):
            rounds = self.rounds(state, self.preview(executor, loop, state), min(self._rounds_left, _LONGEST_LOOP))
            if rounds:
                self._rounds_left -= rounds
                return self.unrolled(executor, loop, state, rounds)
        with self.ordering.any_round():
            super().loop(executor, loop, state)
        # With the loop's tests on its path, the next barrier would not seem to follow the accesses within.
        return Exits([executor.forget(state, changed)])


def refuted(proof: WorkgroupProof, failure: Unproved, search: Search) -> Counterexample | None:
    """Tries the inputs that a failed proof suggests."""
    if isinstance(failure, MayRace) and not failure.first_side:
        # The first side is proved to have none, so only the second need run, and only until it shows one.
        search = Search(proof.problem, partial(racing, second=True))
    return _directed(search, proof.values, proof.oracle, failure)


def _directed(search: Search, values: Terms, oracle: Oracle, failure: Unproved) -> Counterexample | None:
    def hints() -> Iterator[Hints]:
        for tiles, groups in ((1, 1), (1, 2), (2, 1)):
            yield _sized(search.problem, values, tiles * values.size[0] + _PAST_THE_EDGE, groups)
        if isinstance(failure, MayRace):
            failure.find_inputs(values, oracle)
        yield from (hints_from(model, values.addresses) for model in oracle.models[-2:][::-1])

    return next(filter(None, (search.from_hints([one], seeds=(1,)) for one in hints())), None)


def _sized(problem: Problem, values: Terms, size: int, groups: int) -> Hints:
    """Each integer that the host sets is `size`, and so is each length that the shaders ask for."""
    nodes = [value for side in problem.sides for value in side.values if isinstance(value, Node)]
    asks = any(node.op is ops.ARRAY_LENGTH for node in nodes)
    rows = groups if values.size[1] > 1 else 1
    hints: Hints = {"@builtin(num_workgroups)": {0: ("u32", groups), 4: ("u32", rows)}}
    for term in values.integer_inputs():
        key, offset, _ = values.addresses[term.payload]
        if key.startswith(("@group(", "immediate ", "length of @")):
            is_free = key.startswith("length") and not asks
            hints.setdefault(key, {})[offset] = term.kind, _LONG_ARRAY if is_free else size
    return hints
