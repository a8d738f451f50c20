"""Which rules can fire on a module, and so which of its terms need to be in the e-graph at all.

Most terms are the root of no rule, and most rules have no root in a given shader. Leaving both out is what makes
saturation cheap. A rule that is selected runs on the whole e-graph.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from ..analysis.range import Range, full_range
from ..ir import Const, Op, Param, Term, Value, ops
from ..rules import Bound, Instance, RuleSet, Signature
from .encoding import commutes, inner_seal
from .symbols import KEPT, OPEN, Seal

Head: TypeAlias = Op | str | None
"""The operation of an operand, or the text of its constant."""

_ANY = "any"
_EVERY_LEVEL = 1 << 30
MAX_CACHED = 2048


class Candidates(NamedTuple):
    instances: tuple[Instance, ...]
    reach: int
    """How many levels of terms their left sides look at."""
    blind: Candidates | None = None
    """Those that are left when nothing is known of any operand, if that leaves fewer."""


_NONE = Candidates((), 0)
_caches: WeakKeyDictionary[RuleSet, dict[tuple[object, ...], Candidates]] = WeakKeyDictionary()


def _head(value: Value, in_rule: bool = False) -> Head:
    if isinstance(value, Term):
        return value.op
    return repr(value.data) if isinstance(value, Const) else _ANY if in_rule else None


def _may_fire(instance: Instance, heads: tuple[Head, ...]) -> bool:
    """A ban must reach every node, whatever its operands become. An optimising rule may be missed."""
    if instance.rule.tier != "optimise":
        return True

    def fits(pattern: Value, head: Head) -> bool:
        if isinstance(pattern, Param):
            return pattern not in instance.constants or (isinstance(head, str) and head != _ANY)
        # What a rule wraps round its operand, such as a cast, may undo whatever that operand turns out to be.
        return _head(pattern) == head or (head == _ANY and len(heads) == 1)

    patterns = instance.left.args
    return all(map(fits, patterns, heads)) or (commutes(instance.left) and all(map(fits, patterns, heads[::-1])))


def _needs_knowledge(instance: Instance) -> bool:
    """Whether it waits for a condition that operands of which nothing is known cannot decide."""
    if instance.rule.kind == "polyfill" or instance.rule.tier == "user" or not instance.condition:
        return False
    # A float has no range to show the constants within it.
    return all(isinstance(arg, Param) or full_range(arg.type) for arg in instance.left.args)


def _candidates(instances: list[Instance]) -> Candidates:
    blind = [one for one in instances if not _needs_knowledge(one)]
    reach = max(map(_reach, instances), default=0)
    return Candidates(tuple(instances), reach, _candidates(blind) if blind != instances else None)


def _reach(instance: Instance) -> int:
    """An operand may turn into what a ban looks for only after rewriting, so such a ban needs all that lies below."""
    depth = instance.left.depth
    return _EVERY_LEVEL if depth > 1 and instance.rule.kind == "polyfill" and instance.rule.tier == "user" else depth


def watched_operations(rules: RuleSet) -> set[Op]:
    """Those that a user's polyfill looks for below its root. A pin round one would hide it from the ban."""
    return {
        term.op
        for rule in rules.rules
        if rule.tier == "user" and rule.kind == "polyfill"
        for instance in rule.instances()
        for arg in instance.left.args
        for term, _ in _sealed_terms(arg, OPEN, OPEN)
    }


def _sealed_terms(value: Value, seal: Seal, kept: Seal) -> Iterator[tuple[Term, Seal]]:
    pending, seen = [(value, seal)], set()
    while pending:
        value, seal = found = pending.pop()
        if isinstance(value, Term) and found not in seen:
            seen.add(found)
            if value.op is not ops.KEEP:
                yield value, seal
            pending += [(arg, kept if value.op is ops.KEEP else seal) for arg in value.args]


class Selection:
    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self.range_of: Callable[[Value], Range | None] = lambda value: full_range(value.type)
        """What is known of an integer or bool."""
        self.chosen: dict[tuple[Instance | Bound, Seal], None] = {}
        self.complete: set[tuple[Signature, Seal]] = set()
        """The operations whose polyfills are all chosen. Others occur only in conditions, and must not be extracted."""
        self._polyfilled: set[Value] = set()
        """The loaded terms that will turn into other operations."""
        self._cache = _caches.setdefault(rules, {})
        if len(self._cache) > MAX_CACHED:
            self._cache.clear()

    def candidates(self, term: Term, in_rule: bool = False) -> Candidates:
        """The rules that may fire with `term` as their root."""
        if not self.rules.rewrites(term.op):
            return _NONE
        heads = tuple([_head(arg, in_rule) for arg in term.args])
        if len(heads) == 1 and term.args[0] in self._polyfilled:
            heads = (_ANY,)
        key = (term.op, term.type, heads, *[arg.type for arg in term.args])
        found = self._cache.get(key)
        if found is None:
            rooted = self.rules.rewrites_at(Signature.of(term))
            found = self._cache[key] = _candidates([one for one in rooted if _may_fire(one, heads)])
        return found.blind if found.blind and not in_rule and all(map(self._is_unknown, term.args)) else found

    def _is_unknown(self, value: Value) -> bool:
        """A pin may have been compared with another, whatever its range."""
        if isinstance(value, Const) or (isinstance(value, Term) and value.op is ops.PIN):
            return False
        return self.range_of(value) == full_range(value.type)

    def add(self, term: Term, seal: Seal = OPEN, in_rule: bool = False) -> bool:
        """Chooses the rules for `term` and for all that they make. Tells whether any of its own has a condition."""
        self.complete.add((Signature.of(term), seal))
        conditional = False
        for instance in self.candidates(term, in_rule).instances:
            if seal == OPEN or (seal == KEPT and instance.rule.tier == "target"):
                conditional |= instance.condition is not None
                if instance.rule.kind == "polyfill" and not in_rule:
                    self._polyfilled.add(term)
                if (instance, seal) not in self.chosen:
                    self._choose(instance, seal)
        return conditional

    def _choose(self, instance: Instance, seal: Seal) -> None:
        self.chosen[instance, seal] = None
        made = list(_sealed_terms(instance.right, seal, inner_seal(instance)))
        ranges_matter = [self.add(term, inner, in_rule=True) for term, inner in made]
        if any(ranges_matter):
            self._bound([term for term, inner in made if inner == OPEN])
        if instance.condition:
            asked = [term for term, _ in _sealed_terms(instance.condition, OPEN, OPEN)]
            self._bound(asked)
            if instance.rule.tier == "user":
                for term in asked:
                    self.add(term, in_rule=True)

    def _bound(self, terms: list[Term]) -> None:
        for term in terms:
            self.chosen.update({(bound, OPEN): None for bound in self.rules.bounds_at(Signature.of(term))})
