"""Runs the second side in step with a record of the first.

Which statement is matched with which is only a guess. A wrong one costs time or a proof, and never makes a false one:
a value is adopted only once it is proved equal, and each pairing of loops is proved by induction.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from ...diagnostics import Span
from ...ir import Inst, Loop, ops
from ...semantics.algebra import Datum, map_scalars, scalars_of
from ...semantics.symbolic import Sym
from .collectives import Collectives
from .cuts import likeness
from .executor import Executor, Exits, Guide, is_test
from .invariant_search import InvariantSearch
from .invariants import Induction, Rounds
from .oracle import Oracle
from .pairing import Pairing
from .state import Access, Collective, Need, Path, Pointer, State
from .symbolic_values import Unproved, form_of
from .writes import SYNCHRONISE, is_barrier

_PAIRINGS = 6
"""How many times the variables of two loops are paired up anew."""


@dataclass(eq=False)
class Scope:
    """What the first side did in one round of a loop, or outside every loop."""

    arguments: dict[object, list[list[Datum]]] = field(default_factory=lambda: defaultdict(list))
    expressions: dict[object, dict[Datum, None]] = field(default_factory=lambda: defaultdict(dict))
    loops: list[tuple[Loop, tuple[Span | int | None, ...], Rounds, Scope]] = field(default_factory=list)
    collectives: Collectives = field(default_factory=Collectives)


def site_of(executor: Executor, inst: Inst, values: list[Datum], by_position: bool) -> object:
    op = ops.IF if is_test(inst) else SYNCHRONISE if is_barrier(inst.op) else inst.op
    kind = op if op.effects & ops.CONTROL or op is SYNCHRONISE else op.effects
    variable = values[0].slot.key if isinstance(values[0], Pointer) else None
    return kind, tuple(map(form_of, values)), (executor.calls, inst.span) if by_position else variable


class Recorder(Guide):
    """`survivors` has the positions of the other side's loops, if a transform made it from this side.

    With `loops_end`, a proof may assume that each loop ends within `MOST_ROUNDS`. `counts_on_ends` says if it may.
    """

    def __init__(self, oracle: Oracle, survivors: set[Span | None] | None, loops_end: bool = False) -> None:
        self.survivors = survivors
        self.loops_end = loops_end
        self.counts_on_ends = False
        self.induction = Induction(oracle)
        oracle.last_resort = InvariantSearch(self.induction).extend
        self.scope = Scope()
        self.granted: dict[tuple[Path, str], dict[Sym, Need]] = defaultdict(dict)
        """What this side needs, by path and array. The other may count on it: without it, anything may happen."""
        self.accesses: list[Access] = []

    def settle(self, executor: Executor, inst: Inst, values: list[Datum], path: Path) -> list[Datum]:
        self.scope.arguments[site_of(executor, inst, values, self.survivors is not None)].append(values)
        return values

    def match(self, executor: Executor, span: Span, value: Datum) -> Datum:
        if self.survivors is not None:
            self.scope.expressions[executor.calls, span, form_of(value)][value] = None
        return value

    def need(self, executor: Executor, inst: Inst, needs: Sequence[Need], path: Path) -> None:
        for need in needs:
            self.granted[path, need.array][need.holds] = need

    def access(self, inst: Inst, accesses: Sequence[Access]) -> None:
        self.accesses += accesses

    def collective(self, executor: Executor, call: Collective) -> Datum:
        return self.scope.collectives.record(executor.inputs, call)

    def is_dropped(self, loop: Loop) -> bool:
        return self.survivors is not None and loop.span not in self.survivors

    def loop(self, executor: Executor, loop: Loop, state: State) -> Exits:
        outer, self.scope = self.scope, Scope()
        rounds, exits = self.induction.summarise(executor, loop, state)
        outer.loops.append((loop, executor.calls, rounds, self.scope))
        self.scope = outer
        if self.loops_end:
            self.counts_on_ends |= self.induction.assume_end(rounds, [*exits.breaks, *exits.returns])
        return exits


class Follower(Guide):
    def __init__(self, oracle: Oracle, recorder: Recorder) -> None:
        self.oracle = oracle
        self.values = oracle.values
        self.recorder = recorder
        self.by_position = recorder.survivors is not None
        self.scope = recorder.scope
        self.used: Counter[object] = Counter()
        self.unpaired: dict[Rounds, Path | None] = {}
        """For the loops of the scope that have a counterpart: where they still lack one, if anywhere."""
        self.needs: list[tuple[Need, Path, Inst]] = []
        self.accesses: list[tuple[Access, Inst]] = []
        self.first_doubt: Span | None = None
        """The first statement whose arguments were not proved equal to those of its match."""

    def settle(self, executor: Executor, inst: Inst, values: list[Datum], path: Path) -> list[Datum]:
        site = site_of(executor, inst, values, self.by_position)
        recorded, number = self.scope.arguments.get(site, ()), self.used[site]
        self.used[site] += 1
        if number >= len(recorded):
            return values
        settled = []
        for wanted, found in zip(recorded[number], values, strict=True):
            if isinstance(found, Pointer):
                wanted, steps = wanted.steps, self.oracle.adopt(wanted.steps, found.steps, path)
                settled.append(found if steps == found.steps else replace(found, steps=steps))
                found = steps
            else:
                # A loop can be unrolled only while its tests stay constant.
                if not (executor.unroll and isinstance(found, Sym) and found.is_constant):
                    found = self.oracle.adopt(wanted, found, path)
                settled.append(found)
            if found != wanted:
                self.first_doubt = self.first_doubt or inst.span
        return settled

    def match(self, executor: Executor, span: Span, value: Datum) -> Datum:
        """Operands are matched before their users, so each question is about one rewrite alone."""
        recorded = self.scope.expressions.get((executor.calls, span, form_of(value)))
        if not recorded or value in recorded:
            return value
        # What a transform makes for one statement all has that statement's position.
        wanted = max(reversed(recorded), key=lambda other: likeness(scalars_of(other)[0], scalars_of(value)[0]))
        path = executor.operations.state.path
        return map_scalars(lambda a, b: b if b.is_constant else self.oracle.guess(a, b, path), wanted, value)

    def need(self, executor: Executor, inst: Inst, needs: Sequence[Need], path: Path) -> None:
        self.needs += [(need, path, inst) for need in needs]

    def access(self, inst: Inst, accesses: Sequence[Access]) -> None:
        self.accesses += [(access, inst) for access in accesses]

    def collective(self, executor: Executor, call: Collective) -> Datum:
        return self.scope.collectives.find(executor.inputs, call)

    def finish(self) -> None:
        """Proves that this side needs nothing that may not hold."""
        for need, path, inst in dict.fromkeys(self.needs):
            if not need.is_binding(self.values.strict):
                continue
            operands = tuple(self.oracle.known_as(operand, path) for operand in need.operands)
            holds = self.values.u32.lt(*operands) if operands else need.holds
            if any(holds in known or need.holds in known for known in self._granted(need, path)):
                continue
            if self.oracle.prove(holds, path, whole=False):
                continue
            alike = [
                other.holds
                for known in self._granted(need, path)
                for other in known.values()
                if other.what == need.what and other.operands[1:] in (operands[1:], need.operands[1:])
            ]
            if not self.oracle.prove(holds, path, alike):
                raise Unproved(f"it was not proved that {need.what}", inst)

    def _granted(self, need: Need, path: Path) -> Iterator[dict[Sym, Need]]:
        """The first side's needs that this one may count on, the nearest first."""
        keys = ((prefix, array) for prefix in path.prefixes() for array in dict.fromkeys(("", need.array)))
        return filter(None, map(self.recorder.granted.get, keys))

    def all_loops_paired(self) -> None:
        for loop, _, rounds, _ in self.scope.loops:
            if (left := self.unpaired.get(rounds, rounds.path)) and not self.oracle.prove(self.values.false, left):
                raise Unproved("a loop of the first side has no counterpart", loop.span, first_side=True)

    def _counterpart(self, executor: Executor, loop: Loop, path: Path) -> tuple[Loop, Rounds, Scope]:
        oracle, values = self.oracle, self.values
        free = [(entry, left) for entry in self.scope.loops if (left := self.unpaired.get(entry[2], entry[2].path))]
        if not free:
            raise Unproved("a loop of the second side has no counterpart", loop.span)
        # The copies of a loop have one position, and some of them may be gone.
        placed = [
            one for one in free if self.by_position and (one[0][0].span, one[0][1]) == (loop.span, executor.calls)
        ]
        live = (one for one in free if one[1] is path or not oracle.reasoner.proves(values.false, one[1]))
        for (original, _, rounds, scope), left in placed or islice(live, 1):
            common = left.common(path)
            theirs, mine = (values.all(one.conditions(common)) for one in (left, path))
            # One loop may have become a copy for each arm of a branch.
            is_copy = oracle.match(theirs, mine, common) is not theirs and oracle.reasoner.proves(theirs, path)
            if is_copy or oracle.same_paths(left, path):
                self.unpaired[rounds] = left.under(values.not_(mine)) if is_copy else None
                return original, rounds, scope
        raise Unproved("it was not proved that two loops start under the same conditions", loop.span)

    def loop(self, executor: Executor, loop: Loop, state: State) -> Exits:
        original, rounds, scope = self._counterpart(executor, loop, state.path)
        pairing = Pairing(self.oracle, executor, loop, state, rounds)
        outer, doubt = (self.scope, self.used, self.unpaired), self.first_doubt
        needs, accesses = len(self.needs), len(self.accesses)
        for _ in range(_PAIRINGS):
            self.scope, self.used, self.unpaired, self.first_doubt = scope, Counter(), {}, doubt
            del self.needs[needs:], self.accesses[accesses:]
            again, exits = executor.round(loop, pairing.head())
            if in_step := pairing.confirm(again):
                break
        theirs, mine = self._goes_on(rounds.path, rounds.again), self._goes_on(state.path, again)
        if not in_step or self.oracle.adopt(theirs, mine, state.path) is not theirs:
            raise Unproved("it was not proved that two loops run in step", loop.span)
        self.all_loops_paired()
        if loop.ends and not original.ends and not self.recorder.induction.ends(rounds):
            raise Unproved("a loop is marked as one that ends, which was not proved", loop.span)
        self.recorder.counts_on_ends |= pairing.counts_rounds
        self.scope, self.used, self.unpaired = outer
        return exits

    def _goes_on(self, start: Path, again: State | None) -> Sym:
        return self.values.all(again.path.conditions(start)) if again else self.values.false
