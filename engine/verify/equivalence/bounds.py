"""The least and the greatest value that a u32 term can have, on any path. Every proof trusts this."""

from __future__ import annotations

from ...ir.types import U32
from ...recursion import recursive
from ...semantics.symbolic import Sym
from .cuts import extreme_of
from .ranges import RESULTS, between

_Ends = tuple[int, int]

_ANY: _Ends = (0, U32.highest)


class Bounds:
    def __init__(self) -> None:
        self._known: dict[Sym, _Ends] = {}

    def limit(self, unknown: Sym, least: int, most: int) -> None:
        self._known[unknown] = least, most

    def of(self, term: Sym) -> _Ends:
        return self._known.get(term) or self._known.setdefault(term, self._worked_out(term))

    @recursive
    def _worked_out(self, term: Sym) -> _Ends:
        if term.is_constant:
            return term.payload, term.payload
        if term.name == "select":
            (a, b), (c, d), extreme = self.of(term.args[1]), self.of(term.args[2]), extreme_of(term)
            return (max if extreme == "max" else min)(a, c), (min if extreme == "min" else max)(b, d)
        if term.domain != "u32" or term.name not in RESULTS:
            return _ANY
        return RESULTS[term.name](False, *[between(*self.of(arg)) for arg in term.args]).seen(False)[:2]

    def decides(self, name: str, left: Sym, right: Sym) -> bool | None:
        """The result of the comparison `lt`, `le` or `eq`, if it is always the same."""
        (a, b), (c, d) = self.of(left), self.of(right)
        if name == "eq":
            return False if b < c or d < a else None
        gap = name == "lt"
        return True if b + gap <= c else False if a + gap > d else None
