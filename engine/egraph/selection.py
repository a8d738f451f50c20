"""Which rules can fire on what is loaded. Each costs time in every round, and most have nothing to match.

A rule is left out if some operation of its left side is neither loaded nor made by another rule. One that is no
polyfill is also left out if no rule makes its root, and it can fit none of the nodes that are loaded.
"""

from __future__ import annotations

from typing import Final

from ..ir import Const, Op, Term, Value, ops
from ..ir.walk import values_in
from ..rules import Instance, Native, Rule, RuleSet, Signature
from ..semantics.patterns import could_fit, shape_of
from .encoding import inner_seal
from .symbols import KEPT, OPEN, Label, Seal

Heads = frozenset[object] | None
"""The operations and constants that a value may come to be. None stands for any."""

MAX_REMEMBERED: Final = 2048


class Recipe:
    """An instance of a rule, for the nodes under one seal."""

    def __init__(self, instance: Instance, seal: Seal, needs: list[Label], makes: list[Label]) -> None:
        self.instance = instance
        self.seal = seal
        self.left = instance.left
        self.constants = instance.constants
        self.is_polyfill = instance.rule.kind == "polyfill"
        self.unfolds = instance.rule.tier == "optimise" and _spreads_operands(instance.left, instance.right)
        """Whether it only writes the same operation out at more length, for other rules to go on from."""
        self.needs = needs
        """The operations below the root of its left side."""
        self.makes = makes
        self.heeds_natives = instance.rule.tier == "user" or any(isinstance(one.signature.op, Native) for one in needs)
        """Whether it is tried where operands may only become native. Two values may become the same one."""
        self.key: object = (instance, seal)
        self.reach = 0
        """Holds the answer of `Recipes.reach`, once there is one."""
        self.outcomes: list[Heads] = []
        """Holds the answer of `Recipes.outcomes`, once there is one."""


class Offer:
    """What the rules have for the terms of one shape."""

    def __init__(self, label: Label, rooted: list[Recipe], fitting: list[Recipe]) -> None:
        self.label = label
        self.rooted = rooted
        self.fitting = fitting
        """Those that could fit such a term as it stands."""


def _spreads_operands(left: Term, right: Value) -> bool:
    return isinstance(right, Term) and right.op is left.op and left.depth == 1 and len(right.args) > len(left.args)


def _is_users_ban(rule: Rule) -> bool:
    return rule.kind == "polyfill" and rule.tier == "user"


def _folds(instance: Instance) -> bool:
    """Whether its right side is an operation on constants alone."""
    parts = values_in([instance.right])
    return len(parts) > 1 and all(isinstance(part, (Term, Const)) or part in instance.constants for part in parts)


def head_of(value: Value) -> object:
    """None for a leaf."""
    if isinstance(value, Const):
        return (value.data,) if value.type.lanes else Const
    return value.op if isinstance(value, Term) else None


class Recipes:
    """The rules that are rooted at each operation. Get it with `RuleSet.kept`."""

    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self._has_users_bans = any(map(_is_users_ban, rules.rules))
        self._labels: dict[Label, Label] = {}
        self._recipes: dict[Label, list[Recipe]] = {}
        self._offers: dict[object, Offer] = {}

    def __getitem__(self, label: Label) -> list[Recipe]:
        found = self._recipes.get(label)
        if found is None:
            seal = label.seal
            found = self._recipes[label] = [
                Recipe(one, seal, self._in([*one.left.args], seal, seal), self._in([one.right], seal, inner_seal(one)))
                for one in self.rules.rewrites_at(label.signature)
                if seal == OPEN or (seal == KEPT and one.rule.tier == "target")
            ]
        return found

    def _label(self, term: Term, seal: Seal) -> Label:
        """Mostly one object for equal labels, which then compare at once."""
        label = Label(Signature.of(term), seal)
        return self._labels.setdefault(label, label)

    def _in(self, roots: list[Value], seal: Seal, kept: Seal) -> list[Label]:
        pending = dict.fromkeys((root, seal) for root in roots)
        labels: dict[Label, None] = {}
        queue = list(pending)
        for value, seal in queue:
            if isinstance(value, Term):
                if value.op is not ops.KEEP:
                    labels[self._label(value, seal)] = None
                inner = [(arg, kept if value.op is ops.KEEP else seal) for arg in value.args]
                queue += [one for one in inner if one not in pending]
                pending |= dict.fromkeys(inner)
        return list(labels)

    def offer(self, term: Term, seal: Seal) -> Offer:
        key = shape_of(term) if seal == OPEN else (seal, shape_of(term))
        found = self._offers.get(key)
        if found is None:
            if len(self._offers) > MAX_REMEMBERED:  # Some types are a shader's own.
                self._labels, self._recipes, self._offers = {}, {}, {}
            label = self._label(term, seal)
            rooted = self[label]
            found = self._offers[key] = Offer(label, rooted, [one for one in rooted if could_fit(one.left, term)])
        return found

    def outcomes(self, recipe: Recipe) -> Heads:
        """What a term may become by that rule and by any that follow it."""
        if not recipe.outcomes:
            heads: set[object] = set()
            steps = [recipe]
            for step in steps:
                right = step.instance.right
                right = right.args[0] if isinstance(right, Term) and right.op is ops.KEEP else right
                heads.add(None if _folds(step.instance) else head_of(right))
                for label in step.makes[:1]:
                    steps += [one for one in self[label] if one not in steps]
            recipe.outcomes = [None if None in heads else frozenset(heads)]
        return recipe.outcomes[0]

    def reach(self, recipe: Recipe) -> int:
        """How many levels of a term must be loaded for it, and for the user's bans on what follows from it."""
        if not recipe.reach:
            steps = [recipe]
            for step in steps if self._has_users_bans else ():
                for label in step.makes:
                    steps += [one for one in self[label] if one not in steps]
            bans = [one for one in steps if _is_users_ban(one.instance.rule)]
            recipe.reach = max([one.left.depth for one in [recipe, *bans]])
        return recipe.reach


class Selection:
    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self.recipes = rules.kept(Recipes)
        self.chosen: dict[object, Recipe] = {}
        """By their `key`."""
        self._present: set[Label] = set()
        self._made: set[Label] = set()
        self._waiting: dict[Label, list[Recipe]] = {}
        self._offered: list[Recipe] = []

    def add(self, label: Label, is_vetted: bool = False) -> None:
        """Chooses the rules for an operation, and for all that they make.

        If the node `is_vetted`, only its polyfills are chosen, and `want` is told of any other rule that may fire.
        """
        if label not in (self._present if is_vetted else self._made):
            self._note(label, is_vetted)
            self._settle()

    def want(self, recipe: Recipe) -> None:
        if recipe.key not in self.chosen:
            self._offered.append(recipe)
            self._settle()

    def _note(self, label: Label, is_vetted: bool) -> None:
        self._present.add(label)
        if not is_vetted:
            self._made.add(label)
        if label in self._waiting:
            self._offered += self._waiting.pop(label)
        for recipe in self.recipes[label]:
            if not is_vetted or recipe.is_polyfill:
                self._offered.append(recipe)

    def _settle(self) -> None:
        while self._offered:
            recipe = self._offered.pop()
            if missing := next((label for label in recipe.needs if label not in self._present), None):
                self._waiting.setdefault(missing, []).append(recipe)
            elif recipe.key not in self.chosen:
                self.chosen[recipe.key] = recipe
                for label in recipe.makes:
                    if label not in self._made:
                        self._note(label, False)

    def is_available(self, op: Op) -> bool:
        """Whether it is no other target's."""
        return not isinstance(op, Native) or op.target in (None, self.rules.target)
