"""The range of each value in each context, worked out on demand. A condition holds once its range is exactly true.

Nothing here knows what any operation does. Each step applies a proved `bound` or `fact`, or follows a value to where
it comes from.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Final

from ..ir import Const, Module, Term, Value, ops
from ..ir.types import BOOL, is_whole
from ..recursion import deeper
from ..rules import Instance, RuleSet
from ..semantics.folding import evaluate
from ..semantics.patterns import Binding, filled_in, fits
from .bounds import Bounds, narrowed
from .callers import at_each_call, is_about_parameters
from .canonical import Canonical
from .deductions import Deductions
from .flow import Context, Counter, Merge
from .guesses import guesses
from .ranges import TRUE, Range, constant_range, full_range, hull, inhabited, input_range
from .relevance import Relevance

MAX_DEPTH: Final = 100
"""How far a value is followed back, where nothing is yet known of what it comes from."""
MAX_PATH: Final = 3
"""How many members and lanes into a merge it is followed. Each level may multiply the alternatives."""
MAX_LINKS: Final = 3
"""How many facts with several premises, or steps back to the callers, may be used in a row."""
MAX_CANDIDATES: Final = 16
"""How many of the latest truths about its operands are tried for each."""
RECENT_FACTS: Final = 4
"""From how many contexts facts about one value are applied afresh. Older ones keep what they gave where they began."""

_LEVELS_PER_STACK: Final = 12


class Knowledge:
    """Without `relevance` it has no conditions or origins to go by."""

    def __init__(self, module: Module, rules: RuleSet, relevance: Relevance | None, estimates: bool = False) -> None:
        self._module = module
        self._estimating: Knowledge | None = self if estimates else None
        self.terms = module.terms
        self.rules = rules
        self.relevance = relevance
        self.everywhere = relevance.flow.everywhere if relevance else Context.outermost()
        self.canonical = Canonical(module.terms, relevance.same if relevance else {}, estimates)
        self.decided_by: dict[Value, Instance] = {}
        """The rule that gave a canonical term its constant, if one did."""
        self._entries = module.entry_points
        self._bounds = rules.kept(Bounds)
        self._deductions = Deductions(self._bounds, self.canonical)
        self._settled: dict[object, Range] = {}
        """By `Context.key`, as the next is."""
        self._so_far: dict[object, Range] = {}
        """For the values that are being worked out, and for all that may rest on a guess at a counter."""
        self._solving: list[Counter] = []
        self._constants: dict[Value, Range | None] = {}
        self._depth = self._links = 0

    def range(self, value: Value, context: Context) -> Range:
        """Of a scalar or vector."""
        return self._range(self.canonical.of(value), context)

    def constant(self, value: Value, context: Context) -> Const | None:
        """The one value that an integer or bool can have, if so."""
        form = self.canonical.of(value)
        if form.type.lanes > 1:  # The first lane nearly always settles it.
            first = self._range(self.canonical.part(form, 0), context)
            if first.low != first.high:
                return None
        known = self._range(form, context)
        return self.terms.filled(value.type, known.low) if known.low == known.high else None

    def allows(self, instance: Instance, binding: Binding, context: Context) -> bool:
        """Whether a rule's condition holds, in every lane, for those values of its parameters."""
        if instance.rule.tier == "user" and (other := self.serving(instance)) is not self:
            return other.allows(instance, binding, context)
        return all(
            self._asked(self.canonical.of(filled_in(self.terms, part, binding)), part, context).low
            for part in instance.asked
        )

    def serving(self, instance: Instance) -> Knowledge:
        """A user's condition on floats also gets the ranges of arithmetic. No guard may rest on those."""
        if instance.rule.tier != "user" or not any(
            isinstance(one, Term) and _asks_of_floats(one) for one in instance.asked
        ):
            return self
        if self._estimating is None:
            self._estimating = Knowledge(self._module, self.rules.kept(RuleSet.with_estimates), self.relevance, True)
        return self._estimating

    def _asked(self, value: Value, pattern: Value, context: Context) -> Range:
        """The range of a part of a condition. Floats are compared only where the rule's own text compares them.

        A device may get a comparison wrong for a NaN, so no range of the shader's own bools or indices may rest on one.
        """
        if not (
            isinstance(value, Term)
            and isinstance(pattern, Term)
            and value.op is pattern.op
            and _asks_of_floats(pattern)
        ):
            return self._range(value, context)
        if value.type.lanes > 1:
            return hull([self._asked(lane, pattern, context) for lane in self.canonical.lanes(value)])
        parts = zip(value.args, pattern.args, strict=True)
        operands = tuple([self._asked(arg, inner, context) if arg.type.lanes else None for arg, inner in parts])
        known = self._bounds.result(self._bounds.declared(value).plain, operands).within(self._range(value, context))
        return self._by_patterns(value, known, context)

    def _range(self, value: Value, context: Context) -> Range:
        """`value` is canonical."""
        if isinstance(value, Const):
            return self._constant_range(value) or _full(value)
        bearing = self.relevance.bearing_on(value, context) if self.relevance and context.outer else None
        context = bearing[0] if bearing else self.everywhere
        key = context.key(value)
        known = self._settled.get(key) or self._so_far.get(key)
        if known is None:
            known = _full(value)
            if self._depth > MAX_DEPTH:
                return known
            # A question that comes back to this value gets what is known so far, which is less but still true.
            self._so_far[key] = known
            self._depth += 1
            is_deep = not self._depth % _LEVELS_PER_STACK
            known = deeper(self._from_parts, value, context) if is_deep else self._from_parts(value, context)
            self._so_far[key] = known
            if bearing and value.type.lanes == 1:
                known = self._from_facts(value, key, bearing)
            self._depth -= 1
            if not self._solving:
                self._settled[key] = known
                del self._so_far[key]
        return known

    def _constant_range(self, constant: Value) -> Range | None:
        known = self._constants.get(constant)
        if known is None and isinstance(constant, Const) and constant not in self._constants:
            known = self._constants[constant] = constant_range(constant)
        return known

    def _from_parts(self, value: Value, context: Context) -> Range:
        if value.type.lanes > 1:
            return hull([self._range(lane, context) for lane in self.canonical.lanes(value)])
        if isinstance(value, Term) and value.op is not ops.INDEX and value.op is not ops.LOAD:
            return self._from_operands(value, context)
        if isinstance(value, Term) and value.op is ops.INDEX and (whole := value.args[0]).type.lanes:
            if not isinstance(value.args[1], Const):
                return self._range(whole, context)
            if isinstance(whole, Term) and whole.op.name in self.rules.bounded:
                return self._from_operands(whole, context)
        if context.outer:
            return self._range(value, self.everywhere)
        if isinstance(value, Counter) and is_whole(value.type):
            return self._by_induction(value)
        if value.depth <= MAX_PATH and (merged := self._merged(value)):
            # It may come from code that never runs, and yet its users share a graph with code that does.
            return inhabited(value.type, merged)
        table = self._constant_range(value.args[0]) if isinstance(value, Term) else None
        given = table or input_range(value, self._entries)
        return self._bounds.tightened(value.type, given) if given else _full(value)

    def _merged(self, value: Value) -> Range | None:
        known, full = None, _full(value)
        for alternative in self._alternatives(value):
            one = self._range(*alternative)
            known = hull([known, one]) if known else one
            if known == full:
                break
        return known

    def _alternatives(self, value: Value) -> Iterator[tuple[Value, Context]]:
        """What a merge, or a lane or member of one, may be."""
        if isinstance(value, Merge):
            yield from ((self.canonical.of(one), context) for one, context in value.alternatives)
        elif isinstance(value, Term) and value.op is ops.INDEX and isinstance(index := value.args[1], Const):
            for one, context in self._alternatives(value.args[0]):
                yield self.canonical.part(one, index.data), context

    def _from_operands(self, term: Term, context: Context) -> Range:
        declared, known = self._bounds.declared(term), _full(term)
        are_whole = declared.has_whole_operands
        if is_whole(term.type) and not are_whole and term.args[0].type.lanes:  # See `_asked`.
            return known
        if declared.plain.bounds or are_whole:
            operands = tuple(self._range(arg, context) if arg.type.lanes else None for arg in term.args)
            known = self._bounds.result(declared.plain, operands)
            if are_whole and known.low < known.high and all(one and one.low == one.high for one in operands):
                exact = [
                    self.terms.filled(arg.type, one.low) for arg, one in zip(term.args, operands, strict=True) if one
                ]
                if result := evaluate(self.terms, term.op, term.type, exact):
                    return self._range(result, context)
        if declared.patterned:
            known = self._by_patterns(term, known, context)
        for rule in declared.constant if known.low < known.high else ():
            if any(self.allows(rule, binding, context) for binding in fits(rule.left, term, rule.constants)):
                self.decided_by[term] = rule
                return known.within(self._range(filled_in(self.terms, rule.right, {}), context))
        if known.low < known.high and (term.op is ops.LT or term.op is ops.LE) and self._holds_at_each_call(term):
            return TRUE
        return known

    def _by_patterns(self, term: Term, known: Range, context: Context) -> Range:
        for bound in self._bounds.declared(term).patterned:
            for binding in fits(bound.left, term):
                known = narrowed(known, bound, bound.limits, self._ranges_of(binding, context))
        return known

    def _holds_at_each_call(self, goal: Term) -> bool:
        if self._links >= MAX_LINKS or not is_about_parameters(goal):
            return False
        found = False
        self._links += 1
        for asked, context in at_each_call(self.canonical, goal):
            if not (found := bool(self.range(asked, context).low)):
                break
        self._links -= 1
        return found

    def _ranges_of(self, binding: Binding, context: Context) -> Callable[[Value], Range]:
        return lambda param: self._range(binding[param], context)

    def _from_facts(self, value: Value, key: object, bearing: list[Context]) -> Range:
        context, deduced = bearing[0], [self._deductions.of(one) for one in bearing]
        known = self._so_far[key]
        if value.type is BOOL and (any(value in one.truths for one in deduced) or self._follows(value, known, bearing)):
            known = self._so_far[key] = known.within(TRUE)
        limiting = [(bearing[at], one.limits[value]) for at, one in enumerate(deduced) if value in one.limits]
        if len(limiting) > RECENT_FACTS:
            known = self._so_far[key] = known.within(self._range(value, limiting[RECENT_FACTS][0]))
        for _, facts in reversed(limiting[:RECENT_FACTS]):
            for fact, binding in facts:
                limits = [limit for limit in fact.limits if binding[limit.subject] is value]
                known = narrowed(known, fact, limits, self._ranges_of(binding, context))
                known = self._so_far[key] = self._bounds.tightened(value.type, known)
        return known

    def _follows(self, goal: Value, known: Range, bearing: list[Context]) -> bool:
        """Whether a fact with several premises shows it: the first in force, and the others asked in turn."""
        if not isinstance(goal, Term) or known.low == known.high or self._links >= MAX_LINKS:
            return False
        chains = self._bounds.declared(goal).chains
        truths: list[Term] = []
        for context in bearing if chains else ():
            about = self._deductions.of(context).about
            for arg in goal.args:
                truths += about.get(arg, ())
            if len(truths) >= MAX_CANDIDATES:
                del truths[MAX_CANDIDATES:]
                break
        if not truths:
            return False
        self._links += 1
        found = any(
            all(self.range(filled_in(self.terms, other, binding), bearing[0]).low for other in fact.premises[1:])
            for fact in chains
            for given in fits(fact.left, goal)
            for truth in truths
            for binding in fits(fact.premises[0], truth, given=given)
        )
        self._links -= 1
        return found

    def _by_induction(self, counter: Counter) -> Range:
        """A guess that holds on entry, and that a round keeps, holds in every round."""
        full, outer = _full(counter), self._so_far
        self._solving.append(counter)
        # It is solved for good, so it must not rest on a guess at another.
        unguessed: dict[object, Range] = {one: _full(one) for one in self._solving}
        entry, back = self._alternatives(counter)

        def after_round(guess: Range) -> Range:
            self._so_far = {**unguessed, counter: self._bounds.tightened(counter.type, guess)}
            return self._range(*back)

        self._so_far = dict(unguessed)
        first, following = self._range(*entry), full
        for guess in guesses(first, after_round(first), full, self._stops(counter)):
            reached = after_round(guess)
            if guess.holds(reached):
                following = reached
                break
        self._so_far = outer
        self._solving.pop()
        known = self._settled[counter] = inhabited(counter.type, hull([first, following]))
        return known

    def _stops(self, counter: Counter) -> Iterator[int]:
        """The constants that something is found to differ from in each round of the counter's loop."""
        (_, entry), (value, back) = counter.alternatives
        for context in self.relevance.bearing_on(value, back) if self.relevance else ():
            for truth in self._deductions.of(context).truths if context.number > entry.number else ():
                if isinstance(truth, Term) and truth.op is ops.NE and truth.args[0].type is counter.type:
                    yield from (arg.data for arg in truth.args if isinstance(arg, Const))


def _full(value: Value) -> Range:
    full = full_range(value.type)
    assert full
    return full


def _asks_of_floats(pattern: Term) -> bool:
    return pattern.type.scalar is BOOL and any(
        not is_whole(arg.type) or (isinstance(arg, Term) and _asks_of_floats(arg)) for arg in pattern.args
    )
