"""Reads each vector of a uniform buffer whole."""

from __future__ import annotations

from ..analysis.uses import values_of
from ..ir import Builder, Module, Node, Term, Value, ops
from ..ir.walk import rewrite
from .editing import TermBuilder, lower
from .manager import DataMap, Transform
from .words import UNIFORM_SPACES


def _loads_component(term: Term) -> bool:
    place = term.args[0] if term.op is ops.LOAD else None
    is_part = isinstance(place, Term) and place.op is ops.ACCESS and place.args[0].type.store.lanes > 1
    return is_part and term.args[0].type.space in UNIFORM_SPACES


def _is_read_in_place(value: Value) -> bool:
    """Whether text may spell it as a part of a uniform buffer."""
    while isinstance(value, Term) and value.op in (ops.INDEX, ops.KEEP):
        value = value.args[0]
    return isinstance(value, Term) and value.op is ops.LOAD and value.args[0].type.space in UNIFORM_SPACES


class LoadWholeUniformVectors(Transform):
    """Makes a load of a component into a load of its vector, from which the component is taken."""

    def apply(self, module: Module, data: DataMap) -> None:
        def change(term: Term) -> Value | None:
            if not _loads_component(term):
                return None
            place, builder = term.args[0], TermBuilder(module.terms, origin=term)
            assert isinstance(place, Term)
            return builder.index(builder.load(place.args[0]), place.args[1])

        if any(map(_loads_component, module.terms)):
            rewrite(module, change=change)


class CopyUniformVectors(LoadWholeUniformVectors):
    """Also gives the vector a name, since in text `u.v.x` and `u.v.xy` load only those components.

    It is for after placement, which could not take a copy out of a loop.
    """

    def apply(self, module: Module, data: DataMap) -> None:
        super().apply(module, data)
        vectors = {
            part.args[0]
            for part in values_of(*module.functions)
            if isinstance(part, Term) and (part.op is ops.INDEX or isinstance(part.op, ops.Swizzle))
            if part.args[0].type.lanes > 1 and _is_read_in_place(part.args[0])
        }

        def copy(builder: Builder, node: Node) -> Value | None:
            if node.op is ops.DEFINE and not isinstance(named := node.args[0], Term):
                return named
            return builder.inst(ops.LET, node.type, node) if node in vectors else None

        if vectors:
            lower(module, copy)
