"""The three verdicts, and the order in which the ways to reach them are tried."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ...ir import Function, Module, Terms, Value
from .counterexample import Counterexample, Search
from .proof import Problem, Proof, Side
from .structure import differing_terms
from .trials import Hints, hints_from
from .values import Unproved

Verdict: TypeAlias = Literal["equivalent", "different", "unknown"]
TermTest: TypeAlias = Callable[[Terms, list[tuple[Value, Value]]], list[bool]]

_FIRST_TRIALS = 8
"""Most real differences show at once, and a few runs cost less than a proof that fails."""


@dataclass(frozen=True)
class Equivalence:
    """`reason` says how it was proved, or how far the check went. `functions` has the verdict on each, by name."""

    verdict: Verdict
    reason: str = ""
    counterexample: Counterexample | None = None
    functions: dict[str, Equivalence] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        if self.functions:
            return "\n".join(f"{name}: {part}" for name, part in self.functions.items())
        return f"{self.verdict}: {self.counterexample or self.reason}"

    @staticmethod
    def of(functions: dict[str, Equivalence]) -> Equivalence:
        """The worst of several."""
        order = ("different", "unknown", "equivalent")
        worst = min(functions.values(), key=lambda part: order.index(part.verdict), default=None)
        if worst is None:
            return Equivalence("equivalent", "there is no function to compare")
        return Equivalence(worst.verdict, worst.reason, worst.counterexample, functions)


def roots(module: Module) -> list[Function]:
    """What is compared unless a function is named: the entry points, or every function if there are none."""
    return module.entry_points or module.functions


def compare(problem: Problem, equal_terms: TermTest | None = None) -> Equivalence:
    """`equal_terms` may prove pairs of pure terms equal more cheaply than the solver."""
    if problem.before.function.stage != problem.after.function.stage:
        return Equivalence("unknown", "the two functions are of different stages")
    if repr(problem.before.function.subgroup_size) != repr(problem.after.function.subgroup_size):
        return Equivalence("unknown", "the two functions ask for different subgroup sizes")
    if (differing := differing_terms(problem)) is not None:
        if not differing[1]:
            return Equivalence("equivalent", "the two sides are the same but for their names")
        if equal_terms and all(equal_terms(*differing)):
            return Equivalence("equivalent", "proved rules turn one side into the other")

    search = Search(problem)
    if not problem.transformed and (found := search.run([], _FIRST_TRIALS)):
        return Equivalence("different", found.message, found)
    reasons = []
    for unroll in _strategies(problem):
        proof = Proof(problem, unroll)
        try:
            proof.run()
        except Unproved as failure:
            reasons.append(_explained(problem, failure))
        else:
            loops = (
                "" if not problem.before.loops else ", with loops unrolled" if unroll else ", by induction over loops"
            )
            return Equivalence("equivalent", f"proved by symbolic execution{loops}")
        if found := search.run(_hints(proof), 0):
            return Equivalence("different", found.message, found)
    if found := search.run([]):
        return Equivalence("different", found.message, found)
    tried = f"{search.tried} runs found no difference" if search.tried else f"no run was possible ({search.obstacle})"
    return Equivalence("unknown", f"{reasons[0]}; {tried}")


def _strategies(problem: Problem) -> Sequence[bool]:
    """Whether to unroll, for each attempt. Loops that can be paired are cheaper by induction."""
    before, after = problem.before.loops, problem.after.loops
    if not before and not after:
        return [False]
    return [False, True] if before == after or (problem.transformed and before > after) else [True, False]


def _hints(proof: Proof) -> list[Hints]:
    models = proof.oracle.models
    return [hints_from(model, proof.values.addresses) for model in [*models[-2:][::-1], *models[:-2][:4]]]


def _explained(problem: Problem, failure: Unproved) -> str:
    if failure.span is None:
        return str(failure)
    side: Side = problem.before if failure.first_side else problem.after
    place = side.module.source.note("", failure.span)
    return f"{failure} (see {place.file}:{place.line}:{place.column})"
