"""Why a rule of the user's changed nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias, get_args

from ..analysis.uses import reachable, values_of
from ..diagnostics import Diagnostic, Span
from ..egraph.sites import Site
from ..egraph.trace import Trace
from ..ir import Const, Inst, Module, Node, Param, Term, Terms, Value, ops
from ..ir.positions import Positions, first_place
from ..ir.walk import values_in
from ..rules import Instance, Rule, Signature
from ..semantics.patterns import Binding, fits
from ..semantics.waivers import unless_nan
from .changes import Written, firings, operand_words, result_of
from .guards import condition_text, known_of
from .wording import Wording

Kind: TypeAlias = Literal[
    "scope", "cost", "hidden", "condition", "unreached", "removed", "constant", "shape", "types", "absent"
]
"""From the nearest miss to the furthest."""

MOST_PLACES = 3


@dataclass(frozen=True)
class Unfired:
    """With the kind `condition`, `missing` is what was not shown. Otherwise it is the whole reason."""

    where: Diagnostic
    rule: str
    missing: str
    kind: Kind = "condition"
    known: tuple[str, ...] = ()

    def __str__(self) -> str:
        reason = f"nothing shows that {self.missing}" if self.kind == "condition" else self.missing
        return "\n  ".join([f"{self.where.place}{self.rule}: {reason}", *self.known])


def of_whole_rule(rule: Rule, reason: str, kind: Kind) -> Unfired:
    return Unfired(rule.source.note("", rule.span), rule.name, reason, kind)


class Original(NamedTuple):
    """An operation as the source has it. `unreached` names its function, if no entry point in question calls that."""

    node: Node
    span: Span | None
    unreached: str | None


def originals(module: Module, rules: Iterable[Rule], entry_point: str | None) -> list[Original]:
    """Those at which one of the rules is rooted. Call it before any transform runs."""
    roots, positions = {rule.root for rule in rules}, Positions(module)
    entries = [one for one in module.entry_points if entry_point in (None, one.name)]
    reached = set(reachable(module, entries) if entries else module.functions)
    found = [
        Original(value, positions.of(value, [function]), None if function in reached else function.name)
        for function in (module.functions if roots else ())
        for value in values_of(function)
        if isinstance(value, Node) and value.op.name in roots
    ]
    used = {one.node for one in found}
    unused = (term for term in module.terms if term.op.name in roots and term not in used)
    return found + [Original(term, span, None) for term in unused if (span := first_place(term))]


def rewrites_at(rule: Rule, node: Node) -> list[Instance]:
    found = rule.instances_at(Signature.of(node)) if node.op.name == rule.root else ()
    return [instance for instance in found if isinstance(instance, Instance)]


def _matches(rule: Rule, node: Node) -> Iterator[tuple[Instance, Binding]]:
    return ((one, binding) for one in rewrites_at(rule, node) for binding in fits(one.left, node, one.constants))


class Misses:
    def __init__(self, positions: Positions, trace: Trace, written: Written, originals: Sequence[Original]) -> None:
        assert trace.extraction
        self.positions = positions
        self.trace = trace
        self.extraction = trace.extraction
        self.loader = trace.extraction.graph.loader
        self.written = written
        self.originals = originals
        self.calls = [one for one in values_of(*positions.module.functions) if isinstance(one, Inst)]
        steps = (firing.instance for site, _, _ in trace.uses for firing in firings(self.extraction, site))
        used = (*steps, *trace.replaced_calls.values(), *self.loader.knowledge.decided_by.values())
        self.used = {instance.rule for instance in used}

    def of(self, rule: Rule) -> list[Unfired]:
        """Each place where only its condition stopped it, and if it changed nothing at all, the nearest misses."""
        found = list(dict.fromkeys(self._misses(rule)))
        waiting = [one for one in found if one.kind == "condition"]
        if rule in self.used:
            return waiting
        if not any(one.kind in ("cost", "hidden") for one in found):
            found.append(self._elsewhere(rule))
        nearest = min((one.kind for one in found), key=get_args(Kind).index)
        return [*waiting, *[one for one in found if one.kind == nearest != "condition"][:MOST_PLACES]]

    def _misses(self, rule: Rule) -> Iterator[Unfired]:
        uses = [(site, span) for site, span, _ in self.trace.uses if site.term.op.name == rule.root]
        seen: set[Span | Node | None] = {one for site, span in uses for one in (site.term, span)}
        types = {type for one in rule.instances() for type in (one.left.type, *(arg.type for arg in one.left.args))}
        scalars = {type.scalar for type in types}

        def remoteness(use: tuple[Site, Span | None]) -> tuple[bool, int, bool]:
            term = use[0].term
            is_added = (use[1], term.op) not in self.written
            return is_added, sum(arg.type not in types for arg in term.args), term.type.scalar not in scalars

        for site, span in sorted(uses, key=remoteness):
            yield self._at_site(rule, site, Wording(self.positions, span))
        for call in dict.fromkeys([*self.trace.replaced_calls, *self.calls]):
            if call.op.name == rule.root:
                seen.add(call.span)
                yield self._at_call(rule, call, Wording(self.positions, call.span))
        for node, span, unreached in self.originals:
            if node.op.name == rule.root and span not in seen and node not in seen:
                at = Wording(self.positions, span)
                if not any(_matches(rule, node)):
                    yield self._mismatch(rule, node, at)
                elif unreached:
                    reason = f"this is in `{unreached}`, which the entry point does not reach"
                    yield Unfired(at.where, rule.name, reason, "unreached")
                else:
                    reason = f"`{_text(at, node)}` is gone before rules apply: it is unused, constant or lowered"
                    yield Unfired(at.where, rule.name, reason, "removed")

    def _elsewhere(self, rule: Rule) -> Unfired:
        """Going by the forms that only other rules have made."""
        classes, name = self.extraction.graph.classes, _root_text(rule)
        if any(firing.instance.rule is rule for one in classes for firing in one.firings):
            return of_whole_rule(rule, "it fired only on a form that another rule made", "cost")
        if any(node.symbol.op and node.symbol.op.name == rule.root for one in classes for node in one.nodes):
            reason = f"only other rules make `{name}` here, and not with its types, operands and condition"
            return of_whole_rule(rule, reason, "absent")
        return of_whole_rule(rule, f"the shader has no `{name}` that is worked out at run time", "absent")

    def _at_call(self, rule: Rule, call: Inst, at: Wording) -> Unfired:
        winner = self.trace.replaced_calls.get(call)
        if not any(_matches(rule, call)):
            return self._mismatch(rule, call, at)
        reason = f"`{winner.rule.name}` comes first, and replaces" if winner else "another rule keeps"
        return Unfired(at.where, rule.name, f"{reason} `{_text(at, call)}`", "hidden")

    def _at_site(self, rule: Rule, site: Site, at: Wording) -> Unfired:
        term, result = site.term, result_of(site)
        words = operand_words(at, site, self.written)
        eclass = None if site.id is None else self.extraction.graph.by_id[site.id]
        fired = [firing for firing in (eclass.firings if eclass else ()) if firing.instance.rule is rule]
        match = next(_matches(rule, term), None)
        if not fired and not match:
            return self._mismatch(rule, term, at)
        before, after = at.expression(term, words), at.expression(result, words)
        if not fired and isinstance(result, Const):
            return Unfired(at.where, rule.name, f"`{before}` is known to be {after} before rules apply", "hidden")
        if not fired and term in self.loader.seals:
            return Unfired(at.where, rule.name, f"`{before}` is inside another rule's `keep`", "hidden")
        if not fired and match and not any(self.loader.allows(*way, site.context) for way in _matches(rule, term)):
            return self._waiting(site, at, *match)
        if eclass and any(node.symbol is fired[0].right and not node.legal for node in eclass.nodes if fired):
            reason = f"it fired on `{before}`, but its right side is banned, or is another target's"
            return Unfired(at.where, rule.name, reason, "hidden")
        others = ", ".join(dict.fromkeys(step.instance.rule.name for step in firings(self.extraction, site)))
        outcome = f"`{after}`, by {others}," if others else "that"
        return Unfired(at.where, rule.name, f"it fired on `{before}`, but {outcome} costs no more", "cost")

    def _waiting(self, site: Site, at: Wording, instance: Instance, binding: Binding) -> Unfired:
        assert instance.condition
        words = operand_words(at, site, self.written)
        asked = [binding[part] for part in values_in([instance.condition]) if isinstance(part, Param)]
        named = {value: words.get(value) or at.brief(value) for value in asked}
        known = ["with `optimise` off, only constants are known"]
        if self.loader.informed:
            known = known_of(self.loader.knowledge.serving(instance), named, site.context)
            lenient = replace(instance, waiver=unless_nan(Terms(), instance.condition, instance.right))
            if self.loader.knowledge.allows(lenient, binding, site.context):
                known.append("only a NaN could make it false: `!(a < b)` holds for one, where `a >= b` does not")
        return Unfired(at.where, instance.rule.name, condition_text(at, instance, binding, words), known=tuple(known))

    def _mismatch(self, rule: Rule, node: Node, at: Wording) -> Unfired:
        text, instances = _text(at, node), rewrites_at(rule, node)
        if not instances:
            lefts = dict.fromkeys(_types(one.left) for one in rule.instances())
            wanted = " or ".join([*lefts][:MOST_PLACES]) + (", and others" if len(lefts) > MOST_PLACES else "")
            return Unfired(at.where, rule.name, f"`{text}` is {_types(node)}, and the rule is for {wanted}", "types")
        for instance in instances:
            for binding in fits(instance.left, node):
                for param in instance.matched:
                    if param in instance.constants and not isinstance(binding[param], Const):
                        value = at.quoted(binding[param]) or "..."
                        reason = f"in `{text}`, `{value}` is not a constant, as `{param.name}` must be"
                        return Unfired(at.where, rule.name, reason, "constant")
        names: dict[Value, str] = {param: str(param.name) for param in instances[0].params}
        pattern = Wording(self.positions, None).expression(instances[0].left, names)
        return Unfired(at.where, rule.name, f"`{text}` does not have the form `{pattern}`", "shape")


def _text(at: Wording, node: Node) -> str:
    words = {arg: at.brief(arg) for arg in node.args}
    return (
        at.expression(node, words)
        if isinstance(node, Term)
        else f"{node.op}({', '.join(map(words.__getitem__, node.args))})"
    )


def _types(node: Node) -> str:
    return f"({', '.join(str(arg.type) for arg in node.args)}) -> {node.type}"


def _root_text(rule: Rule) -> str:
    left = rule.instances()[0].left
    return left.op.symbol or (f"{left.type}(...)" if left.op in (ops.CONVERT, ops.CONSTRUCT, ops.SPLAT) else rule.root)
