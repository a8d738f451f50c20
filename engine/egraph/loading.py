"""Gathers what goes into the e-graph: terms as nodes, the values below them as leaves, and the conditions that hold."""

from __future__ import annotations

from typing import TypeAlias, cast

from ..analysis.flow import Context, part_of
from ..analysis.knowledge import Knowledge
from ..ir import Const, Term, Value, ops
from ..ir.types import is_whole
from ..recursion import SHALLOW, deeper
from ..rules import Instance
from ..semantics.patterns import Binding, fits
from .selection import Offer, Recipe, Selection
from .symbols import OPEN, Label, Seal

Node: TypeAlias = tuple[int, Label, list[int]]
"""Its id, its label and the ids of its operands."""
Permit: TypeAlias = tuple[Instance, Seal, Context, list[int]]
"""A rule's condition holds in a context, for the values with these ids as its parameters."""


class Loader:
    """A value has an id in each context that it is loaded in. Unless it is `informed`, only constants are known."""

    def __init__(self, knowledge: Knowledge, seals: dict[Value, Seal], informed: bool = True) -> None:
        self.knowledge = knowledge
        self.terms = knowledge.terms
        self.informed = informed
        self.is_vetted = False
        """Whether the selection is told of each rule that may come to fit a node, as `Sites` does."""
        self.selection = Selection(knowledge.rules)
        self.seals = seals
        """For the terms that a rule wrote inside `keep` when it replaced a call."""
        self.ids: dict[object, int] = {}
        """By `Context.key`."""
        self.values: list[tuple[Value, Context]] = []
        """By id."""
        self.nodes: list[Node] = []
        self.folded: list[Node] = []
        """Nodes that rules have made, each with the id of the constant that it comes to."""
        self.constants: list[tuple[int, Const]] = []
        self.permits: list[Permit] = []
        self.reach: dict[int, int] = {}
        """For the ids that are nodes: how many levels from each are."""
        self._offers: dict[Term, Offer] = {}
        self._allowed: dict[object, bool] = {}
        self._matches: dict[object, list[tuple[Recipe, Binding]]] = {}

    def offer(self, term: Term) -> Offer:
        found = self._offers.get(term)
        if found is None:
            found = self._offers[term] = self.selection.recipes.offer(term, self.seals.get(term, OPEN))
        return found

    def constant(self, value: Value, context: Context) -> Const | None:
        """What it is known to be."""
        if isinstance(value, Const):
            return value
        is_open = self.informed and is_whole(value.type) and value not in self.seals
        return self.knowledge.constant(value, context) if is_open else None

    def allows(self, instance: Instance, binding: Binding, context: Context) -> bool:
        if instance.condition is None:
            return True
        key: object = (instance, context, tuple([binding.get(param) for param in instance.matched]))
        is_allowed = self._allowed.get(key)
        if is_allowed is None:
            if not self.informed:
                binding = {param: one if isinstance(one, Const) else Value(one.type) for param, one in binding.items()}
            is_allowed = self._allowed[key] = self.knowledge.allows(instance, binding, context)
        return is_allowed

    def matches(self, term: Term, context: Context) -> list[tuple[Recipe, Binding]]:
        """The rules that are sure to fire on `term` as it stands."""
        fitting = self.offer(term).fitting
        if not fitting:
            return []
        key = context.key(term)
        found = self._matches.get(key)
        if found is None:
            found = self._matches[key] = [
                (recipe, binding)
                for recipe in fitting
                for binding in fits(recipe.left, term, recipe.constants)
                if self.allows(recipe.instance, binding, context)
            ]
        return found

    def fresh(self, value: Value, context: Context) -> int:
        self.values.append((value, context))
        return len(self.values) - 1

    def add(self, value: Value, context: Context, reach: int) -> int:
        """Loads `value`, with that many levels of terms as nodes."""
        key = context.key(value)
        id = self.ids.get(key)
        if id is None:
            id = self.ids[key] = self.fresh(value, context)
            if constant := self.constant(value, context):
                self.constants.append((id, constant))
                self.reach[id] = value.depth
        reach = min(reach, value.depth)
        if reach > self.reach.get(id, 0) and isinstance(value, Term):
            is_new, self.reach[id] = id not in self.reach, reach
            operands = [
                self.add(arg, context, reach - 1) if arg.depth < SHALLOW else deeper(self.add, arg, context, reach - 1)
                for arg in value.args
            ]
            if is_new:
                self._node(id, value, operands, context)
        return id

    def _node(self, id: int, term: Term, operands: list[int], context: Context) -> None:
        label = self.offer(term).label
        self.nodes.append((id, label, operands))
        self.selection.add(label, self.is_vetted)
        # Said now, these save a second run of egglog.
        for recipe, binding in self.matches(term, context):
            self.selection.want(recipe)
            if recipe.instance.condition:
                params = [self.add(binding[param], context, 0) for param in recipe.instance.matched]
                self.permits.append((recipe.instance, label.seal, context, params))
        if isinstance(term.op, ops.Swizzle):
            # By definition it is the vector of its lanes, and rules know it in that form.
            lanes = tuple([part_of(self.terms, term.args[0], lane) for lane in term.op.lanes])
            if isinstance(term.args[0], Term):
                self.selection.add(self.offer(cast(Term, lanes[0])).label)
            vector = self.terms.term(ops.CONSTRUCT, term.type, lanes)
            self._node(id, vector, [self.add(lane, context, 1) for lane in lanes], context)
