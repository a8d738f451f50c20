"""Terms as other lanes work them out, in forms that make the two sides of a tiling the same term."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from ....deadline import check_time
from ....ir import Function
from ....recursion import recursive
from ....semantics.algebra import FLOAT_KINDS, INTEGER_KINDS
from ....semantics.symbolic import CHOICE_PREFIX, INPUT, Sym, subterms
from ..cuts import operation_of, with_operands
from ..inputs import UNIFORM_KEYS
from ..oracle import Depth, Oracle
from ..reasoner import Fact
from ..symbolic_values import FRESH, Unproved
from .formulas import looked_up
from .lanes import LaneValues, Mask, Table, lanes_in

ROUND = "round "
"""Starts the label of a loop's round number."""
_SAME_FUNCTION = (*UNIFORM_KEYS, ROUND, FRESH, "stray", "texture", CHOICE_PREFIX)
"""How the labels of the inputs start that are one function for all lanes. Their operands may still differ."""
_MOST_MOVED = 100_000
"""How many terms one proof may work out for other lanes."""
_RING = ("add", "sub", "mul", "neg", "shl")

Gathered = dict[tuple[Sym, ...], Table]
"""A polynomial with a table for each coefficient."""


class Terms(LaneValues):
    """Every proof of a tiling trusts the simplifications here."""

    def __init__(self, function: Function) -> None:
        self.never_minus_zero: set[Sym] = set()
        self._facts: dict[Sym, Callable[[Depth], Sequence[Fact]]] = {}
        """For the oracle: what each table holds, as a formula in the number of the lane."""
        self._simple: dict[tuple[object, ...], Sym] = {}
        self._moved = 0
        self._sums: dict[object, Sym] = {}
        super().__init__(function)

    def oracle(self, patience: int) -> Oracle:
        oracle = Oracle(self, patience)
        oracle.facts = self._facts
        return oracle

    def _variable_for(self, kind: str, table: Table) -> Sym:
        variable = super()._variable_for(kind, table)
        bounds = self.polynomials.limit(variable, 0, max(table)) if kind == "u32" else []

        @cache
        def formula() -> Sym:
            padding = table[:1] * ((1 << (self.count - 1).bit_length()) - self.count)
            lane = self.variable("lane", "u32")
            return self.same(variable, looked_up(self, kind, dict(enumerate(table + padding)), lane))

        self._facts[variable] = lambda depth: [(None, fact) for fact in bounds + ([formula()] if depth else [])]
        return variable

    def apply(self, name: str, domain: str, args: tuple[Sym, ...]) -> Sym:
        key = (name, domain, *args)
        if key not in self._simple:
            term = self._spelled_otherwise(name, domain, args)
            if term is None:
                term = super().apply(name, domain, args)
                if domain == "u32" and name in _RING and term not in self.tables:
                    term = self._canonical_sum(term)
            self._simple[key] = term
        return self._simple[key]

    def _spelled_otherwise(self, name: str, domain: str, args: tuple[Sym, ...]) -> Sym | None:
        first, last = args[0], args[-1]
        if all(arg.is_constant or arg in self.tables for arg in args):
            return None
        if name == "or_" and domain == "bool":
            return self.not_(self.all(map(self.not_, args)))
        if name == "le" and domain in INTEGER_KINDS:
            return self.not_(self.apply("lt", domain, (last, first)))
        if name == "lt" and first.is_constant and (least := operation_of(last)).head == ("min", domain):
            return self.all(self.apply("lt", domain, (first, limit)) for limit in least.operands)
        if name == "select":
            return self._select(domain, *args)
        if name in ("and_", "rem") and domain == "u32" and last.is_constant:
            return self._low_bits(first, last.payload - (name == "rem"))
        if name in ("add", "mul") and domain in FLOAT_KINDS:
            found = self._with_padding(name, first, last)
            return self._with_padding(name, last, first) if found is None else found
        return None

    def _with_padding(self, name: str, term: Sym, other: Sym) -> Sym | None:
        """Adding the zero that pads a tile is the same as skipping the addition."""
        if name == "add" and _is_zero(term):
            return other if repr(term.payload) == "-0.0" or self.is_never_minus_zero(other) else None
        is_padded = term.name == "select" and any(map(_is_zero, term.args[1:]))
        if is_padded and (other.is_constant if name == "mul" else self.is_never_minus_zero(other)):
            arms = [self.apply(name, term.kind, (arm, other)) for arm in term.args[1:]]
            return self.apply("select", term.kind, (term.args[0], *arms))
        return None

    def _select(self, kind: str, condition: Sym, yes: Sym, no: Sym) -> Sym | None:
        if condition.name == "not_":
            return self.apply("select", kind, (condition.args[0], no, yes))
        if kind == "bool" and no in (condition, self.false):
            return self.all([condition, yes])
        if kind == "bool" and yes in (condition, self.true):
            return self.any([condition, no])
        return None

    @recursive
    def is_never_minus_zero(self, term: Sym) -> bool:
        """A sum is -0 only if both of its operands are."""
        if term.is_constant:
            return repr(term.payload) != "-0.0"
        operands = term.args if term.name == "add" else ()
        if term not in self.never_minus_zero and (
            any(map(self.is_never_minus_zero, operands))
            or (term.name == "select" and all(map(self.is_never_minus_zero, term.args[1:])))
        ):
            self.never_minus_zero.add(term)
        return term in self.never_minus_zero

    def _gathered(self, term: Sym) -> Gathered:
        u32, sums = self.u32, defaultdict[tuple[Sym, ...], Sym](lambda: self.u32.const(0))
        for monomial, number in self.polynomials.of(term).items():
            coefficient = u32.const(number)
            for factor in monomial:
                coefficient = u32.mul(coefficient, factor) if factor in self.tables else coefficient
            rest = tuple([factor for factor in monomial if factor not in self.tables])
            sums[rest] = u32.add(sums[rest], coefficient)
        form = {rest: self.tables.get(total) or (total.payload,) * self.count for rest, total in sums.items()}
        return {rest: table for rest, table in form.items() if table.count(0) < self.count}

    def _canonical_sum(self, term: Sym) -> Sym:
        if not any(factor in self.tables for monomial in self.polynomials.of(term) for factor in monomial):
            return term
        form = self._gathered(term)
        key = frozenset(form.items())
        if key not in self._sums:
            total = self.u32.const(0)
            for factors, table in sorted(form.items(), key=lambda item: [-f.order for f in item[0]] or [1]):
                product = self.local("u32", table)
                for factor in factors:
                    product = self.polynomials.apply("mul", (product, factor))
                total = self.polynomials.apply("add", (total, product))
            self._sums[key] = total
        return self._sums[key]

    def _low_bits(self, term: Sym, mask: int) -> Sym | None:
        """So that `global_id.x % 64` is the local id."""
        if mask < 0 or mask & (mask + 1):
            return None
        form = self._gathered(term)
        own = form.pop((), (0,) * self.count)
        is_local = not any(number & mask for table in form.values() for number in table)
        return self.local("u32", tuple([number & mask for number in own])) if is_local else None

    def rewritten(self, term: Sym, known: dict[Sym, Sym], leaf: Callable[[Sym], Sym] | None = None) -> Sym:
        """With the replacements that are `known`, which gain an entry for each term on the way.

        `leaf` gives what becomes of a table.
        """
        pending = [term]
        while pending:
            top = pending[-1]
            if top in known:
                pass
            elif top in self.tables:
                known[top] = leaf(top) if leaf else top
            elif missing := [arg for arg in _needed(top, known) if arg not in known]:
                pending += missing
                continue
            elif top.name == "select" and known[top.args[0]].is_constant:
                known[top] = known[_needed(top, known)[0]]
            else:
                args = tuple([known[arg] for arg in top.args])
                known[top] = top if args == top.args else with_operands(self, top, args)
            pending.pop()
        return known[term]

    def in_lanes(self, terms: Sequence[Sym], lanes: Table) -> list[Sym]:
        """Each lane's tables become those of the lane that `lanes` names for it."""

        def leaf(term: Sym) -> Sym:
            return self.local(term.kind, tuple(map(self.tables[term].__getitem__, lanes)))

        known: dict[Sym, Sym] = {}
        moved = [self.rewritten(term, known, leaf) for term in terms]
        check_time()
        self._moved += len(known)
        if self._moved > _MOST_MOVED:
            raise Unproved("too many values go from one invocation to another")
        return moved

    def only_in(self, terms: Sequence[Sym], mask: Mask) -> list[Sym]:
        """The same in those lanes. The rest copy the first of them, so that what they held makes no difference."""
        if mask == self.everyone:
            return list(terms)
        first = lanes_in(mask)[0]
        return self.in_lanes(terms, tuple([lane if mask >> lane & 1 else first for lane in range(self.count)]))

    def integer_inputs(self) -> list[Sym]:
        inputs = (term for term in self._terms.values() if term.name == INPUT and term.payload in self.addresses)
        return [term for term in inputs if term.kind in INTEGER_KINDS and not term.args]

    def demand_transferable(self, terms: Iterable[Sym]) -> None:
        """Only through its tables may a term depend on the lane."""
        for term in subterms(terms):
            if term.name == INPUT and term not in self.tables and not term.payload.startswith(_SAME_FUNCTION):
                raise Unproved("a value from an atomic or a subgroup goes through workgroup memory")

    def is_uniform(self, term: Sym) -> bool:
        inputs = [part for part in subterms([term]) if part.name == INPUT]
        return all(part not in self.tables and part.payload.startswith(_SAME_FUNCTION) for part in inputs)

    def apart_from(self, terms: Sequence[Sym], unknowns: Sequence[Sym]) -> list[Sym]:
        """With those unknowns replaced by others that are neither fresh nor of a lane, to see what else there is."""
        known = {term: self.variable(f"{ROUND}value {k}", term.kind) for k, term in enumerate(unknowns)}
        return [self.rewritten(term, known) for term in terms]


def _needed(term: Sym, known: dict[Sym, Sym]) -> Sequence[Sym]:
    """Of a selection, its test comes first, and may spare an arm."""
    if term.name != "select":
        return term.args
    if (test := known.get(term.args[0])) is None:
        return term.args[:1]
    return [term.args[1 if test.payload else 2]] if test.is_constant else term.args


def _is_zero(term: Sym) -> bool:
    return term.is_constant and not term.payload
