"""Finds the rounds in which the first side makes the accesses of the second, and needs what the second needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from ....semantics.symbolic import Sym, subterms
from ..footprints import Footprint
from ..state import Access, Need
from ..symbolic_values import Step, form_of
from .cases import Cases
from .recurrences import Course, Describer, Event
from .strides import indices_in, quotient, round_of, signed, stride_of

_MOST_ROUNDS = 24
"""How many are tried for each pair of statements."""
_MOST_WORDS = 2**30

Rounds = dict[Sym, Sym]
"""For the variable of each loop around a statement: a round."""


class Counterparts:
    def __init__(self, cases: Cases, first: Describer) -> None:
        self.cases = cases
        self.solutions = cases.solutions
        self.values = cases.values
        self.first = first

    def _happens(self, event: Event) -> list[Sym]:
        return [*event.conditions, *self.cases.reached(event.course)]

    def _in(self, rounds: Rounds, term: Sym) -> Sym:
        return self.solutions.at(term, rounds, rounds.values())

    def _access_in(self, rounds: Rounds, access: Access) -> Access:
        steps = tuple([self._in(rounds, step) if isinstance(step, Sym) else step for step in access.steps])
        return access._replace(steps=steps, epoch=self._in(rounds, access.epoch))

    def in_range(self) -> list[Sym]:
        """What follows for the counts of the first side's outermost loops if none of their indices is out of range."""
        solutions, values, u32 = self.solutions, self.values, self.values.u32
        facts = []
        for need, event in self.first.needs:
            if need.operands and (course := event.course) and not course.outer:
                stride = stride_of(solutions, solutions.normal(need.operands[0]), course)
                if stride is not None and stride.is_constant and stride.payload:
                    granted = values.implies(values.all(self._happens(event)), need.holds)
                    beyond = u32.const(_MOST_WORDS // abs(signed(stride)) + 1)
                    facts += [solutions.in_round(granted, course, number) for number in (u32.const(0), beyond)]
        # A guess at a loop's variables could make any other untrue.
        return [
            fact
            for fact in dict.fromkeys(facts)
            if not any(solutions.recurrence_of(term) or solutions.course_of(term) for term in subterms([fact]))
        ]

    def is_met(self, need: Need, event: Event) -> bool:
        """The second side may count on what the first side needs: without that, anything may happen."""
        cases, values, given = self.cases, self.values, self._happens(event)
        if cases.holds(need.holds, given):
            return True
        granted = [
            self._in(rounds, values.implies(values.all(self._happens(where)), other.holds))
            for other, where in self.first.needs
            if other.what == need.what and other.array in ("", need.array)
            for rounds in self._rounds(where, other.operands[:1], event, need.operands[:1])
        ]
        return bool(granted) and cases.holds(need.holds, [*given, *granted])

    def covers(self, access: Access, event: Event) -> bool:
        cases, values, given, access = self.cases, self.values, self._happens(event), self._access_in({}, access)
        found = {
            (self._access_in(rounds, other), self._in(rounds, values.all(self._happens(where)))): None
            for other, events in self.first.accesses.items()
            if other.slot is access.slot and (other.writes or not access.writes)
            for where in events
            for rounds in self._rounds(where, other.steps, event, access.steps)
        }
        alike = [made for other, made in found if (other.steps, other.epoch) == (access.steps, access.epoch)]
        if alike and cases.holds(values.any(alike), given):
            return True
        ways = [
            values.all([made, values.same(_terms(other), _terms(access))])
            for other, made in found
            if form_of(other.steps) == form_of(access.steps)
        ]
        if cases.same(values.true, values.any(ways), given, exactly=True):
            return True
        if len(ways) == len(found):
            return False
        # One side takes whole what the other takes in parts.
        path = cases.path(given, [*_terms(access), *(term for one, made in found for term in (*_terms(one), made))])
        others = [other._replace(path=path.under(made)) for other, made in found]
        return Footprint(cases.oracle, others).covers(access._replace(path=path))

    def _rounds(self, first: Event, steps: Sequence[Step], second: Event, wanted: Sequence[Step]) -> Iterator[Rounds]:
        """Guesses at the rounds in which a statement of the first side takes the steps of one of the second."""
        solutions, zero = self.solutions, self.values.u32.const(0)
        nest, indices, places = first.course.nest if first.course else [], self._indices(steps), self._indices(wanted)

        def extended(around: Rounds) -> Iterator[Rounds]:
            if len(around) == len(nest):
                yield around
                return
            course, inner = nest[len(around)], {member.round for member in nest[len(around) + 1 :]}
            numbers = []
            for array, index in ((array, self._in(around, index)) for array, index in indices):
                stride = stride_of(solutions, index, course) if inner.isdisjoint(subterms([index])) else None
                if stride is not None and stride is not zero:
                    numbers += [round_of(solutions, index, course, place) for key, place in places if key == array]
            final = self.values.plus(self._in(around, course.last), -1)
            for number in dict.fromkeys([*numbers, *self._paced(course, around, second.course), zero, final]):
                yield from extended(around | {course.round: number})

        return islice(extended({}), _MOST_ROUNDS)

    def _indices(self, steps: Sequence[Step]) -> list[tuple[object, Sym]]:
        own = [(at, self.solutions.normal(step)) for at, step in enumerate(steps) if isinstance(step, Sym)]
        return [*own, *indices_in(self.solutions, [step for _, step in own])]

    def _paced(self, first: Course, around: Rounds, second: Course | None) -> Iterator[Sym]:
        """The rounds of the first side's loop whose work is done in, or after, those around a statement."""
        solutions, u32, nest = self.solutions, self.values.u32, second.nest if second else []
        for pace in self.cases.paces:
            if (pace.plain, pace.around) == (first, tuple(around.values())) and pace.course.outer in (None, *nest):
                number = pace.course.round if pace.course in nest else pace.course.last
                yield from (solutions.normal(rounds[-1]) for rounds in pace.rounds(self.values, number))
            elif pace.course is first and pace.plain in nest:
                since = u32.sub(pace.plain.round, self._in(around, pace.start))
                yield quotient(solutions, since, u32.const(pace.stride))


def _terms(access: Access) -> tuple[Sym, ...]:
    return access.epoch, *(step for step in access.steps if isinstance(step, Sym))
