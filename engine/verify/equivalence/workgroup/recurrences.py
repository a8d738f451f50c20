"""Loops of unknown length as recurrences, and the proof that two of them run in step."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....interpreter.ports import shape
from ....ir import Loop
from ....ir.types import U32
from ....semantics.algebra import Datum, map_scalars, scalars_of
from ....semantics.symbolic import Sym
from ..state import Need, Path, Slot
from ..symbolic_values import Address, Unproved
from .sameness import Sameness
from .terms import ROUND, Terms


class Variable(NamedTuple):
    """Its scalars on entry, in any one round, and in the next."""

    slot: Slot
    entry: list[Sym]
    head: list[Sym]
    after: list[Sym]


@dataclass
class Recurrence:
    """There is another round if `test` holds. Counters are no `variables`, but functions of the round's `number`."""

    loop: Loop
    path: Path
    again: Path
    number: Sym
    test: Sym
    variables: list[Variable]
    needs: list[tuple[Need, Path]]
    unknowns: int
    """How many had been made before it. Later ones differ from round to round."""
    is_plain: bool = False
    """Whether the number alone decides when it ends, and the last round changes nothing."""
    is_uniform: bool = False
    """Whether it is plain, and each lane that runs it works out the same."""
    final: dict[Slot, Datum] = field(default_factory=dict)
    last: Sym | None = None
    """The number of the round in which it ends."""

    def leave(self, values: Terms, last_round: Mapping[Slot, tuple[Datum, Datum]]) -> None:
        """Works out `final` from what each variable holds at the start of a round, and if the loop ends in it."""
        self.last = values.fresh(U32)
        known = {self.number: self.last}
        for slot, (_, end) in last_round.items():
            has_arrays = not all(isinstance(scalar, Sym) for scalar in scalars_of(end))
            found = values.fresh(slot.type) if has_arrays else map_scalars(lambda x: values.rewritten(x, known), end)
            self.final[slot] = found
        is_counted = not values.depends_on_fresh(self.test, self.unknowns)
        self.is_plain = is_counted and all(head == end for head, end in last_round.values())
        self.is_uniform = self.is_plain and self._has_no_lane(values)
        if self.is_uniform:
            for number, (slot, *_) in enumerate(self.variables):
                self.final[slot] = values.unknown(slot.type, Address(f"{ROUND}{self.unknowns} result {number}"))

    def _has_no_lane(self, values: Terms) -> bool:
        heads = [scalar for variable in self.variables for scalar in variable.head]
        terms = [scalar for variable in self.variables for scalar in (*variable.entry, *variable.after)]
        return all(map(values.is_uniform, values.apart_from([self.test, *terms], heads)))


class LoopPair:
    """What is proved of them holds in the lanes that run both, which is where `path` leads."""

    def __init__(self, sameness: Sameness, first: Recurrence, second: Recurrence) -> None:
        self.sameness = sameness
        self.values = sameness.values
        self.oracle = sameness.oracle
        self.first, self.second = first, second
        self.path = second.path.under_all(first.path.beyond(second.path))
        self.alone = second.path.under(self.values.not_(self.values.all(first.path.conditions())))
        self.pairs = list(self._paired())

    def _paired(self) -> Iterator[tuple[Variable, Variable]]:
        """Each variable of the first loop with one of the second: of its name, or else the next of its type."""
        free, names = list(self.second.variables), {variable.slot.name for variable in self.first.variables}
        for mine in self.first.variables:
            alike = [other for other in free if shape(other.slot.type) == shape(mine.slot.type)]
            named = [other for other in alike if other.slot.name == mine.slot.name]
            for theirs in (named or [other for other in alike if other.slot.name not in names])[:1]:
                free.remove(theirs)
                yield mine, theirs

    def scalars(self, name: str, side: int) -> list[Sym]:
        """The `entry`, `head` or `after` of each paired variable."""
        return [scalar for pair in self.pairs for scalar in getattr(pair[side], name)]

    def demand_same(self, wanted: Sequence[Sym], found: Sequence[Sym], path: Path) -> None:
        if not all(self.sameness.holds(*pair, path) for pair in zip(wanted, found, strict=True)):
            raise Unproved("it was not proved that two loops work out the same values", self.second.loop.span)

    def in_step(self) -> dict[Slot, Datum]:
        """Proves that they do the same in each round. Gives the second's final values, in the terms of the first."""
        values, first, second = self.values, self.first, self.second
        assert first.last is not None and second.last is not None
        known = dict(zip(self.scalars("head", 1), self.scalars("head", 0), strict=True))
        known |= {second.number: first.number, second.last: first.last}
        test, *afters = (values.rewritten(term, known) for term in (second.test, *self.scalars("after", 1)))
        self.demand_same([first.test, *self.scalars("entry", 0)], [test, *self.scalars("entry", 1)], self.path)
        self.demand_same(self.scalars("after", 0), afters, self.path.under(first.test))
        if not self.oracle.prove(values.false, self.alone):
            raise Unproved("it was not proved that two loops start under the same conditions", second.loop.span)
        return {
            slot: map_scalars(lambda x: values.rewritten(x, known) if isinstance(x, Sym) else x, final)
            for slot, final in second.final.items()
        }
