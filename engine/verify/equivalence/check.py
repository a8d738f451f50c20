"""The three verdicts, and the order in which the ways to reach them are tried."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from ...deadline import OutOfTime, check_time
from ...interpreter.ports import shape
from ...ir import Function, Inst, Module, Terms, Value
from ...ir.positions import Positions
from ...semantics.algebra import MODEL_WORDS, Model
from . import assumptions, loops
from .alignment import alignments, with_common_names
from .boundary import beyond_proofs, interface_differences, lost_qualifier, unlike_arrays
from .oracle import SolverNeeded
from .problem import Problem
from .proof import ProofAttempt
from .refutation import Counterexample, Search
from .structure import differing_terms, without_choices
from .symbolic_values import Unproved
from .trials import Hints, hints_from
from .workgroup import WorkgroupProof, find_race, is_about_workgroups, refuted
from .zeroing import unwritten_memory

Verdict: TypeAlias = Literal["equivalent", "different", "unknown"]
TermTest: TypeAlias = Callable[[Terms, list[tuple[Value, Value]]], list[bool]]

_PATIENCE = 24
"""How many questions a proof may ask in vain. Less likely alignments of the two sides get fewer."""


@dataclass(frozen=True)
class Equivalence:
    """`reason` says how it was proved, or how far the check went. `functions` has the verdict on each, by name."""

    verdict: Verdict
    reason: str = ""
    counterexample: Counterexample | None = None
    functions: dict[str, Equivalence] = field(default_factory=dict, repr=False)
    assumptions: tuple[str, ...] = ()
    """What the verdict takes for granted."""
    race: Counterexample | None = None
    """Inputs on which the first shader has a data race. The verdict says nothing of them."""
    runs: int = field(default=0, repr=False)
    """If it is `unknown`: how many runs found no difference."""

    @property
    def model(self) -> Model:
        """`real` if the verdict takes floats for real numbers."""
        return assumptions.model_of(self.assumptions)

    def __bool__(self) -> bool:
        """So that `assert equivalent(...)` can fail."""
        return self.verdict == "equivalent"

    def __str__(self) -> str:
        if self.functions:
            return "\n".join(f"{name}: {part}" for name, part in self.functions.items())
        lines = [f"{self.verdict}{MODEL_WORDS[self.model]}: {self.counterexample or self.reason}"]
        lines += [f"assuming that {assumption}" for assumption in self.assumptions]
        return "\n  ".join([*lines, *([f"but the first shader has {self.race}"] if self.race else [])])

    @staticmethod
    def of(functions: dict[str, Equivalence]) -> Equivalence:
        """The worst of several."""
        order = ("different", "unknown", "equivalent")
        worst = min(functions.values(), key=lambda part: order.index(part.verdict), default=None)
        if worst is None:
            return Equivalence("equivalent", "there is no function to compare")
        deciding = functions.values() if worst.verdict == "equivalent" else [worst]
        assumed = dict.fromkeys(assumption for part in deciding for assumption in part.assumptions)
        race = next((part.race for part in functions.values() if part.race), None)
        return replace(worst, functions=functions, assumptions=tuple(assumed), race=race)


def roots(module: Module) -> list[Function]:
    """What is compared unless a function is named: the entry points, or every function if there are none."""
    return module.entry_points or module.functions


def compare(problem: Problem, equal_terms: TermTest | None = None) -> Equivalence:
    """`equal_terms` may prove pairs of pure terms equal more cheaply than the solver."""
    try:
        check_time()
        result = _compare(problem, equal_terms)
        if result.verdict == "unknown" and problem.before.has_undefined and not problem.transformed:
            # The second side may give any value for an undefined one, and a compile of ours gives zero.
            with_zeros = _compare(replace(problem, before=problem.before.zeroed()), equal_terms)
            result = with_zeros if with_zeros.verdict == "equivalent" else result
        if result.verdict == "unknown" and problem.over_reals:
            exact = _compare(replace(problem, over_reals=False), equal_terms)
            result = exact if exact.verdict == "equivalent" else result
    except OutOfTime as late:
        return Equivalence("unknown", str(late))
    # Of a compiler's output, the audit reports races.
    if problem.transformed or problem.is_bare(problem.after) or result.verdict == "different":
        return result
    with suppress(OutOfTime):
        return replace(result, race=find_race(problem.before))
    return result


def _compare(problem: Problem, equal_terms: TermTest | None) -> Equivalence:
    problem = with_common_names(problem)
    if doubt := unlike_arrays(problem) or lost_qualifier(problem):
        return Equivalence("unknown", doubt)
    if difference := next(interface_differences(problem), None):
        return _different(Counterexample(difference))
    if doubt := beyond_proofs(problem.before) or beyond_proofs(problem.after):
        same = None if problem.is_compiled else _by_structure(problem, equal_terms)
        return same or Equivalence("unknown", doubt)
    reasons = [_explained(problem, doubt) for doubt in unwritten_memory(problem)]
    aligned = [] if reasons else list(alignments(problem))
    # The same text means less without its guards.
    for one in () if problem.is_compiled else aligned:
        if result := _by_structure(one, equal_terms):
            is_whole = problem.transformed or all(
                len(a.instructions) == len(b.instructions) for a, b in zip(one.sides, problem.sides, strict=True)
            )
            return result if is_whole else replace(result, reason=f"{result.reason}, without barriers that do no harm")

    search = Search(problem)
    # Nearly every transform is right, so trials before its proof would be wasted.
    if not problem.transformed:
        # A proof over the reals assumes something of domains, which a run may show to be false.
        if aligned and not problem.over_reals and (result := _at_once(problem, aligned[0], has_solver=False)):
            return result
        if _is_tiled_anew(problem) and (result := _by_workgroups(problem, None, [])):
            return result
        if found := search.quickly():
            return _while_in_range(problem, aligned, found) or _different(found)
        if aligned and problem.over_reals and (result := _at_once(problem, aligned[0], has_solver=False)):
            return result
    for one in _likely_in_step(problem, aligned):
        if result := _at_once(problem, one, has_solver=True):
            return result
    # Few right binaries come this far, and the solver may take minutes to fail on a wrong one.
    if problem.is_compiled and not problem.lowered and (found := search.thoroughly()):
        return _different(found)
    spare: list[Hints] = []
    for proof, is_usual in _attempts(aligned):
        try:
            proof.run()
        except Unproved as failure:
            # Any other has something to say only if it came as far as one statement.
            if is_usual or isinstance(failure.at, Inst):
                reasons.append(_explained(proof.problem, failure))
        else:
            return _proved(problem, proof)
        if not is_usual:
            spare += _hints(proof)
        elif found := search.from_hints(_hints(proof)):
            return _different(found)
    if (result := _by_workgroups(problem, search, reasons)) is not None:
        return result
    if found := search.from_hints(spare) or search.thoroughly():
        return _different(found)
    tried = f"{search.tried} runs found no difference" if search.tried else f"no run was possible ({search.obstacle})"
    assumed = tuple(assumptions.of_arithmetic(problem)) if problem.over_reals else ()
    return Equivalence("unknown", f"{reasons[0]}; {tried}", assumptions=assumed, runs=search.tried)


def _at_once(problem: Problem, aligned: Problem, has_solver: bool) -> Equivalence | None:
    """Many pairs come to the very same terms, which costs less to find than the first trials.

    With the solver, it goes on only for as long as that keeps finding proofs.
    """
    proof = ProofAttempt(aligned, False, _PATIENCE // 4, as_compiled=True)
    proof.oracle.has_solver, proof.oracle.is_hasty = has_solver, has_solver or problem.is_compiled
    try:
        proof.run()
    except (Unproved, SolverNeeded):
        return None
    return _proved(problem, proof)


def _likely_in_step(problem: Problem, aligned: Sequence[Problem]) -> Sequence[Problem]:
    """A compiler keeps loops in step, in WGSL too. The proof for loops that are not can take long to fail on those."""
    if problem.is_compiled:
        return aligned
    return aligned[:1] if not problem.transformed and problem.before.loops == problem.after.loops > 0 else ()


def _is_tiled_anew(problem: Problem) -> bool:
    first, second = (sorted(shape(variable.type) for variable in side.workgroup_variables) for side in problem.sides)
    return first != second


def _while_in_range(problem: Problem, aligned: Sequence[Problem], found: Counterexample) -> Equivalence | None:
    """Fused or vectorised loops differ once the first side's indices are clamped, and a proof assumes that none is."""
    for proof in loops.early_attempts(aligned[0]) if aligned and assumptions.CLAMPED in found.assumptions else ():
        with suppress(Unproved):
            proof.run()
            return _proved(problem, proof)
    return None


def _by_workgroups(problem: Problem, search: Search | None, reasons: list[str]) -> Equivalence | None:
    """Without a search to run if it fails, it does without the solver too."""
    if not is_about_workgroups(problem):
        return None
    proof = WorkgroupProof(problem, _PATIENCE)
    proof.oracle.has_solver = search is not None
    try:
        proof.run()
    except SolverNeeded:
        return None
    except Unproved as failure:
        reasons.insert(0 if _is_tiled_anew(problem) else len(reasons), _explained(problem, failure))
        found = refuted(proof, failure, search) if search else None
        return _different(found) if found else None
    return Equivalence("equivalent", "proved for a whole workgroup", assumptions=proof.assumptions())


def _proved(problem: Problem, proof: ProofAttempt) -> Equivalence:
    loops_by = ", with loops unrolled" if proof.unroll else ", by induction over loops"
    manner = loops_by if problem.before.loops else ""
    assumed = assumptions.of_proofs(problem, proof.has_indexes(), proof.recorder.counts_on_ends)
    assumed = assumptions.with_reassociation(assumed) if proof.has_reassociated() else assumed
    return Equivalence("equivalent", f"proved by symbolic execution{manner}", assumptions=tuple(assumed))


def _different(found: Counterexample) -> Equivalence:
    return Equivalence("different", found.message, found, assumptions=found.assumptions)


def _by_structure(problem: Problem, equal_terms: TermTest | None) -> Equivalence | None:
    if (differing := differing_terms(problem)) is None:
        return None
    terms, pairs = differing
    if not pairs:
        return Equivalence("equivalent", "the two sides are the same but for their names")
    if equal_terms and all(equal_terms(terms, without_choices(terms, pairs))):
        assumed = tuple(assumptions.of_arithmetic(problem))
        return Equivalence("equivalent", "proved rules turn one side into the other", assumptions=assumed)
    return None


def _attempts(aligned: Sequence[Problem]) -> Iterator[tuple[ProofAttempt, bool]]:
    """Each with whether it takes the loops as they stand, and in step."""
    yield from ((proof, False) for one in aligned[:1] for proof in loops.early_attempts(one))
    for one in aligned:
        for unroll in _strategies(one):
            yield ProofAttempt(one, unroll, _PATIENCE if one is aligned[0] else _PATIENCE // 4), True
    yield from ((proof, False) for one in aligned[:1] for proof in loops.late_attempts(one))
    for one in aligned[:1]:
        if one.may_fold and not (one.is_folded or one.over_reals) and assumptions.of_arithmetic(one):
            yield ProofAttempt(replace(one, is_folded=True), False, _PATIENCE // 4), False


def _strategies(problem: Problem) -> Sequence[bool]:
    """Whether to unroll, for each attempt. Loops that can be paired are cheaper by induction."""
    before, after = problem.before.loops, problem.after.loops
    if not before and not after:
        return [False]
    is_paired = before == after or problem.is_compiled or (problem.transformed and before > after)
    return [False, True] if is_paired else [True, False]


def _hints(proof: ProofAttempt) -> list[Hints]:
    models = proof.oracle.models
    return [hints_from(model, proof.values.addresses) for model in [*models[-2:][::-1], *models[:-2][:4]]]


def _explained(problem: Problem, failure: Unproved) -> str:
    side = problem.before if failure.first_side else problem.after
    span = Positions(side.module).of(failure.at) if isinstance(failure.at, Inst) else failure.at
    return f"{failure}{side.see(span)}"
