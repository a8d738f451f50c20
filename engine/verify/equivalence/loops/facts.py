"""What is known of the last round of each loop, and questions for the solver that come with it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from ....ir.types import U32
from ....semantics.algebra import FLOAT_KINDS
from ....semantics.symbolic import Sym, subterms
from ...solver.pool import Answer
from ..oracle import Oracle
from ..state import Path
from ..symbolic_values import Values
from .recurrences import Course
from .solutions import Solutions, TooHard

_QUESTIONS = 600
"""For one proof."""
_GIVING_UP = 250
"""What a question counts for if the solver gives up on it."""
_LONGEST_RUN = 4200
"""In rounds: about as many as the interpreter has steps for."""
FIRST_ROUNDS = 3
"""How many of a loop's first rounds may have been peeled."""


class Pace(NamedTuple):
    """A guess that round `u` of `course` does the work of `stride` rounds of `plain`, from `start + stride * u`."""

    course: Course
    plain: Course
    around: tuple[Sym, ...]
    """The rounds of the loops around `plain`. Like `start`, they are functions of those around `course`."""
    start: Sym
    stride: int
    """If it is negative, those rounds are taken backwards."""

    def rounds(self, values: Values, number: Sym) -> list[tuple[Sym, ...]]:
        """Those of `plain`, each with the rounds around it, whose work is done in this one."""
        u32 = values.u32
        first = u32.add(self.start, u32.mul(number, u32.const(self.stride)))
        steps = range(0, self.stride, 1 if self.stride > 0 else -1)
        return [(*self.around, u32.add(first, u32.const(step))) for step in steps]


class Facts:
    def __init__(self, oracle: Oracle, solutions: Solutions, start: Path) -> None:
        self.oracle = oracle
        self.values = oracle.values
        self.solutions = solutions
        self.start = start
        self.proved: dict[Course, Sym] = {}
        """What has been proved of the last round of a loop."""
        self.counted: set[Course] = set()
        """The loops of which that tells all."""
        self.paces: list[Pace] = []
        self.assumed: list[Sym] = []
        """What the verdict takes for granted."""
        self.doubts: list[tuple[Sym, list[Sym]]] = []
        """What was not proved, and under which conditions."""
        self._questions = 0

    def reached(self, course: Course | None) -> list[Sym]:
        """That the round of the loop, and of each around it, is one that runs."""
        if course is None:
            return []
        return [*course.entered, *(self.values.u32.le(one.round, one.last) for one in course.nest)]

    def entered(self, course: Course) -> list[Sym]:
        return [*self.reached(course.outer), *course.entered]

    def continued(self, course: Course) -> list[Sym]:
        return [*self.entered(course), self.values.u32.lt(course.round, course.last), course.goes_on]

    def holds(self, goal: Sym, given: Iterable[Sym]) -> bool:
        goal = self.solutions.normal(goal)
        return goal is self.values.true or self._ask(goal, self.path(given, [goal])).status == "impossible"

    def look_for_runs(self, courses: Sequence[Course]) -> None:
        """Gives the oracle values that refute some of the doubts, with loops that are short enough to be run."""
        u32 = self.values.u32
        short = [u32.le(course.last, u32.const(_LONGEST_RUN)) for course in courses]
        for goal, given in [*self.doubts[:2], *self.doubts[2:][-1:]]:
            if (answer := self._ask(goal, self.path([*given, *short], [goal]))).status == "found":
                self.oracle.models.append(answer.values)

    def path(self, given: Iterable[Sym], terms: Iterable[Sym]) -> Path:
        """The conditions, and what is known of the last rounds that they and the terms mention."""
        conditions = [self.solutions.normal(condition) for condition in (*self.assumed, *given)]
        lasts: dict[Sym, Course] = {}
        pending = [*conditions, *terms]
        while pending:
            new = {term: course for term in subterms(pending) if (course := self.solutions.course_of(term))}
            pending = [fact for last, course in new.items() if last not in lasts for fact in self._facts(course, last)]
            conditions += pending
            lasts |= new
        for (last, course), pace in product(lasts.items(), self.paces):
            is_needed = pace.plain in lasts.values() and not self.counted >= {course, pace.plain}
            if pace.course is course and pace.stride > 0 and is_needed:
                conditions += [self.solutions.at(fact, course.last.args, last.args) for fact in self._joint_facts(pace)]
        return self.start.under_all(dict.fromkeys(conditions))

    def _facts(self, course: Course, last: Sym) -> list[Sym]:
        solutions, values, u32 = self.solutions, self.values, self.values.u32
        stops = values.not_(values.substitute(course.goes_on, {course.round: course.last}))
        facts = [values.any([stops, u32.eq(course.last, u32.const(U32.highest))]), self.proved.get(course, values.true)]
        facts += self._goes_on_before_last(course, (*course.rounds[:-1], u32.const(0)), 1)
        facts += self._goes_on_before_last(course, (*course.rounds[:-1], values.plus(course.last, -1)), 1)
        return [solutions.at(fact, course.last.args, last.args) for fact in facts]

    def _joint_facts(self, pace: Pace) -> list[Sym]:
        """Neither loop stops before its last round, so neither stops early where the other does."""
        solutions, values, u32, course, plain = self.solutions, self.values, self.values.u32, pace.course, pace.plain
        theirs = solutions.at(plain.last, plain.rounds[:-1], pace.around)
        mine = u32.sub(theirs, pace.start)
        mine = u32.div(mine, u32.const(pace.stride)) if pace.stride > 1 else mine
        early = (*pace.around, u32.const(0)), FIRST_ROUNDS
        near_mine = pace.rounds(values, course.last)[0], pace.stride + 1
        near_theirs = pace.rounds(values, values.plus(mine, -1))[0], 2 * pace.stride
        facts = self._goes_on_before_last(course, (*course.rounds[:-1], values.plus(mine, -1)), 2)
        for stretch in (early, near_mine):
            facts += self._goes_on_before_last(plain, *stretch)
        for stretch in (early, near_mine, near_theirs):
            facts += self._in_rounds(self._steps(plain), plain, *stretch)
        return facts

    def _goes_on_before_last(self, course: Course, rounds: Sequence[Sym], count: int) -> list[Sym]:
        fact = self.values.implies(self.values.u32.lt(course.round, course.last), course.goes_on)
        return self._in_rounds(fact, course, rounds, count)

    def _steps(self, course: Course) -> Sym:
        """The recurrences of the variables that the loop's test reads."""
        solutions, values = self.solutions, self.values
        read = subterms([solutions.normal(course.goes_on)])
        tested = [one for one in solutions.unsolved(course) if one.head in read]
        if any(one.head.kind in FLOAT_KINDS for one in tested):
            raise TooHard("a loop ends by a float that it works out", course.loop.span)
        steps = [values.same(solutions.following(one.head, course), one.after) for one in tested]
        return self.values.implies(values.u32.lt(course.round, values.u32.const(U32.highest)), values.all(steps))

    def _in_rounds(self, fact: Sym, course: Course, rounds: Sequence[Sym], count: int) -> list[Sym]:
        """The fact in each of `count` rounds, from the one given."""
        numbers = [self.values.plus(rounds[-1], more) for more in range(count)]
        return [self.solutions.at(fact, course.rounds, (*rounds[:-1], number)) for number in numbers]

    def _ask(self, goal: Sym, path: Path) -> Answer:
        if self._questions > _QUESTIONS:
            raise TooHard("the loops take too many questions")
        answer = self.oracle.attempt(goal, path)
        self._questions += _GIVING_UP if answer.status == "unknown" else 1
        return answer
