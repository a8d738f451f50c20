"""Solves the loops of one side in terms of those of the other, plainer one.

Each variable is guessed to equal one of the plain side's, a fixed number of rounds further on for each of its own. The
variables of one loop may follow different loops, and several loops may follow one. Each guess is proved by induction.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

from ....recursion import recursive
from ....semantics.algebra import FLOAT_KINDS
from ....semantics.symbolic import INPUT, Sym, subterms
from ..ranges import WORDS
from ..real_values import RealValues
from .cases import Cases
from .facts import Pace
from .paces import Paces, overlap
from .recurrences import Course, Recurrence, Run
from .solutions import WORD_SIZED

_PARTNERS = 4
"""How many are tried for each variable."""
_PEELED = 2
"""In how many first rounds of a loop the loops within it are looked for."""
_FORMULAS = frozenset({"div", "rem", "shr", "and_", "eq", "select"})


class Guess(NamedTuple):
    pace: Pace
    form: Sym
    """In round 0 it has been proved to be the variable's first value."""


class Matching:
    def __init__(self, cases: Cases, plain_is_first: bool) -> None:
        self.cases = cases
        self.solutions = cases.solutions
        self.values = cases.values
        self.paces = Paces(cases)
        self.plain_is_first = plain_is_first

    def _same(self, plain: Sym, mine: Sym, given: list[Sym]) -> bool:
        return self.cases.same(plain, mine, given) if self.plain_is_first else self.cases.same(mine, plain, given)

    @recursive
    def match(self, courses: Sequence[Course], runs: Sequence[Run]) -> None:
        """`courses` follow each other, and may do the work of any of the runs, or of a loop in one of their rounds."""
        first = [self.values.u32.const(number) for number in range(_PEELED)]
        peeled = [Run(inner, (*run.around, n)) for run in runs for inner in run.course.inner for n in first]
        for course in courses:
            paces = self._match(course, [*runs, *peeled])
            peeled += [run for pace in paces for run in self._within(pace, course.last)]

    def _match(self, course: Course, runs: Sequence[Run]) -> list[Pace]:
        solutions, cases = self.solutions, self.cases
        paces = self.paces.of(course, runs)
        known, earlier = solutions.definitions, cases.paces
        unsolved = solutions.unsolved(course)
        uses = {one: {solutions.recurrence_of(term) for term in self._made_of(one)} - {one} for one in unsolved}
        shares: set[Recurrence] = set()
        guesses = {one: self._guesses(one, paces, shares) for one in unsolved}
        chosen = {one: guess for one in unsolved if one not in shares and (guess := next(guesses[one], None))}
        while True:
            used = list(dict.fromkeys(guess.pace for guess in chosen.values())) or paces[:1]
            cases.paces = [*earlier, *used]
            for one, guess in chosen.items():
                solutions.define(one.head, guess.form)
            self._share_count(course, used)
            self.match(course.inner, [*(run for pace in used for run in self._within(pace, course.round)), *runs])
            wrong = [one for one in chosen if not self._is_kept(one)]
            if not wrong:
                return used
            solutions.restore(known)
            cases.paces = earlier
            # One wrong guess spoils those of the variables that are made from it.
            for one in [one for one in wrong if uses[one].isdisjoint(wrong)] or wrong:
                del chosen[one]
                if guess := next(guesses[one], None):
                    chosen[one] = guess

    def _is_kept(self, one: Recurrence) -> bool:
        return self._same(self.solutions.following(one.head, one.course), one.after, self.cases.continued(one.course))

    def _share_count(self, course: Course, paces: Sequence[Pace]) -> None:
        """Two loops with the very same test have the same last round."""
        solutions = self.solutions
        for pace in paces:
            plain = pace.plain
            if not {course.last.payload, plain.last.payload} & solutions.definitions.keys():
                theirs = solutions.at(plain.goes_on, plain.rounds, (*pace.around, course.round))
                if theirs is solutions.normal(course.goes_on):
                    solutions.define(course.last, solutions.at(plain.last, plain.rounds[:-1], pace.around))

    def _within(self, pace: Pace, number: Sym) -> list[Run]:
        rounds = [tuple(map(self.solutions.normal, around)) for around in pace.rounds(self.values, number)]
        return [Run(inner, around) for around in rounds for inner in pace.plain.inner]

    def _made_of(self, one: Recurrence) -> list[Sym]:
        """The terms that its next value is made of, those of loops within included."""
        solutions, within = self.solutions, one.course.family[1:]
        members, roots = [one], [solutions.normal(one.after)]
        for root in roots:
            for other in map(solutions.recurrence_of, subterms([root])):
                if other and other.course in within and other not in members:
                    members.append(other)
                    roots += map(solutions.normal, (other.first, other.after))
        return subterms(roots)

    def _outline(self, one: Recurrence) -> set[object]:
        terms = [term for term in (*self._made_of(one), one.first) if not self.solutions.recurrence_of(term)]
        return {
            one.name,
            *((term.name, term.domain, term.payload) for term in terms if term.args or term.kind != "u32"),
        }

    def _partners(self, one: Recurrence, paces: Sequence[Pace]) -> list[tuple[Pace, Recurrence]]:
        """The variables of the plain side that are worked out most like this one, and from the same elements."""
        walks, course, outline = self.paces.walks, one.course, self._outline(one)
        mine = walks(Run(course, course.rounds[:-1]), [self.solutions.normal(one.after)])
        scores = {}
        for rank, pace in enumerate(paces):
            for other in pace.plain.recurrences:
                kinds = {one.head.kind, other.head.kind}
                if (
                    (len(kinds) == 1 or kinds <= WORD_SIZED)
                    and other.indices == one.indices
                    and other.after is not other.head
                ):
                    agreement = self.paces.agreement(pace, mine, walks(Run(pace.plain, pace.around), [other.after]))
                    scores[pace, other] = (
                        agreement + overlap(outline, self._outline(other)) - rank / 16 - len(kinds) / 2
                    )
        return sorted(scores, key=lambda pair: -scores[pair])[:_PARTNERS]

    def _guesses(self, one: Recurrence, paces: Sequence[Pace], shares: set[Recurrence]) -> Iterator[Guess]:
        """`shares` gains the variables that a guess is made from, which must have none of their own."""
        solutions, cases, values, course = self.solutions, self.cases, self.values, one.course
        zero, partners = values.u32.const(0), self._partners(one, paces)
        sums = [found for pair in partners if (found := self._as_sum(one, *pair) or self._as_real_sum(one, *pair))]
        for guess, others in sums:
            if others:
                shares.update(others)
                yield guess
        for pace, other in partners:
            if pace.stride > 0:
                for form in (solutions.as_kind(form, one.head.kind) for form in self._forms(pace, other)):
                    start, given = solutions.in_round(form, course, zero), cases.entered(course)
                    if self._same(start, one.first, given):
                        yield Guess(pace, form)
                    elif self._same(start, one.first, [*given, values.u32.lt(zero, course.last)]):
                        yield Guess(pace, values.merge(values.u32.eq(course.round, zero), one.first, form))
                    else:
                        break
        yield from (guess for guess, others in sums if not others)
        yield from self._formulas(one, paces[:1])

    def _forms(self, pace: Pace, other: Recurrence) -> Iterator[Sym]:
        """The plain side's variable at that pace. If rounds may pass the plain loop's end, it stays as it was there."""
        solutions, values, plain = self.solutions, self.values, pace.plain
        *around, number = pace.rounds(values, pace.course.round)[0]
        yield solutions.at(other.head, plain.rounds, (*around, number))
        last = solutions.at(plain.last, plain.rounds[:-1], around)
        within = values.u32.lt(pace.rounds(values, pace.course.round)[-1][-1], last)
        if not self.cases.holds(within, self.cases.continued(pace.course)):
            yield solutions.at(
                other.head, plain.rounds, (*around, values.merge(values.u32.lt(number, last), number, last))
            )

    def _addend(self, one: Recurrence) -> Sym:
        """What a round adds to an integer, if it only adds to it."""
        values = self.values
        after = self.solutions.normal(one.after)
        return values.unsigned(self.solutions.at(after, [one.head], [values.constant(one.head.kind, 0)]))

    def _as_sum(self, one: Recurrence, pace: Pace, other: Recurrence) -> tuple[Guess, list[Recurrence]] | None:
        """A sum of integers may start elsewhere, be scaled, run backwards, or be shared out among later variables."""
        solutions, values, u32, course = self.solutions, self.values, self.values.u32, one.course
        if one.head.kind not in WORDS or other.head.kind not in WORDS or one.indices:
            return None
        addends = [solutions.at(self._addend(other), other.course.rounds, n) for n in pace.rounds(values, course.round)]
        wanted, mine = reduce(u32.add, addends), self._addend(one)
        factor = values.polynomials.quotient(mine, wanted)
        if factor is None or solutions.depends_on_rounds(factor, course):
            factor = u32.const(1)
        rest = u32.sub(u32.mul(wanted, factor), mine)
        others: list[Recurrence] = []
        unsolved = solutions.unsolved(course)
        for later in unsolved[unsolved.index(one) + 1 :] if one in unsolved else ():
            if later.head.kind == one.head.kind and not later.indices:
                less = u32.sub(rest, self._addend(later))
                if len(values.polynomials.of(less)) < len(values.polynomials.of(rest)):
                    rest, others = less, [*others, later]
        if rest is not u32.const(0):
            return None
        *around, number = pace.rounds(values, course.round)[0]
        total = values.unsigned(
            solutions.at(other.head, other.course.rounds, (*around, values.plus(number, pace.stride < 0)))
        )
        gain = u32.mul(factor, u32.sub(total, solutions.in_round(total, course, u32.const(0))))
        form = (u32.add if pace.stride > 0 else u32.sub)(values.unsigned(one.first), gain)
        for later in others:
            form = u32.sub(form, u32.sub(values.unsigned(later.head), values.unsigned(later.first)))
        return Guess(pace, solutions.as_kind(form, one.head.kind)), others

    def _as_real_sum(self, one: Recurrence, pace: Pace, other: Recurrence) -> tuple[Guess, list[Recurrence]] | None:
        """The same of floats, where they are real numbers. Equal sums are then one term."""
        solutions, values, course, kind = self.solutions, self.values, one.course, one.head.kind
        if not isinstance(values, RealValues) or kind not in FLOAT_KINDS or kind != other.head.kind or one.indices:
            return None
        s, unsolved = values.of(kind), solutions.unsolved(course)

        def addend(variable: Recurrence) -> Sym:
            return solutions.at(solutions.normal(variable.after), [variable.head], [s.const(0)])

        rounds = pace.rounds(values, course.round)
        wanted = reduce(s.add, [solutions.at(addend(other), other.course.rounds, n) for n in rounds])
        following = unsolved[unsolved.index(one) + 1 :] if one in unsolved else []
        laters = [later for later in following if later.head.kind == kind and not later.indices]
        operands = addend(one).args if addend(one).name == "mul" else ()
        factors = [s.const(1), *(arg for arg in operands if not solutions.depends_on_rounds(arg, course))]
        for factor, step in product(factors, (1, 2, 3, 4)):  # The lanes of a vector come in turn.
            for others in (laters[step - 1 :: step][:count] for count in range(len(rounds))):
                if reduce(s.add, map(addend, (one, *others))) is s.mul(wanted, factor):
                    *around, number = rounds[0]
                    total = solutions.at(
                        other.head, other.course.rounds, (*around, values.plus(number, pace.stride < 0))
                    )
                    gain = s.mul(factor, s.sub(total, solutions.in_round(total, course, values.u32.const(0))))
                    form = (s.add if pace.stride > 0 else s.sub)(one.first, gain)
                    for later in others:
                        form = s.sub(form, s.sub(later.head, later.first))
                    return Guess(pace, form), others
        return None

    def _formulas(self, one: Recurrence, paces: Sequence[Pace]) -> Iterator[Guess]:
        """What the plain side works out from its counters in every round, such as `i % 3`."""
        solutions, course, zero = self.solutions, one.course, self.values.u32.const(0)
        inputs = [term for term in self._made_of(one) if term.name == INPUT and not solutions.recurrence_of(term)]
        if not all(solutions.is_of_counters(term, course) for term in inputs):
            return
        for pace in paces:
            rounds = pace.rounds(self.values, course.round)[0]
            work = [solutions.at(other.after, pace.plain.rounds, rounds) for other in pace.plain.recurrences]
            for term in subterms(work):
                if (
                    term.name in _FORMULAS
                    and term.kind == one.head.kind
                    and solutions.depends_on_rounds(term, course)
                    and solutions.is_of_counters(term, course)
                    and self._same(solutions.in_round(term, course, zero), one.first, self.cases.entered(course))
                ):
                    yield Guess(pace, term)
