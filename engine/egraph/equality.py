"""Equality of terms under a set of rules."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir import Terms, Value
from ..rules import RuleSet
from .graph import Contradiction, EGraph
from .schedule import Unfinished


def equal_terms(terms: Terms, pairs: Sequence[tuple[Value, Value]], rules: RuleSet) -> list[bool]:
    """Whether saturation puts the two values of each pair in one e-class. False means only that it did not."""
    graph = EGraph(terms, rules)
    for pair in pairs:
        for value in pair:
            graph.add(value, value.depth)
    try:
        graph.saturate()
    except (Contradiction, Unfinished):
        return [first is second for first, second in pairs]
    classes = [(graph.class_of[first], graph.class_of[second]) for first, second in pairs]
    return [one is other or (one.constant is not None and one.constant is other.constant) for one, other in classes]
