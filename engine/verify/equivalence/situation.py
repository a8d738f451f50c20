"""What plainly follows from some conditions: which others hold, and the intervals and order of integers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import NamedTuple

from ...ir.types import SCALARS
from ...recursion import recursive
from ...semantics.algebra import FLOAT_KINDS
from ...semantics.concrete import CONCRETE
from ...semantics.symbolic import CONSTANT, INPUT, Sym
from .cuts import extreme_of, uncast
from .ranges import ANY, RESULTS, WORDS, Interval, as_signed, between, limits, single
from .symbolic_values import Values

_LEVELS = 24
"""How far down a term its interval is worked out."""
_LINKS = 4
"""The longest chain of comparisons that is followed."""
_ORDERS = 12
"""So many of a term's first comparisons are kept, and of its last. Every loop up to it adds one."""
_COMPARISONS = ("lt", "le", "eq", "same")


class Contradiction(Exception):
    """The conditions cannot all hold."""


class _Order(NamedTuple):
    """`lesser + gap <= greater`, as numbers of one type."""

    lesser: Sym
    greater: Sym
    gap: int
    signed: bool


def _order(test: Sym, holds: bool) -> _Order:
    """What `lt` or `le` says."""
    a, b = map(uncast, test.args if holds else test.args[::-1])
    return _Order(a, b, int((test.name == "lt") == holds), test.domain == "i32")


def order_of(test: Sym) -> _Order | None:
    """What a condition says, if it is one comparison of integers."""
    test, holds = (test.args[0], False) if test.name == "not_" else (test, True)
    return _order(test, holds) if test.name in ("lt", "le") and test.domain in WORDS else None


Given = Callable[["Situation", Sym], Interval]
"""The interval of an input. It may also add conditions that are known of it."""


class Situation:
    """Any method may raise `Contradiction`."""

    def __init__(self, values: Values, given: Given) -> None:
        self.values = values
        self.given = given
        self.truths: dict[Sym, bool] = {values.true: True, values.false: False}
        self.alternatives: list[Sym] = []
        """The conditions whose truth is known, but not yet that of their parts."""
        self._orders: dict[Sym, tuple[_Order, ...]] = {}
        self._unequal: dict[Sym, tuple[int, ...]] = {}
        self._intervals: dict[Sym, Interval] = {}
        self._decided: dict[Sym, bool | None] = {}

    def copy(self) -> Situation:
        other = copy(self)
        other.truths, other.alternatives = dict(self.truths), list(self.alternatives)
        other._orders, other._unequal = dict(self._orders), dict(self._unequal)
        other._intervals, other._decided = {}, {}
        return other

    @property
    def work(self) -> int:
        return len(self._intervals)

    def assume(self, condition: Sym, holds: bool = True) -> None:
        pending = [(condition, holds)]
        while pending:
            while pending:
                pending += self._note(*pending.pop())
            for term in list(self.alternatives):
                if (parts := self._forced(term)) is not None:
                    self.alternatives.remove(term)
                    pending += parts

    def _note(self, term: Sym, holds: bool) -> list[tuple[Sym, bool]]:
        """Gives the parts whose truth follows."""
        if term.name == "not_":
            return [(term.args[0], not holds)]
        if term in self.truths:
            if self.truths[term] != holds:
                raise Contradiction
            return []
        self.truths[term] = holds
        if term.name == ("and_" if holds else "or_"):
            return [(arg, holds) for arg in term.args]
        if term.domain == "bool" and term.name != INPUT:
            self.alternatives.append(term)
        elif term.domain in WORDS and term.name in ("lt", "le"):
            self._add_order(_order(term, holds))
        elif term.domain in WORDS:
            a, b = map(uncast, term.args)
            if holds:
                for signed in (False, True):
                    self._add_order(_Order(a, b, 0, signed))
                    self._add_order(_Order(b, a, 0, signed))
            elif b.name == CONSTANT:
                self._unequal[a] = (*self._unequal.get(a, ()), b.payload)
        return []

    def _add_order(self, order: _Order) -> None:
        # A limit of `x + 1` is one of `x` too.
        moved = [uncast(term.args[0]) for term in order[:2] if term.name == "add" and term.args[1].name == CONSTANT]
        for term in dict.fromkeys([*order[:2], *moved]):
            if term.name != CONSTANT:
                known = self._orders.get(term, ())
                self._orders[term] = (*known[:_ORDERS], *known[_ORDERS:][1 - _ORDERS :], order)

    def _forced(self, term: Sym) -> list[tuple[Sym, bool]] | None:
        """Once the truth of one operand is known, what is left of the term must have the truth of the whole."""
        holds, args = self.truths[term], term.args
        for known, other in (args[:2], args[1::-1])[: 1 if term.name == "select" else 2]:
            if (truth := self.stated(known)) is None:
                continue
            if term.name == "select":
                return [(args[1 if truth else 2], holds)]
            if term.name in ("and_", "or_"):
                return [] if truth == holds else [(other, holds)]
            return [(other, truth == (holds != (term.name == "xor")))]
        return None

    def stated(self, term: Sym, levels: int = 3) -> bool | None:
        """Its truth by logic alone."""
        if (truth := self.truths.get(term)) is not None or not levels or term.domain != "bool":
            return truth
        return _by_logic(term, lambda arg: self.stated(arg, levels - (term.name != "not_")))

    def truth(self, term: Sym, levels: int = _LEVELS) -> bool | None:
        if (truth := self.truths.get(term)) is not None or not levels:
            return truth
        if term not in self._decided:
            self._decided[term] = None
            self._decided[term] = self.from_operands(term, levels)
        return self._decided[term]

    @recursive
    def from_operands(self, term: Sym, levels: int = _LEVELS) -> bool | None:
        """Its truth, leaving aside what has been assumed of the term itself."""
        if term.domain == "bool":
            return _by_logic(term, lambda arg: self.truth(arg, levels - 1))
        if term.domain in FLOAT_KINDS and term.name in ("lt", "le"):
            return self._compare_floats(term) if levels > _LEVELS // 2 else None
        if term.domain not in WORDS or term.name not in _COMPARISONS:
            return None
        if term.name in ("lt", "le"):
            return next((holds for holds in (True, False) if self._follows(_order(term, holds), levels - 1)), None)
        a, b = (self.chosen(arg, levels - 1) for arg in term.args)
        first, second = self.interval(a, levels - 1), self.interval(b, levels - 1)
        if first.meet(second) is None:
            return False
        if first.is_single and second.is_single:
            return True
        difference = self.values.u32.sub(self.values.unsigned(a), self.values.unsigned(b))
        return not difference.payload if difference.name == CONSTANT else None

    def chosen(self, term: Sym, levels: int = _LEVELS) -> Sym:
        """The term without its casts, and without the choices at its top that are decided."""
        while (term := uncast(term)).name == "select" and (truth := self.truth(term.args[0], levels)) is not None:
            term = term.args[1 if truth else 2]
        return term

    def interval(self, term: Sym, levels: int = _LEVELS) -> Interval:
        term = uncast(term)
        if term.name == CONSTANT:
            return single(term.payload)
        found = self._intervals.get(term)
        if found is None:
            if levels <= 0:
                return ANY
            # Orders lead round in circles, so what is known so far stands in meanwhile.
            self._intervals[term] = ANY
            found = self._intervals[term] = self._from_structure(term, levels - 1)
            for order in self._orders.get(term, ()):
                found = self._intervals[term] = _possible(self._limited(term, found, order, levels - 1))
            for number in self._unequal.get(term, ()):
                found = self._intervals[term] = _possible(found.without(number))
        return found

    @recursive
    def _from_structure(self, term: Sym, levels: int) -> Interval:
        if term.name == INPUT:
            return self.given(self, term)
        if term.name == "select":
            return self._of_choice(term, levels)
        if term.domain in WORDS and term.name in RESULTS:
            return RESULTS[term.name](term.domain == "i32", *[self.interval(arg, levels) for arg in term.args])
        return ANY

    def _of_choice(self, term: Sym, levels: int) -> Interval:
        test, yes, no = term.args
        if (truth := self.truth(test, levels)) is not None:
            return self.interval(yes if truth else no, levels)
        arms = []
        for holds, arm in ((True, uncast(yes)), (False, uncast(no))):
            found: Interval | None = self.interval(arm, levels)
            if found and test.domain in WORDS and test.name in ("lt", "le"):
                found = self._limited(arm, found, _order(test, holds), levels)
            arms += [found] if found else []
        return _possible(arms[0].join(arms[-1]) if arms else None)

    def _limited(self, term: Sym, interval: Interval, order: _Order, levels: int) -> Interval | None:
        low, high = limits(order.signed)
        if (step := _distance(term, order.lesser)) is not None:
            high = self.interval(order.greater, levels).seen(order.signed).high - order.gap
        elif (step := _distance(term, order.greater)) is not None:
            low = self.interval(order.lesser, levels).seen(order.signed).low + order.gap
        return interval.meet(between(low - (step or 0), high - (step or 0))) if low <= high else None

    def _follows(self, goal: _Order, levels: int, links: int = _LINKS) -> bool:
        lesser, greater, gap, signed = goal
        lesser, greater = self.chosen(lesser, levels), self.chosen(greater, levels)
        if lesser is greater:
            return gap <= 0
        a, b = self.interval(lesser, levels).seen(signed), self.interval(greater, levels).seen(signed)
        if a.high + gap <= b.low:
            return True
        # The tests within an interval's operands get no chains, or each would cost as much as the whole.
        if not links or a.low + gap > b.high or levels < _LEVELS // 2:
            return False

        def holds(lesser: Sym, greater: Sym, gap: int) -> bool:
            return self._follows(_Order(lesser, greater, gap, signed), levels, links - 1)

        return (
            any(holds(other, greater, gap - step) for other, step in self._above(lesser, signed, levels))
            or any(holds(lesser, other, gap - step) for other, step in self._below(greater, signed, levels))
            or (lesser.name == "select" and all(holds(arm, greater, gap) for arm in lesser.args[1:]))
            or (greater.name == "select" and all(holds(lesser, arm, gap) for arm in greater.args[1:]))
        )

    def _above(self, term: Sym, signed: bool, levels: int) -> Iterator[tuple[Sym, int]]:
        """Pairs for which `term + step <= other`."""

        def least(part: Sym, signed: bool) -> int:
            return self.interval(part, levels).seen(signed).low

        for order in self._orders.get(term, ()):
            # The two types agree on numbers that are not negative.
            if order.lesser is term and (order.signed == signed or least(order.greater if signed else term, True) >= 0):
                yield order.greater, order.gap
        yield from ((other, -step) for other, step in self._moved(term, signed, levels))
        yield from _extremes(term, "min", signed)
        if term.domain not in WORDS or len(term.args) != 2 or term.name == INPUT:
            return
        first, last = term.args
        if term.name == "and_":
            yield from ((arg, 0) for arg in term.args if least(arg, signed) >= 0)
        elif term.name == "sub":
            if least(last, signed) >= 0 and self._follows(_Order(last, first, 0, signed), levels, 1):
                yield first, least(last, signed)
        elif term.name in ("div", "rem", "shr") and least(first, signed or term.domain == "i32") >= 0:
            by = least(last, term.name != "shr" and (signed or term.domain == "i32")) + (term.name == "shr")
            if by > 0:
                yield first, int(term.name != "rem" and by > 1 and least(first, signed) > 0)
                yield from [(last, 1)] if term.name == "rem" else []

    def _below(self, term: Sym, signed: bool, levels: int) -> Iterator[tuple[Sym, int]]:
        """Pairs for which `other + step <= term`."""
        yield from self._moved(term, signed, levels)
        yield from _extremes(term, "max", signed)
        if term.name in ("mul", "shl") and (by := term.args[1]).name == CONSTANT:
            factor = by.payload if term.name == "mul" else 1 << min(by.payload, 32)
            known = self.interval(term.args[0], levels).seen(signed)
            if factor > 0 and known.low >= 0 and known.high * factor <= limits(signed)[1]:
                yield term.args[0], known.low * (factor - 1)

    def _moved(self, term: Sym, signed: bool, levels: int) -> Iterator[tuple[Sym, int]]:
        """The pair for which `term` is `other + step`, if that does not wrap round."""
        if term.name in ("add", "sub") and term.args[1].name == CONSTANT:
            other, step = term.args[0], as_signed(term.args[1].payload) * (1 if term.name == "add" else -1)
            (low, high), known = limits(signed), self.interval(other, levels).seen(signed)
            if low <= known.low + step and known.high + step <= high:
                yield other, step

    def _compare_floats(self, test: Sym) -> bool | None:
        (a_low, a_high), (b_low, b_high) = map(_float_range, test.args)
        compare = CONCRETE.primitive(test.name, test.domain)
        if not compare(a_low, b_high):
            return False
        are_numbers = all(self.truths.get(self.values.apply("eq", arg.kind, (arg, arg))) for arg in test.args)
        return True if are_numbers and compare(a_high, b_low) else None


def _distance(term: Sym, other: Sym) -> int | None:
    """What is added to it to make the other, if that is plainly a constant."""
    is_moved = other.name == "add" and other.args[1].name == CONSTANT and uncast(other.args[0]) is term
    return other.args[1].payload if is_moved else 0 if other is term else None


def _possible(interval: Interval | None) -> Interval:
    if interval is None:
        raise Contradiction
    return interval


def _by_logic(term: Sym, truth: Callable[[Sym], bool | None]) -> bool | None:
    if term.name == INPUT:
        return None
    first = truth(term.args[0])
    if term.name == "not_":
        return None if first is None else not first
    if term.name == "select":
        arms = {truth(arm) for arm in (term.args[1:] if first is None else [term.args[1 if first else 2]])}
        return arms.pop() if len(arms) == 1 else None
    decisive = {"and_": False, "or_": True}.get(term.name)
    if decisive is not None and (first is decisive or truth(term.args[1]) is decisive):
        return decisive
    second = None if first is None else truth(term.args[1])
    return None if second is None else bool(CONCRETE.primitive(term.name, "bool")(first, second))


def _extremes(term: Sym, name: str, signed: bool) -> Iterable[tuple[Sym, int]]:
    is_one = extreme_of(term) == name and (term.kind == "i32") == signed
    return [(arg, 0) for arg in term.args[1:]] if is_one else ()


def _float_range(term: Sym, levels: int = 6) -> tuple[float, float]:
    """The least and the greatest that it may be, unless it is NaN."""
    if term.name == CONSTANT and not math.isnan(term.payload):
        return term.payload, term.payload
    choice = term.args[0] if term.name == "select" and term.args[0].payload in ("?min", "?max") else None
    if levels and choice is not None and (limit := choice.args[1]).name == CONSTANT and not math.isnan(limit.payload):
        # It may be either operand where both are subnormal or zero, and is the limit where the other is NaN.
        (low, high), at, tiny = _float_range(choice.args[0], levels - 1), limit.payload, SCALARS[term.kind].least_normal
        if choice.payload == "?min":
            return min(low, at), tiny if abs(at) < tiny else at
        return -tiny if abs(at) < tiny else at, max(high, at)
    if levels and term.name == "neg":
        low, high = _float_range(term.args[0], levels - 1)
        return -high, -low
    if levels and term.name in ("add", "mul"):
        a, b = (_float_range(arg, levels - 1) for arg in term.args)
        if all(map(math.isfinite, (*a, *b))):
            corners = [CONCRETE.primitive(term.name, term.kind)(x, y) for x in a for y in b]
            return min(corners), max(corners)
    return -math.inf, math.inf
