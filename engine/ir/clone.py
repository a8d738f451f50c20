"""Copies of modules and functions."""

from __future__ import annotations

from copy import copy
from dataclasses import fields, replace

from ..recursion import SHALLOW, deeper, recursive
from .module import Function, Module
from .terms import Terms
from .values import Block, Call, Const, Global, Override, Term, Value


class Cloner:
    """Copies IR into `terms`. `values` and `functions` say what stands for what; what they lack is shared."""

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.values: dict[Value, Value] = {}
        self.functions: dict[Function, Function] = {}

    def value(self, old: Value) -> Value:
        new = self.values.get(old)
        if new is None:
            if isinstance(old, Term):
                args = self.all(old.args) if old.depth < SHALLOW else deeper(self.all, old.args)
                new = self.terms.term(old.op, old.type, args)
                if new is not old:
                    new.origins += old.origins
            else:
                new = self.terms.const(old.type, old.data) if isinstance(old, Const) else old
            new.name = new.name or old.name
            self.values[old] = new
        return new

    def all(self, values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(self.value(value) for value in values)

    @recursive
    def block(self, old: Block) -> Block:
        block = []
        for inst in old:
            new = self.values[inst] = copy(inst)
            new.args = self.all(inst.args)
            new.blocks = tuple([self.block(inner) for inner in inst.blocks])
            if isinstance(new, Call):
                new.callee = self.functions.get(new.callee, new.callee)
            block.append(new)
        return block

    def function(self, old: Function) -> Function:
        """A parameter that already has a stand-in is left out of the copy."""
        params = {param: copy(param) for param in old.params if param not in self.values}
        self.values.update(params.items())
        uses = map(self.value, old.static_uses)
        return replace(
            old,
            params=list(params.values()),
            body=self.block(old.body),
            workgroup_size=tuple(map(self.value, old.workgroup_size)),
            subgroup_size=old.subgroup_size and self.value(old.subgroup_size),
            static_uses=[use for use in uses if isinstance(use, (Global, Override))],
            override_expressions=list(map(self.value, old.override_expressions)),
            viewed={self.value(root): views for root, views in old.viewed.items()},
        )


def clone(module: Module) -> Module:
    """A module that shares nothing changeable with `module`."""
    new = Module(**{field.name: copy(getattr(module, field.name)) for field in fields(module)})
    new.source, new.terms = module.source, Terms()
    cloner = Cloner(new.terms)
    for index, old in enumerate(module.globals):
        variable = new.globals[index] = cloner.values[old] = copy(old)
        variable.initializer = old.initializer and cloner.value(old.initializer)
    for index, function in enumerate(module.functions):
        new.functions[index] = cloner.functions[function] = cloner.function(function)
    return new
