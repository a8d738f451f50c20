"""Makes one term of all the u32 terms that are the same polynomial, so that addresses and counts need no solver.

A term keeps the shape in which it was first built. Sums and products wrap round, so their laws are those of a ring.
Every proof trusts this.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce
from operator import attrgetter

from ...ir.types import I32, U32
from ...semantics.symbolic import Sym, Symbolic
from .bounds import Bounds
from .cuts import extreme_of
from .ranges import as_signed

Monomial = tuple[Sym, ...]
"""Factors that are no polynomials themselves, the oldest first. That of the constant has none."""
Polynomial = dict[Monomial, int]
"""No coefficient is 0."""

_MOST_MONOMIALS = 32
_HIGHEST_DEGREE = 6
"""A term with more of either counts as a factor."""
_AGE = attrgetter("order")

OPERATIONS = frozenset({"add", "sub", "mul", "neg", "not_", "shl", "shr", "div", "rem", "and_", "eq", "lt", "le"})


def _sum(parts: Iterable[tuple[Monomial, int]], mask: int = U32.mask) -> Polynomial:
    total: Polynomial = {}
    for monomial, coefficient in parts:
        total[monomial] = (total.get(monomial, 0) + coefficient) & mask
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def _times(polynomial: Polynomial, factor: int) -> list[tuple[Monomial, int]]:
    return [(monomial, coefficient * factor) for monomial, coefficient in polynomial.items()]


def _factors(*polynomials: Polynomial) -> set[Sym]:
    return {factor for polynomial in polynomials for monomial in polynomial for factor in monomial}


def _constant_operand(term: Sym, name: str) -> int | None:
    return term.args[1].payload if term.name == name and term.args[1].is_constant else None


def _is_low_bits(mask: int) -> bool:
    return not mask & (mask + 1)


class Polynomials:
    def __init__(self, algebra: Symbolic, build: Callable[[str, str, tuple[Sym, ...]], Sym]) -> None:
        """`build` makes a term as it is spelled."""
        self.bounds = Bounds()
        self._algebra = algebra
        self._build = build
        self._forms: dict[Sym, Polynomial] = {}
        self._terms: dict[tuple[int, frozenset[tuple[Monomial, int]]], Sym] = {}
        """By a mask of low bits and a polynomial: the term for those bits of it."""
        self._results: dict[tuple[object, ...], Sym] = {}

    def of(self, term: Sym) -> Polynomial:
        if term.is_constant:
            return {(): term.payload} if term.payload else {}
        return self._forms.get(term) or {(term,): 1}

    def limit(self, unknown: Sym, least: int, most: int) -> list[Sym]:
        """Takes its bounds for granted from now on, and gives them as conditions, which `apply` would fold away."""
        self.bounds.limit(unknown, least, most)
        pairs = (self._number(least), unknown), (unknown, self._number(most))
        return [self._build("le", "u32", pair) for pair in pairs]

    def apply(self, name: str, args: tuple[Sym, ...]) -> Sym:
        """One of `OPERATIONS` on u32 terms."""
        if args[0].is_constant and args[-1].is_constant:
            return self._build(name, "u32", args)
        key = (name, *args)
        if key not in self._results:
            self._results[key] = self._simplest(name, args)
        return self._results[key]

    def _number(self, value: int) -> Sym:
        return self._algebra.constant("u32", value)

    def _leaf(self, form: Polynomial) -> Sym | None:
        """The constant or the one factor that it is, if so."""
        if len(form) > 1:
            return None
        monomial, coefficient = next(iter(form.items()), ((), 0))
        return self._number(coefficient) if not monomial else monomial[0] if len(monomial) == coefficient == 1 else None

    def _simplest(self, name: str, args: tuple[Sym, ...]) -> Sym:
        if name in ("eq", "lt", "le"):
            return self._compared(name, *args)
        if name == "and_":
            args = self._algebra.in_order(*args)
        first, last = args[0], args[-1]
        number: int | None = last.payload if last.is_constant else None
        if number and name in ("div", "rem") and _is_low_bits(number - 1):
            bits = ("shr", number.bit_length() - 1) if name == "div" else ("and_", number - 1)
            return self.apply(bits[0], (first, self._number(bits[1])))
        if number is not None and name == "and_" and _is_low_bits(number):
            return self._low_bits(first, number)
        if number is not None and name == "shr" and not self.bounds.of(first)[1] >> number:
            return self._number(0)
        form = self._form(name, first, last, number)
        if form is None or len(form) > _MOST_MONOMIALS or any(len(monomial) > _HIGHEST_DEGREE for monomial in form):
            return self._build(name, "u32", args)
        if (leaf := self._leaf(form)) is not None:
            return leaf
        key = (U32.mask, frozenset(form.items()))
        if key not in self._terms:
            if name in ("add", "sub") and not _factors(*map(self.of, args)) <= _factors(form):
                return self._spelled(form)
            term = self._terms[key] = self._build(name, "u32", args)
            self._forms[term] = form
        return self._terms[key]

    def _spelled(self, form: Polynomial) -> Sym:
        """Built from its own factors, so that it does not seem to depend on one that has cancelled out."""
        total = self._number(0)
        for monomial, coefficient in sorted(form.items(), key=lambda part: part[1] > I32.highest):
            name, size = ("sub", -coefficient & U32.mask) if coefficient > I32.highest else ("add", coefficient)
            product = reduce(lambda a, b: self.apply("mul", (a, b)), (*monomial, self._number(size)))
            total = self.apply(name, (total, product))
        return total

    def quotient(self, dividend: Sym, divisor: Sym) -> Sym | None:
        """A term that gives the dividend when it is multiplied by the divisor, if their first monomials show one."""
        factors, size = max(self.of(divisor).items(), key=lambda part: len(part[0]), default=((), 0))
        form: Polynomial = {}
        for monomial, coefficient in self.of(dividend).items():
            if size and Counter(factors) <= Counter(monomial):
                rest = tuple((Counter(monomial) - Counter(factors)).elements())
                form[rest] = (as_signed(coefficient) // as_signed(size)) & U32.mask
        result = self._spelled(form)
        return result if self.apply("mul", (result, divisor)) is dividend else None

    def _form(self, name: str, first: Sym, last: Sym, number: int | None) -> Polynomial | None:
        """`number` is the last operand, if that is a constant."""
        left = self.of(first)
        if name in ("add", "sub"):
            parts = [*left.items(), *_times(self.of(last), 1 if name == "add" else -1)]
        elif name in ("neg", "not_"):
            parts = [*_times(left, -1), ((), -(name == "not_"))]
        elif name == "mul":
            parts = [(tuple(sorted(a + b, key=_AGE)), m * n) for a, m in left.items() for b, n in self.of(last).items()]
        elif name == "rem":
            product = self.apply("mul", (self.apply("div", (first, last)), last))
            parts = [*left.items(), *_times(self.of(product), -1)]
        elif name == "shl" and number is not None:
            parts = _times(left, 1 << min(number, U32.width))
        elif name == "and_" and number is not None and _is_low_bits(number ^ U32.mask):
            parts = self._without_low_bits(first, number ^ U32.mask, 1)
        else:
            return left if name == "shr" and number == 0 else None
        return _sum(part for monomial, n in _sum(parts).items() for part in self._shifted_back(monomial, n))

    def _shifted_back(self, monomial: Monomial, coefficient: int) -> list[tuple[Monomial, int]]:
        """`(x >> 2) * 4` is `x - (x & 3)`, which turns the index of a word back into its address."""
        count = _constant_operand(monomial[0], "shr") if len(monomial) == 1 else None
        if count is None or coefficient % (1 << count):
            return [(monomial, coefficient)]
        return self._without_low_bits(monomial[0].args[0], (1 << count) - 1, coefficient >> count)

    def _without_low_bits(self, term: Sym, mask: int, factor: int) -> list[tuple[Monomial, int]]:
        return [*_times(self.of(term), factor), *_times(self.of(self._low_bits(term, mask)), -factor)]

    def _low_bits(self, term: Sym, mask: int) -> Sym:
        """They depend only on the same bits of each coefficient and factor."""
        parts = []
        for monomial, coefficient in self.of(term).items():
            wider = _constant_operand(monomial[0], "and_") if len(monomial) == 1 else None
            is_needless = wider is not None and wider & mask == mask
            parts += _times(self.of(monomial[0].args[0]), coefficient) if is_needless else [(monomial, coefficient)]
        form = _sum(parts, mask)
        for whole in (self._leaf(form), term):
            if whole is not None and self.bounds.of(whole)[1] <= mask:
                return whole
        key = (mask, frozenset(form.items()))
        if key not in self._terms:
            self._terms[key] = self._build("and_", "u32", (term, self._number(mask)))
        return self._terms[key]

    def _compared(self, name: str, left: Sym, right: Sym) -> Sym:
        known = self.bounds.decides(name, left, right)
        if name == "lt" and known is None and self._is_clamped_below(left, right):
            known = True
        if name == "eq" and known is None:
            gap = self._difference(left, right)
            # The rest cannot make up for a constant that has a lower bit set than any of its coefficients.
            constant = gap.pop((), 0)
            if constant and all(n & -n > constant & -constant for n in gap.values()):
                known = False
        return self._build(name, "u32", (left, right)) if known is None else self._algebra.constant("bool", known)

    def _difference(self, left: Sym, right: Sym) -> Polynomial:
        return _sum([*self.of(left).items(), *_times(self.of(right), -1)])

    def _is_clamped_below(self, index: Sym, length: Sym) -> bool:
        """Whether it is `min(i, length - 1)`, of a length that is never 0."""
        limits = index.args[1:] if extreme_of(index) == "min" and self.bounds.of(length)[0] else ()
        return any(self._difference(length, limit) == {(): 1} for limit in limits)
