"""Stores to buffers that other lanes make on the second side, as in a transpose."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations

from ....ir.types import Vector
from ....semantics.symbolic import INPUT, Sym, subterms
from ..byte_memory import BYTES
from ..state import Path, Slot
from ..symbolic_values import Unproved, child_type
from .lanes import lanes_in
from .runs import BufferStore
from .sameness import Sameness

_Place = tuple[object, ...]


class Exchange:
    """Pairs each store that a lane makes to a buffer with one that some lane of the first side makes.

    Neither side may load from that buffer, and no barrier may lie between the first side's stores.
    """

    def __init__(self, sameness: Sameness, slot: Slot, *sides: Sequence[BufferStore]) -> None:
        self.sameness = sameness
        self.values = sameness.values
        self.slot = slot
        self.first, self.second = ([store for store in side if store.slot is slot] for side in sides)
        self.wanted, self.found = list(self._places(self.first)), list(self._places(self.second))

    @property
    def is_needed(self) -> bool:
        """Whether the same places seem to be stored once each, but not by the same lanes."""
        wanted, found = ({place: lane for place, (_, lane) in side} for side in (self.wanted, self.found))
        is_once = len(wanted) == len(self.wanted) == len(self.found)
        return is_once and wanted != found and wanted.keys() == found.keys() and all(map(_is_whole, self.second))

    def _places(self, stores: Sequence[BufferStore]) -> Iterator[tuple[_Place, tuple[int, int]]]:
        """Where each goes for some made-up inputs, with its number and a lane that may make it."""
        values = self.values
        for number, store in enumerate(stores):
            indices = _indices(store)
            inputs = [term for term in subterms(indices) if term.name == INPUT and term not in values.tables]
            known = {term: values.of(term.kind).const(zlib.crc32(term.payload.encode()) % 10_007) for term in inputs}
            tables = [table for index in indices if (table := values.table(values.rewritten(index, known)))]
            for lane in lanes_in(values.may(store.path)):
                yield (_members(store), *(table[lane] for table in tables)), (number, lane)

    def prove(self) -> None:
        values, wanted = self.values, dict(self.wanted)
        partners: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        for place, (number, lane) in self.found:
            partners[wanted[place][0], number][lane] = wanted[place][1]
        for (mine, theirs), lanes in partners.items():
            first, second, everyone = self.first[mine], self.second[theirs], range(values.count)
            terms = [values.all(first.path.conditions()), *_indices(first), *first.scalars]
            values.demand_transferable(terms)
            filler = next(iter(lanes.values()))
            made, *moved = values.in_lanes(terms, tuple([lanes.get(lane, filler) for lane in everyone]))
            among = self.sameness.start.under(values.local("bool", tuple([lane in lanes for lane in everyone])))
            self._demand(made, values.all(second.path.conditions()), among)
            for pair in zip(moved, [*_indices(second), *second.scalars], strict=True):
                self._demand(*pair, among.under(made).under(values.all(second.path.conditions())))
        # Two lanes of the first side cannot meet, or it would race. Two stores of one lane could.
        for one, other in combinations(self.first, 2):
            if any(a != b for a, b in zip(_members(one), _members(other), strict=False)):
                continue
            meets = values.all(values.u32.eq(a, b) for a, b in zip(_indices(one), _indices(other), strict=False))
            self._demand(values.false, meets, one.path.under(values.all(other.path.conditions())))

    def _demand(self, wanted: Sym, found: Sym, path: Path) -> None:
        if not self.sameness.holds(wanted, found, path):
            raise Unproved.about(self.slot.name)


def _indices(store: BufferStore) -> list[Sym]:
    return [step for step in store.steps if isinstance(step, Sym)]


def _is_whole(store: BufferStore) -> bool:
    """A store to part of a vector may touch all of it, so two lanes cannot share one out."""
    holder = reduce(child_type, store.steps[:-1], store.slot.type)
    return store.slot.type is not BYTES and not isinstance(holder, Vector)


def _members(store: BufferStore) -> tuple[int | None, ...]:
    return tuple([step if isinstance(step, int) else None for step in store.steps])
