"""Keeps the indices of a rule's right side in bounds. Rules apply once guards are in place, so nothing else would."""

from __future__ import annotations

from retint.engine.ir import Const, Term, Terms, Value, ops
from retint.engine.ir.types import U32, child_count
from retint.engine.ir.walk import Substitution, values_in


def with_indices_clamped(terms: Terms, left: Term, right: Value) -> Value:
    """`right` with a clamp on each index that neither the left side nor the index's own form shows to be in bounds."""
    indexings = [part for part in values_in([left]) if isinstance(part, Term) and part.op is ops.INDEX]
    known = {(part.args[1], child_count(part.args[0].type)) for part in indexings}

    def is_in_bounds(index: Value, count: int) -> bool:
        if isinstance(index, Term) and index.op is ops.MIN and index.type is U32:
            return any(is_in_bounds(arg, count) for arg in index.args) or (index, count) in known
        return 0 <= index.data < count if isinstance(index, Const) else (index, count) in known

    def clamped(term: Term) -> Term | None:
        count = child_count(term.args[0].type) if term.op is ops.INDEX else None
        if not count or is_in_bounds(term.args[1], count):
            return None
        whole, index = term.args
        index = index if index.type is U32 else terms.term(ops.CONVERT, U32, (index,))
        return terms.term(ops.INDEX, term.type, (whole, terms.term(ops.MIN, U32, (index, terms.u32(count - 1)))))

    return Substitution(terms, change=clamped)(right)
