"""Follows compiled code, whose statements have neither the positions nor quite the order of its source's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ...diagnostics import Span
from ...ir import Inst, Loop, Switch, ops
from ...recursion import recursive
from ...semantics.algebra import Datum, map_scalars
from ...semantics.symbolic import INPUT, Sym
from .cuts import likeness
from .executor import Executor, Exits, is_test
from .guides import Follower, Recorder, Scope, site_of
from .oracle import Oracle
from .state import Path, Pointer, State
from .symbolic_values import Elements, Unproved
from .writes import is_barrier

_CANDIDATES = 3
"""How many of the first side's next statements are tried for one of the second's."""
_ALIKE = 0.6
"""The `likeness` from which two tests are worth a question to the solver."""


class CompiledFollower(Follower):
    """Most statements have the very terms of one of the first side's. It keeps in step where others can be seen."""

    def __init__(self, oracle: Oracle, recorder: Recorder, idle_loops: frozenset[Loop]) -> None:
        super().__init__(oracle, recorder)
        self.idle_loops = idle_loops
        self._numbers: dict[tuple[Scope, object], dict[tuple[Datum, ...], list[int]]] = {}

    @cached_property
    def _newest(self) -> int:
        """The order of a term that is younger than all of the first side's."""
        return self.values.variable("second side", "bool").order

    def settle(self, executor: Executor, inst: Inst, values: list[Datum], path: Path) -> list[Datum]:
        is_local = isinstance(values[0], Pointer) and not values[0].slot.key
        if not (is_test(inst) or isinstance(inst, Switch)) and (is_local or inst.op.effects & ops.CONTROL):
            return values
        if inst.op.effects & ops.CONTROL:
            values = [executor.inputs.undefined.used(values[0], path)]
        site, found = site_of(executor, inst, values, False), _operands(values)
        recorded = self.scope.arguments.get(site, ())
        if numbers := self._numbered(site, recorded).get(found):
            self.used[site] = next((number + 1 for number in numbers if number >= self.used[site]), self.used[site])
            return values
        if is_test(inst) and (truth := self.oracle.reasoner.truth(values[0], path)) is not None:
            return [self.values.constant("bool", truth)]
        # A test of one of the first side's terms needs no match, as when `&&` has become a branch.
        if is_test(inst) and found[0].order < self._newest:
            return values
        if is_barrier(inst.op) and all(_is_as_left(value) for value in values):
            return values
        candidates = list(enumerate(recorded[self.used[site] : self.used[site] + _CANDIDATES], self.used[site]))
        if isinstance(values[0], Pointer) and (values[0].slot, *values[0].steps) in executor.inputs.reached:
            # Bytes are cut up in other ways on the two sides, so a statement is known only by its address.
            candidates = [one for one in candidates if _operands(one[1])[0] == found[0]]
        # A test that the compiler has added is nothing like the next one of the source.
        likely = [one for one in candidates[:1] if not is_test(inst) or likeness(*_operands(one[1]), *found) > _ALIKE]
        for check, some in ((self.oracle.match, candidates), (self.oracle.guess, likely)):
            for number, theirs in some:
                wanted = _operands(theirs)
                if (settled := check(wanted, found, path)) == wanted:
                    self.used[site] = number + 1
                    slots = executor.operations.state.slots
                    slots |= {slot: self._as_matched(value, path) for slot, value in slots.items() if value is not None}
                    return list(map(self._with_operand, values, settled))
        self.first_doubt = self.first_doubt or (None if is_test(inst) else inst.span)
        return values

    def match(self, executor: Executor, span: Span, value: Datum) -> Datum:
        return self._as_matched(value, executor.operations.state.path)

    def _as_matched(self, value: Datum, path: Path) -> Datum:
        """With the first side's term for each that has been matched, so that what is made from them needs no match."""

        def partner(term: Datum) -> Datum:
            is_new = isinstance(term, Sym) and term.order > self._newest
            return self.oracle.matcher.partner(term, path) if is_new else term

        return map_scalars(partner, value)

    def _with_operand(self, value: Datum, operand: Datum) -> Datum:
        if isinstance(value, Pointer):
            return replace(value, steps=operand)
        return self.values.not_(operand) if _is_negated(value) else operand

    def _numbered(self, site: object, recorded: Sequence[list[Datum]]) -> dict[tuple[Datum, ...], list[int]]:
        if (self.scope, site) not in self._numbers:
            numbers = self._numbers[self.scope, site] = {}
            for number, values in enumerate(recorded):
                numbers.setdefault(_operands(values), []).append(number)
        return self._numbers[self.scope, site]

    def loop(self, executor: Executor, loop: Loop, state: State) -> Exits:
        if loop not in self.idle_loops:
            return super().loop(executor, loop, state)
        outer, self.scope = self.scope, Scope()
        rounds, _ = self.recorder.induction.summarise(executor, loop, state)
        self.scope = outer
        carried = tuple([value for slot in rounds.entry for value in (state[slot], (rounds.again or state)[slot])])
        if executor.inputs.undefined.used(carried, state.path) != carried or not self.recorder.induction.ends(rounds):
            raise Unproved("it was not proved that a loop which zeroes memory ends", loop)
        return Exits([executor.forget(state, list(rounds.entry))])


@recursive
def _is_as_left(value: Datum) -> bool:
    """Whether memory holds just what the last barrier left, as between the two of a `workgroupUniformLoad`."""
    if isinstance(value, tuple):
        return all(map(_is_as_left, value))
    return value.form == "unknown" if isinstance(value, Elements) else isinstance(value, Sym) and value.name == INPUT


def _is_negated(value: Datum) -> bool:
    return isinstance(value, Sym) and value.kind == "bool" and value.name == "not_"


def _operands(values: list[Datum]) -> tuple[Datum, ...]:
    """A test may have been turned round, with its branches."""
    return tuple(
        [one.steps if isinstance(one, Pointer) else one.args[0] if _is_negated(one) else one for one in values]
    )
