"""The transform that applies `@fast_math` rules.

It runs before any guard or polyfill is there, and gives an ordinary program. So no later step has to know that two
places may now round differently, and no such rule can see a form that has to stay exact.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...analysis.flow import Context
from ...analysis.knowledge import Knowledge
from ...analysis.uses import values_of
from ...ir import Module, Term, Value
from ...ir.walk import Substitution
from ...recursion import recursive
from ...rules import WIDE_NUMBERS, Rule, RuleSet, Settings
from ...transforms.manager import DataMap, Transform
from ...verify.contract import Contract
from ..classes import EClass, ENode
from ..graph import Contradiction, EGraph
from ..loading import Loader
from ..saturate import Saturate
from ..schedule import Unfinished
from ..trace import Trace
from .cheapest import Form, cheapest, given_form
from .expressions import Expression, Expressions
from .invariant_outputs import invariant_terms

_BATCH = 50
"""How many expressions share a budget of nodes. One that grows without end holds back only those."""


class Rewrite(NamedTuple):
    before: Term
    after: Value
    given: list[Value]
    """The operands of `after`, which are also those of `before` unless they were rewritten themselves."""
    sources: list[Value]
    """Those as `before` has them."""
    rules: list[Rule]
    work: tuple[int, int]
    """Before and after."""


@dataclass
class FastMathTrace:
    """What `FastMath` adds to the data of a run that has a `Trace`."""

    rewrites: list[Rewrite] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    """All that it found."""
    untouched: set[Value] = field(default_factory=set)
    knowledge: Knowledge | None = None


class _Job(NamedTuple):
    expression: Expression
    expressions: Expressions
    substitution: Substitution


class FastMath(Transform):
    """Replaces arithmetic by the cheapest form that is equal over the real numbers, but for `@invariant` outputs."""

    capabilities = frozenset({"native_operations"})
    contract = Contract(over_reals=True)

    def __init__(self, rules: Callable[[Settings], RuleSet]) -> None:
        self.rules = rules

    def apply(self, module: Module, data: DataMap) -> None:
        if module.is_partial or Saturate in module.history:
            raise module.source.error("FastMath must run after Lift, and before Saturate has removed any guard")
        rules = self.rules({**module.switches, WIDE_NUMBERS: module.may_be_wide}).kept(_over_reals)
        knowledge, untouched = Knowledge(module, rules, None), invariant_terms(module)
        trace, scout = data.ensure(FastMathTrace) if Trace in data else None, Loader(knowledge, {})
        if trace:
            trace.terms = [value for value in values_of(*module.functions) if isinstance(value, Term)]
            trace.untouched, trace.knowledge = untouched, knowledge
        substitutions, jobs = [Substitution(module.terms) for _ in module.functions], []
        for function, substitution in zip(module.functions, substitutions, strict=True):
            expressions = Expressions(function, untouched)
            for expression in map(expressions.at, expressions.roots):
                if any(
                    term.op.name in rules.rewritten and scout.matches(term, knowledge.everywhere)
                    for term in expression.own
                ):
                    jobs.append(_Job(expression, expressions, substitution))
        for start in range(0, len(jobs), _BATCH):
            _rewrite(jobs[start : start + _BATCH], knowledge, trace)
        for function, substitution in zip(module.functions, substitutions, strict=True):
            substitution.apply(function.body)


def _over_reals(rules: RuleSet) -> RuleSet:
    return RuleSet(rules.target, rules.rules, estimates=rules.estimates, over_reals=True)


def _rewrite(jobs: Sequence[_Job], knowledge: Knowledge, trace: FastMathTrace | None) -> None:
    loader = Loader(knowledge, {})
    contexts = [Context(number, None, None, [], None) for number in range(len(jobs))]
    for job, context in zip(jobs, contexts, strict=True):
        for term in job.expression.seen:
            loader.add(term, context, 1)
    graph = EGraph(loader, traced=trace is not None)
    try:
        graph.saturate()
    except (Contradiction, Unfinished):
        # Constants that are gathered in two orders may round in two ways. Such an expression stays as it is.
        for half in (jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]) if len(jobs) > 1 else ():
            _rewrite(half, knowledge, trace)
        return
    for job, context in zip(jobs, contexts, strict=True):
        _Extraction(job, graph, context).run(trace)


class _Extraction:
    def __init__(self, job: _Job, graph: EGraph, context: Context) -> None:
        (self.expression, expressions, self.substitution), self.terms = job, graph.terms
        self.classes = {
            value: eclass
            for value in (*self.expression.own, *self.expression.given)
            if (eclass := graph.class_of(value, context))
        }
        self.written = {(term.op, tuple(map(self.classes.get, term.args))): term for term in self.expression.own}
        self.given: dict[EClass, Form] = {}
        for value in self.expression.given:
            self.given.setdefault(self.classes[value], given_form(self.substitution(value), expressions.levels[value]))
        self.forms = cheapest(self.terms, self.classes[self.expression.root], self.given, self.written)
        self.built: dict[EClass, Value] = {}

    def run(self, trace: FastMathTrace | None) -> None:
        root, _, _, given = self.expression
        if self.classes[root] not in self.forms:
            return
        plain, new = self.substitution(root), self._build(self.classes[root])
        self.substitution.replaced[root] = new
        if trace and new is not plain:
            eclass = self.classes[root]
            old = cheapest(self.terms, eclass, self.given, self.written, as_written=True).get(eclass)
            work = (old or self.forms[eclass]).work, self.forms[eclass].work
            trace.rewrites.append(Rewrite(root, new, list(map(self.substitution, given)), given, self._rules(), work))

    @recursive
    def _build(self, eclass: EClass) -> Value:
        if eclass not in self.built:
            made = self.forms[eclass].choice
            if isinstance(made, ENode):
                op, root = made.symbol.op, self.expression.root
                assert op
                source = self.written.get((op, made.children), root)
                made = self.terms.term(op, made.symbol.type, tuple(map(self._build, made.children)), source)
                if source is not root or eclass is self.classes[root]:
                    made.name = made.name or source.name
            self.built[eclass] = made
        return self.built[eclass]

    def _rules(self) -> list[Rule]:
        """Those that led to a part of the new form, or fired on a part of the old that is gone."""
        gone = [self.classes[term] for term in self.expression.own if self.classes[term] not in self.built]
        found = [firing.instance.rule for eclass in gone for firing in eclass.firings]
        for eclass in self.built:
            choice = self.forms[eclass].choice
            if not isinstance(choice, ENode):
                found += [firing.instance.rule for firing in eclass.firings]
            elif (choice.symbol.op, choice.children) not in self.written:
                found += [firing.instance.rule for firing in eclass.firings if firing.right in (choice.symbol, None)]
        return sorted(set(found), key=lambda rule: rule.name)
