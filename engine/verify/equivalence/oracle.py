"""Proves things about terms, in questions that are kept small.

A question is first asked of just the top of its terms, with a variable for everything below. What is proved of the
variables holds of the terms, and the solver remembers such questions, which come up again and again.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import partial
from itertools import product
from random import Random

from ...deadline import check_time
from ...ir.types import child_count
from ...recursion import recursive
from ...semantics.algebra import Datum
from ...semantics.concrete import CONCRETE
from ...semantics.symbolic import Sym, Symbolic, subterms
from ..solver.pool import Answer, Question, Solver
from ..solver.query import Replay
from ..solver.search import search
from .cuts import (
    Kept,
    apart,
    choice_of,
    independent,
    likeness,
    mentioned,
    operand_pairs,
    replaced,
    top_of,
    with_operands,
)
from .matching import Matcher
from .reasoner import Fact, Reasoner
from .state import Path
from .symbolic_values import Elements, Unproved, Values


class Depth(IntEnum):
    """How much is wanted of what is known about a term. Each has all that those before it have."""

    AT_HAND = 0
    DERIVED = 1
    """Also what takes a few questions to find."""
    COSTLY = 2
    """Also what makes a question harder."""


_EFFORT = 0.25
_SAMPLES = 12
_SMALL_QUESTION = 150
_LARGEST_GUESS = 1500
_SHORT_ARRAY = 4
"""Up to this length, arrays are compared element by element, where constant indices fold away."""
_NEAR = 7
"""How many levels of its terms a question keeps, when it is asked with the conditions of the path."""
_RULE_HEIGHT = 4
"""How far above the place where two terms part they may turn out equal, before only the whole is tried."""


class _Shared:
    """One solver for each thread, since its process takes longer to start than most checks take."""

    local = threading.local()
    QUESTIONS = 20_000
    """A solver remembers every question, so it is replaced after this many."""

    def __init__(self) -> None:
        self.solver = Solver(jobs=1, seconds=60)
        self.asked = 0
        self.close = weakref.finalize(self, self.solver.close)

    @classmethod
    def ask(cls, question: Question) -> Answer:
        shared = getattr(cls.local, "shared", None)
        if shared is None or shared.asked > cls.QUESTIONS:
            shared = cls.local.shared = cls()
        shared.asked += 1
        try:
            return shared.solver.submit(question).answer()
        except BaseException:
            cls.local.shared = None
            shared.close()
            raise


def _is_refuted(replay: Replay) -> bool:
    """Most guesses are false, and a few concrete tries show it sooner than the solver would."""
    random = Random(0)
    # Long float formulas are NaN on both sides for nearly all wilder inputs.
    tame = {
        at: CONCRETE.of(kind).const(random.uniform(1, 2) if kind[0] == "f" else random.randrange(4))
        for at, kind in replay.inputs.items()
    }
    return replay.holds(tame) or search(replay, _SAMPLES) is not None


class SolverNeeded(Exception):
    """A proof that was to do without the solver cannot."""


class Oracle:
    def __init__(self, values: Values, patience: int) -> None:
        self.values = values
        self.patience = patience
        """How many more questions may go without a proof, before only final ones are asked."""
        self.has_solver = True
        self.is_hasty = False
        """Whether only final questions are asked whole."""
        self.facts: dict[Sym, Callable[[Depth], Sequence[Fact]]] = {}
        """What is known of an input."""
        self.reasoner = Reasoner(values, lambda term: self.facts[term](Depth.AT_HAND) if term in self.facts else ())
        self.matcher = Matcher(self.reasoner)
        self.last_resort: Callable[[Iterable[Sym]], bool] = lambda terms: False
        """Spends many questions on more facts about the terms, and says whether it found any."""
        self.models: list[dict[Sym, Datum]] = []
        """Values that refuted a whole question. They may not be reachable, but are good places to look."""
        self.gave_up = False
        """Whether the last whole question was too hard, rather than false."""
        self._equal: dict[Sym, list[tuple[Path, Sym]]] = {}
        self._tried: dict[tuple[Sym, Sym, Path], tuple[Sym, int]] = {}

    @recursive
    def prove(self, goal: Sym, path: Path, given: Sequence[Sym] = (), whole: bool = True) -> bool:
        """Without `whole`, it is only a guess that deserves little effort."""
        if (
            goal is self.values.true
            or self.reasoner.proves(goal, path, given)
            or self._ask(goal, top_of([goal], 3), [])
        ):
            return True
        return self._near(goal, top_of([goal], _NEAR), path, given) or (whole and self.whole(goal, path, given))

    def _near(self, goal: Sym, kept: Kept, path: Path, given: Sequence[Sym] = ()) -> bool:
        """Most questions need no invariant, so it asks first without looking for any."""
        first = self._context(goal, kept, path, given, Depth.AT_HAND)
        if self._ask(goal, *first):
            return True
        second = self._context(goal, kept, path, given, Depth.DERIVED)
        return second != first and self._ask(goal, *second)

    def _context(self, goal: Sym, kept: Kept, path: Path, given: Sequence[Sym], depth: Depth) -> tuple[Kept, list[Sym]]:
        """Those conditions of the path, and facts, that have something in common with the goal."""
        apart = {condition: top_of([condition], _NEAR) for condition in (*given, *path.conditions())}
        context: list[Sym] = []
        seen: set[Sym] = set()
        pending = mentioned(kept, goal)
        for _ in range(3):
            seen.update(pending)
            near = {fact: top_of([fact], _NEAR) for fact in self._facts(pending, path, depth)}
            for condition, top in list(apart.items()):
                if not seen.isdisjoint(mentioned(top, condition)):
                    near[condition] = apart.pop(condition)
            pending = {}
            for condition, top in near.items():
                context.append(condition)
                kept = kept | top
                pending |= {term: None for term in mentioned(top, condition) if term not in seen}
        return kept, context

    def whole(self, goal: Sym, path: Path, given: Sequence[Sym] = ()) -> bool:
        """Asks with all that is known. A refutation is added to `models`."""
        if self._whole(goal, path, given):
            return True
        kept, _ = self._context(goal, top_of([goal], 3 * _NEAR), path, given, Depth.AT_HAND)
        return self.last_resort(mentioned(kept, goal)) and self._whole(goal, path, given)

    def attempt(self, goal: Sym, path: Path) -> Answer:
        """Asks once for a refutation, with all that is known, and takes any that is found as it is."""
        return self._solve(Question(self._refutation(goal, path, ()), effort=3 * _EFFORT, guess=True))

    def _refutation(self, goal: Sym, path: Path, given: Sequence[Sym]) -> Sym:
        context, seen = [*given, *path.conditions()], set()
        pending = [goal, *context]
        while pending:
            terms = [term for term in subterms(pending) if term not in seen]
            seen.update(terms)
            pending = self._facts(terms, path, Depth.COSTLY)
            context += pending
        return self.values.all([*context, self.values.not_(goal)])

    def _whole(self, goal: Sym, path: Path, given: Sequence[Sym]) -> bool:
        answer = self._solve(Question(self._refutation(goal, path, given), effort=_EFFORT))
        self.gave_up = answer.status == "unknown"
        self.patience -= 4 * self.gave_up
        if answer.status == "found":
            self.models.append(answer.values)
        return answer.status == "impossible"

    def _solve(self, question: Question) -> Answer:
        if not self.has_solver:
            raise SolverNeeded
        return _Shared.ask(question)

    def _facts(self, terms: Iterable[Sym], path: Path, depth: Depth) -> list[Sym]:
        terms = [term for term in terms if term in self.facts or term in self.reasoner.intervals]
        known = [fact for term in terms if term in self.facts for fact in self.facts[term](depth)]
        return [
            *(self.as_seen_from(path, fact) for fact in known),
            *(c for term in terms for c in self.reasoner.bounds(term)),
        ]

    def as_seen_from(self, path: Path, fact: Fact) -> Sym:
        """A condition that holds on the path."""
        values, (where, holds) = self.values, fact
        return values.implies(values.all(where.beyond(path) if where else []), holds)

    def _ask(self, goal: Sym, kept: Kept, context: Sequence[Sym]) -> bool:
        """Asks with a variable in place of each term that is not kept."""
        check_time()
        scratch = Symbolic()
        copies: dict[Sym, Sym] = {}

        @recursive
        def copy(term: Sym) -> Sym:
            if term not in copies:
                if term.is_constant:
                    copies[term] = scratch.constant(term.kind, term.payload)
                elif term in kept:
                    copies[term] = with_operands(scratch, term, tuple([copy(arg) for arg in term.args]))
                else:
                    copies[term] = scratch.variable(str(len(copies)), term.kind)
            return copies[term]

        refutation = scratch.all([scratch.not_(copy(goal)), *map(copy, context)])
        question = Question(refutation, effort=_EFFORT, guess=True)
        if _is_refuted(Replay(question.query)):
            return False
        status = self._solve(question).status
        if status == "unknown" and not context and len(question.query) <= _SMALL_QUESTION:
            # It is likely one rule's whole meaning, and will be asked again.
            status = self._solve(Question(refutation, effort=_EFFORT)).status
        self.patience -= 2 * (status == "unknown")
        return status == "impossible"

    def known_as(self, term: Sym, path: Path) -> Sym:
        """The term of the first side that this one has been proved equal to, or else itself."""
        return next((other for where, other in self._equal.get(term, ()) if path.implies(where)), term)

    def adopt(self, wanted: Datum, found: Datum, path: Path, final: bool = False) -> Datum:
        """`found`, with each part that is proved to be an allowed value of that part of `wanted` replaced by it.

        The two sides thus go on with the same terms, and later questions are only about later differences.
        """
        return self._by_parts(partial(self._adopt, path, final), wanted, found)

    def guess(self, wanted: Datum, found: Datum, path: Path) -> Datum:
        """As `adopt`, with little effort."""
        return self._by_parts(lambda a, b: self._descend(a, b, path)[0], wanted, found)

    def match(self, wanted: Datum, found: Datum, path: Path) -> Datum:
        """As `adopt`, without the solver."""
        return self._by_parts(
            lambda a, b: self._learn(a, b, path) if self.matcher.same(a, b, path) else b, wanted, found
        )

    @recursive
    def _by_parts(self, adopt: Callable[[Sym, Sym], Sym], wanted: Datum, found: Datum) -> Datum:
        if wanted is found:
            return found
        if isinstance(found, tuple):
            return tuple([self._by_parts(adopt, a, b) for a, b in zip(wanted, found, strict=True)])
        if isinstance(found, Elements):
            mine, theirs = self._elements(wanted, found)
            return wanted if self._by_parts(adopt, mine, theirs) == mine else found
        return adopt(wanted, found) if isinstance(found, Sym) and wanted.kind == found.kind else found

    def _adopt(self, path: Path, final: bool, wanted: Sym, found: Sym) -> Sym:
        if self.matcher.same(wanted, found, path):
            return self._learn(wanted, found, path)
        if self.patience <= 0 and not final:
            return found
        found = self._descend(wanted, found, path)[0]
        if found is wanted or ((final or not self.is_hasty) and self.whole(self._allowed(wanted, found)[0], path)):
            return self._learn(wanted, found, path)
        self.patience -= 1
        if final:
            raise Unproved
        return found

    def same_paths(self, first: Path | None, second: Path | None) -> bool:
        """None is a path that is never taken."""
        if first is second:
            return True
        if first is None or second is None:
            return self.prove(self.values.false, first or second or Path())
        common = first.common(second)
        wanted, found = (self.values.all(path.conditions(common)) for path in (first, second))
        return self.adopt(wanted, found, common) is wanted

    def _elements(self, wanted: Elements, found: Elements) -> tuple[Datum, Datum]:
        """Two values that are equal only if the arrays are."""
        values, count = self.values, child_count(wanted.type)
        if count and (count <= _SHORT_ARRAY or wanted.form == found.form == "listed"):
            indices = [values.constant("u32", k) for k in range(count)]
            mine, theirs = (tuple([values.part(array.type, array, k) for k in indices]) for array in (wanted, found))
        else:
            mine, theirs = tuple(values.probe(wanted)), tuple(values.probe(found))
        return mine, theirs

    def _learn(self, wanted: Sym, found: Sym, path: Path) -> Sym:
        self._equal.setdefault(found, []).append((path, wanted))
        return wanted

    @recursive
    def _descend(self, wanted: Sym, found: Sym, path: Path) -> tuple[Sym, int]:
        """Tries operands before the whole. Gives `found` as far as it is adopted, and how many levels have failed."""
        if wanted is found or any(
            other is wanted and path.implies(where) for where, other in self._equal.get(found, ())
        ):
            return wanted, 0
        key = (wanted, found, path)
        if key not in self._tried:
            rebuilt, failed = found, 0
            if pairs := operand_pairs(wanted, found):
                adopted = {b: self._descend(a, b, path) for a, b in pairs}
                rebuilt = replaced(self.values, found, {b: term for b, (term, _) in adopted.items()})
                failed = max(levels for _, levels in adopted.values())
            elif choice_of(wanted) is not None:
                results = [result for result in wanted.args[:0:-1] if likeness(result, found)]
                if any(self._descend(result, found, path)[0] is result for result in results):
                    rebuilt = wanted
            if rebuilt is wanted or (failed < _RULE_HEIGHT and self._equals(wanted, rebuilt, path)):
                self._tried[key] = self._learn(wanted, found, path), 0
            else:
                self._tried[key] = rebuilt, failed + 1
        return self._tried[key]

    def _equals(self, wanted: Sym, found: Sym, path: Path) -> bool:
        if self.matcher.same(wanted, found, path):
            return True
        if self.patience <= 0:
            return False
        goal, shared = self._allowed(wanted, found)
        kept = top_of([goal], None, independent(shared))
        if len(kept) > _LARGEST_GUESS:
            return False
        return self._ask(goal, kept, []) or self._near(goal, kept | top_of(shared, _NEAR - 2), path)

    def _allowed(self, wanted: Sym, found: Sym) -> tuple[Sym, list[Sym]]:
        """That `found` is what `wanted` gives, for some way to make its own choices; and the terms that they share."""
        values = self.values
        own, shared = apart(wanted, found)
        choices = [term for term in own if term.is_choice and term.kind in ("bool", found.kind)]
        options = [(values.false, values.true) if term.kind == "bool" else (found,) for term in choices]
        ways = list(product(*options)) if len(choices) <= 3 else [tuple(way[k] for way in options) for k in (0, -1)]
        fixed = {term: term for term in shared}
        variants = [replaced(values, wanted, fixed | dict(zip(choices, way, strict=True))) for way in ways]
        return values.any(values.same(variant, found) for variant in dict.fromkeys([wanted, *variants])), shared
