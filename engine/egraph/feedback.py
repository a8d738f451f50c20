"""Answers what egglog cannot, about the nodes that rules have made: their constant values, and rules' conditions."""

from __future__ import annotations

from typing import TypeAlias

from ..analysis.flow import Context
from ..ir import Value
from ..recursion import recursive
from ..rules import Instance, Native
from ..semantics.folding import evaluate
from ..semantics.patterns import Binding
from .choosing import Choice, choose
from .classes import EClass, ENode, Users
from .loading import Loader, Node
from .sequels import may_have_sequel
from .symbols import Seal

Match: TypeAlias = tuple[Instance, Seal, Context, EClass, list[EClass]]
"""One that waits for its condition, with the e-classes of its root and its parameters."""
Foldable: TypeAlias = tuple[EClass, ENode, Context]


def _plainness(node: ENode) -> int:
    """No bound speaks of a native operation, so any other form says more."""
    return 100 if isinstance(node.symbol.op, Native) else 1


class Feedback:
    """Puts its answers in the loader. An e-class that has no id gets one, by loading one of its forms again."""

    def __init__(self, loader: Loader, classes: list[EClass]) -> None:
        self.loader = loader
        self.terms = loader.terms
        self._classes = classes
        self._users: Users = {}
        for eclass in classes:
            for node in eclass.nodes:
                for child in node.children:
                    self._users.setdefault(child, []).append((eclass, node))
        self._above_merges: set[EClass] = set()
        self._note_merges([one for one in classes if len(one.ids) > 1 and one.nodes])
        self._chosen: dict[EClass, Choice] = {}
        self._forms: dict[EClass, Value] = {}
        self._ids: dict[EClass, int] = {}

    def _note_merges(self, queue: list[EClass]) -> None:
        self._above_merges.update(queue)
        for eclass in queue:
            for user, _ in self._users.get(eclass, ()):
                if user not in self._above_merges:
                    self._above_merges.add(user)
                    queue.append(user)

    def give(self, foldable: list[Foldable], matches: list[Match]) -> bool:
        """Tells whether it found anything that egglog must hear of."""
        loader, folded = self.loader, self._fold(foldable)
        matches = [match for match in matches if not match[3].constant]
        if matches:
            self._note_merges([eclass for eclass, _, _ in folded if eclass.ids])
        # A fact speaks of a value as the source has it, and a range may show only in its plainest form.
        self._choose_forms([one for match in matches for one in match[4] if not self._is_as_written(one)])
        for instance, seal, context, _, params in matches:
            written: Binding = {param: self._written(params[at]) for at, param in enumerate(instance.matched)}
            plainest: Binding = {param: self._plainest(params[at]) for at, param in enumerate(instance.matched)}
            if loader.allows(instance, written, context) or loader.allows(instance, plainest, context):
                loader.permits.append((instance, seal, context, [self._id(eclass, context) for eclass in params]))
        constants = {eclass for eclass, _, _ in folded}
        if not (
            loader.permits or (folded and may_have_sequel(constants, self._classes, self._users, loader.selection))
        ):
            return False
        loader.folded += [self._node(self._id(eclass, context), node, context) for eclass, node, context in folded]
        return True

    def _fold(self, pending: list[Foldable]) -> list[Foldable]:
        """Gives a constant to each e-class with a node whose operands are all constants, from the leaves up."""
        folded = []
        while pending:
            eclass, node, context = pending.pop()
            symbol, args = node.symbol, [child.constant for child in node.children if child.constant]
            if symbol.op and not eclass.constant and len(args) == len(node.children):
                eclass.constant = evaluate(self.terms, symbol.op, symbol.type, args)
                if eclass.constant:
                    folded.append((eclass, node, context))
                    pending += [(owner, user, context) for owner, user in self._users.get(eclass, ())]
        return folded

    def _is_as_written(self, eclass: EClass) -> bool:
        """Whether it is a loaded value, no part of which has turned out to be another."""
        return bool(eclass.constant or (eclass.ids and eclass not in self._above_merges))

    def _choose_forms(self, roots: list[EClass]) -> None:
        if not roots:
            return
        region, leaves = dict.fromkeys(roots), []
        queue = list(region)
        for eclass in queue:
            is_leaf = self._is_as_written(eclass)
            leaves += [(id, eclass) for id in eclass.ids if is_leaf or id not in self.loader.reach][:1]
            for node in () if is_leaf else eclass.nodes:
                queue += [child for child in dict.fromkeys(node.children) if child not in region]
                region |= dict.fromkeys(node.children)
        at_hand = {eclass: (value := self.loader.values[id][0], value.depth) for id, eclass in sorted(leaves)}
        self._chosen = choose(self.terms, region, at_hand, _plainness)

    def _written(self, eclass: EClass) -> Value:
        return eclass.constant or (self.loader.values[eclass.ids[0]][0] if eclass.ids else self._plainest(eclass))

    def _plainest(self, eclass: EClass) -> Value:
        choice = self._written(eclass) if self._is_as_written(eclass) else self._chosen[eclass]
        if isinstance(choice, ENode):
            choice = self._forms[eclass] = self._forms.get(eclass) or self._form_of(choice)
        return choice

    @recursive
    def _form_of(self, node: ENode) -> Value:
        assert node.symbol.op
        return self.terms.term(node.symbol.op, node.symbol.type, tuple([self._plainest(one) for one in node.children]))

    @recursive
    def _id(self, eclass: EClass, context: Context) -> int:
        if eclass not in self._ids:
            loader = self.loader
            if eclass.constant:
                id = loader.add(eclass.constant, context, 0)
            elif eclass.ids:
                id = eclass.ids[0]
            else:
                choice = self._chosen[eclass]
                assert isinstance(choice, ENode)
                id = loader.fresh(self._plainest(eclass), context)
                loader.reach[id] = 1
                loader.nodes.append(self._node(id, choice, context))
            self._ids[eclass] = id
        return self._ids[eclass]

    def _node(self, id: int, node: ENode, context: Context) -> Node:
        assert node.symbol.label
        return id, node.symbol.label, [self._id(child, context) for child in node.children]
