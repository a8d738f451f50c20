"""The proof that each round of a loop over tiles does several rounds of a plain loop."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, permutations, product
from typing import NamedTuple

from ....deadline import check_time
from ....ir.types import U32
from ....semantics.algebra import Datum
from ....semantics.symbolic import INPUT, Sym, subterms
from ..cuts import operation_of
from ..ranges import WORDS
from ..state import Path, Slot
from ..symbolic_values import Unproved
from .recurrences import LoopPair, Recurrence
from .sameness import Sameness

_LONGEST_ARRAY = 1 << 30
"""Of a buffer, with elements of at least a word."""
_LONGEST_TILE = 1024
_COST_OF_A_MISS = 4


class _Steered(NamedTuple):
    """A term is `reached` if the fine loop gets to that round of the tile, and else `otherwise`, if that is known."""

    term: Sym
    round: int
    reached: Sym
    otherwise: Sym | None = None


class Tiling(LoopPair):
    """Shows that two loops end together and leave the same values, in the lanes that run both.

    In round `r` of the coarse loop, the fine one has made `ratio * r` rounds, and their variables agree.
    """

    def __init__(self, sameness: Sameness, first: Recurrence, second: Recurrence) -> None:
        super().__init__(sameness, first, second)
        self.fine, self.coarse = sorted((first, second), key=self._stride)
        self.ratio = max(self._stride(self.coarse) // max(self._stride(self.fine), 1), 1)
        self.given = self._first_ends()

    def _demand(self, goal: Sym, path: Path, what: str) -> None:
        if not self.oracle.prove(goal, path, self.given):
            raise Unproved(f"it was not proved that {what}", self.second.loop.span)

    def _test(self, loop: Recurrence, number: Sym) -> Sym:
        return self.values.rewritten(loop.test, {loop.number: number})

    def _strides(self, loop: Recurrence, index: Sym) -> Iterator[int]:
        pending = [index]
        while pending:
            term = pending.pop()
            if term.name in ("select", "to_u32", "to_i32"):
                pending += term.args[term.name == "select" :]
            elif term.kind == "u32":
                form = self.values.polynomials.of(term)
                yield from (min(n, -n & U32.mask) for factors, n in form.items() if loop.number in factors)

    def _stride(self, loop: Recurrence) -> int:
        """A guess at how many elements a round takes."""
        terms = subterms([scalar for variable in loop.variables for scalar in variable.after])
        indices = [arg for term in terms if term.name == INPUT for arg in term.args]
        return min((stride for index in indices for stride in self._strides(loop, index)), default=0)

    def _first_ends(self) -> list[Sym]:
        """Its test fails in its last round. That is an early one if an index would else run out of range."""
        values, u32, first = self.values, self.values.u32, self.first
        assert first.last is not None
        ends, is_early = values.not_(self._test(first, first.last)), self._is_short(first.last, slack=2)
        for need, path in first.needs:
            conditions = path.beyond(first.again)
            if not need.operands or any(values.depends_on_fresh(c, first.unknowns) for c in (need.holds, *conditions)):
                continue
            index, length = need.operands
            step = u32.sub(values.rewritten(index, {first.number: u32.add(first.number, u32.const(1))}), index)
            if not (step.is_constant and step.payload and self.oracle.prove(self._is_short(length), first.path)):
                continue
            # It may skip a round, as a body skips itself.
            is_kept = values.implies(values.all(conditions), need.holds)
            late = [values.rewritten(is_kept, {first.number: u32.const(_LONGEST_ARRAY + k)}) for k in (0, 1)]
            if not conditions or self.oracle.prove(values.not_(values.all(late)), first.path, whole=False):
                return [ends, is_early]
        return [ends]

    def _is_short(self, count: Sym, slack: int = 0) -> Sym:
        short: Sym = self.values.u32.le(self.values.unsigned(count), self.values.u32.const(_LONGEST_ARRAY + slack))
        return short

    def prove(self) -> dict[Slot, Datum]:
        """Gives the final values of the second loop's variables."""
        values, u32, fine, coarse = self.values, self.values.u32, self.fine, self.coarse
        if self.ratio > _LONGEST_TILE:
            raise Unproved("a loop has no counterpart", self.second.loop.span)
        zero, one, size = u32.const(0), u32.const(1), u32.const(self.ratio)
        start, step = u32.mul(coarse.number, size), values.fresh(U32)
        alive = [self._test(fine, u32.add(start, u32.const(k))) for k in range(self.ratio + 1)]
        any_alive, next_alive = (self._test(fine, u32.add(start, k)) for k in (step, u32.add(step, one)))
        inside, goes_on = self.path.under(coarse.test), self._test(coarse, u32.add(coarse.number, one))
        within, in_step = inside.under(u32.lt(step, size)), "two loops run in step"
        self._demand(
            values.not_(self._test(fine, zero)), self.path.under(values.not_(self._test(coarse, zero))), in_step
        )
        self._demand(any_alive, within.under(goes_on), in_step)
        self._demand(values.not_(alive[-1]), inside.under(values.not_(goes_on)), in_step)
        if self.ratio > 1:
            self._demand(any_alive, inside.under(u32.lt(step, u32.sub(size, one))).under(next_alive), in_step)
        self._prove_values(inside, start, alive[:-1])
        both, mine, theirs = values.all(self.path.conditions(self.second.path)), self.first.final, self.second.final
        if self.first.is_uniform and self.second.is_uniform and (lanes := values.may(self.path)):
            # One lane that runs both speaks for the rest.
            [witnessed] = values.only_in([values.all(self.path.conditions())], lanes & -lanes)
            both = values.any([both, witnessed])
        return {b.slot: values.merge(both, mine[a.slot], theirs[b.slot]) for a, b in self.pairs}

    def _prove_values(self, inside: Path, start: Sym, alive: Sequence[Sym]) -> None:
        """For each number of rounds that the fine loop may make in this one."""
        values, u32, fine = self.values, self.values.u32, self.fine
        sides = (0, 1) if self.coarse is self.first else (1, 0)
        entries, heads, afters = ([self.scalars(name, side) for side in sides] for name in ("entry", "head", "after"))
        if any(values.depends_on_fresh(after, fine.unknowns) for after in values.apart_from(afters[1], heads[1])):
            raise Unproved("a variable of a loop has no counterpart", self.second.loop.span)
        self._demand_same(entries[0], entries[1], self.path)
        whole, some = (self.oracle.prove(test, inside, self.given) for test in (alive[-1], alive[0]))
        known = values.assumed(inside.conditions())
        results = [values.rewritten(after, known) for after in afters[0]]
        settled = values.assumed(inside.conditions()) | dict(self._settled(results, afters[1]))
        results = [values.rewritten(result, dict(settled)) for result in results]
        tests = list(self._steered(alive, results, inside))
        steered = {*values.assumed(alive), *(test.term for test in tests)}
        unchanged = {}
        for term in subterms(results):
            if term not in steered and all(arg in unchanged for arg in term.args):
                unchanged[term] = term
        held = heads[0]
        for count in range(self.ratio + 1):
            check_time()
            if count == self.ratio or not (whole or (some and not count)):
                case = [test if k < count else values.not_(test) for k, test in enumerate(alive)]
                known, path = unchanged | values.assumed(case), inside.under_all(case[max(count - 1, 0) : count + 1])
                for term, k, reached, otherwise in tests:
                    if (outcome := reached if k < count else otherwise) is not None:
                        known[term] = outcome
                self._demand_same([values.rewritten(result, known) for result in results], held, path)
            known = {**dict(zip(heads[1], held, strict=True)), fine.number: u32.add(start, u32.const(count))}
            stepped = [values.rewritten(after, known) for after in afters[1]]
            known = settled | values.assumed(alive[: count + 1]) | {term: term for term in held}
            held = [values.rewritten(term, known) for term in stepped]

    def _settled(self, coarse: list[Sym], fine: list[Sym]) -> Iterator[tuple[Sym, Sym]]:
        """Tests and clamps that one loop alone has, and that go one way in every round, with what they give."""
        values, numbers = self.values, {self.coarse.number, self.fine.number}
        for term, is_clamp in _decisions(set(subterms(coarse)) ^ set(subterms(fine))):
            if self.oracle.patience > 0 and numbers.isdisjoint(subterms([term])):
                ways = operation_of(term).operands if is_clamp else (values.true, values.false)
                found = [*islice((way for way in ways if self._is(term, way, self.path)), 1)]
                self.oracle.patience -= 0 if found else _COST_OF_A_MISS
                yield from ((term, way) for way in found)

    def _steered(self, alive: Sequence[Sym], results: list[Sym], inside: Path) -> Iterator[_Steered]:
        """The coarse loop's own ways to ask whether the fine one gets to some round, and its idle clamps."""
        values, guess, spelled = self.values, 0, self.values.assumed(alive)
        operands = [(arg, k) for k, one in enumerate(alive) for test in values.assumed([one]) for arg in test.args]
        counters = {arg: k for arg, k in operands if self.coarse.number in subterms([arg])}
        for term, is_clamp in _decisions(term for term in subterms(results) if term not in spelled):
            if self.oracle.patience <= 0 or not values.is_uniform(term) or self.coarse.number not in subterms([term]):
                continue
            named = [arg for arg in operation_of(term).operands if arg in counters]
            if is_clamp:
                idle = (arg for arg in named if self._is(term, arg, inside.under(alive[counters[arg]])))
                yield from (_Steered(term, counters[arg], arg) for arg in idle)
                continue
            rounds = [counters[arg] for arg in named] or [
                k for k in (guess, guess - 1, guess + 1) if 0 <= k < len(alive)
            ]
            for k, (reached, otherwise) in product(rounds, permutations((values.true, values.false))):
                if self._is(term, values.merge(alive[k], reached, otherwise), inside):
                    guess = k + 1
                    yield _Steered(term, k, reached, otherwise)
                    break
            else:
                self.oracle.patience -= _COST_OF_A_MISS

    def _is(self, term: Sym, other: Sym, path: Path) -> bool:
        return self.oracle.prove(self.values.same(term, other), path, self.given, whole=False)

    def _demand_same(self, coarse: Sequence[Sym], fine: Sequence[Sym], path: Path) -> None:
        wanted, found = (coarse, fine) if self.coarse is self.first else (fine, coarse)
        self.demand_same(wanted, found, path.under(self.values.all(self.given)))

    def second_ends(self) -> bool:
        """In the lanes that do not run the first loop: whether it is sure to, or else only if its limit is short."""
        second = self.second
        ends, limit = self._ends(second)
        if self.oracle.prove(ends, self.alone):
            return True
        if not self.oracle.prove(ends, self.alone.under(self._is_short(limit))):
            raise Unproved("it was not proved that a loop ends", second.loop.span)
        return False

    def _ends(self, loop: Recurrence) -> tuple[Sym, Sym]:
        """That its test fails in the round in which a counter should pass its limit; and the limit."""
        values, u32, ways, limit = self.values, self.values.u32, [], self.values.u32.const(0)
        for comparison in (term for term in values.assumed([loop.test]) if term.name in ("lt", "eq")):
            gap = u32.sub(*map(values.unsigned, comparison.args))
            first, second = (values.rewritten(gap, {loop.number: u32.const(k)}) for k in (0, 1))
            if (step := u32.sub(second, first)).is_constant and step.payload:
                rises = step.payload < 1 << 31
                limit = u32.neg(first) if rises else first
                rounds = u32.div(limit, step if rises else u32.neg(step))
                ways += [values.not_(self._test(loop, u32.add(rounds, u32.const(k)))) for k in (0, 1)]
        return values.any([values.not_(self._test(loop, u32.const(0))), *ways]), limit


def _decisions(terms: Iterable[Sym]) -> list[tuple[Sym, bool]]:
    """The comparisons of integers, and the clamps, in the order in which they were made. A bool says which it is."""
    ordered = sorted((term for term in terms if term.domain in WORDS), key=lambda term: term.order)
    clamps = {term for term in ordered if operation_of(term).head[0] in ("min", "max")}
    inner = {clamp.args[0] for clamp in clamps}
    return [(term, term in clamps) for term in ordered if term in clamps or (term.name == "lt" and term not in inner)]
