"""Proves things of terms that mention loops, case by case.

The solver is asked only for a way in which the counts could fall that no case covers yet, such as "two rounds are left
over". In each case the tests of the tail have known answers and later rounds unfold to earlier ones, after which the
two terms are mostly the same.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from random import Random

from ....recursion import recursive
from ....semantics.algebra import FLOAT_KINDS, Datum
from ....semantics.concrete import CONCRETE
from ....semantics.symbolic import INPUT, Sym, subterms
from ...solver.pool import Answer
from ...solver.query import evaluate
from ..cuts import with_operands
from ..state import Path
from .facts import FIRST_ROUNDS, Facts
from .recurrences import Run, place_in
from .solutions import MOST_UNFOLDED

_MOST_CASES = 24
_EARLY_LOOPS = 2
"""Of how many runs at once one case may fix the round."""

Model = dict[Sym, Datum]
Rounds = dict[Run, dict[Sym, None]]


def _tame(term: Sym) -> Datum:
    number = Random(term.order).uniform(1, 9)
    return CONCRETE.of(term.kind).const(number if term.kind in FLOAT_KINDS else int(number))


class Cases(Facts):
    def same(self, wanted: Sym, found: Sym, given: Iterable[Sym], exactly: bool = False) -> bool:
        """Whether `found`, of the second side, is an allowed value of `wanted` wherever the conditions hold."""
        return self._same([wanted, found], given, exactly, _EARLY_LOOPS)

    @recursive
    def _same(self, terms: list[Sym], given: Iterable[Sym], exactly: bool, early_loops: int) -> bool:
        values, solutions = self.values, self.solutions
        conditions = [solutions.normal(condition) for condition in given]
        terms = [solutions.normal(term) for term in terms]
        if terms[0] is not terms[1]:
            terms = solutions.in_case(terms, values.assumed(conditions), {})
        if terms[0] is terms[1]:
            return True
        early_cases = 0
        for _ in range(_MOST_CASES):
            path = self.path(conditions, terms)
            tests, rounds = self._open_tests(terms, path), self._open_rounds(terms)
            case: list[Sym] = []
            narrowed = terms
            if tests or any(len(numbers) > 1 for numbers in rounds.values()):
                example = self._ask(values.false, path)
                if example.status != "found":
                    return example.status == "impossible"
                case, narrowed = self._case(terms, tests, example.values)
            is_early = narrowed == terms
            if is_early and (place := self._open_place(terms)):
                there = [values.substitute(term, dict([place])) for term in (*terms, *conditions)]
                elsewhere = [*conditions, values.not_(values.u32.eq(*place))]
                return all(
                    self._same(*part, exactly, early_loops) for part in ((there[:2], there[2:]), (terms, elsewhere))
                )
            if is_early:
                answer = self._directly(terms, path, exactly)
                if answer.status != "found":
                    return answer.status == "impossible"
                case, narrowed = self._early_case(terms, rounds, answer.values)
                early_cases += 1
                if narrowed == terms or early_cases > FIRST_ROUNDS or not early_loops:
                    self.doubts.append((values.same(*terms), conditions))
                    return False
            if not self._same(narrowed, [*conditions, *case], exactly, early_loops - is_early):
                return False
            if (covered := values.all(case)) is values.true:
                return True
            conditions.append(values.not_(covered))
        return False

    def _open_place(self, terms: list[Sym]) -> tuple[Sym, Sym] | None:
        """A variable that stands for any index, and a place that only one of the terms stores to."""
        tests = (term.args[0] for term in self._unshared(terms) if term.name == "select")
        return next((place for test in tests if (place := place_in(test))), None)

    def _directly(self, terms: list[Sym], path: Path, exactly: bool) -> Answer:
        parts, goal = subterms(terms), self.values.same(*terms)
        has_choices = any(term.is_choice for term in parts)
        if not has_choices and any(term.kind in FLOAT_KINDS for term in parts):
            # The solver is slow to find floats that differ, though nearly any will do.
            example = self._ask(self.values.false, path)
            if example.status != "found":
                return example
            tame = {term: _tame(term) for term in parts if term.name == INPUT and term not in example.values}
            if not evaluate([goal], example.values | tame)[goal]:
                return Answer("found", example.values | tame)
        if has_choices and not exactly and self.oracle.guess(terms[0], terms[1], path) is terms[0]:
            return Answer("impossible")
        return self._ask(goal, path)

    def _unshared(self, terms: list[Sym]) -> list[Sym]:
        mine, theirs = (subterms([term]) for term in terms)
        shared = set(mine).intersection(theirs)
        return [term for term in (*mine, *theirs) if term not in shared]

    def _open_tests(self, terms: list[Sym], path: Path) -> list[Sym]:
        """The conditions in the terms that are about nothing but what the path and the rounds are about."""
        about = [*path.conditions(), *(n for term in subterms(terms) for _, n in self.solutions.rounds_in(term))]
        settled = {term for term in subterms(about) if term.name == INPUT and not term.is_choice}
        for term in subterms(terms):
            if term.name != INPUT and term.kind not in FLOAT_KINDS and all(arg in settled for arg in term.args):
                settled.add(term)
        tests = (term.args[0] for term in self._unshared(terms) if term.name == "select")
        return [test for test in dict.fromkeys(tests) if test in settled]

    def _open_rounds(self, terms: list[Sym]) -> Rounds:
        """For each run in which the terms differ: the rounds in which they take its unknowns."""
        found: Rounds = defaultdict(dict)
        for term in subterms(terms):
            for run, number in self.solutions.rounds_in(term):
                found[run][number] = None
        return {run: found[run] for term in self._unshared(terms) for run, _ in self.solutions.rounds_in(term)}

    def _case(self, terms: list[Sym], tests: list[Sym], model: Model) -> tuple[list[Sym], list[Sym]]:
        """Conditions that hold in the model, and the terms under them."""
        values, solutions, u32 = self.values, self.solutions, self.values.u32
        value = evaluate(tests, model)
        case = [test if value[test] else values.not_(test) for test in tests]
        terms = solutions.in_case(terms, values.assumed(case), {})
        for run, numbers in self._open_rounds(terms).items():
            value = evaluate(list(numbers), model)
            ordered = sorted(numbers, key=lambda number: (value[number], number.order))
            later: dict[tuple[Run, Sym], Sym] = {}
            lowest, related = ordered[0], terms
            for low, high in pairwise(ordered):
                if value[high] - value[low] > MOST_UNFOLDED or value[high] - value[lowest] > 2 * MOST_UNFOLDED:
                    lowest = high
                    continue
                chain = [values.plus(lowest, more) for more in range(value[high] - value[lowest] + 1)]
                case += [u32.eq(high, chain[-1]), u32.le(lowest, chain[-1])]
                later |= {(run, number): previous for previous, number in pairwise(chain)}
                related = self._renumbered(related, run, high, chain[-1])
            # What this unfolds to may have rounds that the model says nothing of.
            if (related := solutions.in_case(related, values.assumed(case), later)) != terms:
                return case, related
        return case, terms

    def _renumbered(self, terms: list[Sym], run: Run, old: Sym, new: Sym) -> list[Sym]:
        """With the number of one round written in another way, wherever it stands for that round."""
        values, depth, rebuilt = self.values, len(run.around), dict[Sym, Sym]()
        for term in subterms(terms):
            args = [rebuilt[arg] for arg in term.args]
            if (run, old) in self.solutions.rounds_in(term):
                args[depth] = new
            rebuilt[term] = with_operands(values, term, tuple(args))
        return [rebuilt[term] for term in terms]

    def _early_case(self, terms: list[Sym], rounds: Rounds, model: Model) -> tuple[list[Sym], list[Sym]]:
        """A round that is one of its loop's first in the model, the innermost, and the terms where it is that one."""
        u32 = self.values.u32
        for run, numbers in sorted(rounds.items(), key=lambda item: -len(item[0].around)):
            value = evaluate(list(numbers), model)
            for number in numbers:
                if value[number] < FIRST_ROUNDS and not number.is_constant:
                    early = u32.const(value[number])
                    narrowed = self.solutions.in_case(self._renumbered(terms, run, number, early), {}, {})
                    return [u32.eq(number, early)], narrowed
        return [], terms
