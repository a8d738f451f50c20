"""Hands the e-graph what a branch shows about the operands of a guard, without letting it leak out of the branch.

The operand is replaced by a `PIN` of itself: a fresh leaf with the narrower range. The guarded operation is pinned too,
so that placement keeps whatever it becomes below the condition that made it safe.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..analysis.flow import Context
from ..analysis.range import FULL, Range, either, exactly
from ..analysis.ranges import Ranges
from ..ir import Const, Inst, Term, Value, ops
from ..ir.types import BOOL, I32, with_scalar
from .selection import watched_operations

_GUARDED_OPERANDS = {
    **dict.fromkeys((ops.MIN, ops.MAX, ops.DIV, ops.REM), (0, 1)),
    **dict.fromkeys((ops.SHL, ops.SHR), (1,)),
    ops.BUILTINS["clamp"]: (0, 1, 2),
    ops.BUILTINS["extractBits"]: (1, 2),
    ops.BUILTINS["insertBits"]: (2, 3),
}


class _Knowledge(NamedTuple):
    """What a context shows of a guard. `order` is how the first operand compares with `limit`, a part of the second."""

    ranges: dict[int, Range]
    order: ops.Op | None = None
    limit: Value | None = None


class Pins:
    def __init__(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self.flow = ranges.flow
        self.terms = ranges.terms
        self.known_true: list[Term] = []
        """Comparisons between pins."""
        self._pinnable = _GUARDED_OPERANDS.keys() - watched_operations(ranges.rules)
        self._contexts: dict[Value, Context] = {}
        self._marks: dict[Context, Inst] = {}
        self._unpinned: dict[Value, Term] = {}

    def locate(self, values: Sequence[Value]) -> None:
        """Finds the innermost context that holds every use of each term. `values` come after their arguments."""
        if not self.flow.facts:
            return
        contexts, context_of = self._contexts, self.flow.context_of
        for value in reversed(values):
            if isinstance(value, Term | Inst):
                used_in = context_of[value] if type(value) is not Term else contexts[value]
                for arg in value.args:
                    if arg.depth:
                        around = contexts.get(arg, used_in)
                        while not around.encloses(used_in) and around.outer:
                            around = around.outer
                        contexts[arg] = around

    def home(self, term: Term) -> Context | None:
        """The innermost context that holds every use of `term`."""
        return self._contexts.get(term)

    def refine(self, old: Term, term: Term, context: Context | None, offer: Callable[[Term], None]) -> Value:
        """Gives `term` with pins, or as a constant if its range decides it.

        `term` is `old` with its arguments refined. `offer` is given the operations that are made on pins.
        """
        op = term.op
        if op in ops.COMPARISONS and term.args[0].type.scalar in FULL:
            known = self.ranges.anywhere(term)
            return self.terms.filled(term.type, known.low) if known and known.low == known.high else term
        if op not in self._pinnable or not context or not context.outer or term.type.scalar not in FULL:
            return term
        knowledge = self._knowledge(old, term, context)
        if not knowledge.ranges and not knowledge.order:
            return term
        # The further out the pins are, the more loops the result can leave.
        while (entry := context.loop_entry) and entry.outer and self._knowledge(old, term, entry) == knowledge:
            context = entry
        return self._pinned(old, term, context, knowledge, offer)

    def is_foregone(self, inst: Inst) -> bool:
        """Whether `inst` is a branch that is always taken, such as the guard of a texture store after a test."""
        context = self.flow.context_of[inst]
        return (
            inst.op is ops.IF
            and bool(context.outer and inst.blocks[0])
            and self.ranges.must_hold(inst.args[0], context)
        )

    def _knowledge(self, old: Term, term: Term, context: Context) -> _Knowledge:
        narrower = {}
        # An unsigned division is guarded against its divisor alone.
        skip_dividend = term.op in (ops.DIV, ops.REM) and term.type.scalar is not I32
        for position in _GUARDED_OPERANDS[term.op][skip_dividend:]:
            if not isinstance(term.args[position], Const):
                known, usual = (
                    self.ranges.within(old.args[position], context),
                    self.ranges.anywhere(term.args[position]),
                )
                if usual and (known.low > usual.low or known.high < usual.high):
                    narrower[position] = known
        if term.op is ops.MIN:
            index, last = old.args
            for limit in (last, last.args[0]) if isinstance(last, Term) and last.op is ops.SUB else (last,):
                order = None if isinstance(limit, Const) else self.ranges.order(index, limit, context)
                if order:
                    return _Knowledge(narrower, order, limit)
        return _Knowledge(narrower)

    def _pinned(
        self, old: Term, term: Term, context: Context, knowledge: _Knowledge, offer: Callable[[Term], None]
    ) -> Value:
        args = list(term.args)
        for position in knowledge.ranges:
            args[position] = self._pin(old.args[position], term.args[position], context)
        if knowledge.order and knowledge.limit:
            args[0], last = self._pin(old.args[0], term.args[0], context), term.args[1]
            if knowledge.limit is old.args[1]:
                args[1] = limit = self._pin(knowledge.limit, last, context)
            elif isinstance(last, Term) and last.op is ops.SUB:
                limit = self._pin(knowledge.limit, last.args[0], context)
                args[1] = last = self.terms.term(ops.SUB, last.type, (limit, last.args[1]), last.span)
                offer(last)
            else:
                return term
            comparison = self.terms.term(knowledge.order, with_scalar(term.type, BOOL), (args[0], limit))
            if self.ranges.anywhere(comparison) == exactly(False):  # the branch is dead
                return term
            self.known_true.append(comparison)
        pinned = self.terms.term(term.op, term.type, tuple(args), term.span)
        pinned.name = term.name
        offer(pinned)
        # The result may be released, so its users may rely only on what holds without the pins. An address may lose
        # this pin only by turning out to be that of element 0, which is safe anywhere.
        result = self._pin(old, pinned, context)
        usual = self.ranges.anywhere(term) or FULL[term.type.scalar]
        self.ranges.given[result] = either(usual, exactly(0)) if term.op is ops.MIN else usual
        self._unpinned[result] = term
        return result

    def _pin(self, old: Value, value: Value, context: Context) -> Term:
        mark = self._marks.get(context) or self._marks.setdefault(context, Inst(ops.MARK))
        pin = self.terms.term(ops.PIN, value.type, (value, mark), value.span)
        self.ranges.given.setdefault(pin, self.ranges.within(old, context))
        return pin

    def release(self, pin: Term, result: Value) -> Term | None:
        """The operation without its pins, if `result` shows that they were no help. It may then be shared again."""
        plain = self._unpinned.get(pin)
        return plain if plain and isinstance(result, Term) and result.op is plain.op else None

    def place_marks(self) -> None:
        blocks: dict[int, tuple[list[Inst], dict[Inst | None, list[Inst]]]] = {}
        for context, mark in self._marks.items():
            blocks.setdefault(id(context.block), (context.block, {}))[1].setdefault(context.after, []).append(mark)
        for block, marks in blocks.values():
            block[:] = [*marks.get(None, ()), *(one for inst in block for one in (inst, *marks.get(inst, ())))]
