"""Drops what has no bearing on a shader's results."""

from __future__ import annotations

from collections.abc import Container
from functools import partial
from typing import Final

from mypy_extensions import mypyc_attr

from ..analysis.uses import instructions_of
from ..ir import Block, Const, If, Inst, Loop, Module, ShortCircuit, Term, Value, ops
from ..ir import subgroup_matrices as matrices
from ..ir.builder import MAX_TERM_DEPTH
from ..ir.walk import Substitution, instructions, root_of
from ..recursion import recursive
from ..semantics.folding import fold
from ..verify.contract import Contract
from .manager import DataMap, Transform

_NEEDED_ONLY_IF_USED: Final = frozenset(
    {ops.VAR, ops.LET, ops.LOAD, ops.MARK, ops.IF, ops.SWITCH, ops.AND_THEN, ops.OR_ELSE, *matrices.OPERATIONS}
) - {matrices.STORE}


@mypyc_attr(allow_interpreted_subclasses=True)
class RemoveDeadCode(Transform):
    """Drops unused loads, local variables that are never read, empty branches, and branches on constants."""

    def apply(self, module: Module, data: DataMap) -> None:
        for function in module.functions:
            if any(
                isinstance(inst, ShortCircuit) and isinstance(inst.args[0], Const) for inst in instructions_of(function)
            ):
                _drop_decided(function.body, Substitution(module.terms, change=partial(fold, module.terms)))
            liveness = _Liveness()
            liveness.collect(function.body, None)
            liveness.sweep(function.body, liveness.spread())


@mypyc_attr(allow_interpreted_subclasses=True)
class RemoveUnreadVariables(Transform):
    """Drops the stores to private variables that have no bearing on any function's results. A library stays whole."""

    def __init__(self) -> None:
        self.contract = Contract("results")

    def apply(self, module: Module, data: DataMap) -> None:
        private = {variable for variable in module.globals if variable.space == "private"}
        if private and module.entry_points:
            liveness = _Liveness(private)
            for function in module.functions:
                liveness.collect(function.body, None)
            live = liveness.spread()
            for function in module.functions:
                liveness.sweep(function.body, live)


@recursive
def _drop_decided(block: Block, results: Substitution) -> None:
    """Replaces each `&&` and `||` that has a constant on its left by the operand that is its result."""
    kept: Block = []
    for inst in block:
        inst.args = results.all(inst.args)
        for inner in inst.blocks:
            _drop_decided(inner, results)
        if not (isinstance(inst, ShortCircuit) and isinstance(result := inst.args[0], Const)):
            kept.append(inst)
            continue
        if result.data == inst.is_and:
            kept += inst.block[:-1]
            result = inst.right
        if result.depth > MAX_TERM_DEPTH // 2:
            kept.append(result := Inst(ops.LET, result.type, (result,), inst.span))
        if isinstance(result, (Term, Inst)):
            result.name = result.name or inst.name
        results.replaced[inst] = result
    block[:] = kept


class _Liveness:
    def __init__(self, unseen: Container[Value] = ()) -> None:
        self.unseen = unseen
        """The module's variables that only the collected code can read."""
        self.needed: list[Value] = []
        self.brings: dict[Value, list[Inst]] = {}
        """What else is needed with a value: the statement around it, the stores to a variable, a right operand."""

    @recursive
    def collect(self, block: Block, around: Inst | None, keeps_exits: bool = False) -> None:
        position = 0
        while position < len(block):
            inst = block[position]
            if isinstance(inst, If) and isinstance(inst.args[0], Const) and not (keeps_exits and _has_exit(inst)):
                block[position : position + 1] = inst.then if inst.args[0].data else inst.otherwise
                continue
            position += 1
            if inst.op in ops.TERMINATORS:
                del block[position:]
            if around:
                self.brings.setdefault(inst, []).append(around)
            owner = root_of(inst.args[0]) if inst.op is ops.STORE else around if inst.op is ops.RIGHT_OPERAND else None
            if owner and (isinstance(owner, Inst) or owner in self.unseen):
                self.brings.setdefault(owner, []).append(inst)
            elif inst.op not in _NEEDED_ONLY_IF_USED:
                self.needed.append(inst)
            for inner in inst.blocks:
                self.collect(inner, inst, keeps_exits or isinstance(inst, (Loop, ShortCircuit)))

    def spread(self) -> set[Value]:
        live, pending, brings = set(self.needed), self.needed, self.brings
        while pending:
            value = pending.pop()
            if isinstance(value, (Term, Inst)):
                for other in (*value.args, *brings[value]) if value in brings else value.args:
                    if other not in live:
                        live.add(other)
                        pending.append(other)
            elif value in brings:
                live.update(brings[value])
                pending += brings[value]
        return live

    @recursive
    def sweep(self, block: Block, live: set[Value]) -> None:
        block[:] = [inst for inst in block if inst in live]
        for inst in block:
            for inner in inst.blocks:
                self.sweep(inner, live)


def _has_exit(branch: If) -> bool:
    """Such a branch stays in a loop, since WGSL demands a way out, and before a right operand, which must come last.

    A continuing block may also use what comes after it.
    """
    return any(inst.op in ops.TERMINATORS for inst in instructions([branch]))
