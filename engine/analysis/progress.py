"""Finds the loops that end. One does if some counter rises on every round, or falls on every round."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Final

from ..ir import If, Inst, Loop, Term, Value, ops
from ..ir.types import BOOL, is_whole
from ..ir.walk import instructions, leading_test
from .flow import Alternatives, Counter, Merge
from .knowledge import Knowledge

MAX_STEPS: Final = 8
"""How many different steps of one counter are looked at."""


def _compares(knowledge: Knowledge, test: Inst, counter: Counter) -> bool:
    parts = {knowledge.canonical.of(test.args[0]): None}
    pending = list(parts)
    while pending:
        if isinstance(part := pending.pop(), Term) and part.type is BOOL:
            pending += [arg for arg in part.args if arg not in parts]
            parts |= dict.fromkeys(part.args)
    return counter in parts


def _trips_mesa(knowledge: Knowledge, counter: Counter) -> bool:
    """Mesa 22.3 unrolls a loop wrongly if it has two ways out and does not start by testing its counter.

    The check that bounds a loop prevents that, so such a loop is never reported to end.
    """
    loop = counter.loop
    position = leading_test(loop)
    if position is not None and _compares(knowledge, loop.body[position], counter):
        return False
    inside = instructions([loop])
    exits = [inst for inst in inside if inst.op in (ops.BREAK, ops.BREAK_IF, ops.RETURN)]
    if len(exits) != 1:
        return True
    test = next((inst for inst in inside if isinstance(inst, If) and exits[0] in inst.then + inst.otherwise), exits[0])
    is_one_comparison = test.args and isinstance(test.args[0], Term) and test.args[0].args[0].type is not BOOL
    return not is_one_comparison


def _steps(knowledge: Knowledge, counter: Counter) -> Alternatives:
    """What it may be after a round, each where it becomes that. Empty if there are too many."""
    steps, pending = Alternatives(), counter.alternatives[1:]
    while pending:
        value, context = pending.pop()
        value = knowledge.canonical.of(value)
        if isinstance(value, Merge) and value.branch:
            pending += value.alternatives
        else:
            steps.append((value, context))
        if len(steps) + len(pending) > MAX_STEPS:
            return []
    return steps


def _is_monotonic(knowledge: Knowledge, counter: Counter) -> bool:
    def is_less(small: Value, large: Value) -> Value:
        return knowledge.terms.term(ops.LT, BOOL, (small, large))

    steps = _steps(knowledge, counter)
    return bool(steps) and (
        all(knowledge.range(is_less(counter, value), context).low for value, context in steps)
        or all(knowledge.range(is_less(value, counter), context).low for value, context in steps)
    )


def loops_that_end(knowledge: Knowledge, for_mesa: bool) -> Iterator[Loop]:
    relevance = knowledge.relevance
    for counter in chain.from_iterable(relevance.flow.counters.values()) if relevance else ():
        is_integer = counter.type.lanes == 1 and is_whole(counter.type) and counter.type is not BOOL
        is_tested = is_integer and relevance and relevance.traits(counter)[0]
        ends = is_tested and not counter.loop.ends and _is_monotonic(knowledge, counter)
        if ends and not (for_mesa and _trips_mesa(knowledge, counter)):
            yield counter.loop
