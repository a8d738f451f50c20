"""The transform that rewrites a module's pure values by rules."""

from __future__ import annotations

from collections.abc import Callable

from ..diagnostics import CompileError
from ..ir import Module, Term
from ..ir.walk import instructions, values_in
from ..rules import Native, RuleSet, Settings
from ..transforms.manager import DataMap, Transform
from .calls import rewrite_calls
from .extraction import Extraction, NoLegalForm
from .graph import Contradiction, EGraph, Unfinished


class Saturate(Transform):
    """Replaces each pure value by its cheapest legal form. `rules` gives the rules for the module's switches."""

    capabilities = frozenset({"native_operations"})

    def __init__(self, rules: Callable[[Settings], RuleSet], optimise: bool = True) -> None:
        self.rules = rules
        self.optimise = optimise

    def apply(self, module: Module, data: DataMap) -> None:
        rules = self.rules(module.switches)
        rewrite_calls(module, rules)
        insts = [inst for function in module.functions for inst in instructions(function.body)]
        graph = EGraph(module.terms, rules)
        for value in values_in(insts):
            if isinstance(value, Term):
                graph.offer(value)
        try:
            graph.saturate()
            extraction = Extraction(graph)
            for inst in insts:
                inst.args = extraction.all(inst.args)
        except (Contradiction, NoLegalForm, Unfinished) as failure:
            raise _error(module, rules, failure) from None


def _error(module: Module, rules: RuleSet, failure: Exception) -> CompileError:
    source = module.source
    if isinstance(failure, Unfinished):
        notes = [rule.source.note(f"`{rule.name}` goes on firing", rule.span) for rule in dict.fromkeys(failure.rules)]
        return source.error("the polyfills never finish: each makes more work for another", None, notes)
    if isinstance(failure, NoLegalForm):
        blocked = dict.fromkeys(node.symbol.op for node in failure.blocked if node.symbol.op)
        foreign = [op for op in blocked if isinstance(op, Native) and op.target not in (None, rules.target)]
        notes = [source.note(f"`{op}` is an operation of another target", None) for op in foreign]
        names = {op.name for op in blocked}
        bans = [rule for rule in rules.rules if rule.kind == "polyfill" and rule.root in names]
        notes += [rule.source.note(f"`{rule.name}` bans a form of `{rule.root}`", rule.span) for rule in bans]
        term = failure.term
        message = f"every form of this `{term.op.symbol or term.op}` is banned or unknown on {rules.target}"
        return source.error(message, term.span, notes)
    assumed = [rule for rule in rules.rules if rule.assumption]
    notes = [rule.source.note(f"`{rule.name}` is assumed, not proved", rule.span) for rule in assumed]
    return source.error("the rules made two different values equal, so one of them is wrong", None, notes)
