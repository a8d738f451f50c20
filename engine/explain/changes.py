"""Each expression that saturation changed, with the rules that took it to its new form."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from ..diagnostics import Diagnostic, Source, Span
from ..egraph.costs import cost
from ..egraph.graph import EClass, ENode, Firing
from ..egraph.symbols import Symbol
from ..egraph.trace import Saturation, Trace
from ..ir import Const, Op, Term, Value, ops
from ..ir.types import U32
from ..ir.walk import values_in
from .wording import expression, quoted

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


def is_bounds_guard(term: Term, written: Written) -> bool:
    return term.op is ops.MIN and term.type.scalar is U32 and (term.span, term.op) not in written


def unpinned(value: Value) -> Value:
    while isinstance(value, Term) and value.op is ops.PIN:
        value = value.args[0]
    return value


def result_of(saturation: Saturation, old: Value) -> Value:
    return unpinned(saturation.extraction(saturation.preparation(old)))


def firings(saturation: Saturation, old: Term) -> list[Firing]:
    """The steps from `old` to its chosen form, and those within that form."""
    extraction = saturation.extraction
    graph, term = extraction.graph, unpinned(saturation.preparation(old))
    if not isinstance(term, Term) or term not in graph.reach:
        return []
    found: list[Firing] = []
    seen = {graph.class_of[arg] for arg in term.args}

    def visit(eclass: EClass, is_root: bool) -> None:
        if eclass in seen and not is_root:
            return
        choice = None if eclass in seen else extraction.chosen.get(eclass)
        seen.add(eclass)
        symbol = choice.symbol if isinstance(choice, ENode) else None
        steps: list[Firing] = []
        # Back from the chosen node, one rule at a time, to the form that the e-class started with.
        remaining = sorted(
            eclass.firings, key=lambda firing: (firing.instance.rule.kind != "rule", firing.instance.rule.name)
        )
        while step := next((one for one in remaining if _makes(one, symbol)), None):
            remaining.remove(step)
            steps.insert(0, step)
            symbol = step.left
            if is_root and symbol.op is term.op:
                break
        found.extend(steps)
        for child in choice.children if isinstance(choice, ENode) else ():
            visit(child, False)

    visit(graph.class_of[term], True)
    return found


def _makes(firing: Firing, symbol: Symbol | None) -> bool:
    """None stands for an operand or a constant."""
    return firing.right is symbol if symbol else not (firing.right and firing.right.op)


def changes(source: Source, trace: Trace, written: Written) -> Iterator[Change]:
    """Of the terms that transforms have added, only the bounds guards are of interest."""
    for call, instance in trace.replaced_calls.items():
        made = [value for value in values_in([instance.right]) if isinstance(value, Term)]
        words: dict[Value, str] = {
            param: quoted(source, arg) or "..." for param, arg in zip(instance.left.args, call.args, strict=True)
        }
        yield Change(
            source.note("", call.span),
            expression(instance.left, words, source),
            expression(instance.right, words, source),
            (instance.rule.name,),
            cost(call.op),
            sum(cost(term.op) for term in made),
        )
    saturation = trace.saturation
    assert saturation
    for old in saturation.values:
        is_told = isinstance(old, Term) and ((old.span, old.op) in written or is_bounds_guard(old, written))
        if is_told and isinstance(old, Term) and (change := _change(source, saturation, old, written)):
            yield change


def operand_words(source: Source, saturation: Saturation, old: Term, written: Written) -> dict[Value, str]:
    """The text for each operand of `old`, in its old form and its new."""
    words = {}
    for arg in old.args:
        # What a transform made has the position of what it was made for, and so no words of its own.
        text = ((isinstance(arg, Const) or arg.span != old.span) and quoted(source, arg)) or expression(
            arg, {}, source, 2
        )
        if is_bounds_guard(old, written) and arg is old.args[1] and not isinstance(arg, Const):
            text = "last"
        words[arg] = words[result_of(saturation, arg)] = text
    return words


def _change(source: Source, saturation: Saturation, old: Term, written: Written) -> Change | None:
    new, operands = result_of(saturation, old), [result_of(saturation, arg) for arg in old.args]
    is_same = isinstance(new, Term) and new.op is old.op and list(map(unpinned, new.args)) == operands
    if is_same or all(isinstance(arg, Const) for arg in old.args):
        return None
    words = operand_words(source, saturation, old, written)
    added: set[Value] = set()
    pending = [new]
    while pending:
        value = unpinned(pending.pop())
        if isinstance(value, Term) and value not in operands and value not in added:
            added.add(value)
            pending += value.args
    # What the new form takes from within an operand is no new work.
    added -= set(values_in(operands))
    return Change(
        source.note("", old.span),
        expression(old, words, source),
        expression(new, words, source),
        tuple(dict.fromkeys(firing.instance.rule.name for firing in firings(saturation, old))),
        cost(old.op),
        sum(cost(term.op) for term in added if isinstance(term, Term)),
    )
