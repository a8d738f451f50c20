"""What holds of a loop's integers in every round: guessed from the loop's shape, and proved by induction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from ...ir import Loop
from ...ir.types import U32
from ...semantics.algebra import INTEGER_KINDS, Datum
from ...semantics.symbolic import Sym
from .executor import Executor, Exits
from .loop_ranges import interval_in_loop
from .oracle import Depth, Oracle
from .ranges import WORDS, Interval, between, limits
from .reasoner import Fact
from .situation import order_of
from .state import Path, Slot, State

MOST_ROUNDS = 4_000_000_000
"""Within which a loop that is assumed to end does so. A 32-bit lane can count them."""
_LOGIC_DEPTH = 6


@dataclass(eq=False)
class Rounds:
    """A loop of the first side. `head` has an unknown for what each variable holds at the start of any one round."""

    path: Path
    unknowns: int
    """How many unknowns had been made before the loop. Later ones may differ from round to round."""
    entry: dict[Slot, Datum]
    head: dict[Slot, Datum]
    again: State | None = None
    """Where the round after that starts."""
    number: Sym | None = None
    """How many rounds came before that one, if the loop is assumed to end."""

    def counters(self) -> Iterator[Counter]:
        for slot, head in self.head.items():
            if self.again and slot.space in ("function", "private"):
                for lane, values in enumerate(_integers(self.entry[slot], head, self.again[slot])):
                    yield Counter(self, self.again.path, (slot, lane), *values)


class Counter(NamedTuple):
    """An integer that a loop changes, with its value on entry, in a round, and in the next, to which `again` leads."""

    rounds: Rounds
    again: Path
    place: tuple[Slot, int]
    entry: Sym
    head: Sym
    after: Sym

    def tests(self) -> list[Sym]:
        """The comparisons that decide whether there is another round."""
        found = dict.fromkeys(self.again.conditions(self.rounds.path))
        for _ in range(_LOGIC_DEPTH):
            found |= {arg: None for term in found if term.domain == "bool" for arg in term.args}
        return [term for term in found if term.name in ("lt", "le", "eq")]


def _integers(entry: Datum, head: Datum, after: Datum) -> Iterator[tuple[Sym, Sym, Sym]]:
    if isinstance(head, tuple):
        for parts in zip(entry, head, after, strict=True):
            yield from _integers(*parts)
    elif isinstance(head, Sym) and head.kind in INTEGER_KINDS:
        yield entry, head, after


class Induction:
    """Finds a counter's invariants when a question first needs them."""

    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.values = oracle.values
        self.counters: dict[Sym, Counter] = {}
        self._found: dict[Sym, list[Sym]] = {}
        self._gaps: dict[Sym, list[Fact]] = {}
        self._assumed: dict[Sym, list[Fact]] = {}
        self._proving: list[Sym] = []

    def summarise(self, executor: Executor, loop: Loop, state: State) -> tuple[Rounds, Exits]:
        """Runs one round that stands for any."""
        slots = executor.changed_by(loop, state)
        unknowns = executor.values.unknowns
        head = executor.forget(state, slots)
        rounds = Rounds(
            state.path, unknowns, {slot: state[slot] for slot in slots}, {slot: head[slot] for slot in slots}
        )
        rounds.again, exits = executor.round(loop, head)
        self.add(rounds)
        return rounds, exits

    def add(self, rounds: Rounds) -> None:
        for counter in rounds.counters():
            self.counters[counter.head] = counter
            self.oracle.facts[counter.head] = partial(self._facts, counter)
            if counter.head.kind in WORDS:
                self.oracle.reasoner.intervals[counter.head] = cache(partial(self._interval, counter))
        self.oracle.reasoner.revise()

    def _interval(self, counter: Counter) -> Interval:
        """Where the loop is not entered, the counter stands for nothing, and so may as well be in it too."""
        reasoner = self.oracle.reasoner
        stops = [arg.payload for test in counter.tests() for arg in test.args if arg.is_constant and arg.kind in WORDS]
        return interval_in_loop(
            reasoner,
            counter.head,
            reasoner.interval(counter.entry, counter.rounds.path),
            counter.after,
            counter.again,
            stops,
        )

    def assume_end(self, rounds: Rounds, exits: Sequence[State]) -> bool:
        """Notes what follows if the loop ends within `MOST_ROUNDS`, and says whether that bears on its own counters.

        If its only way out compares a counter with a fixed limit, the counter is not the furthest value that its steps
        can reach while it passes: every other value would pass too.
        """
        values, u32 = self.values, self.values.u32
        rounds.number = values.fresh(U32)
        self.oracle.reasoner.intervals[rounds.number] = partial(between, 0, MOST_ROUNDS)
        leaves = exits[0].path.conditions(rounds.path) if len(exits) == 1 else []
        order = order_of(values.not_(leaves[0])) if len(leaves) == 1 else None
        if order is None:
            return False
        for counter in (one for one in rounds.counters() if one.head.kind in WORDS):
            step = u32.sub(values.unsigned(counter.after), values.unsigned(counter.head))
            rises, limit = order.lesser is counter.head, order.greater if order.lesser is counter.head else order.lesser
            if counter.head not in order[:2] or (counter.head.kind == "i32") != order.signed or not step.is_constant:
                continue
            stride = step.payload & -step.payload
            if stride > order.gap and not limit.is_constant and not values.depends_on_fresh(limit, rounds.unknowns):
                integers, (least, most) = values.of(counter.head.kind), limits(order.signed)
                ends = (
                    (counter.head, integers.const(most - stride))
                    if rises
                    else (integers.const(least + stride), counter.head)
                )
                self._assumed[counter.head] = [(rounds.path.under(values.not_(leaves[0])), integers.le(*ends))]
                return True
        return False

    def _facts(self, counter: Counter, depth: Depth) -> Sequence[Fact]:
        if counter.head not in self._gaps:
            self._gaps[counter.head] = [(counter.rounds.path, fact) for fact in self._skipped(counter)]
        return [*self._gaps[counter.head], *self._assumed.get(counter.head, ()), *self._proved(counter, depth)]

    def _skipped(self, counter: Counter) -> Iterator[Sym]:
        """What it steps over on the way up to a constant limit. An interval knows that only of a power of two."""
        values, head, step = self.values, counter.head, self.step(counter)
        if not (head.kind in WORDS and counter.entry.is_constant and 0 < step < 2**31 and step.bit_count() > 1):
            return
        if self.oracle.reasoner.intervals[head]().seen(head.kind == "i32").span >= 2**31:
            return
        integers = values.of(head.kind)
        for test in counter.tests():
            if test.name == "lt" and test.args[0] is head and (limit := test.args[1]).is_constant:
                last = limit.payload - 1 - (limit.payload - 1 - counter.entry.payload) % step
                if last >= counter.entry.payload:
                    yield values.implies(test, integers.le(head, integers.const(last)))

    def _proved(self, counter: Counter, depth: Depth) -> Sequence[Fact]:
        head = counter.head
        if head not in self._found:
            # A proof may rest on those of older counters only, so none can rest on itself.
            if depth is Depth.AT_HAND or (self._proving and head.order >= self._proving[-1].order):
                return ()
            self._proving.append(head)
            self._found[head] = self._invariants(counter)
            self._proving.pop()
        return [(counter.rounds.path, fact) for fact in self._found[head]]

    def learn(self, counter: Counter, invariant: Sym) -> None:
        self._facts(counter, Depth.DERIVED)
        self._found[counter.head].append(invariant)

    def holds_on_entry(self, guess: Sym, counters: Sequence[Counter]) -> bool:
        start = self.values.substitute(guess, {counter.head: counter.entry for counter in counters})
        return start is not self.values.false and self.oracle.prove(start, counters[0].rounds.path, whole=False)

    def is_kept(self, guess: Sym, counters: Sequence[Counter], given: Sequence[Sym]) -> bool:
        following = self.values.substitute(guess, {counter.head: counter.after for counter in counters})
        return self.oracle.prove(following, counters[0].again, given, whole=False)

    def _invariants(self, counter: Counter) -> list[Sym]:
        guesses = [guess for guess in dict.fromkeys(self._guesses(counter)) if self.holds_on_entry(guess, [counter])]
        while True:
            kept = [guess for guess in guesses if self.is_kept(guess, [counter], guesses)]
            if len(kept) == len(guesses):
                return kept
            guesses = kept

    def step(self, counter: Counter) -> int:
        """What each round adds, as a u32 if it is a word, if that is a constant. Otherwise 0."""
        moved, head = self.values.unsigned(counter.after), self.values.unsigned(counter.head)
        if moved.name not in ("add", "sub") or moved.args[0] is not head or not moved.args[1].is_constant:
            return 0
        return int((moved.args[1] if moved.name == "add" else self.values.of(moved.kind).neg(moved.args[1])).payload)

    def _guesses(self, counter: Counter) -> Iterator[Sym]:
        """Each mentions no unknown of the loop but the counter."""
        entry, head, after = counter.entry, counter.head, counter.after
        values, integers = self.values, self.values.of(head.kind)
        yield from (integers.le(entry, head), integers.le(head, entry))
        if integers.is_signed:
            yield from (integers.le(integers.const(bound), head) for bound in (-1, 0))
        if (step := self.step(counter)) and (low_bits := (step & -step) - 1):
            mask = integers.const(low_bits)
            yield integers.eq(integers.and_(head, mask), integers.and_(entry, mask))
        for test in counter.tests():
            for tested, bound in (test.args, test.args[::-1]):
                if tested in (head, after) and not values.depends_on_fresh(bound, counter.rounds.unknowns):
                    # A test at the end of a round says nothing of the first round.
                    compare = integers.lt if tested is after else integers.le
                    for order in dict.fromkeys([integers.le, compare]):
                        for guess in (order(head, bound), order(bound, head)):
                            yield values.any([integers.eq(head, entry), guess])

    def ends(self, rounds: Rounds) -> bool:
        """Whether some counter moves the same way in every round, which it cannot do for ever."""
        if rounds.again is None:
            return True
        goals = []
        for counter in rounds.counters():
            integers = self.values.of(counter.head.kind)
            goals += [integers.lt(counter.head, counter.after), integers.lt(counter.after, counter.head)]
        path = rounds.again.path
        return any(self.oracle.prove(goal, path, whole=whole) for whole in (False, True) for goal in goals)
