"""Picks the cheapest legal form of each site, from the leaves up, and builds it as a term.

A form may use only what the term itself is made of, since an equal value from elsewhere need not be in scope.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Final, TypeAlias

from ..diagnostics import Span
from ..ir import Op, Term, Type, Value, ops
from ..recursion import SHALLOW, deeper, recursive
from ..semantics.folding import fold
from .choosing import Choice, choose, distinct
from .classes import EClass, ENode
from .graph import EGraph
from .pins import Pins
from .sites import Site, source_of

AtHand: TypeAlias = dict[EClass, Value]

MAX_PARTS: Final = 200
"""How many parts of a term are looked through for one that a form wants."""
_NODES_PER_COST: Final = 64
"""Each node counts for a little, so that of two forms that cost the same the smaller wins."""


class NoLegalForm(Exception):
    def __init__(self, site: Site, blocked: list[ENode]) -> None:
        self.site = site
        self.blocked = blocked
        """The banned or foreign nodes that stand in the way."""
        self.span: Span | None = None


def _result(operand: Site | Value) -> Value | None:
    return operand.result if isinstance(operand, Site) else operand


def _own_cost(op: Op) -> int:
    return 0 if op is ops.PIN else 1 + _NODES_PER_COST * op.cost


def _cost_if_legal(node: ENode) -> int | None:
    return _own_cost(node.symbol.op) if node.legal and node.symbol.op else None


class Extraction:
    """Sets the result of each site. It stays None for one without a legal form, which matters only if it is needed."""

    def __init__(self, graph: EGraph, sites: Sequence[Site]) -> None:
        self.graph = graph
        self.terms = graph.terms
        self.pins = Pins(graph.terms)
        self.choices: dict[Site, dict[EClass, Choice]] = {}
        """Only for a graph that is traced."""
        self._built: dict[Site, AtHand] = {}
        """What each result is made of, down to the results of its operands."""
        self._costs: dict[Value, int] = {}
        self._blocked: dict[Site, list[ENode]] = {}
        for site in sites:
            site.result = new = site.result or self._best(site)
            if site.term.name and isinstance(new, Term) and not new.name:
                new.name = site.term.name

    def results(self, operands: tuple[Site | Value, ...]) -> tuple[Value, ...]:
        """Raises `NoLegalForm` for the innermost term that is to blame."""
        results = [result for operand in operands if (result := _result(operand))]
        if len(results) == len(operands):
            return tuple(results)
        while failed := next((one for one in operands if isinstance(one, Site) and not one.result), None):
            site, operands = failed, failed.operands
        raise NoLegalForm(site, self._blocked[site])

    def _best(self, site: Site) -> Value | None:
        if site.id is not None:
            eclass = self.graph.by_id[site.id]
            if eclass.constant:
                return eclass.constant
            children = tuple(self.graph.class_of(arg, site.context) for arg in site.term.args)
            nodes = eclass.nodes
            if len(eclass.ids) > 1 or len(nodes) != 1 or not nodes[0].legal or nodes[0].children != children:
                return self._search(site, eclass, children)
        term = site.term
        if all(_result(operand) is term.args[at] for at, operand in enumerate(site.operands)):
            return term
        args = tuple([result for operand in site.operands if (result := _result(operand))])
        return self._make(site, term.op, term.type, args) if len(args) == len(term.args) else None

    def _make(self, site: Site, op: Op, type: Type, args: tuple[Value, ...]) -> Value:
        term = self.terms.term(op, type, args, site.term)
        new = fold(self.terms, term) or term
        return self.pins.anchored(new, site.term, site.context) if isinstance(new, Term) and site.context.outer else new

    def _search(self, site: Site, root: EClass, children: tuple[EClass | None, ...]) -> Value | None:
        at_hand: AtHand = {}
        for operand in site.operands:
            if isinstance(operand, Site) and operand.context is site.context:
                at_hand |= self._built.get(operand, ())
        for at, eclass in enumerate(children):
            if eclass and (result := _result(site.operands[at])):
                at_hand[eclass] = result
        region = self._region(site, root, at_hand)
        priced = {one: (value, self._cost(value)) for one, value in at_hand.items() if one in region}
        chosen = choose(self.terms, region, priced, _cost_if_legal, (site.term.op, children))
        if root not in chosen:
            self._blocked[site] = [node for one in region if one not in chosen for node in one.nodes if not node.legal]
            return None
        built = self._built[site] = {}
        result = self._build(site, root, chosen, built)
        if self.graph.traced:
            self.choices[site] = {eclass: chosen[eclass] for eclass in built}
        return result

    @recursive
    def _build(self, site: Site, eclass: EClass, chosen: dict[EClass, Choice], built: AtHand) -> Value:
        choice = chosen[eclass]
        if isinstance(choice, ENode):
            assert choice.symbol.op
            args = tuple(built.get(child) or self._build(site, child, chosen, built) for child in choice.children)
            choice = self._make(site, choice.symbol.op, choice.symbol.type, args)
        built[eclass] = choice
        return choice

    def _region(self, site: Site, root: EClass, at_hand: AtHand) -> dict[EClass, None]:
        """The e-classes that a form of `root` may be made of. Adds those that are parts of the term to `at_hand`."""
        queue, region, searched = [root], {root: None}, False
        for eclass in queue:
            if eclass.constant or eclass in at_hand:
                continue
            if not searched and len(eclass.ids) > (eclass is root):
                searched = True
                self._add_parts(site, at_hand)
                if eclass in at_hand:
                    continue
            for node in eclass.nodes:
                for child in node.children if node.legal else ():
                    if child not in region:
                        region[child] = None
                        queue.append(child)
        return region

    def _add_parts(self, site: Site, at_hand: AtHand) -> None:
        pending, seen = deque(site.operands), set(site.operands)
        while pending and len(seen) < MAX_PARTS:
            part = pending.popleft()
            source = source_of(part)
            if eclass := self.graph.class_of(source, site.context):
                if result := _result(part):
                    at_hand.setdefault(eclass, result)
                inner = part.operands if isinstance(part, Site) else source.args if isinstance(source, Term) else ()
                pending += [one for one in inner if one not in seen]
                seen.update(inner)

    def _cost(self, value: Value) -> int:
        if not isinstance(value, Term):
            return 0
        cost = self._costs.get(value)
        if cost is None:
            cost = _own_cost(value.op)
            for arg in distinct(value.args):
                cost += self._cost(arg) if arg.depth < SHALLOW else deeper(self._cost, arg)
            self._costs[value] = cost
        return cost
