"""Comparing results where the specification, or a target's documentation, allows several.

A freedom is a choice among a term's inputs (see `Symbolic.either`). A replacement is right if, however it makes its
own choices, the original could have given the same result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

from ...semantics.algebra import FLOAT_KINDS, Datum, Primitive, map_scalars, scalars_of
from ...semantics.meanings.numeric import IN_F32, is_nan
from ...semantics.symbolic import BITS_KINDS, CONSTANT, INPUT, UNSPECIFIED_PREFIX, Sym, Symbolic, subterms

_MOST_CHOICES = 6
"""Of those between two results, this many are tried in every combination."""
_MOVES = (INPUT, CONSTANT, "from_bits", "select", "neg", "abs")


class Freedoms(Symbolic):
    """The algebra of a rule's proof. Arithmetic may give any NaN, which shows once its bits are looked at."""

    def __init__(self) -> None:
        super().__init__(choices=True)

    def either(self, name: str, operands: Sequence[Datum], usual: Datum, other: Callable[[], Datum]) -> Datum:
        # `accuracy` allows that of every operation, and says so in a note.
        return usual if name == IN_F32 else super().either(name, operands, usual, other)

    def primitive(self, name: str, kind: str) -> Primitive:
        plain, s = super().primitive(name, kind), self.of(kind)

        def to_bits(number: Sym) -> Datum:
            if not _is_computed(number):
                return plain(number)
            bits = self.uninterpreted(f"{UNSPECIFIED_PREFIX}NaN", [number], BITS_KINDS[kind])
            other = s.from_bits(bits)
            both = self.all([is_nan(s, number), is_nan(s, other), self.same(plain(other), bits)])
            return self.select(both, bits, plain(number))

        return to_bits if name == "to_bits" else plain


def _is_computed(number: Sym) -> bool:
    """Whether a float may come from arithmetic, and not only from moving bits about."""
    return any(part.kind in FLOAT_KINDS and part.name not in _MOVES for part in subterms([number]))


def variables_in(term: Sym) -> list[Sym]:
    return [part for part in subterms([term]) if part.name == INPUT and not part.args]


def choices_in(value: Datum) -> list[Sym]:
    return [part for part in subterms(scalars_of(value)) if part.is_choice]


def is_between_two(choice: Sym) -> bool:
    return not choice.payload.startswith(UNSPECIFIED_PREFIX)


def sometimes_unspecified(value: Datum) -> list[Sym]:
    """The results of `Symbolic.unspecified` inside the value."""
    return [part for part in subterms(scalars_of(value)) if part.name == "select" and part.args[1].is_choice]


def _ways(algebra: Symbolic, original: Datum, replacement: Datum) -> Iterator[dict[Sym, Sym]]:
    """Ways for the original to make its choices. One that is left open is made as the replacement makes it."""
    mine, theirs = choices_in(original), choices_in(replacement)
    binary = list(filter(is_between_two, mine))
    if len(binary) > _MOST_CHOICES:
        binary = [choice for choice in binary if choice not in theirs]
    answers = (algebra.false, algebra.true)
    if len(binary) > _MOST_CHOICES:
        settings = [dict.fromkeys(binary, answer) for answer in answers]
    else:
        settings = [dict(zip(binary, way, strict=True)) for way in product(answers, repeat=len(binary))]
    unspecified = [choice for choice in mine if not is_between_two(choice)]
    wanted = {
        choice: lane
        for own, lane in zip(scalars_of(original), scalars_of(replacement), strict=True)
        for choice in choices_in(own)
        if not is_between_two(choice) and choice.kind == lane.kind
    }
    for setting in settings:
        yield setting | wanted
    # An unspecified value inside the original may also be the one that the replacement has in its place. Not in a
    # test, though: what that shows of the value must hold for its other uses too.
    if any(scalar.kind == "bool" for scalar in scalars_of(original)):
        return
    free = [choice for choice in unspecified if choice not in theirs]
    for stand_in in sometimes_unspecified(replacement) if free else ():
        yield {choice: stand_in for choice in free if choice.kind == stand_in.kind}


def _substituted(algebra: Symbolic, value: Datum, replacements: dict[Sym, Sym]) -> Datum:
    return map_scalars(lambda scalar: algebra.substitute(scalar, replacements), value)


def may_differ(
    algebra: Symbolic, original: Datum, replacement: Datum, agree: Callable[[Datum, Datum], Sym] | None = None
) -> Sym:
    """A condition that is true wherever the original could not have given the replacement's result.

    If it can never be true, the replacement is right. The converse needs `allows`, since not every way is tried.
    Several scalars must all come of one way. `agree` says when two results count as one, by default by their bits.
    """
    agree = agree or algebra.same
    agreement = agree(original, replacement)
    if agreement is not algebra.true and choices_in(original):
        # Often the replacement is simply the original's usual result, which needs no solver.
        own = set(filter(is_between_two, choices_in(original))).difference(choices_in(replacement))
        if agree(_substituted(algebra, original, dict.fromkeys(own, algebra.false)), replacement) is algebra.true:
            return algebra.false
        variants = (_substituted(algebra, original, way) for way in _ways(algebra, original, replacement))
        agreement = algebra.any([agreement, *(agree(variant, replacement) for variant in variants)])
    return algebra.not_(agreement)


def allows(algebra: Symbolic, original: Datum, replacement: Datum, values: dict[Sym, object]) -> Sym:
    """A condition on the original's choices: that on these concrete values it gives what the replacement gives."""

    def constant(term: Sym) -> Sym:
        return algebra.constant(term.kind, values[term])

    inputs = [term for term in subterms(scalars_of(original)) if term.name == INPUT and not term.is_choice]
    fixed = _substituted(algebra, original, {term: constant(term) for term in inputs})
    return algebra.same(fixed, map_scalars(constant, replacement))


def every_way(term: Sym) -> list[dict[Sym, Any]]:
    """Each way to make the term's choices. Empty if they are too many, or if one is of any value at all."""
    choices = choices_in(term)
    if len(choices) > _MOST_CHOICES or not all(map(is_between_two, choices)):
        return []
    return [dict(zip(choices, way, strict=True)) for way in product((False, True), repeat=len(choices))]


def specified(algebra: Symbolic, value: Datum) -> Sym:
    """A condition under which nothing inside the value is unspecified."""
    return algebra.all(algebra.not_(part.args[0]) for part in sometimes_unspecified(value))


def finite(algebra: Symbolic, term: Sym) -> Sym:
    """A condition that the term and its variables are finite, as far as they are floats."""
    floats = [(algebra.of(part.kind), part) for part in (term, *variables_in(term)) if part.kind in FLOAT_KINDS]
    return algebra.all(s.le(s.abs(part), s.const(s.type.highest)) for s, part in floats)


def plainly_differ(algebra: Symbolic, original: Sym, replacement: Sym) -> Sym:
    """`may_differ`, by more than what no device need keep: NaNs, infinities, subnormals and the sign of zero."""
    conditions = [may_differ(algebra, original, replacement), finite(algebra, original), finite(algebra, replacement)]
    s = algebra.of(original.kind)
    if s.is_float:
        tiny = s.const(s.type.least_normal)
        conditions.append(algebra.any(s.le(tiny, s.abs(side)) for side in (original, replacement)))
    return algebra.all(conditions)


def usual(algebra: Symbolic, term: Sym) -> Sym:
    """The term with the usual result taken wherever there are two."""
    return algebra.substitute(term, dict.fromkeys(filter(is_between_two, choices_in(term)), algebra.false))
