"""Rules that are rooted at a call with effects. The call has a place in the skeleton, so it is replaced right there."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, get_args

from ..analysis.uses import instructions_of
from ..ir import Builder, Const, Inst, Module, Term, Value, ops
from ..ir.walk import rewrite
from ..rules import Instance, RuleSet, Signature, Tier
from ..semantics.folding import fold
from ..semantics.patterns import Binding, fits
from .encoding import inner_seal
from .symbols import Seal

_TIERS: Final = get_args(Tier)


def _with_earlier_calls(pattern: Term, call: Inst, binding: Binding) -> Binding:
    for part, arg in zip(pattern.args, call.args, strict=True):
        if isinstance(part, Term) and isinstance(arg, Inst):
            _with_earlier_calls(part, arg, binding)[part] = arg
    return binding


def rewrite_calls(
    module: Module, rules: RuleSet, fired: Callable[[Inst, Instance], object] | None = None, only_dropping: bool = False
) -> dict[Value, Seal]:
    """Replaces each call that a polyfill bans, by that of the earliest tier. Gives the terms written inside `keep`.

    `only_dropping` takes just the polyfills that give an earlier call's result. They make nothing that needs rules, so
    they can run again after saturation, which may have removed what stood between two calls.
    """
    calls = [inst for inst in instructions_of(*module.functions) if inst.op.name in rules.rewritten]
    is_banned = any(_polyfill_for(rules, call, False, only_dropping) for call in calls)
    return _replace_calls(module, rules, fired, only_dropping) if is_banned else {}


def _polyfill_for(rules: RuleSet, inst: Inst, is_kept: bool, only_dropping: bool) -> Instance | None:
    found = [
        instance
        for instance in rules.rewrites_at(Signature.of(inst))
        if instance.rule.kind == "polyfill" and fits(instance.left, inst, instance.constants)
        if not is_kept or instance.rule.tier == "target"
        if not only_dropping or instance.right in instance.earlier_calls
    ]
    return min(found, key=lambda instance: _TIERS.index(instance.rule.tier), default=None)


def _replace_calls(
    module: Module, rules: RuleSet, fired: Callable[[Inst, Instance], object] | None, only_dropping: bool
) -> dict[Value, Seal]:
    seals: dict[Value, Seal] = {}

    def expand(builder: Builder, inst: Inst, within: tuple[Instance, ...] = (), is_kept: bool = False) -> Value | None:
        instance = _polyfill_for(rules, inst, is_kept, only_dropping) if inst.op.name in rules.rewritten else None
        if not instance:
            return None
        if instance in within:
            names = ", ".join(one.rule.name for one in within)
            raise module.source.error(f"the polyfills of `{inst.op}` lead back to it: {names}", inst.span)
        if fired:
            fired(inst, instance)
        built = _with_earlier_calls(instance.left, inst, fits(instance.left, inst, instance.constants)[0])

        def build(value: Value, kept: bool) -> Value:
            if isinstance(value, Const):
                return module.terms.const(value.type, value.data)
            if value not in built and isinstance(value, Term):
                if value.op is ops.KEEP:
                    return build(value.args[0], True)
                new = builder.op(value.op, value.type, *[build(arg, kept) for arg in value.args])
                if isinstance(new, Inst):
                    new.severity = inst.severity
                    builder.block.pop()
                    is_final = kept and instance.rule.tier == "target"
                    replaced = None if is_final else expand(builder, new, (*within, instance), kept or is_kept)
                    if not replaced:
                        builder.block.append(new)
                    new = replaced or new
                elif kept:
                    seals[new] = inner_seal(instance)
                elif isinstance(new, Term):
                    new = fold(module.terms, new) or new
                built[value] = new
            return built[value]

        return build(instance.right, False)

    rewrite(module, expand=expand)
    return seals
