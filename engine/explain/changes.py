"""Each expression that saturation changed, with the rules that took it to its new form."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from ..diagnostics import Diagnostic, Span
from ..egraph.classes import EClass, ENode, Firing
from ..egraph.extraction import Extraction
from ..egraph.sites import Site
from ..egraph.symbols import Symbol
from ..egraph.trace import Trace
from ..ir import Const, Op, Term, Value, ops
from ..ir.positions import Positions
from ..ir.types import U32
from ..ir.walk import values_in
from ..semantics.patterns import fits
from .wording import Wording

Written: TypeAlias = Container[tuple[Span | None, Op]]
"""The position and operation of each term that the source itself has."""


@dataclass(frozen=True)
class Change:
    """The costs leave out the operands, which both forms share."""

    where: Diagnostic
    before: str
    after: str
    rules: tuple[str, ...]
    cost_before: int
    cost_after: int

    def __str__(self) -> str:
        how = ", ".join(self.rules) or "constants and ranges"
        return (
            f"{self.where.place}{self.before} => {self.after}\n  by {how}; cost {self.cost_before} -> {self.cost_after}"
        )


def is_bounds_guard(term: Term, at: Wording, written: Written) -> bool:
    return term.op is ops.MIN and term.type.scalar is U32 and (at.span, term.op) not in written


def unpinned(value: Value) -> Value:
    while isinstance(value, Term) and value.op is ops.PIN:
        value = value.args[0]
    return value


def result_of(operand: Site | Value) -> Value:
    return unpinned(operand.result or operand.term) if isinstance(operand, Site) else operand


def firings(extraction: Extraction, site: Site) -> list[Firing]:
    """The steps from a site's term to its chosen form, and those within that form."""
    if site.id is None:
        return []
    graph, chosen = extraction.graph, extraction.choices.get(site, {})
    found: list[Firing] = []
    seen = {graph.class_of(arg, site.context) for arg in site.term.args}

    def likeliness(firing: Firing) -> tuple[bool, bool, str]:
        """All that came to one value share an e-class, so a firing there may be another site's."""
        instance = firing.instance
        return not fits(instance.left, site.term, instance.constants), instance.rule.kind != "rule", instance.rule.name

    def visit(eclass: EClass, is_root: bool) -> None:
        if eclass in seen and not is_root:
            return
        choice = None if eclass in seen else chosen.get(eclass)
        seen.add(eclass)
        symbol = choice.symbol if isinstance(choice, ENode) else None
        steps: list[Firing] = []
        # Back from the chosen node, one rule at a time, to the form that the e-class started with.
        remaining = sorted(eclass.firings, key=likeliness)
        while step := next((one for one in remaining if _makes(one, symbol)), None):
            remaining.remove(step)
            steps.insert(0, step)
            symbol = step.left
            if is_root and symbol.op is site.term.op:
                break
        found.extend(steps)
        for child in choice.children if isinstance(choice, ENode) else ():
            visit(child, False)

    visit(graph.by_id[site.id], True)
    return found


def _makes(firing: Firing, symbol: Symbol | None) -> bool:
    """None stands for an operand or a constant."""
    return firing.right is symbol if symbol else not (firing.right and firing.right.op)


def changes(positions: Positions, trace: Trace, written: Written) -> Iterator[Change]:
    """Of the terms that transforms have added, only the bounds guards are of interest."""
    for call, instance in trace.replaced_calls.items():
        at, rule = Wording(positions, call.span), Wording(positions, None)
        made = [value for value in values_in([instance.right]) if isinstance(value, Term)]
        words: dict[Value, str] = {
            param: at.quoted(arg) or "..." for param, arg in zip(instance.left.args, call.args, strict=True)
        }
        yield Change(
            at.where,
            rule.expression(instance.left, words),
            rule.expression(instance.right, words),
            (instance.rule.name,),
            call.op.cost,
            sum(term.op.cost for term in made),
        )
    extraction = trace.extraction
    assert extraction
    for site, span, _ in trace.uses:
        at = Wording(positions, span)
        is_told = (span, site.term.op) in written or is_bounds_guard(site.term, at, written)
        if is_told and (change := _change(at, extraction, site, written)):
            yield change


def operand_words(at: Wording, site: Site, written: Written) -> dict[Value, str]:
    """The text for each operand of a site, in its old form and its new."""
    words, old = {}, site.term
    for arg, operand in zip(old.args, site.operands, strict=True):
        text = at.brief(arg)
        if is_bounds_guard(old, at, written) and arg is old.args[1] and not isinstance(arg, Const):
            text = "last"
        words[arg] = words[result_of(operand)] = text
    return words


def _change(at: Wording, extraction: Extraction, site: Site, written: Written) -> Change | None:
    old, new, operands = site.term, result_of(site), list(map(result_of, site.operands))
    is_same = isinstance(new, Term) and new.op is old.op and list(map(unpinned, new.args)) == operands
    if is_same or all(isinstance(arg, Const) for arg in old.args):
        return None
    words = operand_words(at, site, written)
    added: set[Value] = set()
    pending = [new]
    while pending:
        value = unpinned(pending.pop())
        if isinstance(value, Term) and value not in operands and value not in added:
            added.add(value)
            pending += value.args
    # What the new form takes from within an operand is no new work.
    added -= set(values_in(operands))
    knowledge = extraction.graph.loader.knowledge
    decisive = knowledge.decided_by.get(knowledge.canonical.of(old)) if isinstance(new, Const) else None
    rules = [decisive] if decisive else [firing.instance for firing in firings(extraction, site)]
    return Change(
        at.where,
        at.expression(old, words),
        at.expression(new, words),
        tuple(dict.fromkeys(instance.rule.name for instance in rules)),
        old.op.cost,
        sum(term.op.cost for term in added if isinstance(term, Term)),
    )
