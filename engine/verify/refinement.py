"""Comparing results where the specification, or a target's documentation, allows several.

A freedom is a choice among a term's inputs (see `Symbolic.either`). A replacement is right if, however it makes its
own choices, the original could have given the same result.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any

from ..semantics.algebra import FLOAT_KINDS, LARGEST_FLOAT, SMALLEST_NORMAL
from ..semantics.symbolic import INPUT, UNSPECIFIED_PREFIX, Symbolic, Term, subterms

_MOST_CHOICES = 6
"""Of those between two results, this many are tried in every combination."""


def choices_in(term: Term) -> list[Term]:
    return [part for part in subterms([term]) if part.is_choice]


def _is_between_two(choice: Term) -> bool:
    return not choice.payload.startswith(UNSPECIFIED_PREFIX)


def _sometimes_unspecified(term: Term) -> list[Term]:
    """The results of `Symbolic.unspecified` inside the term."""
    return [part for part in subterms([term]) if part.name == "select" and part.args[1].is_choice]


def _ways(algebra: Symbolic, original: Term, replacement: Term) -> Iterator[dict[Term, Term]]:
    """Ways for the original to make its choices. One that is left open is made as the replacement makes it."""
    mine, theirs = choices_in(original), choices_in(replacement)
    binary = list(filter(_is_between_two, mine))
    if len(binary) > _MOST_CHOICES:
        binary = [choice for choice in binary if choice not in theirs]
    answers = (algebra.false, algebra.true)
    if len(binary) > _MOST_CHOICES:
        settings = [dict.fromkeys(binary, answer) for answer in answers]
    else:
        settings = [dict(zip(binary, way, strict=True)) for way in product(answers, repeat=len(binary))]
    unspecified = [choice for choice in mine if not _is_between_two(choice)]
    for setting in settings:
        yield {**setting, **{choice: replacement for choice in unspecified if choice.kind == replacement.kind}}
    # An unspecified value inside the original may also be the one that the replacement has in its place.
    free = [choice for choice in unspecified if choice not in theirs]
    for stand_in in _sometimes_unspecified(replacement) if free else ():
        yield {choice: stand_in for choice in free if choice.kind == stand_in.kind}


def may_differ(algebra: Symbolic, original: Term, replacement: Term) -> Term:
    """A condition that is true wherever the original could not have given the replacement's result.

    If it can never be true, the replacement is right. The converse needs `allows`, since not every way is tried.
    """
    agreement = algebra.same(original, replacement)
    if agreement is not algebra.true and choices_in(original):
        variants = (algebra.substitute(original, way) for way in _ways(algebra, original, replacement))
        agreement = algebra.any([agreement, *(algebra.same(variant, replacement) for variant in variants)])
    return algebra.not_(agreement)


def allows(algebra: Symbolic, original: Term, replacement: Term, values: dict[Term, object]) -> Term:
    """A condition on the original's choices: that on these concrete values it gives what the replacement gives."""
    fixed = {
        term: algebra.constant(term.kind, values[term])
        for term in subterms([original])
        if term.name == INPUT and not term.is_choice
    }
    return algebra.same(algebra.substitute(original, fixed), algebra.constant(replacement.kind, values[replacement]))


def every_way(term: Term) -> list[dict[Term, Any]]:
    """Each way to make the term's choices. Empty if they are too many, or if one is of any value at all."""
    choices = choices_in(term)
    if len(choices) > _MOST_CHOICES or not all(map(_is_between_two, choices)):
        return []
    return [dict(zip(choices, way, strict=True)) for way in product((False, True), repeat=len(choices))]


def specified(algebra: Symbolic, term: Term) -> Term:
    """A condition under which no value inside the term is unspecified."""
    return algebra.all(algebra.not_(part.args[0]) for part in _sometimes_unspecified(term))


def finite(algebra: Symbolic, term: Term) -> Term:
    """A condition that the term and its variables are finite, as far as they are floats."""
    variables = [part for part in subterms([term]) if part.name == INPUT and not part.args]
    floats = [(algebra.of(part.kind), part) for part in (term, *variables) if part.kind in FLOAT_KINDS]
    return algebra.all(s.le(s.abs(part), s.const(LARGEST_FLOAT[s.kind])) for s, part in floats)


def plainly_differ(algebra: Symbolic, original: Term, replacement: Term) -> Term:
    """`may_differ`, by more than what no device need keep: NaNs, infinities, subnormals and the sign of zero."""
    conditions = [may_differ(algebra, original, replacement), finite(algebra, original), finite(algebra, replacement)]
    s = algebra.of(original.kind)
    if s.is_float:
        tiny = s.const(SMALLEST_NORMAL[s.kind])
        conditions.append(algebra.any(s.le(tiny, s.abs(side)) for side in (original, replacement)))
    return algebra.all(conditions)


def usual(algebra: Symbolic, term: Term) -> Term:
    """The term with the usual result taken wherever there are two."""
    return algebra.substitute(term, dict.fromkeys(filter(_is_between_two, choices_in(term)), algebra.false))
