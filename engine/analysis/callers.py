"""Restates a question about a function's parameters as one about the arguments of each call.

A range that is merged over the callers loses how one argument stands to another, or to a length. This keeps it, without
copying the function.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from ..ir import Const, Global, Term, Value
from ..ir.types import is_whole
from ..ir.walk import values_in
from ..semantics.patterns import filled_in
from .canonical import Canonical
from .flow import Context, Passed

MAX_CALLS: Final = 16
MAX_DEPTH: Final = 6
"""Of the question. With the other, it keeps the time linear."""


def is_about_parameters(goal: Value) -> bool:
    if isinstance(goal, Term):
        return goal.depth <= MAX_DEPTH and any(is_about_parameters(arg) for arg in goal.args)
    return isinstance(goal, Passed)


def at_each_call(canonical: Canonical, goal: Term) -> Iterator[tuple[Value, Context]]:
    """A canonical `goal` that `is_about_parameters`, where each call is. Nothing, unless the callers can see it all.

    Nor if it has floats, which a device may work out in one way here and in another there.
    """
    parts = values_in([goal])
    passed = [part for part in parts if isinstance(part, Passed)]
    if len(passed[0].alternatives) > MAX_CALLS:
        return
    for part in parts:
        if not isinstance(part, (Term, Const, Global, Passed)) or (part.type.lanes and not is_whole(part.type)):
            return
    shared: dict[Value, Value] = {part: part for part in parts if isinstance(part, Global)}
    for call in zip(*(one.alternatives for one in passed), strict=True):
        arguments: dict[Value, Value] = {
            one: canonical.of(argument) for one, (argument, _) in zip(passed, call, strict=True)
        }
        yield filled_in(canonical.terms, goal, shared | arguments), call[0][1]
