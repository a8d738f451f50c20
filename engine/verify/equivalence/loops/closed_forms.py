"""Solves what can be solved of one side's loops alone: counters, counts, and arrays that are filled in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....ir.types import U32
from ....semantics.symbolic import Sym, subterms
from ..ranges import WORDS
from .cases import Cases
from .recurrences import Course, Recurrence, place_in
from .strides import comparisons, round_of, signed, stride_of


class ClosedForms:
    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.solutions = cases.solutions
        self.values = cases.values

    def solve(self, course: Course) -> None:
        self._solve_counters(course)
        if not self._solve_count(course):
            self._unnumber(course)
        for inner in course.inner:
            self.solve(inner)
        self._solve_counters(course)
        for one in self.solutions.unsolved(course):
            self._solve_flag(one)
            self._solve_cell(one)
        self._solve_counters(course)
        for one in self.solutions.unsolved(course):
            self._solve_idle(one)
        self._solve_temporaries(course)

    def fill_arrays(self, courses: Sequence[Course]) -> bool:
        """Solves the arrays that are stored to in order, and says whether there were any."""
        known = self.solutions.definitions
        for course in courses:
            while self._solve_filled(course):
                pass
        return self.solutions.definitions is not known

    def _solve_counters(self, course: Course) -> None:
        """Finds polynomials in the round's number. They repeat when that number wraps, as the variables do."""
        solved = True
        while solved:
            solved = False
            for one in self.solutions.unsolved(course):
                if (form := self._polynomial(one)) is not None:
                    self.solutions.define(one.head, form)
                    solved = True

    def _polynomial(self, one: Recurrence) -> Sym | None:
        solutions, values, u32, course = self.solutions, self.values, self.values.u32, one.course
        after = solutions.normal(one.after)
        if after is one.head or after is solutions.normal(one.first):
            return one.first
        if one.head.kind not in WORDS or not course.is_numbered:
            return None
        step = u32.sub(values.unsigned(after), values.unsigned(one.head))
        growth = stride_of(solutions, step, course)
        if solutions.unknowns_of(step, course) or growth is None or not growth.is_constant or growth.payload % 2:
            return None
        number = course.round
        mean = u32.add(
            solutions.in_round(step, course, u32.const(0)),
            u32.mul(values.plus(number, -1), u32.const(growth.payload // 2)),
        )
        form = u32.add(values.unsigned(one.first), u32.mul(mean, number))
        return solutions.as_kind(form, one.head.kind)

    def _unnumber(self, course: Course) -> None:
        """Its counters follow a variable of their own, which wraps where the number of a round may not."""
        solutions, values = self.solutions, self.values
        course.is_numbered = False
        count = values.uninterpreted(f"count of {course.last.payload}", course.rounds, "u32")
        solved = [one for one in course.recurrences if one not in solutions.unsolved(course)]
        for one, form in [(one, solutions.normal(one.head)) for one in solved]:
            solutions.define(one.head, values.substitute(form, {course.round: count}))
        solutions.add(Recurrence(course, "", count, values.u32.const(0), values.plus(count, 1)))

    def _solve_count(self, course: Course) -> bool:
        """Proves how soon the loop ends, or else that its test repeats as the round's number wraps, if it can."""
        cases, solutions, values, u32 = self.cases, self.solutions, self.values, self.values.u32
        goes_on, given, zero = solutions.normal(course.goes_on), cases.entered(course), u32.const(0)

        # What is proved here must hold even under a wrong guess at the loop's variables.
        unknowns = enumerate(solutions.unknowns_of(goes_on, course))
        anything = {term: values.uninterpreted(f"anything {n}", [course.round], term.kind) for n, term in unknowns}

        def stops(number: Sym) -> Sym:
            return values.not_(solutions.in_round(values.substitute(goes_on, anything), course, number))

        is_counted = solutions.is_of_counters(goes_on, course)
        meetings = dict(self._meetings(course, goes_on))
        exact = [meeting for meeting, step in meetings.items() if is_counted and (step == 1 or meeting.is_constant)]
        for meeting in exact:
            guesses = [meeting, values.plus(meeting, 1)]
            for last in (*guesses, *(values.merge(stops(zero), zero, guess) for guess in guesses)):
                if cases.holds(values.all([stops(last), values.implies(u32.lt(course.round, last), goes_on)]), given):
                    solutions.define(course.last, last)
                    solutions.define(course.hangs, values.false)
                    cases.counted.add(course)
                    return True
        for meeting, step in meetings.items():
            most, guesses = u32.const(U32.highest // step), [zero, meeting, values.plus(meeting, 1)]
            if cases.holds(values.any(values.all([stops(guess), u32.le(guess, most)]) for guess in guesses), given):
                at_last = solutions.in_round(goes_on, course, course.last)
                ends = values.all([values.not_(at_last), u32.le(course.last, most)])
                cases.proved[course] = values.implies(values.all(given), ends)
                solutions.define(course.hangs, values.false)
                cases.counted.update([course] if is_counted else [])
                return True
        solutions.define(course.hangs, values.substitute(course.goes_on, {course.round: course.last}))
        return not anything

    def _meetings(self, course: Course, goes_on: Sym) -> Iterator[tuple[Sym, int]]:
        """For each test of a counter: about the round in which it meets its limit or falls below zero, and its step."""
        solutions, u32, zero = self.solutions, self.values.u32, self.values.u32.const(0)
        for test in comparisons(goes_on):
            left, right = map(self.values.unsigned, test.args)
            for gap, may_rise in ((u32.sub(left, right), True), (left, False)):
                stride = stride_of(solutions, gap, course)
                step = signed(stride) if stride is not None and stride.is_constant else 0
                if (step < 0 or (step and may_rise)) and not solutions.unknowns_of(gap, course):
                    yield round_of(solutions, gap, course, zero), abs(step)

    def _solve_flag(self, one: Recurrence) -> None:
        """One that is never raised, such as whether a store was out of range, or one that each round sets alike."""
        solutions, values = self.solutions, self.values
        if one.head.kind != "bool":
            return
        after = solutions.normal(one.after)
        raised, lowered = (solutions.at(after, [one.head], [truth]) for truth in (values.true, values.false))
        if raised is lowered:
            one.after = raised
        elif raised is values.true and self.cases.holds(values.not_(lowered), self.cases.continued(one.course)):
            solutions.define(one.head, one.first)

    def _stored_at(self, one: Recurrence) -> list[Sym]:
        """Where a round stores into an array of one dimension."""
        if len(one.indices) != 1 or one.head.payload in self.solutions.definitions:
            return []
        places: list[Sym] = []
        pending, seen = [self.solutions.normal(one.after)], set()
        for term in pending:
            if term.name == "select" and term not in seen:
                seen.add(term)
                pending += term.args[1:]
                places += (place_in(term.args[0]) or ())[1:]
        return list(dict.fromkeys(places))

    def _solve_cell(self, one: Recurrence) -> None:
        """Of an array that is always stored to at the same places, each is a variable and the rest stays as it was."""
        solutions, values, course = self.solutions, self.values, one.course
        places = self._stored_at(one)
        if not places or any(solutions.depends_on_rounds(place, course) for place in places):
            return
        hits = [values.u32.eq(one.indices[0], place) for place in places]
        if solutions.in_case([solutions.normal(one.after)], dict.fromkeys(hits, values.false), {}) != [one.head]:
            return
        form = one.first
        for number, (place, hit) in enumerate(zip(places, hits, strict=True)):
            head = values.uninterpreted(f"cell {number} of {one.head.payload}", course.rounds, one.head.kind)
            first, after = (solutions.at(term, one.indices, [place]) for term in (one.first, one.after))
            solutions.add(Recurrence(course, one.name, head, first, after))
            form = values.merge(hit, head, form)
        solutions.define(one.head, form)

    def _solve_idle(self, one: Recurrence) -> None:
        """A variable keeps its first value under a condition that is the same in every round, and leaves it alone."""
        solutions, values, course = self.solutions, self.values, one.course
        after, idle = solutions.normal(one.after), {one.head: values.true}
        for term in subterms([after]):
            if term.name == "select" and not solutions.depends_on_rounds(term.args[0], course):
                idle[term] = values.merge(term.args[0], *(idle.get(arm, values.false) for arm in term.args[1:]))
        if not (condition := idle.get(after, values.false)).is_constant and not {*one.indices} & {
            *subterms([condition])
        }:
            head = values.uninterpreted(f"busy {one.head.payload}", one.head.args, one.head.kind)
            solutions.add(Recurrence(course, one.name, head, one.first, one.after))
            solutions.define(one.head, values.merge(condition, one.first, head))

    def _solve_temporaries(self, course: Course) -> None:
        """A variable that no round reads, or that is made from no other, holds what the round before gave it."""
        solutions, values, u32 = self.solutions, self.values, self.values.u32
        read = {solutions.recurrence_of(term) for term in subterms(solutions.work(course))}
        for one in solutions.unsolved(course):
            after = solutions.normal(one.after)
            if one not in read or not solutions.unknowns_of(after, course):
                form = solutions.in_round(after, course, values.plus(course.round, -1))
                if solutions.in_round(form, course, u32.const(0)) is not solutions.normal(one.first):
                    form = values.merge(u32.eq(course.round, u32.const(0)), one.first, form)
                solutions.define(one.head, form)

    def _solve_filled(self, course: Course) -> bool:
        """Guesses that each element is stored in one round at most, which sees the arrays as they were at the start."""
        solutions = self.solutions
        known = solutions.definitions
        group = {
            one: places
            for one in solutions.unsolved(course)
            if (places := self._stored_at(one)) and all(self._moves_evenly(place, course) for place in places)
        }
        while group:
            for one in group:
                solutions.define(one.head, one.first)
            forms = {one: self._filled(one, places) for one, places in group.items()}
            for one, form in forms.items():
                solutions.define(one.head, form)
            wrong = [one for one in group if not self._is_kept(one)]
            if not wrong:
                return True
            solutions.restore(known)
            group = {one: places for one, places in group.items() if one not in wrong}
        return False

    def _is_kept(self, one: Recurrence) -> bool:
        following = self.solutions.following(one.head, one.course)
        return self.cases.same(following, one.after, self.cases.continued(one.course), exactly=True)

    def _moves_evenly(self, place: Sym, course: Course) -> bool:
        stride = stride_of(self.solutions, place, course)
        return (
            stride is not None
            and stride.is_constant
            and bool(stride.payload)
            and not self.solutions.unknowns_of(place, course)
        )

    def _filled(self, one: Recurrence, places: list[Sym]) -> Sym:
        """In round 0 it is the first value, since no round comes before that."""
        solutions, values, course, index = self.solutions, self.values, one.course, one.indices[0]
        form = one.first
        for place in places:
            number = round_of(solutions, place, course, index)
            there = values.u32.eq(index, solutions.in_round(place, course, number))
            stored = solutions.in_round(solutions.at(one.after, [index], [place]), course, number)
            form = values.merge(values.all([values.u32.lt(number, course.round), there]), stored, form)
        return form
