"""Proves rules: each at every type that it covers, lane by lane, on every core."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

from ...rules import Inference, Instance, Rule
from ...semantics.algebra import FLOAT_KINDS, MODEL_WORDS, Datum, Model, scalars_of
from ...semantics.symbolic import Sym
from ..solver.pool import Question, Solver
from ..solver.query import evaluate
from .counterexamples import Counterexample, counterexample
from .obligations import Obligation, claim_of
from .real_obligations import may_be_fast_math, real_claim_of
from .refinement import allows, choices_in, every_way, plainly_differ, specified, variables_in

Verdict: TypeAlias = Literal["proved", "refuted", "tested", "assumed", "unknown"]
Progress: TypeAlias = Callable[[int, int], object]
"""Called with the number of rules that are done, and the number in all."""

SAMPLES = 20_000
"""How many inputs an approximate rule is tested on."""


@dataclass(frozen=True)
class Proof:
    """The verdict on one rule."""

    rule: str
    verdict: Verdict
    counterexample: Counterexample | None = None
    reason: str = ""
    """Why the verdict is `unknown`, or what an `assumed` rule says."""
    notes: tuple[str, ...] = ()
    """What is doubtful about a rule that is right, and what in the specification it relies on."""
    file: str = ""
    line: int = 0
    repeatable: bool = True
    """False if the solver was cut short, so that another try might do better."""
    restates: bool = False
    """Whether it is proved with no solver: once each operation is replaced by its definition, the sides are one."""
    suggestion: str = ""
    """For a refuted rule: the whole declaration with a small change that has been proved, if one was found."""
    model: Model = "exact"
    """`real` if the verdict takes floats for real numbers, as that on a `@fast_math` rule does."""

    @property
    def accepted(self) -> bool:
        """Whether the rule may be used."""
        return self.verdict not in ("refuted", "unknown")

    def __bool__(self) -> bool:
        """So that `assert all(prove(...))` can fail."""
        return self.accepted

    @property
    def explanation(self) -> str:
        first, *rest = self.suggestion.splitlines() or [""]
        hint = ["  try   " + first, *(" " * 8 + line for line in rest)] if first else []
        return "\n".join([str(self.counterexample or self.reason), *hint])

    def __str__(self) -> str:
        head = f"{self.file}:{self.line}: {self.rule}: {self.verdict}{MODEL_WORDS[self.model]}"
        return "\n".join(
            [f"{head}: {self.explanation}" if self.explanation else head, *map("  note: {}".format, self.notes)]
        )


@dataclass(frozen=True)
class _Failure:
    """An obligation that was not met. Without a counterexample, it was not broken either."""

    reason: str
    counterexample: Counterexample | None = None
    repeatable: bool = True


class _Case:
    """The questions about one instance."""

    def __init__(self, instance: Instance | Inference, briefly: bool = False, over_reals: bool = False) -> None:
        self._ask = partial(Question, guess=briefly)
        self.claim = claim = (real_claim_of if over_reals else claim_of)(instance)
        self.where = f" with {instance.label}" if instance.label else ""
        self._groups = claim.hypothesis_groups()
        self.possible = [self._ask(group) for _, group in self._groups]
        """Whether each group of hypotheses can hold."""
        self.occasions = list(map(self._ask, claim.occasions))
        """Whether it can apply to each lane. The first nearly always settles that, so the rest wait until needed."""
        self.questions = [(obligation, self._question(obligation)) for obligation in claim.obligations]
        self.reached = [Question(group, SAMPLES) for _, group in self._groups if instance.rule.tolerance is not None]
        """Whether the inputs that are sampled ever meet them."""
        self.widening = [
            Question(self._given(plainly_differ(claim.algebra, *reversed(obligation.compared))), guess=True)
            for obligation in (claim.obligations if instance.rule.kind == "rule" else ())
            if obligation.compared and isinstance(obligation.compared[0], Sym) and choices_in(obligation.compared[0])
        ]
        """Whether the left side allows a result that the right side does not."""

    def all_questions(self) -> list[Question]:
        asked = (question for _, question in self.questions)
        return [*self.possible, *self.occasions[:1], *asked, *self.reached, *self.widening]

    def _given(self, failure: Sym) -> Sym:
        """The failure with only the hypotheses that bear on it, so that equal lanes ask equal questions."""
        if not self._groups or failure is self.claim.algebra.false:
            return failure
        if self.claim.algebra.not_(failure) in self.claim.hypotheses:
            return self.claim.algebra.false
        variables = set(variables_in(failure))
        return self.claim.algebra.all([failure, *(group for others, group in self._groups if others & variables)])

    def _question(self, obligation: Obligation) -> Question:
        return self._ask(self._given(obligation.failure), SAMPLES if obligation.sampled else 0)

    def restates(self) -> bool:
        return not self.claim.allowances and all(question.is_settled for _, question in self.questions)

    def never_applies(self, solver: Solver) -> bool:
        def is_impossible(question: Question) -> bool:
            return solver.submit(question).answer().status == "impossible"

        has_no_lane = bool(self.occasions) and all(map(is_impossible, self.occasions))
        return has_no_lane or any(map(is_impossible, self.possible))

    def failures(self, solver: Solver) -> Iterator[_Failure]:
        claim = self.claim
        if claim.obstacle:
            yield _Failure(claim.obstacle)
        if any(question.answer().status != "found" for question in self.reached):
            yield _Failure(f"no input that was tried meets its condition{self.where}")
        for obligation, question in self.questions:
            answer = question.answer()
            if answer.status == "found":
                yield self._refutation(solver, obligation, answer.values)
            elif answer.status == "unknown" and (answer.interrupted or not obligation.sampled):
                cause = "ran out of time" if answer.interrupted else "gave up, and a search found no counterexample"
                yield _Failure(f"the solver {cause}{self.where}", repeatable=not answer.interrupted)

    def _refutation(self, solver: Solver, obligation: Obligation, found: dict[Sym, Datum]) -> _Failure:
        claim, algebra = self.claim, self.claim.algebra
        if claim.doubt:
            return _Failure(claim.doubt)
        if claim.real_text:  # Its questions are whole, and the solver has replayed them.
            return _Failure("", counterexample(claim, obligation.complaint, found))
        found = self._plain_difference(solver, obligation) or found
        # The lanes that the question left out must meet the condition too.
        found = {term: value for question in self.possible for term, value in question.answer().values.items()} | found
        if not self._is_real(solver, obligation, found):
            extra = [specified(algebra, obligation.compared[0])] if obligation.compared else []
            answer = solver.find(algebra.all([obligation.failure, *claim.hypotheses, *claim.circumstances, *extra]))
            found = answer.values
            if answer.status != "found" or not self._is_real(solver, obligation, found):
                return _Failure(f"the left side allows too many results for the prover to try{self.where}")
        return _Failure("", counterexample(claim, obligation.complaint, found))

    def _plain_difference(self, solver: Solver, obligation: Obligation) -> dict[Sym, Datum]:
        """Inputs that show more than the sign of a zero or a NaN, if a short search finds any."""
        left, right = obligation.compared or (None, None)
        if not isinstance(left, Sym) or not isinstance(right, Sym) or left.kind not in FLOAT_KINDS:
            return {}
        plain = plainly_differ(self.claim.algebra, left, right)
        return solver.submit(Question(self._given(plain), samples=500)).answer().values

    def _is_real(self, solver: Solver, obligation: Obligation, found: dict[Sym, Datum]) -> bool:
        """Replay the whole instance, and make sure that no choice open to the left side would excuse the right."""
        conditions = [obligation.failure, *self.claim.hypotheses, *self.claim.circumstances]
        values = evaluate([*conditions, *scalars_of(obligation.compared or ())], found)
        if not all(values[condition] for condition in conditions):
            return False
        if obligation.compared is None:
            return True
        excuse = allows(self.claim.algebra, *obligation.compared, values)
        # The solver knows functions such as `log` only by name, so a few choices are better tried one by one.
        if ways := every_way(excuse):
            return not any(evaluate([excuse], way)[excuse] for way in ways)
        return solver.find(excuse).status == "impossible"


class Attempt:
    """The proof of one rule, from its questions to its verdict."""

    def __init__(self, rule: Rule, briefly: bool = False, over_reals: bool = False) -> None:
        """With `briefly`, the solver gives up early."""
        self.rule = rule
        self._briefly = briefly
        self._over_reals = over_reals or rule.is_fast_math
        self._cases = [_Case(instance, briefly, self._over_reals) for instance in rule.instances()]
        self._questions = [question for case in self._cases for question in case.all_questions()]

    def digest(self) -> str:
        """Equal for two attempts only if they must have one verdict. It covers every meaning that the rule uses."""
        asked = [(question.query, question.manner) for question in self._questions]
        limits = [(case.claim.doubt, case.claim.obstacle, len(case.possible)) for case in self._cases]
        return hashlib.sha256(repr((asked, limits, self.rule.assumption is None)).encode()).hexdigest()

    def start(self, solver: Solver) -> None:
        for question in self._questions:
            solver.submit(question)

    def is_answered(self) -> bool:
        return all(question.is_answered() for question in self._questions)

    def is_idle(self, solver: Solver) -> bool:
        """Whether its condition can never hold at some of its types."""
        return any(case.never_applies(solver) for case in self._cases)

    def _holding_over_reals(self, solver: Solver) -> tuple[str, ...]:
        """A note for its author, if rounding alone is against it."""
        if (
            self._over_reals
            or self._briefly
            or self.rule.tier != "user"
            or not all(map(may_be_fast_math, self.rule.instances()))
        ):
            return ()
        attempt = Attempt(self.rule, over_reals=True)
        attempt.start(solver)
        is_proved = attempt.finish(solver).verdict == "proved"
        return ("it holds over the real numbers, so it may be marked `@fast_math`",) * is_proved

    def finish(self, solver: Solver) -> Proof:
        rule = self.rule
        place = rule.source.note("", rule.span)
        proof = partial(
            Proof, rule.name, file=place.file, line=place.line, model="real" if self._over_reals else "exact"
        )
        idle = [case for case in self._cases if case.never_applies(solver)]
        doubt = _Failure("its condition can never hold") if len(idle) == len(self._cases) else None
        for case in self._cases:
            for failure in () if case in idle else case.failures(solver):
                if failure.counterexample:
                    return proof("refuted", failure.counterexample, notes=self._holding_over_reals(solver))
                doubt = failure if doubt is None or not failure.repeatable else doubt
        if doubt and rule.assumption is not None:
            return proof("assumed", reason=rule.assumption, notes=(doubt.reason,), repeatable=doubt.repeatable)
        if doubt:
            return proof("unknown", reason=doubt.reason, repeatable=doubt.repeatable)
        notes = [f"its condition can never hold{case.where}" for case in idle]
        allowances = dict.fromkeys(reason for case in self._cases for reason in case.claim.allowances)
        notes += allowances
        widens = any(question.answer().status == "found" for case in self._cases for question in case.widening)
        if widens or (allowances and rule.kind == "rule"):
            notes.append("the left side allows results that the right side does not, so this should be a polyfill")
        sampled = any(obligation.sampled for case in self._cases for obligation in case.claim.obligations)
        restates = not sampled and all(case.restates() for case in self._cases)
        return proof("tested" if sampled else "proved", notes=tuple(notes), restates=restates)


def prove_rules(rules: Sequence[Rule], solver: Solver, progress: Progress | None = None) -> list[Proof]:
    """The verdicts, in order. The solver works on earlier rules while later ones are still being stated."""
    proofs: list[Proof] = []
    waiting: deque[Attempt] = deque()

    def finish_first() -> None:
        proofs.append(waiting.popleft().finish(solver))
        if progress:
            progress(len(proofs), len(rules))

    if progress:
        progress(0, len(rules))
    for rule in rules:
        waiting.append(Attempt(rule))
        waiting[-1].start(solver)
        while waiting and waiting[0].is_answered():
            finish_first()
    while waiting:
        finish_first()
    return proofs
