"""Proves two terms equal in every lane, lane by lane where that spares the solver."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import starmap

from ....ir.types import U32
from ....recursion import recursive
from ....semantics.algebra import FLOAT_KINDS
from ....semantics.symbolic import Sym, subterms
from ..cuts import choice_of, operand_pairs, operation_of, replaced, uncast
from ..oracle import Oracle
from ..ranges import WORDS
from ..real_values import may_replace
from ..state import Path
from ..symbolic_values import Unproved
from .lanes import lanes_in
from .terms import Terms

_Sum = dict[tuple[frozenset[Sym], tuple[Sym, ...]], int]
"""Coefficients, by the conditions under which a product counts, and its factors."""

_LOGIC = ("select", "and_", "not_")
_ROUNDING = ("add", "sub", "mul", "div", "fma", "sqrt")
_FEW_ROUNDINGS = 4
_LARGEST_QUESTION = 300


class Sameness:
    def __init__(self, values: Terms, oracle: Oracle, start: Path, over_reals: bool) -> None:
        self.over_reals = over_reals
        self.values = values
        self.oracle = oracle
        self.start = start
        self._sums: dict[Sym, _Sum] = {}
        self._proved: dict[tuple[Sym, Sym, Path], bool] = {}
        self._regrouped: dict[tuple[Sym, Sym], bool] = {}

    @recursive
    def holds(self, wanted: Sym, found: Sym, path: Path) -> bool:
        values, mask = self.values, self.values.may(path)
        if wanted is found or not mask:
            return True
        wanted, found, *conditions = values.only_in([wanted, found, *path.conditions()], mask)
        path, known = self.start.under_all(conditions), values.assumed(conditions)
        wanted, found = values.rewritten(wanted, known), values.rewritten(found, known)
        if self._is_regrouping(wanted, found):
            return True
        if cases := list(self._cases(wanted, found, mask)):
            return all(self.holds(wanted, found, path.under(case)) for case in cases)
        return self._by_operands(wanted, found, path)

    @recursive
    def _by_operands(self, wanted: Sym, found: Sym, path: Path) -> bool:
        """The solver gets the places where two long float formulas part, since it takes ages to refute the whole."""
        if wanted.kind != found.kind or self._is_regrouping(wanted, found):
            return wanted.kind == found.kind
        key = wanted, found, path
        if key not in self._proved:
            self._proved[key] = self.oracle.patience > 0 and self._tried(wanted, found, path)
        return self._proved[key]

    def _tried(self, wanted: Sym, found: Sym, path: Path) -> bool:
        mine, theirs = ({term for term in subterms([root]) if _rounds(term)} for root in (wanted, found))
        if not (mine or theirs) and len(set(subterms([wanted])) ^ set(subterms([found]))) <= _LARGEST_QUESTION:
            with suppress(Unproved):
                return self.oracle.adopt(wanted, found, path, final=True) is wanted
            return False
        ways = [pairs] if (pairs := operand_pairs(wanted, found)) else []
        if pairs and operation_of(wanted).commutes:
            ways.append([(pairs[0][0], pairs[1][1]), (pairs[1][0], pairs[0][1])])
        # The small operands go first, to fail early.
        ordered = (sorted(way, key=lambda pair: len(subterms(pair))) for way in ways)
        if any(self._is_made_of(wanted, found, way, partial(self._by_operands, path=path)) for way in ordered):
            return True
        is_near = bool(mine or theirs) and len(mine ^ theirs) <= _FEW_ROUNDINGS
        may_narrow = not pairs and choice_of(wanted) is not None
        return (is_near or may_narrow) and self.oracle.guess(wanted, found, path) is wanted

    def _is_made_of(
        self, wanted: Sym, found: Sym, pairs: list[tuple[Sym, Sym]], equal: Callable[[Sym, Sym], bool]
    ) -> bool:
        """Whether the operands are equal, and `found` with those of `wanted` is that very term."""
        return all(starmap(equal, pairs)) and replaced(self.values, found, {b: a for a, b in pairs}) is wanted

    def _cases(self, wanted: Sym, found: Sym, mask: int) -> Iterator[Sym]:
        """The lanes that agree on every table which steers just one of the terms, or else the ways of a common test."""
        values = self.values
        own = set(subterms([wanted])) ^ set(subterms([found]))
        tests = {arg for term in own if term.name in _LOGIC for arg in term.args if arg.kind == "bool"}
        tables = [values.tables[test] for test in tests if test in values.tables]
        groups: dict[tuple[int, ...], set[int]] = defaultdict(set)
        for lane in lanes_in(mask):
            groups[tuple([table[lane] for table in tables])].add(lane)
        if len(groups) > 1:
            for group in groups.values():
                yield values.local("bool", tuple([lane in group for lane in range(values.count)]))
        elif wanted.name == found.name == "select" and wanted.args[0] is found.args[0] and choice_of(wanted) is None:
            yield from (wanted.args[0], values.not_(wanted.args[0]))

    @recursive
    def _is_regrouping(self, first: Sym, second: Sym) -> bool:
        """Whether they differ only in the order of reductions: of integers, or of real numbers."""
        if first is second or first.kind != second.kind:
            return first is second
        if (first, second) not in self._regrouped:
            pairs = operand_pairs(first, second, 1)
            self._regrouped[first, second] = (
                (
                    first.kind in WORDS
                    and (self._sum(first) == self._sum(second) or self._operands(first) == self._operands(second))
                )
                or (self.over_reals and may_replace(first, second))
                or (bool(pairs) and self._is_made_of(first, second, pairs, self._is_regrouping))
            )
        return self._regrouped[first, second]

    @recursive
    def _sum(self, term: Sym) -> _Sum:
        if term not in self._sums:
            total: Counter[tuple[frozenset[Sym], tuple[Sym, ...]]] = Counter()
            if (bits := uncast(term)) is not term:
                total.update(self._sum(bits))
            elif term.name in ("add", "sub"):
                total.update(self._sum(term.args[0]))
                (total.update if term.name == "add" else total.subtract)(self._sum(term.args[1]))
            elif term.name == "select" and self._only_adds(term):
                gap = Counter(self._sum(term.args[1]))
                gap.subtract(self._sum(term.args[2]))
                total.update(self._sum(term.args[2]))
                for (conditions, factors), number in gap.items():
                    total[conditions | {term.args[0]}, factors] += number
            else:
                form = self.values.polynomials.of(self.values.unsigned(term))
                total.update({(frozenset(), factors): number for factors, number in form.items()})
            self._sums[term] = {key: number & U32.mask for key, number in total.items() if number & U32.mask}
        return self._sums[term]

    def _only_adds(self, choice: Sym) -> bool:
        """Whether one arm is the other plus a little."""
        yes, no = map(self._sum, choice.args[1:])
        return yes.items() <= no.items() or no.items() <= yes.items()

    def _operands(self, term: Sym) -> tuple[object, set[Sym]]:
        """Of a chain of `min`, `max`, `&`, `|` or `^`, without one that changes nothing."""
        head, type = operation_of(term).head, self.values.of(term.kind).type
        neutral = {"min": type.highest, "max": type.lowest, "and_": -1, "or_": 0, "xor": 0}.get(str(head[0]))
        if neutral is None:
            return None, {term}
        counts, ordered = Counter({term: 1}), subterms([term])[::-1]
        for part in ordered:
            if counts[part] and (operation := operation_of(part)).head == head:
                times = counts.pop(part)
                for operand in operation.operands:
                    counts[operand] += times
        found = {part for part, times in counts.items() if head[0] != "xor" or times % 2}
        return head, found - {self.values.of(term.kind).const(neutral)}


def _rounds(term: Sym) -> bool:
    return term.kind in FLOAT_KINDS and term.name in _ROUNDING
