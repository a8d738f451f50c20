"""Brings overrides into the form of a target's own: a constant with a literal default, and expressions in code."""

from __future__ import annotations

from ..ir import Const, Module, Override, Term, Value, ops
from ..ir.types import BOOL
from ..ir.walk import Substitution
from .first_values import store_first_values
from .manager import DataMap, Transform
from .overrides import Folder


class SeparateDefaults(Transform):
    """Leaves only constants as the defaults of overrides, and as the first values of private variables.

    An override whose default is an expression becomes twins, with its name and id and the defaults 0 and 1. They differ
    only if the host has set neither, and then the expression stands for it.
    """

    def apply(self, module: Module, data: DataMap) -> None:
        if any(each.settable and isinstance(each.default, Term | Override) for each in module.overrides):
            separator = _Separator(module)
            separator.run()
            module.overrides = separator.made
        if module.overrides:
            store_first_values(module, lambda value: not isinstance(value, Const))


class _Separator(Folder):
    def __init__(self, module: Module) -> None:
        super().__init__(module, {}, keep_unset=True)
        self.made: list[Override] = []

    def unresolved(self, old: Override, default: Value | None) -> Value:
        name, terms, settable = old.name or "", self.module.terms, old.settable
        if settable and isinstance(default, Term | Override):
            kind = bool if old.type is BOOL else float if old.type.scalar and old.type.scalar.is_float else int
            low, high = (Override(old.type, name, old.span, terms.const(old.type, kind(n)), old.id) for n in (0, 1))
            self.made += low, high
            # Unlike `!=`, `<` is false for a NaN.
            is_unset = terms.term(ops.NE if old.type is BOOL else ops.LT, BOOL, (low, high), old.span)
            default, settable = terms.term(ops.SELECT, old.type, (low, default, is_unset), old.span), False
        self.made.append(Override(old.type, name, old.span, default, old.id if settable else None, settable))
        return self.made[-1]


class InlineOverrideExpressions(Transform):
    """Functions work out for themselves each override that only names an expression, with the usual guards."""

    def apply(self, module: Module, data: DataMap) -> None:
        substitution = Substitution(module.terms)
        for override in module.overrides:
            if override.default and not override.settable:
                substitution.replaced[override] = substitution(override.default)
        for function in module.functions if substitution.replaced else ():
            substitution.apply(function.body)
