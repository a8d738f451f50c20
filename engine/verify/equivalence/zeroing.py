"""Takes away the start of a compiled shader that gives workgroup memory its zeros.

If no invocation reads workgroup memory before it is written, as `unwritten_memory` checks, it does the same if that
memory starts as zeros, and there stores of zero, and the barrier after them, change nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...ir import Block, Call, Const, Inst, Loop, Switch, ops
from ...ir.walk import instructions, jumps
from .problem import Problem, Side
from .symbolic_values import Unproved
from .workgroup import written_first

_BARRIER, _ATOMIC_STORE = ops.BUILTINS["workgroupBarrier"], ops.BUILTINS["atomicStore"]


def unwritten_memory(problem: Problem) -> Iterator[Unproved]:
    """Where the second side may read workgroup memory that is undefined, though the first side's is not."""
    first, second = (side.workgroup_variables for side in problem.sides)
    undefined = [variable for variable in second if variable.starts_undefined]
    if undefined and not (problem.before.module.is_partial and all(variable.starts_undefined for variable in first)):
        unseen = written_first(problem.after)
        for variable in undefined:
            if variable not in unseen:
                yield Unproved(f"it was not proved that '{variable.name}' is written before it is read", variable.span)


def with_and_without_zeroing(problem: Problem) -> Iterator[Problem]:
    """The likelier first. The source may start in just that way itself."""
    theirs, mine = (sum(inst.op is _BARRIER for _, inst in _zeroing(side)) for side in problem.sides)
    if not mine or problem.before.module.is_partial or "zeros" in problem.before.module.guards:
        yield problem
        return
    if theirs >= mine:
        yield problem
    after = problem.after.copy()
    idle = set()
    for block, statement in list(_zeroing(after)):
        if statement.op is _BARRIER:
            block.remove(statement)
            break
        for inst in instructions([statement]):
            if _stores_zero(after, inst):
                inst.op, inst.args = ops.DEFINE, inst.args[:1]  # Its indices must still be in range.
            elif isinstance(inst, Loop):
                idle.add(inst)
    yield replace(problem, after=Side(after.module, after.function), idle_loops=frozenset(idle))
    if theirs < mine and any(inst.op.name == "workgroupUniformLoad" for inst in problem.before.instructions):
        yield problem  # Its first barrier may be that of a uniform load.


def _zeroing(side: Side) -> Iterator[tuple[Block, Inst]]:
    """The first statements that run, for as long as they are barriers, or do no more than store such zeros."""
    block: Block | None = side.function.body
    while block is not None:
        rest, block = block, None
        for statement in rest:
            is_harmless = all(_is_harmless(side, inst) for inst in instructions([statement]))
            if statement.op is _BARRIER or (is_harmless and not jumps([statement], ops.BREAK)):
                yield rest, statement
                continue
            # An entry point may only be a wrapper, or one case from which to break in place of a return.
            if isinstance(statement, Call):
                calls = [inst for inst in side.instructions if isinstance(inst, Call)]
                is_only_call = sum(call.callee is statement.callee for call in calls) == 1
                block = statement.callee.body if is_only_call else None
            elif isinstance(statement, Switch) and len(statement.blocks) == 1:
                [block] = statement.blocks
            break


def _stores_zero(side: Side, inst: Inst) -> bool:
    if inst.op not in (ops.STORE, _ATOMIC_STORE) or inst.args[0].type.space != "workgroup":
        return False
    return isinstance(value := inst.args[1], Const) and value is side.module.terms.zero(value.type)


def _is_harmless(side: Side, inst: Inst, is_called: bool = False) -> bool:
    if isinstance(inst, Call):
        return all(
            not isinstance(step, Call | Loop) and _is_harmless(side, step, True)
            for step in instructions(inst.callee.body)
        )
    if inst.op in (ops.LOAD, ops.STORE) and inst.args[0].type.space in ("function", "private", "input"):
        return True
    if is_called:
        return inst.op.effects in (ops.PURE, ops.CONTROL) and inst.op is not ops.DISCARD
    return _stores_zero(side, inst) or (inst.op is not ops.RETURN and _is_harmless(side, inst, True))
