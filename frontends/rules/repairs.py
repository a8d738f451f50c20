"""Looks for a small change that makes a refuted rule true: another integer, a further condition, or both.

Samples choose what to try. A change counts only once the file, with that very text in it, is checked and proved.
Every limit here is a count, so the search ends the same way on every machine.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, permutations
from typing import NamedTuple

from retint.engine.diagnostics import CompileError, Source
from retint.engine.ir.builder import is_pure
from retint.engine.rules import Inference, Instance, Rule, Signature
from retint.engine.semantics.concrete import CONCRETE
from retint.engine.verify.prover.attempts import Attempt, Proof
from retint.engine.verify.prover.conditions import Guesses, tests_of
from retint.engine.verify.prover.counterexamples import Counterexample
from retint.engine.verify.prover.outcomes import Lanes, Point, outcomes
from retint.engine.verify.solver.pool import Solver

from ..wgsl.problems import Problem
from ..wgsl.syntax import ast
from . import tree
from .checks import check_rule
from .files import RuleFile
from .parser import parse
from .rewrites import DeclaredRule

_MOST_RULES = 8
"""Of one file's refuted rules, how many get a search."""
_MOST_EDITS = 120
_MOST_PROOFS = 8
_MOST_TYPES = 3
_FEW_SAMPLES, _MANY_SAMPLES = 96, 800

_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|[0-9]+)([iu]?)")


def with_suggestions(rules: Sequence[Rule], proofs: Sequence[Proof], solver: Solver) -> list[Proof]:
    """`proofs` are those of `rules`."""
    proofs = list(proofs)
    refuted = (at for at, proof in enumerate(proofs) if proof.counterexample)
    for at in islice(refuted, _MOST_RULES):
        rule, example = rules[at], proofs[at].counterexample
        if example and isinstance(rule, DeclaredRule) and rule.tier == "user" and rule.tolerance is None:
            proofs[at] = replace(proofs[at], suggestion=_Search(rule, example, solver).repair() or "")
    return proofs


class _Draft(NamedTuple):
    """One declaration, with positions in its own text."""

    text: str
    declaration: tree.Rule

    @staticmethod
    def of(text: str) -> _Draft:
        [declaration] = parse(text)
        assert isinstance(declaration, tree.Rule)
        return _Draft(text, declaration)

    def integers(self) -> list[tuple[ast.Literal, int]]:
        written = self.declaration
        right = [written.right] if isinstance(written.right, ast.Expression) else [one[1] for one in written.right]
        sides = filter(None, [*right, *(let.value for let in written.lets), written.condition, written.left])
        literals = (part for side in sides for part in tree.parts_of(side) if isinstance(part, ast.Literal))
        return [(one, int(match[1], 0)) for one in literals if (match := _INTEGER.fullmatch(one.text))]

    def with_integer(self, literal: ast.Literal, number: int) -> str:
        suffix = literal.text[-1] if literal.text[-1] in "iu" else ""
        digits = f"{number:#x}" if literal.text[:2].lower() == "0x" else str(number)
        return f"{self.text[: literal.start]}{digits}{suffix}{self.text[literal.end :]}"

    def stricter(self) -> Iterator[str]:
        """With one `<=` or `>=` of its condition made `<` or `>`."""
        text, condition = self.text, self.declaration.condition
        for part in tree.parts_of(condition) if condition else ():
            if isinstance(part, ast.Binary) and part.operator in ("<=", ">="):
                yield f"{text[: part.left.end]} {part.operator[0]} {text[part.right.start :]}"

    def with_condition(self, condition: str) -> str:
        text, old, right = self.text, self.declaration.condition, self.declaration.right
        assert isinstance(right, ast.Expression)
        if old is None:
            return f"{text[: right.end]} when {condition}{text[right.end :]}"
        written = text[old.start : old.end]
        if isinstance(old, ast.Binary) and old.operator in ("||", "|", "&", "^"):
            written = f"({written})"
        return f"{text[: old.start]}{written} && {condition}{text[old.end :]}"


def _other_integers(number: int, others: Sequence[int], results: Sequence[int]) -> Iterator[int]:
    """The usual slips first: off by one, a count for a factor or a mask, and sums done wrong in the head."""
    yield from (number - 1, number + 1, *results)
    for other in others:
        yield from (other, other - 1, other + 1, other.bit_length() - 1, 32 - other, 31 - other)
        yield from (1 << other, (1 << other) - 1, (2**32 - 1) >> other, 2**32 - (1 << other)) if other < 32 else ()
    for a, b in permutations(others, 2):
        yield from (a + b, a - b, a * b, a | b, a & b, a ^ b)
    yield from (number * 2, number // 2, number * 2 + 1, 0, 1, 2, 8, 16, 24, 31, 32, 255, 2**32 - 1)


class _Search:
    def __init__(self, rule: DeclaredRule, example: Counterexample, solver: Solver) -> None:
        self.rule = rule
        self.example = example
        self.solver = solver
        self.instances = {instance.label: instance for instance in rule.instances()}
        self.proofs_left = _MOST_PROOFS

    def repair(self) -> str | None:
        written = self.rule.declaration
        draft = _Draft.of(self.rule.source.text[written.start : written.end])
        edits = islice(chain(draft.stricter(), self._constant_edits(draft)), _MOST_EDITS)
        shares = {text: self._share_right(text) for text in edits}
        for text in islice((text for text, share in shares.items() if share == 1), _MOST_PROOFS // 2):
            if _is_good(self._prove(text)):
                return text
        refuted = self.instances[self.example.instance]
        if not isinstance(refuted, Instance) or not is_pure(refuted.left.op, refuted.left.args):
            return None
        # An integer that is right far more often than the author's is the one that was meant.
        best = max(shares, key=shares.__getitem__, default=None)
        if best and shares[best] > max(2 * self._share_right(draft.text), 0.25):
            draft = _Draft.of(best)
        return self._with_condition(draft)

    def _constant_edits(self, draft: _Draft) -> Iterator[str]:
        integers = draft.integers()
        results = [int(number) for shown in self.example.results.values() for number in re.findall(r"\d+", shown)[:1]]
        options = []
        left = draft.declaration.left
        for literal, number in integers:
            if left.start <= literal.start < left.end:
                continue  # That would be a rule about something else.
            others = list(dict.fromkeys(value for other, value in integers if other is not literal))[:6]
            wanted = dict.fromkeys(one for one in _other_integers(number, others, results) if 0 <= one != number)
            options.append([draft.with_integer(literal, one) for one in wanted])
        share = max(_MOST_EDITS // max(len(options), 1), 2)
        return (text for edits in options for text in edits[:share])

    def _instances(self, text: str, labels: Sequence[str]) -> list[Instance | Inference]:
        """Those with these labels. There are none if the text is no valid rule."""
        try:
            rule = DeclaredRule(_Draft.of(text).declaration, self.rule.file, self.rule.tier)
            found = [one for label in labels for one in rule.instances_at(Signature.of(self.instances[label].left))]
        except (CompileError, Problem):
            return []
        return [one for one in dict.fromkeys(found) if one.label in labels]

    def _share_right(self, text: str) -> float:
        instances = self._instances(text, [self.example.instance])
        verdicts = [is_right for one in instances for _, is_right in outcomes(one, _FEW_SAMPLES)]
        return sum(verdicts) / len(verdicts) if verdicts else 0

    def _with_condition(self, draft: _Draft) -> str | None:
        # The first instance for each kind of number is the one with the fewest lanes.
        by_kinds: dict[tuple[object, ...], str] = {}
        for label, instance in self.instances.items():
            by_kinds.setdefault(tuple(param.type.scalar for param in instance.params), label)
        instances = self._instances(draft.text, list(by_kinds.values())[:_MOST_TYPES])
        tried = [outcome for one in instances for outcome in outcomes(one, _MANY_SAMPLES)]
        right, wrong = ([point for point, is_right in tried if is_right is wanted] for wanted in (True, False))
        written = {
            one.name.text: draft.text[one.type.start : one.type.end]
            for one in draft.declaration.parameters
            if all(one.name.text in point for point, _ in tried)
        }
        if not right:
            return None
        numbers = sorted({number for _, number in draft.integers()})[:8]
        guesses = Guesses(list(tests_of(dict(islice(written.items(), 4)), right, numbers)), right, wrong)
        while self.proofs_left and (condition := guesses.best()):
            text = draft.with_condition(condition)
            proof = self._prove(text)
            if _is_good(proof):
                return text
            example = None if proof is None else proof.counterexample
            if example and (point := self._point(example)).keys() >= written.keys():
                guesses.rule_out(point)
        return None

    def _point(self, example: Counterexample) -> Point:
        point = {}
        for param in self.instances[example.instance].params:
            if param.type.lanes and (type := param.type.scalar) and type.kind != "bool":
                words = example.inputs[str(param.name)].strip("()").split(", ")
                numbers = map(float if type.is_float else int, words)
                with suppress(ValueError):  # A real number may be shown as a ratio.
                    point[str(param.name)] = Lanes(type, tuple(map(CONCRETE.of(type.name).const, numbers)))
        return point

    def _prove(self, text: str) -> Proof | None:
        """With the solver's first round only. One question that is too hard for that ends the search."""
        if not self.proofs_left:
            return None
        self.proofs_left -= 1
        whole, written = self.rule.source.text, self.rule.declaration
        try:
            file = RuleFile(Source(whole[: written.start] + text + whole[written.end :]), self.rule.file.folders)
            declaration = file.rule_declarations[self.rule.file.rule_declarations.index(written)]
            check_rule(declaration, file)
        except (CompileError, Problem):
            return None
        attempt = Attempt(file.rule(declaration, file.tier), briefly=True)
        attempt.start(self.solver)
        proof = attempt.finish(self.solver)
        if attempt.is_idle(self.solver):
            return None
        if proof.verdict in ("unknown", "assumed"):
            self.proofs_left = 0
        return proof


def _is_good(proof: Proof | None) -> bool:
    return proof is not None and proof.verdict == "proved"
