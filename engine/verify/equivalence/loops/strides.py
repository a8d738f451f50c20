"""Integers that move by the same amount in every round."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....semantics.symbolic import INPUT, Sym, subterms
from ..ranges import WORDS, as_signed
from .recurrences import Course, place_in
from .solutions import Solutions


def signed(constant: Sym) -> int:
    return as_signed(constant.payload)


def comparisons(condition: Sym) -> list[Sym]:
    """Of 32-bit integers, the nearest to the top first."""
    found = subterms([condition])[::-1]
    return [term for term in found if term.name in ("lt", "le", "eq") and term.domain in WORDS]


def stride_of(solutions: Solutions, term: Sym, course: Course) -> Sym | None:
    """What each round adds to a u32, if that is the same in all."""
    stride = solutions.values.u32.sub(solutions.following(term, course), term)
    return None if solutions.depends_on_rounds(stride, course) else stride


def quotient(solutions: Solutions, dividend: Sym, divisor: Sym) -> Sym:
    """A guess, which is right at least if the divisor is a constant and nothing has wrapped."""
    values = solutions.values
    if (exact := values.polynomials.quotient(dividend, divisor)) is not None:
        return exact
    if divisor.is_constant and signed(divisor) < 0:
        dividend, divisor = values.u32.neg(dividend), values.u32.neg(divisor)
    return values.apply("div", "u32", (dividend, divisor))


def round_of(solutions: Solutions, term: Sym, course: Course, value: Sym) -> Sym:
    """A guess at the round in which a term that has a stride takes the value."""
    u32, stride = solutions.values.u32, stride_of(solutions, term, course)
    assert stride is not None
    return quotient(solutions, u32.sub(value, solutions.in_round(term, course, u32.const(0))), stride)


def indices_in(solutions: Solutions, terms: Iterable[Sym]) -> Iterator[tuple[object, Sym]]:
    """Where the terms load and store, each with something that names the array."""
    for term in subterms(terms):
        if term.name == INPUT and not solutions.recurrence_of(term) and not solutions.course_of(term):
            yield from (((term.payload, at), arg) for at, arg in enumerate(term.args) if arg.kind == "u32")
        elif place := place_in(term):
            yield place
