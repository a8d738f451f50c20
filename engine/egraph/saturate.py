"""The transform that rewrites a module's pure values by rules."""

from __future__ import annotations

from collections.abc import Callable

from ..analysis.flow import Flow
from ..analysis.knowledge import Knowledge
from ..analysis.progress import loops_that_end
from ..analysis.relevance import Relevance
from ..analysis.uses import instructions_of, values_of
from ..diagnostics import CompileError
from ..ir import Inst, Loop, Module, Value
from ..ir.positions import Positions
from ..rules import WIDE_NUMBERS, Native, RuleSet, Settings
from ..semantics.folding import fold_constants
from ..transforms.manager import DataMap, Transform
from .calls import rewrite_calls
from .extraction import Extraction, NoLegalForm
from .graph import Contradiction, EGraph
from .loading import Loader
from .schedule import Unfinished
from .sites import Sites
from .symbols import Seal
from .trace import Trace


class Saturate(Transform):
    """Replaces each pure value by its cheapest legal form. `rules` gives the rules for the module's switches.

    With `optimise` it also uses what the skeleton shows, and with `find_ends` it sets `Loop.ends` from that.
    """

    capabilities = frozenset({"native_operations", "pins"})

    def __init__(
        self,
        rules: Callable[[Settings], RuleSet],
        optimise: bool = True,
        find_ends: bool = False,
        for_mesa: bool = True,
    ) -> None:
        self.rules = rules
        self.optimise = optimise
        self.find_ends = find_ends
        self.for_mesa = for_mesa

    def apply(self, module: Module, data: DataMap) -> None:
        if module.is_partial:
            raise module.source.error("Lift must run before Saturate, since the module was read from SPIR-V")
        rules, trace = self.rules({**module.switches, WIDE_NUMBERS: module.may_be_wide}), data.get(Trace)
        fold_constants(module)
        fired = trace.replaced_calls.__setitem__ if trace else None
        seals = rewrite_calls(module, rules, fired)
        insts = instructions_of(*module.functions)
        try:
            try:
                self._rewrite(module, rules, seals, insts, self.optimise, trace)
            except (Contradiction, Unfinished):
                if not self.optimise:
                    raise
                # In a branch that can never run, each of two facts may hold and yet not both.
                self._rewrite(module, rules, seals, insts, False, trace)
        except (Contradiction, NoLegalForm, Unfinished) as failure:
            raise _error(module, rules, failure) from None
        if any(op.name in rules.rewritten for op in {inst.op for inst in insts}):
            rewrite_calls(module, rules, fired, only_dropping=True)

    def _rewrite(
        self,
        module: Module,
        rules: RuleSet,
        seals: dict[Value, Seal],
        insts: list[Inst],
        informed: bool,
        trace: Trace | None,
    ) -> None:
        """Changes the module only once nothing more can fail."""
        knowledge = Knowledge(module, rules, Relevance(Flow(module)) if informed else None)
        loader = Loader(knowledge, seals, informed)
        sites = Sites(loader, insts, values_of(*module.functions))
        graph = EGraph(loader, traced=trace is not None)
        graph.saturate()
        extraction = Extraction(graph, sites.all)
        try:
            arguments = {inst: extraction.results(operands) for inst, operands in sites.arguments.items()}
        except NoLegalForm as failure:
            failure.span = next(use.span for use in sites.uses(Positions(module)) if use.used is failure.site)
            raise

        for loop in list(loops_that_end(knowledge, self.for_mesa)) if self.find_ends else ():
            loop.ends = True
        for inst, args in arguments.items():
            inst.args = args
        extraction.pins.place_marks()
        if trace:
            trace.loops = [inst for inst in insts if isinstance(inst, Loop)]
            trace.uses = [use for use in sites.uses(Positions(module)) if use.is_placed and use.used.result]
            trace.extraction = extraction
        else:
            graph.release()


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
        term = failure.site.term
        message = f"every form of this `{term.op.symbol or term.op}` is banned or unknown on {rules.target}"
        return source.error(message, failure.span, notes)
    assumed = [rule for rule in rules.rules if rule.assumption]
    notes = [rule.source.note(f"`{rule.name}` is assumed, not proved", rule.span) for rule in assumed]
    return source.error("the rules made two different values equal, so one of them is wrong", None, notes)
