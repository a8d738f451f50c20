"""Guesses which rounds of the plain side a loop does the work of, from where the two load and store."""

from __future__ import annotations

from collections.abc import Sequence, Set
from itertools import product
from typing import NamedTuple

from ....semantics.symbolic import Sym, subterms
from ..ranges import WORDS
from .cases import Cases
from .facts import Pace
from .recurrences import Course, Run
from .solutions import MOST_UNFOLDED
from .strides import indices_in, quotient, signed, stride_of

_PACES = 4
"""How many are kept for each loop of the plain side."""


class Walk(NamedTuple):
    """An index that moves evenly through an array."""

    array: object
    start: Sym
    stride: Sym


def overlap(first: Set[object], second: Set[object]) -> float:
    return len(first & second) / (len(first | second) or 1)


class Paces:
    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.solutions = cases.solutions
        self.values = cases.values

    def of(self, course: Course, runs: Sequence[Run]) -> list[Pace]:
        """The likeliest first."""
        mine = self.walks(Run(course, course.rounds[:-1]), _work(course))
        scores: dict[Pace, float] = {}
        for run in runs:
            theirs = self.walks(run, _work(run.course))
            found = {pace: self.agreement(pace, mine, theirs) for pace in self._against(course, run, mine, theirs)}
            scores |= sorted(found.items(), key=lambda item: -item[1])[:_PACES]
        return sorted(scores, key=lambda pace: -scores[pace])

    def _against(self, course: Course, run: Run, mine: list[Walk], theirs: list[Walk]) -> list[Pace]:
        solutions, u32 = self.solutions, self.values.u32
        if not (course.is_numbered and run.course.is_numbered):
            return [Pace(course, *run, u32.const(0), 1)] if course.is_numbered == run.course.is_numbered else []
        found: list[tuple[Sym, int]] = []
        for walk, other in product(mine, theirs):
            if walk.array == other.array:
                ratio = quotient(solutions, walk.stride, other.stride)
                if ratio.is_constant and 0 < abs(signed(ratio)) <= MOST_UNFOLDED:
                    found.append((quotient(solutions, u32.sub(walk.start, other.start), other.stride), signed(ratio)))
        strides = [*(stride for _, stride in found if stride > 0), *self._counter_strides(course), 1]
        ends = [
            solutions.normal(pace.rounds(self.values, pace.course.last)[0][-1])
            for pace in self.cases.paces
            if (pace.plain, pace.around) == run and pace.course.outer is course.outer
        ]
        found += product([*ends[-1:], u32.const(0), u32.const(1)], strides)
        inner = {member.round for member in (*course.family, *run.course.family)}
        return [Pace(course, *run, *pair) for pair in dict.fromkeys(found) if inner.isdisjoint(subterms(pair[:1]))]

    def _counter_strides(self, course: Course) -> list[int]:
        """What its limit is divided by, and the steps of its counters."""
        solutions = self.solutions
        heads = [self.values.unsigned(solutions.normal(one.head)) for one in course.recurrences]
        strides = [stride_of(solutions, head, course) for head in heads if head.kind == "u32"]
        sizes = [abs(signed(stride)) for stride in strides if stride is not None and stride.is_constant]
        for term in subterms([solutions.normal(course.goes_on)]):
            if term.name in ("div", "shr") and term.kind in WORDS and term.args[1].is_constant:
                sizes.insert(0, term.args[1].payload if term.name == "div" else 2 ** term.args[1].payload)
        return [size for size in sizes if 0 < size <= MOST_UNFOLDED]

    def walks(self, run: Run, terms: Sequence[Sym]) -> list[Walk]:
        """Those that the terms make in the run. Loops within it are taken in their first round."""
        solutions, course, zero = self.solutions, run.course, self.values.u32.const(0)
        inner = [member.round for member in course.family[1:]]
        found: dict[Walk, None] = {}
        for array, index in indices_in(solutions, map(solutions.normal, terms)):
            index = solutions.at(index, [*course.rounds[:-1], *inner], [*run.around, *[zero] * len(inner)])
            stride = stride_of(solutions, index, course)
            if stride is not None and stride is not zero:
                found[Walk(array, solutions.in_round(index, course, zero), stride)] = None
        return list(found)

    def agreement(self, pace: Pace, mine: Sequence[Walk], theirs: Sequence[Walk]) -> float:
        """1 if the pace turns the plain side's walks into just these."""
        u32 = self.values.u32
        wanted = {
            Walk(array, u32.add(start, u32.mul(stride, rounds[-1])), u32.mul(stride, u32.const(pace.stride)))
            for array, start, stride in theirs
            for rounds in pace.rounds(self.values, u32.const(0))
        }
        return overlap(wanted, set(mine))


def _work(course: Course) -> list[Sym]:
    """All that a round works out."""
    terms = [term for member in course.family for one in member.recurrences for term in (one.first, one.after)]
    return [*terms, *(member.goes_on for member in course.family)]
