"""Guesses what each scalar or array that the second side's loop changes always equals, in terms of the first side's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from ...ir import Loop
from ...ir.types import child_count
from ...recursion import recursive
from ...semantics.algebra import Datum, scalars_of
from ...semantics.symbolic import COMMUTATIVE, Sym
from .executor import Executor, Guide
from .invariants import Rounds
from .oracle import Oracle
from .state import Slot, State
from .symbolic_values import Elements, Values, form_of, is_fresh

Place = tuple[Slot, int]
"""A variable, and which of its parts."""

_COUNTERS: dict[object, tuple[int, ...]] = {(0, 1): (1, 1), (2**32 - 1, 2**32 - 1): (-1, 0)}
"""How the lanes of the usual counters of rounds start, and what a round adds to each for the first 2^32 or so."""
_SHORT_ARRAY = 16
_MOST_PARTS = 64
_OUTLINES = (12, 5, 2)
"""To how many levels the changes that a round makes are compared."""


class _Partner(NamedTuple):
    """A value at the start of any one round, and of the next. `place` is where the first side has it, if it does."""

    head: Datum
    after: Datum
    place: Place | None = None


@recursive
def _from_parts(like: Datum, parts: Iterator[Datum]) -> Datum:
    return tuple([_from_parts(inner, parts) for inner in like]) if isinstance(like, tuple) else next(parts)


def _by_place(
    slots: list[Slot], values: State | dict[Slot, Datum], split: Callable[[Datum], list[Datum]] = scalars_of
) -> dict[Place, Datum]:
    return {(slot, at): part for slot in slots for at, part in enumerate(split(values[slot]))}


def _with_elements(values: Values, value: Datum) -> list[Datum]:
    """Its parts, and then those of the short arrays among them."""
    parts = scalars_of(value)
    for part in parts:
        count = child_count(part.type) if isinstance(part, Elements) and len(parts) < _MOST_PARTS else None
        for index in range(count) if count and count <= _SHORT_ARRAY else ():
            parts += scalars_of(values.part(part.type, part, values.u32.const(index)))
    return parts


class _Outlines:
    """How a round changes a value, such as "add 1 to itself", in terms that are the same for both sides."""

    def __init__(self, values: Values) -> None:
        self.values = values
        self._of = cache(self._outline)

    def of(self, head: Datum, after: Datum) -> list[int]:
        head, after = (self.values.probe(value)[0] for value in (head, after))
        return [self._of(after, head, levels) for levels in _OUTLINES]

    def _outline(self, term: Sym, head: Sym, levels: int) -> int:
        if term is head or not levels:
            return term is head
        operands = [self._of(arg, head, levels - 1) for arg in term.args]
        label = "" if is_fresh(term) else repr(term.payload)
        return hash((term.name, label, *(sorted(operands) if term.name in COMMUTATIVE else operands)))


class Pairing:
    """The hypothesis of an induction. It holds on entry from the start, and `confirm` proves the step."""

    def __init__(self, oracle: Oracle, executor: Executor, loop: Loop, entry: State, rounds: Rounds) -> None:
        self.oracle = oracle
        self.values = oracle.values
        self.executor = executor
        self.entry = entry
        self.may_be_undefined = executor.operations.problem.after.has_undefined
        self.slots = executor.changed_by(loop, entry)
        theirs = list(rounds.entry)
        split = partial(_with_elements, self.values) if executor.operations.problem.is_folded else scalars_of
        self._starts, heads, afters = (
            _by_place(theirs, values, split) for values in (rounds.entry, rounds.head, rounds.again or rounds.head)
        )
        self._theirs = {place: _Partner(heads[place], afters[place], place) for place in heads}
        self._counts = {} if rounds.number is None else dict(self._counters(rounds.number))
        self.choices = {place: self._partners(place, start) for place, start in _by_place(self.slots, entry).items()}
        """The likeliest first. A part with none may hold anything."""
        for place, count in self._counts.items():
            self.choices[place].insert(self._is_named(place), count)
        if not all(map(self._is_supported, self.choices)):
            self._look_ahead(loop)

    @property
    def counts_rounds(self) -> bool:
        return any(count in self.choices[place][:1] for place, count in self._counts.items())

    def _is_named(self, place: Place) -> bool:
        return any(_is_namesake(partner.place, place) for partner in self.choices[place][:1])

    def _is_supported(self, place: Place) -> bool:
        return self._is_named(place) or self.choices[place][:1] == [self._counts.get(place)]

    def _counters(self, number: Sym) -> Iterator[tuple[Place, _Partner]]:
        u32 = self.values.u32
        for slot in self.slots:
            lanes = scalars_of(self.entry[slot])
            starts = tuple(lane.payload if form_of(lane) == "u32" else None for lane in lanes)
            for at, step in enumerate(_COUNTERS.get(starts, ())):
                head = u32.add(lanes[at], u32.mul(number, u32.const(step)))
                yield (slot, at), _Partner(head, u32.add(head, u32.const(step)))

    def _partners(self, place: Place, start: Datum) -> list[_Partner]:
        """Those that start as it does."""
        values, starts, form = self.values, self._starts, form_of(start)
        others = [place] if place in starts else [other for other, value in starts.items() if form_of(value) == form]
        partners: list[_Partner] = []
        for other in sorted(others, key=lambda other: (not _is_namesake(other, place), other[1] != place[1])):
            partner = self._theirs[other]
            if starts[other] is start:
                partners.append(partner)
            elif form == "bool" and values.not_(starts[other]) is start:
                partners.append(_Partner(values.not_(partner.head), values.not_(partner.after), other))
        if partners and (_is_namesake(partners[0].place, place) or not any(_is_namesake(one, place) for one in others)):
            return partners
        for other in () if place in self._counts else others:
            worth_asking = _is_namesake(other, place) or len(others) <= 2
            check = self.oracle.adopt if worth_asking else self.oracle.match
            if starts[other] is not start and check(starts[other], start, self.entry.path) is starts[other]:
                partners.insert(0 if _is_namesake(other, place) else len(partners), self._theirs[other])
        return partners

    def _look_ahead(self, loop: Loop) -> None:
        """Where names do not help, prefers a partner that is updated in the same way, and then one that is free."""
        choices, executor = self.choices, self.executor
        state = executor.forget(self.entry, self.slots)
        heads, starts = _by_place(self.slots, state), _by_place(self.slots, self.entry)
        with executor.guided_by(Guide()):
            again = executor.round(loop, state)[0]
        afters, outlines = _by_place(self.slots, again) if again else heads, _Outlines(self.values)
        taken = {partners[0].place for place, partners in choices.items() if self._is_named(place)}
        unlikeness: dict[Place, dict[_Partner, int]] = {}
        for place, partners in choices.items():
            # One that changes only on the way out keeps its first value.
            if afters[place] is heads[place] and not any(partner.after is partner.head for partner in partners[:1]):
                choices[place] = [_Partner(starts[place], starts[place])]
            elif partners and not self._is_supported(place):
                mine = outlines.of(heads[place], afters[place])
                unlikeness[place] = {
                    one: sum(map(int.__ne__, mine, outlines.of(one.head, one.after))) for one in partners
                }
        for place in sorted(unlikeness, key=lambda place: min(unlikeness[place].values())):
            choices[place].sort(key=lambda partner: (unlikeness[place][partner], partner.place in taken))
            taken.add(choices[place][0].place)

    def head(self) -> State:
        """The second side's state at the start of any one round, if the guesses are right."""
        state, undefined = self.executor.forget(self.entry, self.slots), self.executor.inputs.undefined
        for slot in self.slots:
            if self.may_be_undefined:
                state.slots[slot] = undefined.new(slot.type)
            parts = (
                next((one.head for one in self.choices[slot, at]), part)
                for at, part in enumerate(scalars_of(state[slot]))
            )
            state.slots[slot] = _from_parts(state[slot], parts)
        return state

    def confirm(self, again: State | None) -> bool:
        """Whether the guesses hold in the next round too. If not, it moves on to others."""
        if again is None:
            return True
        afters = _by_place(self.slots, again)
        guessed = {place: partners[0].after for place, partners in self.choices.items() if partners}
        # One wrong guess can spoil the rest, so those that have some support are the last to go.
        for supported in (False, True):
            wrong = [
                place
                for place, wanted in guessed.items()
                if self._is_supported(place) == supported
                and self.oracle.adopt(wanted, afters[place], again.path) is not wanted
            ]
            for place in wrong:
                self.choices[place] = sorted(self.choices[place][1:], key=lambda one: one.after is not afters[place])
            if wrong:
                return False
        return True


def _is_namesake(theirs: Place | None, mine: Place) -> bool:
    return theirs is not None and (theirs == mine or (theirs[0].name == mine[0].name != "" and theirs[1] == mine[1]))
