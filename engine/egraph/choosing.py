"""The cheapest form of each e-class in a part of the graph."""

from __future__ import annotations

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from typing import Any, TypeAlias, TypeVar

from ..ir import Const, Terms, Value
from ..semantics.folding import evaluate
from .classes import EClass, ENode

T = TypeVar("T")
Choice: TypeAlias = ENode | Value
"""A node, or a value that is at hand."""


def distinct(children: tuple[T, ...]) -> tuple[T, ...]:
    is_so = len(children) == 1 or (len(children) == 2 and children[0] is not children[1])
    return children if is_so else tuple(dict.fromkeys(children))


def choose(
    terms: Terms,
    region: dict[EClass, None],
    at_hand: dict[EClass, tuple[Value, int]],
    cost_of: Callable[[ENode], int | None],
    preferred: object = None,
) -> dict[EClass, Choice]:
    """Dijkstra's algorithm, on nodes that wait for all their children, so cycles do no harm.

    `at_hand` has values with their costs, and `cost_of` is None for a node that may not be used. Ties go to the node
    whose operation and children are `preferred`, and then by structure, never by egglog's own numbering.
    """
    heap: list[tuple[Any, ...]] = []
    waiting: dict[EClass, list[tuple[ENode, EClass, int]]] = {}
    order = {eclass: position for position, eclass in enumerate(at_hand)}
    for eclass in region:
        if eclass.constant:
            heap.append((0, 0, repr(eclass.constant), [], len(heap), eclass, eclass.constant))
        elif eclass in at_hand:
            value, cost = at_hand[eclass]
            heap.append((cost, 0, "", [order[eclass]], len(heap), eclass, value))
        else:
            for node in eclass.nodes:
                if (own := cost_of(node)) is not None:
                    for child in distinct(node.children):
                        waiting.setdefault(child, []).append((node, eclass, own))
    heapify(heap)

    chosen: dict[EClass, Choice] = {}
    costs: dict[EClass, int] = {}
    ranks: dict[EClass, int] = {}
    pushed = len(heap)
    while heap:
        total, _, _, _, _, eclass, choice = heappop(heap)
        if eclass in chosen:
            continue
        chosen[eclass], costs[eclass], ranks[eclass] = choice, total, len(ranks)
        for node, parent, own in waiting.get(eclass, ()):
            op = node.symbol.op
            if op and parent not in chosen and all(child in chosen for child in node.children):
                pushed += 1
                operands = [one for child in node.children if isinstance(one := chosen[child], Const)]
                if len(operands) == len(node.children) and (folded := evaluate(terms, op, node.symbol.type, operands)):
                    heappush(heap, (0, 0, repr(folded), [], pushed, parent, folded))
                    continue
                total = own + sum(costs[one] for one in distinct(node.children))
                is_novel = (op, node.children) != preferred
                children = [ranks[child] for child in node.children]
                heappush(heap, (total, is_novel, node.symbol.key, children, pushed, parent, node))
    return chosen
