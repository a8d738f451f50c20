"""Takes `continue` out of a `switch`, for compilers that refuse it there or get it wrong."""

from __future__ import annotations

from ..analysis.uses import running
from ..ir import Block, Builder, Inst, Loop, Module, Switch, Terms, Value, ops
from ..ir.types import BOOL
from ..ir.walk import falls_through, jumps
from ..recursion import recursive
from .manager import DataMap, Transform


class ContinueAfterInnerSwitches(Transform):
    """Leaves at most one `switch` between a `continue` and its loop."""

    def apply(self, module: Module, data: DataMap) -> None:
        for function in running(module, ops.CONTINUE):
            _visit(module.terms, function.body, is_in_switch=False)


@recursive
def _visit(terms: Terms, block: Block, is_in_switch: bool) -> None:
    changed: Block = []
    for inst in block:
        for inner in inst.blocks:
            _visit(terms, inner, isinstance(inst, Switch) or (is_in_switch and not isinstance(inst, Loop)))
        is_inner = is_in_switch and isinstance(inst, Switch)
        changed += continue_after(terms, inst, inst is block[-1]) if is_inner else [inst]
    block[:] = changed


def continue_after(terms: Terms, switch: Inst, is_last: bool) -> Block:
    """`switch` with a flag and a `break` for each `continue`, and then the test of that flag.

    The switches within it must have had this done already. `is_last` says that it ends its block.
    """
    if not jumps([switch], ops.CONTINUE):
        return [switch]
    builder, ends_block = Builder(terms, span=switch.span), is_last and not falls_through([switch])
    flag = builder.var("next_round", BOOL)
    for case in switch.blocks:
        _break_instead(Builder(terms, case, switch.span), flag)
    builder.block.append(switch)
    builder.if_(builder.load(flag)).then.append(Inst(ops.CONTINUE, span=switch.span))
    if ends_block:
        builder.inst(ops.UNREACHABLE)
    return builder.block


@recursive
def _break_instead(builder: Builder, flag: Value) -> None:
    block = builder.block
    for inst in block:
        for inner in () if isinstance(inst, Loop) else inst.blocks:
            _break_instead(Builder(builder.terms, inner, builder.span), flag)
    if block and block[-1].op is ops.CONTINUE:
        block.pop()
        builder.store(flag, builder.terms.boolean(True))
        builder.inst(ops.BREAK)
