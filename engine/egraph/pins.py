"""Keeps what a condition made safe below that condition.

A term has no place of its own, so placement could lift an access that has lost its guard above the test. One operand
is therefore wrapped in a `PIN`, which names a `MARK` at the start of the context.
"""

from __future__ import annotations

from ..analysis.flow import Context
from ..ir import Block, Const, Inst, Term, Terms, Value, ops
from ..ir.types import child_count, is_whole
from ..rules import Native


def _safety_rests_on(term: Term, source: Term) -> list[Value]:
    """The operands whose values keep `term` defined, of those that rewriting `source` may have changed."""
    op, (whole, *rest) = term.op, term.args
    if isinstance(op, Native) and op.definition(term.type, term.argument_types()).precondition:
        return [arg for arg in term.args if arg.type.scalar and not isinstance(arg, Const)][:1]
    if op is ops.INDEX or op is ops.ACCESS:
        has_fixed_size = child_count(whole.type.store)
        if has_fixed_size and isinstance(rest[0], Const):
            return []
        return [index for index in rest if index not in source.args]
    if op is not ops.ELEMENT and not any(arg.type.access for arg in term.args):
        return []
    return [arg for arg in term.args if is_whole(arg.type) and arg not in source.args]


class Pins:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._marks: dict[Context, Inst] = {}

    def anchored(self, term: Term, source: Term, context: Context) -> Term:
        """`term`, which is a part of what `source` has become in `context`, tied to that context if it may fault."""
        critical = _safety_rests_on(term, source)
        if not critical:
            return term
        mark = self._marks.get(context) or self._marks.setdefault(context, Inst(ops.MARK))
        args = [self.terms.term(ops.PIN, arg.type, (arg, mark)) if arg in critical else arg for arg in term.args]
        return self.terms.term(term.op, term.type, tuple(args), term)

    def place_marks(self) -> None:
        blocks: dict[int, tuple[Block, dict[Inst | None, list[Inst]]]] = {}
        for context, mark in self._marks.items():
            blocks.setdefault(id(context.block), (context.block, {}))[1].setdefault(context.after, []).append(mark)
        for block, marks in blocks.values():
            block[:] = [*marks.get(None, ()), *(one for inst in block for one in (inst, *marks.get(inst, ())))]
