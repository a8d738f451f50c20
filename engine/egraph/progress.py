"""Asks the e-graph whether loops end. One does if some counter rises on every round, or falls on every round."""

from __future__ import annotations

from ..analysis.flow import Counter
from ..analysis.ranges import Ranges
from ..ir import Const, Loop, Term, Value, ops
from ..ir.types import BOOL, I32, U32

_RISES = {ops.ADD: True, ops.MUL: True, ops.SHL: True, ops.SUB: False, ops.DIV: False, ops.SHR: False}


def progress_questions(ranges: Ranges) -> list[tuple[Loop, Term]]:
    """Comparisons such as `i + step > i`, on fresh leaves, each of which shows that its loop ends if it is true."""
    terms, questions = ranges.terms, []
    leaves: dict[object, Value] = {}

    def leaf(value: Value, counter: Counter) -> Value:
        """Loops that are alike share their question."""
        if isinstance(value, Const):
            return value
        known = ranges.at_back_edge(value, counter)
        fresh = leaves.setdefault((value is counter, value.type, known), Value(value.type))
        ranges.given[fresh] = known
        return fresh

    for counter in ranges.flow.counters:
        following = counter.next
        if counter.loop.ends or counter.type not in (I32, U32) or not isinstance(following, Term):
            continue
        is_tested = counter in ranges.flow.facts or following in ranges.flow.facts
        if is_tested and following.op in _RISES and counter in following.args:
            args = tuple([leaf(arg, counter) for arg in following.args])
            step = ranges.at_back_edge(following.args[following.args[0] is counter], counter)
            backwards = following.op in (ops.ADD, ops.SUB) and step.high < 0
            relation = ops.GT if _RISES[following.op] != backwards else ops.LT
            stepped = terms.term(following.op, counter.type, args)
            questions.append((counter.loop, terms.term(relation, BOOL, (stepped, leaf(counter, counter)))))
    return questions
