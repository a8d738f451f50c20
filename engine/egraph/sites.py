"""Finds the context in which to rewrite each use of a term, and loads those that a rule may change.

Most terms stay out of the e-graph, which is what makes saturation cheap. One is left out only if no rule fits it,
whatever its operands may become. It then keeps the name of a parameter or variable that is known to be a constant.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from ..analysis.flow import Context, part_of
from ..ir import Branch, Const, Inst, Term, Value, ops
from ..ir.positions import Positions, Use
from ..ir.types import is_whole
from ..recursion import SHALLOW, deeper
from ..rules import Native
from ..semantics.patterns import Binding, commutes, filled_in
from .loading import Loader
from .selection import Heads, Recipe, head_of

MAX_DISSOLVED: Final = 6
"""Through how many operands in a row that may dissolve a pattern is followed, where they belong to another context."""


class Site:
    """A term in one context. `id` is None unless a rule may fire on the term itself. Extraction sets `result`."""

    __slots__ = ("context", "heads", "id", "may_change", "may_simplify", "operands", "result", "term")

    def __init__(self, term: Term, context: Context, operands: tuple[Site | Value, ...]) -> None:
        self.term = term
        self.context = context
        self.operands = operands
        self.id: int | None = None
        self.result: Value | None = None
        self.may_change = False
        """Whether it may, or a part of it that rules can see."""
        self.may_simplify = False
        """Whether such a part may become more than a native operation, of which no condition learns anything."""
        self.heads: Heads = _ITSELF
        """What else it may become."""


_ITSELF: Final[frozenset[object]] = frozenset()


class Sites:
    """`values` are `insts` and all that they use, each after its arguments."""

    def __init__(self, loader: Loader, insts: Sequence[Inst], values: Sequence[Value]) -> None:
        self.loader = loader
        loader.is_vetted = True
        self.relevance = relevance = loader.knowledge.relevance
        self._roots = loader.knowledge.rules.rewritten
        self.all: list[Site] = []
        """Each after its operands."""
        self._sites: dict[object, Site] = {}
        self._loaded: dict[tuple[Site, Context], tuple[int, int]] = {}
        self._homes = relevance.homes(values) if relevance else {}
        self.arguments: dict[Inst, tuple[Site | Value, ...]] = {}
        for inst in insts:
            if any(arg.depth for arg in inst.args):
                context = relevance.flow.context_of[inst] if relevance else loader.knowledge.everywhere
                # A test may be decided here by the very condition that it repeats.
                if isinstance(inst, Branch):
                    self.arguments[inst] = (self._site(inst.args[0], context),)
                else:
                    self.arguments[inst] = tuple(self._visit(arg, context) for arg in inst.args)

    def uses(self, positions: Positions) -> Iterator[Use[Site]]:
        """Each site, at each position that it serves."""
        for use in positions.walk(((inst.span, operands) for inst, operands in self.arguments.items()), _opened):
            if isinstance(use.used, Site):
                yield Use(use.used, use.span, use.is_placed)

    def _visit(self, value: Value, context: Context) -> Site | Value:
        if not value.depth:
            return value
        context = self._homes.get(value, context)
        return self._site(value, context) if value.depth < SHALLOW else deeper(self._site, value, context)

    def _site(self, term: Value, context: Context) -> Site:
        key = context.key(term)
        site = self._sites.get(key)
        if site is None:
            assert isinstance(term, Term)
            within = self.relevance.narrowest(term, context) if self.relevance and context.outer else context
            if constant := self.loader.constant(term, within):
                site = Site(term, within, term.args)
                site.result, site.may_change, site.heads = constant, True, frozenset([head_of(constant)])
            else:
                site = Site(term, within, tuple(self._visit(arg, context) for arg in term.args))
                self._settle(site)
            self._sites[key] = site
            self.all.append(site)
        return site

    def _settle(self, site: Site) -> None:
        loader, term = self.loader, site.term
        for operand in site.operands:
            if isinstance(operand, Site):
                if operand.may_change:
                    site.may_change = True
                    site.may_simplify |= operand.may_simplify or _is_simpler(operand.heads)
                # What an operand has become may be right only in its context.
                if operand.context.number > site.context.number:
                    site.context = operand.context
        if term.op is ops.LOAD or term.op is ops.ACCESS or term.op is ops.ELEMENT:
            site.may_change = site.may_simplify = False
            return
        if isinstance(term.op, ops.Swizzle):  # It is loaded as the vector of its lanes.
            site.may_change, site.heads = True, frozenset([ops.CONSTRUCT])
        if site.may_change or term.op.name in self._roots:
            self._try_rules(site)
        if site.id is None and (term in loader.seals or not loader.selection.is_available(term.op)):
            site.id = loader.add(term, site.context, 1)

    def _try_rules(self, site: Site) -> None:
        loader, term, recipes = self.loader, site.term, self.loader.selection.recipes
        operands = [self._heads(operand, site.context) for operand in site.operands]
        if any(_is_simpler(heads) for heads in operands):
            site.may_change = site.may_simplify = True
        sure = loader.matches(term, site.context)
        if not sure and not site.may_change:
            return
        if self._leads_nowhere(site, sure):
            site.may_change, site.heads = True, frozenset([term.op])  # A rule that is rooted above may still load it.
            return
        maybe = [
            recipe
            for recipe in (loader.offer(term).rooted if site.may_change else [])
            if (site.may_simplify or recipe.heeds_natives) and _may_fit(recipe, term, operands)
        ]
        outcomes: list[Heads] = []
        reach = 1
        for recipe in maybe:
            loader.selection.want(recipe)
            patterns, right, reach = recipe.left.args, recipe.instance.right, max(reach, recipes.reach(recipe))
            if right in patterns:
                taken = site.operands if commutes(term) else [site.operands[patterns.index(right)]]
                outcomes += [self._may_be(operand, site.context) for operand in taken]
            else:
                outcomes.append(recipes.outcomes(recipe))
        for recipe, binding in sure:
            # Most that fire are guards that go, and then it is known what takes their place.
            kept, reach = binding.get(recipe.instance.right), max(reach, recipes.reach(recipe))
            operand = next((one for one in site.operands if source_of(one) is kept), None)
            outcomes.append(self._may_be(operand, site.context) if operand else recipes.outcomes(recipe))
        if site.may_simplify and all(_may_be_constant(arg, operands[at]) for at, arg in enumerate(term.args)):
            outcomes.append(None)
        if outcomes:
            site.heads = None if None in outcomes else _ITSELF.union(site.heads or (), *filter(None, outcomes))
            site.may_change, site.id = True, self._load(site, site.context, reach, MAX_DISSOLVED)

    def _leads_nowhere(self, site: Site, sure: list[tuple[Recipe, Binding]]) -> bool:
        """Whether its one rule spells out a vector's lanes, and no rule can come to fit the result or a lane."""
        loader = self.loader
        if len(sure) != 1 or not sure[0][0].unfolds or len(loader.offer(site.term).rooted) != 1:
            return False
        made = filled_in(loader.terms, sure[0][0].instance.right, sure[0][1])
        if not isinstance(made, Term) or loader.offer(made).rooted:
            return False
        return all(self._has_fixed_lanes(one, site.context) for one in site.operands if source_of(one).type.lanes > 1)

    def _has_fixed_lanes(self, vector: Site | Value, context: Context) -> bool:
        loader, whole = self.loader, source_of(vector)
        for lane in range(whole.type.lanes):
            part = part_of(loader.terms, whole, lane)
            if not isinstance(part, Term) or loader.offer(part).fitting or loader.constant(part, context):
                return False
        if not isinstance(vector, Site) or vector.heads is _ITSELF:
            return True
        is_swizzle = isinstance(vector.term.op, ops.Swizzle) and vector.id is None and not vector.result
        return is_swizzle and self._has_fixed_lanes(vector.operands[0], context)

    def _heads(self, operand: Site | Value, context: Context) -> Heads:
        if isinstance(operand, Site):
            return operand.heads
        constant = is_whole(operand.type) and not isinstance(operand, Const) and self.loader.constant(operand, context)
        return frozenset([head_of(constant)]) if constant else _ITSELF

    def _may_be(self, operand: Site | Value, context: Context) -> Heads:
        """What it is, and what it may become."""
        heads = self._heads(operand, context)
        return None if heads is None else heads | {head_of(source_of(operand))}

    def _load(self, site: Site, context: Context, reach: int, dissolved: int) -> int:
        """Loads a term for a pattern of that depth. An operand that may become another uses none of that up."""
        is_new = self._loaded.get((site, context), (0, 0)) < (reach, dissolved)
        if is_new:
            self._loaded[site, context] = reach, dissolved
        for operand in site.operands if dissolved and is_new else ():
            if isinstance(operand, Site) and operand.may_change and not operand.result:
                is_loaded = operand.id is not None and operand.context is context
                left = reach - (operand.id is None and operand.heads == _ITSELF and operand.context is context)
                if left > 1 or (left and not is_loaded):
                    self._load(operand, context, left, dissolved - 1)
        return self.loader.add(site.term, context, reach)


def source_of(operand: Site | Value) -> Value:
    return operand.term if isinstance(operand, Site) else operand


def _opened(operand: Site | Value) -> tuple[Value, Sequence[Site | Value]]:
    return source_of(operand), operand.operands if isinstance(operand, Site) else ()


def _is_simpler(heads: Heads) -> bool:
    return heads is not _ITSELF and (heads is None or not all(isinstance(head, Native) for head in heads))


def _may_be_constant(value: Value, heads: Heads) -> bool:
    return heads is None or isinstance(value, Const) or any(isinstance(head, tuple) for head in heads)


def _may_fit(recipe: Recipe, term: Term, operands: list[Heads]) -> bool:
    """Whether a rule may come to fit `term`, going by what each operand may become."""
    patterns, args = recipe.left.args, term.args
    is_doubled = len(patterns) == 2 and patterns[0] is patterns[1]
    if is_doubled and isinstance(args[1], Const) and not _may_be_constant(args[0], operands[0]):
        return False
    if all(_may_match(recipe, pattern, args[at], operands[at]) for at, pattern in enumerate(patterns)):
        return True
    return commutes(term) and all(_may_match(recipe, patterns[1 - at], args[at], operands[at]) for at in range(2))


def _may_match(recipe: Recipe, pattern: Value, value: Value, heads: Heads) -> bool:
    wanted = head_of(pattern)
    if wanted is None:
        return pattern not in recipe.constants or _may_be_constant(value, heads)
    return heads is None or wanted in heads or wanted == head_of(value)
