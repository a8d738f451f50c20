"""Shows that the second side adds no data race: it touches shared memory only where and when the first side does.

If the first side has no race, then neither has one whose every invocation makes some of the same accesses, between the
same barriers and atomics. A load may also stand where the first side stores.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ...ir import Inst
from ...ir.types import Array, Struct, Type, child_count
from ...recursion import recursive
from ...semantics.symbolic import Sym
from .byte_memory import BYTES
from .oracle import Oracle
from .state import Access, Slot
from .symbolic_values import Step, Unproved, child_type


class Footprint:
    """The first side's accesses. One in a loop stands for the round that the second side is in, or else the last."""

    def __init__(self, oracle: Oracle, accesses: Iterable[Access]) -> None:
        self.oracle = oracle
        self.values = oracle.values
        self._by_slot: dict[Slot, list[Access]] = defaultdict(list)
        self._by_place: dict[tuple[Slot, tuple[Step, ...], Sym], list[Access]] = defaultdict(list)
        for access in dict.fromkeys(accesses):
            self._by_slot[access.slot].append(access)
            self._by_place[access.slot, access.steps, access.epoch].append(access)

    def covers(self, access: Access) -> bool:
        places = (access.steps[:length] for length in range(len(access.steps) + 1))
        alike = _as_strong(access, (one for at in places for one in self._by_place[access.slot, at, access.epoch]))
        if any(access.path.implies(other.path) for other in alike):
            return True
        if alike and self._proves(access, alike):
            return True
        others = _as_strong(access, self._by_slot[access.slot])
        parts = [access._replace(steps=steps) for steps in self._scalars(access)]
        in_epoch = [other for other in others if other.epoch is access.epoch]
        attempts = [in_epoch, others] if 0 < len(in_epoch) < len(others) else [others]
        return all(any(self._proves(part, some) for some in attempts) for part in parts)

    def _scalars(self, access: Access) -> Iterable[tuple[Step, ...]]:
        type = access.slot.type
        if type is BYTES and len(access.steps) == 1 and any(len(one.steps) > 1 for one in self._by_slot[access.slot]):
            return [(*access.steps, self.values.u32.const(half)) for half in (0, 2)]
        if type is BYTES or not type.size:
            return [access.steps]
        for step in access.steps:
            type = child_type(type, step)
        return self._extended(type, access.steps)

    @recursive
    def _extended(self, type: Type, steps: tuple[Step, ...]) -> list[tuple[Step, ...]]:
        if isinstance(type, Array):
            return self._extended(type.element, (*steps, self.values.any_index(type, len(steps))))
        parts = [k if isinstance(type, Struct) else self.values.u32.const(k) for k in range(child_count(type) or 0)]
        return [one for part in parts for one in self._extended(child_type(type, part), (*steps, part))] or [steps]

    def _proves(self, access: Access, others: list[Access]) -> bool:
        values, ways = self.values, []
        for other in others:
            pairs = [*zip(access.steps, other.steps, strict=False), (access.epoch, other.epoch)]
            if len(other.steps) <= len(access.steps) and all(a == b for a, b in pairs if isinstance(a, int)):
                same = [values.same(a, b) for a, b in pairs if isinstance(a, Sym)]
                ways.append(values.all([*other.path.beyond(access.path), *same]))
        return self.oracle.prove(values.any(ways), access.path)


def could_race(access: Access, inst: Inst) -> Unproved:
    kind = "store to" if access.writes else "load of"
    return Unproved(f"a {kind} '{access.slot.name}' that the first side may not make could race", inst)


def _as_strong(access: Access, others: Iterable[Access]) -> list[Access]:
    return [other for other in others if other.writes or not access.writes]
