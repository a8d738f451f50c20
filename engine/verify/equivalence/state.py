"""Where a symbolic execution stands: the conditions that lead there, and what each variable holds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from ...ir import Type
from ...semantics.algebra import Datum
from ...semantics.symbolic import Sym
from .symbolic_values import Step, Values


class Path:
    """A conjunction of conditions, as a node of a tree that both sides share."""

    __slots__ = ("_children", "condition", "length", "parent")

    def __init__(self, parent: Path | None = None, condition: Sym | None = None) -> None:
        self.parent = parent
        self.condition = condition
        self.length: int = parent.length + 1 if parent else 0
        self._children: dict[Sym, Path] = {}

    def under(self, condition: Sym) -> Path:
        if condition.is_constant and condition.payload:
            return self
        return self._children.get(condition) or self._children.setdefault(condition, Path(self, condition))

    def under_all(self, conditions: Iterable[Sym]) -> Path:
        return reduce(Path.under, conditions, self)

    def prefixes(self) -> Iterator[Path]:
        path: Path | None = self
        while path:
            yield path
            path = path.parent

    def conditions(self, since: Path | None = None) -> list[Sym]:
        found, path = [], self
        while path is not since and path.parent and path.condition is not None:
            found.append(path.condition)
            path = path.parent
        return found[::-1]

    def common(self, other: Path) -> Path:
        first: Path = self
        while first is not other:
            if first.length < other.length:
                first, other = other, first
            assert first.parent
            first = first.parent
        return first

    def beyond(self, other: Path) -> list[Sym]:
        """Its conditions from where the two part."""
        return self.conditions(self.common(other))

    def implies(self, other: Path) -> bool:
        return self.common(other) is other


@dataclass(eq=False, slots=True)
class Slot:
    """A variable, or something else that execution changes. Only one that outlives a block has an `initial` value."""

    name: str
    type: Type
    initial: Datum = None
    space: str = "function"
    key: str = ""
    element: tuple[Sym, ...] = ()
    """For a buffer of a binding array: its index. It has the array's key."""


class Unclamped(NamedTuple):
    """An address that equals another if each index is below its count."""

    address: Sym
    indices: tuple[tuple[Sym, Sym], ...] = ()


@dataclass(frozen=True, slots=True)
class Pointer:
    slot: Slot
    steps: tuple[Step, ...] = ()
    inside: tuple[Sym, ...] = ()
    """For each step into something of fixed length, or into bytes: whether it is in range."""
    made_by: str = ""
    """The operation that made it from the variable and the steps, if that is no plain access."""
    end: Sym | None = None
    """In bytes: where the view or the sized buffer that it is in ends."""
    unclamped: tuple[Unclamped, ...] = ()
    """In bytes: its address without each choice of the clamps on the way to it."""


class Need(NamedTuple):
    """Anything may happen unless `holds`. For an index, `operands` are the index and the length."""

    holds: Sym
    what: str
    operands: tuple[Sym, ...] = ()
    array: str = ""
    """Which part of a storage buffer is indexed. A device may check that, so it says nothing of any other index."""
    in_bytes: bool = False
    """Out of range it might name another element, so it must hold even of code without guards."""
    may_change: bool = False
    """So must an index into what may be stored to, since a load out of range might see a store to any element."""

    def is_binding(self, strict: bool) -> bool:
        return strict or self.in_bytes or self.may_change or not self.operands


class Access(NamedTuple):
    """A plain load or store of shared memory. `epoch` is the history of the barriers and atomics before it."""

    slot: Slot
    steps: tuple[Step, ...]
    writes: bool
    epoch: Sym
    path: Path


class Collective(NamedTuple):
    """A derivative, an implicit-level sample or a subgroup operation. `path` says which invocations take part."""

    name: str
    operands: tuple[Sym, ...]
    type: Type
    path: Path


@dataclass(slots=True)
class State:
    path: Path
    slots: dict[Slot, Datum] = field(default_factory=dict)

    def __getitem__(self, slot: Slot) -> Datum:
        return self.slots.get(slot, slot.initial)

    def under(self, condition: Sym) -> State | None:
        """A copy for a branch, or None if the branch is never taken."""
        if condition.is_constant and not condition.payload:
            return None
        return State(self.path.under(condition), dict(self.slots))


def joined(values: Values, states: Sequence[State | None]) -> State | None:
    """The one state that stands for several with exclusive paths. They fold up as they forked, the last fork first."""
    pending: list[State] = []
    for state in filter(None, states):
        while len(pending) > 1 and _shared_length(*pending[-2:]) > _shared_length(pending[-1], state):
            pending[-2:] = [_join(values, *pending[-2:])]
        pending.append(state)
    while len(pending) > 1:
        pending[-2:] = [_join(values, *pending[-2:])]
    return pending[0] if pending else None


def _shared_length(first: State, second: State) -> int:
    return first.path.common(second.path).length


def _join(values: Values, first: State, second: State) -> State:
    path = first.path.common(second.path)
    mine, theirs = first.path.conditions(path), second.path.conditions(path)
    if both := [condition for condition in mine if condition in theirs]:
        path = path.under_all(both)
        mine, theirs = ([condition for condition in some if condition not in both] for some in (mine, theirs))
    forked = bool(mine and theirs) and values.not_(mine[0]) is theirs[0]
    if not (forked and len(mine) == len(theirs) == 1):
        path = path.under(values.any([values.all(mine), values.all(theirs)]))
    choice = mine[0] if forked else values.all(mine)
    slots = {}
    for slot in {**first.slots, **second.slots}:
        yes, no = first[slot], second[slot]
        if yes is not None and no is not None:
            slots[slot] = values.merge(choice, yes, no)
    return State(path, slots)
