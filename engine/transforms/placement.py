"""Decides where each term is worked out: as late as its uses allow, but outside the loops that do not change it.

A term that is shared or hoisted gets a `DEFINE` there. Any other is left to be worked out at its one use.

A value holds a register from there to its last use, and a GPU runs fewer invocations at once the more registers each
needs. So a term goes before a branch only if the source has it there or it is needed anyway, and a nest of loops has a
budget for what the source has inside it. A term that sums up many results is not left late, since they would all wait.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import ClassVar, Final

from mypy_extensions import mypyc_attr

from ..analysis.invariance import is_invariant_leaf
from ..analysis.uses import values_of
from ..diagnostics import Span
from ..ir import Block, Call, Const, Function, Global, Inst, Loop, Module, Node, Term, Value, ops
from ..ir.positions import Positions
from ..ir.walk import Substitution, access_path
from ..recursion import recursive
from ..semantics.folding import fold
from .device_checks import LeftToDevice
from .manager import DataMap, Transform

_FREE: Final = frozenset({ops.PIN, ops.SPLAT, ops.BITCAST})
_HOISTED_BYTES: Final = {True: 32, False: 128}
"""That budget, by whether a value varies between invocations. GPUs keep those that do not in registers of their own."""
_LONG_LOOP: Final = 48
"""A nest of more instructions gets no budget for what varies: it is short of registers, and would gain little."""
_FREED_BYTES: Final = 16
"""How much a term must free to be worked out as soon as it can be."""


class _Scope:
    """A block, as the `Place` of the statement that it belongs to."""

    __slots__ = ("block", "depth", "in_loop", "outer")

    def __init__(self, block: Block, outer: _Place | None) -> None:
        self.block = block
        self.outer = outer
        self.depth: int = outer.scope.depth + 1 if outer else 0
        self.in_loop: _Place | None = None
        """The nearest loop around it."""
        if outer:
            self.in_loop = outer if isinstance(outer.inst, Loop) else outer.scope.in_loop


class _Place:
    """Just before an instruction. `order` counts through the function."""

    __slots__ = ("after", "before", "defined", "inst", "length", "order", "scope")

    def __init__(self, inst: Inst, scope: _Scope, order: int, before: _Place | None) -> None:
        self.inst = inst
        self.scope = scope
        self.order = order
        self.before = before
        self.after = 0
        """The order of the next in its block, or 0. A reference would make a cycle for the collector."""
        if before:
            before.after = order
        self.length = 1
        """How many instructions the statement has, with those of its callees."""
        self.defined: list[Term] = []

    def within(self, depth: int) -> _Place:
        """The place of the statement at that depth that holds this one."""
        place = self
        while place.scope.depth > depth and place.scope.outer:
            place = place.scope.outer
        return place


def _order(place: _Place) -> int:
    return place.order


@mypyc_attr(allow_interpreted_subclasses=True)
class Place(Transform):
    """With `speculate`, a term may be worked out where the source would not have, unless an access lacks its guard."""

    capabilities: ClassVar[frozenset[str]] = frozenset({"placement"})

    def __init__(self, speculate: bool = True) -> None:
        self.speculate = speculate

    def apply(self, module: Module, data: DataMap) -> None:
        positions = Positions(module)
        left = data.ensure(LeftToDevice)
        may_fault = _may_fault if not self.speculate else left.may_stray if left else None
        if any(variable.elements is not None for variable in module.globals):
            may_fault = partial(_may_be_unbound, may_fault)
        lengths: dict[Function, int] = {}
        for function in module.functions:
            for definition in _Placement(function, may_fault, positions, lengths).run(module):
                if isinstance(term := definition.args[0], Term):
                    definition.name = positions.name(term, function)


class _Placement:
    def __init__(
        self,
        function: Function,
        may_fault: Callable[[Term], bool] | None,
        positions: Positions,
        lengths: dict[Function, int],
    ) -> None:
        self.function = function
        self.may_fault = may_fault
        self.positions = positions
        self.lengths = lengths
        """Of the functions so far, which include all that this one calls."""
        self.places: list[_Place] = []
        self.ready: dict[Value, int] = {}
        """The order of the last instruction that a value is made of."""
        self.uses: dict[Value, list[_Place]] = {}
        self.unsafe: set[Value] = set()
        self.invariant: set[Value] = set()
        """The terms that are the same in every invocation."""
        self.first_written: dict[Term, Span | None] = {}
        self.hoisted_bytes: dict[tuple[_Place, bool], int] = {}
        """How much of each budget of each outermost loop is spent."""

    def run(self, module: Module) -> list[Inst]:
        """Gives the definitions."""
        self.lengths[self.function] = self._number(self.function.body, None)
        ready = self.ready
        terms = [value for value in values_of(self.function) if isinstance(value, Term)]
        for term in terms:
            last, is_invariant = -1, True
            for arg in term.args:
                if not isinstance(arg, Const):
                    last = max(last, ready.get(arg, -1))
                    is_invariant = is_invariant and (arg in self.invariant or is_invariant_leaf(arg))
            ready[term] = last
            if self.may_fault and (self.may_fault(term) or not self.unsafe.isdisjoint(term.args)):
                self.unsafe.add(term)
            if is_invariant:
                self.invariant.add(term)
        for place in self.places:
            if place.inst.args:
                self._note_uses(place.inst.args, [place])
        reductions = _reductions(terms, self.places)
        for term in reversed(terms):
            own = self.uses[term]
            self._note_uses(term.args, (term in reductions and self._place_early(term, own)) or self._place(term, own))
        definitions = self._write()
        if any(term.op is ops.PIN for term in terms):
            unpin = Substitution(
                module.terms, change=lambda term: term.args[0] if term.op is ops.PIN else fold(module.terms, term)
            )
            unpin.apply(self.function.body)
            _drop_repeats(self.function.body, set())
        return definitions

    def _note_uses(self, args: tuple[Value, ...], places: list[_Place]) -> None:
        for arg in args:
            if isinstance(arg, Node):
                if known := self.uses.get(arg):
                    known.extend(places)
                else:
                    self.uses[arg] = places.copy()

    @recursive
    def _number(self, block: Block, outer: _Place | None) -> int:
        """Gives the block's length."""
        scope, place, length = _Scope(block, outer), None, 0
        for inst in block:
            place = _Place(inst, scope, len(self.places), place)
            self.ready[inst] = place.order
            self.places.append(place)
            for inner in inst.blocks:
                place.length += self._number(inner, place) if inner else 0
            if isinstance(inst, Call):
                place.length += self.lengths[inst.callee]
            length += place.length
        return length

    def _place_early(self, term: Term, uses: list[_Place]) -> list[_Place] | None:
        """Defines `term` straight after its last operand, if it is needed later in that block anyway."""
        after = self.places[self.ready[term]].after
        place = self.places[after]
        if not after or term in self.unsafe or place in uses or all(use.scope is not place.scope for use in uses):
            return None
        place.defined.append(term)
        return [place]

    def _place(self, term: Term, uses: list[_Place]) -> list[_Place]:
        """Defines `term` where it should be, and gives each place where it is worked out."""
        if len(uses) == 1 and not uses[0].scope.in_loop:
            return uses
        if term.type.space or (not term.name and _is_free(term)):
            return uses
        safe = term not in self.unsafe
        hoisted = self._hoist_all(term, uses) if safe and any(use.scope.in_loop for use in uses) else uses
        moved = {new for at, new in enumerate(hoisted) if new is not uses[at]}
        groups = self._group(term, sorted(hoisted, key=_order) if len(uses) > 1 else hoisted, safe)
        for place, count in groups:
            if count > 1 or place in moved:
                place.defined.append(term)
        return [place for place, _ in groups]

    def _is_written_before(self, term: Term, place: _Place) -> bool:
        """Whether the source works it out ahead of that statement. Where positions do not tell, a name is the sign."""
        if term not in self.first_written:
            text = self.positions.module.definitions.get(self.function.span) if self.function.span else None
            self.first_written[term] = min(self.positions.places(term).inside(text), default=None) if text else None
        written, span = self.first_written[term], place.inst.span
        return written[1] <= span[0] if written and span else bool(term.name)

    def _hoist_all(self, term: Term, uses: list[_Place]) -> list[_Place]:
        """Each use, or the place before the loops that it may be taken out of."""
        hoisted = [self._hoist(use, self.ready[term]) for use in uses]
        if hoisted == uses:
            return uses
        targets = {new: old for new, old in zip(hoisted, uses, strict=True) if new is not old}
        refused = {
            new for new, old in targets.items() if not (self._is_written_before(term, new) or self._reserve(term, old))
        }
        return [old if new in refused else new for new, old in zip(hoisted, uses, strict=True)]

    def _reserve(self, term: Term, place: _Place) -> bool:
        """Takes the registers for holding `term` through the loops around `place`, if there are any left."""
        while place.scope.in_loop:
            place = place.scope.in_loop
        varies = term not in self.invariant
        spent = self.hoisted_bytes.get((place, varies), 0) + term.type.size
        if spent > _HOISTED_BYTES[varies] or (varies and place.length > _LONG_LOOP):
            return False
        self.hoisted_bytes[place, varies] = spent
        return True

    @staticmethod
    def _hoist(place: _Place, ready: int) -> _Place:
        loop = place.scope.in_loop
        if not loop or loop.order <= ready:
            return place
        while loop.scope.in_loop and loop.scope.in_loop.order > ready:
            loop = loop.scope.in_loop
        # Printers make a `for` only of a loop that comes straight after its counter.
        counter = loop.before
        return counter if counter and counter.inst.op is ops.VAR and counter.order > ready else loop

    def _group(self, term: Term, uses: list[_Place], safe: bool) -> list[tuple[_Place, int]]:
        """Places that between them come before every use, each with the number of uses that it serves."""
        first, last = uses[0], uses[-1]
        if first.scope is last.scope:
            return [(first, len(uses))]
        depth = min(first.scope.depth, last.scope.depth)
        while first.within(depth).scope is not last.within(depth).scope:
            depth -= 1
        shared = first.within(depth)
        # Working it out once for several branches is worth it if the source did, or if it is needed anyway.
        if shared is first or (
            safe
            and shared.order > self.ready[term]
            and (any(use.scope is shared.scope for use in uses) or self._is_written_before(term, shared))
        ):
            return [(shared, len(uses))]
        branches: dict[_Scope, list[_Place]] = {}
        for index, use in enumerate(uses):
            if use.scope is shared.scope:
                branches[use.scope] = uses[index:]
                break
            branches.setdefault(use.within(depth + 1).scope, []).append(use)
        return [
            group
            for scope, inner in branches.items()
            for group in ([(inner[0], len(inner))] if scope is shared.scope else self._group(term, inner, safe))
        ]

    def _write(self) -> list[Inst]:
        """Puts the definitions into the blocks, and drops the marks and the loads that nothing uses."""
        blocks: dict[_Scope, Block] = {}
        for place in self.places:
            block, inst = blocks[place.scope] if place.before else blocks.setdefault(place.scope, []), place.inst
            if place.defined:
                block += [Inst(ops.DEFINE, args=(term,), span=inst.span) for term in reversed(place.defined)]
            if inst.op is not ops.MARK and (inst.op is not ops.LOAD or inst in self.uses):
                block.append(inst)
        for scope, block in blocks.items():
            scope.block[:] = block
        return [inst for block in blocks.values() for inst in block if inst.op is ops.DEFINE]


def _is_free(term: Term) -> bool:
    """Whether it is no more work to write it out again than to name it."""
    if term.op is ops.INDEX:
        return isinstance(term.args[1], Const)
    if isinstance(term.op, ops.Swizzle):
        return term.args[0].depth <= 1
    if term.op is ops.LOAD:
        return isinstance(term.args[0], Global) and term.args[0].space == "input"
    return term.op in _FREE


def _reductions(terms: list[Term], places: list[_Place]) -> set[Term]:
    """The named terms that are much smaller than the results of instructions which wait for them alone."""
    held: dict[Value, int] = {place.inst: place.inst.type.size for place in places if place.inst.type.size}
    found: set[Term] = set()
    users: dict[Value, int] = {}
    for node in [*terms, *[place.inst for place in places]]:
        for arg in node.args:
            if isinstance(arg, Node):
                users[arg] = users.get(arg, 0) + 1
    for term in terms:
        if size := sum(held[arg] for arg in term.args if arg in held and users[arg] == 1):
            if term.name and not term.type.space and size >= term.type.size + _FREED_BYTES:
                found.add(term)
                size = term.type.size
            held[term] = size
    return found


def _may_be_unbound(otherwise: Callable[[Term], bool] | None, term: Term) -> bool:
    """A host may leave out the elements of a binding array that the source does not reach, which no guard can tell."""
    return term.op is ops.ELEMENT or bool(otherwise and otherwise(term))


def _may_fault(term: Term) -> bool:
    """Whether it reads memory at a position that only a branch of the source may keep in bounds."""
    if term.op is ops.ACCESS:
        base, indices = access_path(term)
        return not all(isinstance(index, Const) for index in indices) or base.type.space == "storage"
    if term.op is ops.INDEX:
        return not isinstance(term.args[1], Const)
    if term.op.traits & ops.SIZE and len(term.args) == 1:
        return False
    return term.op is not ops.LOAD and any(arg.type.access for arg in term.args)


@recursive
def _drop_repeats(block: Block, defined: set[Value]) -> None:
    """Without their pins two terms may be one, or no term at all."""
    kept, added = [], []
    for inst in block:
        if inst.op is ops.DEFINE:
            [term] = inst.args
            if term in defined or not isinstance(term, Term):
                continue
            defined.add(term)
            added.append(term)
        kept.append(inst)
        for inner in inst.blocks:
            _drop_repeats(inner, defined)
    defined.difference_update(added)
    block[:] = kept
