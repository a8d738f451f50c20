"""Gets a module's terms ready for saturation: folds constants, pins guards, and offers each term to the e-graph."""

from __future__ import annotations

from ..analysis.flow import Context
from ..ir import Inst, Term, Value, ops
from ..ir.types import Pointer
from .folding import fold
from .graph import EGraph
from .pins import Pins

_ADDRESSING = frozenset({ops.ACCESS, ops.ADD, ops.MUL})
_ADDRESSING_LEVELS = 4


class Preparation:
    def __init__(self, graph: EGraph, pins: Pins | None) -> None:
        self.graph = graph
        self.pins = pins
        self.changed: dict[Value, Value] = {}

    def __call__(self, value: Value) -> Value:
        """What stands for a value that has been added."""
        return self.changed.get(value, value)

    def add(self, old: Term) -> None:
        """Its arguments must have been added."""
        same = self.changed.keys().isdisjoint(old.args)
        context = self.pins.home(old) if self.pins else None
        new = self._prepare(old, old.args if same else tuple(map(self, old.args)), context)
        if new is not old:
            self.changed[old] = new

    def arguments(self, inst: Inst) -> tuple[Value, ...]:
        """An address that several branches use is prepared again for each, since each may know enough by itself."""
        if self.pins and inst.args and inst.args[0].type.__class__ is Pointer:
            context = self.pins.flow.context_of[inst]
            if context.outer:
                return tuple([self._address(arg, context, _ADDRESSING_LEVELS) for arg in inst.args])
        return tuple(map(self, inst.args))

    def _address(self, old: Value, context: Context, levels: int) -> Value:
        if isinstance(old, Term) and self.pins and self.pins.home(old) is not context:
            if old.op is ops.MIN:
                return self._prepare(old, tuple(map(self, old.args)), context)
            if levels and old.op in _ADDRESSING:
                return self._prepare(old, tuple([self._address(arg, context, levels - 1) for arg in old.args]), None)
        return self(old)

    def _prepare(self, old: Term, args: tuple[Value, ...], context: Context | None) -> Value:
        graph, term = self.graph, old
        if args != old.args:
            term = graph.terms.term(old.op, old.type, args, old.span)
            term.name = term.name or old.name
            if old in graph.seals:
                graph.seals[term] = graph.seals[old]
        new = fold(graph.terms, term) or term
        if isinstance(new, Term):
            graph.offer(new)
        if self.pins and new is term and term not in graph.seals:
            return self.pins.refine(old, term, context, graph.offer)
        return new
