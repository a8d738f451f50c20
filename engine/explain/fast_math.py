"""What the `@fast_math` rules changed, and why one of the user's changed nothing."""

from __future__ import annotations

from collections.abc import Iterator

from ..egraph.fast_math import FastMathTrace
from ..ir.positions import Positions, first_place
from ..rules import Rule
from ..semantics.patterns import fits
from .changes import Change
from .guards import condition_text
from .unfired import MOST_PLACES, Unfired, of_whole_rule, rewrites_at
from .wording import Wording


def fast_math_changes(positions: Positions, trace: FastMathTrace) -> Iterator[Change]:
    for before, after, given, sources, rules, work in trace.rewrites:
        at = Wording(positions, first_place(before))
        words = {old: at.brief(old) for old in sources}
        words |= {new: words[old] for new, old in zip(given, sources, strict=True)}
        texts = at.expression(before, words), at.expression(after, words)
        yield Change(at.where, *texts, tuple(rule.name for rule in rules), *work)


def fast_math_misses(positions: Positions, trace: FastMathTrace, rule: Rule) -> list[Unfired]:
    if any(rule in rewrite.rules for rewrite in trace.rewrites):
        return []
    found = list(dict.fromkeys(_misses(positions, trace, rule)))[:MOST_PLACES]
    return found or [of_whole_rule(rule, "no expression of the shader has the form of its left side", "shape")]


def _misses(positions: Positions, trace: FastMathTrace, rule: Rule) -> Iterator[Unfired]:
    assert trace.knowledge
    for term in trace.terms:
        for instance in rewrites_at(rule, term):
            at = Wording(positions, first_place(term))
            for binding in fits(instance.left, term, instance.constants)[:1]:
                words = {value: at.brief(value) for value in binding.values()}
                text = at.expression(term, words)
                if term in trace.untouched:
                    yield Unfired(at.where, rule.name, f"`{text}` reaches an `@invariant` output", "hidden")
                elif not trace.knowledge.allows(instance, binding, trace.knowledge.everywhere):
                    known = ("a `@fast_math` rule knows the ranges of expressions, and nothing of branches",)
                    yield Unfired(at.where, rule.name, condition_text(at, instance, binding, words), known=known)
                else:
                    yield Unfired(at.where, rule.name, f"it fits `{text}`, but saves no work there", "cost")
