"""Lets a killed invocation run on as a helper, wherever nothing could tell. Its neighbours then keep derivatives."""

from __future__ import annotations

from itertools import pairwise

from ...analysis.uses import blocks_of, effects_by_function, instructions_of, running
from ...ir import Block, Call, Function, If, Inst, Loop, Module, Op, Value, ops
from ...ir.types import BOOL, VOID
from ...ir.walk import falls_through
from ...recursion import recursive
from ...transforms.usage import operands


def demote_instead(module: Module) -> None:
    """Drops the `return` after a `discard`, and after a call that has killed, unless a loop or a subgroup follows."""
    if not running(module, ops.DISCARD):
        return
    flags, effects = _kill_flags(module), effects_by_function(module)

    def can_tell(inst: Inst) -> bool:
        run: frozenset[Op] = effects[inst.callee] if isinstance(inst, Call) else frozenset({inst.op})
        return any(op is ops.LOOP or op is ops.UNREACHABLE or op.traits & ops.SUBGROUP for op in run)

    for function in module.functions:
        insts = instructions_of(function)
        last = max([number for number, inst in enumerate(insts) if can_tell(inst)], default=-1)
        _drop_returns(function.body, function, set(insts[last + 1 :]), flags, is_last=True)
    used = operands(module)
    if unread := flags - {load.args[0] for load in used if isinstance(load, Inst) and load.op is ops.LOAD}:
        for block in blocks_of(*module.functions):
            block[:] = [inst for inst in block if unread.isdisjoint(inst.args)]
        module.globals[:] = [variable for variable in module.globals if variable not in unread]


def _kill_flags(module: Module) -> set[Value]:
    """The variables that start as false, and are written only straight after a `discard`."""
    found: set[Value] = set()
    others: set[Value] = set()
    for block in blocks_of(*module.functions):
        for before, inst in pairwise([None, *block]):
            if inst and inst.args and inst.op is not ops.LOAD:
                is_raised = inst.op is ops.STORE and before and before.op is ops.DISCARD
                (found if is_raised else others).update(inst.args)
    private = [one for one in module.globals if one.space == "private" and one.store is BOOL and not one.initializer]
    return (found - others).intersection(private)


@recursive
def _drop_returns(block: Block, function: Function, late: set[Inst], flags: set[Value], is_last: bool) -> None:
    """`is_last` tells whether the function may need the block not to fall through."""
    kept: Block = []
    for inst in block:
        if isinstance(inst, If) and inst in late and _only_returns(inst, flags):
            continue
        kept.append(inst)
        for inner in () if isinstance(inst, Loop) else inst.blocks:
            _drop_returns(inner, function, late, flags, is_last and inst is block[-1])
    steps = [inst.op for inst in kept if inst.op is not ops.LOAD and not (inst.args and inst.args[0] in flags)]
    if steps[-2:] == [ops.DISCARD, ops.RETURN] and kept[-1] in late and (function.result is VOID or not is_last):
        kept.pop()
    block[:] = kept


def _only_returns(branch: If, flags: set[Value]) -> bool:
    load = branch.args[0]
    is_test = isinstance(load, Inst) and load.op is ops.LOAD and load.args[0] in flags
    return is_test and not branch.otherwise and not falls_through(branch.then)
