"""Proves things about terms, in questions that are kept small.

A question is first asked of just the top of its terms, with a variable for everything below. What is proved of the
variables holds of the terms, and the solver remembers such questions, which come up again and again.
"""

from __future__ import annotations

import heapq
import threading
import weakref
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import product

from ...ir.types import child_count
from ...semantics.algebra import Value
from ...semantics.symbolic import INPUT, Symbolic, Term, subterms
from ..formula import Replay
from ..search import search
from ..solver import Answer, Question, Solver
from .state import Path
from .values import Elements, Unproved, Values

Fact = tuple[Path | None, Term]
"""A condition that holds wherever the path does."""

_Kept = dict[Term, None]

_EFFORT = 0.25
_SAMPLES = 12
"""Most guesses are false, and that many concrete tries show it sooner than the solver would."""
_SMALL_QUESTION = 150
_LARGEST_GUESS = 1500
_SHORT_ARRAY = 4
"""Up to this length, arrays are compared element by element, where constant indices fold away."""
_NEAR = 7
"""How many levels of its terms a question keeps, when it is asked with the conditions of the path."""
_RULE_HEIGHT = 4
"""How far above the place where two terms part they may turn out equal, before only the whole is tried."""
_COMMUTATIVE = frozenset({"add", "mul", "and_", "or_", "xor", "eq", "same"})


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


class Oracle:
    def __init__(self, values: Values, patience: int) -> None:
        self.values = values
        self.patience = patience
        """How many more questions may go without a proof, before only final ones are asked."""
        self.facts: dict[Term, Callable[[bool], Sequence[Fact]]] = {}
        """What is known of an input. The argument says whether costly facts are wanted too."""
        self.models: list[dict[Term, Value]] = []
        """Values that refuted a whole question. They may not be reachable, but are good places to look."""
        self.gave_up = False
        """Whether the last whole question was too hard, rather than false."""
        self._equal: dict[Term, list[tuple[Path, Term]]] = {}
        self._tried: dict[tuple[Term, Term, Path], tuple[Term, int]] = {}

    def prove(self, goal: Term, path: Path, given: Sequence[Term] = (), whole: bool = True) -> bool:
        """Without `whole`, it is only a guess that deserves little effort."""
        if goal is self.values.true or self._ask(goal, _top([goal], 3), []):
            return True
        return self._near(goal, _top([goal], _NEAR), path, given) or (whole and self.whole(goal, path, given))

    def _near(self, goal: Term, kept: _Kept, path: Path, given: Sequence[Term] = ()) -> bool:
        """Asks with those conditions of the path, and facts, that have something in common with the goal."""
        apart = {condition: _top([condition], _NEAR) for condition in (*given, *path.conditions())}
        context: list[Term] = []
        seen: set[Term] = set()
        pending = _mentioned(kept, goal)
        for _ in range(3):
            seen.update(pending)
            near = {fact: _top([fact], _NEAR) for fact in self._facts(pending, path, False)}
            for condition, top in list(apart.items()):
                if not seen.isdisjoint(_mentioned(top, condition)):
                    near[condition] = apart.pop(condition)
            pending = {}
            for condition, top in near.items():
                context.append(condition)
                kept = kept | top
                pending |= {term: None for term in _mentioned(top, condition) if term not in seen}
        return self._ask(goal, kept, context)

    def whole(self, goal: Term, path: Path, given: Sequence[Term] = ()) -> bool:
        """Asks with all that is known. A refutation is added to `models`."""
        context, seen = [*given, *path.conditions()], set()
        pending = [goal, *context]
        while pending:
            terms = [term for term in subterms(pending) if term not in seen]
            seen.update(terms)
            pending = self._facts(terms, path, True)
            context += pending
        values = self.values
        answer = _Shared.ask(Question(values.all([*context, values.not_(goal)]), effort=_EFFORT))
        self.gave_up = answer.status == "unknown"
        self.patience -= 4 * self.gave_up
        if answer.status == "found":
            self.models.append(answer.values)
        return answer.status == "impossible"

    def _facts(self, terms: Iterable[Term], path: Path, costly: bool) -> list[Term]:
        values, found = self.values, []
        for term in terms:
            for where, fact in self.facts[term](costly) if term in self.facts else ():
                premises = where.conditions(where.common(path)) if where else []
                found.append(values.any([values.not_(values.all(premises)), fact]))
        return found

    def _ask(self, goal: Term, kept: _Kept, context: Sequence[Term]) -> bool:
        """Asks with a variable in place of each term that is not kept."""
        scratch = Symbolic()
        copies: dict[Term, Term] = {}

        def copy(term: Term) -> Term:
            if term not in copies:
                if term.is_constant:
                    copies[term] = scratch.constant(term.kind, term.payload)
                elif term in kept:
                    copies[term] = _rebuilt(scratch, term, tuple([copy(arg) for arg in term.args]))
                else:
                    copies[term] = scratch.variable(str(len(copies)), term.kind)
            return copies[term]

        refutation = scratch.all([scratch.not_(copy(goal)), *map(copy, context)])
        question = Question(refutation, effort=_EFFORT, guess=True)
        if search(Replay(question.formula), _SAMPLES) is not None:
            return False
        status = _Shared.ask(question).status
        if status == "unknown" and not context and len(question.formula) <= _SMALL_QUESTION:
            # It is likely one rule's whole meaning, and will be asked again.
            status = _Shared.ask(Question(refutation, effort=_EFFORT)).status
        self.patience -= status == "unknown"
        return status == "impossible"

    def known_as(self, term: Term, path: Path) -> Term:
        """The term of the first side that this one has been proved equal to, or else itself."""
        return next((other for where, other in self._equal.get(term, ()) if path.implies(where)), term)

    def adopt(self, wanted: Value, found: Value, path: Path, final: bool = False) -> Value:
        """`found`, with each part that is proved to be an allowed value of that part of `wanted` replaced by it.

        The two sides thus go on with the same terms, and later questions are only about later differences.
        """
        if wanted is found or (self.patience <= 0 and not final):
            return found
        if isinstance(found, tuple):
            return tuple([self.adopt(a, b, path, final) for a, b in zip(wanted, found, strict=True)])
        if isinstance(found, Elements):
            return wanted if self._same_elements(wanted, found, path, final) else found
        if not isinstance(found, Term) or wanted.kind != found.kind:
            return found
        found = self._descend(wanted, found, path)[0]
        if found is wanted or self.whole(self._allowed(wanted, found)[0], path):
            return self._learn(wanted, found, path)
        self.patience -= 1
        if final:
            raise Unproved
        return found

    def guess(self, wanted: Term, found: Term, path: Path) -> Term:
        """As `adopt`, with little effort."""
        return self._descend(wanted, found, path)[0]

    def _same_elements(self, wanted: Elements, found: Elements, path: Path, final: bool) -> bool:
        values, count = self.values, child_count(wanted.type)
        if count and (count <= _SHORT_ARRAY or wanted.form == found.form == "listed"):
            indices = [values.constant("u32", k) for k in range(count)]
            mine, theirs = (tuple([values.part(array.type, array, k) for k in indices]) for array in (wanted, found))
        else:
            mine, theirs = tuple(values.probe(wanted)), tuple(values.probe(found))
        return bool(self.adopt(mine, theirs, path, final) == mine)

    def _learn(self, wanted: Term, found: Term, path: Path) -> Term:
        self._equal.setdefault(found, []).append((path, wanted))
        return wanted

    def _descend(self, wanted: Term, found: Term, path: Path) -> tuple[Term, int]:
        """Tries operands before the whole. Gives `found` as far as it is adopted, and how many levels have failed."""
        if wanted is found or any(
            other is wanted and path.implies(where) for where, other in self._equal.get(found, ())
        ):
            return wanted, 0
        key = (wanted, found, path)
        if key not in self._tried:
            rebuilt, failed = found, 0
            mine, theirs = _choice_of(wanted), _choice_of(found)
            if mine is not None and theirs is not None and _head(mine) == _head(theirs):
                # One operation with several allowed results: only its operands can differ.
                pairs = [self._descend(a, b, path) for a, b in zip(_matched(mine, theirs), theirs.args, strict=True)]
                rebuilt = _replaced(self.values, found, {b: a for b, (a, _) in zip(theirs.args, pairs, strict=True)})
                failed = max(levels for _, levels in pairs)
            elif mine is not None:
                results = [result for result in wanted.args[:0:-1] if result is not mine and _likeness(result, found)]
                if any(self._descend(result, found, path)[0] is result for result in results):
                    rebuilt = wanted
            elif theirs is None and _head(wanted) == _head(found):
                pairs = [self._descend(a, b, path) for a, b in zip(_matched(wanted, found), found.args, strict=True)]
                rebuilt = _rebuilt(self.values, found, tuple([term for term, _ in pairs]))
                failed = max((levels for _, levels in pairs), default=0)
            if rebuilt is wanted or (failed < _RULE_HEIGHT and self._equals(wanted, rebuilt, path)):
                self._tried[key] = self._learn(wanted, found, path), 0
            else:
                self._tried[key] = rebuilt, failed + 1
        return self._tried[key]

    def _equals(self, wanted: Term, found: Term, path: Path) -> bool:
        if self.patience <= 0:
            return False
        goal, shared = self._allowed(wanted, found)
        kept = _top([goal], None, _independent(shared))
        if len(kept) > _LARGEST_GUESS:
            return False
        return self._ask(goal, kept, []) or self._near(goal, kept | _top(shared, _NEAR - 2), path)

    def _allowed(self, wanted: Term, found: Term) -> tuple[Term, list[Term]]:
        """That `found` is what `wanted` gives, for some way to make its own choices; and the terms that they share."""
        values = self.values
        own, shared = _apart(wanted, found)
        choices = [term for term in own if term.is_choice and term.kind in ("bool", found.kind)]
        options = [(values.false, values.true) if term.kind == "bool" else (found,) for term in choices]
        ways = list(product(*options)) if len(choices) <= 3 else [tuple(way[k] for way in options) for k in (0, -1)]
        fixed = {term: term for term in shared}
        variants = [_replaced(values, wanted, fixed | dict(zip(choices, way, strict=True))) for way in ways]
        return values.any(values.same(variant, found) for variant in dict.fromkeys([wanted, *variants])), shared


def _head(term: Term) -> tuple[object, ...]:
    return term.name, term.domain, term.payload, len(term.args), *(arg.kind for arg in term.args)


def _choice_of(term: Term) -> Term | None:
    """If the term allows several results: the unknown that decides, whose operands are the operation's."""
    return next((arg for arg in term.args[:2] if arg.is_choice), None) if term.name == "select" else None


def _replaced(algebra: Symbolic, term: Term, replacements: dict[Term, Term]) -> Term:
    if term not in replacements:
        args = tuple([_replaced(algebra, arg, replacements) for arg in term.args])
        replacements[term] = term if args == term.args else _rebuilt(algebra, term, args)
    return replacements[term]


def _likeness(first: Term, second: Term, depth: int = 3) -> float:
    if first is second:
        return 2
    if not depth or not first.args or _head(first) != _head(second):
        return 0
    mine, theirs = _choice_of(first), _choice_of(second)
    if mine is not None or theirs is not None:
        return 0 if mine is None or theirs is None else _likeness(mine, theirs, depth)
    pairs = zip(_matched(first, second, depth - 1), second.args, strict=True)
    return 0.5 + sum(_likeness(a, b, depth - 1) for a, b in pairs) / len(first.args) / 2


def _matched(wanted: Term, found: Term, depth: int = 3) -> tuple[Term, ...]:
    """The operands of `wanted`, swapped if they may be and then look more like those of `found`."""
    if wanted.name not in _COMMUTATIVE and wanted.payload not in ("?min", "?max"):
        return wanted.args
    orders = (wanted.args, wanted.args[::-1])
    return max(orders, key=lambda args: sum(_likeness(a, b, depth) for a, b in zip(args, found.args, strict=True)))


def _rebuilt(algebra: Symbolic, term: Term, args: tuple[Term, ...]) -> Term:
    if term.name == INPUT:
        return algebra.uninterpreted(term.payload, args, term.kind)
    return algebra.apply(term.name, term.domain, args) if args else term


def _top(roots: Iterable[Term], levels: int | None, edge: Container[Term] = ()) -> _Kept:
    """The terms within so many levels of the roots, and above the edge."""
    kept: _Kept = {}
    level = list(roots)
    while level and levels != 0:
        level = [term for term in dict.fromkeys(level) if term not in kept and term not in edge]
        kept |= dict.fromkeys(level)
        level = [arg for term in level for arg in term.args]
        levels = levels and levels - 1
    return kept


def _independent(terms: list[Term]) -> set[Term]:
    """Without those that are simple functions of the others, such as the test whether one of them is NaN."""
    all_terms = set(terms)

    def follows(term: Term, levels: int) -> bool:
        parts = [arg for arg in term.args if not arg.is_constant]
        return bool(levels and parts) and all(arg in all_terms or follows(arg, levels - 1) for arg in parts)

    return {term for term in terms if not follows(term, 3)}


def _mentioned(kept: _Kept, root: Term) -> _Kept:
    return {term: None for above in (root, *kept) for term in (above, *above.args) if not term.is_constant}


def _apart(first: Term, second: Term) -> tuple[list[Term], list[Term]]:
    """The terms under the first alone, and the highest that are under both."""
    sides = {first: 1}
    sides[second] = sides.get(second, 0) | 2
    edge = {first: None, second: None}
    heap = sorted((-term.order, term) for term in sides)
    unshared = sum(side != 3 for side in sides.values())
    # Operands are older than their users, so a term's sides are settled when it is the newest left.
    while unshared:
        term = heapq.heappop(heap)[1]
        side = sides[term]
        unshared -= side != 3
        for arg in term.args:
            old = sides.get(arg, 0)
            if not old:
                heapq.heappush(heap, (-arg.order, arg))
            sides[arg] = old | side
            unshared += (sides[arg] != 3) - (old in (1, 2))
            if side != 3:
                edge[arg] = None
    return [term for term in edge if sides[term] == 1], [term for term in edge if sides[term] == 3]
