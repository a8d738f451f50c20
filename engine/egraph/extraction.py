"""Picks the cheapest legal form of each e-class, from the leaves up, and builds it as a term."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeAlias

from ..ir import Const, Term, Value, ops
from ..ir.walk import Substitution
from .costs import cost
from .folding import evaluate, fold
from .graph import EClass, EGraph, ENode

Choice: TypeAlias = ENode | Value
"""A node, or a leaf or constant."""

_NODES_PER_COST = 64
"""Each node counts for a little, so that of two forms that cost the same the smaller wins."""


class NoLegalForm(Exception):
    def __init__(self, term: Term, blocked: list[ENode]) -> None:
        self.term = term
        self.blocked = blocked
        """The banned or foreign nodes that stand in the way."""


def reachable(roots: Iterable[EClass]) -> list[EClass]:
    found = dict.fromkeys(roots)
    pending = list(found)
    while pending:
        for node in pending.pop().nodes:
            for child in node.children:
                if child not in found:
                    found[child] = None
                    pending.append(child)
    return list(found)


def choose(graph: EGraph, classes: Iterable[EClass], is_leaf: Callable[[Value], bool]) -> dict[EClass, Choice]:
    """Dijkstra's algorithm, on nodes that wait for all their children, so cycles do no harm.

    Ties go to the form in the source, and then by structure, never by egglog's own numbering.
    """
    ids, class_of = graph.ids, graph.class_of
    heap: list[tuple[Any, ...]] = []
    waiting: dict[EClass, list[tuple[ENode, EClass]]] = {}
    for eclass in classes:
        leaf = eclass.constant or next(filter(is_leaf, eclass.values), None)
        if leaf:
            key = (0, repr(leaf), 0) if leaf is eclass.constant else (1, "", ids[leaf])
            heap.append((0, *key, len(heap), eclass, leaf))
            continue
        for node in eclass.nodes:
            if node.legal:
                for child in node.children if len(node.children) == 1 else dict.fromkeys(node.children):
                    waiting.setdefault(child, []).append((node, eclass))
    heapq.heapify(heap)

    def is_original(node: ENode, eclass: EClass) -> bool:
        return any(
            isinstance(value, Term)
            and value.op is node.symbol.op
            and node.children == tuple([class_of.get(arg) for arg in value.args])
            for value in eclass.values
        )

    chosen: dict[EClass, Choice] = {}
    costs: dict[EClass, int] = {}
    ranks: dict[EClass, int] = {}
    pushed = len(heap)
    while heap:
        total, _, _, _, _, eclass, choice = heapq.heappop(heap)
        if eclass in chosen:
            continue
        chosen[eclass], costs[eclass], ranks[eclass] = choice, total, len(ranks)
        for node, parent in waiting.get(eclass, ()):
            if parent not in chosen and all(map(chosen.__contains__, node.children)) and node.symbol.op:
                pushed += 1
                operands = [value for child in node.children if isinstance(value := chosen[child], Const)]
                if len(operands) == len(node.children) and (
                    folded := evaluate(graph.terms, node.symbol.op, node.symbol.type, operands)
                ):
                    heapq.heappush(heap, (0, 0, repr(folded), 0, pushed, parent, folded))
                    continue
                total = 1 + _NODES_PER_COST * cost(node.symbol.op) + sum([costs[one] for one in {*node.children}])
                novel = len(parent.nodes) > 1 and not is_original(node, parent)
                order = [ranks[child] for child in node.children]
                heapq.heappush(heap, (total, novel, node.symbol.key, order, pushed, parent, node))
    return chosen


class Extraction(Substitution):
    """Gives the best form of each value that was offered to a saturated e-graph, or that is made of such values."""

    __slots__ = ("_built", "_chosen_leaves", "_own_leaves", "chosen", "graph", "release")

    def __init__(self, graph: EGraph, release: Callable[[Term, Value], Term | None] = lambda pin, result: None) -> None:
        """`release` is given a pin and the best form of what it holds, and may give a term to use in its place."""
        super().__init__(graph.terms, change=lambda term: fold(graph.terms, term))
        self.graph = graph
        self.release = release
        self.chosen = choose(graph, graph.classes, lambda value: value not in graph.reach)
        self._built: dict[EClass, Value] = {}
        self._own_leaves: dict[Value, frozenset[Value]] = {}
        self._chosen_leaves: dict[EClass, frozenset[Value]] = {}

    def __call__(self, value: Value) -> Value:
        new = self.replaced.get(value)
        if new is not None:
            return new
        if not isinstance(value, Term):
            return value
        if value not in self.graph.reach:
            plain = self.release(value, self(value.args[0])) if value.op is ops.PIN else None
            return self(plain) if plain else super().__call__(value)
        eclass, own = self.graph.class_of[value], self._leaves_of(value)
        if eclass in self.chosen and self._leaves_of_choice(eclass) <= own:
            new = self._build(eclass, value, self.chosen, self._built)
        else:
            # The best form may come from an equal term elsewhere, whose leaves need not be in scope here.
            within = reachable([eclass])
            chosen = choose(self.graph, within, own.__contains__)
            if eclass not in chosen:
                self.all(value.args)  # to blame the innermost term
                raise NoLegalForm(
                    value, [node for one in within if one not in chosen for node in one.nodes if not node.legal]
                )
            new = self._build(eclass, value, chosen, {})
        self.replaced[value] = new
        return new

    def _leaves_of(self, value: Value) -> frozenset[Value]:
        found = self._own_leaves.get(value)
        if found is None:
            inner: Collection[Value] = value.args if value in self.graph.reach and isinstance(value, Term) else ()
            found = frozenset().union(*[self._leaves_of(arg) for arg in inner]) if inner else frozenset([value])
            self._own_leaves[value] = found
        return found

    def _leaves_of_choice(self, eclass: EClass) -> frozenset[Value]:
        found = self._chosen_leaves.get(eclass)
        if found is None:
            choice = self.chosen[eclass]
            if isinstance(choice, ENode):
                found = frozenset().union(*[self._leaves_of_choice(child) for child in choice.children])
            else:
                found = frozenset(() if isinstance(choice, Const) else [choice])
            self._chosen_leaves[eclass] = found
        return found

    def _build(self, eclass: EClass, origin: Value, chosen: dict[EClass, Choice], built: dict[EClass, Value]) -> Value:
        """New terms take the position of `origin`, the nearest term of the source around them."""
        new = built.get(eclass)
        if new is None:
            choice = chosen[eclass]
            if isinstance(choice, ENode):
                origin = eclass.values[0] if eclass.values else origin
                args = tuple([self._build(child, origin, chosen, built) for child in choice.children])
                assert choice.symbol.op
                term = self.terms.term(choice.symbol.op, choice.symbol.type, args, origin.span)
                new = fold(self.terms, term) or term
            else:
                new = self(choice)
            if isinstance(new, Term) and not new.name:
                new.name = next((value.name for value in eclass.values if value.name), None)
            built[eclass] = new
        return new
